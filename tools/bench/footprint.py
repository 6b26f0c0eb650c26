"""What a large solve takes before its first iteration, and of the GPU's memory."""

import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from blocks import Solve

FOOTPRINT_COLUMNS = [
    "case",
    "set-up, s",
    "the first solve adds, s",
    "CSR and six vectors, MB",
    "planned, MB",
    "by the driver, MB",
    "ratio",
]
JACOBI_CG = ["-ksp_type", "cg", "-pc_type", "jacobi", "-ksp_max_it", 200, "-kry_device", "cuda"]
VECTORS = 6  # b, x, r, p, A p and the diagonal


def bytes_in_use() -> int:
    question = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(question, text=True)) << 20


def solve_and_watch(solve: Solve, case: str, repeats: int) -> tuple[dict[str, Any], int]:
    """Also gives the most memory that the GPU had in use."""
    with ThreadPoolExecutor() as pool:
        running = pool.submit(solve, "-gallery", case, *JACOBI_CG, "-repeat", repeats)
        most = bytes_in_use()
        while not running.done():
            most = max(most, bytes_in_use())
        return running.result(), most


def measure_footprints(solve: Solve, rounds: int) -> Iterator[list[str]]:
    _, of_cuda_itself = solve_and_watch(solve, "poisson7:8", 1000)
    for case in ["poisson7:256", "poisson27:128"]:
        warm, most = solve_and_watch(solve, case, 7)
        firsts = [solve("-gallery", case, *JACOBI_CG) for _ in range(rounds)]
        set_up = statistics.median(first["setup_seconds"] for first in firsts)
        added = statistics.median(first["solve_seconds"] for first in firsts) - warm["solve_seconds"]
        plain = 12 * warm["nnz"] + (4 + 8 * VECTORS) * warm["rows"]
        megabytes = [f"{count / 1e6:.0f}" for count in (plain, warm["gpu_bytes"], most - of_cuda_itself)]
        yield [case, f"{set_up:.2f}", f"{added:.2f}", *megabytes, f"{(most - of_cuda_itself) / plain:.2f}"]
