"""The benchmarks: the problem generators, the checks of time-to-solution, and the CG baseline."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from harness import BUILD, PETSC_MATRIX, PETSC_VECTOR, CommandTest, can_import, petsc, takes_long

BENCH = Path(__file__).resolve().parents[2] / "tools" / "bench"
sys.path.append(str(BENCH))

from processes import find_python  # noqa: E402


class BenchmarkTest(CommandTest):
    def run_script(self, python, script, *arguments, status=0):
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder), "KRY_CACHE_DIR": str(self.folder / "cache")}
        command = [*python, script, *map(str, arguments), "--build", BUILD]
        process = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        return process


class Generators(BenchmarkTest):
    def check_facts(self, test_class, *modules):
        python = find_python(*modules)
        if not can_import(python, *modules):
            self.skipTest(f"the generators need the Python modules {', '.join(modules)}")
        script = Path(__file__).resolve().parents[1] / "peers" / "generated_problems.py"
        self.run_script([python], script, test_class)

    @takes_long
    def test_finite_volumes_and_galleries_have_their_known_properties(self):
        self.check_facts("WithSciPy", "scipy")

    @takes_long
    def test_finite_elements_have_their_known_properties(self):
        self.check_facts("WithScikitFem", "skfem", "netgen")

    def test_missing_package_is_named_with_its_pip_command(self):
        without_packages = [sys.executable, "-S", "-E"]
        process = self.run_script(without_packages, BENCH / "generate.py", "reservoir:4", "A.petsc", status=1)
        self.assertIn("-m pip install numpy", process.stderr)

    def test_invalid_problem_is_rejected(self):
        for problem, message in ("plasma:4", "unknown problem 'plasma'"), ("darcy:1", "at least 2, not '1'"):
            process = self.run_script([sys.executable], BENCH / "generate.py", problem, "A.petsc", status=1)
            self.assertIn(message, process.stderr)


class TimeToSolution(BenchmarkTest):
    def write_laplacian(self, row_count, boundary_diagonal=2.0):
        """Write tridiag(-1, 2, -1), with `boundary_diagonal` in the first entry of both A and b. The rest of b is 1."""
        rows = [[column for column in (row - 1, row, row + 1) if 0 <= column < row_count] for row in range(row_count)]
        columns = [column for row in rows for column in row]
        values = [2.0 if column == index else -1.0 for index, row in enumerate(rows) for column in row]
        header = [PETSC_MATRIX, row_count, row_count, len(columns)]
        matrix = petsc([*header, *map(len, rows), *columns], [boundary_diagonal, *values[1:]])
        rhs = petsc([PETSC_VECTOR, row_count], [boundary_diagonal] + [1.0] * (row_count - 1))
        return self.write("A.petsc", matrix + rhs)

    def run_benchmark(self, problem, *arguments, match="Kryloom: -"):
        """Return the runs in the log, and the cells of the table of total times after the problem and rtol."""
        options = ["--device", "cpu", "--rounds", 1, "--log", "log.json", "--match", match, "--problems", problem]
        process = self.run_script([sys.executable], BENCH / "bench.py", "time-to-solution", *options, *arguments)
        runs = [json.loads(line) for line in (self.folder / "log.json").read_text().splitlines()]
        (self.folder / "log.json").unlink()
        row = next(line for line in process.stdout.splitlines() if line.startswith(f"| {problem} |"))
        return runs, [cell.strip() for cell in row.split("|")[3:-1]]

    def test_recomputed_residual_equals_that_of_the_command(self):
        method = "-ksp_type bcgs -pc_type jacobi"
        for value_type, rank_count in ("f64", 1), ("c64", 2):
            if rank_count > 1 and "KRY_TEST_MPIRUN" in os.environ:
                continue  # The benchmark launches the default MPI.
            self.kryloom("convert", "-gallery", "poisson7:6", "-kry_type", value_type, "A.mtx")
            expected = self.report("solve", "A.mtx", *method.split(), "-ksp_rtol", 1e-3, ranks=rank_count)
            options = ["--rtol", 1e-3, "--ranks", rank_count, f"--kryloom-options={method}"]
            (run,), (total, *_) = self.run_benchmark("A.mtx", *options)
            self.assertEqual((run["status"], run["iterations"]), ("solved", expected["iterations"]))
            self.assertAlmostEqual(run["residual"] / expected["relative_residual"], 1, places=5)
            seconds = run["import_seconds"] + run["setup_seconds"] + run["first_solve_seconds"]
            self.assertAlmostEqual(float(total) / seconds, 1, places=1)

    def test_wrong_solution_is_rejected(self):
        option = "--kryloom-options=-ksp_type richardson -pc_type jacobi -ksp_norm_type none -ksp_max_it 2"
        (run,), (total, *_) = self.run_benchmark(self.write_laplacian(50), option)
        self.assertTrue(run["converged"])
        self.assertGreater(run["residual"], 0.5)
        self.assertEqual(total, "wrong")

    def test_false_convergence_on_penalty_rows_is_rejected(self):
        problem = self.write_laplacian(50, boundary_diagonal=1e30)
        option = "--kryloom-options=-ksp_type richardson -pc_type jacobi"
        (run, *_), (total, *_) = self.run_benchmark(problem, option)
        self.assertTrue(run["converged"])
        self.assertLess(run["residual"], 1e-12)
        self.assertGreater(run["equilibrated_residual"], 0.5)
        self.assertEqual(total, "wrong")

    def test_timeout_is_shown(self):
        option = "--kryloom-options=-ksp_type richardson -ksp_richardson_scale 1e-9 -ksp_max_it 1000000000"
        (run,), (total, *_) = self.run_benchmark(self.write_laplacian(50), option, "--timeout", 0.2)
        self.assertEqual((run["status"], total), ("timeout", "> 0.200 s"))

    def test_failures_are_logged_and_the_correct_setting_wins(self):
        settings = ["-pc_type unknown", "-ksp_type cg -pc_type jacobi -ksp_max_it 2", "-ksp_type gmres -pc_type lu"]
        runs, (total, *_) = self.run_benchmark(
            self.write_laplacian(50), *(f"--kryloom-options={setting}" for setting in settings), "--rounds", 2
        )
        self.assertEqual([run["status"] for run in runs], ["error", "not converged", "solved", "solved"])
        self.assertIn("unknown", runs[0]["message"])
        self.assertGreater(float(total), 0)

    def test_failed_runs_are_listed_under_the_tables(self):
        options = ["--device", "cpu", "--rounds", 1, "--match", "Kryloom", "--kryloom-options=-pc_type unknown"]
        arguments = ["time-to-solution", *options, "--problems", self.write_laplacian(50)]
        process = self.run_script([sys.executable], BENCH / "bench.py", *arguments)
        self.assertRegex(process.stdout, r"1 run\(s\) of Kryloom failed: .*unknown")

    def test_petsc_solves_the_same_system(self):
        if "KRY_TEST_NO_PEERS" in os.environ or not (BUILD / "tools/bench/bench_solution_petsc").exists():
            self.skipTest("PETSc is not installed, or --no-peers was given")
        (run, *_), _ = self.run_benchmark(self.write_laplacian(50), match="PETSc: CG, GAMG$")
        self.assertEqual((run["status"], run["rows"]), ("solved", 50))

    def test_part_without_its_data_names_the_option(self):
        process = self.run_script([sys.executable], BENCH / "bench.py", "block-counts", status=1)
        self.assertIn("--data DIR", process.stderr)


class Baseline(CommandTest):
    @unittest.skipUnless((BUILD / "tools/bench/bench_baseline_cpu").exists(), "the compiler has no OpenMP")
    def test_cpu_variants_have_the_residual_of_the_library(self):
        method = ["-ksp_type", "cg", "-pc_type", "jacobi", "-ksp_rtol", 0, "-ksp_max_it", 20]
        expected = self.report("solve", "-gallery", "poisson7:16", *method, status=1)["residual"]
        output = self.kryloom(7, 16, program="tools/bench/bench_baseline_cpu", OMP_NUM_THREADS="2").stdout
        residuals = [float(line.split("\t")[2]) for line in output.splitlines()]
        self.assertEqual(len(residuals), 2)
        for residual in residuals:
            self.assertAlmostEqual(residual / expected, 1, places=7)
