"""Provides the files of the systems to solve: generated ones from the cache, and the user's own."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from problems.catalog import Kind, Problem, get_cache_directory, parse_problem
from processes import find_python, run_for_output

GENERATE = Path(__file__).resolve().parents[1] / "generate.py"
FILE_RTOL = 1e-6


@dataclass(frozen=True)
class System:
    name: str
    kind: Kind
    is_complex: bool
    rtol: float
    path: Path
    warm_up_path: Path


@dataclass(frozen=True)
class SystemProvider:
    build: Path
    spe10_path: Path | None

    def generate_file(self, problem: Problem) -> Path:
        path = get_cache_directory() / f"{problem.name}-{problem.size}.petsc"
        if not path.exists():
            python = find_python("scipy", *(["skfem"] if problem.generator.startswith("fem_") else []))
            options = ["--spe10", self.spe10_path] if self.spe10_path else []
            run_for_output(python, GENERATE, problem, path, "--build", self.build, *options)
        return path

    def convert_file(self, path: Path) -> System:
        """A file in PETSc's format is used as it is, with the right-hand side that it may hold."""
        kryloom = self.build / "kryloom"
        info = json.loads(run_for_output(kryloom, "info", path, "-json", "-kry_device", "cpu"))
        is_complex = info["field"] == "complex"

        def convert(key: str, *source: object) -> Path:
            value_type = "c64" if is_complex else "f64"
            output = get_cache_directory() / f"converted-{key}-{value_type}.petsc"
            if not output.exists():
                options = ["-kry_type", value_type, "-out_index_bits", 32, "-kry_device", "cpu"]
                run_for_output(kryloom, "convert", *source, output, *options)
            return output

        warm_up_path = convert("warm-up", "-gallery", "poisson7:16")
        system_path = path if path.suffix == ".petsc" else convert(hashlib.sha256(path.read_bytes()).hexdigest(), path)
        kind = Kind.HERMITIAN if info["hermitian"] else Kind.GENERAL
        return System(path.name, kind, is_complex, FILE_RTOL, system_path, warm_up_path)

    def provide_system(self, specification: str) -> System:
        """`specification` is NAME, NAME:SIZE or the path of a matrix file."""
        if Path(specification).is_file():
            return self.convert_file(Path(specification))
        problem = parse_problem(specification)
        paths = [self.generate_file(replace(problem, size=size)) for size in (problem.size, problem.warm_up_size)]
        return System(str(problem), problem.kind, problem.is_complex, problem.rtol, *paths)
