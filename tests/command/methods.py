"""The solvers, through the command."""

import csv
import json
import math
import re
from xml.etree import ElementTree

from harness import RHS, TRIDIAGONAL, CommandTest, takes_long


class Methods(CommandTest):
    @takes_long
    def test_every_nonsingular_public_matrix_is_solved_without_options(self):
        with self.data("matrices/MANIFEST.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        factored = 0
        for row in rows:
            with self.subTest(row["file"]):
                singular = row["kind"] == "singular"
                done = self.kryloom("solve", self.data(f"matrices/{row['file']}"), "-json", status=int(singular))
                report = json.loads(done.stdout)
                self.assertEqual(report["relative_residual"] <= 1e-5, not singular)
                self.assertEqual("-pc_type lu" in done.stderr, singular or report["pc_type"] == "lu")
                self.assertEqual("the matrix is singular" in done.stderr, singular)
                factored += report["pc_type"] == "lu"
        self.assertIn(factored, range(1, len(rows) // 2))

    def test_the_true_residual_is_monitored(self):
        for method in ["cg", "gmres", "fgmres", "pgmres", "minres"]:
            words = ["-gallery", "poisson7:5", "-ksp_type", method, "-ksp_gmres_restart", 4, "-ksp_converged_reason"]
            done = self.kryloom("solve", *words, "-ksp_monitor_true_residual", "-json")
            report = json.loads(done.stdout)
            norms = re.findall(r"estimated resid norm (\S+) true resid norm (\S+)", done.stderr)
            self.assertEqual(len(norms), report["iterations"] + 1)
            for estimate, true in norms:
                self.assertTrue(math.isclose(float(estimate), float(true), rel_tol=1e-7), (method, estimate, true))
            self.assertAlmostEqual(float(norms[-1][1]), report["residual"], places=12)
            self.assertIn(f"solve converged due to CONVERGED_RTOL iterations {report['iterations']}", done.stderr)

    def test_arguments_overrule_a_file_and_that_the_environment(self):
        path = self.write("options.txt", "-ksp_type minres # or cg\n-pc_type sor\n")
        given = {"KRY_OPTIONS": "-ksp_type bcgs -pc_type icc -ksp_max_it 2"}
        report = self.report("solve", "-options_file", path, "-pc_type", "none", status=1, **given)
        self.assertEqual((report["ksp_type"], report["pc_type"], report["iterations"]), ("minres", "none", 2))
        done = self.kryloom(
            "solve", "-gallery", "poisson7:2", status=2, KRY_OPTIONS="-kry_device cuda", CUDA_VISIBLE_DEVICES=""
        )
        self.assertIn("-kry_device cuda", done.stderr)

    def test_nested_solvers_are_set_and_shown(self):
        words = ["-gallery", "poisson7:6", "-ksp_type", "fgmres", "-pc_type", "ksp", "-ksp_ksp_max_it", 2, "-ksp_view"]
        shown = self.kryloom("solve", *words, "-ksp_pc_type", "asm", "-ksp_sub_pc_factor_levels", 2, ranks=2).stdout
        for line in ["KSP ksp_: gmres", "maximum iterations=2,", "PC ksp_: asm", "PC ksp_sub_: ilu", "levels=2"]:
            self.assertEqual(shown.count(line), 1, shown)

    def test_a_nested_solver_is_shown_once(self):
        for ranks in [1, 2]:
            words = ["-gallery", "poisson7:4", "-pc_type", "bjacobi", "-sub_ksp_view"]
            self.assertEqual(self.kryloom("solve", *words, ranks=ranks).stdout.count("KSP sub_: preonly"), 1)

    def test_least_squares(self):
        matrix = self.write("A.mtx", "%%MatrixMarket matrix array real general\n3 2\n1\n1\n1\n0\n1\n2\n")
        report = self.report("solve", matrix, "-rhs", self.write("b.mtx", RHS), "-ksp_type", "lsqr", "-o", "x.mtx")
        self.assertEqual(report["reason"], "CONVERGED_RTOL_NORMAL_EQUATIONS")
        self.assertEqual([round(value.real, 9) for value in self.read_vector("x.mtx")], [7, 1])

    def test_the_plot_has_a_point_for_each_iteration(self):
        name = self.write("<T&>.mtx", TRIDIAGONAL)
        for ranks in [1, 2]:
            report = self.report("solve", name, "-plot", "p.svg", ranks=ranks)
            picture = ElementTree.parse(self.folder / "p.svg")
            self.assertEqual(picture.find("{*}title").text, "<T&>.mtx: cg with jacobi")
            heights = [float(point.split(",")[1]) for point in picture.find("{*}polyline").get("points").split()]
            self.assertEqual(len(heights), report["iterations"] + 1)
            self.assertEqual(heights, sorted(heights))
