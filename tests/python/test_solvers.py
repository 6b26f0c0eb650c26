"""The stand-ins for SciPy's solvers, and Solver."""

import gc
import inspect
import sys

import kryloom
import numpy as np
import scipy.sparse.linalg
from support import DTYPES, Case, convection, laplacian, numbers

NAMES = ["cg", "gmres", "bicgstab", "minres"]


def tolerances(function, rtol):
    return {"rtol" if "rtol" in inspect.signature(function).parameters else "tol": rtol, "atol": 0}


class LikeSciPy(Case):
    def test_each_takes_all_of_scipys_arguments(self):
        for name in NAMES:
            theirs = set(inspect.signature(getattr(scipy.sparse.linalg, name)).parameters) - {"restrt"}
            self.assertLessEqual(theirs, set(inspect.signature(getattr(kryloom, name)).parameters))

    def test_each_solves_in_each_type(self):
        for name in NAMES:
            for dtype in DTYPES:
                A = (laplacian(8) if name in ["cg", "minres"] else convection(8)).astype(np.finfo(dtype).dtype)
                b = numbers(64, dtype)
                x, info = getattr(kryloom, name)(A, b[:, None], rtol=1e-4)
                self.assertEqual((info, x.dtype, x.shape, type(x)), (0, dtype, (64,), np.ndarray))
                self.assert_solves(A, x, b, 1e-4)

    def test_iterates_equal_scipys(self):
        A, b, x0 = laplacian(8), numbers(64), numbers(64, seed=7)
        M = scipy.sparse.diags(1 + numbers(64, seed=3) ** 2)
        for sign in [1, -1]:
            ours, theirs, peer = [], [], scipy.sparse.linalg.cg
            peer(sign * A, b, x0, M=M, callback=lambda x, kept=theirs: kept.append(x.copy()), **tolerances(peer, 1e-6))
            self.assertEqual(kryloom.cg(sign * A, b, x0, M=M, callback=ours.append, rtol=1e-6)[1], 0)
            self.assert_close(ours, theirs, digits=6)
        self.assert_close(x0, numbers(64, seed=7))

    def test_operators_serve_as_a_and_m(self):
        A, b = convection(8), numbers(64)
        inverse = scipy.sparse.linalg.LinearOperator(A.shape, scipy.sparse.linalg.splu(A.tocsc()).solve)
        nested = 2 * kryloom.Matrix(A / 2).aslinearoperator()
        for operator, M in [(scipy.sparse.linalg.aslinearoperator(A), None), (A, inverse), (nested, None), (A, "ilu")]:
            for solve in [kryloom.gmres, kryloom.bicgstab]:
                x, info = solve(operator, b, M=M, rtol=1e-9)
                self.assertEqual(info, 0)
                self.assert_solves(A, x, b, 1e-9)
        self.assertEqual(kryloom.gmres(A, b, "Mb", M=inverse, callback=self.fail)[1], 0)

    def test_an_exception_in_a_callback_comes_back(self):
        def stop(x):
            raise LookupError("mine")

        A, b = laplacian(8), numbers(64)
        self.assertRaisesRegex(LookupError, "mine", kryloom.cg, A, b, callback=stop)
        self.assertRaisesRegex(
            LookupError, "mine", kryloom.cg, scipy.sparse.linalg.LinearOperator(A.shape, stop, dtype=float), b
        )
        kryloom.synchronize()
        self.assertEqual(kryloom.gmres(A, b, maxiter=sys.maxsize)[1], 0)

    def test_info_tells_of_failure(self):
        A, b = laplacian(16), numbers(256)
        for name in NAMES:
            self.assertEqual(getattr(kryloom, name)(A, b, maxiter=2, rtol=1e-12)[1], 2)
            self.assertLess(getattr(kryloom, name)(A, b * np.nan)[1], 0)
            self.assertRaises(ValueError, getattr(kryloom, name), A, b, maxiter=0)
        self.assertLess(kryloom.cg(np.diag([1.0, -1.0]), np.ones(2))[1], 0)

    def test_gmres_counts_as_scipy_does(self):
        A, b, peer = convection(8), numbers(64), scipy.sparse.linalg.gmres
        ours, theirs = [], []
        common = {"restart": 5, "maxiter": 3, **tolerances(peer, 1e-12)}
        expected, _ = peer(A, b, callback=theirs.append, callback_type="pr_norm", **common)
        self.assert_close(kryloom.gmres(A, b, callback=ours.append, callback_type="pr_norm", **common)[0], expected, 10)
        self.assert_close(ours, theirs, digits=10)
        ours.clear()
        kryloom.gmres(A, b, callback=ours.append, callback_type="x", **common)
        self.assertEqual(len(ours), 3)
        self.assert_close(ours[-1], expected, digits=10)

    def test_minres_shifts_and_checks(self):
        A, b = laplacian(8), numbers(64)
        x, info = kryloom.minres(A, b, shift=1.5, rtol=1e-9, check=True)
        self.assertEqual(info, 0)
        self.assert_solves(A - 1.5 * scipy.sparse.eye(64), x, b, 1e-9)
        self.assertRaisesRegex(ValueError, "non-symmetric", kryloom.minres, convection(8), b, check=True)


