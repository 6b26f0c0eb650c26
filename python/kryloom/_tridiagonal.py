"""Many tridiagonal systems at once."""

import math
from typing import Any

from ._context import current
from ._foreign import Foreign
from ._library import Handle, create, floating, lib
from ._passing import transform
from ._vector import Vector


def solve_tridiagonal(lower: Any, diagonal: Any, upper: Any, b: Any, *, size: int | None = None) -> Any:
    """Solves lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = b[i], with partial pivoting.

    The four have one shape, with a system along the last axis; or `size` cuts that into several. A system's first
    `lower` and last `upper` are not read. A singular one gives Inf or NaN.
    """
    given: list[Vector | Foreign] = [
        array if isinstance(array, Vector) else Foreign(array) for array in (lower, diagonal, upper, b)
    ]
    shape = given[-1].shape
    if not shape or any(array.shape != shape for array in given):
        raise ValueError(f"the four arrays must have one shape, not {[array.shape for array in given]}")
    size = shape[-1] if size is None else size
    if size < 1 or shape[-1] % size:
        raise ValueError(f"{shape[-1]} equations are not whole systems of {size}")
    if len(shape) > 1:
        if not all(isinstance(array, Foreign) and array.maker for array in given):
            raise ValueError("Vectors must have one dimension, which `size` cuts into systems")
        given = [Foreign(array.array.reshape(-1)) for array in given if isinstance(array, Foreign)]
    rows = math.prod(shape)
    vectors = [array for array in given if isinstance(array, Vector)]
    private = create("kry_layout", lib.kry_layout_create_private, current()._handle, rows)
    layout = vectors[0]._layout if vectors else private.handle
    dtype = floating(*(array.dtype for array in given))
    batch = [rows // size, size, size, 1]

    def solve(context: Handle, *vectors: Handle) -> int:
        return int(lib.kry_tridiagonal_solve(context, batch, *vectors))

    x = transform(solve, (), given, (layout, layout), dtype)
    return x.reshape(shape) if len(shape) > 1 else x
