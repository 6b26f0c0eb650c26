"""Finite-element operators without a matrix. docs/elements.md describes the parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ._compiler import compile_for_host
from ._context import current
from ._foreign import host_array, pointer_to
from ._library import TYPES, DType, Handle, Owned, c_text, call, create, ffi, floating, lib, taking_turns
from ._matrix import Matrix
from ._passing import as_vector, take, transform
from ._vector import Vector, local_rows

QUADRATURES = {"gauss": lib.KRY_GAUSS, "gauss-lobatto": lib.KRY_GAUSS_LOBATTO}
EVALUATIONS = {
    "none": lib.KRY_EVALUATE_NONE,
    "values": lib.KRY_EVALUATE_VALUES,
    "gradients": lib.KRY_EVALUATE_GRADIENTS,
    "weights": lib.KRY_EVALUATE_WEIGHTS,
}


def choose(choices: Mapping[str, int], name: str) -> int:
    if name not in choices:
        raise ValueError(f"expected one of {', '.join(choices)}, not {name!r}")
    return choices[name]


class Part:
    _owned: Owned

    @classmethod
    def _of(cls, owned: Owned) -> Self:
        made = cls.__new__(cls)
        made._owned = owned
        return made


def handle_of(part: Any, kind: type[Part]) -> Handle:
    if part is not None and not isinstance(part, kind):
        raise TypeError(f"expected a {kind.__name__}, not {type(part).__name__}")
    return ffi.NULL if part is None else part._owned.handle


class Restriction(Part):
    """From a vector, of which this rank has `rows`, to the nodes of its elements.

    Component c of node n of element e is the global row `indices[e, n] + c * component_stride`.
    """

    def __init__(self, indices: Any, rows: int, *, components: int = 1, component_stride: int = 1) -> None:
        context = current()
        table = context._agreed(lambda: index_table(indices))
        layout = context._layout(rows)
        contents = [*table.shape, components], component_stride, pointer_to(table, "int64_t"), lib.KRY_COPY
        self._owned = create("kry_restriction", lib.kry_restriction_create, context._handle, layout.handle, *contents)

    @classmethod
    def packed(cls, elements: int, nodes: int, components: int = 1) -> Self:
        """For data that elements do not share, by element, then component, then node."""
        shape = [elements, nodes, components]
        return cls._of(create("kry_restriction", lib.kry_restriction_create_packed, current()._handle, shape))

    @property
    def _layout(self) -> Handle:
        return lib.kry_restriction_layout(self._owned.handle)

    def _move(self, function: Callable[..., int], x: Any, source: Handle, target: Handle) -> Any:
        given = take(x, local_rows(source))
        return transform(function, (self._owned,), [given], (source, target), floating(given.dtype))

    def apply(self, x: Any) -> Any:
        by_element = lib.kry_restriction_element_layout(self._owned.handle)
        return self._move(lib.kry_restriction_apply, x, self._layout, by_element)

    def apply_transpose(self, by_element: Any) -> Any:
        source = lib.kry_restriction_element_layout(self._owned.handle)
        return self._move(lib.kry_restriction_apply_transpose, by_element, source, self._layout)

    def multiplicity(self) -> Vector:
        result = Vector._new(self._layout, (), floating(float))
        call(lib.kry_restriction_multiplicity, current()._handle, self._owned.handle, result._handle)
        return result


def index_table(indices: Any) -> Any:
    table = host_array(indices, np.int64)
    if table.ndim != 2:
        raise ValueError(f"indices must have a row for each element, not the shape {table.shape}")
    return table


class Basis(Part):
    """For any shape: `values` is points x nodes, and `derivatives` has such a matrix for each direction."""

    def __init__(self, values: Any, derivatives: Any, weights: Any) -> None:
        dimension = len(derivatives)
        self._owned = create_basis(lib.kry_basis_create, dimension, (dimension,), values, derivatives, weights)

    @classmethod
    def tensor(cls, dimension: int, values: Any, derivatives: Any, weights: Any) -> Self:
        """From the two matrices and the weights of one direction."""
        return cls._of(create_basis(lib.kry_basis_create_tensor, dimension, (), values, derivatives, weights))

    @classmethod
    def lagrange(cls, dimension: int, nodes: int, points: int, quadrature: str = "gauss") -> Self:
        """With that many of each along a direction. Its nodes are at `Basis.quadrature(nodes, "gauss-lobatto")`."""
        kind = choose(QUADRATURES, quadrature)
        return cls._of(create("kry_basis", lib.kry_basis_create_lagrange, dimension, nodes, points, kind))

    @staticmethod
    def quadrature(count: int, kind: str = "gauss") -> tuple[Any, Any]:
        """Places in [-1, 1], and their weights."""
        places, weights = np.empty(count), np.empty(count)
        pointers = pointer_to(places, "double"), pointer_to(weights, "double")
        call(lib.kry_quadrature_get, choose(QUADRATURES, kind), count, *pointers)
        return places, weights


def create_basis(function: Callable[..., int], dimension: int, directions: tuple[int, ...], *given: Any) -> Owned:
    arrays = [host_array(array, float) for array in given]
    values, derivatives, weights = arrays
    if values.ndim != 2 or derivatives.shape != (*directions, *values.shape) or weights.shape != values.shape[:1]:
        raise ValueError(f"the shapes of values, derivatives and weights do not match: {[a.shape for a in arrays]}")
    points, nodes = values.shape
    return create("kry_basis", function, dimension, nodes, points, *(pointer_to(array, "double") for array in arrays))


def field_list(fields: Mapping[str, tuple[int, str]], names: list[Handle]) -> Handle:
    """`names` keeps the texts that it points to."""
    entries = [[c_text(name), size, choose(EVALUATIONS, evaluation)] for name, (size, evaluation) in fields.items()]
    names += [entry[0] for entry in entries]
    return ffi.new("kry_pointwise_field[]", [*entries, []])


class Pointwise(Part):
    """A function in C, which the host's compiler and NVRTC compile. Its context is an array of doubles.

    A field is `name: (size, evaluation)`, where that is "none", "values", "gradients" or "weights".
    """

    def __init__(
        self,
        name: str,
        source: str,
        inputs: Mapping[str, tuple[int, str]],
        outputs: Mapping[str, tuple[int, str]],
        *,
        context: Any = (),
        definite: bool = False,
    ) -> None:
        numbers, texts = host_array(context, float), [c_text(name), c_text(source)]
        lists = field_list(inputs, texts), field_list(outputs, texts)
        host = current()._agreed(lambda: compile_for_host(name, source))
        data = pointer_to(numbers, "double")
        fields = [texts[0], host, texts[1], ffi.NULL, *lists, data, numbers.nbytes, definite]
        description = ffi.new("kry_pointwise_description *", fields)
        self._owned = create("kry_pointwise", lib.kry_pointwise_create, current()._handle, description)
        self._context_size, self._outputs = numbers.size, list(outputs)

    def set_context(self, context: Any) -> None:
        set_context(self._owned.handle, self._context_size, context)


def set_context(function: Handle, size: int, context: Any) -> None:
    numbers = host_array(context, float)
    if numbers.size != size:
        raise ValueError(f"the context has {size} numbers, not {numbers.size}")
    call(lib.kry_pointwise_set_context, current()._handle, pointer_to(numbers, "double"), function)


@dataclass(frozen=True)
class Field:
    """It is passive if it has a vector. A Vector is read or written at each use, and any other array is copied."""

    restriction: Restriction | None = None
    basis: Basis | None = None
    vector: Any = None

    def _contents(self) -> tuple[Handle, Handle, Vector | None]:
        handles = handle_of(self.restriction, Restriction), handle_of(self.basis, Basis)
        if self.vector is None:
            return *handles, None
        if self.restriction is None:
            raise ValueError("a field with a vector needs a restriction")
        given = take(self.vector, local_rows(self.restriction._layout))
        return *handles, as_vector(given, self.restriction._layout, floating(given.dtype))


class Elements(Part):
    """An operator, from a function and a `Field` for each of its fields' names."""

    def __init__(self, function: Pointwise, fields: Mapping[str, Field], dtype: DType = float) -> None:
        handle_of(function, Pointwise)
        contents = [(c_text(name), *field._contents()) for name, field in fields.items()]
        for name, (*_, vector) in zip(fields, contents, strict=True):
            if vector is not None and name in function._outputs:
                vector._check_writable()
        listed = [[*rest, ffi.NULL if vector is None else vector._handle] for *rest, vector in contents]
        arguments = current()._handle, function._owned.handle, TYPES[floating(dtype)], len(listed), listed
        self._owned = create("kry_elements", lib.kry_elements_create, *arguments, keeps=contents).guarded()
        active = {name in function._outputs: field.restriction for name, field in fields.items() if is_active(field)}
        self._source, self._target, self._dtype = active.get(False), active.get(True), floating(dtype)

    @classmethod
    def builtin(
        cls,
        name: str,
        unknowns: Field,
        geometry: Field,
        dtype: DType = float,
        *,
        lame: tuple[float, float] | None = None,
    ) -> Self:
        """`name` is "mass", "laplace" or "elasticity". The vector of `geometry` has the mesh's coordinates."""
        *mesh, coordinates = geometry._contents()
        where = [*mesh, ffi.NULL if coordinates is None else coordinates._handle]
        arguments = current()._handle, c_text(name), TYPES[floating(dtype)], where, *unknowns._contents()[:2]
        made = cls._of(create("kry_elements", lib.kry_elements_create_builtin, *arguments).guarded())
        made._source, made._target, made._dtype = unknowns.restriction, unknowns.restriction, floating(dtype)
        if lame is not None:
            set_context(lib.kry_elements_function(made._owned.handle), 2 if name == "elasticity" else 0, lame)
        return made

    def apply(self, x: Any = None) -> Any:
        """x is None if no input is active, and so is the result if no output is."""
        if (x is None) != (self._source is None):
            raise ValueError("x must be given if, and only if, an input is active")
        if self._source and self._target:
            layouts = self._source._layout, self._target._layout
            return transform(lib.kry_elements_apply, (self._owned,), [x], layouts, self._dtype)
        source = self._source and self._source._layout
        given = as_vector(take(x, local_rows(source)), source, self._dtype) if source else None
        result = Vector._new(self._target._layout, (), self._dtype) if self._target else None
        vectors = (ffi.NULL if v is None else v._handle for v in (given, result))
        with taking_turns(self._owned):
            call(lib.kry_elements_apply, current()._handle, self._owned.handle, *vectors)
        return result


