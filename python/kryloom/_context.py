"""Contexts, the library's start and end, and waiting in a way that Ctrl-C can end."""

import atexit
import math
import os
import sys
import threading
import time
import warnings
import weakref
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import numpy as np

from ._library import (
    DType,
    Handle,
    Owned,
    StateError,
    ask,
    c_text,
    call,
    check,
    create,
    ffi,
    lib,
    list_names,
    process,
    text_of,
)

T = TypeVar("T")

SECONDS_OF_SPINNING = 3e-4
LONGEST_SLEEP = 0.01
SLEEPS_IN_A_WAIT = 50  # so that a wait ends at most 2% late
MOST_LAUNCHES = 1024  # that a context can be ahead by


def version_of_mpi4pys_mpi() -> Handle:
    return c_text(sys.modules["mpi4py.MPI"].Get_library_version().rstrip("\0"))


class Root:
    """A communicator's context, which only has children, and lasts until the interpreter ends."""

    def __init__(self, comm: Any, arguments: Sequence[str]) -> None:
        words = [c_text(word) for word in ["python", *arguments]]
        start = (lib.start_alone,) if comm is None else (lib.start_on, comm.py2f(), version_of_mpi4pys_mpi())
        self.handle = ask("kry_context", start[0], len(words), ffi.new("char *[]", words), *start[1:])
        self.prefixes: dict[tuple[tuple[str, str], ...], str] = {}
        process.has_started = True


class Roots:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.all: list[Root] = []
        self.default: Root | None = None
        self.arguments: list[str] = []
        self.key: int | None = None  # of the attribute by which a communicator keeps its root

    def make(self, comm: Any) -> Root:
        self.all.append(Root(comm, self.arguments))
        return self.all[-1]

    def of(self, comm: Any) -> Root:
        if comm is None:
            self.default = self.default or self.make(None)
            return self.default
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
            raise TypeError(f"comm must be an intracommunicator of mpi4py's, not {comm!r}")
        if self.key is None:
            self.key = mpi.Comm.Create_keyval()
        if comm.Get_attr(self.key) is None:
            comm.Set_attr(self.key, self.make(comm))
        root: Root = comm.Get_attr(self.key)
        return root


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.default: Context | None = None
        self.entered: list[Context] = []


roots = Roots()
thread = ThreadState()
# Futures, oldest first; to drop one that has not ended would mean waiting for it.
running: OrderedDict[Any, None] = OrderedDict()
orphans: set[object] = set()  # Python functions that the work of ended contexts may yet call
contexts: "weakref.WeakSet[Context]" = weakref.WeakSet()


class Context:
    """Where calls run, inside `with context:`. Each thread has one of its own to begin with.

    With an mpi4py communicator its objects are divided over the ranks by rows, and making it is collective. Without,
    it has the ranks of the current context. `device` is "auto", "cpu", "cuda" or one of `resources()`.
    """

    def __init__(self, comm: Any = None, *, device: str | None = None, priority: int = 0) -> None:
        process.check_usable()
        with roots.lock:
            self._root: Root = thread.entered[-1]._root if comm is None and thread.entered else roots.of(comm)
            if device is None:
                self._owned = create("kry_context", lib.kry_context_create, self._root.handle)
            else:
                self._owned = create("kry_context", lib.kry_context_create_on, self._root.handle, c_text(device))
        call(lib.kry_context_set_priority, self._handle, priority)
        self._in_use = threading.RLock()
        self._recordings: list[Any] = []
        self._tickets: deque[int] = deque(maxlen=MOST_LAUNCHES)
        self._kept: set[object] = set()  # Python functions that its work may yet call
        contexts.add(self)

    @property
    def _handle(self) -> Handle:
        return self._owned.handle

    def _is_automatic(self) -> bool:
        return bool(lib.kry_context_device(self._handle) == lib.KRY_DEVICE_AUTO)

    @property
    def rank(self) -> int:
        return int(lib.kry_context_rank(self._handle))

    @property
    def ranks(self) -> int:
        return int(lib.kry_context_ranks(self._handle))

    def __enter__(self) -> Self:
        if any(context and context._recordings for context in [thread.default, *thread.entered]):
            raise StateError("the context cannot change inside a loop or another recording")
        if not self._in_use.acquire(blocking=False):
            raise StateError("another thread is using this context")
        thread.entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        thread.entered.pop()
        self._in_use.release()

    def __del__(self, orphans: set[object] = orphans) -> None:
        if getattr(self, "_kept", None) and not process.why_unusable and not self._is_idle():
            orphans |= self._kept

    def _cancel(self) -> None:
        for ticket in self._tickets:
            lib.kry_cancel(ticket)
        for future in list(running):
            if future._context is self:
                future._cancel_at_once()

    def _is_idle(self) -> bool:
        call(lib.kry_context_flush, self._handle)
        return bool(ask("bool", lib.kry_context_query_idle, self._handle))

    def _tidy(self) -> None:
        while (future := oldest_running()) and future._is_known_to_be_done():
            running.pop(future, None)
        if self._kept and not self._recordings and self._is_idle():
            self._kept.clear()
        while process.put_off:
            process.put_off.pop()()

    @contextmanager
    def _outside_recordings(self) -> Iterator[Handle]:
        """For a value that is needed even if they never run."""
        owned = create("kry_context", lib.kry_context_create, self._handle) if self._recordings else self._owned
        yield owned.handle
        call(lib.kry_context_flush, owned.handle)

    def _layout(self, local_rows: int) -> Owned:
        return create("kry_layout", lib.kry_layout_create_local, self._handle, local_rows)

    def _check_alike(self, dtype: DType, columns: int) -> None:
        """A layout of that many rows tells each rank the others' numbers."""
        layout = self._layout(zlib.crc32(f"{dtype} {columns}".encode()) >> 2)
        if len(set(np.diff(list(lib.kry_layout_ranges(layout.handle)[0 : self.ranks + 1])))) > 1:
            raise ValueError(f"the ranks' arrays differ in their type or columns; this one has {columns} of {dtype}")

    def _agreed(self, action: Callable[[], T]) -> T:
        """If it fails on one rank, all raise, so that none is left waiting. So they do if it gives unlike arrays."""
        if self.ranks == 1 or self._recordings:
            return action()
        try:
            result = action()
        except Exception as error:
            lib.kry_context_agree(self._handle, lib.kry_error(lib.KRY_ERR_ARGUMENT, b"%s", c_text(ascii(error))))
            raise
        call(lib.kry_context_agree, self._handle, lib.KRY_OK)
        if hasattr(result, "dtype") and hasattr(result, "shape"):
            self._check_alike(result.dtype, math.prod(result.shape[1:]))
        return result

    @contextmanager
    def _beside(self, on_gpu: bool) -> Iterator[None]:
        """Work on the caller's GPU arrays stays there, unless a device was named."""
        moves = on_gpu and self._is_automatic()
        if moves:
            call(lib.kry_context_set_device, self._handle, lib.KRY_DEVICE_CUDA)
        try:
            yield
        finally:
            if moves:
                call(lib.kry_context_set_device, self._handle, lib.KRY_DEVICE_AUTO)

    def _prefix_for(self, options: dict[str, object]) -> str:
        """Sets the options under a prefix, which equal ones share, since the library never forgets any."""
        words = tuple((name, option_text(value)) for name, value in options.items())
        with roots.lock:
            if words not in self._root.prefixes:
                prefix = f"py{len(self._root.prefixes)}_"
                for name, value in [(c_text(f"-{prefix}{name}"), c_text(value)) for name, value in words]:
                    call(lib.kry_options_set, self._handle, name, value)
                self._root.prefixes[words] = prefix
            return self._root.prefixes[words]

    def _warn_of_unread(self, prefix: str, names: list[str]) -> None:
        unread = [name for name in names if not lib.kry_options_was_read(self._handle, c_text(f"-{prefix}{name}"))]
        if unread:
            warnings.warn(f"these options are misspelt, or had no use: {', '.join(unread)}", stacklevel=3)


