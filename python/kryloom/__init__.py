"""Sparse linear solvers on CPU cores, GPUs and MPI.

`cg`, `gmres`, `bicgstab` and `minres` stand in for SciPy's. `Matrix` and `Solver` keep their set-up. Operations on a
`Vector` or a `Scalar` return at once and are fused, and `loop` records a solver that is written with them.
"""

from ._context import Context, init, resources, synchronize
from ._elements import Basis, ElementMatrix, Elements, Field, Pointwise, Restriction
from ._library import (
    ArgumentError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    OutOfMemoryError,
    PreconditionerError,
    StateError,
    UnsupportedError,
    version,
)
from ._matrix import Matrix
from ._preconditioner import Preconditioner, preconditioners
from ._recording import Graph, Loop, loop, record, when
from ._scalar import Scalar
from ._scipy import bicgstab, cg, gmres, minres
from ._solver import Future, Outcome, Result, Solver, methods
from ._tridiagonal import solve_tridiagonal
from ._vector import Vector

__version__ = version()
__all__ = [
    "ArgumentError",
    "Basis",
    "Context",
    "DeviceError",
    "ElementMatrix",
    "Elements",
    "Error",
    "Field",
    "FileError",
    "FormatError",
    "Future",
    "Graph",
    "Loop",
    "Matrix",
    "OutOfMemoryError",
    "Outcome",
    "Pointwise",
    "Preconditioner",
    "PreconditionerError",
    "Restriction",
    "Result",
    "Scalar",
    "Solver",
    "StateError",
    "UnsupportedError",
    "Vector",
    "bicgstab",
    "cg",
    "gmres",
    "init",
    "loop",
    "methods",
    "minres",
    "preconditioners",
    "record",
    "resources",
    "solve_tridiagonal",
    "synchronize",
    "when",
]
