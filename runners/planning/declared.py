"""Plan the sweeps that the claims declare."""

from collections.abc import Iterator
from itertools import product

from ..claims import Case, CheckedSweep, merged
from ..engine.limits import LARGEST_TRIALS
from .grid import Grid
from .plan import (
    DEFAULT_GRID,
    DEFAULT_TRIALS,
    Group,
    Line,
    Request,
    belongs_to_another,
    lines_along,
    papers_claims,
)
from .typed import count


def _declared_lines(
    request: Request, sweep: CheckedSweep, case: Case, typed: dict[str, str]
) -> Iterator[Line]:
    settings = {"eta": DEFAULT_GRID["eta"], **sweep.grid}
    trials = (
        count(merged(case.options, sweep.options), "trials", 1, LARGEST_TRIALS) or DEFAULT_TRIALS
    )
    return lines_along(
        request, Grid.parse(request.entry.problem, settings | typed), sweep.axis, trials, sweep
    )


def declared_groups(request: Request, given: Grid) -> Iterator[Group]:
    claims = papers_claims(request)
    if request.own_claim:  # it replaces them all, so the first for each regime is enough
        firsts = {regime: claim for claim in reversed(claims) for regime in claim.regimes}
        claims = [claim for claim in claims if claim in firsts.values()]
    for claim in claims:
        for regime, case in product(
            [request.regime] if request.regime else claim.regimes, claim.cases
        ):
            if any(
                word not in given.settings.get(name, [word]) for name, word in case.settings.items()
            ):
                continue
            typed = {**request.settings, **case.settings}
            for variant, _ in Grid.parse(request.entry.problem, typed).variants():
                lines = tuple(
                    line
                    for sweep in claim.sweeps
                    if sweep.regime == regime
                    for line in _declared_lines(request, sweep, case, typed | variant)
                    if request.own_claim or not belongs_to_another(request, claim, line)
                )
                declared = case if typed == case.settings and not request.own_claim else None
                judged = request.own_claim or claim
                if lines:
                    yield Group(
                        lines=lines, variant=variant, claim=judged, regime=regime, case=declared
                    )
