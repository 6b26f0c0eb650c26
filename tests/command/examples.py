"""The example programs."""

import math
import os

from harness import BUILD, CommandTest, has_gpu


def eigenvalue(i, j, cells=64):
    """Of the examples' Laplacian."""
    return 4 * cells**2 * sum(math.sin(k * math.pi / 2 / cells) ** 2 for k in (i, j))


class Examples(CommandTest):
    def numbers_from(self, program):
        for device, ranks in [("cpu", 1), ("cpu", 2), *([("cuda", 1)] if has_gpu() else [])]:
            yield [
                float(word) for word in self.kryloom("-kry_device", device, program=program, ranks=ranks).stdout.split()
            ]

    def test_heat_decays_as_its_mode_must(self):
        half_step = 1e-3 * eigenvalue(1, 1) / 2
        for (left,) in self.numbers_from("heat"):
            self.assertAlmostEqual(left, ((1 - half_step) / (1 + half_step)) ** 100, places=8)
        self.assertIn("DIVERGED_ITS", self.kryloom("-ksp_max_it", 0, program="heat", status=1).stderr)

    def test_newton_converges_fast_to_bratus_solution(self):
        for *residuals, peak in self.numbers_from("newton"):
            self.assertLessEqual(len(residuals), 6)
            self.assertAlmostEqual(peak, 0.7971, places=3)

    def test_lobpcg_finds_the_lowest_eigenvalues(self):
        for found in self.numbers_from("lobpcg"):
            for value, mode in zip(found, [(1, 1), (1, 2), (2, 1), (2, 2)], strict=True):
                self.assertAlmostEqual(value, eigenvalue(*mode), places=7)

    def test_the_tutorials_method_hides_its_one_reduction(self):
        ours, plain = (
            self.kryloom(*words, program="pipelined", ranks=2).stdout.split() for words in [[], ["-ksp_type", "cg"]]
        )
        self.assertEqual((ours[0], int(ours[2])), ("CONVERGED_RTOL", int(plain[2]) + 1))
        self.assertEqual(ours[6:], ["1", "reduction(s),", "1", "hidden"])

    def test_own_cg_is_three_kernels(self):
        for ranks, options in [(1, []), (2, ["-kry_check"])]:
            words = self.kryloom(*options, program="own_cg", ranks=ranks).stdout.split()
            self.assertLess(float(words[1].rstrip(";")), 1e-8)
            self.assertEqual(words[2:], ["3", "kernels,", "2", "reductions"])

    def test_petsc_accepts_the_solution(self):
        if "KRY_TEST_NO_PEERS" in os.environ or not (BUILD / "from_petsc").exists():
            self.skipTest("PETSc is not installed, or --no-peers was given")
        for ranks in [1, 2]:
            done = self.kryloom("-ksp_rtol", 1e-9, program="from_petsc", ranks=ranks)
            self.assertTrue(0 < float(done.stdout.split()[4]) < 1e-9, done.stdout)

    def test_recycling_saves_products(self):
        words = self.kryloom(program="recycling").stdout.replace(",", "").split()
        self.assertLess(int(words[4]), 0.65 * int(words[2]))

    def test_the_time_stepper_gives_one_answer_however_it_runs(self):
        if not (BUILD / "time_stepper").exists():
            self.skipTest("this build has no CUDA")
        heats = []
        for device, ranks in [("cpu", 1), ("cpu", 2), *([("cuda", 1), ("cuda", 2)] if has_gpu() else [])]:
            options = ["-side", 20, "-steps", 4, "-frames", "heat.pgm", "-kry_device", device]
            lines = self.kryloom(*options, program="time_stepper", ranks=ranks).stdout.splitlines()
            heats += [float(line.split()[4]) for line in lines]
            self.assertEqual((self.folder / "heat.pgm").read_bytes().count(f"P5 20 {20 // ranks} 255\n".encode()), 4)
        self.assertGreater(heats[0], 0)
        for heat in heats:
            self.assertAlmostEqual(heat / heats[0], 1, places=7)

    def test_the_guest_solves_in_its_own_arrays(self):
        if not has_gpu():
            self.skipTest("there is no GPU")
        for ranks in [1, 2]:
            self.assertLess(float(self.kryloom(program="guest", ranks=ranks).stdout.split()[-1]), 1e-8)
