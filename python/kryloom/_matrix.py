"""Matrices."""

import functools
import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from . import _sparse
from ._callbacks import Shell, shell_of
from ._context import current
from ._foreign import NUMPY, Maker
from ._library import (
    DTYPES,
    TYPES,
    DType,
    Handle,
    Owned,
    StateError,
    ask,
    c_text,
    call,
    check_keeps_kind,
    create,
    ffi,
    floating,
    lib,
    taking_turns,
)
from ._passing import take, transform
from ._vector import Vector, local_rows


class Operator:
    """What SciPy's `aslinearoperator`, and so each of its solvers, asks of a matrix."""

    __array_ufunc__ = None  # NumPy then leaves its operators to this
    _owned: Owned
    _rows: Handle
    _columns: Handle
    dtype: DType

    @property
    def shape(self) -> tuple[int, int]:
        """Of all ranks together."""
        return lib.kry_layout_rows(self._rows), lib.kry_layout_rows(self._columns)

    @property
    def local_shape(self) -> tuple[int, int]:
        """This rank's rows of y and of x, in y = A @ x."""
        return local_rows(self._rows), local_rows(self._columns)

    def matvec(self, x: Any) -> Any:
        """The product with one column or several. The result is of x's kind: only a Vector does not wait."""
        raise NotImplementedError

    def rmatvec(self, x: Any) -> Any:
        """The same with the conjugate transpose."""
        raise NotImplementedError

    def matmat(self, x: Any) -> Any:
        return self.matvec(x)

    def rmatmat(self, x: Any) -> Any:
        return self.rmatvec(x)

    def __matmul__(self, x: Any) -> Any:
        return self.matvec(x)

    def dot(self, x: Any) -> Any:
        return self @ x

    def aslinearoperator(self) -> Any:
        from scipy.sparse.linalg import LinearOperator

        products = {name: getattr(self, name) for name in ["matvec", "rmatvec", "matmat", "rmatmat"]}
        return LinearOperator(self.shape, dtype=self.dtype, **products)


def is_operator(value: object) -> bool:
    return hasattr(value, "matvec") and hasattr(value, "shape")


def type_of_operator(operator: Any) -> DType:
    return floating(float if getattr(operator, "dtype", None) is None else operator.dtype)


def create_shell(shell: Shell, rows: Handle, columns: Handle, dtype: DType) -> Owned:
    data = ffi.new_handle(shell)
    functions = ffi.new("kry_mat_shell *", [data, lib.record_forward, lib.record_transposed])
    return create(
        "kry_mat", lib.kry_mat_create_shell, current()._handle, rows, columns, TYPES[dtype], functions, keeps=data
    )


def wrap_operator(operator: Any, dtype: DType, maker: Maker) -> Owned:
    check_keeps_kind(type_of_operator(operator), dtype)
    rows, columns = (current()._layout(size) for size in _sparse.check_two_dimensions(operator.shape))
    return create_shell(shell_of(operator, maker), rows.handle, columns.handle, dtype)


