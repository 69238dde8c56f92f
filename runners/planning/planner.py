"""Turn a request into a plan."""

from collections import Counter

from ...analysis.wording import EXCESS, without_quantile
from ...errors import InputError
from ..catalogue import claims_on
from ..engine import limits
from .declared import declared_groups
from .grid import CORE, Grid
from .hyper_axes import hyper_axes
from .own_grid import claims_of, own_groups
from .plan import Plan, Request, papers_claims
from .variants import MOST_ALGORITHMS, too_many_algorithms


def make_plan(request: Request) -> Plan:
    """Build the plan, raising InputError first for anything that could not run."""
    declared = claims_on(request.entry.problem)
    if declared and not papers_claims(request) and not (request.settings or request.own_claim):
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
            request.own_claim.bound.rate(
                p.eta, p.steps, p.n, dict(cell.hyperparameters.params + p.params)
            )
    for line in (line for group in groups for line in group.lines):
        if min(line.x) <= 0:
            flag = "--set" if hasattr(line.cells[0].point, line.axis) else "--hyper"
            raise InputError(f"{flag} {line.axis}: an axis is logarithmic. Give positive values.")
    return plan
