"""The options and the main loop of `bench.py time-to-solution`."""

import argparse
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from problems.catalog import PROBLEMS, parse_problem

from time_to_solution import settings_kryloom
from time_to_solution.programs import Program, compile_peer, get_built_program
from time_to_solution.report import Results, print_errors, print_tables, report_run
from time_to_solution.runs import Run, Runner
from time_to_solution.search import Search
from time_to_solution.settings import Library, Setting
from time_to_solution.settings_gpu import list_gpu_settings
from time_to_solution.settings_petsc import PETSC_SETTINGS
from time_to_solution.systems import System, SystemProvider

GPU_GALLERIES = ["poisson7:128", "poisson7:256", "poisson27:128", "anisotropic:128", "elasticity:64"]
DEFAULT_PROBLEMS = {
    "cpu": list(PROBLEMS),
    "cuda": [*GPU_GALLERIES, "tetrahedra:100", *(name for name in PROBLEMS if PROBLEMS[name].generator != "gallery")],
}
PREFIX_OPTIONS = {
    "petsc": (Library.PETSC, "a real PETSc with hypre, MUMPS and SuiteSparse; by default the one that the build found"),
    "petsc-complex": (Library.PETSC, "a complex PETSc with MUMPS and SuiteSparse"),
    "hypre": (Library.HYPRE, "hypre with CUDA"),
    "amgx": (Library.AMGX, "AmgX"),
}


def parse_positive_number(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"expected a positive number, not {text}")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("time-to-solution").add_argument
    add("--problems", nargs="+", metavar="PROBLEM", help=f"a matrix file, or NAME[:SIZE] of {', '.join(PROBLEMS)}")
    add("--device", choices=list(DEFAULT_PROBLEMS), help="by default the CPU, and then the GPU if there is one")
    add("--rtol", type=parse_positive_number, help="by default 1e-8 for galleries, 1e-5 for the plate, and else 1e-6")
    add("--timeout", type=parse_positive_number, default=20, help="seconds for import, set-up and first solve")
    add("--ranks", type=int, default=1, help="Kryloom's ranks, which share the cores")
    add("--match", type=re.compile, default="", metavar="REGEX", help="run only the settings whose names match")
    add("--kryloom-options", action="append", metavar="TEXT", help="replaces the named settings; may be repeated")
    add("--host-arrays", action="store_true", help="on the GPU, start from CSR arrays in host memory")
    add("--empty-kernel-cache", action="store_true", help="also time the best named setting without cached kernels")
    add("--spe10", type=Path, metavar="FILE", help="SPE10MODEL2_PERM.INC or spe_perm.dat")
    add("--log", type=Path, metavar="FILE", help="append each run to this file, as a line of JSON")
    for option, (_, description) in PREFIX_OPTIONS.items():
        add(f"--{option}", type=Path, metavar="PREFIX", help=f"the install prefix of {description}")


def compile_peers(arguments: argparse.Namespace) -> dict[str, Program]:
    """Return the programs of the available peers, by the names of PREFIX_OPTIONS."""
    built_petsc = get_built_program(arguments.build, Library.PETSC)
    peers = {"petsc": built_petsc} if built_petsc.path.exists() else {}
    for option, (library, _) in PREFIX_OPTIONS.items():
        if prefix := getattr(arguments, option.replace("-", "_")):
            peers[option] = compile_peer(arguments.build, library, prefix)
    return peers


def list_peer_options(system: System, uses_gpu: bool) -> list[str]:
    if uses_gpu:
        return [] if system.is_complex else ["hypre", "amgx"]
    return ["petsc-complex" if system.is_complex else "petsc"]


def list_settings(arguments: argparse.Namespace, system: System, runner: Runner) -> list[Setting]:
    named = [Setting(Library.KRYLOOM, text, text) for text in arguments.kryloom_options or []]
    settings = [settings_kryloom.DEFAULT, *(named or settings_kryloom.NAMED_SETTINGS[system.kind])]
    settings += list_gpu_settings(system.kind) if runner.uses_gpu else PETSC_SETTINGS[system.kind]
    return [each for each in settings if each.library in runner.programs and arguments.match.search(str(each))]


def provide_systems(arguments: argparse.Namespace, device: str) -> list[System]:
    """A default problem that cannot be generated is left out with a message; one that was named is an error."""
    provider = SystemProvider(arguments.build, arguments.spe10)
    specifications = arguments.problems or DEFAULT_PROBLEMS[device]
    for specification in specifications:
        if not Path(specification).is_file():
            parse_problem(specification)  # reports a mistake before anything is generated
    with ThreadPoolExecutor(arguments.threads) as pool:
        futures = [pool.submit(provider.provide_system, specification) for specification in specifications]
    systems = []
    for specification, future in zip(specifications, futures, strict=True):
        if future.exception() and not arguments.problems:
            print(f"{specification} is left out: {future.exception()}", flush=True)
        else:
            systems.append(replace(future.result(), rtol=arguments.rtol or future.result().rtol))
    return systems


def compare_on_device(arguments: argparse.Namespace, device: str) -> None:
    uses_gpu, peers, systems = device == "cuda", compile_peers(arguments), provide_systems(arguments, device)
    for option in sorted({option for system in systems for option in list_peer_options(system, uses_gpu)} - set(peers)):
        print(f"The peer {option} is left out: give its install prefix with --{option}", flush=True)
    results: Results = {}
    all_runs: list[Run] = []

    def record_run(system: System, run: Run) -> None:
        all_runs.append(run)
        report_run(arguments.log, system, run)

    for system in systems:
        programs = {
            PREFIX_OPTIONS[name][0]: peers[name] for name in list_peer_options(system, uses_gpu) if name in peers
        }
        programs[Library.KRYLOOM] = get_built_program(arguments.build, Library.KRYLOOM)
        runner = Runner(programs, arguments.threads, arguments.ranks, uses_gpu, uses_gpu and not arguments.host_arrays)
        search = Search(runner, system, arguments.timeout, record_run)
        settings = list_settings(arguments, system, runner)
        results[system] = search.compare_groups(settings, arguments.rounds, uses_gpu and arguments.empty_kernel_cache)
    print_tables(results, "GPU" if uses_gpu else f"CPU, {arguments.threads} cores", uses_gpu)
    print_errors(all_runs)


def compare_solvers(arguments: argparse.Namespace, devices: list[str]) -> None:
    """All solvers inherit the same `arguments.threads` cores."""
    cores = sorted(os.sched_getaffinity(0))
    if not 1 <= arguments.threads <= len(cores) or arguments.ranks < 1:
        raise RuntimeError(f"--threads must be from 1 to {len(cores)}, and --ranks at least 1")
    os.sched_setaffinity(0, cores[: arguments.threads])
    try:
        for device in devices:
            compare_on_device(arguments, device)
    finally:
        os.sched_setaffinity(0, cores)
