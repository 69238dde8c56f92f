"""Turn a request into a plan. Every sweep is planned here, whether it is typed or declared."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ...analysis.bounds import FEWEST_POINTS, Rate
from ...analysis.wording import EXCESS, without_quantile
from ...errors import InputError, errors_attributed, errors_prefixed
from ..catalogue import claims_on
from ..cells import Cell
from ..claims import Regime, ScopedBound
from ..engine import limits
from ..paper import Case
from ..search.ranges import cell_at
from .declared import declared_sweeps
from .grid import CORE
from .hyper_axes import hyper_axes
from .lines import covered_points, lines_of
from .own_grid import own_sweep
from .plan import Group, Line, Plan, Request, SweepRequest
from .variants import MOST_ALGORITHMS, too_many_algorithms


class _GroupKey(NamedTuple):
    """The lines that agree in all of these form a group."""

    claim: ScopedBound | None
    regime: Regime | None
    case: Case | None
    variant: tuple[tuple[str, str], ...]


def _is_left_to_another(request: Request, claim: ScopedBound, line: Line) -> bool:
    """Test if another claim covers the line instead, as SGD's own upper bound does under GD's."""
    algorithm = line.cells[0].algorithm
    if request.own_claim or claim.is_stated_for(algorithm):
        return False
    return any(
        other.bound.side == claim.bound.side and other.is_stated_for(algorithm)
        for other in claims_on(request.entry.problem)
    )


def _claims_judging(sweep: SweepRequest, line: Line) -> list[ScopedBound]:
    """Return a line's claims. One that crosses ηT = n gets each side with enough points."""
    points = {claim: covered_points(claim, line) for claim in sweep.claims}
    claims = [claim for claim in points if points[claim] >= FEWEST_POINTS]
    claims = claims or [max(points, key=lambda claim: points[claim])]
    return [claim for claim in claims if not _is_left_to_another(sweep.request, claim, line)]


def _keyed_lines(sweep: SweepRequest) -> Iterator[tuple[_GroupKey, Line]]:
    """Yield each line of a sweep, once for every group that it belongs to."""
    for variant, grid in sweep.request.grid().variants():
        key = _GroupKey(None, sweep.request.regime, sweep.case, tuple(variant.items()))
        for line in lines_of(sweep, grid):
            if not sweep.claims:
                yield key, line
                continue
            for claim in _claims_judging(sweep, line):
                regime = claim.regimes[0] if len(claim.regimes) == 1 else key.regime
                yield key._replace(claim=claim, regime=regime), line


def _is_as_declared(request: Request, case: Case) -> bool:
    """Return whether the user changed neither the case's parameters nor its claim."""
    return not request.own_claim and request.settings.keys() <= case.settings.keys()


def _groups(request: Request, sweeps: Iterable[SweepRequest]) -> tuple[Group, ...]:
    """Gather the sweeps' lines into groups, in the order of their claims."""
    lines: dict[_GroupKey, list[Line]] = defaultdict(list)
    for sweep in sweeps:
        for key, line in _keyed_lines(sweep):
            lines[key].append(line)
    order = [None, *request.claims]
    return tuple(
        Group(
            lines=tuple(lines[key]),
            variant=dict(key.variant),
            claim=key.claim,
            regime=key.regime,
            case=key.case if key.case and _is_as_declared(request, key.case) else None,
        )
        for key in sorted(lines, key=lambda key: order.index(key.claim))
    )


def _check_regime(request: Request) -> None:
    """Raise InputError if the request asks for declared sweeps in a regime that has none."""
    claims = claims_on(request.entry.problem)
    has_own_options = request.settings or request.own_claim or request.ranges
    if claims and not request.built_in_claims and not has_own_options:
        raise InputError(
            f"{request.entry.name}'s claims are for --regime {claims[0].regimes[0].name}. Give "
            "that, or a grid of your own."
        )


def _check_rate(rate: Rate, cell: Cell, request: Request) -> None:
    p, values = cell.point, dict(cell.hyperparameters.params + cell.point.params)
    known = {name for variant in request.algorithms for name in variant.rule.numeric_parameters}
    for name in known.intersection(re.findall(r"\w+", rate.formula)) - values.keys():
        raise cell.algorithm.lacks(name, "--rate")
    rate(p.eta, p.steps, p.n, values)


def _check_ranges(plan: Plan) -> None:
    """Check each cell at the corners of its ranges, where its costs are at their extremes."""
    request = plan.request
    searches_eta = any(each.name == "eta" for each in request.ranges)
    for line in (line for group in plan.groups for line in group.lines):
        if searches_eta and line.axis == "steps" and "horizon" in line.choices[0]:
            raise InputError(
                "at a fixed horizon, T would depend on the η that the search finds. "
                "Sweep --steps, not --horizon."
            )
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


def _check_plan(plan: Plan) -> None:
    request, groups = plan.request, plan.groups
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
            of_the_excess = without_quantile(request.metrics[0]) == EXCESS
            if of_the_excess and not cell.problem.least_risk_is_known(cell.point):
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


def _expanded(request: Request) -> Plan:
    _check_regime(request)
    typed = request.grid()
    has_grid = bool(typed.axes or CORE.keys() & request.settings.keys())
    own_grid = has_grid or any(hyper_axes(request.algorithms)) or not request.built_in_claims
    sweeps = [own_sweep(request)] if own_grid else declared_sweeps(request, typed)
    return Plan(request, _groups(request, sweeps), own_grid)


def make_plan(request: Request) -> Plan:
    """Build the plan, raising InputError first for anything that could not run."""
    # The low end of a range is read as if the setting's own flag had given it.
    with errors_attributed({searched.name: str(searched) for searched in request.ranges}):
        plan = _expanded(request)
        _check_plan(plan)
    return plan
