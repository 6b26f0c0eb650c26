"""Block methods beside those that run their columns in step, and mixed precision beside double."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Solve = Callable[..., dict[str, Any]]
BLOCK_WIDTHS = [4, 16]
PRECISION_COLUMNS = ["options", "iterations", "in single", "true residual", "ms", "times as fast"]


def converged(result: dict[str, Any]) -> dict[str, Any]:
    if result["reason_code"] <= 0:
        raise RuntimeError(f"{result['ksp_type']} ended with {result['reason']}")
    return result


def count_block_iterations(solve: Solve, matrices: Path) -> Iterator[list[str]]:
    for name in ["bcsstk14", "nos3"]:
        problem = [matrices / f"{name}.mtx.gz", "-pc_type", "jacobi", "-ksp_rtol", 1e-8]
        runs = [(width, method) for width in BLOCK_WIDTHS for method in ["cg", "bcg"]]
        results = [solve(*problem, "-rhs", f"random:{width}", "-ksp_type", method) for width, method in runs]
        yield [name, *(str(converged(result)["iterations"]) for result in results)]


def compare_precisions(solve: Solve, rounds: int, common: list[str], variants: list[str]) -> Iterator[list[str]]:
    """The sides take turns, and the first is all in double."""
    problem = ["-gallery", "poisson27:128", "-ksp_rtol", 1e-10, *common]
    sides = [[], *(variant.split() for variant in variants)]
    turns = [[converged(solve(*problem, *side)) for side in sides] for _ in range(rounds)]
    times = [statistics.median(turn[number]["solve_seconds"] for turn in turns) for number in range(len(sides))]
    for side, result, seconds in zip(sides, turns[0], times, strict=True):
        counts = [str(result[key]) for key in ["iterations", "converted_iterations"]]
        name = f"{result['ksp_type']}, {result['pc_type']} {' '.join(side)}".strip()
        yield [name, *counts, f"{result['relative_residual']:.1e}", f"{1e3 * seconds:.1f}", f"{times[0] / seconds:.2f}"]
