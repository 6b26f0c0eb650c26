"""Threads, signals, forks and MPI."""

import importlib.util
import os
import re
import signal
import subprocess
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import kryloom
import numpy as np
from support import HERE, Case, laplacian, numbers, script

ENDLESS = """
    import numpy as np, kryloom, support
    A = support.laplacian(8)
    solver = kryloom.Solver(A, "richardson", "none", maxiter=10**12, ksp_richardson_scale=1e-15)
    v = kryloom.Vector(np.ones(64))
    def spin():
        with kryloom.loop(10**15):
            v[:] = v / v.norm()
"""


def mpi_linked_to(module):
    libraries = subprocess.check_output(["ldd", importlib.util.find_spec(module).origin], text=True)
    return set(re.findall(r"libmpi(?:ch)?\.so\S*", libraries))


class Process(Case):
    def test_every_function_of_the_headers_is_bound(self):
        text = "".join(path.read_text() for path in (HERE.parents[1] / "include" / "kryloom").iterdir())
        declared = set(re.findall(r"^(?:KRY_API|static inline) [^(]*\b(kry_\w+)\(", text, re.MULTILINE))
        self.assertEqual(declared - set(dir(kryloom._library.lib)), {"kry_init"})

    def test_no_function_crashes_on_null_arguments(self):
        ffi, lib = kryloom._library.ffi, kryloom._library.lib
        context, context_type = kryloom._context.current()._handle, ffi.typeof("kry_context")
        functions = {name: getattr(lib, name) for name in dir(lib) if name.startswith("kry_") and name != "kry_error"}
        unrecorded = re.compile(
            r"kry_(context|options|profile|stage|solver_create|pc_(create|select)|graph_(begin|end|compile|get))"
        )
        for name, function in functions.items():
            types = ffi.typeof(function).args
            zeros = [ffi.new(ffi.getctype(kind, "*"))[0] for kind in types]
            function(*zeros)
            gives_status = ffi.typeof(function).result == ffi.typeof("kry_status")
            if types[:1] != (context_type,) or not gives_status or name == "kry_finalize" or unrecorded.match(name):
                continue
            graph = ffi.new("kry_graph *")
            lib.kry_graph_begin(context)
            is_refused = function(context, *zeros[1:]) != lib.KRY_OK
            is_dropped = lib.kry_graph_end(context, graph) != lib.KRY_OK
            lib.kry_graph_destroy(graph[0])
            self.assertTrue(is_dropped or not is_refused, name)

    def test_threads_solve_side_by_side(self):
        A, b = laplacian(16), numbers(256)
        shared = kryloom.Solver(A, rtol=1e-8)

        def solve(number):
            return shared.solve(b).x if number % 2 else kryloom.cg(A, b, rtol=1e-8)[0]

        with ThreadPoolExecutor(4) as pool:
            for x in pool.map(solve, range(200)):
                self.assert_solves(A, x, b, 1e-8)

    def test_threads_take_turns_with_work_space(self):
        A, elements = laplacian(16), kryloom.Matrix.gallery("bp3", 2)
        M = kryloom.Preconditioner(A, "gamg", pc_gamg_coarse_eq_limit=10)
        inputs = [(operator, numbers(operator.shape[0]) + k) for k in range(4) for operator in (M, elements)]
        alone = [operator @ x for operator, x in inputs]

        def work(number):
            operator, x = inputs[number % 8]
            self.assert_close(operator @ x, alone[number % 8])
            if number % 20 < 2:
                b = np.ones((256, 1 + number % 3))
                self.assert_solves(A, kryloom.Solver(A, "cg", M, rtol=1e-9).solve(b).x, b, 1e-9)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(2000)))

    def test_threads_share_a_matrix_whose_long_row_is_summed_in_pieces(self):
        A = laplacian(20000, dimensions=1).tolil()
        A[0, :] = 1
        ours = kryloom.Matrix(A)

        def first_entry(number):
            return (ours @ np.full(20000, float(number)))[0]

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(first_entry, range(3000))), [20000.0 * k for k in range(3000)])

    def test_waiting_lets_other_threads_run(self):
        solver = kryloom.Solver(laplacian(8), "richardson", "none", maxiter=10**12, ksp_richardson_scale=1e-15)
        future = solver.solve(numbers(64))
        threading.Timer(0.05, future.cancel).start()
        self.assertEqual(future.result().reason, "DIVERGED_USER")

    def test_ctrl_c_ends_a_wait_and_its_work(self):
        waits = ["solver.solve(np.ones(64)).result()", "spin(); v.numpy()", "spin(); float(v.sum())"]
        for wait in [
            *waits,
            "kryloom.gmres(support.laplacian(3000, 1), np.ones(3000), restart=1, maxiter=10**12, rtol=0)",
        ]:
            text = f"""{ENDLESS}
    try:
        print(flush=True)
        {wait}
    except KeyboardInterrupt:
        kryloom.synchronize()
        print(kryloom.cg(A, np.ones(64))[1])
"""
            with subprocess.Popen(
                script(text, "env", "--default-signal=INT"), stdout=subprocess.PIPE, text=True
            ) as child:
                self.addCleanup(child.kill)
                child.stdout.readline()
                time.sleep(0.3)
                child.send_signal(signal.SIGINT)
                try:
                    self.assertEqual(child.communicate(timeout=30)[0], "0\n")
                finally:
                    child.kill()

    def test_the_interpreter_ends_while_work_runs(self):
        self.assertEqual(self.run_script(ENDLESS + "    spin(); solver.solve(np.ones(64))").stderr, "")

    def test_use_after_a_fork_is_an_error(self):
        done = self.run_script("""
            import os, warnings, numpy as np, kryloom
            warnings.simplefilter("ignore")
            A, v = kryloom.Matrix(np.eye(2)), kryloom.Vector(np.ones(2))
            if os.fork() == 0:
                for use in [lambda: A @ np.ones(2), v.numpy, kryloom.Context, v.release]:
                    try:
                        use()
                    except kryloom.StateError as error:
                        print("fork" in str(error))
            else:
                print(os.wait()[1], (A @ v).numpy())
        """)
        self.assertEqual(done.stdout, "True\n" * 3 + "0 [1. 1.]\n")

    @unittest.skipUnless(importlib.util.find_spec("mpi4py"), "mpi4py is not installed")
    def test_another_mpis_communicator_is_refused(self):
        text = """
            import kryloom, support
            from mpi4py import MPI
            MPI.Get_library_version = lambda: "Another MPI 1.0"
            support.Case().assertRaisesRegex(RuntimeError, "not of the MPI", kryloom.Context, MPI.COMM_WORLD)
        """
        self.run_script(text)

    @unittest.skipUnless(importlib.util.find_spec("mpi4py"), "mpi4py is not installed")
    def test_ranks_share_a_solve(self):
        if mpi_linked_to("mpi4py.MPI") != mpi_linked_to("kryloom._bindings"):
            self.skipTest("mpi4py has another MPI")
        text = """
            import numpy as np, kryloom, support
            from mpi4py import MPI
            comm, check = MPI.COMM_WORLD, support.Case()
            A, b = support.convection(9), support.numbers(81)
            own = slice(*[0, 30, 30, 81][comm.rank:][:2])
            alone, _ = kryloom.gmres(A, b, rtol=1e-12)
            with kryloom.Context(comm):
                ours = kryloom.Matrix(A[own])
                assert ours.shape == (81, 81)
                check.assert_close(ours.T @ b[own], (A.T @ b)[own])
                x, info = kryloom.gmres(ours, b[own], rtol=1e-12, M="asm")
                check.assert_close(np.concatenate(comm.allgather(x)), alone, digits=9)
                check.assertAlmostEqual(float(kryloom.Vector(b[own]).norm()), np.linalg.norm(b))
                check.assertRaises(ValueError, ours.matvec, b if comm.rank == 2 else b[own])
                check.assertRaisesRegex(ValueError, "differ", ours.matvec, b[own] * (1j if comm.rank else 1))
                check.assertRaisesRegex(ValueError, "differ", kryloom.Matrix, A[own].astype("fdd"[comm.rank]))
            with kryloom.Context(comm.Split(comm.rank % 2)):
                print(int(kryloom.Vector([1.0]).sum()), end="")
        """
        launcher = os.environ.get("KRY_TEST_MPIRUN", "mpirun --oversubscribe --bind-to none").split()
        done = self.run_script(text, *launcher, "-n", "3")
        self.assertEqual(sorted(done.stdout), ["1", "2", "2"])

    @unittest.skipUnless(importlib.util.find_spec("mpi4py"), "mpi4py is not installed")
    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "there is one core")
    def test_a_waiting_caller_keeps_to_its_ranks_cores_until_it_returns(self):
        if mpi_linked_to("mpi4py.MPI") != mpi_linked_to("kryloom._bindings"):
            self.skipTest("mpi4py has another MPI")
        text = """
            import os, time, numpy as np, kryloom, support
            from mpi4py import MPI
            from scipy.sparse.linalg import LinearOperator
            before, was_confined = os.sched_getaffinity(0), []
            def watch_caller(r):
                deadline = time.monotonic() + 10
                while os.sched_getaffinity(os.getpid()) == before and time.monotonic() < deadline:
                    time.sleep(0.001)
                was_confined.append(os.sched_getaffinity(os.getpid()) < before)
                return r
            with kryloom.Context(MPI.COMM_WORLD) as context:
                A = kryloom.Matrix(support.laplacian(2)[2 * MPI.COMM_WORLD.rank :][:2])
                M = LinearOperator((2, 2), watch_caller, dtype=float)
                solve = kryloom.Solver(A, "preonly", M).solve(kryloom.Vector(np.ones(2)))
                kryloom._library.lib.kry_context_synchronize(context._handle)  # which blocks, where Python polls
            assert was_confined == [True] and os.sched_getaffinity(0) == before, was_confined
        """
        launcher = os.environ.get("KRY_TEST_MPIRUN", "mpirun --oversubscribe --bind-to none").split()
        self.run_script(text, *launcher, "-n", "2")
