"""The standard checks with which a study compares a measurement with theory."""

import operator
from collections.abc import Callable

import numpy as np
import pandas as pd

from ...analysis.fits import TOLERANCE, Noise, fit_slope
from ...analysis.means import Estimate, standard_error
from ...analysis.reports.scoreboard import Check
from ...analysis.verdicts import INCONCLUSIVE, compare_slope
from ...constructions.core.definition import Vector

_RELATIONS = {"≤": operator.le, "≥": operator.ge, "<": operator.lt, ">": operator.gt}
_MAX_STANDARD_ERRORS = 5  # standard errors
_RESAMPLINGS = 200


def exactly(value: float) -> Estimate:
    """Wrap a value that has no sampling error as an estimate."""
    return Estimate(float(value), float(value), float(value))


def mean_of(values: Vector) -> Estimate:
    stderr = float(standard_error(values, of_one=0.0))
    return Estimate.of_mean(float(values.mean()), stderr, len(values))


def mean_of_points(means: Vector, stderrs: Vector, trials: Vector) -> Estimate:
    """Average the means of independent points."""
    return Noise(stderrs, trials).estimate(np.full(len(means), 1 / len(means)), means)


def resampled(statistic: Callable[..., Vector], sets: list[Vector], seed: int) -> list[Estimate]:
    """Apply `statistic` to the sets' means, and give each result a bootstrap interval."""
    rng = np.random.default_rng(seed)

    def again(trials: Vector) -> Vector:
        return np.asarray(trials[rng.integers(len(trials), size=len(trials))].mean(axis=0))

    spread = np.std([statistic(*map(again, sets)) for _ in range(_RESAMPLINGS)], axis=0)
    values, trials = statistic(*(each.mean(axis=0) for each in sets)), min(map(len, sets))
    return [Estimate.of_mean(*each, trials) for each in zip(values, spread, strict=True)]


def check_inequality(
    name: str,
    measured: Estimate,
    relation: str,
    limit: float,
    words: tuple[str, str] = ("holds", "fails"),
    expected: str = "",
    *,
    algorithm: str = "",
    quantity: str = "value",
    note: str = "",
) -> Check:
    """Check that a measurement stands in `relation` to `limit`.

    The verdict is the first of `words` if the whole interval does, and the second if none of it
    does.
    """
    sides = [_RELATIONS[relation](end, limit) for end in measured[1:]]
    known = not np.isnan(measured).any() and all(sides) == any(sides)
    return Check(
        name=name,
        algorithm=algorithm,
        quantity=quantity,
        predicted=limit,
        relation=relation,
        measured=measured,
        verdict=words[not all(sides)] if known else INCONCLUSIVE,
        expected=expected or words[0],
        note=note,
    )


def check_tolerance(
    name: str,
    measured: Estimate,
    predicted: float,
    tolerance: float = TOLERANCE,
    expected: str = "agrees",
    *,
    algorithm: str = "",
    quantity: str = "slope",
) -> Check:
    """Check that a measurement is within `tolerance` of its predicted value."""
    off = Estimate(*((each - predicted) * TOLERANCE / tolerance for each in measured))
    return Check(
        name=name,
        algorithm=algorithm,
        quantity=quantity,
        predicted=predicted,
        measured=measured,
        verdict=compare_slope(off, 0).word,
        expected=expected,
        note=f"to within {tolerance:g}",
    )


def check_exact(
    name: str,
    means: "pd.Series[float]",
    stderrs: "pd.Series[float]",
    exact: "pd.Series[float]",
    trials: "pd.Series[int]",
    algorithm: str = "",
) -> Check:
    """Check that means match their exact values, and report the row that agrees least.

    It is inconclusive if the noise is so large that a measurement of 0 would have matched too.
    """
    errors = np.nan_to_num(np.abs(means - exact) / (stderrs + 1e-9 * np.abs(exact)), nan=np.inf)
    worst = int(np.argmax(errors))
    verdict = "matches" if (np.abs(exact) > _MAX_STANDARD_ERRORS * stderrs).any() else INCONCLUSIVE
    return Check(
        name=name,
        algorithm=algorithm,
        quantity="value",
        predicted=exact.iloc[worst],
        measured=Estimate.of_mean(means.iloc[worst], stderrs.iloc[worst], trials.iloc[worst]),
        verdict=verdict if errors[worst] <= _MAX_STANDARD_ERRORS else "differs",
        expected="matches",
        note=f"the farthest of {len(means)} points",
    )


def slope_in(rows: pd.DataFrame, axis: str) -> Estimate:
    """Fit the log-log slope along `axis` of a table that `measuring` returned."""
    return fit_slope(rows[axis], rows["y"], rows["y_stderr"], rows["trials"]).slope
