"""Kryloom beside SciPy and PETSc themselves. Each test is skipped without its peer."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from harness import CommandTest, can_import, has_gpu

PEERS = Path(__file__).resolve().parents[1] / "peers"
DEBIAN_PETSC = Path("/usr/lib/petscdir")


def python_with_scipy():
    return next((python for python in [sys.executable, "/usr/bin/python3"] if can_import(python, "scipy")), None)


@unittest.skipIf("KRY_TEST_NO_PEERS" in os.environ, "--no-peers was given")
class Peers(CommandTest):
    def call(self, *command, **environment):
        options = {"cwd": self.folder, "env": {**os.environ, **environment}, "capture_output": True, "text": True}
        done = subprocess.run(list(map(str, command)), timeout=300, check=False, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def shared_matrices(self):
        paths = sorted(path for path in self.data("matrices").iterdir() if path.name != "MANIFEST.tsv")
        self.assertGreaterEqual(len(paths), 22)
        return paths

    def test_results_equal_scipys_for_every_matrix_storage_and_rank_count(self):
        python, paths = python_with_scipy(), self.shared_matrices()
        if not python:
            self.skipTest("SciPy is not installed")
        self.call(python, PEERS / "scipy_peer.py", "prepare", *paths)
        for device in ["cpu", "cuda"] if has_gpu() else ["cpu"]:
            for ranks in [1, 2, 3, 4]:
                done = self.kryloom(*paths, "-kry_device", device, program="tests/results", ranks=ranks)
                checked = self.call(python, PEERS / "scipy_peer.py", "check", self.write("norms", done.stdout))
                self.assertEqual(int(checked), 6 * len(paths))

    def test_scipy_reads_what_is_written_here(self):
        python, paths = python_with_scipy(), self.shared_matrices()
        if not python:
            self.skipTest("SciPy is not installed")
        for number, path in enumerate(paths):
            self.kryloom("convert", path, f"{number}.mtx", "-out_symmetry", "on" if number % 2 else "off")
        self.assertEqual(int(self.call(python, PEERS / "scipy_peer.py", "reread", *paths)), len(paths))

    def compile_petsc_peer(self, flavour):
        folder = DEBIAN_PETSC / flavour / "lib" / "pkgconfig"
        if not folder.is_dir():
            self.skipTest(f"lib{flavour}-dev is not installed")
        flags = self.call("pkg-config", "--cflags", "--libs", "PETSc", PKG_CONFIG_PATH=str(folder)).split()
        self.call("mpicc", "-O1", "-Wall", "-Wextra", "-Werror", PEERS / "petsc_peer.c", "-o", "petsc_peer", *flags)

    def exchange_with_petsc(self, flavour, matrix, index_bits):
        """PETSc doubles the values, which it can do only if it has understood them."""
        self.compile_petsc_peer(flavour)
        field = "complex" if "complex" in flavour else "real"
        for kind, columns in {"vector": 1, "dense": 3, "dense-as-sparse": 3}.items():
            entries = [f"{k / 7} {-k / 3}\n" if field == "complex" else f"{k / 7}\n" for k in range(1, 5 * columns + 1)]
            self.write(kind, f"%%MatrixMarket matrix array {field} general\n5 {columns}\n{''.join(entries)}")
        sources = {"sparse": self.data(f"matrices/{matrix}")}
        for kind in ["sparse", "vector", "dense", "dense-as-sparse"]:
            with self.subTest(kind):
                source = sources.get(kind, kind)
                self.kryloom("convert", source, "ours.petsc", "-out_index_bits", index_bits, ranks=2)
                self.call("./petsc_peer", kind, "ours.petsc", "theirs.petsc")
                self.kryloom("convert", "theirs.petsc", "theirs.mtx", ranks=2)
                self.kryloom("convert", source, "ours.mtx")
                doubled = {place: 2 * value for place, value in self.entries_of("ours.mtx").items()}
                self.assertGreaterEqual(len(doubled), 5)
                self.assertTrue(self.entries_of("theirs.mtx") == doubled)

    def entries_of(self, name):
        banner, sizes, *lines = (line.split() for line in (self.folder / name).read_text().splitlines())
        if "array" in banner:
            rows = int(sizes[0])
            lines = [[k % rows + 1, k // rows + 1, *line] for k, line in enumerate(lines)]
        return {(int(row), int(column)): complex(*map(float, parts)) for row, column, *parts in lines}

    def test_real_petsc_reads_these_files_and_the_reverse(self):
        self.exchange_with_petsc("petsc-real", "west0479.mtx.gz", 32)

    def test_complex_petsc_reads_these_files_and_the_reverse(self):
        self.exchange_with_petsc("petsc-complex", "mhd1280b.mtx.gz", 32)

    def test_64_bit_petsc_reads_these_files_and_the_reverse(self):
        self.exchange_with_petsc("petsc64-real", "west0479.mtx.gz", 64)
