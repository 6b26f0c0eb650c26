"""Solvers that keep their set-up, and solves as futures."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._callbacks import HostTask
from ._context import current, running, wait_until
from ._foreign import NUMPY, Maker, pointer_to
from ._library import Handle, Owned, ask, c_text, call, create, ffi, lib, list_names, taking_turns, text_of
from ._matrix import Matrix, common_type
from ._passing import Output, as_vector, is_on_gpu, take
from ._preconditioner import Preconditioner, multiplying_by
from ._scalar import BOOL, Scalar
from ._vector import Vector, column_count, local_rows

MOST_ITERATIONS = 2**62


def methods() -> list[str]:
    return list_names(lib.kry_method_name)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a column's solve ended."""

    reason: str  # PETSc's name, such as CONVERGED_RTOL
    reason_code: int
    iterations: int
    residual_norm: float  # of b - A x, computed from x
    rhs_norm: float
    history: Any = field(repr=False)  # the residual norms, if the solver keeps them

    @property
    def converged(self) -> bool:
        return self.reason_code > 0


@dataclass(frozen=True, kw_only=True)
class Result(Outcome):
    """Of several columns it tells of the first that did not converge, or else of the slowest."""

    x: Any = field(repr=False)
    device: str
    columns: list[Outcome] = field(repr=False)


