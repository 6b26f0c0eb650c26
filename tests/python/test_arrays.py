"""Passing arrays in and out, and arithmetic beside NumPy's."""

import array
import copy
import operator

import kryloom
import numpy as np
from kryloom import Scalar, Vector
from support import DTYPES, Case, numbers, sparse


class OnlyDlpack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class Arrays(Case):
    def test_awkward_arrays_work(self):
        A = sparse((6, 6))
        ours, x, X = kryloom.Matrix(A), numbers(6), numbers((12, 6))
        unaligned = np.frombuffer(b"." + x.tobytes(), offset=1)
        vectors = [X[::2, 0], x[::-1], unaligned, np.broadcast_to(2.0, 6), x.astype(">f8"), np.arange(6), x > 0]
        blocks = [X[:6], X[:6].T, X[::2, ::3], np.asfortranarray(X)[:6], np.broadcast_to(x[:, None], (6, 2)), X[:6, :1]]
        for given in [*vectors, *blocks, np.frombuffer(x.tobytes()), x.astype(np.float16)]:
            before = given.copy()
            self.assert_close(ours @ given, A @ given.astype(float))
            self.assert_close(Vector(given, float), given.astype(float))
            self.assertTrue(np.array_equal(given, before))
        for given in [list(x), array.array("d", x), memoryview(x), OnlyDlpack(x)]:
            self.assert_close(ours @ given, A @ x)

    def test_wrong_arrays_are_refused(self):
        A = kryloom.Matrix(sparse((6, 6)))
        solver = kryloom.Solver(A, "gmres", "none")
        shapes = [np.ones(5), np.ones((1, 6)), np.ones((6, 1, 1)), np.ones((6, 0)), 3.0, []]
        types = [None, "abc", np.ones(6, object), np.ones(6, np.longdouble), np.ma.ones(6), {}]
        for use in [A.matvec, solver.solve, lambda b: kryloom.cg(A, b), Vector(np.ones(6)).dot]:
            for given in shapes:
                self.assertRaises((ValueError, TypeError), use, given)
            for given in types:
                self.assertRaises(TypeError, use, given)

    def test_an_empty_system_is_solved(self):
        x, info = kryloom.cg(sparse((0, 0)), np.ones(0))
        self.assertEqual((x.shape, info), ((0,), 0))

    def test_a_vector_lies_in_an_array_without_a_copy(self):
        values = np.arange(5.0)
        with Vector(values, copy=False) as v:
            v *= 2
            self.assertEqual(v.numpy().ctypes.data, values.ctypes.data)
        self.assert_close(values, 2 * np.arange(5.0))
        self.assertRaisesRegex(kryloom.StateError, "released", v.norm)
        self.assertRaisesRegex(ValueError, "without a copy", Vector, values[::2], copy=False)
        values.flags.writeable = False
        v = Vector(values, copy=False)
        self.assertRaisesRegex(ValueError, "read-only", v.__iadd__, 1)
        self.assertRaisesRegex(ValueError, "read-only", v.numpy, writable=True)

    def test_an_array_lies_in_a_vector_without_a_copy(self):
        v = Vector(numbers((5, 2)))
        seen = np.asarray(v)
        self.assertTrue(np.shares_memory(seen, v.numpy()) and not seen.flags.writeable)
        self.assert_close(v + v, 2 * seen)
        self.assertRaisesRegex(kryloom.StateError, "is out", v.__imul__, 2)
        self.assertRaisesRegex(kryloom.StateError, "still alive", v.release)
        del seen
        v.numpy(writable=True)[:] = 3
        self.assert_close(v.sum().numpy(), [15.0, 15.0])
        with kryloom.Context(device="cpu"):
            outliving = np.from_dlpack(Vector(numbers(5)) * 2)
        self.assert_close(outliving, 2 * numbers(5))

    def test_a_copy_is_no_alias(self):
        v = Vector(np.ones(2))
        for made in [copy.copy(v), copy.deepcopy(v), Vector(v)]:
            made += 1
        self.assert_close(v, np.ones(2))

    def test_a_view_ends_with_its_vector(self):
        with Vector(np.ones((3, 2), order="F"), copy=False) as V:
            column = V[:, 0]
        self.assertRaisesRegex(kryloom.StateError, "released", column.norm)


class Arithmetic(Case):
    def test_vectors_equal_numpys(self):
        for dtype in DTYPES:
            x, y = numbers(700, dtype), numbers(700, dtype, seed=4) + 3
            for operation in [operator.add, operator.sub, operator.mul, operator.truediv]:
                self.assert_close(operation(Vector(x), Vector(y)), operation(x, y))
                self.assert_close(operation(x, Vector(y)), operation(x, y))
                self.assert_close(operation(2.5, Vector(y)), operation(2.5, y))
                self.assert_close(operation(Vector(x), Scalar(2j)), operation(x, 2j))
            self.assert_close(-Vector(x).conj(), -x.conj())
            self.assert_close(abs(Vector(x)), abs(x))
            found = [Vector(x).vdot(y), x @ Vector(y), Vector(x).norm(), Vector(x).sum()]
            expected = [np.vdot(x, y), x @ y, np.linalg.norm(x), x.sum()]
            np.testing.assert_allclose([s.item() for s in found], expected, rtol=1000 * np.finfo(dtype).eps)

    def test_updates_through_temporaries_equal_numpys(self):
        def updates(x, y):
            x[:] = y - 3 * x
            y += 2 * x
            kept = 0.5 * y
            x[:] = kept + x
            y[:] = 4 * x - y
            return x, y, kept, -2 * kept + y

        for dtype in DTYPES:
            x, y = numbers((600, 2), dtype), numbers((600, 2), dtype, seed=4)
            for ours, theirs in zip(updates(Vector(x), Vector(y)), updates(x, y), strict=True):
                self.assert_close(ours, theirs)

    def test_columns_have_their_own_scalars_and_views(self):
        X = numbers((9, 3))
        V = Vector(X)
        V /= V.norm()
        V[:, 1] += V[:, -1]
        expected = X / np.linalg.norm(X, axis=0)
        expected[:, 1] += expected[:, 2]
        self.assert_close(V, expected)
        self.assert_close(V[:, 1:], expected[:, 1:])
        self.assertRaises(IndexError, V.__getitem__, (slice(None), 3))
        self.assertRaises(TypeError, V.__getitem__, 0)
        self.assertRaisesRegex(TypeError, "imaginary", V.__iadd__, 1j)

    def test_scalars_equal_pythons(self):
        arithmetic = [operator.add, operator.sub, operator.mul, operator.truediv, operator.eq, operator.ne]
        for operation in [*arithmetic, operator.lt, operator.le, operator.gt, operator.ge]:
            for left, right in [(3, 2), (2.5, 2.5), (-1.0, np.float32(4))]:
                self.assertEqual(operation(Scalar(left), right).item(), operation(left, right))
                self.assertEqual(operation(left, Scalar(right)).item(), operation(left, right))
        self.assertEqual([float(abs(Scalar(3 + 4j))), float(Scalar(9) ** 0.5), complex(Scalar(1j).conj())], [5, 3, -1j])
