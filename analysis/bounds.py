"""A claimed bound on the excess risk."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .expressions import parse_expression

VARIABLES = ("eta", "steps", "n", "tau")
FEWEST_POINTS = 3  # to hold a curve against a rate: two always lie on a line


@dataclass(frozen=True)
class Rate:
    """A function of η, T and n, known only up to a constant."""

    formula: str
    text: str
    latex: str

    def __call__(self, point: Mapping[str, float]) -> float:
        values = {**point, "tau": point["eta"] * point["steps"]}
        return parse_expression(self.formula, VARIABLES)(values)


@dataclass(frozen=True, kw_only=True)
class Bound:
    name: str
    source: str
    side: Literal["lower", "upper"]
    rate: Rate
    conditions: str

    @property
    def text(self) -> str:
        return f"{'Ω' if self.side == 'lower' else 'O'}({self.rate.text})"

    @property
    def statement(self) -> str:
        return f"the average iterate's excess risk is {self.text}, for {self.conditions}"
