"""Read from a default's source, without calling it, whether it can return a float.

`min(1, p.tau / p.n)` gives the int 1 at some points, but its parameter is no whole number.
"""

import ast
import inspect
import types
from collections.abc import Collection
from contextlib import suppress

from .ownership import is_users
from .sources import definition_of

_GIVE_AN_ARGUMENT = {"min", "max", "abs", "pow", "minimum", "maximum", "clip"}
_GIVE_A_FLOAT = {"float", "sqrt", "exp", "log", "log2", "log10", "log1p", "sin", "cos", "tanh"}


def _can_be_negative(exponent: ast.expr) -> bool:
    """Recognise exponents as in 2**-n and 2**(4 - n), floats at large n, unlike 2**(n - 1)."""
    match exponent:
        case ast.UnaryOp(ast.USub()):
            return True
        case ast.BinOp(ast.Constant(), ast.Sub(), subtracted):
            return not isinstance(subtracted, ast.Constant)
    return False


def _returns_float(
    function: types.FunctionType, floats: Collection[str], seen: set[object]
) -> bool:
    definition = definition_of(function.__code__)
    if definition is None:
        return False
    variables = inspect.getclosurevars(function)
    outer = {**variables.globals, **variables.nonlocals}
    statements = list(ast.walk(definition))

    def assigned(name: str) -> list[ast.expr]:
        return [
            node.value
            for node in statements
            if isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets)
        ]

    def is_float(node: ast.AST | None) -> bool:
        if node in seen:
            return False
        seen.add(node)
        match node:
            case ast.Constant(value):
                return isinstance(value, float)
            case ast.BinOp(_, ast.Pow(), exponent) if _can_be_negative(exponent):
                return True
            case ast.BinOp(left, operator, right):
                return isinstance(operator, ast.Div) or is_float(left) or is_float(right)
            case ast.UnaryOp(_, operand):
                return is_float(operand)
            case ast.IfExp(_, body, otherwise):
                return is_float(body) or is_float(otherwise)
            case ast.BoolOp(_, values):
                return any(map(is_float, values))
            case ast.Attribute(_, name):
                return name in floats
            case ast.Name(name) if values := assigned(name):
                # After x = n / 2 and x = int(x), it is whole.
                return is_float(max(values, key=lambda value: value.lineno))
            case ast.Name(name):
                return isinstance(outer.get(name), float)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
                if name in _GIVE_AN_ARGUMENT:
                    return any(map(is_float, arguments))
                return name in _GIVE_A_FLOAT or can_return_float(outer.get(name), floats, seen)
        return False

    if isinstance(definition, ast.Lambda):
        return is_float(definition.body)
    return any(is_float(node.value) for node in statements if isinstance(node, ast.Return))


def can_return_float(
    function: object, floats: Collection[str], seen: set[object] | None = None
) -> bool:
    """Tell from its source, if any, whether a function can return a float.

    `floats` names the point's attributes that are floats. Without a source the answer is False.
    """
    seen = set() if seen is None else seen
    if not isinstance(function, types.FunctionType) or function in seen:
        return False
    seen.add(function)
    with suppress(SyntaxError, ValueError):
        return is_users(function.__code__.co_filename) and _returns_float(function, floats, seen)
    return False
