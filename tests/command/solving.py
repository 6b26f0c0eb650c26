import json
import os
import pty
import subprocess

from harness import BUILD, RHS, TRIDIAGONAL, CommandTest, has_gpu


class Solving(CommandTest):
    def assert_close(self, values, expected):
        self.assertEqual(len(values), len(expected))
        for value, right in zip(values, expected, strict=True):
            self.assertAlmostEqual(value, right, places=9)

    def test_the_default_solve_reports_every_field(self):
        report = self.report("solve", "-kry_device", "cpu", "-repeat", 3)
        expected = {"rows": 32768, "cols": 32768, "nnz": 223232, "ksp_type": "cg", "pc_type": "jacobi", "ranks": 1}
        expected |= {"device": "cpu", "reason": "CONVERGED_RTOL"}
        expected |= {"kernels_per_iteration": 3, "reductions_per_iteration": 2}
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertAlmostEqual(report["relative_residual"], report["residual"] / 32768**0.5)
        self.assertLess(report["relative_residual"], 1e-5)
        self.assertGreater(min(report["iterations"], report["setup_seconds"], report["solve_seconds"]), 0)

    def test_the_solution_is_written_on_any_number_of_ranks(self):
        words = ["solve", self.write("T.mtx", TRIDIAGONAL), "-rhs", self.write("b.mtx", RHS), "-ksp_rtol", 1e-13]
        for ranks in [1, 2, 4]:
            self.assertEqual(self.report(*words, "-o", f"x{ranks}.mtx", ranks=ranks)["ranks"], ranks)
            self.assert_close(self.read_vector(f"x{ranks}.mtx"), [1, 2, 3])

    def test_sums_reach_ranks_beyond_a_power_of_two(self):
        words = ["solve", "-gallery", "poisson7:5", "-rhs", "Aones", "-ksp_rtol", 1e-13]
        for sharing in ["on", "off"]:
            self.report(*words, "-o", f"{sharing}.mtx", "-kry_device", "cpu", "-kry_shared_memory", sharing, ranks=7)
            self.assert_close(self.read_vector(f"{sharing}.mtx"), [1] * 125)

    def test_each_column_of_a_file_is_solved(self):
        rhs = self.write("b.mtx", "%%MatrixMarket matrix array real general\n3 3\n6\n10\n8\n12\n20\n16\n0\n0\n0\n")
        words = ["solve", self.write("T.mtx", TRIDIAGONAL), "-rhs", rhs, "-ksp_rtol", 1e-13, "-o", "x.mtx"]
        for options, ranks in [([], 1), (["-ksp_type", "hpddm", "-ksp_hpddm_type", "bgcrodr"], 2)]:
            report = self.report(*words, *options, ranks=ranks)
            self.assertEqual([column["iterations"] for column in report["columns"]], [3, 3, 0])
            self.assert_close(self.read_vector("x.mtx"), [1, 2, 3, 2, 4, 6, 0, 0, 0])
        self.assertIn("1 of 3 converged", self.kryloom(*words, "-ksp_max_it", 1, status=1).stdout)

    def test_a_solve_without_a_norm_is_not_called_converged(self):
        words = ["solve", "-gallery", "poisson7:8", "-rhs", "random:2", "-ksp_norm_type", "none", "-ksp_max_it", 1]
        said = self.kryloom(*words).stdout
        self.assertIn("not tested: CONVERGED_ITS after 1 iteration", said)
        self.assertIn("0 of 2 converged", said)

    def test_iterations_in_single_precision_are_reported(self):
        words = ["solve", "-gallery", "poisson7:8", "-rhs", "random:2", "-ksp_precision", "mixed", "-ksp_rtol", 1e-12]
        report = self.report(*words)
        self.assertEqual(report["converted_iterations"], report["iterations"])
        self.assertLess(max(column["relative_residual"] for column in report["columns"]), 1e-12)

    def test_a_complex_file_is_solved_in_complex(self):
        matrix = "%%MatrixMarket matrix array complex general\n2 2\n2 1\n0 1\n1 0\n3 -2\n"
        rhs = "%%MatrixMarket matrix array complex general\n2 1\n2 2\n2 4\n"
        report = self.report("solve", self.write("C.mtx", matrix), "-rhs", self.write("b.mtx", rhs), "-o", "x.mtx")
        self.assertEqual((report["ksp_type"], report["iterations"]), ("gmres", 2))
        self.assert_close(self.read_vector("x.mtx"), [1, 1j])

    def test_a_tiny_right_hand_side_scales_the_solution(self):
        rhs = self.write("b.mtx", "%%MatrixMarket matrix array real general\n3 1\n6e-200\n10e-200\n8e-200\n")
        self.kryloom("solve", self.write("T.mtx", TRIDIAGONAL), "-rhs", rhs, "-o", "x.mtx")
        self.assert_close([value * 1e200 for value in self.read_vector("x.mtx")], [1, 2, 3])

    def test_a_matrix_that_only_looks_definite_goes_to_gmres(self):
        matrix = self.write("A.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n1\n")
        rhs = self.write("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n3\n0\n")
        self.assertIn("starting again with gmres", self.kryloom("solve", matrix, "-rhs", rhs, "-o", "x.mtx").stderr)
        self.assert_close(self.read_vector("x.mtx"), [-1, 2])
        report = self.report("solve", matrix, "-rhs", rhs, "-ksp_type", "cg", status=1)
        self.assertEqual(report["reason"], "DIVERGED_INDEFINITE_MAT")

    def test_a_real_matrix_under_mpirun(self):
        path = self.data("matrices/bcsstk16.mtx.gz")
        for device in ["cpu", "cuda"] if has_gpu() else ["cpu"]:
            for ranks in [1, 2]:
                report = self.report(
                    "solve", path, "-rhs", "Aones", "-ksp_rtol", 1e-8, "-kry_device", device, ranks=ranks
                )
                # A GPU first sums these few long rows in pieces. With a halo, the poll for cancellation is then alone.
                kernels = 3 if device == "cpu" else 4 + (ranks > 1)
                self.assertEqual((report["device"], report["kernels_per_iteration"]), (device, kernels))
                self.assertLessEqual(report["iterations"], 197 * 1.15)

    def test_no_convergence_is_status_1_with_its_outputs(self):
        report = self.report("solve", "-gallery", "poisson7:16", "-ksp_max_it", 20, "-o", "x.mtx", status=1)
        self.assertEqual((report["reason"], report["iterations"]), ("DIVERGED_ITS", 20))
        self.assertAlmostEqual(report["residual"], 3.958904531e-01, places=9)
        self.assertEqual(len(self.read_vector("x.mtx")), 4096)

    def test_a_failed_preconditioner_is_status_1_with_its_outputs(self):
        path = self.write("A.mtx", "%%MatrixMarket matrix array real general\n2 2\n2\n1\n1\n0\n")
        done = self.kryloom("solve", path, "-pc_type", "jacobi", "-o", "x.mtx", "-json", status=1)
        self.assertIn("zero in row 1", done.stderr)
        self.assertEqual(json.loads(done.stdout)["reason"], "DIVERGED_PC_FAILED")
        self.assertEqual(self.read_vector("x.mtx"), [0, 0])

    def test_monitor_and_view_leave_the_json_alone(self):
        done = self.kryloom("solve", "-ksp_monitor", self.write("T.mtx", TRIDIAGONAL), "-ksp_view", "-json")
        self.assertEqual(done.stderr.count("KSP Residual norm"), json.loads(done.stdout)["iterations"] + 1)
        self.assertIn("  0 KSP Residual norm 1.732050807569e+00", done.stderr)
        self.assertIn("KSP: cg (chosen for this matrix)", done.stderr)

    def test_info(self):
        report = self.report("info", self.write("T.mtx", TRIDIAGONAL))
        self.assertAlmostEqual(report.pop("frobenius"), 33**0.5)
        self.assertEqual(
            report, {"rows": 3, "cols": 3, "nnz": 7, "field": "real", "symmetric": True, "hermitian": True}
        )

    def test_it_is_silent_and_needs_no_cache(self):
        done = self.kryloom("solve", KRY_CACHE_DIR="/proc/no/such/folder", HOME="/proc/nor/this")
        self.assertEqual(done.stderr, "")
        self.assertIn("CONVERGED_RTOL", done.stdout)

    def test_long_work_shows_progress_on_a_terminal(self):
        ours, theirs = pty.openpty()
        endless = ["-ksp_rtol", "0", "-ksp_atol", "0", "-ksp_max_it", "1000000000", "-kry_device", "cpu"]
        with subprocess.Popen([BUILD / "kryloom", "solve", *endless], stderr=theirs) as process:
            os.close(theirs)
            shown = b""
            while b"solving..." not in shown and len(shown) < 10000:
                shown += os.read(ours, 100)
            process.kill()
        os.close(ours)
        self.assertIn(b"solving...", shown)

    def test_a_damaged_kernel_cache_costs_only_time(self):
        if not has_gpu():
            self.skipTest("there is no GPU")
        options = {"KRY_CACHE_DIR": str(self.folder)}
        first = self.report("solve", "-kry_device", "cuda", **options)
        kernels = list(self.folder.glob("kernels-*/*"))
        self.assertGreaterEqual(len(kernels), 3)
        for kernel in kernels:
            kernel.write_bytes(kernel.read_bytes()[:-100] + bytes(range(100)))
        self.assertEqual(self.report("solve", "-kry_device", "cuda", **options)["residual"], first["residual"])
