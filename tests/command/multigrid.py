"""Multigrid, through the command."""

import collections
import csv
import json
import random
import re

from harness import CommandTest

PRECISE = ["-pc_type", "gamg", "-ksp_rtol", 1e-8]


def table(rows):
    columns = list(zip(*rows, strict=True))
    numbers = "\n".join(str(number) for column in columns for number in column)
    return f"%%MatrixMarket matrix array real general\n{len(rows)} {len(columns)}\n{numbers}\n"


def chain(rows, beside):
    entries = "".join(f"{i} {i} 2\n{i} {i - 1} {beside}\n" for i in range(2, rows + 1))
    return f"%%MatrixMarket matrix coordinate real symmetric\n{rows} {rows} {2 * rows - 1}\n1 1 2\n{entries}"


class Multigrid(CommandTest):
    def test_definite_public_matrices_take_fewer_iterations_than_with_jacobi(self):
        with self.data("matrices/MANIFEST.tsv").open() as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] in ("spd", "hpd")]
        self.assertGreaterEqual(len(rows), 10)
        for row in rows:
            with self.subTest(row["file"]):
                words = [self.data(f"matrices/{row['file']}"), "-rhs", "Aones", "-pc_gamg_coarse_eq_limit", 100]
                done = self.kryloom("solve", *words, *PRECISE, "-ksp_view", "-json")
                self.assertLess(json.loads(done.stdout)["iterations"], int(row["cg_jacobi"]))
                self.assertLessEqual(int(re.findall(r"level \d+: rows=(\d+)", done.stderr)[-1]), 100)

    def test_the_view_lists_levels_that_gather(self):
        shown = self.kryloom("solve", *PRECISE, "-ksp_view", ranks=3).stdout
        levels = re.findall(r"level \d+: rows=\d+, entries=(\d+), block size=1, ranks=(\d)", shown)
        self.assertEqual([ranks for _, ranks in levels], ["3", "2", "1"])
        entries = [int(count) for count, _ in levels]
        self.assertIn(f"operator={sum(entries) / entries[0]:.3f}", shown)

    def test_coordinates_and_modes_come_from_files(self):
        side = 8
        self.kryloom("convert", "-gallery", f"elasticity:{side}", "A.petsc")
        nodes = [(x, y, z) for z in range(1, side + 1) for y in range(side + 1) for x in range(side + 1)]
        rigid = [row for x, y, z in nodes for row in [(1, 0, 0, -y, -z, 0), (0, 1, 0, x, 0, -z), (0, 0, 1, 0, x, y)]]
        coordinates = ["-coordinates", self.write("xyz.mtx", table(nodes))]
        modes = ["-near_null_space", self.write("modes.mtx", table(rigid)), "-mat_block_size", 3]
        for ranks in [1, 2]:
            problems = [["-gallery", f"elasticity:{side}"], ["A.petsc", *coordinates], ["A.petsc", *modes], ["A.petsc"]]
            *informed, plain = (self.report("solve", *words, *PRECISE, ranks=ranks)["iterations"] for words in problems)
            self.assertEqual(len(set(informed)), 1)
            self.assertLess(informed[0], plain)
        for words, message in [
            (coordinates, "as many numbers as the matrix has rows"),
            (["A.petsc", *coordinates, "-mat_block_size", 2], "the block size is 2"),
            (["A.petsc", *coordinates, *modes], "not both"),
            (["A.petsc", *coordinates, "-o", "xyz.mtx"], "one of the input files"),
        ]:
            self.assertIn(message, self.kryloom("solve", *words, status=2).stderr)

    def test_a_random_graph_does_not_fill_its_coarse_level(self):
        rows, chance = 20_000, random.Random(1)
        links = {(i, chance.randrange(1, i)) for i in range(2, rows + 1) for _ in range(3)}
        degrees = collections.Counter(node for link in links for node in link)
        lines = [f"{i} {j} -1" for i, j in sorted(links)] + [f"{i} {i} {degrees[i] + 0.01}" for i in degrees]
        header = f"%%MatrixMarket matrix coordinate real symmetric\n{rows} {rows} {len(lines)}\n"
        shown = self.kryloom("solve", self.write("A.mtx", header + "\n".join(lines)), *PRECISE, "-ksp_view").stdout
        self.assertIn("not smoothed", shown)
        self.assertLess(float(re.search(r"operator=(\S+)", shown)[1]), 3)

    def test_the_default_says_when_it_gives_way(self):
        self.assertEqual(self.report("solve", "-gallery", "poisson7:47")["pc_type"], "gamg")
        indefinite = self.write("A.mtx", chain(100_000, -2))
        done = self.kryloom("solve", indefinite, "-ksp_max_it", 1, "-json", status=1)
        self.assertIn("gamg: the matrix is not definite; using jacobi", done.stderr)
        self.assertEqual(json.loads(done.stdout)["pc_type"], "jacobi")

    def test_the_default_gives_way_after_a_failed_solve(self):
        words = ["-gallery", "poisson7:47", "-ksp_type", "richardson", "-ksp_richardson_scale", 10]
        done = self.kryloom("solve", *words, "-json", status=1)
        self.assertIn("did not converge with gamg; starting again with jacobi", done.stderr)
        self.assertEqual(json.loads(done.stdout)["pc_type"], "jacobi")
