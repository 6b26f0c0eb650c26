"""Vectors."""

import functools
import re
import weakref
from collections.abc import Callable
from contextlib import closing
from typing import Any, Self

import numpy as np

from . import _dlpack, _scalar
from ._context import current, wait_until
from ._foreign import Foreign, Memory
from ._library import (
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
)
from ._loan import GpuArray, Loan, gpu_number, to_numpy
from ._scalar import Scalar, Tracked, is_number


def local_rows(layout: Handle) -> int:
    return int(lib.kry_layout_local_rows(layout))


def column_count(shape: tuple[int, ...]) -> int:
    return shape[1] if len(shape) == 2 else 1


def check_shape(shape: tuple[int, ...], rows: int | None = None) -> None:
    if len(shape) not in (1, 2):
        raise ValueError(f"a vector has 1 or 2 dimensions, not the shape {shape}")
    if column_count(shape) < 1:
        raise ValueError(f"a vector needs a column, not the shape {shape}")
    if rows is not None and shape[0] != rows:
        raise ValueError(f"expected {rows} rows, not the shape {shape}")


@functools.cache
def formula(text: str) -> Owned:
    return create("kry_formula", lib.kry_formula_create, c_text(text))


@functools.cache
def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)


WRITABLE_BUFFER = 1  # PyBUF_WRITABLE
NAMES = {name: c_text(name) for name in "abw"}


