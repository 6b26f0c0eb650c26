"""Loops, conditions and graphs. The Python in one runs once, and its calls as often as they should."""

import contextlib
import sys
from typing import Any, Self

from . import _scalar
from ._context import current
from ._library import Error, Owned, StateError, ask, call, create, ffi, lib
from ._names import Names
from ._scalar import Scalar, operand


class Recording:
    """Each outermost one is a graph, so that its launch has a ticket by which Ctrl-C can cancel it."""

    def __enter__(self) -> Self:
        self._context = current()
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") == "contextlib":
            frame = frame.f_back
        self._names = Names(frame, isinstance(self, Condition))
        self._has_graph = self._is_graph()
        try:
            self._context._recordings.append(self)
            if self._has_graph:
                call(lib.kry_graph_begin, self._context._handle)
            self._begin()
        except BaseException:
            self._abandon()
            raise
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind is not None:
            self._abandon()
            return
        try:
            self._names.check()
            self._end()
        except BaseException:
            self._abandon()
            raise
        graph = self._close()
        if graph:
            self._finish(graph)

    def _is_graph(self) -> bool:
        return not self._context._recordings

    def _begin(self) -> None:
        pass

    def _end(self) -> None:
        pass

    def _finish(self, graph: Owned) -> None:
        launch(graph)

    def _close(self) -> Owned | None:
        try:
            self._context._recordings.pop()
            del self._names
            return create("kry_graph", lib.kry_graph_end, self._context._handle) if self._has_graph else None
        except KeyboardInterrupt:
            if self._has_graph and not self._context._recordings:
                lib.kry_graph_end(self._context._handle, ffi.NULL)  # which drops it, if it is still open
            raise

    def _abandon(self) -> None:
        """It spoils those around it too."""
        lib.kry_context_refuse(self._context._handle, lib.kry_error(lib.KRY_ERR_STATE, b"a recording was abandoned"))
        with contextlib.suppress(Error):
            self._close()


class Loop(Recording):
    """What `loop` gives."""

    def __init__(self, max_iterations: int) -> None:
        if max_iterations < 0:
            raise ValueError(f"a loop cannot have {max_iterations} iterations")
        self._limit = max_iterations

    def _begin(self) -> None:
        self._polls = False
        self.index = Scalar._new(_scalar.INT)
        """The number of iterations before this one. After the loop, that of the last."""
        self.iterations = Scalar._new(_scalar.INT)
        """The number that have begun."""
        self.index[...], self.iterations[...] = 0, 0
        call(lib.kry_loop_begin, self._context._handle, self._limit)
        call(lib.kry_loop_index, self._context._handle, operand(self.index))
        self.iterations[...] = self.index + 1

    def break_if(self, condition: Any) -> None:
        """Leaves the loop at this point if the Scalar is true, for every column."""
        if (
            next((item for item in reversed(current()._recordings) if not isinstance(item, Condition)), None)
            is not self
        ):
            raise StateError("only the innermost loop can be left, and only from inside it")
        if isinstance(condition, Scalar) and condition._width > 1:
            condition = condition.all()
        # A test of its own could cost a kernel.
        if not self._polls and current()._recordings[-1] is self:
            self._polls = True
            is_cancelled = Scalar._new(_scalar.BOOL)
            call(lib.kry_poll_cancellation, self._context._handle, operand(self.index), operand(is_cancelled))
            condition = is_cancelled | condition
        call(lib.kry_loop_break_if, self._context._handle, operand(condition))

    def _end(self) -> None:
        if not self._polls:
            self.break_if(False)
        call(lib.kry_loop_end, self._context._handle)


class Condition(Recording):
    """What `when` gives."""

    def __init__(self, condition: Any) -> None:
        self._condition = condition

    def _begin(self) -> None:
        call(lib.kry_if_begin, self._context._handle, operand(self._condition))

    def _end(self) -> None:
        call(lib.kry_if_end, self._context._handle)


class Graph(Recording):
    """What `record` gives."""

    _owned: Owned | None = None

    def _is_graph(self) -> bool:
        return True

    def _finish(self, graph: Owned) -> None:
        self._owned, self._kept = graph, set(self._context._kept)

    def launch(self) -> None:
        """Runs its calls, on what the vectors and scalars hold then. It returns at once."""
        if self._owned is None:
            raise StateError("a graph can be launched only after its recording has ended")
        current()._kept |= self._kept
        launch(self._owned)


def launch(graph: Owned) -> None:
    context = current()
    context._tickets.append(ask("kry_ticket", lib.kry_graph_launch_with_ticket, context._handle, graph.handle))


def loop(max_iterations: int) -> Loop:
    """`with kryloom.loop(100) as loop:` repeats its body until `loop.break_if`, without coming back to Python."""
    return Loop(max_iterations)


def when(condition: Any) -> Condition:
    """`with kryloom.when(scalar):` runs its body only if that is true."""
    return Condition(condition)


def record() -> Graph:
    """`with kryloom.record() as graph:` keeps its body for `graph.launch()`."""
    return Graph()
