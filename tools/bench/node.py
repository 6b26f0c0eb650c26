"""Placement, unlike devices, and the cost of a profile that is off."""

import statistics
from collections.abc import Callable, Iterator
from typing import Any

Solver = Callable[..., dict[str, Any]]
SIDES = [8, 12, 16, 24, 32, 64, 128, 256]
BALANCED_CASE, BALANCED_SHARE = "poisson27:128", 0.7


def compare_auto(solve: Solver) -> Iterator[list[str]]:
    for side in SIDES:
        repeats = 201 if side <= 32 else 21 if side <= 64 else 5 if side <= 128 else 3
        problem = ["-gallery", f"poisson7:{side}", "-pc_type", "jacobi", "-ksp_max_it", 200, "-repeat", repeats]
        results = {}
        for device in ["cpu", "cuda", "auto"]:
            results[device] = solve(*problem, "-kry_device", device)
        cpu, cuda, auto = (1e3 * result["solve_seconds"] for result in results.values())
        times = [f"{time:.3g}" for time in (cpu, cuda, auto)]
        yield [f"poisson7:{side}", *times, results["auto"]["device"], f"{auto / min(cpu, cuda):.2f}"]


def compare_balanced(solve: Solver) -> Iterator[list[str]]:
    problem = ["-gallery", BALANCED_CASE, "-pc_type", "jacobi", "-ksp_rtol", 1e-8, "-repeat", 3, "-kry_device"]
    cpu, cuda = solve(*problem, "cpu"), solve(*problem, "cuda")
    cap = BALANCED_SHARE * cuda["gpu_bytes"] / 1e6
    both = solve(*problem, "cuda,cpu", "-kry_balance", "-kry_gpu_memory", cap, ranks=2, binds=False)
    for name, result in [("the CPU", cpu), ("the GPU", cuda), (f"both, in {cap:.0f} MB of GPU memory", both)]:
        share, seconds = result["rows_on_gpus"] / result["rows"], result["solve_seconds"]
        cells = [f"{share:.0%}", str(result["iterations"]), f"{result['relative_residual']:.3e}", f"{seconds:.3f}"]
        yield [name, *cells, f"{cpu['solve_seconds'] / seconds:.2f}"]


def compare_builds(with_profile: Solver, without: Solver, rounds: int) -> Iterator[list[str]]:
    """Small solves, in which a task's own cost is the largest share. Each round is two processes, in either order."""
    cases = {
        "poisson7:8": ["-gallery", "poisson7:8", "-repeat", 1001],
        "poisson7:32": ["-gallery", "poisson7:32", "-repeat", 101],
        "poisson7:8, a task for each call": ["-gallery", "poisson7:8", "-kry_fuse", "off", "-repeat", 21],
    }
    for name, words in cases.items():
        times: dict[Solver, list[float]] = {with_profile: [], without: []}
        for turn in range(rounds):
            for solve in [with_profile, without][:: 1 if turn % 2 else -1]:
                times[solve].append(1e6 * solve(*words, "-kry_device", "cpu", "-kry_threads", 1)["solve_seconds"])
        ratios = [ours / bare for ours, bare in zip(times[with_profile], times[without], strict=True)]
        error = 1.25 * statistics.stdev(ratios) / len(ratios) ** 0.5  # of a median
        cost = f"{statistics.median(ratios) - 1:+.1%} ± {error:.1%}"
        yield [name, *(f"{statistics.median(column):.1f}" for column in times.values()), cost]
