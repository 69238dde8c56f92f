"""Read and write the entries of an array, by any of NumPy's kinds of index."""

from typing import Any

import numpy as np

from . import linear
from .elementwise import add, converted, multiply, where
from .graph import Node, NotDifferentiable, constant, example_of
from .linear import Key


def _entries_of(index: Any, ndim: int) -> list[Any]:
    """List an index's entries, with its constants as NumPy's and any `...` written out."""
    given = index if isinstance(index, tuple) else (index,)
    entries = [k.value if isinstance(k, Node) and k.is_constant else k for k in given]
    entries = [np.asarray(k) if isinstance(k, list) else k for k in entries]
    for place in (place for place, each in enumerate(entries) if each is Ellipsis):
        masks = sum(each.ndim - 1 for each in entries if _is_mask(each))
        used = sum(each is not None for each in entries) - 1 + masks
        return [*entries[:place], *[slice(None)] * (ndim - used), *entries[place + 1 :]]
    return entries


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, Node | np.ndarray) and entry.dtype == np.bool_


def _is_array(entry: Any) -> bool:
    return isinstance(entry, Node | np.ndarray) and (entry.ndim > 0 or _is_mask(entry))


def is_basic(index: Any) -> bool:
    """Tell whether an index gives a view, and not a copy."""
    return not any(map(_is_array, _entries_of(index, 0)))


def _basic_key(entries: list[Any]) -> Key:
    texts, nodes = [], list[Node]()
    for each in (each for each in entries if each is not None):
        if isinstance(each, slice):
            ends = [end for end in (each.start, each.stop, each.step) if end is not None]
            if any(isinstance(end, Node) for end in ends):
                raise NotDifferentiable(
                    "the ends of a slice depend on w or z. Index by start + np.arange(length)"
                )
            fields = ["" if end is None else "{}" for end in (each.start, each.stop, each.step)]
            texts.append(":".join(fields if each.step is not None else fields[:2]))
            nodes += map(constant, ends)
        elif isinstance(each, Node):
            texts.append("{}")
            nodes.append(each)
        else:
            texts.append(str(each.__index__()))
    return Key(", ".join(texts) or ":", tuple(nodes))


def _flat_places(a: Node, entries: list[Any]) -> Node:
    """Return the place in the flattened array of each entry that an index with arrays selects."""
    if not any(isinstance(each, Node) for each in entries):
        return constant(np.arange(a.size).reshape(a.shape)[tuple(entries)])
    # Each axis's coordinates are indexed as the array is, with a stand-in for a symbolic index.
    examples = tuple(map(example_of, entries))
    if any(_is_mask(each) and isinstance(each, Node) for each in entries):
        raise NotDifferentiable(
            "it indexes by a mask that depends on w or z. Write np.where(mask, a, 0)"
        )
    if any(_is_mask(each) or each is None for each in entries):
        raise NotDifferentiable(
            "an index has a mask or None beside a part that depends on w or z. Index in two steps"
        )
    at_zero = np.arange(a.size).reshape(a.shape)[examples]
    places = constant(at_zero)
    for axis, each in enumerate(entries):
        if isinstance(each, Node):
            offsets = multiply(
                linear.places_along(each, a.shape[axis]), int(np.prod(a.shape[axis + 1 :]))
            )
            places = add(places, linear.reshape(offsets, _aligned(each, entries, at_zero.ndim)))
    return places


def _aligned(index: Node, entries: list[Any], ndim: int) -> tuple[int, ...]:
    """Return the shape in which an index array broadcasts against the result of the indexing."""
    advanced = [place for place, each in enumerate(entries) if not isinstance(each, slice)]
    together = advanced[-1] - advanced[0] == len(advanced) - 1
    depth = max(len(getattr(entries[place], "shape", ())) for place in advanced)
    return (*index.shape, *[1] * (ndim - depth - advanced[0] * together))


def read(a: Node, index: Any) -> Node:
    entries = _entries_of(index, a.ndim)
    if not is_basic(index):
        return linear.gathered(a, _flat_places(a, entries))
    key = _basic_key(entries)
    examples = tuple(map(example_of, entries))
    shape = np.shape(np.broadcast_to(0, a.shape)[examples])  # which also checks the index
    return linear.reshape(linear.item(a, key) if a.shape else a, shape)


def written(a: Node, index: Any, values: Node) -> Node:
    """Return what an array is after `a[index] = values`."""
    entries = _entries_of(index, a.ndim)
    if is_basic(index):
        key, shape = _basic_key(entries), read(a, index).shape
        values = linear.broadcast(
            linear.reshape(values, values.shape[-len(shape) :] if shape else ()), shape
        )
        return linear.with_entries(a, key, linear.reshape(values, linear.item(a, key).shape))
    if _is_mask(index) and index.shape == a.shape and not values.shape:
        return where(index, converted(values, a.dtype), a)
    places = _flat_places(a, entries)
    if not places.is_constant or len(np.unique(places.value)) < places.size:
        raise NotDifferentiable("it assigns to entries that may repeat. Write np.add.at, or a loop")
    key = linear.key_of_places(places)
    flat = linear.reshape(linear.broadcast(values, places.shape), -1)
    return linear.reshape(linear.with_entries(linear.reshape(a, -1), key, flat), a.shape)


def added_at(a: Node, index: Any, values: Node) -> Node:
    """Return what an array is after `np.add.at(a, index, values)`."""
    places = _flat_places(a, _entries_of(index, a.ndim))
    key = linear.key_of_places(places)
    flat = linear.reshape(linear.broadcast(converted(values, a.dtype), places.shape), -1)
    more = linear.assembled((a.size,), a.dtype, [linear.Entries(key, flat)])
    return add(a, linear.reshape(more, a.shape))
