"""Preconditioners."""

import functools
from collections.abc import Callable
from typing import Any

from ._callbacks import Shell
from ._context import current
from ._library import Handle, Owned, c_text, call, create, ffi, lib, list_names, taking_turns, text_of
from ._matrix import Matrix, Operator, apply_conjugated, common_type
from ._passing import take, transform


def preconditioners() -> list[str]:
    return list_names(lib.kry_pc_type_name)


class Preconditioner(Operator):
    """An approximate inverse of A, which `@` applies. It serves as SciPy's M.

    `kind` is one of `preconditioners()`, or None for what suits A. Options have PETSc's names: `pc_factor_levels=1`.
    """

    def __init__(self, A: Any, kind: str | None = None, **options: object) -> None:
        context, self._matrix = current(), Matrix(A)
        self._rows, self._columns, self.dtype = self._matrix._columns, self._matrix._rows, self._matrix.dtype
        prefix = context._prefix_for(options)
        arguments = context._handle, c_text(prefix), c_text(kind), self._matrix._handle
        with taking_turns(self._matrix._owned):
            self._owned = create("kry_pc", lib.kry_pc_create_prefixed, *arguments).guarded(self._matrix._owned)
        context._warn_of_unread(prefix, list(options))

    @property
    def kind(self) -> str:
        return text_of(lib.kry_pc_type(self._owned.handle))

    def __repr__(self) -> str:
        return f"<kryloom.Preconditioner {self.kind} of {self.shape} {self.dtype}>"

    def _apply(self, function: Callable[..., int], x: Any) -> Any:
        given = take(x, self.local_shape[1])
        dtype = common_type(self.dtype, given.dtype)
        if dtype.kind != self.dtype.kind:
            raise TypeError("a real preconditioner cannot take a complex vector; make it from A.astype(complex)")
        return transform(function, (self._owned,), [given], (self._columns, self._rows), dtype)

    def matvec(self, x: Any) -> Any:
        return self._apply(lib.kry_pc_apply, x)

    def rmatvec(self, x: Any) -> Any:
        return self._apply(apply_adjoint, x)


def apply_adjoint(context: Handle, pc: Handle, r: Handle, z: Handle) -> int:
    apply_conjugated(functools.partial(call, lib.kry_pc_apply_transpose, context, pc), context, r, z)
    return int(lib.KRY_OK)


def multiplying_by(inverse: Matrix) -> Owned:
    """The preconditioner that SciPy makes of its M."""

    def product(function: Callable[..., int]) -> Callable[[Handle, Handle, Handle], None]:
        return lambda context, r, z: call(function, context, inverse._handle, r, z)

    data = ffi.new_handle(Shell(product(lib.kry_mat_mult), product(lib.kry_mat_mult_transpose)))
    functions = ffi.new("kry_pc_shell *", [data, lib.record_forward, lib.record_transposed])
    return create("kry_pc", lib.kry_pc_create_shell, functions, keeps=data).guarded(inverse._owned)
