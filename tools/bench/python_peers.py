"""Kryloom's Python beside SciPy's and CuPy's cg, and a loop in Python beside the built-in method.

usage: python_peers.py cpu|cuda ROUNDS
"""

import inspect
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from runpy import run_path
from typing import Any

import kryloom
import numpy as np
import scipy.sparse.linalg

SIDE, RTOL = 64, 1e-8
own_cg = run_path(str(Path(__file__).resolve().parents[2] / "examples" / "own_cg.py"))["solve"]


def take_turns(sides: dict[str, Callable[[], object]], rounds: int, wait: Callable[[], None]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds + 1):
        for name, side in sides.items():
            began = time.perf_counter()
            side()
            wait()
            times[name].append(1e3 * (time.perf_counter() - began))
    return times


def print_times(times: dict[str, list[float]]) -> None:
    """The first side is the peer."""
    medians = {name: statistics.median(all_times[1:]) for name, all_times in times.items()}
    for name, median in medians.items():
        print(f"| {name} | {times[name][0]:.1f} | {median:.2f} | {next(iter(medians.values())) / median:.2f} |")


def poisson(side: int) -> Any:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line, format="csr")


def compare_cg(name: str, peer: Callable[..., Any], A: Any, b: Any, rounds: int, wait: Callable[[], None]) -> None:
    tolerances = {"rtol" if "rtol" in inspect.signature(peer).parameters else "tol": RTOL, "atol": 0.0}
    solutions = []
    kept: list[kryloom.Matrix] = []

    def with_kept_matrix() -> Any:
        kept[:] = kept or [kryloom.Matrix(A)]
        return kryloom.cg(kept[0], b, rtol=RTOL)

    sides: dict[str, Callable[[], object]] = {
        name: lambda: solutions.append(peer(A, b, **tolerances)),
        "kryloom.cg, conversion included": lambda: solutions.append(kryloom.cg(A, b, rtol=RTOL)),
        "kryloom.cg of a kryloom.Matrix": lambda: solutions.append(with_kept_matrix()),
    }
    times = take_turns(sides, rounds, wait)
    for x, info in solutions:
        if info != 0 or float(np.linalg.norm(b - A @ x) / np.linalg.norm(b)) > 1.01 * RTOL:
            raise RuntimeError("a solve has not converged")
    print_times(times)


def compare_loops(side: int, rounds: int) -> None:
    """Both sides start from the matrix and b; or both have kept what they can, a solver and a graph."""
    A = kryloom.Matrix.gallery("poisson7", side)
    b = kryloom.Vector(np.ones(A.shape[0]))
    make_solver = partial(kryloom.Solver, A, "cg", "jacobi", rtol=RTOL)
    solver, counts = make_solver(), set()
    with kryloom.record() as graph:
        _, iterations = own_cg(A, b, RTOL, 10_000)

    def launch() -> None:
        graph.launch()
        counts.add(int(iterations))

    pairs: list[dict[str, Callable[[], object]]] = [
        {
            f"poisson7:{side}, a new Solver": lambda: counts.add(make_solver().solve(b).result().iterations),
            "the loop in Python": lambda: counts.add(int(own_cg(A, b, RTOL, 10_000)[1])),
        },
        {
            f"poisson7:{side}, a kept Solver": lambda: counts.add(solver.solve(b).result().iterations),
            "the loop in Python, as a kept graph": launch,
        },
    ]
    for sides in pairs:
        print_times(take_turns(sides, rounds, kryloom.synchronize))
    if max(counts) - min(counts) > 1:
        raise RuntimeError(f"they take different numbers of iterations: {counts}")


def main(device: str, rounds: str) -> None:
    A, b = poisson(SIDE), np.ones(SIDE**3)
    if device == "cpu":
        compare_cg(f"SciPy {scipy.__version__}", scipy.sparse.linalg.cg, A, b, int(rounds), lambda: None)
    else:
        import cupy
        import cupyx.scipy.sparse.linalg

        problem = cupyx.scipy.sparse.csr_matrix(A), cupy.asarray(b)
        wait = cupy.cuda.Device().synchronize
        compare_cg(f"CuPy {cupy.__version__}", cupyx.scipy.sparse.linalg.cg, *problem, int(rounds), wait)
    with kryloom.Context(device=device):
        for side in [SIDE, 128] if device == "cuda" else [SIDE]:
            compare_loops(side, int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
