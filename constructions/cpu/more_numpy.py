"""Compiled forms of the ordinary NumPy and SciPy calls that Numba lacks, for users' code.

Each has its original's arguments. Whatever Numba can already do is passed on to the original.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.np.numpy_support import as_dtype

from .einsum import einsum
from .pipelines import by_type, callee
from .reductions import STAND_INS, packed

_sum, _norm = STAND_INS[np.sum, 1], STAND_INS[np.linalg.norm, 1]
_BUILT_IN_TYPES = {float: np.float64, int: np.int64, bool: np.bool_}


def _is_absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def _is_sequence(kind: Any) -> bool:
    return isinstance(kind, types.List | types.BaseTuple)


@by_type
def _as_array(a: Any) -> Any:
    """Return an array as it is, and a list or a tuple of numbers or arrays as one array."""

    def stacked(a: Any) -> Any:
        found = np.empty((len(a),) + a[0].shape, a[0].dtype)  # noqa: RUF005
        for index in range(len(a)):
            if a[index].shape != a[0].shape:
                raise ValueError("the arrays in a list differ in shape")
            found[index] = a[index]
        return found

    if not _is_sequence(a):
        return lambda a: a
    return stacked if isinstance(getattr(a, "dtype", None), types.Array) else lambda a: np.array(a)


@callee
def _around(a: Any, axis: int) -> Any:
    """Reshape an array to three axes, of which this one is the second."""
    if not -a.ndim <= axis < a.ndim:
        raise ValueError("the array has no such axis")
    before, after = 1, 1
    for other in range(a.ndim):
        before *= a.shape[other] if other < axis % a.ndim else 1
        after *= a.shape[other] if other > axis % a.ndim else 1
    return np.ascontiguousarray(a).reshape((before, a.shape[axis], after))


@by_type
def _shaped(found: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """Give the results of a reduction of `a` along an axis the shape that NumPy does."""

    def without(found: Any, a: Any, axis: Any, keepdims: Any) -> Any:
        shape = a.shape[1:]
        for other in range(axis % a.ndim):
            shape = tuple_setitem(shape, other, a.shape[other])
        return found.reshape(shape)

    if isinstance(keepdims, types.Boolean) and not isinstance(keepdims, types.BooleanLiteral):
        return None  # Numba then asks again, with its value
    if getattr(keepdims, "literal_value", False):
        return lambda found, a, axis, keepdims: found.reshape(
            tuple_setitem(a.shape, axis % a.ndim, 1)
        )
    return without if a.ndim > 1 else lambda found, a, axis, keepdims: found[0, 0]


def _along_an_axis(of_a_vector: Callable[..., Any], result: Callable[[Any], Any]) -> Any:
    """Make a function of (a, axis, keepdims, order). `result` maps a's dtype to that of its own."""
    reduce = callee(of_a_vector)

    def along(a: Any, axis: Any, keepdims: Any, order: Any) -> Any:
        dtype = result(as_dtype(a.dtype)).type

        def each_vector(a: Any, axis: Any, keepdims: Any, order: Any) -> Any:
            vectors = _around(a, axis)
            found = np.empty((vectors.shape[0], vectors.shape[2]), dtype)
            for i in range(vectors.shape[0]):
                if vectors.shape[2] == 1:  # which is contiguous, and so faster
                    found[i, 0] = reduce(vectors[i].reshape(-1), order)
                    continue
                for j in range(vectors.shape[2]):
                    found[i, j] = reduce(vectors[i, :, j], order)
            return _shaped(found, a, axis, keepdims)

        is_unknown = type(keepdims) is types.Boolean
        return None if is_unknown or not isinstance(axis, types.Integer) else each_vector

    return by_type(along)


def _reduction(original: Any, result: Callable[[Any], Any], faster: Any = None) -> Any:
    whole = faster or original
    along = _along_an_axis(lambda a, order: whole(a), result)

    def choose(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Any:
        if not _is_absent(dtype):
            if not _is_absent(keepdims):
                return None
            if _is_absent(axis):
                return lambda a, axis=None, dtype=None, keepdims=None: original(a, dtype=dtype)
            return lambda a, axis=None, dtype=None, keepdims=None: original(a, axis, dtype)
        if not _is_absent(axis):
            if type(keepdims) is types.Boolean:
                return None
            return lambda a, axis=None, dtype=None, keepdims=None: along(
                _as_array(a), axis, keepdims, None
            )
        if _is_absent(keepdims):
            return lambda a, axis=None, dtype=None, keepdims=None: whole(_as_array(a))
        return None

    choose.__name__ = original.__name__
    return by_type(choose)


def _floats(dtype: Any) -> Any:
    return np.dtype(np.float64)


def _added(dtype: Any) -> Any:
    return np.result_type(dtype, np.int64)


@by_type
def _norm_of_order(a: Any, order: Any) -> Any:
    if _is_absent(order):
        return lambda a, order: _norm(packed(a))
    return lambda a, order: np.linalg.norm(packed(a), order)


_norm_along = _along_an_axis(lambda a, order: _norm_of_order(a, order), _floats)


@by_type
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = None) -> Any:
    if _is_absent(axis) and _is_absent(keepdims):
        return lambda x, ord=None, axis=None, keepdims=None: _norm_of_order(_as_array(x), ord)
    if type(keepdims) is types.Boolean:
        return None
    return lambda x, ord=None, axis=None, keepdims=None: _norm_along(x, axis, keepdims, ord)


