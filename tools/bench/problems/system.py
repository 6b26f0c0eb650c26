"""A linear system with its auxiliary data, and the files that store it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import scipy.io
import scipy.sparse

Array: TypeAlias = Any  # numpy.ndarray
SparseMatrix: TypeAlias = Any  # scipy.sparse.spmatrix

PETSC_MATRIX_CLASS_ID = 1211216
PETSC_VECTOR_CLASS_ID = 1211214


@dataclass(frozen=True)
class Parameters:
    size: int
    seed: int
    spe10_path: Path | None
    kryloom_path: Path  # the command, which writes the galleries


@dataclass
class LinearSystem:
    matrix: SparseMatrix
    rhs: Array | None = None  # None stands for all ones
    coordinates: Array | None = None  # a row for each node
    field_indices: Array | None = None  # for each row, 0 for velocity or flux and 1 for pressure
    preconditioner_matrix: SparseMatrix | None = None  # block diagonal, with a block for each field
    discrete_gradient: SparseMatrix | None = None  # edges by vertices


Builder: TypeAlias = Callable[[Parameters], LinearSystem]


def create_saddle_point_system(
    block: SparseMatrix, divergence: SparseMatrix, schur_approximation: SparseMatrix, rhs: Array | None = None
) -> LinearSystem:
    """Return the system [[A, B^T], [B, 0]] for A = `block` and B = `divergence`.

    `schur_approximation` approximates B A^-1 B^T.
    """
    return LinearSystem(
        scipy.sparse.bmat([[block, divergence.T], [divergence, None]], "csr"),
        rhs,
        field_indices=np.repeat([0, 1], [block.shape[0], divergence.shape[0]]),
        preconditioner_matrix=scipy.sparse.block_diag([block, schur_approximation], "csr"),
    )


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete."""
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with temporary_path.open("wb") as file:
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_petsc_binary(path: Path, matrix: SparseMatrix, rhs: Array | None = None) -> None:
    """Write `matrix`, and then `rhs` unless it is None, with 32-bit indices and float64 or complex128 values."""
    matrix = scipy.sparse.csr_matrix(matrix)
    matrix.sum_duplicates()
    value_type = ">c16" if np.iscomplexobj(matrix.data) else ">f8"
    with open_atomically(path) as file:
        for integers in [PETSC_MATRIX_CLASS_ID, *matrix.shape, matrix.nnz], np.diff(matrix.indptr), matrix.indices:
            np.asarray(integers, ">i4").tofile(file)
        matrix.data.astype(value_type).tofile(file)
        if rhs is not None:
            np.array([PETSC_VECTOR_CLASS_ID, rhs.size], ">i4").tofile(file)
            rhs.astype(value_type).tofile(file)


def read_petsc_matrix(path: Path) -> SparseMatrix:
    """Read the first matrix of a file with 32-bit indices and float64 values."""
    with path.open("rb") as file:
        _, row_count, column_count, entry_count = map(int, np.fromfile(file, ">i4", 4))
        row_starts = np.append(0, np.cumsum(np.fromfile(file, ">i4", row_count)))
        columns = np.fromfile(file, ">i4", entry_count).astype(np.int32)
        values = np.fromfile(file, ">f8", entry_count).astype(float)
    return scipy.sparse.csr_matrix((values, columns, row_starts), shape=(row_count, column_count))


def write_system(system: LinearSystem, path: Path) -> None:
    """Write the auxiliary files and then `path`, so that the system is complete if `path` exists."""
    for suffix, table in ("coordinates", system.coordinates), ("fields", system.field_indices):
        if table is not None:
            with open_atomically(path.with_name(f"{path.stem}_{suffix}.mtx")) as file:
                scipy.io.mmwrite(file, table.reshape(len(table), -1), symmetry="general")
    for suffix, matrix in ("preconditioner", system.preconditioner_matrix), ("gradient", system.discrete_gradient):
        if matrix is not None:
            write_petsc_binary(path.with_name(f"{path.stem}_{suffix}.petsc"), matrix)
    write_petsc_binary(path, system.matrix, system.rhs)
