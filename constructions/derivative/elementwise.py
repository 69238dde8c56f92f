"""The operations that act entry by entry, each with its partial derivatives.

At a kink, a maximum follows its first argument, and an absolute value or a root has derivative 0.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .graph import Node, computed, constant

# It maps an operation's result and its operands to the derivative in one operand.
Partial = Callable[..., Any]
Operation = Callable[..., Node]


def _node(given: Any) -> Node:
    return given if isinstance(given, Node) else constant(given)


def _operation(code: str, *partials: Partial, absorbs: tuple[int, ...] = ()) -> Operation:
    def pull(adjoint: Node, node: Node, position: int) -> Node:
        return multiply(adjoint, partials[position](node, *node.inputs))

    def apply(*operands: Any) -> Node:
        nodes = map(_node, operands)
        return computed(
            code, *nodes, pull=pull if partials else None, elementwise=True, absorbs=absorbs
        )

    return apply


def _are_conditions(*nodes: Node) -> bool:
    return all(each.dtype == np.bool_ for each in nodes)


_sum = _operation("{0} + {1}", lambda y, a, b: 1.0, lambda y, a, b: 1.0)
_product = _operation("{0} * {1}", lambda y, a, b: b, lambda y, a, b: a)
subtract = _operation("{0} - {1}", lambda y, a, b: 1.0, lambda y, a, b: -1.0)
negative = _operation("-{0}", lambda y, a: -1.0)
divide: Operation = _operation(
    "{0} / {1}",
    lambda y, a, b: divide(1.0, b),
    lambda y, a, b: negative(divide(y, b)),
    absorbs=(1,),
)
logical_and, logical_or, logical_xor = (
    _operation(f"np.logical_{name}({{0}}, {{1}})") for name in ("and", "or", "xor")
)
logical_not = _operation("np.logical_not({0})")
less, less_equal, greater, greater_equal, equal, not_equal = (
    _operation(f"{{0}} {sign} {{1}}") for sign in ("<", "<=", ">", ">=", "==", "!=")
)


def add(a: Any, b: Any) -> Node:
    a, b = _node(a), _node(b)
    if a is b and a.dtype.kind == "f":
        return multiply(2.0, a)
    return logical_or(a, b) if _are_conditions(a, b) else _sum(a, b)


def multiply(a: Any, b: Any) -> Node:
    a, b = _node(a), _node(b)
    for factor, other in ((a, b), (b, a)):
        if other.dtype.kind == "f" and (factor.equals(1) or factor.equals(-1)):
            return other if factor.equals(1) else negative(other)
    return logical_and(a, b) if _are_conditions(a, b) else _product(a, b)


def as_floats(a: Any) -> Node:
    return a if (a := _node(a)).dtype.kind == "f" else _product(1.0, a)


def converted(a: Node, dtype: Any) -> Node:
    """Convert to floats, integers or conditions, which are the three types that a graph has."""
    kind = np.dtype(dtype).kind
    if kind == "f" or kind == a.dtype.kind:
        return as_floats(a) if kind == "f" else a
    if kind == "b":
        return not_equal(a, 0)
    return computed("{0}.astype(np.int64)" if a.shape else "np.int64({0})", a)


def _pull_of_where(adjoint: Node, node: Node, position: int) -> Node:
    return where(node.inputs[0], *((adjoint, 0.0) if position == 1 else (0.0, adjoint)))


def where(condition: Any, x: Any, y: Any) -> Node:
    nodes = converted(_node(condition), bool), _node(x), _node(y)
    dtype = np.result_type(nodes[1].dtype, nodes[2].dtype)
    nodes = nodes[0], converted(nodes[1], dtype), converted(nodes[2], dtype)
    code = "np.where({0}, {1}, {2})" if any(each.shape for each in nodes) else "{1} if {0} else {2}"
    return computed(code, *nodes, pull=_pull_of_where, elementwise=True, absorbs=(1, 2))


def selects(node: Node) -> bool:
    """Tell whether this is a `where`, which passes its adjoint back with no product."""
    return node.pull is _pull_of_where


def _zero_at_zero(a: Node, derivative: Node) -> Node:
    return where(equal(a, 0.0), 0.0, derivative)


def power(a: Any, b: Any) -> Node:
    a, b = _node(a), _node(b)
    if not b.is_constant or b.shape:
        return _general_power(as_floats(a), as_floats(b))
    exponent = b.value.item()
    a = a if a.dtype.kind == "i" and isinstance(exponent, int) and exponent >= 0 else as_floats(a)
    if exponent in (0.5, 1):
        return a if exponent == 1 else sqrt(a)

    def partial(y: Node, base: Node) -> Any:
        derivative = multiply(exponent, power(base, exponent - 1)) if exponent else 0.0
        return _zero_at_zero(base, derivative) if 0 < exponent < 1 else derivative  # type: ignore[arg-type]

    # A float's exponent is a float, but for a square, which Numba makes a product.
    written = 2 if exponent == 2 else float(exponent) if a.dtype.kind == "f" else exponent
    return _operation(f"{{0}} ** {written!r}", partial, absorbs=(0,) * (exponent < 0))(a)


def _of_floats(code: str, *partials: Partial, absorbs: tuple[int, ...] = ()) -> Operation:
    operation = _operation(code, *partials, absorbs=absorbs)
    return lambda *operands: operation(*map(as_floats, operands))


def _unary(name: str, partial: Partial, absorbs: tuple[int, ...] = ()) -> Operation:
    return _of_floats(f"np.{name}({{0}})", partial, absorbs=absorbs)


_general_power = _operation(
    "{0} ** {1}",
    lambda y, a, b: where(
        logical_and(equal(a, 0.0), less(b, 1.0)), 0.0, multiply(b, power(a, subtract(b, 1.0)))
    ),
    lambda y, a, b: _zero_at_zero(a, multiply(y, log(a))),
)
sign, floor, ceil, trunc, rint = (
    _operation(f"np.{name}({{0}})") for name in ("sign", "floor", "ceil", "trunc", "rint")
)
sqrt = _unary("sqrt", lambda y, a: _zero_at_zero(y, divide(0.5, y)))
exp = _unary("exp", lambda y, a: y)
log: Operation = _unary("log", lambda y, a: divide(1.0, a))
sin = _unary("sin", lambda y, a: cos(a))
cos: Operation = _unary("cos", lambda y, a: negative(sin(a)))
sinh = _unary("sinh", lambda y, a: cosh(a))
cosh: Operation = _unary("cosh", lambda y, a: sinh(a))
absolute = _operation("np.abs({0})", lambda y, a: sign(a))
# Its derivative is written so as to keep its digits where y rounds to 1.
expit: Operation = _of_floats(
    "1.0 / (1.0 + np.exp(-{0}))", lambda y, a: multiply(y, expit(negative(a))), absorbs=(0,)
)
logaddexp = _of_floats(
    "np.logaddexp({0}, {1})",
    lambda y, a, b: expit(subtract(a, b)),
    lambda y, a, b: expit(subtract(b, a)),
)
maximum = _operation(
    "np.maximum({0}, {1})",
    lambda y, a, b: greater_equal(a, b),
    lambda y, a, b: less(a, b),
    absorbs=(0, 1),
)
minimum = _operation(
    "np.minimum({0}, {1})",
    lambda y, a, b: less_equal(a, b),
    lambda y, a, b: greater(a, b),
    absorbs=(0, 1),
)
floor_divide = _operation("{0} // {1}")
remainder = _operation(
    "{0} % {1}", lambda y, a, b: 1.0, lambda y, a, b: negative(floor_divide(a, b))
)
frozen = _operation("+{0}")  # the same number, taken as a constant in w


def _square(a: Any) -> Node:
    return power(a, 2)


def _one_over_root(a: Any) -> Node:
    return divide(1.0, sqrt(a))


def _logarithm(a: Any, base: Any = None) -> Node:
    return log(a) if base is None else divide(log(a), log(base))


def _bitwise(logical: Operation, code: str) -> Operation:
    of_integers = _operation(code)
    return lambda *x: (logical if _are_conditions(*map(_node, x)) else of_integers)(*x)


# By their names in NumPy, SciPy, `math` and Python.
BY_NAME: dict[str, Operation] = {
    **{
        name: globals()[name]
        for name in (
            *("add", "subtract", "multiply", "divide", "negative", "power", "floor_divide"),
            *("remainder", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
            *("logical_and", "logical_or", "logical_xor", "logical_not", "where", "sign", "floor"),
            *("ceil", "trunc", "rint", "sqrt", "exp", "sin", "cos", "sinh", "cosh", "absolute"),
            *("expit", "logaddexp", "maximum", "minimum"),
        )
    },
    **dict.fromkeys(("abs", "fabs"), absolute),
    **dict.fromkeys(("pow", "float_power"), power),
    **dict.fromkeys(
        ("arctan", "atan"), _unary("arctan", lambda y, a: divide(1, add(1, _square(a))))
    ),
    **dict.fromkeys(
        ("arcsin", "asin"), _unary("arcsin", lambda y, a: _one_over_root(subtract(1, _square(a))))
    ),
    **dict.fromkeys(
        ("arccos", "acos"),
        _unary("arccos", lambda y, a: negative(_one_over_root(subtract(1, _square(a))))),
    ),
    **dict.fromkeys(
        ("arcsinh", "asinh"), _unary("arcsinh", lambda y, a: _one_over_root(add(1, _square(a))))
    ),
    **dict.fromkeys(
        ("arctanh", "atanh"), _unary("arctanh", lambda y, a: divide(1, subtract(1, _square(a))))
    ),
    **{name: _operation(f"np.{name}({{0}})") for name in ("isnan", "isinf", "isfinite")},
    "bitwise_and": _bitwise(logical_and, "{0} & {1}"),
    "bitwise_or": _bitwise(logical_or, "{0} | {1}"),
    "bitwise_xor": _bitwise(logical_xor, "{0} ^ {1}"),
    "invert": _bitwise(logical_not, "~{0}"),
    "positive": _node,
    "square": _square,
    "reciprocal": lambda a: divide(1.0, a),
    "log": _logarithm,
    "log2": lambda a: _logarithm(a, 2.0),
    "log10": lambda a: _logarithm(a, 10.0),
    "log1p": _unary("log1p", lambda y, a: divide(1.0, add(1.0, a))),
    "expm1": _unary("expm1", lambda y, a: exp(a)),
    "exp2": lambda a: exp(multiply(math.log(2), a)),
    "tan": _unary("tan", lambda y, a: add(1.0, _square(y))),
    "tanh": _unary("tanh", lambda y, a: subtract(1.0, _square(y)), absorbs=(0,)),
    "hypot": lambda a, b: sqrt(add(_square(a), _square(b))),
    "heaviside": lambda a, at_0: where(equal(a, 0), at_0, as_floats(greater(a, 0))),
    "softplus": lambda a: logaddexp(0.0, a),
    "log_expit": lambda a: negative(logaddexp(0.0, negative(a))),
    "xlogy": lambda a, b: where(equal(a, 0), 0.0, multiply(a, log(b))),
    "huber": lambda delta, r: where(
        less_equal(absolute(r), delta),
        divide(_square(r), 2.0),
        multiply(delta, subtract(absolute(r), divide(delta, 2.0))),
    ),
}
