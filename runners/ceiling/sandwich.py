"""Measure the built-in instances that a ceiling covers, rescaled to its class of losses."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ...analysis.means import standard_error
from ...analysis.reports.ceilings import NO_RISKS
from ...constructions import BUILT_IN
from ...constructions.core.definition import Point, Value
from ...constructions.core.problem import Problem
from ..backends import BACKENDS
from ..cells import Cell
from ..core.rule import GD
from ..lab import Lab
from ..papers import PAPERS
from .request import DEFAULT_TRIALS, CeilingRequest
from .rows import method_of, point_of
from .walks import VariantWalk

_INSTANCE_WORK, _FEWEST_TRIALS = 2e8, 20
_INSTANCES = [instance for paper in PAPERS for instance in paper.beside_ceiling]


def _at_relative_step(
    problem: Problem, p: Point, step: float, params: Mapping[str, Value]
) -> Point | None:
    """Find the point at which η·L is this step, if there is one. L may itself depend on η."""

    def at(eta: float) -> Point:
        return problem.point(eta, p.steps, p.n, **params)

    def over(eta: float) -> float:
        return eta * (problem.stated("smoothness", at(eta)) or 0) - step

    if over(step) == 0:
        return at(step)
    least = 1e-9 * step
    return at(brentq(over, least, step, xtol=1e-300)) if over(least) < 0 else None


def _is_rescaled(walk: VariantWalk, p: Point) -> bool:
    """Tell whether the method at p differs only by the factor of η, as no formula uses that."""
    algorithm, steps = walk.algorithm, range(p.steps)
    here, there = (
        np.append(
            algorithm.etas(at, steps) / at.eta,
            [*algorithm.betas(at, steps), algorithm.averaged(at, p.steps)],
        )
        for at in (walk.point, p)
    )
    return bool(np.allclose(here, there, rtol=1e-12, atol=0))


def _cells(
    walk: VariantWalk, smoothness: float, trials: int, seed: int
) -> Iterator[tuple[str, Cell]]:
    """Yield the named cells, except those too costly or with no step of this η·L."""
    for name, construction, params in _INSTANCES:
        problem = BUILT_IN[construction]
        p = _at_relative_step(problem, walk.point, walk.point.eta * smoothness, params)
        if p and _is_rescaled(walk, p):
            work = BACKENDS["cpu"].cost(Cell(problem, p, walk.algorithm)).updates
            affordable = int(_INSTANCE_WORK * max(1, trials / DEFAULT_TRIALS) / work)
            if affordable >= _FEWEST_TRIALS:
                yield name, Cell(problem, p, walk.algorithm, min(trials, affordable), seed)


@np.errstate(all="ignore")
def sandwich(
    request: CeilingRequest, walks: Sequence[VariantWalk], lab: Lab, trials: int, seed: int
) -> pd.DataFrame:
    """Return GD's measured risk on each built-in instance, as the table of sandwich.csv.

    They are unconstrained and not Lipschitz, so it is empty under --projected or --lipschitz.
    """
    smoothness, lipschitz, _ = request.losses
    named = [
        (walk, name, cell)
        for walk in (walks if lipschitz == math.inf and not request.projected else ())
        if walk.algorithm.rule is GD and not walk.step_sizes
        for name, cell in _cells(walk, smoothness, trials, seed)
    ]
    rows, measured = [], lab.measure([cell for *_, cell in named]) if named else []
    for (walk, name, cell), stored in zip(named, measured, strict=True):
        own_smoothness, distance, reads = (
            cell.problem.stated(what, cell.point) or 0.0
            for what in ("smoothness", "start_distance", "start_uses_sample")
        )
        risks = stored.trials()["excess_risk"] * smoothness / (own_smoothness * distance**2)
        rows.append(
            point_of(walk)
            | method_of(walk)
            | {"instance": name, "covered": not reads, "trials": cell.trials}
            | {"risk": risks.mean(), "stderr": float(standard_error(risks))}
        )
    return pd.DataFrame(rows, columns=NO_RISKS.columns)
