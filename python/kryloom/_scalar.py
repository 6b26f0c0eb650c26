"""Numbers that live in the graph."""

import itertools
import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ._context import current, wait_until
from ._library import TYPES, DType, Handle, Owned, ask, call, create, ffi, lib

BY_WIDTH: list[DType] = [np.dtype(kind) for kind in (bool, np.int64, float, complex)]
BOOL, INT, REAL, COMPLEX = BY_WIDTH

serials = itertools.count()


class Tracked:
    """A value whose uses a recording notes, to see whether its name is bound anew there."""

    __array_ufunc__ = None  # NumPy then leaves its operators to this
    _serial: int
    _owned: Owned

    def copy(self) -> Any:
        raise NotImplementedError

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    def _note_use(self) -> None:
        for recording in current()._recordings:
            recording._names.note_use(self)


def is_number(value: object) -> bool:
    return isinstance(value, Scalar | numbers.Complex | np.bool_)


def dtype_of(value: Any) -> DType:
    if isinstance(value, Scalar):
        return value.dtype
    kinds: list[Any] = [bool | np.bool_, numbers.Integral, numbers.Real, numbers.Complex]
    for kind, dtype in zip(kinds, BY_WIDTH, strict=True):
        if isinstance(value, kind):
            return dtype
    raise TypeError(f"expected a number or a Scalar, not {type(value).__name__}")


def operand(value: Any) -> Handle:
    if isinstance(value, Scalar):
        value._note_use()
        return value._owned.handle
    dtype = dtype_of(value)
    if dtype == COMPLEX:
        return lib.kry_complex(value.real, value.imag)
    if dtype == REAL:
        return lib.kry_real(float(value))
    return lib.kry_int(int(value)) if dtype == INT else lib.kry_bool(bool(value))


def compute(function: Callable[..., int], dtype: DType, *inputs: Any) -> "Scalar":
    width = max(value._width if isinstance(value, Scalar) else 1 for value in inputs)
    result = Scalar._new(dtype, width)
    call(function, current()._handle, *map(operand, inputs), result._owned.handle)
    return result


def arithmetic(function: Callable[..., int], left: Any, right: Any, narrowest: DType = INT) -> Any:
    if not is_number(left) or not is_number(right):
        return NotImplemented
    return compute(function, max(dtype_of(left), dtype_of(right), narrowest, key=BY_WIDTH.index), left, right)


def test(function: Callable[..., int], left: Any, right: Any) -> Any:
    return compute(function, BOOL, left, right) if is_number(left) and is_number(right) else NotImplemented


class Scalar(Tracked):
    """A number that may not have been computed yet, or one for each column of a vector.

    Arithmetic and comparisons return at once. `float`, `bool` and `item` wait. `s[...] = value` changes it in place.
    """

    def __init__(self, value: Any = 0.0) -> None:
        """An integer gives a real Scalar, which can later hold any real number."""
        self._allocate(REAL if dtype_of(value) == INT else dtype_of(value), getattr(value, "_width", 1))
        self[...] = value

    def _allocate(self, dtype: DType, width: int) -> None:
        self._dtype, self._width, self._serial = dtype, width, next(serials)
        self._owned = create("kry_scalar", lib.kry_scalar_create_dense, current()._handle, TYPES[dtype], 1, width)

    @classmethod
    def _new(cls, dtype: DType, width: int = 1) -> Self:
        made = cls.__new__(cls)
        made._allocate(dtype, width)
        return made

    @property
    def dtype(self) -> DType:
        return self._dtype

    def __setitem__(self, key: Any, value: Any) -> None:
        if key is not Ellipsis:
            raise IndexError("a Scalar is set as a whole, by s[...] = value")
        call(lib.kry_scalar_copy, current()._handle, operand(value), operand(self))

    def numpy(self) -> Any:
        """Waits, and gives an entry for each column."""
        context, values = current()._handle, np.empty(self._width, self.dtype)
        wait_until(lambda: bool(ask("bool", lib.kry_scalar_poll, context, self._owned.handle)))
        call(lib.kry_scalar_get_values, context, self._owned.handle, ffi.from_buffer(values))
        return values

    def item(self) -> Any:
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        if current()._recordings:
            raise TypeError("a Scalar has no value while it is recorded: use loop.break_if or kryloom.when, not if")
        return bool(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification)

    def __repr__(self) -> str:
        return f"<kryloom.Scalar of {self.dtype}>"

    def copy(self) -> "Scalar":
        return compute(lib.kry_scalar_copy, self.dtype, self)

    def conj(self) -> "Scalar":
        return compute(lib.kry_scalar_conj, self.dtype, self)

    def sqrt(self) -> "Scalar":
        return compute(lib.kry_scalar_sqrt, REAL, self)

    @property
    def real(self) -> "Scalar":
        return compute(lib.kry_scalar_real_part, REAL, self)

    def is_finite(self) -> "Scalar":
        return compute(lib.kry_scalar_is_finite, BOOL, self)

    def any(self) -> "Scalar":
        result = Scalar._new(BOOL)
        call(lib.kry_scalar_any, current()._handle, operand(self), result._owned.handle)
        return result

    def all(self) -> "Scalar":
        return ~(~self).any()

    def __neg__(self) -> "Scalar":
        return compute(lib.kry_scalar_neg, INT if self.dtype == BOOL else self.dtype, self)

    def __abs__(self) -> "Scalar":
        return compute(lib.kry_scalar_abs, REAL if self.dtype == COMPLEX else self.dtype, self)

    def __invert__(self) -> "Scalar":
        return compute(lib.kry_scalar_not, BOOL, self)

    def __pow__(self, exponent: float) -> Any:
        if exponent not in (2, 0.5):
            raise ValueError("a Scalar has only the powers 2 and 0.5")
        return self * self if exponent == 2 else self.sqrt()

    def __add__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_add, self, other)

    def __radd__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_add, other, self)

    def __iadd__(self, other: Any) -> Self:
        self[...] = self + other
        return self

    def __sub__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_sub, self, other)

    def __rsub__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_sub, other, self)

    def __isub__(self, other: Any) -> Self:
        self[...] = self - other
        return self

    def __mul__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_mul, self, other)

    def __rmul__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_mul, other, self)

    def __imul__(self, other: Any) -> Self:
        self[...] = self * other
        return self

    def __truediv__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_div, self, other, REAL)

    def __rtruediv__(self, other: Any) -> Any:
        return arithmetic(lib.kry_scalar_div, other, self, REAL)

    def __itruediv__(self, other: Any) -> Self:
        self[...] = self / other
        return self

    def __lt__(self, other: Any) -> Any:
        return test(lib.kry_scalar_less, self, other)

    def __le__(self, other: Any) -> Any:
        return test(lib.kry_scalar_less_equal, self, other)

    def __gt__(self, other: Any) -> Any:
        return test(lib.kry_scalar_less, other, self)

    def __ge__(self, other: Any) -> Any:
        return test(lib.kry_scalar_less_equal, other, self)

    def __eq__(self, other: Any) -> Any:
        return test(lib.kry_scalar_equal, self, other)

    def __and__(self, other: Any) -> Any:
        return test(lib.kry_scalar_and, self, other)

    def __or__(self, other: Any) -> Any:
        return test(lib.kry_scalar_or, self, other)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other) if is_number(other) else NotImplemented

    __rand__, __ror__ = __and__, __or__
