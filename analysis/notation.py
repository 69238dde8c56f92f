"""Write a formula as a mathematician would, in plain text or in LaTeX that Matplotlib can draw."""

import ast
import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

_SUM, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(5)
# Higher powers keep their ^, since the LaTeX exports know only these two characters.
_SUPERSCRIPTS = {"2": "²", "3": "³"}
_SYMBOLS = {"eta": ("η", r"\eta"), "steps": ("T", "T"), "tau": ("τ", r"\tau")}
_SYMBOLS["tau_"] = _SYMBOLS["tau"]  # a table's own column of that name
_AROUND = {
    "sqrt": (r"\sqrt{", "}"),
    "ceil": (r"\lceil ", r"\rceil"),
    "floor": (r"\lfloor ", r"\rfloor"),
    "log2": (r"\log_2(", ")"),
}


_GREEK = re.compile(
    r"(alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|[xX]i|rho"
    r"|[sS]igma|[pP]hi|chi|[pP]si|[oO]mega)_?([0-9]*)"
)
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Letter(NamedTuple):
    text: str
    latex: str


def greek_letter(name: str) -> Letter | None:
    """Return the letter that a name such as gamma, lambda_ or beta1 spells, if it spells one."""
    if not (found := _GREEK.fullmatch(name)):
        return None
    word, number = found.groups()
    case = "CAPITAL" if word.istitle() else "SMALL"
    letter = unicodedata.lookup(f"GREEK {case} LETTER {word.upper().replace('MB', 'M')}")
    return Letter(
        letter + number.translate(_SUBSCRIPTS), f"\\{word}" + (number and f"_{{{number}}}")
    )


def in_greek(text: str, as_mathtext: bool = False) -> str:
    """Write each word of a text that spells a Greek letter as that letter."""

    def written(word: re.Match[str]) -> str:
        letter = greek_letter(word[0])
        return word[0] if not letter else f"${letter.latex}$" if as_mathtext else letter.text

    return re.sub(r"[A-Za-z_]\w*", written, text)


def as_printed(text: str) -> str:
    """Tidy the formulas within a text that were typed, as in `T = k*n/gamma^2`."""
    text = re.sub(r"\^([23])(?![\d.])", lambda power: _SUPERSCRIPTS[power[1]], in_greek(text))
    return re.sub(r"(?<=[\w)])\*(?=[\w(])", "·", text)


def _is_monomial(node: ast.expr) -> bool:
    """Return whether the node is a product that is still readable with no sign between factors."""
    match node:
        case ast.Constant(value=float(number)):
            return number != math.pi
        case ast.Name(id=name):
            return len(name) == 1 or name in _SYMBOLS or bool(greek_letter(name))
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=2.0 | 3.0)):
            return _is_monomial(left)
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _is_monomial(left) and _is_monomial(right)
    return False


@dataclass(frozen=True)
class Notation:
    """Plain text or LaTeX. The horizon `tau` is written ηT, unless it is one of `parameters`."""

    latex: bool
    parameters: Collection[str] = ()

    def write(self, node: ast.expr, level: int = _SUM) -> str:
        """Write the node, in brackets if its outermost operator binds less tightly than `level`."""
        text, own = self._written(node)
        return text if own >= level else f"({text})"

    def _either(self, text: str, latex: str) -> str:
        return latex if self.latex else text

    def _raised(self, exponent: ast.expr) -> str:
        power = self.write(exponent, _SUM if self.latex else _ATOM)
        return self._either(_SUPERSCRIPTS.get(power, f"^{power}"), f"^{{{power}}}")

    def _written(self, node: ast.expr) -> tuple[str, int]:
        """Return the node's notation, and the precedence of its outermost operator."""
        write, either = self.write, self._either
        match node:
            case ast.Constant(value=math.pi):
                return either("pi", r"\pi"), _ATOM
            case ast.Constant(value=float(number)):
                text = f"{number:.12g}"
                return (either(text, rf"\mathrm{{{text}}}"), _SUM) if "e" in text else (text, _ATOM)
            case ast.Name(id="tau") if "tau" not in self.parameters:
                return either("ηT", r"\eta T"), _PRODUCT
            case ast.Name(id=name):
                word = name if len(name) == 1 else r"\mathrm{" + name.replace("_", r"\_") + "}"
                return either(*_SYMBOLS.get(name) or greek_letter(name) or (name, word)), _ATOM
            case ast.UnaryOp(op=op, operand=operand):
                sign = either("−", "-") if isinstance(op, ast.USub) else "+"
                return sign + write(operand, _PRODUCT), _SUM
            case ast.BinOp(
                left=ast.Call(func=ast.Name(id="log"), args=[argument]),
                op=ast.Pow(),
                right=ast.Constant(value=2.0 | 3.0) as power,
            ):
                log = either("log", r"\log") + self._raised(power)
                return log + either("", " ") + write(argument, _ATOM), _POWER
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return write(left, _ATOM) + self._raised(right), _POWER
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return f"{write(left, _PRODUCT)}/{write(right, _POWER)}", _QUOTIENT
            case ast.BinOp(left=left, op=ast.Mult(), right=right):
                first, second = write(left, _PRODUCT), write(right, _PRODUCT)
                bare = _is_monomial(node) and not second[0].isdigit()
                return first + (
                    either("", " ") if bare else either("·", r"\cdot ")
                ) + second, _PRODUCT
            case ast.BinOp(left=left, op=op, right=right):
                sign = either(" + ", "+") if isinstance(op, ast.Add) else either(" − ", "-")
                return write(left) + sign + write(right, _QUOTIENT), _SUM
            case ast.Call(func=ast.Name(id="sqrt"), args=[argument]) if not self.latex:
                return f"√{write(argument, _ATOM)}", _POWER
            case ast.Call(func=ast.Name(id=name), args=arguments):
                before, after = _AROUND.get(name, (rf"\{name}(", ")"))
                inside = ", ".join(map(write, arguments))
                return either(f"{name}({inside})", before + inside + after), _ATOM
        raise AssertionError(node)