@by_type
def clip(a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    if isinstance(a, types.Array):
        return lambda a, a_min, a_max, out=None: np.clip(a, a_min, a_max, out)
    if _is_absent(a_min):
        return lambda a, a_min, a_max, out=None: np.minimum(a, a_max)
    if _is_absent(a_max):
        return lambda a, a_min, a_max, out=None: np.maximum(a, a_min)
    return lambda a, a_min, a_max, out=None: np.minimum(np.maximum(a, a_min), a_max)


@by_type
def astype(a: Any, dtype: Any) -> Any:
    if wanted := _BUILT_IN_TYPES.get(getattr(dtype, "typing_key", None)):  # type: ignore[arg-type]
        is_array = isinstance(a, types.Array)
        return (lambda a, dtype: a.astype(wanted)) if is_array else lambda a, dtype: wanted(a)
    return lambda a, dtype: a.astype(dtype)


@by_type
def concatenate(arrays: Any, axis: Any = 0) -> Any:
    def of_a_list(arrays: Any, axis: Any = 0) -> Any:
        found = arrays[0].copy()
        for each in arrays[1:]:
            found = np.concatenate((found, each), axis)
        return found

    is_list = isinstance(arrays, types.List)
    return of_a_list if is_list else lambda arrays, axis=0: np.concatenate(arrays, axis)


@by_type
def add_at(a: Any, indices: Any, b: Any) -> Any:
    def at_each(a: Any, indices: Any, b: Any) -> None:
        values = np.broadcast_to(b, (len(indices),) + a.shape[1:])  # noqa: RUF005
        for place in range(len(indices)):
            if not -len(a) <= indices[place] < len(a):
                raise IndexError("an index in np.add.at is beyond the array")
            a[indices[place]] += values[place]

    if isinstance(indices, types.Integer):
        return lambda a, indices, b: add_at(a, np.full(1, indices), b)
    is_flat = isinstance(indices, types.List) or getattr(indices, "ndim", 0) == 1
    return at_each if is_flat and isinstance(indices.dtype, types.Integer) else None


expit = numba.vectorize(lambda x: 1 / (1 + np.exp(-x)))
log_expit = numba.vectorize(lambda x: -np.logaddexp(0.0, -x))


def _log_sum_exp(a: Any) -> Any:
    top = np.max(a)
    return top + np.log(np.sum(np.exp(a - top))) if np.isfinite(top) else 1.0 * top


_log_sum_exp.__name__ = "logsumexp"
_logsumexp = _reduction(callee(_log_sum_exp), _floats)


@by_type
def logsumexp(a: Any, axis: Any = None, keepdims: Any = None) -> Any:
    if type(keepdims) is types.Boolean:
        return None
    return lambda a, axis=None, keepdims=None: _logsumexp(a, axis, None, keepdims)


@by_type
def log_softmax(x: Any, axis: Any = None) -> Any:
    if _is_absent(axis):
        return lambda x, axis=None: x - logsumexp(x)
    return lambda x, axis=None: x - logsumexp(x, axis, True)


@by_type
def softmax(x: Any, axis: Any = None) -> Any:
    return lambda x, axis=None: np.exp(log_softmax(x, axis))


_REDUCTIONS = {
    "sum": _reduction(np.sum, _added, _sum),
    "prod": _reduction(np.prod, _added),
    "max": _reduction(np.max, np.dtype),
    "min": _reduction(np.min, np.dtype),
    **{each.__name__: _reduction(each, _floats) for each in (np.mean, np.var, np.std)},
}
# These take the place of an array's method where it has arguments.
METHODS = {**_REDUCTIONS, "astype": astype}
# And these of a function, by the name under which a library offers it.
FUNCTIONS: dict[str, Any] = {
    **{f"numpy.{name}": each for name, each in _REDUCTIONS.items()},
    "numpy.amax": _REDUCTIONS["max"],
    "numpy.amin": _REDUCTIONS["min"],
    "numpy.median": _reduction(np.median, _floats),
    "numpy.linalg.norm": norm,
    "numpy.clip": clip,
    "numpy.concatenate": concatenate,
    "numpy.einsum": einsum,
    "numpy.add.at": add_at,
    "scipy.special.expit": expit,
    "scipy.special.log_expit": log_expit,
    "scipy.special.logsumexp": logsumexp,
    "scipy.special.softmax": softmax,
    "scipy.special.log_softmax": log_softmax,
}