class Matrix(Operator):
    """A copy of a sparse or dense matrix of SciPy, NumPy, CuPy or PyTorch, or of a file. It never changes.

    On several ranks each gives its own rows, with all the columns. A LinearOperator is not copied, but called.
    """

    def __init__(self, source: Any, dtype: DType = None) -> None:
        if isinstance(source, Matrix):
            self._adopt(source.astype(source.dtype if dtype is None else dtype)._owned)
        elif is_operator(source):
            self._adopt(wrap_operator(source, type_of_operator(source) if dtype is None else floating(dtype), NUMPY))
        else:
            given = _sparse.inspect(source)
            self._adopt(given.make(floating(given.dtype if dtype is None else dtype)))

    def _adopt(self, owned: Owned) -> None:
        self._owned, self._handle = owned, owned.handle
        self._rows, self._columns = lib.kry_mat_row_layout(self._handle), lib.kry_mat_column_layout(self._handle)
        self.dtype = DTYPES[lib.kry_mat_type(self._handle)]
        self._converted: dict[DType, Matrix] = {}

    @classmethod
    def _of(cls, owned: Owned) -> Self:
        made = cls.__new__(cls)
        made._adopt(owned)
        return made

    @staticmethod
    def gallery(name: str, side: int, dtype: DType = float, *, degree: int = 2) -> "Matrix":
        """poisson7, poisson27, anisotropic, elasticity, or the element operators bp1 to bp6, on a cube."""
        context, kind = current()._handle, TYPES[floating(dtype)]
        if name in [f"bp{number}" for number in range(1, 7)]:
            owned = create("kry_mat", lib.kry_mat_create_bake_off, context, int(name[2]), side, degree, kind)
            return Matrix._of(owned.guarded())
        return Matrix._of(create("kry_mat", lib.kry_mat_create_gallery, context, c_text(name), side, kind))

    @property
    def _info(self) -> Handle:
        return ask("kry_mat_info", lib.kry_mat_get_info, self._handle)

    @property
    def nnz(self) -> int:
        return int(self._info.entries)

    def __repr__(self) -> str:
        return f"<kryloom.Matrix of {self.shape} {self.dtype}>"

    def _derive(self, function: Callable[..., int], *arguments: object) -> "Matrix":
        with current()._outside_recordings() as context, taking_turns(self._owned):
            owned = create("kry_mat", function, context, self._handle, *arguments)
        lib.kry_mat_detach(owned.handle)
        return Matrix._of(owned)

    def astype(self, dtype: DType) -> "Matrix":
        """The result is kept with this matrix, for the next product with that type."""
        dtype = floating(dtype)
        if dtype == self.dtype:
            return self
        check_keeps_kind(self.dtype, dtype)
        if self._info.is_shell:
            raise TypeError(f"this operator is of {self.dtype}, and has no entries to convert to {dtype}")
        if dtype not in self._converted:
            self._converted[dtype] = self._derive(lib.kry_mat_convert, TYPES[dtype])
        return self._converted[dtype]

    def _mirror(self, conjugates: bool) -> "Matrix":
        if not self._info.is_shell:
            return self._derive(lib.kry_mat_adjoint if conjugates else lib.kry_mat_transpose)
        owned = self._owned

        def forward(context: Handle, x: Handle, y: Handle) -> None:
            call(lib.kry_mat_mult_adjoint if conjugates else lib.kry_mat_mult_transpose, context, owned.handle, x, y)

        def transposed(context: Handle, x: Handle, y: Handle) -> None:
            product = functools.partial(call, lib.kry_mat_mult, context, owned.handle)
            if conjugates:
                apply_conjugated(product, context, x, y)
            else:
                product(x, y)

        return Matrix._of(
            create_shell(Shell(forward, transposed), self._columns, self._rows, self.dtype).guarded(owned)
        )

    @functools.cached_property
    def T(self) -> "Matrix":
        return self._mirror(conjugates=False)

    @functools.cached_property
    def H(self) -> "Matrix":
        return self._mirror(conjugates=True) if self.dtype.kind == "c" else self.T

    def _multiply(self, function: Callable[..., int], x: Any, source: Handle, target: Handle) -> Any:
        given = take(x, local_rows(source))
        matrix = self.astype(common_type(self.dtype, given.dtype))
        return transform(function, (matrix._owned,), [given], (source, target), matrix.dtype)

    def matvec(self, x: Any) -> Any:
        return self._multiply(lib.kry_mat_mult, x, self._columns, self._rows)

    def rmatvec(self, x: Any) -> Any:
        return self._multiply(lib.kry_mat_mult_adjoint, x, self._rows, self._columns)

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Matrix) and not _sparse.is_sparse(other):
            return self.matvec(other)
        right = Matrix(other)
        if self.shape[1] != right.shape[0]:
            raise ValueError(f"the shapes {self.shape} and {right.shape} cannot be multiplied")
        dtype = floating(self.dtype, right.dtype)
        return self.astype(dtype)._derive(lib.kry_mat_multiply, right.astype(dtype)._handle)

    def __rmatmul__(self, other: Any) -> Any:
        if _sparse.is_sparse(other):
            return Matrix(other) @ self
        if len(np.shape(other)) == 2:
            return (self.T @ (other.T if hasattr(other, "T") else np.transpose(other))).T
        return self._multiply(lib.kry_mat_mult_transpose, other, self._rows, self._columns)

    def diagonal(self) -> Vector:
        result = Vector._new(self._rows, (), self.dtype)
        with taking_turns(self._owned):
            call(lib.kry_mat_get_diagonal, current()._handle, self._handle, result._handle)
        return result

    def assemble(self) -> "Matrix":
        """An element operator with entries. A matrix that has them is returned as it is."""
        if not self._info.is_shell:
            return self
        if current()._recordings:
            raise StateError("a Matrix never changes, so it cannot be assembled inside a loop or another recording")
        return self._derive(lib.kry_mat_create_assembled)

    def tocsr(self) -> Any:
        """This rank's rows, as SciPy's."""
        from scipy.sparse import csr_array

        rows, entries = self.local_shape[0], self._info.local_entries
        arrays = np.empty(rows + 1, np.int64), np.empty(entries, np.int64), np.empty(entries, self.dtype)
        pointers = [ffi.from_buffer(array) for array in arrays]
        csr = ffi.new("kry_csr *", [*pointers, lib.KRY_MEMORY_HOST, 64, 0])
        call(lib.kry_mat_export_csr, current()._handle, self._handle, csr)
        return csr_array(arrays[::-1], shape=(rows, self.shape[1]))

    def save(self, path: "str | os.PathLike[str]") -> None:
        """As Matrix Market if the name ends in .mtx, and otherwise as PETSc's binary."""
        call(lib.kry_mat_save, current()._handle, self._handle, c_text(os.fsdecode(path)))


def common_type(own: DType, given: DType) -> DType:
    """Integers take the operator's type."""
    return floating(own, given) if given.kind in "fc" else own


def apply_conjugated(product: Callable[[Handle, Handle], None], context: Handle, x: Handle, y: Handle) -> None:
    """y = conj(product(conj(x)))"""
    conjugate = create("kry_vec", lib.kry_vec_duplicate, context, x)
    call(lib.kry_vec_copy, context, x, conjugate.handle)
    call(lib.kry_vec_conjugate, context, conjugate.handle)
    product(conjugate.handle, y)
    call(lib.kry_vec_conjugate, context, y)
