"""Give a curve its verdict, by the method that suits its claim."""

import numpy as np

from ..bounds import FEWEST_POINTS
from ..measured_curve import FAR_FROM_EXACT, MeasuredCurve, errors_from_exact
from ..verdicts import INCONCLUSIVE, ONE_TRIAL, Verdict, more_trials
from ..wording import BEYOND_BALL, CLEAR_OF_NOISE, EXCESS
from .floors import DOUBLE_PRECISION, SINGLE_PRECISION, round_off_floor
from .lost_cells import with_lost_cells, with_no_direction
from .order import judge_crossover, judge_order, judge_slope

# The highest round-off floor, by provenance. A table may come from anywhere, and a built-in knows
# its own round-off.
_HIGHEST_FLOORS = {"table": SINGLE_PRECISION, "user": DOUBLE_PRECISION}
_HEAVY_TAILS = Verdict(
    INCONCLUSIVE,
    "a few trials dominate the mean, which may even be infinite, so its interval is unreliable",
    "judge a quantile instead, as with --quantile 0.9",
)


def _doubt_about_the_means(curve: MeasuredCurve) -> Verdict | None:
    """Return why the means may not be those that the claim is about, if there is a reason."""
    usable = curve.usable
    if curve.tails.heavy:
        return _HEAVY_TAILS
    if stray := int((errors_from_exact(usable) > FAR_FROM_EXACT).sum()):
        fixes = ["raise --trials"] if usable["y_stderr"].any() else []
        if curve.provenance == "user" or not fixes:
            fixes.append("fix `exact`")
        reason = f"{stray} of its means are far from their exact values"
        return Verdict(INCONCLUSIVE, reason, " or ".join(fixes))
    if curve.metric == EXCESS and np.any(usable.get(BEYOND_BALL, 0) > 0):
        return Verdict(
            INCONCLUSIVE, "the minimiser lies outside the projection ball", "raise --radius"
        )
    if curve.metric == EXCESS and curve.bound and (curve.covered["status"] == "negative").any():
        reason = "an excess risk is below 0, so the stated minimum is wrong"
        return Verdict(INCONCLUSIVE, reason, "run `scolab check`")
    return None


def _obstacle_to_a_fit(curve: MeasuredCurve) -> Verdict | None:
    """Return why the usable points show no rate, if there is a reason."""
    noisy = curve.covered[curve.covered["status"] == "noise"]
    if len(noisy):  # the points that remain are the lucky ones
        # The standard error of a mean includes that of the test samples, so trials always help.
        errors = noisy["y_stderr"] / noisy["y"].clip(lower=noisy["y_stderr"] / 2)
        reason = f"{len(noisy)} of its means are within {CLEAR_OF_NOISE} standard errors of 0"
        advice = more_trials(errors.max(), 1 / (2 * CLEAR_OF_NOISE))
        return Verdict(INCONCLUSIVE, reason, f"{advice}, unless those means are truly 0")
    if (fit := curve.fit) is None:
        reason = f"a fit needs {FEWEST_POINTS} usable points, and this has {len(curve.usable)}"
        return Verdict(INCONCLUSIVE, reason)
    if (highest := _HIGHEST_FLOORS.get(curve.provenance)) and not fit.straight:
        y = curve.usable["y"].to_numpy()
        if floor := round_off_floor(fit.x, y, curve.symbol, highest, curve.toward):
            return Verdict(INCONCLUSIVE, *floor)
    if curve.bound and np.isnan(fit.slope.low):
        return ONE_TRIAL
    return None


def _of_the_usable_points(curve: MeasuredCurve) -> Verdict:
    if obstacle := _doubt_about_the_means(curve) or _obstacle_to_a_fit(curve):
        return obstacle
    if curve.bound is None or curve.fit is None:
        return Verdict("")
    if curve.crossover:
        return judge_crossover(curve.fitted_rate)
    if curve.toward is None:
        return judge_slope(curve.approach, curve.bound, curve.fit.slope, curve.predicted)
    return judge_order(curve.approach, curve.bound, curve.grid)


def verdict_on(curve: MeasuredCurve) -> Verdict:
    """Return a curve's verdict. With no claim its word is empty, and it may still have a reason."""
    if (bound := curve.bound) is None:
        return _of_the_usable_points(curve)._replace(word="")
    if curve.covered.empty:
        return Verdict(INCONCLUSIVE, "no point of this sweep meets the claim's conditions")
    if bound.exact_constants:
        verdict = curve.inequality.verdict
        diverged = np.isinf(curve.inequality.worst.value)
        return verdict if diverged else _doubt_about_the_means(curve) or verdict
    verdict = _of_the_usable_points(curve)
    if (curve.covered["status"] == "ok").all():
        return verdict
    if curve.crossover or curve.toward is None:
        return with_no_direction(verdict, curve.covered_with_rates, curve.symbol)
    if _doubt_about_the_means(curve) and not (curve.covered["status"] == "diverged").any():
        return verdict
    cells = curve.covered_with_rates[:: 1 if curve.toward == "large" else -1]
    return with_lost_cells(verdict, cells, bound, curve.symbol)
