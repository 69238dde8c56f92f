"""Find the sweeps that a built-in's claims declare, which run if the user gives no grid."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from ...analysis.bounds import EVERY_AXIS
from ...constructions.core.problem import Problem
from ...errors import normalise_name
from ..catalogue import ENTRIES, claims_on
from ..claims import merged
from ..core.rule import GD
from ..core.variant import ITERATES, PARTS
from ..engine.limits import LARGEST_TRIALS
from ..options import DEFAULT_GRID
from ..paper import Case, Claim, Sweep
from .grid import CORE, Grid
from .plan import DEFAULT_TRIALS, Request, SweepRequest
from .typed import count

# With any of these a sweep is no longer the declared one, or may not suit its back end.
_OVERRIDING_OPTIONS = (
    *("backend", "params", "hyper", "metric", "best", "worst", *CORE),
    *(part for part in PARTS if part != "iterate"),
)


def declared_backend(problem: Problem) -> str:
    """Return the one back end that can run a problem's declared sweeps, if its claims name one."""
    cases = (case for claim in claims_on(problem) for case in claim.cases)
    return next((case.options["backend"] for case in cases if "backend" in case.options), "")


def on_declared_backend(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the back end that a built-in's declared sweeps need, if the options ask for those."""

    def is_among(key: str, allowed: tuple[str, ...]) -> bool:
        value = options.get(key)
        names = value if isinstance(value, list | tuple) else str(value).split(",")
        return value is None or all(normalise_name(str(name)) in allowed for name in names)

    entry = ENTRIES.get(normalise_name(str(options.get("construction"))))
    if not (entry and (backend := declared_backend(entry.problem))):
        return options
    overridden = any(options.get(key) is not None for key in _OVERRIDING_OPTIONS)
    plain = is_among("algorithm", (GD.name,)) and is_among("iterate", tuple(ITERATES))
    return {**options, "backend": backend} if plain and not overridden else options


def _claims_to_sweep(request: Request) -> list[Claim]:
    claims = request.built_in_claims
    if not request.own_claim:
        return claims
    # The user's claim replaces them all, so the first for each regime is enough.
    firsts = {regime: claim for claim in reversed(claims) for regime in claim.regimes}
    return [claim for claim in claims if claim in firsts.values()]


def _is_selected(case: Case, typed: Grid) -> bool:
    """Return whether the parameters that the user set allow this case."""
    return all(value in typed.settings.get(name, [value]) for name, value in case.settings.items())


def _sweep_request(request: Request, claim: Claim, case: Case, sweep: Sweep) -> SweepRequest:
    """Return the request that the user would make by typing a declared sweep's options."""
    settings = {"eta": DEFAULT_GRID["eta"], **sweep.settings, **request.settings, **case.settings}
    toward = {EVERY_AXIS: sweep.toward, **request.toward}
    trials = count(merged(case.options, sweep.options), "trials", 1, LARGEST_TRIALS)
    return SweepRequest(
        request=replace(request, settings=settings, regime=sweep.regime, toward=toward),
        claims=[request.own_claim or claim],
        default_trials=trials or DEFAULT_TRIALS,
        declared=sweep,
        case=case,
    )


def declared_sweeps(request: Request, typed: Grid) -> Iterator[SweepRequest]:
    """Yield the sweeps of a request that has no grid of its own. `typed` holds its parameters."""
    for claim in _claims_to_sweep(request):
        regimes = (request.regime,) if request.regime else claim.regimes
        for regime, case, sweep in product(regimes, claim.cases, claim.sweeps):
            if sweep.regime == regime and _is_selected(case, typed):
                yield _sweep_request(request, claim, case, sweep)
