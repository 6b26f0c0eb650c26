"""SciPy's side of the tests, in the current folder. Matrices are numbered in the order given.

prepare MATRIX...   reads them, and writes the vectors that results.c needs
check NORMS         compares all that results.c wrote and printed, and prints how many cases there were
reread MATRIX...    compares each with N.mtx, and prints how many there were
"""

import functools
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse


def read_petsc(path, is_complex):
    with Path(path).open("rb") as file:
        index = ">i8" if file.peek(4)[:4] == bytes(4) else ">i4"
        scalar, native = (">c16", complex) if is_complex else (">f8", float)
        _, rows, columns, entries = np.fromfile(file, index, 4)
        if entries == -1:
            return np.fromfile(file, scalar).astype(native).reshape(rows, columns)
        starts = np.append(0, np.fromfile(file, index, rows).cumsum())
        indices = np.fromfile(file, index, entries).astype(int)
        values = np.fromfile(file, scalar, entries).astype(native)
        return scipy.sparse.csr_matrix((values, indices, starts), (rows, columns))


def read(name):
    matrix = read_petsc(name, "complex" in Path(name).name) if name.endswith(".petsc") else scipy.io.mmread(name)
    matrix = matrix.tocsr()
    matrix.sum_duplicates()
    return matrix


def assert_same(found, matrix, case):
    assert found.shape == matrix.shape, case
    for part in ["indptr", "indices", "data"]:
        np.testing.assert_array_equal(getattr(found, part), getattr(matrix, part), f"{case}: {part}")


def prepare(names):
    random = np.random.default_rng(1)
    for number, name in enumerate(names):
        matrix = read(name)
        real, imaginary = random.uniform(-1, 1, (2, matrix.shape[0], 2))
        given = real + 1j * imaginary if np.iscomplexobj(matrix.data) else real
        scipy.io.mmwrite(f"{number}.mtx", given, precision=17)
        np.save(f"{number}.npy", given)
        scipy.sparse.save_npz(f"{number}.npz", matrix, compressed=False)


@functools.lru_cache(maxsize=1)
def reference(number):
    """The matrix, its results in the order of results.c, a bound on each entry's rounding, and the norms."""
    matrix, (x, b) = scipy.sparse.load_npz(f"{number}.npz"), np.load(f"{number}.npy").T
    moduli, product = abs(matrix), matrix @ x
    by_rows, by_columns = moduli @ abs(x), moduli.T @ abs(x)
    results = [
        (product, by_rows),
        (matrix @ b, moduli @ abs(b)),
        (product, by_rows),
        (matrix.T @ x, by_columns),
        (matrix.conj().T @ x, by_columns),
        (product + b, by_rows + abs(b)),
        (b - product, by_rows + abs(b)),
        (matrix.diagonal(), 0 * by_rows),
    ]
    values, scales = (np.column_stack(columns) for columns in zip(*results, strict=True))
    norms = [moduli.sum(axis=0).max(), moduli.sum(axis=1).max(), np.linalg.norm(matrix.data)]
    return matrix, values, 1e-14 * scales, norms


def take_petsc(name, is_complex):
    """Removes the file, so that a later run cannot pass on it."""
    contents = read_petsc(name, is_complex)
    Path(name).unlink()
    return contents


def check(lines):
    for line in lines:
        number, storage, used, *found_norms = line.split()
        matrix, values, bounds, norms = reference(number)
        is_complex = np.iscomplexobj(values)
        assert storage in (used, "auto") or (storage, used) == ("bsr", "sell"), line
        assert_same(take_petsc(f"{number}.{storage}.A", is_complex), matrix, line)
        is_right = abs(take_petsc(f"{number}.{storage}.Y", is_complex) - values) <= bounds
        assert is_right.all(), f"{line}: wrong at (row, result) {np.argwhere(~is_right)[:5].tolist()}"
        np.testing.assert_allclose(list(map(float, found_norms)), norms, rtol=1e-12, err_msg=line)
    print(len(lines))


def reread(names):
    for number, name in enumerate(names):
        assert_same(read(f"{number}.mtx"), read(name), name)
    print(len(names))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", *names]:
            prepare(names)
        case ["check", name]:
            check(Path(name).read_text().splitlines())
        case ["reread", *names]:
            reread(names)
        case _:
            sys.exit(__doc__)