class Solvers(Case):
    def test_every_method_and_preconditioner_is_reached(self):
        A, B = laplacian(6), numbers((36, 2))
        ours = kryloom.Matrix(A)
        methods = [(method, "lu" if method == "preonly" else "jacobi") for method in kryloom.methods()]
        for method, pc in [*methods, *(("fgmres", pc) for pc in kryloom.preconditioners())]:
            solver = kryloom.Solver(ours, method, pc, rtol=1e-8)
            result = solver.solve(B).result()
            self.assertEqual((solver.method, solver.preconditioner, result.converged), (method, pc, True))
            self.assert_solves(A, result.x, B, 1e-8)

    def test_futures_chain_and_let_b_change(self):
        A, b = laplacian(12), np.empty(144)
        solver, futures = kryloom.Solver(A, rtol=1e-12), []
        for seed in range(4):
            b[:] = numbers(144, seed=seed)
            futures.append(solver.solve(b))
        for seed, future in enumerate(futures):
            self.assert_solves(A, future.x, numbers(144, seed=seed), 1e-12)
        twice = solver.solve(solver.solve(kryloom.Vector(b)).x)
        self.assert_solves(A @ A, twice.result().x.numpy(), b, 1e-9)
        self.assertTrue(twice.done())

    def test_a_solve_outlives_its_context_and_operator(self):
        A, b = laplacian(12), numbers(144)
        with kryloom.Context(device="cpu"):
            future = kryloom.Solver(scipy.sparse.linalg.aslinearoperator(A), "cg").solve(b)
        self.assert_solves(A, future.x, b, 1e-5)

    def test_a_result_tells_of_each_column(self):
        A, B = convection(8), numbers((64, 2)) * [0, 1]
        result = kryloom.Solver(A, history=True, maxiter=3).solve(B, transpose=True).result()
        self.assertEqual([column.converged for column in result.columns], [True, False])
        self.assertEqual((result.reason, result.iterations, len(result.history)), ("DIVERGED_ITS", 3, 4))
        self.assertAlmostEqual(result.residual_norm, np.linalg.norm(B - A.T @ result.x))

    def test_a_solve_times_out_and_is_cancelled(self):
        future = kryloom.Solver(laplacian(8), "richardson", "none", maxiter=10**12, ksp_richardson_scale=1e-15).solve(
            numbers(64)
        )
        self.assertRaises(TimeoutError, future.result, 0.02)
        future.cancel()
        self.assertEqual(future.result().reason, "DIVERGED_USER")

    def test_options_reach_only_their_solver(self):
        A, b = convection(12), numbers(144)
        counts = [
            kryloom.Solver(A, "gmres", **options).solve(b).result().iterations
            for options in [{}, {"ksp_gmres_restart": 2}, {}]
        ]
        self.assertTrue(counts[0] == counts[2] < counts[1])
        self.assertWarnsRegex(UserWarning, "ksp_gmres_restrat", kryloom.Solver(A, ksp_gmres_restrat=2).solve, b)
        self.assertRaisesRegex(ValueError, "cgg", kryloom.Solver, A, "cgg")
        self.assertRaisesRegex(TypeError, "complex128", kryloom.Solver(A).solve, b * 1j)

    def test_a_reused_preconditioner_keeps_its_operator(self):
        A, b = laplacian(6), numbers(36)
        solver = kryloom.Solver(scipy.sparse.linalg.aslinearoperator(A), "cg", "poly", ksp_reuse_preconditioner=True)
        for factor in 2, 3, 4:
            solver.solve(b).result()
            solver.set_matrix(scipy.sparse.linalg.aslinearoperator(factor * A))
            gc.collect()
            self.assert_solves(factor * A, solver.solve(b).x, b, 1e-5)

    def test_a_recycling_solver_outlives_an_exception(self):
        A, b, divisors = laplacian(6), numbers(36), [0]
        operator = scipy.sparse.linalg.LinearOperator(A.shape, lambda x: A @ x * (1 / divisors[0]), dtype=float)
        solver = kryloom.Solver(operator, "gcrodr", "none")
        self.assertRaises(ZeroDivisionError, lambda: solver.solve(b).result())
        divisors[0] = 1
        self.assert_solves(A, solver.solve(b).x, b, 1e-5)

    def test_a_new_matrix_and_a_null_space(self):
        A, b = laplacian(9, dimensions=1).tolil(), numbers(9)
        solver = kryloom.Solver(A, rtol=1e-10)
        solver.solve(b)
        solver.set_matrix(3 * A)
        self.assert_solves(3 * A, solver.solve(b).x, b, 1e-10)
        A[0, 0] = A[8, 8] = 1
        x = kryloom.Solver(A, rtol=1e-12, null_space=np.ones(9)).solve(b).x
        self.assert_close(x, np.linalg.pinv(A.toarray()) @ b, digits=9)
        solver.set_matrix(2 * A, null_space=np.ones(9))
        self.assert_close(solver.solve(b).x, np.linalg.pinv(2 * A.toarray()) @ b, digits=8)
        A[0, 0] = 2
        solver.set_matrix(A, null_space=np.ones(9))
        self.assertRaisesRegex(ValueError, "is not one", solver.solve, b)
        solver.set_matrix(A)
        self.assert_solves(A, solver.solve(b).x, b, 1e-10)
