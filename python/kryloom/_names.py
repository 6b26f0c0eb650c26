"""Finding state that a recording cannot repeat: after `p = z + beta * p` the next iteration reads the former p."""

import dis
import functools
import re
import weakref
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np

from . import _scalar
from ._library import StateError
from ._scalar import Scalar, Tracked, is_number

ADVICE = "make it a Vector or a Scalar beforehand, and change it in place: v[:] = value, v += value or s[...] = value"
ACCESS = re.compile(r"(LOAD|STORE)_(?:FAST|NAME|GLOBAL|DEREF)")


@functools.lru_cache(maxsize=256)
def read_first(code: CodeType, start: int, end: int) -> set[str]:
    """The names that this stretch of bytecode reads before it binds them."""
    first: dict[str, str] = {}
    for instruction in dis.get_instructions(code):
        names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        for access, name in zip(ACCESS.findall(instruction.opname), names, strict=False):
            if start < instruction.offset < end:
                first.setdefault(name, access)
    return {name for name, access in first.items() if access == "LOAD"}


def bindings(frame: FrameType) -> dict[str, Any]:
    """With the vectors and scalars that are attributes of its own objects, such as self.p."""
    own = {*frame.f_code.co_varnames, *frame.f_code.co_cellvars}
    found = {**{name: value for name, value in frame.f_globals.items() if name not in own}, **frame.f_locals}
    for name, owner in frame.f_locals.items():
        if not isinstance(owner, Tracked | ModuleType | type):
            attributes = getattr(owner, "__dict__", {}).items()
            found.update((f"{name}.{key}", value) for key, value in attributes if isinstance(value, Tracked))
    return found


class Names:
    """Those of the frame in which a recording begins. In a branch, any that is bound anew may be left unset."""

    def __init__(self, frame: FrameType, is_branch: bool) -> None:
        self.frame, self.start, self.before, self.is_branch = frame, frame.f_lasti, bindings(frame), is_branch
        self.first_serial = next(_scalar.serials)
        self.used: dict[int, weakref.ref[Tracked]] = {}

    def note_use(self, value: Tracked) -> None:
        if value._serial < self.first_serial:
            self.used[value._serial] = weakref.ref(value)

    def is_carried(self, name: str, former: Any, value: Any) -> bool:
        if isinstance(former, Tracked):
            return self.is_branch or former._serial in self.used
        if isinstance(value, Tracked) and (is_number(former) or isinstance(former, np.ndarray)):
            return True
        return name in read_first(self.frame.f_code, self.start, self.frame.f_lasti)

    def check(self) -> None:
        for name, value in bindings(self.frame).items():
            if name in self.before and self.before[name] is value:
                continue
            if name in self.before and self.is_carried(name, self.before[name], value):
                raise StateError(f"{name} is bound anew, which a recording cannot repeat; {ADVICE}")
            if isinstance(value, Scalar) and value._serial < self.first_serial:
                raise StateError(f"{name} is another name for a Scalar, and follows it; to keep its value, use .copy()")
        if any(reference() is None for reference in self.used.values()):
            raise StateError(
                f"a value from outside is used and then replaced, which a recording cannot repeat; {ADVICE}"
            )
