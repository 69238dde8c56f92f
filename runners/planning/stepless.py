"""Find the algorithms of a plan in whose results η and T play no part, as in most runs of ERM."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...analysis.bounds import VARIABLES
from ...analysis.expressions import Expression, parse_expression
from ...constructions.core import samples
from ...constructions.core.definition import Point
from ...constructions.core.streams import DATA
from ..cells import Cell
from ..core.variant import Variant
from .plan import Line, Plan

STEP_SETTINGS = frozenset({"eta", "steps", "horizon", "tau"})
_SMALL_N = 4


@np.errstate(all="ignore")
def _instance_reads_the_steps(cell: Cell) -> bool:
    """Call each function that decides an instance, and note whether it reads η or T."""
    problem, p, read = cell.problem, cell.point, set[str]()
    if problem.built_in:  # at the cell's own size, it may be too large to hold in full
        choices = {name: value for name, value in p.params if isinstance(value, str)}
        p = problem.point(p.eta, _SMALL_N, _SMALL_N, **choices)

    class Watched(Point):
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

    p = Watched(p.eta, p.steps, p.n, p.params)
    for parameter in problem.parameters:
        parameter.default_if_any(p)
    data = problem.draw_training_set(cell.stream(0, DATA), p)
    w, z = problem.start(data, p), samples.row(data, 0)
    problem.loss(w, z, p)
    problem.gradient(w, z, p)
    problem.empirical_minimiser(data, p)
    problem.least_risk(p)
    if not problem.estimated:
        problem.risk(w, p)
    return not STEP_SETTINGS.isdisjoint(read)


def _name_the_steps(settings: Iterable[object]) -> bool:
    return any(isinstance(each, Expression) and STEP_SETTINGS & each.names for each in settings)


def _is_stepless(plan: Plan, algorithm: Variant, lines: list[Line]) -> bool:
    request, cells = plan.request, [line.cells[0] for line in lines]
    # The user's own solver or metric may read them too.
    if algorithm.rule.version or any(each.version for each in request.further_metrics):
        return False
    choices = [choice for line in lines for choice in line.choices]
    if len({tuple(map(choice.get, STEP_SETTINGS)) for choice in choices}) > 1:
        return False  # they tell one row from another
    names = (
        *VARIABLES,
        *request.entry.problem.numeric_parameters,
        *algorithm.rule.numeric_parameters,
    )
    claims = [g.claim for g in plan.groups if g.claim and g.claim.is_stated_for(algorithm)]
    rates = (rate for claim in claims for rate in (claim.bound.rate, claim.bound.up_to) if rate)
    formulas = [
        *(value for choice in choices for k, value in choice.items() if k not in STEP_SETTINGS),
        *(parse_expression(rate.formula, names) for rate in rates),
        *dict(algorithm.hyper).values(),
        algorithm.radius,
    ]
    instances = {tuple(v for _, v in c.point.params if isinstance(v, str)): c for c in cells}
    parts = (part for cell in instances.values() for part in cell.parts)
    return not (_name_the_steps(formulas) or any(map(_instance_reads_the_steps, parts)))


def stepless_algorithms(plan: Plan) -> set[Variant]:
    """Return the solvers for which neither the instance nor any formula depends on η or T."""
    solvers: dict[Variant, list[Line]] = defaultdict(list)
    for line in (line for group in plan.groups for line in group.lines):
        if (algorithm := line.cells[0].algorithm).rule.solves:
            solvers[algorithm].append(line)
    return {each for each, lines in solvers.items() if _is_stepless(plan, each, lines)}