class Vector(Tracked):
    """One column or several, whose operations return at once and are fused. On several ranks each has its own rows.

    The array is copied. With `copy=False` the vector lies in it, and it must be left alone until `release`.
    """

    def __init__(self, array: Any, dtype: DType = None, *, copy: bool = True) -> None:
        if isinstance(array, Vector):
            if not copy:
                raise ValueError("a Vector cannot lie in another")
            self._become(array.astype(dtype or array.dtype))
            return
        given = current()._agreed(lambda: wrap(array))
        layout, wanted = current()._layout(given.shape[0]), floating(given.dtype if dtype is None else dtype)
        assert isinstance(given, Foreign)
        if not copy and not given.suits(wanted):
            raise ValueError(f"without a copy, the array must be aligned, contiguous by columns, and of {wanted}")
        self._become(copy_in(given, layout.handle, wanted) if copy else borrow(given.memory, layout.handle))

    def _become(self, other: "Vector") -> None:
        self.__dict__.update(other.__dict__)

    @classmethod
    def _of(cls, owned: Owned, shape: tuple[int, ...], dtype: DType, *, is_read_only: bool = False) -> Self:
        made = cls.__new__(cls)
        made._adopt(owned, shape, dtype, is_read_only)
        return made

    def _adopt(self, owned: Owned, shape: tuple[int, ...], dtype: DType, is_read_only: bool) -> None:
        self._owned, self._shape, self._dtype, self._is_read_only = owned, shape, dtype, is_read_only
        self._serial = next(_scalar.serials)
        self._loans: weakref.WeakSet[Loan] = weakref.WeakSet()

    @classmethod
    def _new(cls, layout: Handle, columns: tuple[int, ...], dtype: DType) -> Self:
        """`columns` is the end of its shape."""
        shape = (local_rows(layout), *columns)
        owned = create("kry_vec", lib.kry_vec_create, current()._handle, layout, TYPES[dtype], column_count(shape))
        return cls._of(owned, shape, dtype)

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...], dtype: DType = float) -> Self:
        shape = shape if isinstance(shape, tuple) else (shape,)
        check_shape(shape)
        layout = current()._layout(shape[0])
        made = cls._new(layout.handle, shape[1:], floating(dtype))
        made[:] = 0
        return made

    @property
    def shape(self) -> tuple[int, ...]:
        """Of this rank's rows."""
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<kryloom.Vector of {self.shape} {self.dtype}>"

    @property
    def _handle(self) -> Handle:
        self._note_use()
        if isinstance(self._owned.keeps, Vector):
            self._owned.keeps._handle  # noqa: B018 (a view is refused once its vector has been released)
        return self._owned.handle

    def _check_writable(self) -> None:
        if self._is_read_only:
            raise ValueError("this vector lies in a read-only array")

    @property
    def _layout(self) -> Handle:
        return lib.kry_vec_layout(self._owned.handle)

    # Reaching the entries.

    def _wait(self) -> None:
        context, handle = current()._handle, self._handle
        wait_until(lambda: bool(ask("bool", lib.kry_vec_poll, context, handle)))

    def _lend(self, *, on_gpu: bool, writes: bool) -> Loan:
        self._wait()
        if writes:
            self._check_writable()
        loan = Loan(self._owned, self.shape, on_gpu=on_gpu, writes=writes)
        self._loans.add(loan)
        return loan

    def numpy(self, *, writable: bool = False) -> Any:
        """Waits, and gives an array over the entries. While it lives no call may write them, nor use writable ones."""
        return to_numpy(self._lend(on_gpu=False, writes=writable))

    def cuda(self) -> GpuArray:
        """The same on the GPU. It is always writable, since few libraries know of anything else."""
        return GpuArray(self._lend(on_gpu=True, writes=True))

    def __array__(self, dtype: DType = None, copy: bool | None = None) -> Any:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __buffer__(self, flags: int) -> memoryview:
        return memoryview(self.numpy(writable=bool(flags & WRITABLE_BUFFER)))

    def __dlpack_device__(self) -> tuple[int, int]:
        self._wait()
        mask = ask("kry_offload_mask", lib.kry_vec_get_offload_mask, current()._handle, self._handle)
        return (_dlpack.CUDA, gpu_number()) if mask & lib.KRY_OFFLOAD_DEVICE else (_dlpack.CPU, 0)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        on_gpu = (dl_device or self.__dlpack_device__())[0] == _dlpack.CUDA
        given = self.copy() if copy else self
        if on_gpu:
            return given.cuda().__dlpack__()
        if max_version and (given._is_read_only or given._loans):
            return given.numpy().__dlpack__(max_version=max_version)
        return given.numpy(writable=True).__dlpack__()

    def release(self) -> None:
        """Ends the vector. One that lies in an array waits, and leaves its entries there."""
        if not self._owned.is_open:
            return
        if self._loans:
            raise StateError("an array over this vector's entries is still alive")
        memory = self._owned.keeps
        with closing(self._owned):
            if isinstance(memory, Memory):
                self._raise_failure(memory.on_gpu)

    def _raise_failure(self, on_gpu: bool) -> None:
        self._wait()
        context, array, stream = current()._handle, ffi.new("kry_array *"), ffi.new("kry_stream *")
        memory = lib.KRY_MEMORY_CUDA if on_gpu else lib.KRY_MEMORY_HOST
        call(lib.kry_vec_get_array, context, self._handle, memory, lib.KRY_READ, array, stream)
        call(lib.kry_vec_restore_array, context, self._handle, array)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    # Arithmetic.

    def astype(self, dtype: DType) -> "Vector":
        """Always a copy."""
        check_keeps_kind(self.dtype, floating(dtype))
        return self._convert(floating(dtype))

    def _convert(self, dtype: DType) -> "Vector":
        """A real type takes the real parts."""
        result = Vector._new(self._layout, self.shape[1:], dtype)
        call(lib.kry_vec_convert, current()._handle, self._handle, result._handle)
        return result

    def copy(self) -> "Vector":
        return self.astype(self.dtype)

    def _as(self, dtype: DType) -> "Vector":
        return self if self.dtype == dtype else self.astype(dtype)

    def _partner(self, other: Any) -> Any:
        """A number as it is, and anything else as a Vector of this shape."""
        if is_number(other):
            return other
        given = wrap(other, self.shape[0])
        if column_count(given.shape) != column_count(self.shape):
            raise ValueError(f"the shapes {self.shape} and {given.shape} differ")
        return given if isinstance(given, Vector) else copy_in(given, self._layout, floating(self.dtype, given.dtype))

    def _evaluate(self, text: str, other: Any = 0, *, in_place: bool = False) -> "Vector":
        """Of this as a, and the other as b."""
        other = self._partner(other)
        is_complex = is_number(other) and _scalar.dtype_of(other).kind == "c"
        dtype = floating(self.dtype, other.dtype if isinstance(other, Vector) else "F" if is_complex else "f")
        if in_place:
            self._check_writable()
            check_keeps_kind(dtype, self.dtype)
            dtype = self.dtype
        result = self if in_place else Vector._new(self._layout, self.shape[1:], dtype)
        if text == "a * b" and is_number(other):  # saves the CPU from spreading the number over a strip
            scaled = _scalar.operand(other), self._as(dtype)
            call(lib.kry_vec_axpby, current()._handle, scaled[0], scaled[1]._handle, lib.kry_real(0), result._handle)
            return result
        values = {name: value for name, value in [("a", self), ("b", other)] if name in words_of(text)}
        values = {name: value._as(dtype) if isinstance(value, Vector) else value for name, value in values.items()}
        bindings = [lib.kry_bind_vec(NAMES["w"], result._handle), *(bind(*item) for item in values.items())]
        call(lib.kry_formula_apply, current()._handle, formula(f"w = {text}").handle, len(bindings), bindings)
        return result

    def __getitem__(self, key: Any) -> "Vector":
        """`v[:, j]` and `v[:, i:j]` are views of columns. Rows are reached through `numpy`."""
        if key is Ellipsis or (isinstance(key, slice) and key == slice(None)):
            return self
        if not (isinstance(key, tuple) and len(key) == len(self.shape) == 2 and self[key[0]] is self):
            raise TypeError("a Vector is indexed by v[:], v[:, j] or v[:, i:j]; numpy() gives its rows")
        chosen: range | int = range(self.shape[1])[key[1]]
        if isinstance(chosen, range) and chosen.step != 1:
            raise IndexError("a view's columns must be adjacent")
        first, columns = (chosen.start, (len(chosen),)) if isinstance(chosen, range) else (chosen, ())
        shape = (self.shape[0], *columns)
        bounds = lib.kry_int(first), lib.kry_int(column_count(shape))
        owned = create("kry_vec", lib.kry_vec_columns_view, current()._handle, self._handle, *bounds, keeps=self)
        view = Vector._of(owned, shape, self.dtype, is_read_only=self._is_read_only)
        view._loans = self._loans
        return view

    def __setitem__(self, key: Any, value: Any) -> None:
        self[key]._evaluate("b", value, in_place=True)

    def __neg__(self) -> "Vector":
        return self._evaluate("-a")

    def conj(self) -> "Vector":
        return self._evaluate("conj(a)")

    def __add__(self, other: Any) -> "Vector":
        return self._evaluate("a + b", other)

    def __radd__(self, other: Any) -> "Vector":
        return self._evaluate("b + a", other)

    def __iadd__(self, other: Any) -> "Vector":
        return self._evaluate("a + b", other, in_place=True)

    def __sub__(self, other: Any) -> "Vector":
        return self._evaluate("a - b", other)

    def __rsub__(self, other: Any) -> "Vector":
        return self._evaluate("b - a", other)

    def __isub__(self, other: Any) -> "Vector":
        return self._evaluate("a - b", other, in_place=True)

    def __mul__(self, other: Any) -> "Vector":
        return self._evaluate("a * b", other)

    def __rmul__(self, other: Any) -> "Vector":
        return self._evaluate("a * b", other)

    def __imul__(self, other: Any) -> "Vector":
        return self._evaluate("a * b", other, in_place=True)

    def __truediv__(self, other: Any) -> "Vector":
        return self._evaluate("a / b", other)

    def __rtruediv__(self, other: Any) -> "Vector":
        return self._evaluate("b / a", other)

    def __itruediv__(self, other: Any) -> "Vector":
        return self._evaluate("a / b", other, in_place=True)

    def _reduce(self, function: Callable[..., int], is_complex: bool, *others: "Vector") -> Scalar:
        result = Scalar._new(_scalar.COMPLEX if is_complex else _scalar.REAL, column_count(self.shape))
        call(function, current()._handle, self._handle, *(other._handle for other in others), result._owned.handle)
        return result

    def _dot(self, function: Callable[..., int], other: Any) -> Scalar:
        if is_number(other):
            raise TypeError("a dot product is of two vectors")
        other = self._partner(other)
        dtype = floating(self.dtype, other.dtype)
        return self._as(dtype)._reduce(function, dtype.kind == "c", other._as(dtype))

    def vdot(self, other: Any) -> Scalar:
        """The inner product of each column, which conjugates this vector."""
        return self._dot(lib.kry_vec_dot, other)

    def dot(self, other: Any) -> Scalar:
        """The same without conjugating, as in NumPy."""
        return self._dot(lib.kry_vec_tdot, other)

    def __matmul__(self, other: Any) -> Any:
        return self.dot(other) if len(self.shape) == 1 and len(getattr(other, "shape", ())) == 1 else NotImplemented

    __rmatmul__ = __matmul__

    def __abs__(self) -> "Vector":
        return self._evaluate("abs(a)")._convert(np.finfo(self.dtype).dtype)

    def __eq__(self, other: object) -> bool:
        raise TypeError("Vectors cannot be compared; take the norm of their difference, or compare their numpy()")

    def __bool__(self) -> bool:
        raise TypeError("a Vector is neither true nor false")

    def norm(self) -> Scalar:
        """The 2-norm of each column."""
        return self._reduce(lib.kry_vec_norm, False)

    def sum(self) -> Scalar:
        return self._reduce(lib.kry_vec_sum, self.dtype.kind == "c")


