"""Turn a request into a plan."""

import re
from collections import Counter
from itertools import product

from ...analysis.bounds import Rate
from ...analysis.wording import EXCESS, without_quantile
from ...errors import InputError, errors_prefixed
from ..catalogue import claims_on
from ..cells import Cell
from ..engine import limits
from ..search.ranges import cell_at
from .declared import declared_groups
from .grid import CORE, Grid
from .hyper_axes import hyper_axes
from .own_grid import claims_of, own_groups
from .plan import Plan, Request, papers_claims
from .variants import MOST_ALGORITHMS, too_many_algorithms


def _check_rate(rate: Rate, cell: Cell, request: Request) -> None:
    p, given = cell.point, dict(cell.hyperparameters.params + cell.point.params)
    others = {name for each in request.algorithms for name in each.rule.numeric_parameters}
    for name in others.intersection(re.findall(r"\w+", rate.formula)) - given.keys():
        raise InputError(f"--rate uses {name}, which {cell.algorithm.name} lacks. Run it apart.")
    rate(p.eta, p.steps, p.n, given)


def _check_ranges(plan: Plan) -> None:
    """Check each cell at the corners of its ranges, where its costs are at their extremes."""
    request = plan.request
    searches_eta = any(each.name == "eta" for each in request.ranges)
    for line in (line for group in plan.groups for line in group.lines):
        if searches_eta and line.axis == "steps" and "horizon" in line.choices[0]:
            raise InputError("T would follow the η that is found. Sweep --steps, not --horizon.")
    for cell, choice in plan.choices.items():
        ranges = [each for each in request.ranges if each.applies_to(cell)]
        with errors_prefixed(" ".join(map(str, ranges))):
            for corner in product((0, 1), repeat=len(ranges)):
                at_corner = cell_at(cell, choice, dict(zip(ranges, corner, strict=True)))
                limits.check_cell(at_corner, request.backend)
            low = cell_at(cell, choice, dict.fromkeys(ranges, 0))
            for each in ranges:
                high = cell_at(cell, choice, dict.fromkeys(ranges, 0) | {each: 1})
                if each.value_in(low) > each.value_in(high):
                    raise InputError(
                        f"at {low.point} the range of {each.name} is empty. Give its low end first."
                    )


def make_plan(request: Request) -> Plan:
    """Build the plan, raising InputError first for anything that could not run."""
    try:
        return _checked_plan(request)
    except InputError as error:
        # The low end of a range is read as if its own flag had given it.
        message = str(error)
        for each in request.ranges:
            message = re.sub(rf"^--(set )?{each.name}\b[^:]*(?=:)", str(each), message)
        raise InputError(message) from error.__cause__


def _checked_plan(request: Request) -> Plan:
    declared = claims_on(request.entry.problem)
    if (
        declared
        and not papers_claims(request)
        and not (request.settings or request.own_claim or request.ranges)
    ):
        raise InputError(
            f"{request.entry.name}'s claims are for --regime {declared[0].regimes[0].name}. Give "
            "that, or a grid of your own."
        )
    given = Grid.parse(request.entry.problem, request.settings)
    gridded = bool(given.axes or CORE.keys() & request.settings.keys())
    gridded |= any(hyper_axes(request.algorithms))
    own_grid = gridded or not papers_claims(request)
    if own_grid:
        claims = claims_of(request)
        groups = sorted(own_groups(request), key=lambda g: claims.index(g.claim) if g.claim else 0)
    else:
        groups = list(declared_groups(request, given))
    plan = Plan(request, tuple(groups), own_grid)
    for group in groups:
        panels = Counter((line.axis, *line.fixed.items()) for line in group.lines)
        if max(panels.values()) > MOST_ALGORITHMS:
            raise too_many_algorithms()
    used = {name for cell in plan.cells for name, _ in cell.point.params}
    for name in request.settings.keys() - CORE.keys() - used:
        raise InputError(f"--set {name} has no effect with these settings. Leave it out.")
    if request.metrics[0].startswith("conditional") and not all(c.conditional for c in plan.cells):
        raise InputError(
            "a conditional metric needs --algorithm sgd, drawing with replacement from n ≥ 2."
        )
    if request.ranges:
        _check_ranges(plan)
    for cell in plan.cells:
        limits.check_cell(cell, request.backend)
        if request.own_claim:
            p, sphere = cell.point, cell.problem.sphere
            if (
                sphere
                and without_quantile(request.metrics[0]) == EXCESS
                and not sphere.least_is_known(p)
            ):
                raise InputError(
                    "this loss's least value is not known, so a rate for its excess risk cannot "
                    "be judged. Give another --metric, such as gap."
                )
            bound = request.own_claim.bound
            for rate in filter(None, [bound.rate, bound.up_to]):
                _check_rate(rate, cell, request)
    for line in (line for group in groups for line in group.lines):
        if min(line.x) <= 0:
            flag = "--set" if hasattr(line.cells[0].point, line.axis) else "--hyper"
            raise InputError(f"{flag} {line.axis}: an axis is logarithmic. Give positive values.")
    return plan
