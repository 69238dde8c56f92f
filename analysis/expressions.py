"""Arithmetic typed by users. It is parsed and walked here, and never reaches `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

_LONGEST = 200
_SYNONYMS = {"t": "steps", "η": "eta", "τ": "tau", "pi": repr(math.pi), "^": "**"}
_OPERATORS: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS = ("sqrt", "log", "log2", "exp", "cos", "ceil", "floor")
_OF_TWO = ("min", "max")
_ON_NUMBERS = _OPERATORS | {ast.Pow: math.pow} | {name: getattr(math, name) for name in _FUNCTIONS}
_ON_ARRAYS = _OPERATORS | {ast.Pow: np.power} | {name: getattr(np, name) for name in _FUNCTIONS}
_ON_NUMBERS |= {"min": min, "max": max}
_ON_ARRAYS |= {"min": np.minimum, "max": np.maximum}


def _nan_unless_finite(operation: Callable[..., Any]) -> Callable[..., Any]:
    # Infinity times 0 is NaN, and any finite number times 0 changes nothing.
    return lambda *operands: sum((each * 0 for each in operands), operation(*operands))


_WHERE_FINITE = {key: _nan_unless_finite(operation) for key, operation in _ON_ARRAYS.items()}
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(?P<name>[^\W\d]\w*)|\*\*|\S"
)


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    tree: ast.expr = field(compare=False, repr=False)

    def __call__(self, values: Mapping[str, float] | None = None) -> float:
        try:
            numbers = {name: float((values or {})[name]) for name in self.names}
            result = _evaluate(self.tree, numbers, _ON_NUMBERS, float)
        except (ArithmeticError, ValueError):
            result = math.nan
        if not math.isfinite(result):
            at = ", ".join(f"{name} = {(values or {})[name]:g}" for name in sorted(self.names))
            raise InputError(
                f"{self.text!r} is not a finite number{' at ' + at if at else ''}; "
                "look for a division by 0 or too large a power."
            )
        return float(result)

    def over(self, values: Mapping[str, float], t: NDArray[np.float64]) -> NDArray[np.float64]:
        """Evaluate the expression at each step t, with inf or NaN where it is undefined."""
        numbers = {name: np.float64(value) for name, value in values.items()}
        return np.full(t.shape, on_arrays(self.tree, {**numbers, "t": t}))


@np.errstate(all="ignore")
def on_arrays(tree: ast.expr, values: Mapping[str, Any]) -> Any:
    """Evaluate an expression's tree elementwise, with inf or NaN where it is undefined."""
    return _evaluate(tree, values, _ON_ARRAYS, np.float64)


@np.errstate(all="ignore")
def where_finite(tree: ast.expr, values: Mapping[str, Any]) -> Any:
    """Evaluate a tree elementwise, with NaN wherever any part of it is not finite."""
    return _evaluate(tree, values, _WHERE_FINITE, np.float64)


def constant(number: float) -> Expression:
    """Return the expression that always has this value."""
    return Expression(repr(number), frozenset(), ast.Constant(float(number)))


def _evaluate(
    tree: ast.expr,
    values: Mapping[str, Any],
    operations: Mapping[object, Callable[..., Any]],
    as_float: Callable[[Any], Any],
) -> Any:
    """Evaluate the tree in floats only, so that no power can exhaust time or memory."""

    def walk(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=float(number)):
                return as_float(number)
            case ast.Name(id=name):
                return values[name]
            case ast.UnaryOp(op=op, operand=operand):
                return operations[type(op)](walk(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return operations[type(op)](walk(left), walk(right))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return as_float(operations[name](*map(walk, arguments)))
        raise AssertionError(node)

    return walk(tree)


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=float()):
            return True
        case ast.Name(id=name):
            return name not in (*_FUNCTIONS, *_OF_TWO)
        case ast.UnaryOp(op=op, operand=operand):
            return type(op) in _OPERATORS and _is_arithmetic(operand)
        case ast.BinOp(left=left, op=op, right=right):
            return type(op) in _ON_NUMBERS and _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
            return name in _FUNCTIONS and _is_arithmetic(argument)
        case ast.Call(func=ast.Name(id=name), args=[first, second], keywords=[]):
            return name in _OF_TWO and _is_arithmetic(first) and _is_arithmetic(second)
    return False


def names_in(text: str) -> list[str]:
    """Return the names of a formula that are neither functions nor π, each once."""
    names = (match["name"] for match in _TOKEN.finditer(text) if match["name"])
    return [k for k in dict.fromkeys(names) if k.lower() not in (*_FUNCTIONS, *_OF_TWO, "pi")]


def items_of(text: str) -> list[str]:
    """Split a list at each comma that is outside brackets."""
    items = [""]
    for character in text:
        if character == "," and items[-1].count("(") <= items[-1].count(")"):
            items.append("")
        else:
            items[-1] += character
    return items


def parse_expression(text: str, variables: Collection[str] = ()) -> Expression:
    """Parse numbers, `variables`, + - * / ** ^, brackets, and the functions above.

    Case is ignored, so `t` is T, unless the step `t` is itself one of the variables.
    """
    text = text.strip()
    if len(text) > _LONGEST:
        raise InputError(f"an expression may have {_LONGEST} characters; this has {len(text)}.")
    shown = ", ".join("T" if name == "steps" else name for name in variables)
    forms = "a number such as 0.5, 1e4, 2**10 or 1/2"
    if variables:
        forms += f", or arithmetic in {shown} with * for every product"
        forms += f" (functions: {', '.join(_FUNCTIONS + _OF_TWO)})"
    unreadable = InputError(f"cannot read {text!r}. Write {forms}.")

    spelt = _SYNONYMS | {name.lower(): name for name in variables}
    spelt |= {name: name for name in variables}
    spelt |= {"T": "steps"} if "steps" in variables or "T" not in variables else {}
    plain = re.sub(r"√\s*([\w.]+)", r"√(\1)", text.replace("−", "-").replace("·", "*"))
    tokens, names = [], set()
    for match in _TOKEN.finditer(plain.replace("√", " sqrt")):
        token = spelt.get(match[0]) or spelt.get(match[0].lower(), match[0].lower())
        if token in ("inf", "infinity", "nan") or (match["number"] and math.isinf(float(token))):
            raise InputError(f"{text!r} is not a finite number. Write {forms}.")
        if match["number"]:
            token = repr(float(token))
        elif token in variables:
            names.add(token)
        elif token not in (*_FUNCTIONS, *_OF_TWO, _SYNONYMS["pi"], "**", *"+-*/(),"):
            raise unreadable
        tokens.append(token)
    try:
        tree = ast.parse(" ".join(tokens), mode="eval").body
    except SyntaxError:
        raise unreadable from None
    if not _is_arithmetic(tree):
        raise unreadable
    return Expression(text, frozenset(names), tree)
