"""A measure is a metric as the laboratory runs it: a named column of every trial's row."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from ...constructions.core.definition import Vector
from ...constructions.core.problem import Problem
from ...constructions.core.validation import check_function
from ...constructions.user_code.tracebacks import with_users_line
from ...errors import InputError, errors_prefixed
from .. import metrics
from .metric import Metric, Outcome
from .plug_ins import Folder

FOLDER = Folder(Metric, metrics)
# The tables use these names, beginnings and endings for other columns.
_TAKEN = re.compile(
    r"construction|params|algorithm(_params)?|backend|iterate|eta|steps?|n|seed|trials?|stderr"
    r"|exact|status|test_samples|t0|t|tau|horizon|version|diagnosis|hyperparameters|method|x|y"
    r"|square|unfitted|training_excess|unconverged|(squared_)?distance|implied_gap|origin|at_edge"
    r"|minimiser_beyond_ball|(parts?|growth|ran_away)([ -].*)?|(log10|conditional|best|worst)_.*"
    r"|paired|.*_(stderr|exact|low|high|skewness)|.*quantile.*"
)


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    score: Callable[[Any], float]
    version: str = ""

    def checked_score(self, outcome: Outcome) -> float:
        """Score an outcome, with one clear message if that fails. An overflow scores NaN."""
        if not np.isfinite(outcome.w).all():
            return math.nan
        try:
            value: object = self.score(outcome)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error.__cause__
        except Exception as error:
            raise with_users_line(error, f"{self.name}: score failed at {outcome.p}") from error
        value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        if not isinstance(value, Real | np.bool_):
            found = (
                "None: is its `return` missing?" if value is None else f"{type(value).__name__}."
            )
            raise InputError(f"{self.name}: score must return one number, but it gave {found}")
        return float(value)


def require_free_name(name: str) -> None:
    if _TAKEN.fullmatch(name.lower()):
        raise InputError(f"{name!r} is reserved for another column. Give the metric another name.")


@cache
def _built_in(name: str) -> Measure:
    return Measure(name, FOLDER.built_in(name)[0].score)


def find_measure(given: object) -> Measure:
    """Find a metric from a built-in's name, a file or an object."""
    if not FOLDER.is_users(given):
        return _built_in(FOLDER.built_in(str(given))[1].name)
    metric, (name, version) = FOLDER.users(given)
    with errors_prefixed(name):
        check_function("score", metric.score, ("trial",))
    require_free_name(name)
    return Measure(name, metric.score, version)


@cache
def _own_measure(name: str) -> Measure:
    return Measure(name, lambda outcome: outcome._own_measures[name])


def added_by(problem: Problem) -> tuple[Measure, ...]:
    """Return the measures that every trial on this problem gets, beyond `BASIC`."""
    family = problem.family
    return *map(_built_in, family.usual_metrics), *map(_own_measure, family.own_measures)


def _square(outcome: Outcome) -> float:
    best = outcome.minimiser
    return math.nan if best is None else float(np.sum((outcome.w - best) ** 2))


BASIC = find_measure("excess_risk"), find_measure("gap")
# Every trial stores these too, so asking for one runs nothing more. Derived from the gap, a small
# training risk would be lost to round-off.
RISKS = find_measure("training_risk"), find_measure("population_risk")
# These are norms, so their squares add over the parts of a direct sum.
DISTANCE, GRADIENT_NORM = find_measure("distance_to_minimiser"), find_measure("gradient_norm")
ALONG_A_RUN = (
    RISKS[0],
    Measure("square", _square),  # it adds over the parts of a direct sum, as a distance does not
    Measure("unfitted", lambda outcome: outcome._training_excess),
)
UNCONVERGED = "unconverged"  # 1 in a trial whose solver did not converge
CONDITIONS = ("", "conditional_")
# These come from a pair of runs, and add over the parts of a direct sum.
COUPLED = tuple(f"{c}{name}" for c in CONDITIONS for name in ("squared_distance", "implied_gap"))
OF_A_PAIR = (*COUPLED, *(f"{condition}distance" for condition in CONDITIONS))
DISTANCES = ("distance", "squared_distance", "conditional_squared_distance")
STABILITY = (*DISTANCES, "implied_gap")


def risk_columns(population: Vector, training: Vector, least: float = 0.0) -> list[Vector]:
    """Return the measures in `BASIC` and `RISKS`, given the least population risk."""
    return [population - least, population - training, training, population]


def with_distances(found: dict[str, Vector]) -> dict[str, Vector]:
    for condition in CONDITIONS:
        if f"{condition}squared_distance" in found:
            found[f"{condition}distance"] = np.sqrt(found[f"{condition}squared_distance"])
    return found
