"""Finds the harness program of each library, and compiles those of the peers that are given as install prefixes."""

import hashlib
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from processes import C_COMPILER, COMPILER_ENVIRONMENT, run_for_output

from time_to_solution.settings import Library

ROOT = Path(__file__).resolve().parents[3]
HARNESS = Path(__file__).resolve().with_name("harness")
LINKER_NAMES = {Library.PETSC: "petsc", Library.HYPRE: "HYPRE", Library.AMGX: "amgxsh"}


@dataclass(frozen=True)
class Program:
    path: Path
    launcher: str = "mpiexec"


def get_built_program(build: Path, library: Library) -> Program:
    """Return the program that meson builds, which may not exist."""
    return Program(build / "tools" / "bench" / f"bench_solution_{library.name.lower()}")


def format_link_flags(directory: Path | str) -> list[str]:
    return [f"-L{directory}", f"-Wl,-rpath,{directory}"]


def find_cuda_flags() -> list[str]:
    _, _, include_directory, library_directory = run_for_output(ROOT / "tools" / "setup" / "cuda").splitlines()
    return ["-isystem", include_directory, *format_link_flags(library_directory), "-lcudart"]


def format_prefix_flags(prefix: Path, library_name: str) -> list[str]:
    directories = [prefix / name for name in ["lib", "lib64"] if (prefix / name).is_dir()]
    search_flags = [flag for directory in directories for flag in format_link_flags(directory)]
    return ["-isystem", str(prefix / "include"), *search_flags, f"-l{library_name}"]


def compile_peer(build: Path, library: Library, prefix: Path) -> Program:
    """Reuse a program of the same sources and prefix. A prefix with its own MPI, as conda's have, launches it."""
    prefix, uses_gpu = prefix.resolve(), library is not Library.PETSC
    if not (prefix / "include").is_dir():
        raise RuntimeError(f"{prefix} is not an install prefix of {library.value}: it has no include directory")
    names = ["main", "system", "residual", "gpu" if uses_gpu else "gpu_absent", f"backend_{library.name.lower()}"]
    sources = [HARNESS / f"{name}.c" for name in names]
    contents = [
        path.read_bytes() for path in [*sources, *sorted(HARNESS.glob("*.h")), HARNESS.parents[1] / "measurement.h"]
    ]
    digest = hashlib.sha256(b"".join([bytes(prefix), *contents])).hexdigest()[:12]
    path = Path(f"{get_built_program(build, library).path}_{digest}")
    own_launcher = prefix / "bin" / "mpiexec"
    has_own_mpi = own_launcher.exists()
    if not path.exists():
        command = [
            *shlex.split(C_COMPILER if has_own_mpi else "mpicc"),
            "-std=c2x",
            "-O2",
            "-D_GNU_SOURCE",
            f"-I{ROOT}",
        ]
        command += [*map(str, sources), *format_prefix_flags(prefix, LINKER_NAMES[library])]
        command += ["-lmpi"] if has_own_mpi else []
        command += find_cuda_flags() if uses_gpu else []
        command += ["-lm", "-Wl,--allow-shlib-undefined", "-o", str(path)]
        subprocess.run(command, env=COMPILER_ENVIRONMENT, check=True)
    return Program(path, str(own_launcher)) if has_own_mpi else Program(path)
