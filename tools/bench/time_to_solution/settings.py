"""A way to solve a problem: a library, its options, and the inputs that it is given."""

from dataclasses import dataclass
from enum import Enum


class Library(Enum):
    KRYLOOM = "Kryloom"
    PETSC = "PETSc"
    HYPRE = "hypre"
    AMGX = "AmgX"


class Group(Enum):
    """The settings of a group compete, and the table shows the fastest correct one."""

    DEFAULT = "Kryloom, no options"
    NAMED = "Kryloom, named options"
    EMPTY_CACHE = "Kryloom, empty kernel cache"
    PEER = "best peer"
    INFORMED_PEER = "best peer with auxiliary inputs"


@dataclass(frozen=True)
class Setting:
    library: Library
    name: str
    options: str
    inputs: tuple[str, ...] = ()  # auxiliary inputs, as options of the harness; all get elasticity's coordinates
    is_threaded: bool = False  # for PETSc: one rank with a BLAS thread for each core, instead of a rank for each core
    has_empty_cache: bool = False

    @property
    def group(self) -> Group:
        if self.library is not Library.KRYLOOM:
            return Group.INFORMED_PEER if self.inputs else Group.PEER
        if self.has_empty_cache:
            return Group.EMPTY_CACHE
        return Group.NAMED if self.options else Group.DEFAULT

    def __str__(self) -> str:
        return f"{self.library.value}: {self.name}"
