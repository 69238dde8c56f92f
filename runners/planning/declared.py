"""Plan the sweeps that the claims declare."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from ...constructions.core.problem import Problem
from ...errors import normalise_name
from ..catalogue import ENTRIES, claims_on
from ..claims import Case, CheckedSweep, merged
from ..core.rule import GD
from ..core.variant import ITERATES, PARTS
from ..engine.limits import LARGEST_TRIALS
from .grid import CORE, Grid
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

# With any of these a sweep is no longer the declared one, or may not suit its back end.
_DEPARTURES = (
    *("backend", "params", "hyper", "metric", "best", "worst", *CORE),
    *(part for part in PARTS if part != "iterate"),
)


def declared_backend(problem: Problem) -> str:
    """Return the one back end that can run a problem's declared sweeps, if its claims name one."""
    cases = (case for claim in claims_on(problem) for case in claim.cases)
    return next((case.options["backend"] for case in cases if "backend" in case.options), "")


def on_declared_backend(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the back end that a built-in's declared sweeps need, if the options ask for those."""

    def is_among(key: str, usual: tuple[str, ...]) -> bool:
        given = options.get(key)
        words = given if isinstance(given, list | tuple) else str(given).split(",")
        return given is None or all(normalise_name(str(word)) in usual for word in words)

    entry = ENTRIES.get(normalise_name(str(options.get("construction"))))
    if not (entry and (backend := declared_backend(entry.problem))):
        return options
    departs = any(options.get(key) is not None for key in _DEPARTURES)
    plain = is_among("algorithm", (GD.name,)) and is_among("iterate", tuple(ITERATES))
    return {**options, "backend": backend} if plain and not departs else options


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
