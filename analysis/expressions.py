"""Arithmetic typed by users. It is parsed and walked here, and never reaches `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from ..errors import InputError

_LONGEST = 200
_SYNONYMS = {"t": "steps", "η": "eta", "τ": "tau"}
_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt,
    "log": math.log,
    "log2": math.log2,
    "ceil": math.ceil,
    "floor": math.floor,
}
_TOKEN = re.compile(r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)|(?P<name>[^\W\d]\w*)|\*\*|\S")


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    tree: ast.expr = field(compare=False, repr=False)

    def __call__(self, values: Mapping[str, float] | None = None) -> float:
        try:
            result = _evaluate(self.tree, values or {})
        except (ArithmeticError, ValueError):
            result = math.nan
        if not math.isfinite(result):
            at = ", ".join(f"{name} = {(values or {})[name]:g}" for name in sorted(self.names))
            raise InputError(
                f"{self.text!r} is not a finite number{' at ' + at if at else ''}; "
                "look for a division by 0 or too large a power."
            )
        return result


def _evaluate(node: ast.expr, values: Mapping[str, float]) -> float:
    """Floats only, so that no power can run away with time or memory."""
    match node:
        case ast.Constant(value=float(number)):
            return number
        case ast.Name(id=name):
            return float(values[name])
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](_evaluate(operand, values))
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_evaluate(left, values), _evaluate(right, values))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return float(_FUNCTIONS[name](_evaluate(argument, values)))
    raise AssertionError(node)


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=float()):
            return True
        case ast.Name(id=name):
            return name not in _FUNCTIONS
        case ast.UnaryOp(op=op, operand=operand):
            return type(op) in _OPERATORS and _is_arithmetic(operand)
        case ast.BinOp(left=left, op=op, right=right):
            return type(op) in _OPERATORS and _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
            return name in _FUNCTIONS and _is_arithmetic(argument)
    return False


def parse_expression(text: str, variables: Collection[str] = ()) -> Expression:
    """Parse numbers, `variables`, + - * / ** ^, brackets, and the functions above."""
    text = text.strip()
    if len(text) > _LONGEST:
        raise InputError(f"an expression may have {_LONGEST} characters; this has {len(text)}.")
    shown = ", ".join("T" if name == "steps" else name for name in variables)
    forms = "a number such as 0.5, 1e4, 2^10 or 1/2"
    if variables:
        forms += f", or arithmetic in {shown} with * for every product"
        forms += f" (functions: {', '.join(_FUNCTIONS)})"
    unreadable = InputError(f"cannot read {text!r}. Write {forms}.")

    tokens, names = [], set()
    for match in _TOKEN.finditer(text.lower().replace("−", "-")):
        token = _SYNONYMS.get(match[0], match[0])
        if token in ("inf", "infinity", "nan") or (match["number"] and math.isinf(float(token))):
            raise InputError(f"{text!r} is not a finite number. Write {forms}.")
        if match["number"]:
            token = repr(float(token))
        elif token in variables:
            names.add(token)
        elif token not in (*_FUNCTIONS, "**", *"+-*/^()"):
            raise unreadable
        tokens.append("**" if token == "^" else token)
    try:
        tree = ast.parse(" ".join(tokens), mode="eval").body
    except SyntaxError:
        raise unreadable from None
    if not _is_arithmetic(tree):
        raise unreadable
    return Expression(text, frozenset(names), tree)