def is_active(field: Field) -> bool:
    return field.restriction is not None and field.vector is None


class ElementMatrix(Matrix):
    """A sum of operators that are linear. The `fixed` global rows are Dirichlet conditions."""

    def __init__(self, terms: Elements | Sequence[Elements], fixed: Any = ()) -> None:
        terms = [terms] if isinstance(terms, Elements) else list(terms)
        handles = [handle_of(term, Elements) for term in terms]
        rows = current()._agreed(lambda: fixed_rows(fixed))
        arguments = current()._handle, len(handles), handles, rows.size, pointer_to(rows, "int64_t")
        owned = create("kry_mat", lib.kry_mat_create_elements, *arguments, keeps=terms)
        self._adopt(owned.guarded(*(term._owned for term in terms)))

    def lift(self, values: Any, b: Any) -> Any:
        """The right-hand side whose solution has those values in the fixed rows."""
        return transform(lift_copy, (self._owned,), [values, b], (self._rows, self._rows), self.dtype)


def fixed_rows(fixed: Any) -> Any:
    if np.asarray(fixed).dtype == bool:
        raise TypeError("fixed must list rows, not mark them; see numpy.flatnonzero")
    rows = host_array(fixed, np.int64)
    if (rows < 0).any():
        raise ValueError("fixed has a negative row; they do not count from the end")
    return rows


def lift_copy(context: Handle, A: Handle, values: Handle, b: Handle, lifted: Handle) -> int:
    call(lib.kry_vec_copy, context, b, lifted)
    return int(lib.kry_mat_lift(context, A, values, lifted))
