"""Multigrid: its iterations, and its times beside PETSc's and hypre's."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

TIME_COLUMNS = ["preconditioner", "iterations", "set-up", "with the first solve", "a later solve", "with new values"]
SIZE_CASES = ["poisson7:32", "poisson7:64", "poisson7:128", "poisson7:256", "poisson27:64", "anisotropic:64"]
SIZE_CASES += ["elasticity:16", "elasticity:32", "elasticity:64"]
RANKS = [1, 2, 3, 4]


def compare_multigrids(output: str) -> Iterator[list[str]]:
    """Each time but Kryloom's is followed by its ratio to that."""
    rows = [line.split("\t") for line in output.splitlines()]
    ours = [float(word) for word in rows[0][2:]]
    yield [*rows[0][:2], *(f"{seconds:.3g}" for seconds in ours)]
    for name, iterations, *words in rows[1:]:
        pairs = zip(map(float, words), ours, strict=True)
        yield [name, iterations, *(f"{theirs:.3g} ({theirs / our:.1f}x)" for theirs, our in pairs)]


def count_by_size(run: Callable[..., str]) -> Iterator[list[str]]:
    """`run` starts the command on some ranks."""
    for case in SIZE_CASES:
        cells = []
        for ranks in RANKS:
            output = run("solve", "-gallery", case, "-pc_type", "gamg", "-ksp_rtol", "1e-8", "-ksp_view", ranks=ranks)
            (iterations,) = re.findall(r"CONVERGED_RTOL after (\d+)", output)
            (complexity,) = re.findall(r"operator=([\d.]+)", output)
            cells.append(f"{iterations} ({float(complexity):.2f})")
        yield [case, *cells]


def count_on_files(solve: Callable[..., dict[str, Any]], matrices: Path) -> Iterator[list[str]]:
    with (matrices / "MANIFEST.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] in ("spd", "hpd")]
    for row in rows:
        problem = [matrices / row["file"], "-rhs", "Aones", "-ksp_type", "cg", "-ksp_rtol", 1e-8]
        results = [solve(*problem, "-pc_type", pc, "-pc_gamg_coarse_eq_limit", 100) for pc in ["jacobi", "gamg"]]
        counts = [str(each["iterations" if "CONVERGED" in each["reason"] else "reason"]) for each in results]
        yield [row["file"], str(results[0]["rows"]), *counts]
