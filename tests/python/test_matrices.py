"""Matrices and their products, beside SciPy's."""

import itertools
import tempfile
from pathlib import Path

import kryloom
import numpy as np
import scipy.io
import scipy.sparse.linalg
from support import DTYPES, Case, laplacian, numbers, sparse


class Matrices(Case):
    def test_every_format_gives_the_same_product(self):
        A, x = sparse((12, 8)), numbers(8)
        wide = A.copy()
        wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
        sources = [A.asformat(name) for name in ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]]
        for source in [*sources, wide, scipy.sparse.csr_array(A), A.toarray(), A.todense(), A.toarray().tolist()]:
            self.assert_close(kryloom.Matrix(source) @ x, A @ x)

    def test_repeated_and_unsorted_entries_are_summed(self):
        A = scipy.sparse.csr_matrix(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3, 3]), shape=(2, 2))
        self.assert_close(kryloom.Matrix(A).tocsr().toarray(), [[2.0, 5.0], [0.0, 0.0]])
        self.assertEqual(list(A.indices), [1, 0, 1])

    def test_the_type_follows_the_data(self):
        for of_matrix, of_vector in itertools.product(DTYPES, DTYPES):
            A, X = sparse((9, 7), of_matrix), numbers((7, 3), of_vector)
            self.assertEqual(kryloom.Matrix(A).dtype, of_matrix)
            self.assert_close(kryloom.Matrix(A) @ X, A @ X)
        self.assertEqual(kryloom.Matrix(np.eye(2, dtype=int)).dtype, np.float64)

    def test_transposes_and_products_of_matrices(self):
        A, B, y = sparse((9, 7), complex), sparse((7, 5), seed=5), numbers(9, complex)
        for ours in [kryloom.Matrix(A), kryloom.Matrix(scipy.sparse.linalg.aslinearoperator(A))]:
            self.assert_close(ours.T @ y, A.T @ y)
            self.assert_close(ours.H @ y, A.conj().T @ y)
            self.assert_close(ours.H.T @ y[:7], A.conj() @ y[:7])
            self.assert_close(y @ ours, y @ A)
            self.assert_close(numbers((2, 9), complex) @ ours, numbers((2, 9), complex) @ A)
        for product in [kryloom.Matrix(A) @ kryloom.Matrix(B), kryloom.Matrix(A) @ B, A @ kryloom.Matrix(B)]:
            self.assert_close(product.tocsr().toarray(), (A @ B).toarray())

    def test_files_are_read_and_written(self):
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours, A = Path(folder) / "theirs.mtx", Path(folder) / "ours.mtx", sparse((6, 6), complex)
            scipy.io.mmwrite(str(theirs), A)
            kryloom.Matrix(theirs).save(ours)
            self.assert_close(scipy.io.mmread(str(ours)).toarray(), A.toarray())
            with self.assertRaisesRegex(OSError, "absent.mtx"):
                kryloom.Matrix(Path(folder) / "absent.mtx")

    def test_scipy_takes_a_matrix_and_a_preconditioner(self):
        A, b = laplacian(20), numbers(400)
        ours, steps = kryloom.Matrix(A), []
        M = kryloom.Preconditioner(ours, "gamg", pc_gamg_coarse_eq_limit=20)
        x, info = scipy.sparse.linalg.cg(ours, b, M=M, atol=0, callback=steps.append)
        self.assertTrue(info == 0 and len(steps) < 15)
        self.assert_solves(A, x, b, 1e-5)
        greatest = scipy.sparse.linalg.eigsh(ours.aslinearoperator(), 1)[0][0]
        self.assertAlmostEqual(greatest, 4 + 4 * np.cos(np.pi / 21))

    def test_a_preconditioner_has_its_adjoint(self):
        A = sparse((8, 8), complex) + 4 * scipy.sparse.eye(8)
        M, x = kryloom.Preconditioner(A, "lu"), numbers(8, complex)
        self.assert_close(M.rmatvec(x), np.linalg.solve(A.toarray().conj().T, x))

    def test_damaged_matrices_are_refused(self):
        def damaged(**arrays):
            A = laplacian(2)
            vars(A).update(arrays)
            return A

        sound = laplacian(2)
        for source, words in [
            (damaged(indices=sound.indices + 1), "column 4"),
            (damaged(indptr=sound.indptr * 1000), "past the end"),
            (damaged(indptr=sound.indptr[:-1]), "shape"),
            (damaged(indptr=np.array([0, 900, 6, 9, 12])), "falls"),
            (damaged(data=sound.data[:3]), "past the end"),
            (np.ones(3), "2 dimensions"),
        ]:
            with self.assertRaisesRegex(ValueError, words):
                kryloom.Matrix(source)
        with self.assertRaisesRegex(TypeError, "imaginary"):
            kryloom.Matrix(sparse((3, 3), complex), float)
        with self.assertRaisesRegex(kryloom.PreconditionerError, "row 0"):
            kryloom.Preconditioner(np.array([[0.0, 1], [1, 0]]), "jacobi")

    def test_tridiagonal_systems_equal_dense_solves(self):
        lower, diagonal, upper, b = (numbers((2, 3, 9), seed=seed) for seed in range(4))
        x = kryloom.solve_tridiagonal(lower, diagonal, upper, b)
        for at in np.ndindex(2, 3):
            dense = np.diag(diagonal[at]) + np.diag(lower[at][1:], -1) + np.diag(upper[at][:-1], 1)
            self.assert_close(x[at], np.linalg.solve(dense, b[at]), digits=10)
        vectors = [kryloom.Vector(array.ravel()) for array in (lower, diagonal, upper, b)]
        self.assert_close(kryloom.solve_tridiagonal(*vectors, size=9), x.ravel())
        ones = np.ones(4)
        self.assert_close(kryloom.solve_tridiagonal(ones, ones, ones, ones), [1.0, 0, 0, 1])