class Future:
    """A solve that has been started."""

    def __init__(self, owned: Owned, output: Output, solver: "Solver") -> None:
        self._owned, self._output, self._solver, self._keeps_history = owned, output, solver, solver._keeps_history
        self._is_recorded = bool(current()._recordings)
        self._result: Result | None = None
        self._lock, self._context = threading.Lock(), current()
        if not self._is_recorded:
            running[self] = None

    def _cancel_at_once(self) -> None:
        """Without the lock, which an interrupted wait may hold."""
        if self._owned.is_open:
            lib.kry_solve_cancel(self._owned.handle)

    @property
    def x(self) -> Any:
        """A Vector can be used at once. Any other kind of array waits. Neither says whether the solve converged."""
        return self._output.vector if self._output.array is None else self.result().x

    def has_converged(self) -> Scalar:
        """For each column, without waiting: so that a loop can stop at a solve that fails."""
        flags = Scalar._new(BOOL, column_count(self._output.vector.shape))
        with self._lock:
            if self._result is not None:
                values = np.array([column.converged for column in self._result.columns])
                with current()._outside_recordings() as context:
                    call(lib.kry_scalar_set_values, context, ffi.from_buffer(values), flags._owned.handle)
            else:
                call(lib.kry_solve_has_converged, current()._handle, self._owned.handle, flags._owned.handle)
        return flags

    def _poll(self) -> bool:
        return self._result is not None or bool(ask("bool", lib.kry_solve_poll, self._owned.handle))

    def _is_known_to_be_done(self) -> bool:
        """It never waits for the lock, since the caller may hold another future's, or this one's."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            return self._poll()
        finally:
            self._lock.release()

    def done(self) -> bool:
        with self._lock:
            return self._poll()

    def cancel(self) -> None:
        """It ends soon, with DIVERGED_USER and the x that it has reached."""
        with self._lock:
            if self._result is None:
                call(lib.kry_solve_cancel, self._owned.handle)

    def result(self, timeout: float | None = None) -> Result:
        """Waits. A solve that does not converge is no exception: see `converged`. One that has never run is."""
        wait_until(self.done, timeout)
        with self._lock:
            if self._is_recorded:  # it may run again
                return self._fetch()
            if self._result is None:
                self._result = self._fetch()
                call(lib.kry_solve_wait, self._owned.detach(), ffi.NULL)  # prints the monitors
                running.pop(self, None)
            return self._result

    def _history(self, column: int, iterations: int) -> Any:
        norms = np.empty(iterations + 1)
        where = self._owned.handle, column, len(norms), pointer_to(norms, "double")
        return norms[: ask("int64_t", lib.kry_solve_get_column_history, *where)]

    def _outcome(self, told: Handle) -> Outcome:
        return Outcome(
            reason=text_of(lib.kry_reason_name(told.reason)),
            reason_code=told.reason,
            iterations=told.iterations,
            residual_norm=told.residual_norm,
            rhs_norm=told.rhs_norm,
            history=self._history(told.column, told.iterations) if self._keeps_history else None,
        )

    def _fetch(self) -> Result:
        numbers = range(column_count(self._output.vector.shape))
        try:
            told = [ask("kry_solve_result", lib.kry_solve_get_column, self._owned.handle, number) for number in numbers]
        except Exception:
            self._solver._set(lib.kry_solver_forget_recycled)  # which the failure has marked
            raise
        columns = [self._outcome(column) for column in told]
        failed = [column for column in columns if not column.converged]
        worst = failed[0] if failed else max(columns, key=lambda column: column.iterations)
        device = text_of(lib.kry_device_name(told[0].device))
        return Result(**vars(worst), x=self._output.finish(), device=device, columns=columns)


class Solver:
    """Solves A x = b for one b after another, and keeps its preconditioner and what a method has learnt.

    `method` is one of `methods()`. `preconditioner` is one of `preconditioners()`, a `Preconditioner`, or an
    approximate inverse like SciPy's M. None picks what suits A. A named one is built from `P` if that is given.
    `null_space` has columns that span that of a singular Hermitian A; b's part in it is ignored, also in the result's
    norms. Further options have PETSc's names: `ksp_gmres_restart=50`, `ksp_precision="mixed"`.
    """

    def __init__(
        self,
        A: Any,
        method: str | None = None,
        preconditioner: Any = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int = 10_000,
        P: Any = None,
        null_space: Any = None,
        history: bool = False,
        **options: object,
    ) -> None:
        context, self._A = current(), Matrix(A)
        self._owned = create("kry_solver", lib.kry_solver_create, context._handle, self._A._handle)
        self._lock = threading.RLock()
        self._matrices: list[Owned] = []  # A and P
        self._behind_pc: list[Owned] = []  # those that a reused preconditioner was built from
        self._given_pc: list[Owned] = []
        self._prefix, self._unchecked = context._prefix_for(options), list(options)
        self._set(lib.kry_solver_set_prefix, c_text(self._prefix))
        self._set(lib.kry_solver_set_type, c_text(method))
        self._set(lib.kry_solver_set_tolerances, rtol, atol, min(int(maxiter), MOST_ITERATIONS))
        self._keep_history(history)
        self._set_preconditioner(preconditioner)
        self._set(lib.kry_solver_set_from_options)
        self.set_matrix(self._A, P, null_space=null_space)

    def _set(self, setter: Callable[..., int], *values: object) -> None:
        with self._lock:
            call(setter, self._owned.handle, *values)

    def _set_preconditioner(self, preconditioner: Any) -> None:
        if preconditioner is None or isinstance(preconditioner, str):
            self._set(lib.kry_solver_set_pc_type, c_text(preconditioner))
            return
        given = preconditioner if isinstance(preconditioner, Preconditioner) else Matrix(preconditioner, self._A.dtype)
        if given.shape != (self._A.shape[1],) * 2:
            raise ValueError(f"the preconditioner's shape {given.shape} does not suit the matrix's {self._A.shape}")
        if given.dtype.kind != self._A.dtype.kind:
            raise TypeError(f"the preconditioner is of {given.dtype}, but the system of {self._A.dtype}")
        self._pc = given, multiplying_by(given) if isinstance(given, Matrix) else given._owned
        self._set(lib.kry_solver_set_pc, self._pc[1].handle)
        self._given_pc = [self._pc[1]]

    def _turn(self) -> AbstractContextManager[None]:
        return taking_turns(*self._matrices, *self._behind_pc, *self._given_pc)

    def _keep_history(self, keeps: bool = True) -> None:
        self._set(lib.kry_solver_set_history, keeps)
        self._keeps_history = keeps

    def _watch(self, function: Callable[[Any], object], maker: Maker = NUMPY) -> None:
        self._watcher = ffi.new_handle(HostTask(function, maker))
        self._set(lib.kry_solver_set_watcher, lib.record_watcher, self._watcher)

    def set_matrix(self, A: Any, P: Any = None, *, null_space: Any = None) -> None:
        """Later solves are with this one, but for those that a graph has recorded already.

        A named preconditioner is built again, and a recycled space is kept. `P` and `null_space` are not.
        """
        matrix = Matrix(A)
        other = None if P is None else Matrix(P, matrix.dtype)
        basis = None
        if null_space is not None:
            basis = as_vector(take(null_space, matrix.local_shape[1]), matrix._columns, matrix.dtype)
        spanning = ffi.NULL if basis is None else basis._handle
        with self._lock:
            self._set(lib.kry_solver_set_matrices, matrix._handle, other._handle if other else ffi.NULL)
            self._behind_pc = (self._behind_pc or self._matrices) if lib.kry_solver_pc(self._owned.handle) else []
            self._A, self._matrices = matrix, [matrix._owned, (other or matrix)._owned]
            self._set(lib.kry_solver_set_null_space, spanning, spanning)

    def set_up(self) -> None:
        """Builds the preconditioner now, rather than in the first solve."""
        with self._lock, self._turn():
            self._set(lib.kry_solver_set_up)

    @property
    def method(self) -> str:
        self.set_up()
        return text_of(lib.kry_solver_type(self._owned.handle))

    @property
    def preconditioner(self) -> str:
        self.set_up()
        return text_of(lib.kry_solver_pc_type(self._owned.handle))

    def solve(self, b: Any, x0: Any = None, *, transpose: bool = False) -> Future:
        """Starts solving for each column of b, and returns. x is of b's kind. b and x0 may be changed at once."""
        context, dtype = current(), self._A.dtype
        source, target = (self._A._columns, self._A._rows) if transpose else (self._A._rows, self._A._columns)
        given = take(b, local_rows(source))
        if common_type(dtype, given.dtype) != dtype:
            raise TypeError(f"b is of {given.dtype}, but the solver of {dtype}; convert b, or the solver's matrix")
        with context._beside(is_on_gpu(given)):
            future = self._start(as_vector(given, source, dtype), Output(given, target, dtype), x0, transpose)
        context._warn_of_unread(self._prefix, self._unchecked)
        self._unchecked = []
        return future

    def _start(self, b: Vector, output: Output, x0: Any, transpose: bool = False) -> Future:
        context, x = current(), output.vector
        if x0 is not None:
            x[:] = take(x0, len(x))
        function = lib.kry_solve_transpose if transpose else lib.kry_solve
        with self._lock, self._turn():
            self._set(lib.kry_solver_set_initial_guess_nonzero, x0 is not None)
            handle = ask("kry_solve_handle", function, context._handle, self._owned.handle, b._handle, x._handle)
        if not context._recordings:
            context._tidy()
        return Future(Owned(handle, lib.kry_solve_destroy), output, self)
