"""Stand-ins for the sums, norms, products and `np.where` in users' code, compiled in their place.

Numba sends the smallest product to BLAS, at a cost of some 50 ns, and adds an array's entries one
at a time. Each stand-in serves arrays of floats, and passes anything else on to the original.
"""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from .checks import AS_IN_NUMPY, StandIns
from .pipelines import by_type
from .vectors import add_four_multiples, add_multiple, assign_multiple, sum_of, sum_of_products

_MISMATCH = "the shapes in a product do not match"


def _is_float_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.dtype == types.float64 and kind.ndim > 0


@by_type
def packed(a: Any) -> Any:
    """Return an array as contiguous floats, which is itself if it already is."""
    if _is_float_array(a):
        return (lambda a: a) if a.layout == "C" else lambda a: np.ascontiguousarray(a)
    return lambda a: np.ascontiguousarray(np.asarray(a).astype(np.float64))


def _inner(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError(_MISMATCH)
    return sum_of_products(packed(a), packed(b))


@by_type
def _by_rows(a: Any, b: Any) -> Any:
    def product(a: Any, b: Any) -> Any:
        if a.shape[1] != len(b):
            raise ValueError(_MISMATCH)
        found, vector = np.empty(len(a)), packed(b)
        for i in range(len(a)):
            found[i] = sum_of_products(packed(a[i]), vector)
        return found

    return product


@by_type
def _by_columns(a: Any, b: Any) -> Any:
    def product(a: Any, b: Any) -> Any:
        if a.shape[1] != len(b):
            raise ValueError(_MISMATCH)
        found, in_fours = np.zeros(len(a)), len(b) - len(b) % 4
        for j in range(0, in_fours, 4):  # which passes over `found` a quarter as often
            add_four_multiples(
                found,
                (b[j], b[j + 1], b[j + 2], b[j + 3]),
                packed(a.T[j]),
                packed(a.T[j + 1]),
                packed(a.T[j + 2]),
                packed(a.T[j + 3]),
            )
        for j in range(in_fours, len(b)):
            add_multiple(found, b[j], packed(a.T[j]))
        return found

    return product


@by_type
def _matrix_times_vector(a: Any, b: Any) -> Any:
    """Read the matrix in the order in which it lies in memory."""
    if a.layout == "A":
        return lambda a, b: _by_rows(a, b) if a.strides[1] <= a.strides[0] else _by_columns(a, b)
    return (lambda a, b: _by_rows(a, b)) if a.layout == "C" else lambda a, b: _by_columns(a, b)


_PRODUCTS: dict[tuple[int, int], Callable[[Any, Any], Any]] = {
    (1, 1): _inner,
    (2, 1): lambda a, b: _matrix_times_vector(a, b),
    (1, 2): lambda a, b: _matrix_times_vector(b.T, a),
}


def _product(name: str, original: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def choose(a: Any, b: Any) -> Any:
        if not all(isinstance(each, types.Array) and each.ndim for each in (a, b)):
            return original
        if not (_is_float_array(a) or _is_float_array(b)):
            return original
        if _is_float_array(a) and _is_float_array(b):
            return _PRODUCTS.get((a.ndim, b.ndim), original)
        return lambda a, b: product(packed(a), packed(b))  # a mask or integers, times floats

    choose.__name__ = name
    product = by_type(choose)
    return product


@by_type
def outer(a: Any, b: Any) -> Any:
    def by_rows(a: Any, b: Any) -> Any:
        found, vector = np.empty((len(a), len(b))), packed(b)
        for i in range(len(a)):
            assign_multiple(found[i], a[i], vector)
        return found

    are_vectors = all(_is_float_array(each) and each.ndim == 1 for each in (a, b))
    return by_rows if are_vectors else lambda a, b: np.outer(a, b)


def _reduction(
    name: str, own: Callable[[Any], Any], original: Callable[[Any], Any], most_axes: int = 32
) -> Callable[..., Any]:
    def choose(a: Any) -> Any:
        return own if _is_float_array(a) and a.ndim <= most_axes else original

    choose.__name__ = name
    return by_type(choose)


def _sum(a: Any) -> Any:
    return sum_of(packed(a)) + 0.0  # an empty sum is 0.0, and not -0.0


def _mean(a: Any) -> Any:
    return sum_of(packed(a)) / a.size


def _norm(a: Any) -> Any:
    entries = packed(a)
    return math.sqrt(abs(sum_of_products(entries, entries)))


_chosen = numba.vectorize(lambda condition, a, b: a if condition else b)


@by_type
def where(condition: Any, a: Any, b: Any) -> Any:
    """Numba's own makes lists on the heap, to work out the result's shape."""
    entries = {each.dtype if isinstance(each, types.Array) else each for each in (a, b)}
    floats = types.float64 in entries and entries <= {types.float64, types.int64}
    if floats and isinstance(condition, types.Array) and condition.ndim > 0:
        return lambda condition, a, b: _chosen(condition, a, b)
    return lambda condition, a, b: np.where(condition, a, b)


STAND_INS: StandIns = {
    **AS_IN_NUMPY,
    (np.where, 3): where,
    (np.outer, 2): outer,
    (operator.matmul, 2): _product("matmul", lambda a, b: a @ b),
    (np.dot, 2): _product("dot", lambda a, b: np.dot(a, b)),
    ("dot", 2): _product("dot", lambda a, b: a.dot(b)),
    (np.sum, 1): _reduction("sum", _sum, lambda a: np.sum(a)),
    ("sum", 1): _reduction("sum", _sum, lambda a: a.sum()),
    (builtins.sum, 1): _reduction("sum", _sum, lambda a: sum(a), most_axes=1),
    (np.mean, 1): _reduction("mean", _mean, lambda a: np.mean(a)),
    ("mean", 1): _reduction("mean", _mean, lambda a: a.mean()),
    (np.linalg.norm, 1): _reduction("norm", _norm, lambda a: np.linalg.norm(a)),
}
