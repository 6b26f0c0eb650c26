"""-log_view, -kry_trace and -kry_dot."""

import json
import re

from harness import TRIDIAGONAL, CommandTest, has_gpu

SOLVE = ["solve", "-gallery", "poisson7:10"]


def devices():
    return ["cpu", "cuda"] if has_gpu() else ["cpu"]


def row_of(rows, **keys):
    (row,) = (row for row in rows if keys.items() <= row.items())
    return row


class Profiling(CommandTest):
    def test_the_counts_are_those_of_the_solve(self):
        for device, ranks in [(device, ranks) for device in devices() for ranks in [1, 2]]:
            with self.subTest(device=device, ranks=ranks):
                report = self.report(*SOLVE, "-log_view", "-kry_device", device, ranks=ranks)
                profile, iterations = report["profile"], report["iterations"]
                product = row_of(profile["operations"], stage="solve", call="kry_mat_mult")
                self.assertEqual((product["count"], product["device"]), (iterations, device))
                self.assertEqual(product["flops"], 2 * report["nnz"] * iterations)
                self.assertGreater(product["bytes"], 8 * report["nnz"] * iterations)
                self.assertEqual(product["messages"], 2 * iterations * (ranks - 1))
                stage = row_of(profile["stages"], stage="solve")
                self.assertTrue(0 < product["seconds"] < stage["seconds"] < stage["wall_seconds"])
                self.assertIn(stage["reductions"] - 2 * iterations * (ranks - 1), range(6))
                reasons = [row["why"] for row in profile["not_fused"] if row["count"] == iterations]
                self.assertIn("it needs the result of kry_vec_dot", reasons)
                self.assertEqual(bool(profile["transfers"]), device == "cuda")
                self.assertTrue(any("kry_solve_wait" in row["stage"] for row in profile["waits"]))

    def test_the_profile_goes_where_it_is_asked_to(self):
        self.assertRegex(self.kryloom(*SOLVE, "-log_view").stdout, r"kry_mat_mult +cpu +\d+")
        self.assertNotIn("kry_mat_mult", self.kryloom(*SOLVE, "-log_view", ":log.txt").stdout)
        self.assertIn("Not fused", (self.folder / "log.txt").read_text())
        self.kryloom(*SOLVE, "-log_view", "log.json", ranks=2)
        self.assertEqual(json.loads((self.folder / "log.json").read_text())["ranks"], 2)
        self.assertIn("Stages", self.kryloom("solve", "-log_view", self.write("T.mtx", TRIDIAGONAL)).stdout)

    def test_no_report_overwrites_an_input_or_another(self):
        matrix = self.write("T.mtx", TRIDIAGONAL)
        cases = [
            (["-kry_trace", matrix], "one of the input files"),
            (["-log_view", f":{matrix}"], "one of the input files"),
            (["-kry_dot", "x", "-o", "x"], "-o and -kry_dot both name x"),
            (["-log_view", "::ascii_info"], "no format to choose"),
            (["-kry_dot", ""], "the name of a file"),
            (["-kry_trace", "absent/t.json"], "cannot be written"),
        ]
        for words, cause in cases:
            self.assertIn(cause, self.kryloom("solve", matrix, *words, status=2).stderr)
        self.assertEqual((self.folder / matrix).read_text(), TRIDIAGONAL)

    def test_the_timeline_shows_a_product_during_a_reduction(self):
        for device in devices():
            words = ["-ksp_type", "pipecg", "-kry_trace", "t.json", "-kry_device", device]
            iterations = self.report(*SOLVE, *words, ranks=2)["iterations"]
            events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
            spans = [event for event in events if event["ph"] == "X"]
            self.assertEqual({span["pid"] for span in spans}, {0, 1})
            self.assertTrue(all(span["ts"] >= 0 and span["dur"] >= 0 for span in spans))
            lanes = " ".join(event["args"]["name"] for event in events if event["name"] == "thread_name")
            self.assertIn("stream" if device == "cuda" else "CPU worker", lanes)
            own = [span for span in spans if span["pid"] == 1]
            reductions = [span for span in own if span["name"] == "reduction"]
            products = [
                span["ts"] + span["dur"] / 2 for span in own if span["cat"] == "kernel" and "mat_mult" in span["name"]
            ]
            hidden = [span for span in reductions if any(0 < at - span["ts"] < span["dur"] for at in products)]
            self.assertGreaterEqual(len(hidden), iterations if device == "cpu" else iterations // 2)

    def test_the_drawing_shows_the_fusion(self):
        boxes = {}
        for fuses in ["on", "off"]:
            self.kryloom(*SOLVE, "-kry_dot", "plan.dot", "-kry_fuse", fuses)
            dot = (self.folder / "plan.dot").read_text()
            self.assertTrue(dot.startswith("digraph") and dot.count("{") == dot.count("}"))
            (boxes[fuses],) = re.findall(r'label="([^"]*kry_mat_mult[^"]*)"', dot)
        self.assertIn("kry_vec_dot", boxes["on"])
        self.assertNotIn("kry_vec_dot", boxes["off"])
