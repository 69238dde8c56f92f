"""Convert a formula that a user typed to Matplotlib's mathtext, for a legend."""

import ast
import math

from .expressions import Expression

_SUM, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(5)
_NAMES = {"eta": (r"\eta", _ATOM), "steps": ("T", _ATOM), "tau": (r"\eta T", _PRODUCT)}
_AROUND = {
    "sqrt": (r"\sqrt{", "}"),
    "ceil": (r"\lceil ", r"\rceil"),
    "floor": (r"\lfloor ", r"\rfloor"),
    "log2": (r"\log_2(", ")"),
}


def _at_least(level: int, node: ast.expr) -> str:
    text, own = _written(node)
    return text if own >= level else f"({text})"


def _written(node: ast.expr) -> tuple[str, int]:
    """Return the node's mathtext, and the precedence of its outermost operator."""
    match node:
        case ast.Constant(value=float(number)):
            text = r"\pi" if number == math.pi else rf"\mathrm{{{number:g}}}"
            return text, _SUM if "e" in f"{number:g}" else _ATOM
        case ast.Name(id=name):
            word = name if len(name) == 1 else r"\mathrm{" + name.replace("_", r"\_") + "}"
            return _NAMES.get(name, (word, _ATOM))
        case ast.UnaryOp(op=op, operand=operand):
            return ("-" if isinstance(op, ast.USub) else "+") + _at_least(_PRODUCT, operand), _SUM
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            return f"{_at_least(_ATOM, left)}^{{{_at_least(_SUM, right)}}}", _POWER
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return f"{_at_least(_PRODUCT, left)}/{_at_least(_POWER, right)}", _QUOTIENT
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            first, second = _at_least(_PRODUCT, left), _at_least(_PRODUCT, right)
            return first + (r"\cdot " if second.startswith(r"\mathrm") else " ") + second, _PRODUCT
        case ast.BinOp(left=left, op=op, right=right):
            sign = "+" if isinstance(op, ast.Add) else "-"
            return f"{_at_least(_SUM, left)}{sign}{_at_least(_QUOTIENT, right)}", _SUM
        case ast.Call(func=ast.Name(id=name), args=arguments):
            before, after = _AROUND.get(name, (rf"\{name}(", ")"))
            return before + ",".join(_at_least(_SUM, each) for each in arguments) + after, _ATOM
    raise AssertionError(node)


def latex_of(formula: Expression) -> str:
    return _written(formula.tree)[0]
