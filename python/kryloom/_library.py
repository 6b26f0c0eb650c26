"""Calling the C library: its errors as exceptions, its types, and the lives of its objects."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import numpy as np

from . import _bindings  # type: ignore[attr-defined]

ffi: Any = _bindings.ffi
lib: Any = _bindings.lib

Handle: TypeAlias = Any  # cffi's value of a C type
DType: TypeAlias = Any  # NumPy's

TYPES = {
    np.dtype(np.float32): lib.KRY_F32,
    np.dtype(np.float64): lib.KRY_F64,
    np.dtype(np.complex64): lib.KRY_C32,
    np.dtype(np.complex128): lib.KRY_C64,
    np.dtype(np.int64): lib.KRY_INT,
    np.dtype(np.bool_): lib.KRY_BOOL,
}
DTYPES: dict[int, DType] = {number: dtype for dtype, number in TYPES.items()}


class Error(Exception):
    """Any failure of the library's."""


class ArgumentError(Error, ValueError):
    """An argument or an option is wrong."""


class StateError(Error, RuntimeError):
    """The call is not allowed here, as a read inside a loop is not."""


class OutOfMemoryError(Error, MemoryError):
    """The host's memory or the GPU's ran out."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class FormatError(Error, ValueError):
    """A file's contents are wrong."""


class UnsupportedError(Error, ValueError):
    """It is beyond what the library does, or past a stated limit."""


class DeviceError(Error, RuntimeError):
    """There is no GPU, or CUDA failed."""


class PreconditionerError(Error, ArithmeticError):
    """The preconditioner cannot be built from this matrix."""


EXCEPTIONS: dict[int, type[Error]] = {
    lib.KRY_ERR_ARGUMENT: ArgumentError,
    lib.KRY_ERR_STATE: StateError,
    lib.KRY_ERR_MEMORY: OutOfMemoryError,
    lib.KRY_ERR_FILE: FileError,
    lib.KRY_ERR_FORMAT: FormatError,
    lib.KRY_ERR_UNSUPPORTED: UnsupportedError,
    lib.KRY_ERR_DEVICE: DeviceError,
    lib.KRY_ERR_PRECONDITIONER: PreconditionerError,
}


class Process:
    """What all threads share."""

    def __init__(self) -> None:
        self.has_started = False
        self.why_unusable = ""
        self.calls: list[None] = []  # an item for each that is under way
        self.busy_workers: set[int] = set()  # the library's threads that are running Python
        self.put_off: list[Callable[[], object]] = []
        self.raised: dict[int, BaseException] = {}  # by a callback, for the thread that recorded it

    def note_fork(self) -> None:
        if self.has_started:
            self.why_unusable = "Kryloom's threads do not survive a fork; start processes with 'spawn' or 'forkserver'"

    def check_usable(self) -> None:
        if self.why_unusable:
            raise StateError(self.why_unusable)


process = Process()
os.register_at_fork(after_in_child=process.note_fork)


def text_of(pointer: Handle) -> str:
    return str(ffi.string(pointer).decode(errors="replace"))


def c_text(text: str | None) -> Handle:
    if text is None:
        return ffi.NULL
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character")
    return ffi.new("char[]", os.fsencode(text))


def list_names(name_of: Callable[[int], Handle]) -> list[str]:
    return [text_of(name) for name in itertools.takewhile(bool, map(name_of, itertools.count()))]


def version() -> str:
    return text_of(lib.kry_version())


def check(status: int) -> None:
    if status == lib.KRY_ERR_CALLBACK and process.raised:
        raise process.raised.pop(threading.get_ident(), None) or process.raised.popitem()[1]
    if status != lib.KRY_OK:
        raise EXCEPTIONS.get(status, Error)(text_of(lib.kry_error_message()))


def call(function: Callable[..., int], *arguments: object) -> None:
    """cffi lets go of the GIL meanwhile."""
    try:
        process.calls.append(None)
        process.check_usable()
        status = function(*arguments)
    finally:
        process.calls.pop()
    check(status)


def ask(kind: str, function: Callable[..., int], *arguments: object) -> Handle:
    """For a function whose last argument receives its result."""
    place = ffi.new(kind + " *")
    call(function, *arguments, place)
    return place[0]


class Owned:
    """A C object, which is destroyed with this. `keeps` is whatever it points to, and `locks` guard its work space."""

    __slots__ = ("_destroy", "_handle", "keeps", "locks")

    def __init__(self, handle: Handle, destroy: Callable[[Handle], object], keeps: object = None) -> None:
        self._handle, self._destroy, self.keeps = handle, destroy, keeps
        self.locks: frozenset[threading.RLock] = frozenset()

    def guarded(self, *parts: "Owned") -> "Owned":
        """Says that it has work space, and uses that of its parts."""
        self.locks = frozenset([threading.RLock()]).union(*(part.locks for part in parts))
        return self

    @property
    def handle(self) -> Handle:
        if self._handle is None:
            raise StateError("this object has been released")
        return self._handle

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    def detach(self) -> Handle:
        handle, self._handle = self._handle, None
        return handle

    def close(self, process: Process = process) -> None:
        """The default argument outlasts this module's names, as the interpreter ends."""
        if process.why_unusable or not self.is_open:
            return
        # The collector may run on one of the library's workers, which must not wait for others.
        if threading.get_ident() in process.busy_workers:
            process.put_off.append(self.close)
            return
        try:
            process.calls.append(None)
            handle, self._handle = self._handle, None  # with no call between, at which Ctrl-C could come
            self._destroy(handle)
        finally:
            process.calls.pop()
        self.keeps = None

    def __del__(self) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("Kryloom's objects cannot be pickled")


def create(kind: str, function: Callable[..., int], *arguments: object, keeps: object = None) -> Owned:
    """`kind` is a handle's type, such as kry_vec."""
    owned, place = Owned(None, getattr(lib, kind + "_destroy"), keeps), ffi.new(kind + " *")
    try:
        call(function, *arguments, place)
    except KeyboardInterrupt:  # which comes as the function returns
        owned._handle = place[0] or None
        raise
    owned._handle = place[0]
    return owned


@contextmanager
def taking_turns(*objects: Owned) -> Iterator[None]:
    """Keeps other threads from their work space."""
    with ExitStack() as stack:
        for lock in sorted({lock for owned in objects for lock in owned.locks}, key=id):
            stack.enter_context(lock)
        yield


def floating(*dtypes: DType) -> DType:
    """The type in which the library computes with data of those types."""
    for dtype in map(np.dtype, dtypes):
        if dtype.kind not in "biufc" or dtype.itemsize > (16 if dtype.kind == "c" else 8):
            raise TypeError(f"entries must be integers, or real or complex of up to double precision, not {dtype}")
    common = np.result_type(*dtypes)
    return np.promote_types(common, np.float32 if common.kind in "fc" else np.float64)


def check_keeps_kind(given: DType, wanted: DType) -> None:
    if given.kind == "c" and wanted.kind != "c":
        raise TypeError(f"entries of {given} would lose their imaginary parts as {wanted}")
