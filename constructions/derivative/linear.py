"""The operations that move, add up or multiply whole arrays, each with its adjoint."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .elementwise import add, as_floats, converted, equal, less, multiply, where
from .graph import Node, NotDifferentiable, Pull, Shape, computed, constant


class Key(NamedTuple):
    """A basic index, as the text between the brackets. Its fields {} are these nodes, in turn."""

    text: str
    nodes: tuple[Node, ...] = ()
    gathers: bool = False  # if so, its one node is an array of places in a flat array

    def from_input(self, first: int) -> str:
        return self.text.format(*(f"{{{first + k}}}" for k in range(len(self.nodes))))


class Entries(NamedTuple):
    """Values to add to the entries of an array that a key selects."""

    key: Key
    values: Node


def _with_shape(shape: Shape, first: int) -> tuple[str, list[Node]]:
    """Return the code of a shape whose lengths are inputs, so that other sizes share that code."""
    fields = "".join(f"{{{first + axis}}}, " for axis in range(len(shape)))
    return f"({fields})", [constant(length) for length in shape]


def _type_in_code(dtype: Any) -> str:
    return {"f": "np.float64", "i": "np.int64", "b": "np.bool_"}[np.dtype(dtype).kind]


def reshape(a: Node, shape: Any) -> Node:
    shape = np.broadcast_to(0, a.shape).reshape(shape).shape

    def pull(adjoint: Node, node: Node, position: int) -> Node:
        return reshape(adjoint, node.inputs[0].shape)

    if shape == a.shape:
        return a
    if not (shape and a.shape):
        return broadcast(a, shape) if shape else item(reshape(a, 1), Key("0"))
    code, lengths = _with_shape(shape, 1)
    return computed(f"np.ascontiguousarray({{0}}).reshape({code})", a, *lengths, pull=pull)


def transpose(a: Node, axes: Sequence[int]) -> Node:
    def pull(adjoint: Node, node: Node, position: int) -> Node:
        return transpose(adjoint, np.argsort(axes).tolist())

    if list(axes) == sorted(axes):
        return a
    return computed("{0}.T" if a.ndim == 2 else f"np.transpose({{0}}, {tuple(axes)})", a, pull=pull)


def broadcast(a: Node, shape: Shape) -> Node:
    if a.shape == shape:
        return a
    code, lengths = _with_shape(shape, 1)
    filled = f"{{out}} = np.empty({code}, {_type_in_code(a.dtype)})\n{{out}}[:] = {{0}}"
    return computed(filled, a, *lengths, pull=lambda adjoint, node, k: adjoint, elementwise=True)


def total(a: Node, axis: int | None = None) -> Node:
    """Add up all the entries, or those along one axis."""

    def pull(adjoint: Node, node: Node, position: int) -> Node:
        shape = node.inputs[0].shape
        return adjoint if axis is None else reshape(adjoint, (*shape[:axis], 1, *shape[axis + 1 :]))

    a = converted(a, int) if a.dtype == np.bool_ else a
    if axis is None or a.ndim == 1:
        axis = None
        return computed("np.sum({0})", a, pull=pull) if a.shape else a
    return computed(f"np.sum({{0}}, axis={axis})", a, pull=pull)


def place_of_largest(a: Node, axis: int | None = None) -> Node:
    return computed("np.argmax({0})" if axis is None else f"np.argmax({{0}}, axis={axis})", a)


def largest(a: Node, axis: int | None = None) -> Node:
    """Return the maximum, whose derivative is that of the first entry to attain it."""

    def pull(adjoint: Node, node: Node, position: int) -> Node:
        assert axis is not None
        given = node.inputs[0]
        kept = (*given.shape[:axis], 1, *given.shape[axis + 1 :])
        places = np.arange(given.shape[axis]).reshape(-1, *[1] * (given.ndim - axis - 1))
        is_first = equal(reshape(place_of_largest(given, axis), kept), places)
        return multiply(reshape(adjoint, kept), is_first)

    if axis is None or a.ndim == 1:
        flat = reshape(a, -1)
        return item(flat, Key("{}", (place_of_largest(flat),)))
    return computed(f"np.max({{0}}, axis={axis})", a, pull=pull)


def cumulative(a: Node) -> Node:
    def pull(adjoint: Node, node: Node, position: int) -> Node:
        return item(cumulative(item(adjoint, Key("::-1"))), Key("::-1"))

    return computed("np.cumsum({0})", a, pull=pull)


def outer(a: Node, b: Node) -> Node:
    def pull(adjoint: Node, node: Node, position: int) -> Node:
        first, second = node.inputs
        return product(first, adjoint) if position else product(adjoint, second)

    return computed("np.outer({0}, {1})", as_floats(a), as_floats(b), pull=pull)


def _pull_of_product(adjoint: Node, node: Node, position: int) -> Node:
    a, b = node.inputs
    other = a if position else b
    if not adjoint.shape:
        return multiply(adjoint, other)
    if other.ndim == 1:
        return outer(other, adjoint) if position else outer(adjoint, other)
    if adjoint.ndim == 1:
        return product(adjoint, a) if position else product(b, adjoint)
    turned = transpose(other, (1, 0))
    return product(turned, adjoint) if position else product(adjoint, turned)


def product(a: Node, b: Node) -> Node:
    """Return a @ b, for vectors and matrices."""
    dtype = np.result_type(a.dtype, b.dtype)
    return converted(
        computed("{0} @ {1}", as_floats(a), as_floats(b), pull=_pull_of_product), dtype
    )


def item(a: Node, key: Key) -> Node:
    code = "np.take({0}, {1})" if key.gathers else f"{{0}}[{key.from_input(1)}]"
    return computed(code, a, *key.nodes, pull=lambda adjoint, node, k: Entries(key, adjoint))


def key_of_places(places: Node) -> Key:
    """Return the key that selects these places of a flat array."""
    return Key("{}", (reshape(places, -1),), gathers=True)


def gathered(a: Node, places: Node) -> Node:
    """Return the entries at these places of the flattened array, in the shape of `places`."""
    return reshape(item(reshape(a, -1), key_of_places(places)), places.shape)


def places_along(index: Node, length: int) -> Node:
    """Count an index from the axis's start. One beyond the axis becomes one beyond any array."""
    if index.dtype.kind != "i":
        raise NotDifferentiable("it indexes by floats. Convert them to integers first")
    counted = where(less(index, 0), add(index, length), index)
    is_within = multiply(less(-1, counted), less(counted, length))
    return where(is_within, counted, 2**31)


