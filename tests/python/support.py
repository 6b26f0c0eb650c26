"""Matrices and checks that the tests share."""

import os
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

import numpy as np
import scipy.sparse

HERE = Path(__file__).resolve().parent
DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def laplacian(side, dimensions=2):
    A = line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    for _ in range(dimensions - 1):
        A = scipy.sparse.kronsum(A, line)
    return A.tocsr()


def convection(side):
    return (laplacian(side) + scipy.sparse.diags([0.4, -0.4], [-1, 1], shape=(side**2, side**2))).tocsr()


def numbers(shape, dtype=np.float64, seed=1):
    random = np.random.default_rng(seed)
    values = random.uniform(-1, 1, shape)
    return (values + 1j * random.uniform(-1, 1, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def sparse(shape, dtype=np.float64, seed=2):
    return scipy.sparse.csr_matrix(numbers(shape, dtype, seed) * (numbers(shape, seed=seed + 1) > 0.3))


def script(text, *launcher):
    return [*launcher, sys.executable, "-c", f"import sys; sys.path.insert(0, {str(HERE)!r})\n{textwrap.dedent(text)}"]


class Case(unittest.TestCase):
    def assert_close(self, actual, expected, digits=None):
        actual, expected = np.asarray(actual), np.asarray(expected)
        self.assertEqual((actual.shape, actual.dtype), (expected.shape, expected.dtype))
        share = 100 * np.finfo(expected.dtype).eps if digits is None else 10.0**-digits
        np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max(initial=0))

    def assert_solves(self, A, x, b, rtol):
        self.assertTrue(np.all(np.linalg.norm(b - A @ x, axis=0) <= 1.01 * rtol * np.linalg.norm(b, axis=0)))

    def run_script(self, text, *launcher):
        environment = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        command = script(text, *launcher)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done