def oldest_running() -> Any:
    """Or None, also if another thread changes `running` just then: tidying can wait for the next call."""
    try:
        return next(iter(running), None)
    except RuntimeError:
        return None


def option_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def current() -> Context:
    process.check_usable()
    if thread.entered:
        return thread.entered[-1]
    thread.default = thread.default or Context()
    return thread.default


def init(
    comm: Any = None, *, device: str | None = None, threads: int | None = None, options: Sequence[str] = ()
) -> None:
    """Sets the process's defaults, before any other call. Without it each process works alone, even under mpirun.

    `options` are words as on the command line, such as ["-log_view"].
    """
    process.check_usable()
    with roots.lock:
        if roots.all:
            raise StateError("kryloom.init must come before any other call, and only once")
        roots.arguments = options.split() if isinstance(options, str) else list(options)
        roots.arguments += [] if device is None else ["-kry_device", device]
        roots.arguments += [] if threads is None else ["-kry_threads", str(threads)]
        try:
            roots.default = roots.of(comm)
        except Exception:
            roots.arguments = []
            raise


def resources() -> list[str]:
    """The back ends of this build."""
    return list_names(lib.kry_resource_name)


def wait_until(has_ended: Callable[[], bool], timeout: float | None = None) -> None:
    """Ctrl-C cancels the solves and loops that the context has started."""
    context, began = current(), time.perf_counter()
    try:
        while not has_ended():
            waited = time.perf_counter() - began
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"it has not ended after {timeout} s")
            if waited < SECONDS_OF_SPINNING:
                os.sched_yield()
            else:
                time.sleep(min(waited / SLEEPS_IN_A_WAIT, LONGEST_SLEEP))
    except (KeyboardInterrupt, SystemExit):
        context._cancel()
        raise
    context._tidy()


def synchronize() -> None:
    """Waits for the current context's work, and raises the first failure in it."""
    wait_until(current()._is_idle)
    status = lib.kry_context_synchronize(current()._handle)
    if status != lib.KRY_ERR_CALLBACK or threading.get_ident() in process.raised:  # or else it has been raised
        check(status)


@atexit.register
def finalize() -> None:
    if process.why_unusable or not roots.all:
        return
    process.why_unusable = "the interpreter is ending"
    # Other ranks may need what is still running. A rank that has failed must not wait for them.
    if any(lib.kry_context_ranks(root.handle) > 1 for root in roots.all):
        if hasattr(sys, "last_value"):
            return
    else:
        for context in list(contexts):
            context._cancel()
    while process.calls:
        time.sleep(LONGEST_SLEEP)
    for root in reversed(roots.all):
        if lib.kry_finalize(root.handle) not in (lib.KRY_OK, lib.KRY_ERR_CALLBACK):
            warnings.warn(f"Kryloom ended with a failure: {text_of(lib.kry_error_message())}", stacklevel=1)
