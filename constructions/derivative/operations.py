"""The functions of NumPy and SciPy that a loss may call, in terms of the graph's own operations.

Each has its original's arguments. An array is a node, a number, or a list of them.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..maths.subscripts import read_subscripts
from . import elementwise as each
from . import indexing, linear
from .graph import Node, NotDifferentiable, computed, constant


def as_node(given: Any) -> Node:
    if isinstance(given, Node):
        return given
    return stack(given) if isinstance(given, list | tuple) and given else constant(given)


def _axis(axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ValueError(f"axis {axis} is beyond an array of {ndim} dimensions")
    return axis % ndim


def concatenate(arrays: Any, axis: int | None = 0) -> Node:
    nodes = [as_node(a) if axis is not None else linear.reshape(as_node(a), -1) for a in arrays]
    joined = np.concatenate([a.example for a in nodes], axis or 0)  # which checks the shapes
    axis, written, end = _axis(axis or 0, joined.ndim), [], 0
    for a in nodes:
        start, end = end, end + a.shape[axis]
        key = linear.Key(":, " * axis + "{}:{}", (constant(start), constant(end)))
        written.append(linear.Entries(key, each.converted(a, joined.dtype)))
    return linear.assembled(joined.shape, joined.dtype, written)


def stack(arrays: Any, axis: int = 0) -> Node:
    nodes = list(map(as_node, arrays))
    joined = np.stack([a.example for a in nodes], axis)
    keys = (linear.Key(":, " * _axis(axis, joined.ndim) + str(k)) for k in range(len(nodes)))
    values = (each.converted(a, joined.dtype) for a in nodes)
    return linear.assembled(joined.shape, joined.dtype, list(map(linear.Entries, keys, values)))


def _reshaping(function: Callable[..., Any]) -> Callable[..., Node]:
    """Follow a function that changes only the shape."""

    def follow(a: Any, *arguments: Any, **named: Any) -> Node:
        a = as_node(a)
        if named.get("order", "C") != "C" or {"F", "A", "K"} & {
            k for k in arguments if isinstance(k, str)
        }:
            raise NotDifferentiable("it reshapes in another order than C. Transpose first")
        return linear.reshape(a, function(np.zeros(a.shape, bool), *arguments, **named).shape)

    return follow


def _permuting(function: Callable[..., Any]) -> Callable[..., Node]:
    """Follow a function that reorders the axes."""

    def follow(a: Any, *arguments: Any, **named: Any) -> Node:
        a = as_node(a)
        return linear.transpose(a, function(np.empty(range(a.ndim)), *arguments, **named).shape)

    return follow


def _rearranging(function: Callable[..., Any]) -> Callable[..., Node]:
    """Follow a function that copies entries to other places, and fills the rest with zeros."""

    def follow(a: Any, *arguments: Any, **named: Any) -> Node:
        a = as_node(a)
        if any(isinstance(k, Node) and not k.is_constant for k in (*arguments, *named.values())):
            raise NotDifferentiable(f"only the first argument of {function.__name__} may vary")
        given = [k.value if isinstance(k, Node) else k for k in arguments]
        sources = function(np.arange(1, a.size + 1).reshape(a.shape), *given, **named)
        found = linear.gathered(a, constant(np.maximum(sources - 1, 0)))
        return found if sources.all() else each.where(sources > 0, found, a.dtype.type(0))

    return follow


def _reduction(along: Callable[[Node, int | None], Node]) -> Callable[..., Node]:
    """Give a reduction along one axis, or over all, NumPy's arguments."""

    def reduced(a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
        a = as_node(a)
        listed = range(a.ndim) if axis is None else np.atleast_1d(axis).tolist()
        axes = sorted(_axis(k, a.ndim) for k in listed)
        if len(axes) == a.ndim:
            found = along(a, None)
        elif len(axes) == 1:
            found = along(a, axes[0])
        else:
            others = [k for k in range(a.ndim) if k not in axes]
            last = linear.transpose(a, others + axes)
            found = along(linear.reshape(last, (*last.shape[: len(others)], -1)), len(others))
        kept = [1 if k in axes else length for k, length in enumerate(a.shape)]
        return linear.reshape(found, kept) if keepdims else found

    return reduced


def _count(a: Node, axis: int | None) -> int:
    return a.size if axis is None else a.shape[axis]


def _slices_along(a: Node, axis: int | None) -> list[Node]:
    a = linear.reshape(a, -1) if axis is None else a
    return [indexing.read(a, (*[slice(None)] * (axis or 0), k)) for k in range(a.shape[axis or 0])]


_sum, _max = _reduction(linear.total), _reduction(linear.largest)
_mean = _reduction(lambda a, axis: each.divide(linear.total(a, axis), _count(a, axis)))
_min = _reduction(lambda a, axis: each.negative(linear.largest(each.negative(a), axis)))


def _variance(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Node:
    squares = each.power(each.subtract(a := as_node(a), _mean(a, axis, keepdims=True)), 2)
    total = _sum(squares, axis, keepdims=keepdims)
    return each.divide(total, a.size // total.size - ddof)


def _average(a: Any, axis: Any = None, weights: Any = None) -> Node:
    if weights is None:
        return _mean(a, axis)
    if (a := as_node(a)).shape != (weights := as_node(weights)).shape:
        raise NotDifferentiable("the weights of np.average have another shape. Broadcast them")
    return each.divide(_sum(each.multiply(a, weights), axis), _sum(weights, axis))


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Node:
    x = each.as_floats(as_node(x))
    is_matrix = (x.ndim if axis is None else np.size(axis)) == 2
    if is_matrix and ord not in (None, "fro"):
        raise NotDifferentiable("of a matrix's norms, only Frobenius's is known")
    if ord in (None, 2, "fro"):
        return each.sqrt(_sum(each.power(x, 2), axis, keepdims=keepdims))
    if abs(ord) == math.inf:
        return (_max if ord > 0 else _min)(each.absolute(x), axis, keepdims=keepdims)
    if ord == 0:
        return each.as_floats(_sum(each.not_equal(x, 0), axis, keepdims=keepdims))
    return each.power(_sum(each.power(each.absolute(x), ord), axis, keepdims=keepdims), 1 / ord)


def _shifted(a: Any, axis: Any) -> tuple[Node, Node]:
    """Return a maximum, which has no part in the derivative, and what is left below it."""
    top = each.frozen(_max(a := each.as_floats(as_node(a)), axis, keepdims=axis is not None))
    return top, each.subtract(a, top)


def _logsumexp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
    top, rest = _shifted(a, axis)
    below = each.log(_sum(each.exp(rest), axis, keepdims=keepdims))
    return each.add(linear.reshape(top, below.shape), below)


def _log_softmax(x: Any, axis: Any = None) -> Node:
    _, rest = _shifted(x, axis)
    return each.subtract(rest, each.log(_sum(each.exp(rest), axis, keepdims=axis is not None)))


def _einsum(subscripts: str, *operands: Any) -> Node:
    nodes, read = list(map(as_node, operands)), read_subscripts(subscripts)
    np.einsum(subscripts, *(a.example for a in nodes))  # which checks the shapes
    if read is None:
        raise NotDifferentiable("einsum's subscripts have a `...`. Name every axis")
    inputs, result = read
    letters, factors = list(dict.fromkeys([*result, *"".join(inputs)])), []
    for own, a in zip(inputs, nodes, strict=True):
        order = "".join(letter for letter in letters if letter in own)
        if len(order) < len(own):  # it takes a diagonal
            places = np.einsum(f"{own}->{order}", np.arange(a.size).reshape(a.shape))
            a = linear.gathered(a, constant(places))
        else:
            a = linear.transpose(a, [own.index(letter) for letter in order])
        shape = [a.shape[order.index(letter)] if letter in own else 1 for letter in letters]
        factors.append(linear.reshape(a, shape))
    summed = tuple(range(len(result), len(letters)))
    product = reduce(each.multiply, factors)
    return _sum(product, summed) if summed else product


def _matmul(a: Any, b: Any) -> Node:
    a, b = as_node(a), as_node(b)
    shape = np.shape(np.matmul(a.example, b.example))
    if max(a.ndim, b.ndim) <= 2:
        return linear.product(a, b)
    if b.ndim <= 2:
        return linear.reshape(linear.product(linear.reshape(a, (-1, a.shape[-1])), b), shape)
    rows = linear.reshape(a, (*a.shape, 1) if a.ndim > 1 else (1, *a.shape, 1))
    columns = linear.reshape(b, (*b.shape[:-2], 1, *b.shape[-2:]))
    return linear.reshape(_sum(each.multiply(rows, columns), -2), shape)


def _dot(a: Any, b: Any) -> Node:
    a, b = as_node(a), as_node(b)
    if b.ndim > 2 and a.ndim > 1:
        raise NotDifferentiable("np.dot is known only for vectors and matrices. Write einsum")
    return _matmul(a, b) if a.shape and b.shape else each.multiply(a, b)


def _flat(a: Any) -> Node:
    return linear.reshape(as_node(a), -1)


def _vector(name: str, a: Any, axis: int | None) -> Node:
    if (a := as_node(a)).ndim > 1 and axis is not None:
        raise NotDifferentiable(f"{name} is known only for a vector. Loop over the rows")
    return _flat(a)


def _argsort(a: Any, axis: int | None = -1, kind: Any = None) -> Node:
    return computed('np.argsort({0}, kind="mergesort")', _vector("sorting", a, axis))


def _sort(a: Any, axis: int | None = -1, kind: Any = None) -> Node:
    return linear.gathered(as_node(a), _argsort(a, axis))


def _median(a: Any, axis: int | None = None) -> Node:
    ordered = _sort(a, axis)
    return _mean(indexing.read(ordered, slice((ordered.size - 1) // 2, ordered.size // 2 + 1)))


def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Node:
    found = as_node(a)
    for bound, ends in ((each.maximum, (a_min, min)), (each.minimum, (a_max, max))):
        found = reduce(bound, (as_node(end) for end in ends if end is not None), found)
    return found


def _difference(a: Any, n: int = 1, axis: int = -1) -> Node:
    found = as_node(a)
    before = [slice(None)] * _axis(axis, found.ndim)
    for _ in range(n):
        later, earlier = (indexing.read(found, (*before, k)) for k in (slice(1, None), slice(-1)))
        found = each.subtract(later, earlier)
    return found


def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Node]:
    a, cuts = as_node(ary), getattr(indices_or_sections, "value", indices_or_sections)
    ends = np.cumsum([0, *map(len, np.split(np.arange(a.shape[axis]), cuts))]).tolist()
    before = [slice(None)] * _axis(axis, a.ndim)
    return [indexing.read(a, (*before, slice(*ends[k : k + 2]))) for k in range(len(ends) - 1)]


def _array(a: Any, dtype: Any = None, *, copy: Any = None) -> Node:
    return as_node(a) if dtype is None else each.converted(as_node(a), dtype)


def _filled_like(a: Any, fill_value: Any, dtype: Any = None) -> Node:
    a = as_node(a)
    return linear.broadcast(_array(fill_value, a.dtype if dtype is None else dtype), a.shape)


def _on_nodes(operation: Callable[..., Node]) -> Callable[..., Node]:
    return lambda *operands: operation(*map(as_node, operands))


def _joining(prepare: Callable[..., Node], axis: Callable[[Sequence[Node]], int]) -> Any:
    return lambda arrays: concatenate(nodes := list(map(prepare, arrays)), axis(nodes))


_RESHAPING = {
    "reshape": lambda a, *shape, **named: (
        np.reshape(a, *shape, **named)
        if len(shape) < 2 or isinstance(shape[1], str)
        else a.reshape(*shape, **named)
    ),
    "flatten": np.ravel,
    **{f.__name__: f for f in (np.ravel, np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d)},
}
_PERMUTING = {
    "transpose": lambda a, *axes, **named: (
        np.transpose(a, **named) if named else a.transpose(*axes)
    ),
    **{f.__name__: f for f in (np.swapaxes, np.moveaxis)},
}
_REARRANGING = (
    np.roll,
    np.flip,
    np.tile,
    np.repeat,
    np.diag,
    np.diagonal,
    np.tril,
    np.triu,
    np.delete,
)
BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: _on_nodes(operation) for name, operation in each.BY_NAME.items()},
    **{name: _reshaping(function) for name, function in _RESHAPING.items()},
    **{name: _permuting(function) for name, function in _PERMUTING.items()},
    **{function.__name__: _rearranging(function) for function in _REARRANGING},
    **dict.fromkeys(("array", "asarray", "ascontiguousarray", "astype", "copy"), _array),
    **dict.fromkeys(("max", "amax"), _max),
    **dict.fromkeys(("min", "amin"), _min),
    **dict.fromkeys(("zeros_like", "empty_like"), partial(_filled_like, fill_value=0)),
    "ones_like": partial(_filled_like, fill_value=1),
    "full_like": _filled_like,
    "full": lambda shape, value: linear.broadcast(as_node(value), np.broadcast_shapes(shape)),
    "broadcast_to": lambda a, shape: linear.broadcast(as_node(a), np.broadcast_shapes(shape)),
    "float": lambda a: each.as_floats(linear.reshape(a, ())),
    "int": lambda a: each.converted(linear.reshape(a, ()), int),
    "item": lambda a: linear.reshape(a, ()),
    "shape": lambda a: as_node(a).shape,
    "ndim": lambda a: as_node(a).ndim,
    "size": lambda a: as_node(a).size,
    "isscalar": lambda a: isinstance(a, Node) and not a.shape,
    "sum": _sum,
    "mean": _mean,
    "average": _average,
    "var": _variance,
    "std": lambda *given, **named: each.sqrt(_variance(*given, **named)),
    "prod": _reduction(lambda a, axis: reduce(each.multiply, _slices_along(a, axis))),
    "any": _reduction(lambda a, axis: each.greater(linear.total(each.not_equal(a, 0), axis), 0)),
    "all": _reduction(lambda a, axis: each.equal(linear.total(each.equal(a, 0), axis), 0)),
    "argmax": _reduction(linear.place_of_largest),
    "argmin": _reduction(lambda a, axis: linear.place_of_largest(each.negative(a), axis)),
    "cumsum": lambda a, axis=None: linear.cumulative(_vector("cumsum", a, axis)),
    "trace": lambda a: _sum(_rearranging(np.diagonal)(a), -1),
    "norm": _norm,
    "logsumexp": _logsumexp,
    "log_softmax": _log_softmax,
    "softmax": lambda x, axis=None: each.exp(_log_softmax(x, axis)),
    "einsum": _einsum,
    "matmul": _matmul,
    "dot": _dot,
    "inner": lambda a, b: _dot(a, _permuting(np.transpose)(b)),
    "vdot": lambda a, b: linear.product(_flat(a), _flat(b)),
    "outer": lambda a, b: linear.outer(_flat(a), _flat(b)),
    "sort": _sort,
    "argsort": _argsort,
    "median": _median,
    "clip": _clip,
    "diff": _difference,
    "split": _split,
    "take": lambda a, indices: indexing.read(_flat(a), as_node(indices)),
    "stack": stack,
    "concatenate": concatenate,
    "append": lambda a, values, axis=None: concatenate([a, values], axis),
    "hstack": _joining(_reshaping(np.atleast_1d), lambda nodes: min(1, nodes[0].ndim - 1)),
    "vstack": _joining(_reshaping(np.atleast_2d), lambda nodes: 0),
}
