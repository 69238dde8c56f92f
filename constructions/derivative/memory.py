"""Find which entries of an array a view of it shows, from where NumPy keeps them."""

from typing import Any

import numpy as np

from . import indexing, linear
from .graph import Node, constant


def _addresses(array: Any) -> Any:
    indices = np.indices(array.shape, sparse=True)
    return array.ctypes.data + sum(k * step for k, step in zip(indices, array.strides, strict=True))


def _places(base: Any, view: Any) -> Node:
    """Return the place in the flattened base of each entry of its view."""
    own = _addresses(base).ravel()
    order = np.argsort(own)
    return constant(order[np.searchsorted(own, _addresses(view), sorter=order)])


def read(base: Any, view: Any, whole: Node) -> Node:
    """Return what the view shows, if its base holds `whole`."""
    return linear.gathered(whole, _places(base, view))


def written(base: Any, view: Any, whole: Node, values: Node) -> Node:
    """Return what the base holds after `view[:] = values`."""
    flat = indexing.written(linear.reshape(whole, -1), _places(base, view), values)
    return linear.reshape(flat, whole.shape)