def _writing(
    start: str, first: list[Node], written: Sequence[Entries], sign: str
) -> tuple[Any, ...]:
    """Return the code and inputs that write into a new array, and each input's key, if any."""
    lines, inputs, keys = [f"{{out}} = {start}"], list(first), dict[int, Key]()
    for key, values in written:
        keys[place := len(inputs)] = key
        inputs += [values, *key.nodes]
        if key.gathers and sign == "+=":
            lines.append(f"np.add.at({{out}}, {{{place + 1}}}, {{{place}}})")
        elif values.shape and sign != "=":  # Numba would copy the slice to assign it to itself
            part = f"{{out}}_{place}"
            lines += [
                f"{part} = {{out}}[{key.from_input(place + 1)}]",
                f"{part} {sign} {{{place}}}",
            ]
        else:
            lines.append(f"{{out}}[{key.from_input(place + 1)}] {sign} {{{place}}}")
    return "\n".join(lines), inputs, keys


def assembled(shape: Shape, dtype: Any, written: Sequence[Entries]) -> Node:
    """Return an array of zeros to which these entries are added. Each has its key's shape."""
    code, lengths = _with_shape(shape, 0)
    zeros = f"np.zeros({code}, {_type_in_code(dtype)})"
    code, inputs, keys = _writing(zeros, lengths, written, "|=" if dtype == np.bool_ else "+=")
    return computed(code, *inputs, pull=lambda adjoint, node, k: item(adjoint, keys[k]))


def with_entries(a: Node, key: Key, values: Node) -> Node:
    """Return a copy of an array in which the entries at a key are these values."""
    values = broadcast(converted(values, a.dtype), item(a, key).shape)
    code, inputs, _ = _writing("{0}.copy()", [a], [Entries(key, values)], "=")
    pull: Pull = lambda adjoint, node, position: (  # noqa: E731
        item(adjoint, key) if position else with_entries(adjoint, key, constant(0.0))
    )
    return computed(code, *inputs, pull=pull)
