"""Runs the built programs in a scratch folder."""

import functools
import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["KRY_TEST_BUILD"])
DATA = os.environ.get("KRY_TEST_DATA")
MPIRUN = os.environ.get("KRY_TEST_MPIRUN", "mpirun --oversubscribe").split()
TRIDIAGONAL = "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 1\n3 3 2\n"
RHS = "%%MatrixMarket matrix array real general\n3 1\n6\n10\n8\n"
PETSC_VECTOR, PETSC_MATRIX = 1211214, 1211216

takes_long = unittest.skipIf("KRY_TEST_QUICK" in os.environ, "it takes long")


def petsc(integers, reals, index_bits=32, real_bits=64):
    """An object of a PETSc binary file."""
    index, real = {32: "i", 64: "q"}[index_bits], {32: "f", 64: "d"}[real_bits]
    return struct.pack(f">{len(integers)}{index}{len(reals)}{real}", *integers, *reals)


def run(*words, program="kryloom", ranks=1, cwd=None, limits=(), seconds=120, as_plain_user=False, **environment):
    """`limits` are options of prlimit. Past one on a file's size, a write fails as on a full disk.

    A plain user cannot write to what is read-only, as root can.
    """
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    limiter = ["env", "--ignore-signal=XFSZ", "prlimit", *limits] if limits else []
    if as_plain_user and os.geteuid() == 0:
        limiter += ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    command = [*launcher, *limiter, str(BUILD / program), *map(str, words)]
    env = {**os.environ, **environment}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=seconds, check=False)


@functools.cache
def can_import(python, *modules):
    return (
        subprocess.run([python, "-c", f"import {', '.join(modules)}"], capture_output=True, check=False).returncode == 0
    )


@functools.cache
def has_gpu():
    return "KRY_TEST_NEEDS_GPU" in os.environ or run("solve", "-kry_device", "cuda").returncode == 0


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, contents):
        (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def data(self, name):
        if not DATA:
            self.skipTest("--data was not given")
        return Path(DATA) / name

    def kryloom(self, *words, status=0, **options):
        done = run(*words, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *words, **options):
        return json.loads(self.kryloom(*words, "-json", **options).stdout)

    def read_vector(self, name):
        lines = (self.folder / name).read_text().splitlines()[2:]
        return [complex(*map(float, line.split())) for line in lines]
