"""The side of the files benchmark that needs SciPy.

write FORM DIGITS PATH   writes one symmetric matrix of 10 million entries: sorted, shuffled, symmetric or petsc
read PATH                prints SciPy's version, the entries, the Frobenius norm and the CPU seconds of reading into CSR
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

ROWS = 670_000
LOWER_NEIGHBOURS = 7
REACH = 5_000
LINES_AT_ONCE = 100_000
PETSC_MATRIX = 1211216


def make_matrix() -> Any:
    """Its columns are irregular, so that no storage can do without them."""
    random = np.random.default_rng(1)
    rows = np.repeat(np.arange(ROWS), LOWER_NEIGHBOURS)
    columns = (rows - random.integers(1, REACH, rows.size)) % ROWS
    half = scipy.sparse.csr_matrix((random.uniform(-1, 1, rows.size), (rows, columns)), shape=(ROWS, ROWS))
    matrix = (half + half.T + scipy.sparse.diags(random.uniform(10, 20, ROWS))).tocsr()
    matrix.sort_indices()
    return matrix


def write_petsc(matrix: Any, path: Path) -> None:
    with path.open("wb") as file:
        for integers in [[PETSC_MATRIX, *matrix.shape, matrix.nnz], np.diff(matrix.indptr), matrix.indices]:
            np.array(integers, ">i4").tofile(file)
        matrix.data.astype(">f8").tofile(file)


def write_market(matrix: Any, form: str, digits: int, path: Path) -> None:
    # A symmetric file has the lower triangle column after column, as the SuiteSparse collection's do.
    stored = (scipy.sparse.tril(matrix).tocsc() if form == "symmetric" else matrix).tocoo()
    table = np.column_stack([stored.row + 1, stored.col + 1, stored.data])
    if form == "shuffled":
        table = table[np.random.default_rng(2).permutation(stored.nnz)]
    with path.open("w") as file:
        file.write(f"%%MatrixMarket matrix coordinate real {'symmetric' if form == 'symmetric' else 'general'}\n")
        file.write(f"{ROWS} {ROWS} {stored.nnz}\n")
        for first in range(0, stored.nnz, LINES_AT_ONCE):
            lines = table[first : first + LINES_AT_ONCE]
            file.write(f"%d %d %.{digits}g\n" * len(lines) % tuple(lines.ravel().tolist()))


def read_petsc(path: Path) -> Any:
    """SciPy has no reader of its own for it."""
    with path.open("rb") as file:
        _, rows, columns, entries = np.fromfile(file, ">i4", 4)
        starts = np.append(0, np.fromfile(file, ">i4", rows).cumsum())
        indices = np.fromfile(file, ">i4", entries).astype(np.int32)
        return scipy.sparse.csr_matrix((np.fromfile(file, ">f8").astype(float), indices, starts), (rows, columns))


def time_reading(path: Path) -> None:
    began = time.process_time()
    matrix = read_petsc(path) if path.suffix == ".petsc" else scipy.io.mmread(path).tocsr()
    seconds = time.process_time() - began
    print(scipy.__version__, matrix.nnz, np.linalg.norm(matrix.data), seconds)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", "petsc", _, name]:
            write_petsc(make_matrix(), Path(name))
        case ["write", form, digits, name]:
            write_market(make_matrix(), form, int(digits), Path(name))
        case ["read", name]:
            time_reading(Path(name))
        case _:
            sys.exit(__doc__)
