"""SciPy's solvers, by its arguments. Each returns (x, info), where x is of b's kind.

`info` is 0 if |b - A x| <= max(rtol |b|, atol), for the true residual. It is `maxiter` if that was reached, and after
a breakdown the negative number of PETSc's reason. M may also be the name of a preconditioner, such as "gamg".
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _sparse
from ._callbacks import Shell
from ._context import current
from ._foreign import NUMPY, Foreign
from ._library import DType, Handle, ask, call, floating, lib
from ._matrix import Matrix, create_shell, is_operator, type_of_operator, wrap_operator
from ._passing import Output, is_on_gpu, reading
from ._preconditioner import Preconditioner
from ._solver import Result, Solver
from ._vector import Vector, check_shape, column_count, wrap

Callback = Callable[[Any], object] | None


class System:
    """A, b and M in one type."""

    def __init__(self, A: Any, b: Any, M: Any) -> None:
        context = current()
        self.b = context._agreed(lambda: wrap(b))
        self.maker = (self.b.maker if isinstance(self.b, Foreign) else None) or NUMPY
        sources = [source if is_operator(source) else _sparse.inspect(source) for source in self._matrices(A, M)]
        types = [type_of_operator(source) if is_operator(source) else source.dtype for source in sources]
        # M's precision is its own affair.
        self.dtype = floating(types[0], self.b.dtype, *("F" for dtype in types[1:] if dtype.kind == "c"))
        with context._beside(is_on_gpu(self.b)):
            self.A, *inverse = (self._make(source, self.dtype) for source in sources)
        self.M = inverse[0] if inverse else "none" if M is None else M
        if self.A.shape[0] != self.A.shape[1]:
            raise ValueError(f"expected a square matrix, not the shape {self.A.shape}")
        context._agreed(self._check_b)

    @staticmethod
    def _matrices(A: Any, M: Any) -> list[Any]:
        return [A] if M is None or isinstance(M, str | Preconditioner) else [A, M]

    def _make(self, source: Any, dtype: DType) -> Matrix:
        if isinstance(source, Matrix):
            return source.astype(dtype)
        return Matrix._of(wrap_operator(source, dtype, self.maker) if is_operator(source) else source.make(dtype))

    def _check_b(self) -> None:
        check_shape(self.b.shape, self.A.local_shape[0])
        if column_count(self.b.shape) != 1:
            raise ValueError(f"b must have one column, not the shape {self.b.shape}; a Solver takes several")

    def solver(self, method: str, rtol: float, atol: float | None, iterations: int) -> Solver:
        if iterations < 1:
            raise ValueError("maxiter must be at least 1")
        with current()._beside(is_on_gpu(self.b)):
            return Solver(self.A, method, self.M, rtol=rtol, atol=atol or 0.0, maxiter=iterations)

    def watch(self, solver: Solver, callback: Callback) -> None:
        if callback is not None:
            solver._watch(lambda x: callback(x[:, 0]), self.maker)

    def solve(self, solver: Solver, x0: Any) -> Result:
        layout = self.A._rows
        with current()._beside(is_on_gpu(self.b)), reading(self.b, layout, self.dtype) as b:
            if isinstance(x0, str):
                x0 = self._first_guess(x0, b)
            return solver._start(b, Output(self.b, layout, self.dtype), x0).result()

    def _first_guess(self, name: str, b: Vector) -> Any:
        if name != "Mb":
            raise ValueError(f"x0 must be an array or 'Mb', not {name!r}")
        return self.built_inverse() @ b

    def built_inverse(self) -> Any:
        """M as an operator, also if it was given by name."""
        return Preconditioner(self.A, self.M) if isinstance(self.M, str) else self.M


def answer(result: Result, maxiter: int) -> tuple[Any, int]:
    info = 0 if result.converged else maxiter if result.reason_code == lib.KRY_DIVERGED_ITS else result.reason_code
    x = result.x
    if len(x.shape) == 2:
        x = x[:, 0]
    return x, info


def limit(maxiter: int | None, default: int) -> int:
    return max(default, 1) if maxiter is None else int(maxiter)


def run(
    method: str, system: System, x0: Any, rtol: float, atol: float, maxiter: int | None, callback: Callback
) -> tuple[Any, int]:
    maxiter = limit(maxiter, 10 * system.A.shape[0])
    solver = system.solver(method, rtol, atol, maxiter)
    system.watch(solver, callback)
    return answer(system.solve(solver, x0), maxiter)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    tol: float | None = None,
) -> tuple[Any, int]:
    """Conjugate gradients, for a Hermitian definite A. `tol` is the older name of `rtol`."""
    return run("cg", System(A, b, M), x0, rtol if tol is None else tol, atol, maxiter, callback)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    tol: float | None = None,
) -> tuple[Any, int]:
    """BiCGStab, for any square A. `tol` is the older name of `rtol`."""
    return run("bcgs", System(A, b, M), x0, rtol if tol is None else tol, atol, maxiter, callback)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
    tol: float | None = None,
) -> tuple[Any, int]:
    """Restarted GMRES, for any square A. `maxiter` counts cycles, but iterations with a "legacy" callback.

    A callback of the type "x" gets x after each cycle. The others get each iteration's relative residual norm, when
    the solve has ended.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"unknown callback_type {callback_type!r}")
    system = System(A, b, M)
    rows = system.A.shape[0]
    restart, maxiter = min(limit(restart, 20), max(rows, 1)), limit(maxiter, 10 * rows)
    if restart < 1:
        raise ValueError("restart must be at least 1")
    is_legacy = callback is not None and callback_type in (None, "legacy")
    solver = system.solver("gmres", rtol if tol is None else tol, atol, maxiter if is_legacy else maxiter * restart)
    solver._set(lib.kry_solver_set_restart, restart)
    if callback is None:
        return answer(system.solve(solver, x0), maxiter)

    if callback_type == "x":
        steps = itertools.count(1)
        system.watch(solver, lambda x: next(steps) % restart or callback(x))
    else:
        solver._keep_history()
    result = system.solve(solver, x0)
    x, info = answer(result, maxiter)
    if callback_type != "x":
        for norm in result.history[1:]:
            callback(norm / result.rhs_norm)
    elif result.iterations % restart:
        callback(x)
    return x, info


