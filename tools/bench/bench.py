#!/usr/bin/env python3
"""Times Kryloom beside its peers, in the same run. docs/performance.md describes each part."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from baseline import Case, time_baseline
from blocks import BLOCK_WIDTHS, PRECISION_COLUMNS, compare_precisions, count_block_iterations
from elements import CEED_COLUMNS, ITERATION_COLUMNS, time_iterations
from files import COLUMNS, measure_files
from footprint import FOOTPRINT_COLUMNS, measure_footprints
from multigrid import RANKS, TIME_COLUMNS, compare_multigrids, count_by_size, count_on_files
from node import compare_auto, compare_balanced, compare_builds
from processes import ENVIRONMENT
from scaling import SCALING_COLUMNS, describe, measure_gpu, predict
from solvers import COUNT_COLUMNS, compare_counts, compare_times, compile_for_gpu
from tables import print_rows, print_table_head
from time_to_solution import command as time_to_solution

ROOT = Path(__file__).resolve().parents[2]
GPU_CASES = [Case(7, 16), Case(7, 32), Case(7, 64), Case(7, 128), Case(7, 256), Case(27, 64), Case(27, 128)]
CPU_CASES = [Case(7, 32), Case(7, 64), Case(7, 128), Case(27, 64)]
SPARSE_CASES = ["poisson7", "poisson27", "mesh-shuffled", "mesh-rcm", "elasticity", "power-law"]
BASELINE_COLUMNS = ["case", "the baseline's best variant", "its time", "Kryloom", "ratio", "residuals differ by"]
TIME_TO_SOLUTION = "time-to-solution"
CHECKED_ITERATIONS = 20
REPEATS = 7  # the first also plans and moves the matrix; the median leaves it out


class MissingInputError(RuntimeError):
    """A part lacks a peer or public data. It is left out unless the command line names it."""


@dataclass
class Bench:
    build: Path
    data: Path | None
    threads: int
    rounds: int
    petsc_cuda: Path | None

    def solve(self, *options: object, ranks: int = 1, binds: bool = True, cache: str | None = None) -> dict[str, Any]:
        launcher = ["mpirun", *([] if binds else ["--bind-to", "none"]), "-n", str(ranks)] if ranks > 1 else []
        environment = {**ENVIRONMENT, "KRY_CACHE_DIR": cache} if cache else ENVIRONMENT
        command = [*launcher, str(self.build / "kryloom"), "solve", "-json", *map(str, options)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise RuntimeError(done.stderr.strip())
        return dict(json.loads(done.stdout))

    def get_matrix_directory(self) -> Path:
        if not self.data or not (self.data / "matrices").is_dir():
            raise MissingInputError("it needs the public matrices: pass --data DIR, where DIR holds matrices/")
        return self.data / "matrices"

    def find_program(self, name: str) -> Path:
        path = self.build / ("tools/bench" if name.startswith("bench_") else "") / name
        if not path.exists():
            raise MissingInputError(f"{name} was not built, since a library that it needs is not installed")
        return path

    def program(self, name: str, *arguments: str, ranks: int = 1) -> str:
        path = self.find_program(name)
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
        return subprocess.check_output([*launcher, str(path), *arguments], text=True, env=ENVIRONMENT)

    def iterate(self, case: Case, iterations: int, *options: object, ranks: int = 1) -> dict[str, Any]:
        method = ["-ksp_type", "cg", "-pc_type", "jacobi", "-ksp_rtol", 0, "-ksp_atol", 0, "-ksp_max_it", iterations]
        result = self.solve("-gallery", case, *method, *options, ranks=ranks)
        if result["iterations"] != iterations:
            raise RuntimeError(f"{case} stopped after {result['iterations']} of {iterations} iterations")
        return result

    def microseconds(self, case: Case, iterations: int, *options: object, ranks: int = 1) -> float:
        result = self.iterate(case, iterations, "-repeat", REPEATS, *options, ranks=ranks)
        return float(result["solve_seconds"]) / iterations * 1e6

    def compare(self, device: str, case: Case, iterations: int, *options: object) -> None:
        program = self.find_program(f"bench_baseline_{device}")
        peers, ours = [], []
        for _ in range(self.rounds):
            peers.append(time_baseline(program, case, self.threads))
            ours.append(self.microseconds(case, iterations, *options))
        residual = self.iterate(case, CHECKED_ITERATIONS, *options)["residual"]
        difference = abs(residual / peers[0].residual - 1)
        if difference > 1e-8:
            raise RuntimeError(f"{case}: the residual is {residual}, and the baseline's {peers[0].residual}")
        peer, our = statistics.median(timing.microseconds for timing in peers), statistics.median(ours)
        figures = [f"{peer:.1f}", f"{our:.1f}", f"{our / peer:.2f}", f"{difference:.0e}"]
        print_rows([[str(case), peers[0].variant, *figures]])


def bench_gpu(bench: Bench) -> None:
    print_table_head("GPU, us an iteration", *BASELINE_COLUMNS)
    for case in GPU_CASES:
        bench.compare("gpu", case, 200, "-kry_device", "cuda")


def bench_footprint(bench: Bench) -> None:
    print_table_head("Jacobi-CG on the GPU", *FOOTPRINT_COLUMNS)
    print_rows(measure_footprints(bench.solve, bench.rounds))


def bench_cpu(bench: Bench) -> None:
    print_table_head(f"CPU, {bench.threads} threads, us an iteration", *BASELINE_COLUMNS)
    for case in CPU_CASES:
        iterations = 100 if case.side**3 < 1_000_000 else 20  # as the baseline does
        options = ["-kry_device", "cpu", "-kry_threads", bench.threads]
        bench.compare("cpu", case, iterations, *options)


def bench_ranks(bench: Bench) -> None:
    print_table_head("CPU, us an iteration", "case", "1 rank, 2 threads", "2 ranks, 1 core each", "ratio")
    case, cpu = Case(7, 64), ["-kry_device", "cpu"]
    times = [
        (bench.microseconds(case, 100, *cpu, "-kry_threads", 2), bench.microseconds(case, 100, *cpu, ranks=2))
        for _ in range(bench.rounds)
    ]
    threads, ranks = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"| {case} | {threads:.1f} | {ranks:.1f} | {ranks / threads:.2f} |", flush=True)


def seconds_taken(action: Callable[..., object], *arguments: object, **keywords: object) -> float:
    began = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - began


def bench_start(bench: Bench) -> None:
    seconds = statistics.median(seconds_taken(bench.solve, "-gallery", "poisson7:16") for _ in range(REPEATS))
    print(f"\nA whole process that solves poisson7:16 on the CPU: {seconds:.3f} s", flush=True)


def bench_cold_cache(bench: Bench) -> None:
    """The first process on a machine also has StarPU measure the bus."""
    print_table_head("A whole process on the GPU, s", "method", "first ever", "no kernels", "warm", "kernels add")
    for method in ["cg", "bcgs", "gmres"]:
        with tempfile.TemporaryDirectory() as cache:
            options = ["-ksp_type", method, "-kry_device", "cuda"]
            first, warm = (seconds_taken(bench.solve, *options, cache=cache) for _ in range(2))
            (kernels,) = Path(cache).glob("kernels-*")
            shutil.rmtree(kernels)
            cold = seconds_taken(bench.solve, *options, cache=cache)
        print(f"| {method} | {first:.2f} | {cold:.2f} | {warm:.2f} | {cold - warm:.2f} |", flush=True)


def bench_recording(bench: Bench) -> None:
    print("", bench.program("bench_recording", "-kry_device", "cpu"), sep="\n", end="", flush=True)


def bench_bandwidth(bench: Bench) -> None:
    types = ["f32", "f64", "c32", "c64"]
    print_table_head("GPU, 2^26 entries, share of cudaMemcpy's bandwidth", "operation", *types)
    for row in zip(*(bench.program("bench_bandwidth", "26", name).splitlines() for name in types), strict=True):
        numbers = [float(line.split()[1]) for line in row]
        cells = [f"{number:.0%}" if number < 10 else f"{number:.0f}" for number in numbers]
        print(f"| {row[0].split()[0]} | {' | '.join(cells)} |", flush=True)


def bench_chains(bench: Bench) -> None:
    print("", bench.program("bench_chains"), bench.program("time_stepper"), sep="\n", end="", flush=True)


def compare_products(bench: Bench, titles: list[str], program: str, *options: str, ranks: int = 1) -> None:
    """The program prints a line for each title."""
    lines = [bench.program(program, case, *options, ranks=ranks).splitlines() for case in SPARSE_CASES]
    for title, results in zip(titles, zip(*lines, strict=True), strict=True):
        print_table_head(title, "case", "entries", "the peer's best", "us", "storage", "us", "times as fast")
        gains = []
        for case, result in zip(SPARSE_CASES, results, strict=True):
            entries, storage, ours, way, peers = result.split()
            gains.append(float(peers) / float(ours))
            print(f"| {case} | {int(entries) / 1e6:.1f}M | {way} | {peers} | {storage} | {ours} | {gains[-1]:.2f} |")
        print(f"Geometric mean: {statistics.geometric_mean(gains):.2f}", flush=True)


def bench_cusparse(bench: Bench) -> None:
    titles = ["A plain product on the GPU, beside cuSPARSE", "The same in a graph"]
    compare_products(bench, titles, "bench_products_cusparse", "-kry_device", "cuda")


def bench_petsc(bench: Bench) -> None:
    for ranks in sorted({1, bench.threads}):
        title = f"A product on {ranks} rank(s) of one core, beside PETSc"
        compare_products(bench, [title], "bench_products_petsc", "-kry_device", "cpu", "-kry_threads", "1", ranks=ranks)


def bench_matrices_on_cpu(bench: Bench) -> None:
    print("", bench.program("bench_matrices", "-kry_device", "cpu"), sep="\n", end="", flush=True)


def bench_matrices_on_gpu(bench: Bench) -> None:
    print("", bench.program("bench_matrices", "-kry_device", "cuda"), sep="\n", end="", flush=True)


def bench_files(bench: Bench) -> None:
    print_table_head("Reading 10 million entries, CPU time", *COLUMNS)
    print_rows(measure_files(bench.build, bench.rounds))


def bench_counts(bench: Bench) -> None:
    matrices = bench.get_matrix_directory()
    print_table_head("Kryloom's iterations over PETSc's", *COUNT_COLUMNS)
    run = partial(bench.program, "bench_solvers_petsc")
    print_rows(compare_counts(run, matrices))


def bench_methods(bench: Bench) -> None:
    def run(*arguments: str) -> str:
        return bench.program("bench_solvers_petsc", *arguments, "-kry_device", "cpu", ranks=bench.threads)

    title = f"us an iteration on {bench.threads} ranks of one core, Kryloom / PETSc"
    print_table_head(title, "method", "poisson7:32", "poisson7:96")
    print_rows(compare_times(run, [32, 96]))


def find_petsc_cuda_program(bench: Bench, name: str) -> str:
    """Without --petsc-cuda, a program that --compile-only has built is used."""
    program = f"bench_{name}_petsc_cuda"
    path = bench.build / "tools" / "bench" / program
    if bench.petsc_cuda:
        compile_for_gpu(ROOT, bench.build, bench.petsc_cuda, name, path)
    elif not path.exists():
        raise MissingInputError("it needs a PETSc with CUDA: pass its install prefix with --petsc-cuda")
    return program


def bench_methods_on_gpu(bench: Bench) -> None:
    program = find_petsc_cuda_program(bench, "solvers")
    print_table_head("us an iteration on the GPU, Kryloom / PETSc", "method", "poisson7:32", "poisson7:128")
    print_rows(compare_times(lambda *words: bench.program(program, *words, "-kry_device", "cuda"), [32, 128]))


def bench_multigrid_counts(bench: Bench) -> None:
    print_table_head("Iterations to 1e-8 (operator complexity)", "case", *(f"{ranks} rank(s)" for ranks in RANKS))
    print_rows(count_by_size(partial(bench.program, "kryloom")))


def bench_multigrid_file_counts(bench: Bench) -> None:
    matrices = bench.get_matrix_directory()
    print_table_head("Iterations to 1e-8 on the definite files", "file", "rows", "jacobi", "gamg")
    print_rows(count_on_files(bench.solve, matrices))


def bench_multigrid(bench: Bench) -> None:
    output = bench.program("bench_multigrid_petsc", "128", str(bench.rounds), "-kry_device", "cpu", ranks=bench.threads)
    print_table_head(f"poisson7:128 on {bench.threads} ranks of one core, s", *TIME_COLUMNS)
    print_rows(compare_multigrids(output))


def bench_multigrid_on_gpu(bench: Bench) -> None:
    program = find_petsc_cuda_program(bench, "multigrid")
    print_table_head("poisson7:128 on the GPU, s", *TIME_COLUMNS)
    print_rows(compare_multigrids(bench.program(program, "128", str(bench.rounds), "-kry_device", "cuda")))


def bench_overlap(bench: Bench, device: str) -> None:
    for side in ["96", "256"] if device == "cuda" else ["96"]:
        title = f"Late messages on 2 ranks, {device}, poisson27:{side}"
        print_table_head(title, "work", "us a step", "delay", "adds", "hidden")
        print(bench.program("tests/overlap", device, side, ranks=2), end="", flush=True)


def bench_scaling(bench: Bench) -> None:
    measured = measure_gpu(bench.solve)
    print_table_head("Measured on one GPU, us", "rows", "cg", "pipecg", "a product")
    print_rows(describe(measured))
    print(f"A message's way through the host: {measured.host_trip:.0f} us")
    print_table_head("A model of an iteration, us", *SCALING_COLUMNS)
    print_rows(predict(measured))


def bench_auto(bench: Bench) -> None:
    print_table_head("A solve, ms", "case", "cpu", "cuda", "auto", "auto ended on", "over the better")
    print_rows(compare_auto(bench.solve))


def bench_sweep(bench: Bench) -> None:
    for title, options in [("64 independent solves", []), ("The same, each recorded once", ["-recorded"])]:
        print(f"\n{title}", bench.program("sweep", "-rounds", "31", *options), sep="\n", end="", flush=True)


def bench_balance(bench: Bench) -> None:
    print_table_head("One solve", "on", "rows on the GPU", "iterations", "relative residual", "s", "times as fast")
    print_rows(compare_balanced(bench.solve))


def bench_profile_off(bench: Bench) -> None:
    bare = replace(bench, build=bench.build.with_name(bench.build.name + "-unprofiled"))
    subprocess.run([ROOT / "tools" / "setup" / "build", bare.build, "-Dprofiling=false", "--", "kryloom"], check=True)
    print_table_head("A solve on one core, us", "case", "with the profile off", "built without it", "cost")
    print_rows(compare_builds(bench.solve, bare.solve, 10 * bench.rounds))


def bench_block_counts(bench: Bench) -> None:
    matrices = bench.get_matrix_directory()
    columns = [f"{method}, {width} columns" for width in BLOCK_WIDTHS for method in ["cg", "bcg"]]
    print_table_head("Iterations of the slowest column", "matrix", *columns)
    print_rows(count_block_iterations(bench.solve, matrices))


def bench_recycling(bench: Bench) -> None:
    print("", bench.program("recycling"), sep="\n", end="", flush=True)


def bench_columns(bench: Bench) -> None:
    columns = ["iterations apart", "ms apart", "iterations together", "ms together", "times as fast"]
    print_table_head("16 right-hand sides of poisson27:96, on the GPU", "solver", *columns)
    solvers = ["cg,jacobi", "bcg,jacobi", "bcgs,jacobi", "gmres,jacobi", "cg,gamg"]
    print(bench.program("bench_columns", "-kry_device", "cuda", *solvers), end="", flush=True)


def bench_precision(bench: Bench, device: str) -> None:
    print_table_head(f"poisson27:128 to 1e-10, on {device}", *PRECISION_COLUMNS)
    cases = [("cg", "jacobi", ["-ksp_precision mixed"])]
    if device == "cuda":
        cases += [("gmres", "jacobi", ["-ksp_gmres_basis_precision single"]), ("cg", "gamg", ["-pc_precision single"])]
    for method, pc, variants in cases:
        common = ["-ksp_type", method, "-pc_type", pc, "-kry_device", device, "-repeat", "3"]
        print_rows(compare_precisions(bench.solve, bench.rounds, common, variants))


def bench_libceed(bench: Bench) -> None:
    print_table_head("A product with bp3, on one core", *CEED_COLUMNS)
    print(
        bench.program("bench_elements_libceed", "time", "-kry_device", "cpu", "-kry_threads", "1"), end="", flush=True
    )


def bench_elements_on_gpu(bench: Bench) -> None:
    lines = bench.program("bench_bandwidth", "26", "f64").splitlines()
    gigabytes = next(float(line.split()[1]) for line in lines if line.startswith("cudaMemcpy"))
    print_table_head(f"Jacobi-CG on bp3 on the GPU, whose copies move {gigabytes:.0f} GB/s", *ITERATION_COLUMNS)
    print_rows(time_iterations(bench.solve, 1e9 * gigabytes))


def bench_python(bench: Bench, device: str) -> None:
    print_table_head(f"CG from Python to 1e-8, on {device}, ms", "", "the first call", "later ones", "times as fast")
    built_for = bench.build / "python" / "interpreter"
    python = os.environ.get("KRY_PYTHON") or (built_for.read_text().strip() if built_for.exists() else sys.executable)
    command = [python, str(Path(__file__).with_name("python_peers.py")), device, str(3 * bench.rounds)]
    options = {"KRY_OPTIONS": "-kry_device cpu"} if device == "cpu" else {}
    subprocess.run(command, env={**ENVIRONMENT, **options, "PYTHONPATH": str(bench.build / "python")}, check=True)


CPU_PARTS: dict[str, Callable[[Bench], None]] = {
    "cpu": bench_cpu,
    "ranks": bench_ranks,
    "start": bench_start,
    "recording": bench_recording,
    "matrices-cpu": bench_matrices_on_cpu,
    "petsc": bench_petsc,
    "files": bench_files,
    "counts": bench_counts,
    "methods": bench_methods,
    "multigrid-counts": bench_multigrid_counts,
    "multigrid-files": bench_multigrid_file_counts,
    "multigrid": bench_multigrid,
    "block-counts": bench_block_counts,
    "recycling": bench_recycling,
    "precision-cpu": partial(bench_precision, device="cpu"),
    "python-cpu": partial(bench_python, device="cpu"),
    "libceed": bench_libceed,
    "overlap-cpu": partial(bench_overlap, device="cpu"),
    "profile-off": bench_profile_off,
}
GPU_PARTS: dict[str, Callable[[Bench], None]] = {
    "gpu": bench_gpu,
    "footprint": bench_footprint,
    "cold": bench_cold_cache,
    "bandwidth": bench_bandwidth,
    "chains": bench_chains,
    "matrices-gpu": bench_matrices_on_gpu,
    "cusparse": bench_cusparse,
    "overlap-gpu": partial(bench_overlap, device="cuda"),
    "methods-gpu": bench_methods_on_gpu,
    "multigrid-gpu": bench_multigrid_on_gpu,
    "columns": bench_columns,
    "precision-gpu": partial(bench_precision, device="cuda"),
    "python-gpu": partial(bench_python, device="cuda"),
    "elements-gpu": bench_elements_on_gpu,
    "scaling": bench_scaling,
    "auto": bench_auto,
    "sweep": bench_sweep,
    "balance": bench_balance,
}


def has_gpu(bench: Bench) -> bool:
    try:
        bench.solve("-gallery", "poisson7:2", "-kry_device", "cuda")
    except RuntimeError as error:
        print(f"The GPU parts are left out: {error}")
        return False
    return True


def parse_arguments() -> argparse.Namespace:
    names = [TIME_TO_SOLUTION, *CPU_PARTS, *GPU_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(names)}; by default all that can run")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds matrices/, the public matrices")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="the number of cores")
    parser.add_argument("--rounds", type=int, default=3, help="times that the sides take turns")
    parser.add_argument("--petsc-cuda", type=Path, metavar="PREFIX", help="of a PETSc with CUDA, for the GPU")
    parser.add_argument("--compile-only", action="store_true", help="build the peers, to run on another host")
    time_to_solution.add_arguments(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"unknown part {unknown.pop()}")
    return arguments


def run_parts(bench: Bench, arguments: argparse.Namespace) -> None:
    needs_probe = not arguments.parts or (TIME_TO_SOLUTION in arguments.parts and not arguments.device)
    devices = ["cpu", "cuda"] if needs_probe and has_gpu(bench) else ["cpu"]
    for name in arguments.parts or [TIME_TO_SOLUTION, *CPU_PARTS, *(GPU_PARTS if "cuda" in devices else [])]:
        try:
            if name == TIME_TO_SOLUTION:
                time_to_solution.compare_solvers(arguments, [arguments.device] if arguments.device else devices)
            else:
                (CPU_PARTS | GPU_PARTS)[name](bench)
        except MissingInputError as error:
            if arguments.parts:
                raise RuntimeError(f"{name}: {error}") from error
            print(f"\nThe part {name} is left out: {error}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    bench = Bench(arguments.build, arguments.data, arguments.threads, arguments.rounds, arguments.petsc_cuda)
    try:
        if arguments.compile_only:
            time_to_solution.compile_peers(arguments)
            for name in ["solvers", "multigrid"] if bench.petsc_cuda else []:
                find_petsc_cuda_program(bench, name)
        else:
            run_parts(bench, arguments)
    except (RuntimeError, OSError, subprocess.SubprocessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
