"""A reduced form gives a run's risks without its dense iterate, which may be too large to store.

Its trials have the law of the literal loss's, but need not be drawn from the same numbers. It is
for an instance at whose minimiser every sample's loss is the `minimum_risk`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .definition import Cost, Point, ScheduleBounds, Vector

# What a reduced form gives for each trial and window: the output's population and training risks
# above the minimum, and its squared norm about the minimiser. A coupled run adds the four of
# `measures.COUPLED`.
EXCESS, TRAINING_EXCESS, SQUARED_NORM, PAIR = range(4)


class ReducedRun(NamedTuple):
    """A built-in algorithm with no momentum, on one sample a step or on all of them."""

    p: Point
    algorithm: str
    h: Point  # its hyperparameters
    sampling: str
    windows: tuple[range, ...]  # the steps that each output averages, as in `Cell.windows`
    coupled: bool
    t0: int | None  # the steps in which a conditional pair avoids the replaced sample, if one runs
    multipliers: Callable[[], Vector]  # it gives each step's size over η
    schedule: ScheduleBounds | None  # what holds for those, unless all are 1

    @property
    def repeats_samples(self) -> bool:
        """Whether SGD can draw a sample twice."""
        return self.p.steps > (1 if self.sampling == "replacement" else self.p.n)


def unless_plain_gd_or_erm(run: ReducedRun) -> str:
    """Return the obstacle for a form that covers only ERM and single runs of constant-step GD."""
    if run.algorithm not in ("gd", "erm"):
        return "covers only GD and ERM"
    return "covers neither stability nor a --schedule" if run.coupled or run.schedule else ""


@dataclass(frozen=True, kw_only=True)
class ReducedForm:
    """Its trials come from `reduced(run, data_keys, pick_keys, pause)` in cpu/NAME.py."""

    # "" where it is valid for the run. Otherwise a phrase that follows "Its reduced form".
    obstacle: Callable[[ReducedRun], str]
    cost: Callable[[ReducedRun], Cost]
    caption: Callable[[ReducedRun], str] = lambda run: ""  # of any approximation that it makes
