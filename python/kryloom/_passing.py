"""Passing any kind of array through the library's calls, so that the result is of the same kind."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ._context import current
from ._foreign import Foreign, describe
from ._library import ArgumentError, DType, Handle, Owned, StateError, call, taking_turns
from ._vector import Vector, borrow, copy_in, local_rows, wrap


def as_vector(given: Vector | Foreign, layout: Handle, dtype: DType) -> Vector:
    """A foreign array is copied."""
    return given._as(dtype) if isinstance(given, Vector) else copy_in(given, layout, dtype)


@contextmanager
def reading(given: Vector | Foreign, layout: Handle, dtype: DType) -> Iterator[Vector]:
    """A foreign array is borrowed meanwhile, unless another vector lies in it already."""
    if isinstance(given, Vector):
        yield given._as(dtype)
        return
    try:
        vector = borrow(given.by_columns(dtype), layout)
    except (ArgumentError, StateError):
        vector = copy_in(given, layout, dtype)
    with closing(vector._owned):
        yield vector


def is_on_gpu(given: Vector | Foreign) -> bool:
    return isinstance(given, Foreign) and given.memory.on_gpu


class Output:
    """A vector to be written, which lies in a new array of the input's kind."""

    def __init__(self, like: Vector | Foreign, layout: Handle, dtype: DType) -> None:
        maker = like.maker if isinstance(like, Foreign) else None
        self.array: Any = maker.empty((local_rows(layout), *like.shape[1:]), dtype) if maker else None
        self.vector: Vector = (
            borrow(describe(self.array), layout) if maker else Vector._new(layout, like.shape[1:], dtype)
        )

    def finish(self) -> Any:
        """Waits if it is a foreign array."""
        if self.array is None:
            return self.vector
        self.vector.release()
        return self.array


def transform(
    function: Callable[..., int],
    before: tuple[Owned, ...],
    inputs: list[Any],
    layouts: tuple[Handle, Handle],
    dtype: DType,
) -> Any:
    """Calls function(context, *before, *inputs, output). The output is of the last input's kind."""
    context, (source, target) = current(), layouts
    given = [take(value, local_rows(source)) for value in inputs]
    with context._beside(is_on_gpu(given[-1])), ExitStack() as stack:
        vectors = [stack.enter_context(reading(value, source, dtype)) for value in given]
        output = Output(given[-1], target, dtype)
        handles = [owned.handle for owned in before] + [vector._handle for vector in [*vectors, output.vector]]
        with taking_turns(*before):
            call(function, context._handle, *handles)
        return output.finish()


def take(array: Any, rows: int) -> Vector | Foreign:
    """For a collective call. Only what has not been looked at yet needs the ranks to agree."""
    if isinstance(array, Vector | Foreign):
        return wrap(array, rows)
    return current()._agreed(lambda: wrap(array, rows))
