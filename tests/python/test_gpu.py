"""CuPy's and PyTorch's arrays."""

import importlib.util
import os
import unittest

import kryloom
import numpy as np
from kryloom import Vector
from support import DTYPES, Case, laplacian, numbers, sparse


def load(name):
    if "KRY_TEST_NEEDS_GPU" not in os.environ and not importlib.util.find_spec(name):
        raise unittest.SkipTest(f"{name} is not installed")
    try:
        kryloom.Context(device="cuda")
    except kryloom.DeviceError:
        if "KRY_TEST_NEEDS_GPU" not in os.environ:
            raise unittest.SkipTest("there is no GPU") from None
        raise
    return importlib.import_module(name)


def copies_so_far():
    lib = kryloom._library.lib
    return lib.kry_count(lib.KRY_COUNT_VECTORS_TO_GPU) + lib.kry_count(lib.KRY_COUNT_VECTORS_TO_HOST)


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class CuPy(Case):
    def setUp(self):
        self.cupy = load("cupy")
        self.sparse = importlib.import_module("cupyx.scipy.sparse")

    def test_cupy_in_gives_cupy_out(self):
        for dtype in DTYPES:
            A, X = sparse((9, 7), dtype), numbers((7, 3), dtype)
            for source in [self.sparse.csr_matrix(A), self.sparse.coo_matrix(A), self.cupy.asarray(A.toarray()), A]:
                for cut in [np.s_[:], np.s_[:, 0], np.s_[::-1, ::2]]:
                    self.assert_close((kryloom.Matrix(source) @ self.cupy.asarray(X)[cut]).get(), A @ X[cut])
        self.assert_close((kryloom.Matrix(A) @ self.cupy.arange(7)).get(), A @ np.arange(7))
        self.assertRaises(ValueError, kryloom.Matrix(A).matvec, self.cupy.ones(8))

    def test_a_solve_copies_no_vector_through_the_host(self):
        A, b = kryloom.Matrix(laplacian(30)), self.cupy.asarray(numbers(900))
        before = copies_so_far()
        x, info = kryloom.cg(A, b, rtol=1e-9)
        result = kryloom.Solver(A, "cg", "none", rtol=1e-9).solve(b, x).result()
        self.assertEqual((info, result.iterations, result.device, copies_so_far()), (0, 0, "cuda", before))
        self.assert_solves(laplacian(30), result.x.get(), b.get(), 1e-9)

    def test_cupys_operators_and_callbacks_get_its_arrays(self):
        linalg, seen = importlib.import_module("cupyx.scipy.sparse.linalg"), []
        A, b = linalg.aslinearoperator(self.sparse.csr_matrix(laplacian(6))), self.cupy.ones(36)
        x, _ = kryloom.cg(A, b, callback=seen.append)
        self.assert_close(seen[-1].get(), x.get())
        self.assert_solves(laplacian(6), x.get(), b.get(), 1e-5)

    def test_the_producers_stream_is_followed(self):
        late = self.cupy.ElementwiseKernel(
            "", "float64 y", "long long t = clock64(); while (clock64() - t < 2e8); y = 5"
        )
        A = kryloom.Matrix(2 * np.eye(4))
        for wrap in [lambda x: x, OnlyInterface] * 2:
            x = self.cupy.zeros(4)
            self.cupy.cuda.Device().synchronize()
            with self.cupy.cuda.Stream(non_blocking=True):
                late(x)
                self.assertEqual(float((A @ wrap(x)).sum()), 40)

    def test_memory_is_shared_both_ways(self):
        x = self.cupy.ones(5)
        with kryloom.Context(device="cuda"):
            with Vector(x, copy=False) as v:
                v *= 3
                self.assertEqual(self.cupy.asarray(v.cuda()).data.ptr, x.data.ptr)
            w = Vector(x) + 1
            self.cupy.from_dlpack(w)[0] = 0
            self.assertEqual((float(x.sum()), float(w.sum())), (15, 16))


class PyTorch(Case):
    def setUp(self):
        self.torch = load("torch")

    def test_a_tensor_in_gives_one_out(self):
        A, X = sparse((9, 7), complex), numbers((7, 3), complex)
        for device in ["cpu", "cuda"]:
            dense, given = self.torch.tensor(A.toarray(), device=device), self.torch.tensor(X, device=device)
            for source in [dense, dense.to_sparse_csr()]:
                for ours, theirs in [(given, X), (given[:, 1], X[:, 1]), (given.conj(), X.conj())]:
                    y = kryloom.Matrix(source) @ ours
                    self.assertEqual(y.device.type, device)
                    self.assert_close(y.cpu().numpy(), A @ theirs)
            self.assertRaises(TypeError, Vector, self.torch.ones(3, dtype=self.torch.bfloat16, device=device))

    def test_its_stream_is_followed_and_memory_is_shared(self):
        x = self.torch.zeros(36, dtype=self.torch.float64, device="cuda")
        A = kryloom.Matrix(laplacian(6))
        for value in [1, 2]:
            with self.torch.cuda.stream(self.torch.cuda.Stream()):
                self.torch.cuda._sleep(10**8)
                x.fill_(value)
                found, _ = kryloom.cg(A, x)
                self.assert_solves(laplacian(6), found.cpu().numpy(), np.full(36, value), 1e-5)
        with Vector(x, copy=False) as v:
            self.assertEqual(self.torch.from_dlpack(v).data_ptr(), x.data_ptr())
