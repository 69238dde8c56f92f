"""A claimed bound on the excess risk, and the direction in which it is put to the test."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias, cast

from ..errors import InputError, errors_prefixed, match_name, normalise_name
from .expressions import parse_expression
from .notation import Notation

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

    def terms(self, eta: float, steps: int, n: int, params: Mapping[str, object]) -> list[float]:
        """Return the value of each term that the rate adds up or takes the maximum of."""
        values = variables_at(eta, steps, n, params)
        return [term(values) for term in _parsed(self.formula, tuple(values)).terms]

    def __call__(self, eta: float, steps: int, n: int, params: Mapping[str, object]) -> float:
        values = variables_at(eta, steps, n, params)
        rate = _parsed(self.formula, tuple(values))(values)
        if rate <= 0:
            raise InputError(
                f"the rate {self.formula} must be positive, but is {rate:g} at η = {eta:g}, "
                f"T = {steps}, n = {n}. Fix it, or leave that point out."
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
    # The bound's logarithmic factors. Slopes are compared with the bare rate, which is stricter.
    up_to: Rate | None = None
    sided: bool = True  # if False, the claim is only that the slopes agree, and `side` is unused

    @property
    def text(self) -> str:
        return (
            f"{'Θ' if not self.sided else 'Ω' if self.side == 'lower' else 'O'}({self.rate.text})"
        )

    @property
    def statement(self) -> str:
        up_to = f" up to a factor of {self.up_to.text}" if self.up_to else ""
        return f"{self.subject} is {self.text}{up_to}" + (
            self.conditions and f", for {self.conditions}"
        )


def own_bound(rate: str | None, side: str | None, parameters: Collection[str]) -> Bound | None:
    """Return the bound that a user gave with --rate and --bound, or None if neither is given."""
    if rate is None and side is None:
        return None
    if rate is None:
        raise InputError('--bound needs the rate too, as in --rate "1/n".')
    if side is None:
        raise InputError("--rate needs to know which side it bounds: --bound lower or upper.")
    with errors_prefixed("--rate"):
        parsed = Rate.parse(rate, parameters)
    side = match_name(side, ("lower", "upper"), "bound")
    return Bound(
        name=f"{side} bound {parsed.formula}",
        source="given with the sweep",
        side="lower" if side == "lower" else "upper",
        rate=parsed,
        subject="the excess risk",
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
