"""Plan a user's own grid: which of its lines to fit, and under which claim."""

from collections.abc import Iterator
from itertools import compress, product

from ...analysis.bounds import FEWEST_POINTS
from ..claims import CheckedClaim
from ..engine import limits
from .grid import Grid
from .hyper_axes import hyper_axes
from .plan import (
    DEFAULT_GRID,
    DEFAULT_TRIALS,
    Group,
    Line,
    Request,
    belongs_to_another,
    line_of,
    lines_along,
    papers_claims,
)


def claims_of(request: Request) -> list[CheckedClaim]:
    """Return the user's own claim if there is one, and otherwise the paper's claims."""
    return [request.own_claim] if request.own_claim else papers_claims(request)


def with_defaults(request: Request) -> dict[str, str]:
    settings = {**DEFAULT_GRID, **request.settings}
    if request.regime and "steps" not in request.settings:
        settings.setdefault("horizon", request.regime.default_horizon)
    if "horizon" in settings and "steps" not in request.settings:
        del settings["steps"]
    return settings


def _points_under(claim: CheckedClaim, line: Line) -> int:
    return sum(claim.covers(cell.point) for cell in line.cells)


def _claims_along(line: Line, claims: list[CheckedClaim]) -> list[CheckedClaim]:
    """Return the claims to fit: a line that crosses ηT = n gets each side with enough points."""
    enough = [claim for claim in claims if _points_under(claim, line) >= FEWEST_POINTS]
    return enough or [max(claims, key=lambda claim: _points_under(claim, line))]


def _worth_showing(lines: list[Line], claims: list[CheckedClaim]) -> list[Line]:
    """Keep the lines long enough to fit, and any other that has a cell not yet shown."""
    counts = (
        [_points_under(claim, line) for claim in claims] or [len(line.cells)] for line in lines
    )
    long = [max(each) >= FEWEST_POINTS for each in counts]
    shown = {cell for line in compress(lines, long) for cell in line.cells}
    kept = []
    for line, fitted in zip(lines, long, strict=True):
        if fitted or not shown.issuperset(line.cells):
            kept.append(line)
            shown.update(line.cells)
    return kept


def _lines_along_hyperparameters(request: Request, grid: Grid, trials: int) -> Iterator[Line]:
    for (name, variants), (fixed, p) in product(hyper_axes(request.algorithms), grid.choices()):
        cells = (request.cell(p, variant, trials) for variant in variants)
        points = [(getattr(cell.hyperparameters, name), cell, fixed) for cell in cells]
        yield line_of(request, name, points, fixed, None)


def own_groups(request: Request) -> Iterator[Group]:
    """Yield the groups of lines to fit on a user's own grid."""
    claims, trials = claims_of(request), request.entry.problem.about.trials or DEFAULT_TRIALS
    for variant, grid in Grid.parse(request.entry.problem, with_defaults(request)).variants():
        # A large grid takes seconds to build, so its corners are checked against the limits first.
        for p, algorithm in product(grid.corners(), request.algorithms):
            limits.check_cell(request.cell(p, algorithm, trials), request.backend)
        lines = [
            line for axis in grid.axes for line in lines_along(request, grid, axis, trials, None)
        ]
        lines += _lines_along_hyperparameters(request, grid, trials)
        if not grid.axes:  # each cell that is on no line still needs one
            on_a_line = {cell for line in lines for cell in line.cells}
            alone = lines_along(request, grid, "n", trials, None)
            lines += [line for line in alone if not on_a_line.issuperset(line.cells)]
        lines = _worth_showing(lines, claims)
        if not claims:
            yield Group(lines=tuple(lines), variant=variant, claim=None, regime=request.regime)
        for claim in claims:
            own = tuple(
                line
                for line in lines
                if claim in _claims_along(line, claims)
                and not belongs_to_another(request, claim, line)
            )
            regime = claim.regimes[0] if len(claim.regimes) == 1 else request.regime
            if own:
                yield Group(lines=own, variant=variant, claim=claim, regime=regime)
