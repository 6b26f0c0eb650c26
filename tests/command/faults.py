"""Running out of memory, long runs, threads, and a rank that fails alone."""

import os
import re

from harness import CommandTest, run, takes_long

CANNOT_RUN = 77
SOLVERS = [
    "-ksp_type cg -pc_type jacobi",
    "-ksp_type gmres -pc_type ilu -pc_factor_levels 1 -mat_ordering_type rcm",
    "-pc_type gamg -pc_gamg_coarse_eq_limit 20",
    "-ksp_type bcg -pc_type lu -columns 2",
    "-ksp_type gcrodr -ksp_gmres_restart 6 -pc_type asm -ksp_precision mixed",
    "-gallery bp3 -side 2",
]


class Faults(CommandTest):
    def memory(self, *words):
        done = run(*words, "-kry_device", "cpu", program="tests/memory", seconds=3000)
        if done.returncode == CANNOT_RUN:
            self.skipTest("a sanitizer has the allocator")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return [int(number) for number in re.findall(r"-?\d+", done.stdout)]

    @takes_long
    def test_an_allocation_that_fails_is_an_error_and_no_more(self):
        for options in SOLVERS:
            allocations, _ = self.memory("fail", "-every", os.environ.get("KRY_TEST_EVERY", 41), *options.split())
            self.assertGreater(allocations, 300)

    @takes_long
    def test_memory_stays_flat(self):
        own, process = self.memory("flat")
        self.assertTrue(own < 1024 and process < 4096, (own, process))

    def test_vec_destroy_releases_borrowed_array_when_out_of_memory(self):
        self.memory("destroy_vector")

    def test_context_destroy_reports_dropped_calls_when_out_of_memory(self):
        self.memory("destroy_context")

    def test_threads_solve_between_starts_and_ends(self):
        self.kryloom(program="tests/threads")

    def test_mpi_waits_for_a_running_solve_before_it_ends(self):
        done = self.kryloom("-kry_device", "cpu", "-kry_shared_memory", "off", program="tests/early_end", ranks=2)
        self.assertEqual(done.stdout.count("CONVERGED_RTOL"), 2)

    def test_a_rank_that_exits_after_a_refusal_ends_the_others(self):
        done = run("-kry_device", "cpu", program="tests/lone_refusal", ranks=2, seconds=60)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("kry_vec_norm: x is NULL", done.stderr)