def shifted(A: Matrix, shift: float) -> Matrix:
    def product(context: Handle, x: Handle, y: Handle) -> None:
        call(lib.kry_mat_mult, context, A._handle, x, y)
        call(lib.kry_vec_axpy, context, lib.kry_real(-shift), x, y)

    return Matrix._of(create_shell(Shell(product, product), A._rows, A._columns, A.dtype).guarded(A._owned))


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
    tol: float | None = None,
) -> tuple[Any, int]:
    """MINRES for A - shift I, where A is Hermitian. Unlike SciPy's, it stops by the true residual."""
    system = System(A, b, M)
    if check and not system.A._info.is_shell:
        context = current()._handle
        size = ask("kry_mat_facts", lib.kry_mat_get_facts, context, system.A._handle).frobenius_norm
        if not ask("bool", lib.kry_mat_is_hermitian, context, system.A._handle, np.finfo(system.dtype).eps * size):
            raise ValueError("non-symmetric matrix")
    if shift:
        system.M = system.built_inverse()
        system.A = shifted(system.A, shift)
    maxiter = limit(maxiter, 5 * system.A.shape[0])
    solver = system.solver("minres", rtol if tol is None else tol, 0.0, maxiter)
    solver._set(lib.kry_solver_set_monitor, lib.KRY_MONITOR_RESIDUAL | lib.KRY_MONITOR_REASON if show else 0)
    system.watch(solver, callback)
    return answer(system.solve(solver, x0), maxiter)
