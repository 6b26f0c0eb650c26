"""Making the library's matrices from other libraries' and from files."""

import os
import sys
from typing import Any

import numpy as np

from ._context import current
from ._foreign import Foreign, Memory, is_instance
from ._library import DTYPES, TYPES, DType, Owned, ask, c_text, check_keeps_kind, create, ffi, lib
from ._passing import reading
from ._vector import check_shape


def is_sparse(value: object) -> bool:
    if is_instance(value, "torch", "Tensor"):
        return "sparse" in str(value.layout)  # type: ignore[attr-defined]
    return any(
        name in sys.modules and sys.modules[name].issparse(value) for name in ["scipy.sparse", "cupyx.scipy.sparse"]
    )


def check_two_dimensions(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2:
        raise ValueError(f"a matrix has 2 dimensions, not the shape {tuple(shape)}")
    return shape[0], shape[1]


def layouts_for(shape: tuple[int, int]) -> tuple[Owned, Owned]:
    """A square matrix divides its columns as it does its rows, and any other evenly."""
    context = current()
    rows = context._layout(shape[0])
    if lib.kry_layout_rows(rows.handle) == shape[1]:
        return rows, rows
    return rows, create("kry_layout", lib.kry_layout_create, context._handle, shape[1])


class Rows:
    """A sparse matrix's three arrays."""

    def __init__(self, matrix: Any) -> None:
        self.shape = check_two_dimensions(matrix.shape)
        if is_instance(matrix, "torch", "Tensor"):
            csr = matrix.to_sparse_csr()
            arrays = csr.crow_indices(), csr.col_indices(), csr.values()
        else:
            csr = matrix.tocsr()
            arrays = csr.indptr, csr.indices, csr.data
        self.starts, self.columns, self.values = map(Foreign, arrays)
        self.dtype = self.values.dtype
        if self.starts.shape != (self.shape[0] + 1,) or {self.starts.dtype.kind, self.columns.dtype.kind} != {"i"}:
            raise ValueError("the matrix's index arrays do not suit its shape, or are not of integers")
        if len(self.columns.shape) != 1 or len(self.values.shape) != 1:
            raise ValueError("the matrix's indices and values must each have one dimension")
        if int(arrays[0][-1]) > min(self.columns.shape[0], self.values.shape[0]):
            raise ValueError("the matrix's rows go on past the end of its indices or values")

    def arrays(self, dtype: DType) -> list[Memory]:
        index = np.result_type(self.starts.dtype, self.columns.dtype, np.int32)
        return [self.starts.by_columns(index), self.columns.by_columns(index), self.values.by_columns(dtype)]

    def make(self, dtype: DType) -> Owned:
        context = current()
        arrays = context._agreed(lambda: self.arrays(dtype))
        for array in arrays:
            array.follow_producer(context._handle)
        on_gpu = arrays[0].on_gpu
        memory = lib.KRY_MEMORY_CUDA if on_gpu else lib.KRY_MEMORY_HOST
        csr = ffi.new("kry_csr *", [*(array.pointer for array in arrays), memory, 8 * arrays[0].dtype.itemsize, 0])
        rows, columns = layouts_for(self.shape)
        with context._beside(on_gpu):
            return create(
                "kry_mat", lib.kry_mat_import_csr, context._handle, rows.handle, columns.handle, TYPES[dtype], csr
            )


class Dense:
    def __init__(self, array: Any) -> None:
        self.array = Foreign(array)
        self.shape, self.dtype = check_two_dimensions(self.array.shape), self.array.dtype
        check_shape(self.shape)

    def make(self, dtype: DType) -> Owned:
        context = current()
        rows, columns = layouts_for(self.shape)
        with context._beside(self.array.memory.on_gpu), reading(self.array, rows.handle, dtype) as vector:
            return create("kry_mat", lib.kry_mat_import_dense, context._handle, vector._handle, columns.handle)


class File:
    def __init__(self, path: Any) -> None:
        self.path = c_text(os.fsdecode(path))
        info = ask("kry_file_info", lib.kry_file_get_info, self.path)
        self.dtype = DTYPES[info.stored_type]

    def make(self, dtype: DType) -> Owned:
        check_keeps_kind(self.dtype, dtype)
        return create("kry_mat", lib.kry_mat_load, current()._handle, self.path, TYPES[dtype])


def inspect(source: Any) -> Rows | Dense | File:
    """It has the type of the entries, and makes the matrix in that or another."""

    kind: Any = File if isinstance(source, str | os.PathLike) else Rows if is_sparse(source) else Dense
    inspected: Rows | Dense | File = current()._agreed(lambda: kind(source))
    return inspected
