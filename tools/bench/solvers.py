"""The methods beside PETSc's."""

import csv
import os
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from processes import COMPILER_ENVIRONMENT

Runner = Callable[..., str]
COUNT_COLUMNS = [
    "method",
    "matrices that both solve",
    "median ratio",
    "least",
    "greatest",
    "only Kryloom",
    "only PETSc",
]


def compile_for_gpu(root: Path, build: Path, petsc: Path, name: str, program: Path) -> None:
    """Compile `name`_petsc.c against the PETSc with CUDA in the prefix `petsc`."""
    environment = {**os.environ, "PKG_CONFIG_PATH": str(petsc / "lib" / "pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], env=environment, text=True).split()
    sources = [str(root / "tools" / "bench" / file) for file in (f"{name}_petsc.c", "petsc_peer.c", "sparse_cases.c")]
    command = ["mpicc", "-std=c2x", "-O2", "-D_GNU_SOURCE", f"-I{root}", f"-I{root / 'include'}", *sources, *flags]
    command += [f"-L{build}", "-lkryloom", "-lm", f"-Wl,-rpath,$ORIGIN/../..:{petsc / 'lib'},--allow-shlib-undefined"]
    subprocess.run([*command, "-o", str(program)], env=COMPILER_ENVIRONMENT, check=True)


def read_lines(output: str) -> Iterator[tuple[str, float, float]]:
    for line in output.splitlines():
        method, ours, peers = line.split()
        yield method, float(ours), float(peers)


def applies(method: str, row: dict[str, str]) -> bool:
    if method in ("cg", "pipecg", "pipecgrr", "groppcg", "chebyshev"):
        return row["kind"] == "spd"
    return row["kind"] in ("spd", "sym_indef") or method != "minres"


def compare_counts(run: Runner, matrices: Path) -> Iterator[list[str]]:
    """To 1e-8, on the real matrices that allow Jacobi."""
    with (matrices / "MANIFEST.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["field"] == "real"]
    counts: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for row in rows:
        if "Jacobi not applicable" in row["notes"]:
            continue
        for method, ours, peers in read_lines(run("counts", str(matrices / row["file"]))):
            if applies(method, row):
                counts[method].append((ours, peers))
    for method, pairs in counts.items():
        ratios = [ours / peers for ours, peers in pairs if min(ours, peers) > 0] or [float("nan")]
        figures = [f"{figure(ratios):.2f}" for figure in (statistics.median, min, max)]
        alone = [sum(ours > 0 > peers for ours, peers in pairs), sum(peers > 0 > ours for ours, peers in pairs)]
        yield [method, str(sum(min(pair) > 0 for pair in pairs)), *figures, *map(str, alone)]


def compare_times(run: Runner, sides: list[int]) -> Iterator[list[str]]:
    for results in zip(*(read_lines(run("times", str(side))) for side in sides), strict=True):
        yield [results[0][0], *(f"{ours:.1f} / {peers:.1f} = {ours / peers:.2f}" for _, ours, peers in results)]
