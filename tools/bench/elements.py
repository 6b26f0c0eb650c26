"""Jacobi-CG on bp3 on the GPU, beside the time that a copy takes to move its compulsory bytes."""

from collections.abc import Callable, Iterator
from typing import Any

CEED_COLUMNS = ["degree", "rows", "Kryloom, ms", "libCEED, ms", "its best back end", "times as fast", "they differ by"]
ITERATION_COLUMNS = ["degree", "elements a side", "rows", "us an iteration", "compulsory MB", "share of a copy"]
DEGREES_AND_SIDES = [(4, 5), (4, 6), (6, 4), (4, 54), (6, 36)]
ITERATIONS = 100
GEOMETRY_ENTRIES = 6
# x, r, p and A p are each read once and written once, and the diagonal is read.
VECTOR_PASSES = 9


def compulsory_bytes(degree: int, side: int) -> int:
    """The geometry at the points, one index for each node of an element, and the vectors."""
    of_element = 8 * GEOMETRY_ENTRIES * (degree + 2) ** 3 + 4 * (degree + 1) ** 3
    return side**3 * of_element + 8 * VECTOR_PASSES * (side * degree + 1) ** 3


def time_iterations(solve: Callable[..., dict[str, Any]], copy_bandwidth: float) -> Iterator[list[str]]:
    method = ["-ksp_type", "cg", "-pc_type", "jacobi", "-ksp_rtol", 0, "-ksp_max_it", ITERATIONS, "-repeat", 7]
    for degree, side in DEGREES_AND_SIDES:
        result = solve("-gallery", f"bp3:{side}", "-degree", degree, "-kry_device", "cuda", *method)
        seconds, size = result["solve_seconds"] / result["iterations"], compulsory_bytes(degree, side)
        share = size / seconds / copy_bandwidth
        yield [str(degree), str(side), str(result["rows"]), f"{1e6 * seconds:.1f}", f"{size / 1e6:.0f}", f"{share:.0%}"]
