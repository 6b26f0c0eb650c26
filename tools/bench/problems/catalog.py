"""The names, default sizes and properties of the benchmark problems. It needs only the standard library."""

import os
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

CACHE_VERSION = 1  # Increment it when a generator's output changes.


class ProblemError(RuntimeError):
    """A problem is unknown, or its generator lacks a package or an input file."""


class Kind(Enum):
    """The class of equation, which decides the solver settings that are worth trying."""

    DIFFUSION = auto()  # symmetric positive definite
    DIFFUSION_IDENTITY_ROWS = auto()  # Dirichlet rows are replaced by identity rows, so it is unsymmetric
    DIFFUSION_PENALTY_ROWS = auto()  # Dirichlet rows have 1e30 on the diagonal
    ELASTICITY = auto()
    ILL_CONDITIONED_ELASTICITY = auto()
    CONVECTION = auto()
    SADDLE_POINT = auto()  # symmetric
    UNSYMMETRIC_SADDLE_POINT = auto()
    HELMHOLTZ = auto()  # complex symmetric
    MAXWELL = auto()
    HERMITIAN = auto()  # a matrix file that may be definite
    GENERAL = auto()  # any other matrix file


@dataclass(frozen=True)
class Problem:
    name: str
    generator: str  # the module of this package that builds it
    kind: Kind
    size: int
    warm_up_size: int
    rtol: float = 1e-6
    is_complex: bool = False

    def __str__(self) -> str:
        return f"{self.name}:{self.size}"


PROBLEMS = {
    problem.name: problem
    for problem in [
        Problem("poisson7", "gallery", Kind.DIFFUSION, 100, 16, rtol=1e-8),
        Problem("poisson27", "gallery", Kind.DIFFUSION, 64, 16, rtol=1e-8),
        Problem("anisotropic", "gallery", Kind.DIFFUSION, 64, 16, rtol=1e-8),
        Problem("elasticity", "gallery", Kind.ELASTICITY, 32, 8, rtol=1e-8),
        Problem("spe10", "finite_volumes", Kind.DIFFUSION, 85, 1),
        Problem("reservoir", "finite_volumes", Kind.DIFFUSION, 100, 16),
        Problem("tetrahedra", "tetrahedra", Kind.DIFFUSION, 80, 12),
        Problem("convection", "finite_volumes", Kind.CONVECTION, 100, 16),
        Problem("stokes", "finite_volumes", Kind.SADDLE_POINT, 40, 8),
        Problem("poisson_p1", "fem_definite", Kind.DIFFUSION, 52, 12),
        Problem("poisson_p1_identity", "fem_definite", Kind.DIFFUSION_IDENTITY_ROWS, 52, 12),
        Problem("poisson_p1_penalty", "fem_definite", Kind.DIFFUSION_PENALTY_ROWS, 52, 12),
        Problem("poisson_p2", "fem_definite", Kind.DIFFUSION, 26, 6),
        Problem("poisson_p2_identity", "fem_definite", Kind.DIFFUSION_IDENTITY_ROWS, 26, 6),
        Problem("poisson_p2_penalty", "fem_definite", Kind.DIFFUSION_PENALTY_ROWS, 26, 6),
        Problem("elasticity_beam", "fem_definite", Kind.ELASTICITY, 22, 6),
        Problem("elasticity_incompressible", "fem_definite", Kind.ILL_CONDITIONED_ELASTICITY, 8, 2),
        Problem("elasticity_plate", "fem_definite", Kind.ILL_CONDITIONED_ELASTICITY, 30, 4, rtol=1e-5),
        Problem("stokes_2d", "fem_flow", Kind.SADDLE_POINT, 100, 12),
        Problem("stokes_3d", "fem_flow", Kind.SADDLE_POINT, 14, 4),
        Problem("navier_stokes", "fem_flow", Kind.UNSYMMETRIC_SADDLE_POINT, 80, 12),
        Problem("supg", "fem_flow", Kind.CONVECTION, 350, 40),
        Problem("upwind_dg", "fem_flow", Kind.CONVECTION, 150, 16),
        Problem("helmholtz_2d", "fem_waves", Kind.HELMHOLTZ, 150, 16, is_complex=True),
        Problem("helmholtz_3d", "fem_waves", Kind.HELMHOLTZ, 16, 4, is_complex=True),
        Problem("maxwell", "fem_waves", Kind.MAXWELL, 24, 6),
        Problem("darcy", "fem_flow", Kind.SADDLE_POINT, 20, 6),
    ]
}


def parse_problem(specification: str) -> Problem:
    """Parse NAME or NAME:SIZE."""
    name, separator, size = specification.partition(":")
    if name not in PROBLEMS:
        raise ProblemError(f"unknown problem {name!r}; the problems are {', '.join(PROBLEMS)}")
    if not separator:
        return PROBLEMS[name]
    minimum = min(2, PROBLEMS[name].warm_up_size)
    if not size.isdecimal() or int(size) < minimum:
        raise ProblemError(f"the size of {name} must be an integer of at least {minimum}, not {size!r}")
    return replace(PROBLEMS[name], size=int(size))


def get_cache_directory() -> Path:
    """Return the directory of generated systems and meshes, in the library's cache directory. Create it if needed."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = Path(os.environ.get("KRY_CACHE_DIR") or user_cache / "kryloom") / f"problems-{CACHE_VERSION}"
    directory.mkdir(parents=True, exist_ok=True)
    return directory
