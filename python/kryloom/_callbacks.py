"""Python functions that the library calls: while it records, and as tasks."""

import itertools
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._context import current
from ._foreign import Maker
from ._library import Handle, c_text, call, ffi, lib, process
from ._loan import AsNumPy, describe_lent

Product = Callable[[Handle, Handle, Handle], None]  # records y from x, on a context


def guarded(recorder: int, action: Callable[[], object]) -> int:
    """An exception becomes a status, and is raised again where that thread sees the status."""
    try:
        action()
    except BaseException as error:
        process.raised[recorder] = error
        return int(lib.kry_error(lib.KRY_ERR_CALLBACK, b"a Python function raised %s", c_text(type(error).__name__)))
    return int(lib.KRY_OK)


@dataclass
class Shell:
    """What a shell matrix or preconditioner does."""

    forward: Product
    transposed: Product


@ffi.def_extern()  # type: ignore[untyped-decorator]
def record_forward(context: Handle, shell: Handle, x: Handle, y: Handle) -> int:
    return guarded(threading.get_ident(), lambda: ffi.from_handle(shell).forward(context, x, y))


@ffi.def_extern()  # type: ignore[untyped-decorator]
def record_transposed(context: Handle, shell: Handle, x: Handle, y: Handle) -> int:
    return guarded(threading.get_ident(), lambda: ffi.from_handle(shell).transposed(context, x, y))


@ffi.def_extern()  # type: ignore[untyped-decorator]
def record_watcher(context: Handle, task: Handle, x: Handle) -> int:
    return guarded(threading.get_ident(), lambda: ffi.from_handle(task).record(context, x))


def on_own_thread(function: Callable[..., None], *arguments: object) -> None:
    """A worker may not call the library, and the user's function might. A pool would end with the main thread."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            function(*arguments)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, name="kryloom", daemon=True).start()
    outcome.result()


tasks: "weakref.WeakValueDictionary[int, HostTask]" = weakref.WeakValueDictionary()
keys = itertools.count()


class HostTask:
    """Calls a function of a copy of x, by columns, whose NumPy result is y if there is one."""

    def __init__(self, function: Callable[[Any], Any], maker: Maker) -> None:
        self.function, self.maker, self.key = function, maker, next(keys)
        tasks[self.key] = self

    def record(self, context: Handle, x: Handle, y: Handle = None) -> None:
        current()._kept.add(self)
        accesses = [lib.kry_access_vec(lib.KRY_READ, x), *([lib.kry_access_vec(lib.KRY_WRITE, y)] if y else [])]
        argument = ffi.new("uint64_t[]", [self.key, threading.get_ident(), len(accesses)])
        fields = {"host": lib.run_host_task, "argument": argument, "argument_size": ffi.sizeof(argument)}
        flags = lib.KRY_TASK_CALLS_MPI if lib.kry_layout_ranks(lib.kry_vec_layout(x)) > 1 else 0
        call(
            lib.kry_task,
            context,
            ffi.new("kry_task_description *", {**fields, "flags": flags}),
            len(accesses),
            accesses,
        )

    def run(self, x: Any, y: Any = None) -> None:
        result = self.function(self.maker.convert(x, x.dtype))
        if y is None:
            return
        if result.shape != y.shape:
            raise ValueError(f"an operator gave {len(result)} rows, not {len(y)}")
        np.copyto(y, result, casting="same_kind")


@ffi.def_extern()  # type: ignore[untyped-decorator]
def run_host_task(arrays: Handle, argument: Handle) -> int:
    key, recorder, count = ffi.cast("uint64_t *", argument)[0:3]

    def hand_over() -> None:
        views = [describe_lent(array, (array.rows, array.columns), True) for array in arrays[0:count]]
        on_own_thread(tasks[key].run, *(np.asarray(AsNumPy(view)) for view in views))

    process.busy_workers.add(threading.get_ident())
    try:
        return guarded(recorder, hand_over)
    finally:
        process.busy_workers.discard(threading.get_ident())


def shell_of(operator: Any, maker: Maker) -> Shell:
    """For SciPy's LinearOperator, or anything else with matvec."""

    def by_columns(product: Callable[[Any], Any], x: Any) -> Any:
        columns = [np.asarray(maker.to_numpy(product(x[:, k]))).reshape(-1) for k in range(x.shape[1])]
        return np.stack(columns, axis=1)

    forward = HostTask(lambda x: by_columns(operator.matvec, x), maker)
    transposed = HostTask(lambda x: by_columns(operator.rmatvec, x.conj()).conj(), maker)
    return Shell(forward.record, transposed.record)
