"""Element operators: their galleries, their example, and libCEED's results."""

import os
from pathlib import Path

from harness import BUILD, CommandTest, has_gpu

FUNCTION = Path(__file__).resolve().parents[2] / "examples" / "own_function.h"


def devices():
    return ["cpu", "cuda"] if has_gpu() else ["cpu"]


class Elements(CommandTest):
    def test_each_gallery_is_solved_without_entries(self):
        for number in range(1, 7):
            result = self.report("solve", "-gallery", f"bp{number}:2", "-degree", 3)
            self.assertEqual(result["rows"], 7**3 * (1 if number % 2 else 3))
            self.assertEqual((result["ksp_type"], result["pc_type"], result["nnz"]), ("cg", "jacobi", 0))
            self.assertLess(result["relative_residual"], 1e-5)

    def test_the_converted_matrix_has_the_same_solution(self):
        self.kryloom("convert", "-gallery", "bp3:2", "A.mtx")
        self.kryloom("solve", "A.mtx", "-pc_type", "lu", "-o", "direct.mtx")
        for pc, ranks in [("jacobi", 3), ("poly", 1), ("gamg", 2), ("icc", 1)]:
            self.kryloom("solve", "-gallery", "bp3:2", "-pc_type", pc, "-ksp_rtol", 1e-12, "-o", "x.mtx", ranks=ranks)
            for ours, direct in zip(self.read_vector("x.mtx"), self.read_vector("direct.mtx"), strict=True):
                self.assertAlmostEqual(ours, direct, places=9)

    def test_wrong_options_are_named(self):
        for words, cause in [
            (["-gallery", "bp3:2", "-degree", 15], "degree 1 to 14"),
            (["-gallery", "bp3:2", "-degree", "two"], "-degree"),
            (["-gallery", "poisson7:2", "-degree", 2], "-degree is for"),
            (["-gallery", "bp3:2", "-kry_type", "c64"], "f32 or f64"),
            (["-gallery", "bp3:4000"], "the limit is"),
        ]:
            self.assertIn(cause, self.kryloom("solve", *words, status=2).stderr)

    def test_the_example_is_as_accurate_as_its_degree(self):
        for device in devices():
            for ranks in [1, 2]:
                done = self.kryloom("-kry_device", device, "-source", FUNCTION, program="own_function", ranks=ranks)
                self.assertLess(float(done.stdout.split()[-1]), 1e-7)

    def test_products_equal_libceeds(self):
        program = "tools/bench/bench_elements_libceed"
        if "KRY_TEST_NO_PEERS" in os.environ or not (BUILD / program).exists():
            self.skipTest("libCEED is not installed, or --no-peers was given")
        for device in devices():
            for ranks in [1, 2, 3]:
                done = self.kryloom("compare", "-kry_device", device, program=program, ranks=ranks)
                differences = [float(word) for word in done.stdout.split()]
                self.assertEqual(len(differences), 12)
                self.assertLess(max(differences), 1e-13)
