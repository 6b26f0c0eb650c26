"""Placement, unlike devices, and too little GPU memory."""

import json
import unittest

from harness import CommandTest, has_gpu, takes_long


class Devices(CommandTest):
    def test_the_devices_are_listed(self):
        found = self.report("devices")["devices"]
        self.assertEqual([device["device"] for device in found][:2], ["cpu", "cuda"][: 1 + has_gpu()])
        for device in found:
            self.assertTrue(1e8 < device["bandwidth"] < 1e14 and 0 < device["free_bytes"] <= device["memory_bytes"])
        self.assertIn("GB/s", self.kryloom("devices").stdout)
        found = self.report("devices", "-kry_device", "cpu", "-kry_threads", 1, ranks=2)["devices"]
        self.assertEqual([(device["rank"], device["cores"]) for device in found], [(0, 1), (1, 1)])
        self.assertIn("takes no file", self.kryloom("devices", "A.mtx", status=2).stderr)

    def test_balanced_ranks_give_the_same_answer(self):
        words = ["solve", "-gallery", "poisson7:12", "-ksp_rtol", 1e-12, "-kry_device"]
        self.kryloom(*words, "cpu", "-o", "one.mtx")
        report = self.report(*words, "cuda,cpu" if has_gpu() else "cpu,auto", "-kry_balance", "-o", "x.mtx", ranks=3)
        self.assertEqual(report["device"], "cuda,cpu" if has_gpu() else "cpu")
        for got, expected in zip(self.read_vector("x.mtx"), self.read_vector("one.mtx"), strict=True):
            self.assertAlmostEqual(got / expected, 1, places=8)

    @takes_long
    def test_the_sweep_runs(self):
        for options in [[], ["-recorded"]]:
            words = self.kryloom("-way", "auto", "-rounds", 1, *options, program="sweep").stdout.split()
            self.assertEqual((words[0], int(words[3]) > 0), ("auto", has_gpu()))


@unittest.skipUnless(has_gpu(), "there is no GPU")
class OnTheGpu(CommandTest):
    def test_auto_goes_by_size(self):
        for side, device in [(4, "cpu"), (128, "cuda")]:
            self.assertEqual(self.report("solve", "-gallery", f"poisson7:{side}", "-repeat", 3)["device"], device)

    def test_timed_copies_go_on_beside_captures(self):
        words = self.kryloom("-way", "busy", "-rounds", 3, "-kry_trace", "trace.json", program="sweep").stdout.split()
        self.assertEqual(words[0], "busy")
        self.assertIn("a vector to the GPU", (self.folder / "trace.json").read_text())

    def test_idle_objects_are_evicted_and_come_back(self):
        needed, evictions, on_gpu = self.kryloom("-kry_device", "cuda", program="tests/eviction").stdout.split()
        self.assertEqual((evictions, on_gpu), ("0", "20"))
        for share in [0.5, 0.12]:
            words = ["-kry_device", "cuda", "-kry_gpu_memory", share * float(needed)]
            _, evictions, on_gpu = self.kryloom(*words, program="tests/eviction").stdout.split()
            self.assertTrue(int(evictions) > 0 and on_gpu == "20")
        self.kryloom("-kry_gpu_memory", float(needed) / 2, program="tests/eviction")

    def test_what_cannot_fit_runs_on_the_cpu_or_names_the_sizes(self):
        words = ["solve", "-gallery", "poisson7:100", "-kry_gpu_memory", 40, "-repeat", 2]
        done = self.kryloom(*words, "-json")
        self.assertEqual(json.loads(done.stdout)["device"], "cpu")
        self.assertIn("ran on the CPU", done.stderr)
        for ranks in [1, 2]:
            done = self.kryloom(*words, "-kry_device", "cuda", status=2, ranks=ranks)
            self.assertRegex(done.stderr, r"needs [\d.]+ MB of GPU memory at once, and there is room for 39")

    def test_balancing_fills_the_gpu(self):
        words = ["solve", "-gallery", "poisson7:64", "-pc_type", "jacobi", "-kry_device"]
        whole = self.report(*words, "cuda")
        cap = 0.7 * whole["gpu_bytes"]
        shared = self.report(*words, "cuda,cpu", "-kry_balance", "-kry_gpu_memory", cap / 1e6, ranks=2)
        self.assertTrue(0.85 * cap < shared["gpu_bytes"] <= cap, (shared["gpu_bytes"], cap))
        self.assertEqual(shared["iterations"], whole["iterations"])

    def test_multigrid_that_does_not_fit_gives_way(self):
        done = self.kryloom("solve", "-gallery", "poisson7:96", "-kry_device", "cuda", "-kry_gpu_memory", 200)
        self.assertIn("has no memory for gamg; starting again with jacobi", done.stderr)
