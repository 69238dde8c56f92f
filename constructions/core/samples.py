"""A set of samples: an array with one a row, or a tuple of such sets, as in (x, y)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .definition import Samples, Vector


class Neighbours(NamedTuple):
    """Two training sets that differ in one sample."""

    first: Samples
    second: Samples
    replaced: int  # the index of that sample


def columns(data: Samples) -> tuple[NDArray[Any], ...]:
    return sum(map(columns, data), ()) if isinstance(data, tuple) else (data,)


def each(function: Callable[[NDArray[Any]], Any], data: Samples) -> Samples:
    """Apply `function` to the array, or to each array of the tuple."""
    return tuple(each(function, c) for c in data) if isinstance(data, tuple) else function(data)


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """Return a copy as float64, int64 or bool, which are the types that compiled code has."""
    wide = {"f": np.float64, "b": np.bool_}.get(array.dtype.kind, np.int64)
    return np.array(array, dtype=wide, order="C")


def size(data: Samples) -> int:
    return size(data[0]) if isinstance(data, tuple) else len(data)


def row(data: Samples, index: Any) -> Samples:
    return each(lambda column: column[index], data)


def set_of_one(z: Any) -> Samples:
    """Give the set whose only sample is z."""
    return each(lambda column: np.asarray(column)[None], z)


def with_row(data: Samples, index: int, new: Any) -> Samples:
    """Return a copy of the data in which sample `index` is replaced by `new`."""
    changed = each(np.copy, data)
    for column, value in zip(columns(changed), columns(new), strict=True):
        column[index] = value
    return each(read_only, changed)


def differing(first: Samples, second: Samples) -> NDArray[np.intp]:
    """Return the indices of the samples in which two sets of one form differ."""
    pairs = zip(columns(first), columns(second), strict=True)
    unequal = [(one != other).reshape(len(one), -1).any(axis=1) for one, other in pairs]
    return np.flatnonzero(np.any(unequal, axis=0))


def like(example: Samples, data: Samples) -> Samples | None:
    """Convert a set to the example's types. Return None if its shapes or values do not allow it."""
    if isinstance(example, tuple) or isinstance(data, tuple):
        if type(example) is not type(data) or len(example) != len(data):
            return None
        found = tuple(map(like, example, data))
        return None if any(column is None for column in found) else found
    converted = read_only(data.astype(example.dtype))
    return converted if data.shape[1:] == example.shape[1:] and (converted == data).all() else None


def rows(data: Samples) -> list[Any]:
    return list(zip(*map(rows, data), strict=True)) if isinstance(data, tuple) else list(data)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, so that a user's function cannot change an iterate or a sample."""
    view = array.view()
    view.setflags(write=False)
    return view


def joined(sets: Sequence[Samples], allocate: Callable[..., Any] | None = None) -> Samples:
    """Join sets into one, whose arrays come from `allocate(*shape, dtype=)` if that is given."""
    first = sets[0]
    if isinstance(first, tuple):
        return tuple(joined(column, allocate) for column in zip(*sets, strict=True))
    room = allocate and allocate(sum(map(len, sets)), *first.shape[1:], dtype=first.dtype)
    return read_only(np.concatenate(sets, out=room))


def as_bytes(data: Samples) -> NDArray[np.uint8]:
    """Return the raw bytes of the samples, one sample a row."""
    flat = (np.ascontiguousarray(column).reshape(size(data), -1) for column in columns(data))
    return np.concatenate([column.view(np.uint8) for column in flat], axis=1)


def distinct(data: Samples) -> tuple[Samples, Vector]:
    """Return the distinct samples and their counts, in an order independent of the input's."""
    raw = as_bytes(data)
    if raw.size == 0:
        return row(data, slice(1)), np.array([float(size(data))])
    whole_rows = raw.view(f"V{raw.shape[1]}")[:, 0]
    _, first, counts = np.unique(whole_rows, return_index=True, return_counts=True)
    return each(read_only, row(data, first)), counts.astype(np.float64)
