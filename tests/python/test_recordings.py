"""Loops, conditions and graphs."""

import runpy
from types import SimpleNamespace

import kryloom
import numpy as np
from kryloom import Scalar, Vector
from support import HERE, Case, laplacian, numbers


class Recordings(Case):
    def test_the_examples_cg_equals_the_built_in_one(self):
        solve = runpy.run_path(str(HERE.parents[1] / "examples" / "own_cg.py"))["solve"]
        A, b = kryloom.Matrix(laplacian(20)), numbers(400)
        x, iterations = solve(A, Vector(b), 1e-8, 1000)
        self.assert_solves(laplacian(20), x.numpy(), b, 1e-8)
        self.assertEqual(int(iterations), kryloom.Solver(A, "cg", "jacobi", rtol=1e-8).solve(b).result().iterations)

    def test_they_nest_and_break_exactly(self):
        total = Scalar(0)
        with kryloom.loop(5) as outer:
            with kryloom.loop(100) as inner:
                with kryloom.when(inner.index > outer.index):
                    inner.break_if(True)
                total += inner.index
            with kryloom.when(outer.index == 1):
                total += 1000
        self.assertEqual((float(total), int(outer.iterations)), (1000 + 0 + 1 + 3 + 6 + 10, 5))

    def test_a_graph_with_a_solve_is_launched_again(self):
        A, u = laplacian(5), Vector(numbers(25))
        solver = kryloom.Solver(A, rtol=1e-13)
        with kryloom.record() as graph:
            step = solver.solve(u)
            u[:] = step.x
        self.assert_close(u, numbers(25))
        graph.launch()
        graph.launch()
        self.assertTrue(step.result().converged)
        self.assert_solves(A @ A, u.numpy(), numbers(25), 1e-10)

    def test_a_matrix_that_is_derived_in_a_recording_has_its_values_at_once(self):
        dense, x = np.array([[1, 2j], [3, 4]], np.complex64), numbers(2)
        A, v = kryloom.Matrix(dense), Vector(x)
        with kryloom.when(Scalar(0) > 1):
            A.T @ v, A.H @ v, A @ v
            square = A @ A
        for ours, right in [(A, dense), (A.T, dense.T), (A.H, dense.conj().T), (square, dense @ dense)]:
            self.assert_close(ours @ x, right @ x)

    def test_a_solve_that_has_not_run_has_no_info(self):
        A, b = kryloom.Matrix(laplacian(5)), Vector(numbers(25))
        for method in kryloom.cg, kryloom.gmres, kryloom.bicgstab, kryloom.minres:
            with self.assertRaisesRegex(kryloom.StateError, "has not run"), kryloom.loop(3):
                method(A, b, maxiter=1)

    def test_a_recorded_solver_still_shows_its_plain_solves(self):
        done = self.run_script("""
            import numpy as np, kryloom, support
            solver, b = kryloom.Solver(support.laplacian(4), "cg", ksp_view=True), kryloom.Vector(np.ones(16))
            with kryloom.record():
                solver.solve(b), solver.solve(b)
            solver.solve(b).result(), solver.solve(b).result()
        """)
        self.assertEqual(done.stdout.count("KSP"), 3, done.stdout)

    def test_a_loop_stops_at_a_solve_that_fails(self):
        solver, b = kryloom.Solver(laplacian(5), maxiter=2), Vector.zeros(25)
        with kryloom.loop(9) as loop:
            loop.break_if(~solver.solve(b).has_converged())
            b[:] = b + (loop.index == 2)
        self.assertEqual(int(loop.iterations), 4)

    def test_a_loop_may_ask_about_a_solve_that_has_been_waited_for(self):
        future = kryloom.Solver(laplacian(5)).solve(numbers(25))
        future.result()
        with kryloom.loop(2) as loop:
            loop.break_if(~future.has_converged())
        self.assertEqual(int(loop.iterations), 2)

    def test_a_new_local_may_have_a_globals_name(self):
        names = {"kryloom": kryloom, "w": np.ones(2), "v": Vector(np.ones(2))}
        exec("def double():\n with kryloom.loop(2):\n  w = 2 * v\n  v[:] = w\ndouble()", names)
        self.assert_close(names["v"], np.full(2, 4.0))

    def test_a_name_that_is_bound_anew_is_refused(self):
        def vector():
            p = Vector(np.ones(2))
            with kryloom.loop(3):
                p = 2 * p

        def number():
            rho = 1.0
            with kryloom.loop(3):
                rho = rho + Scalar(1)

        def attribute():
            state = SimpleNamespace(p=Vector(np.ones(2)))
            with kryloom.loop(3):
                state.p = 2 * state.p

        def weight():
            w = 1.0
            with kryloom.loop(3):
                w = w / 2

        def first_step():
            p, r = None, Vector(np.ones(2))
            with kryloom.loop(3):
                p = r.copy() if p is None else r + p

        def item():
            state = [Vector(np.ones(2))]
            with kryloom.loop(3):
                state[0] = 2 * state[0]

        def alias():
            rr = Scalar(1)
            with kryloom.loop(3):
                old = rr
                rr[...] = 2 * old

        cases = {vector: "p is", number: "rho is", attribute: "state.p is", weight: "w is", first_step: "p is"}
        for mistake, words in {**cases, item: "replaced", alias: "old is another name"}.items():
            self.assertRaisesRegex(kryloom.StateError, words, mistake)

    def test_a_name_that_is_only_used_again_is_allowed(self):
        k, q, total = 7, Vector(np.ones(2)), Scalar(0)
        with kryloom.loop(2):
            for k in range(3):
                total += k
            q = Scalar(10)
            total += q
        self.assertEqual(float(total), 26)

    def test_a_failed_recording_runs_nothing(self):
        v, A = Vector(np.ones(4)), kryloom.Matrix(laplacian(2))
        mistakes = [lambda: float(v.norm()), lambda: bool(v.norm() < 1), lambda: A @ np.ones(4), lambda: 1 / 0]
        for mistake in mistakes:
            with (
                self.assertRaises((kryloom.StateError, TypeError, ZeroDivisionError)),
                kryloom.loop(2),
                kryloom.loop(2),
            ):
                v *= 2
                mistake()
        self.assert_close(v, np.ones(4))