def bind(name: str, value: Any) -> Handle:
    if isinstance(value, Vector):
        return lib.kry_bind_vec(NAMES[name], value._handle)
    return lib.kry_bind_scalar(NAMES[name], _scalar.operand(value))


def wrap(array: Any, rows: int | None = None) -> Vector | Foreign:
    given = array if isinstance(array, Vector | Foreign) else Foreign(array)
    check_shape(given.shape, rows)
    return given


def over(memory: Memory, layout: Handle, ownership: int) -> Owned:
    context = current()
    if context._recordings:
        raise StateError("inside a loop or another recording, vectors must be kryloom.Vectors that were made before it")
    memory.follow_producer(context._handle)
    arrays = (ffi.NULL, memory.pointer) if memory.on_gpu else (memory.pointer, ffi.NULL)
    contents = TYPES[memory.dtype], column_count(memory.shape), *arrays, memory.column_stride(), ownership
    keeps = memory if ownership == lib.KRY_BORROW else None
    return create("kry_vec", lib.kry_vec_create_with_arrays, context._handle, layout, *contents, keeps=keeps)


def borrow(memory: Memory, layout: Handle) -> Vector:
    return Vector._of(
        over(memory, layout, lib.KRY_BORROW), memory.shape, memory.dtype, is_read_only=memory.is_read_only
    )


def copy_in(given: Foreign, layout: Handle, dtype: DType) -> Vector:
    memory = given.by_columns(dtype)
    made = Vector._of(over(memory, layout, lib.KRY_COPY), memory.shape, dtype)
    if memory.on_gpu:
        made._wait()  # the producer may reuse the memory on another stream
    return made
