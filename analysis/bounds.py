"""A claimed bound on the excess risk, and the direction in which it is put to the test."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from ..errors import InputError, errors_prefixed, match_name, normalise_name
from .expressions import names_in, parse_expression
from .notation import Notation
from .wording import SYMBOLS

VARIABLES = ("eta", "steps", "n", "tau")
FEWEST_POINTS = 3  # needed to compare a curve with a rate, as two always lie on a line
Toward: TypeAlias = Literal["small", "large"]
EVERY_AXIS = ""
_parsed = lru_cache(maxsize=64)(parse_expression)


def variables_at(eta: float, steps: int, n: int, params: Mapping[str, object]) -> dict[str, float]:
    """Return the values of the variables that a rate's formula may use."""
    numbers = {name: value for name, value in params.items() if isinstance(value, int | float)}
    return numbers | {"eta": eta, "steps": steps, "n": n, "tau": eta * steps}


@dataclass(frozen=True)
class Rate:
    """A function of η, T, n and the parameters, known only up to a constant."""

    formula: str
    text: str
    latex: str

    @classmethod
    def parse(cls, formula: str, parameters: Collection[str] = ()) -> "Rate":
        """Make the rate with this formula, from which its text and its LaTeX are derived."""
        parsed = parse_expression(formula, (*VARIABLES, *parameters))
        text, latex = (Notation(latex, parameters).write(parsed.tree) for latex in (False, True))
        return cls(parsed.text, text, latex)

    @classmethod
    def in_any_names(cls, formula: str) -> "Rate":
        """Make a rate whose every name is a variable. The horizon is then written τ."""
        return cls.parse(formula, names_in(formula))

    def tree(self, variables: Collection[str]) -> ast.expr:
        """Return the formula's syntax tree, given the names of the variables that it may use."""
        return _parsed(self.formula, tuple(variables)).tree

    def uses(self, variables: Collection[str]) -> frozenset[str]:
        """Return those of the variables that occur in the formula."""
        return frozenset(_parsed(self.formula, tuple(variables)).names)

    def __call__(self, eta: float, steps: int, n: int, params: Mapping[str, object]) -> float:
        values = variables_at(eta, steps, n, params)
        rate = _parsed(self.formula, tuple(values))(values)
        if rate <= 0:
            used = sorted(self.uses(values))
            at = ", ".join(f"{SYMBOLS.get(name, name)} = {values[name]:g}" for name in used)
            too_small = " (or too small for float64)" if rate == 0 else ""
            raise InputError(
                f"{self.formula} must be positive, but is {rate:g}{too_small}"
                f"{at and f' at {at}'}. Fix it, or leave that point out."
            )
        return rate


@dataclass(frozen=True, kw_only=True)
class Bound:
    """A claimed lower or upper bound, with its rate, source and conditions."""

    name: str
    source: str
    side: Literal["lower", "upper"]
    rate: Rate
    conditions: str = ""
    subject: str = "the average iterate's excess risk"
    up_to: Rate | None = None  # a factor by which the risk may pass the rate
    sided: bool = True  # if False, the claim is only that the slopes agree, and `side` is unused
    exact_constants: bool = False  # whether the claim is the inequality itself, at every point
    named: bool = True  # if False, its name was made from its formula, and adds nothing to it

    def rate_at(self, eta: float, steps: int, n: int, params: Mapping[str, object]) -> float:
        """Return the rate at a point. Raise InputError unless it and `up_to` are positive there."""
        if self.up_to:
            self.up_to(eta, steps, n, params)
        return self.rate(eta, steps, n, params)

    @property
    def breaking(self) -> int:
        """The direction in which risk/rate breaks the bound: 1 for upward, or −1 for downward."""
        return 1 if self.side == "upper" else -1

    @property
    def order(self) -> str:
        """The rate with the symbol of its side, such as O(1/n)."""
        if self.exact_constants:
            return f"{'at least' if self.side == 'lower' else 'at most'} {self.rate.text}"
        symbol = "Θ" if not self.sided else "Ω" if self.side == "lower" else "O"
        return f"{symbol}({self.rate.text})"

    @property
    def latex(self) -> str:
        """What `order` says, as a LaTeX formula."""
        if self.exact_constants:
            return (r"\geq " if self.side == "lower" else r"\leq ") + self.rate.latex
        symbol = r"\Theta" if not self.sided else r"\Omega" if self.side == "lower" else "O"
        return f"{symbol}({self.rate.latex})"

    @property
    def allowance(self) -> str:
        """The words that follow `order` if the claim leaves a factor open."""
        return f" up to a factor of {self.up_to.text}" if self.up_to else ""

    @property
    def proviso(self) -> str:
        """The words that end `statement` if the claim has conditions."""
        return f", for {self.conditions}" if self.conditions else ""

    @property
    def text(self) -> str:
        return self.order + self.allowance

    @property
    def statement(self) -> str:
        return f"{self.subject} is {self.text}{self.proviso}"


