"""Complete a user's own grid with the defaults, so that it can be planned."""

from dataclasses import replace

from ..engine import limits
from ..options import DEFAULT_GRID
from .plan import DEFAULT_TRIALS, Request, SweepRequest


def with_defaults(request: Request) -> dict[str, str]:
    """Return the request's settings, with the default for each of η, T and n that it lacks."""
    settings = {**DEFAULT_GRID, **request.settings}
    if request.regime and "steps" not in request.settings:
        settings.setdefault("horizon", request.regime.default_horizon)
    if "horizon" in settings and "steps" not in request.settings:
        del settings["steps"]
    return settings


def own_sweep(request: Request) -> SweepRequest:
    """Return the one sweep of a request that has a grid of its own."""
    sweep = SweepRequest(
        request=replace(request, settings=with_defaults(request)),
        claims=request.claims,
        default_trials=request.entry.problem.about.trials or DEFAULT_TRIALS,
    )
    # A large grid takes seconds to build, so its corners are checked against the limits first.
    for _, grid in sweep.request.grid().variants():
        for algorithm in request.algorithms:
            for p in grid.under(algorithm).corners():
                limits.check_cell(sweep.cell(p, algorithm), request.backend)
    return sweep
