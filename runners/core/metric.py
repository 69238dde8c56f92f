"""The public description of a metric, and the outcome of a trial, which a metric scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...constructions.core.definition import Point, Samples, Vector


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """A number that each trial gets. Its column holds the mean over the trials.

    score(trial): the number, in plain Python. `trial` has the output `w`, the training set `data`
        and the point `p`. It also has the construction's `minimiser` or None, and at w the
        `population_risk`, `excess_risk`, `training_risk`, `population_gradient` and
        `squared_gradient_norm`.
    name: the column's name. The default is the file's.
    """

    score: Callable[[Any], float]
    name: str = ""

    def __repr__(self) -> str:
        return f"Metric(name={self.name!r}, ...)"


@dataclass(slots=True)
class Outcome:
    """One output of one trial. `w` is the point at which its problem scores that output."""

    w: Vector
    data: Samples
    p: Point
    minimiser: Vector | None
    population_risk: float
    excess_risk: float
    training_risk: float
    _training_excess: float  # over the minimiser's; NaN where the cell has no use for it
    # It gives two independent estimates of the population gradient, which are equal if exact.
    _gradients: Callable[[Vector], tuple[Vector, Vector]]
    _own_measures: Mapping[str, float] = field(default_factory=dict)  # of the problem's family

    @property
    def population_gradient(self) -> Vector:
        first, second = self._gradients(self.w)
        return (first + second) / 2

    @property
    def squared_gradient_norm(self) -> float:
        """An unbiased estimate of ‖∇F(w)‖². The square of one estimate would include its noise."""
        first, second = self._gradients(self.w)
        return float(first @ second)