class TypedClaim(NamedTuple):
    """A claim as the user gave it, with --rate and the options beside that."""

    rate: str | None = None
    bound: str | None = None
    toward: str | Mapping[str, str] | None = None
    up_to: str | None = None
    exact_constants: bool | None = None

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "TypedClaim":
        return cls._make(map(options.get, cls._fields))

    def with_any_side(self) -> "TypedClaim":
        """Fill in a missing side where it does not matter, since only the slopes are compared."""
        if self.rate is None or self.bound or self.up_to or self.exact_constants:
            return self
        return self._replace(bound="upper")

    def parsed(self, parameters: Collection[str]) -> Bound | None:
        """Return the bound, or None if none is given. Its formulas may use the `parameters`."""
        if not isinstance(self.exact_constants, bool | None):
            raise InputError(f"--exact-constants is true or false, not {self.exact_constants!r}.")
        if self.rate is None:
            given = self.bound, self.up_to, self.exact_constants or None
            for flag, value in zip(("--bound", "--up-to", "--exact-constants"), given, strict=True):
                if value is not None:
                    raise InputError(f'{flag} needs the rate too, as in --rate "1/n".')
            return None
        if self.bound is None:
            raise InputError("--rate needs to know which side it bounds: --bound lower or upper.")
        if self.exact_constants and self.up_to is not None:
            raise InputError(
                "--exact-constants leaves no factor open, and --up-to does. Write that factor "
                "into --rate."
            )
        with errors_prefixed("--rate"):
            rate = Rate.parse(str(self.rate), parameters)
        with errors_prefixed("--up-to"):
            up_to = None if self.up_to is None else Rate.parse(str(self.up_to), parameters)
        side = match_name(str(self.bound), ("lower", "upper"), "bound")
        return Bound(
            name=f"{side} bound {rate.formula}",
            named=False,
            source="given with the sweep",
            side="lower" if side == "lower" else "upper",
            rate=rate,
            subject="the excess risk",
            up_to=up_to,
            exact_constants=bool(self.exact_constants),
        )


def axis_named(typed: str, parameters: Collection[str]) -> str:
    """Return the axis that the user named. The horizon is swept by changing T."""
    name = {"t": "steps", "horizon": "steps", "tau": "steps"}.get(normalise_name(typed), typed)
    return match_name(name, ("eta", "steps", "n", *parameters), "axis")


def directions(
    typed: str | Mapping[str, str] | None, parameters: Collection[str]
) -> dict[str, Toward]:
    """Parse --toward, such as `large` or `n=large,eta=small`, into a direction for each axis."""
    if isinstance(typed, Mapping):
        typed = ",".join(f"{axis}={end}" for axis, end in typed.items())
    found: dict[str, Toward] = {}
    with errors_prefixed("--toward"):
        for item in [] if typed is None else str(typed).split(","):
            axis, _, end = item.rpartition("=")
            axis = axis_named(axis, parameters) if axis else EVERY_AXIS
            if axis in found:
                raise InputError("give one direction, or one an axis, as in n=large,eta=small.")
            found[axis] = cast(Toward, match_name(end, ("small", "large"), "direction"))
    return found
