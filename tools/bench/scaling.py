"""A model of Jacobi-CG on many GPUs, from times on one. docs/scaling.md explains it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from node import Solver

SIDES = [32, 64, 128, 256]
ITERATIONS = 100
LATENCY_US, BYTES_A_US = 3.0, 12_500.0  # assumed
WEAK_SIDE, STRONG_SIDE = 128, 512
SCALING_COLUMNS = [
    "GPUs",
    *(f"{name}, {size}" for size in ["128^3 each", "512^3 in all"] for name in ["cg", "pipecg"]),
]


@dataclass
class Kernels:
    cg: float
    pipecg: float
    product: float


@dataclass
class Measured:
    kernels: dict[int, Kernels]
    host_trip: float


def iterate(solve: Solver, side: int, method: str, *options: object, **launch: Any) -> dict[str, Any]:
    limits = ["-pc_type", "jacobi", "-ksp_rtol", 0, "-ksp_max_it", ITERATIONS, "-repeat", 7]
    return solve("-gallery", f"poisson7:{side}", "-ksp_type", method, *limits, *options, **launch)


def microseconds(result: dict[str, Any]) -> float:
    return float(1e6 * result["solve_seconds"] / result["iterations"])


def measure_gpu(solve: Solver) -> Measured:
    kernels = {}
    for side in SIDES:
        cg, pipecg = (microseconds(iterate(solve, side, name, "-kry_device", "cuda")) for name in ["cg", "pipecg"])
        operations = iterate(solve, side, "cg", "-kry_device", "cuda", "-log_view")["profile"]["operations"]
        (row,) = (row for row in operations if row["call"] == "kry_mat_mult")
        kernels[side] = Kernels(cg, pipecg, 1e6 * row["seconds"] / row["count"])
    # The second rank is on the CPU, so that the first has the GPU to itself. CG has three messages.
    as_between_nodes = ["-kry_shared_memory", "off"]
    shared = iterate(solve, SIDES[0], "cg", "-kry_device", "cuda,cpu", "-kry_balance", *as_between_nodes, ranks=2)
    return Measured(kernels, (microseconds(shared) - kernels[SIDES[0]].cg) / 3)


def describe(measured: Measured) -> Iterator[list[str]]:
    for side, kernels in measured.kernels.items():
        yield [f"{side}^3", *(f"{time:.0f}" for time in (kernels.cg, kernels.pipecg, kernels.product))]


def predict_one(measured: Measured, side: int, gpus: int) -> tuple[float, float]:
    known, scale = measured.kernels[min(side, SIDES[-1])], max(side / SIDES[-1], 1) ** 3
    cg, pipecg, product = scale * known.cg, scale * known.pipecg, scale * known.product
    if gpus == 1:
        return cg, pipecg
    reduction = LATENCY_US * math.log2(gpus)
    halo = LATENCY_US + 6 * 8 * side**2 / BYTES_A_US
    cg += 3 * measured.host_trip + 2 * reduction + max(halo - product, 0)
    pipecg += 2 * measured.host_trip + max(max(halo, reduction) - product, 0)
    return cg, pipecg


def predict(measured: Measured) -> Iterator[list[str]]:
    for across in [1, 2, 4, 8, 16]:
        times = [time for side in (WEAK_SIDE, STRONG_SIDE // across) for time in predict_one(measured, side, across**3)]
        yield [str(across**3), *(f"{time:.0f}" for time in times)]
