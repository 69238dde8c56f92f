"""Compare the observed frequencies of events with their exact probabilities."""

import pandas as pd
from scipy.special import bdtr, bdtrc

from ...analysis.means import MANY_TRIALS, Estimate, student_t
from ...analysis.reports.scoreboard import Check

_SIGNIFICANCE = 1e-6  # a count with a smaller p-value gets the verdict "differs"


def share(hits: int, trials: int, exact: float) -> dict[str, float]:
    """Return a frequency with its 95% Wilson interval and its two-sided binomial p-value."""
    reach = float(student_t(MANY_TRIALS))
    extra = reach**2
    centre = (hits + extra / 2) / (trials + extra)
    margin = reach * (hits * (trials - hits) / trials + extra / 4) ** 0.5 / (trials + extra)
    tails = bdtr(hits, trials, exact), bdtrc(hits - 1, trials, exact) if hits else 1.0
    return {
        "trials": trials,
        "measured": hits / trials,
        "low": centre - margin,
        "high": centre + margin,
        "exact": exact,
        "p_value": min(1.0, 2 * float(min(tails))),
    }


def check_binomial(name: str, shares: pd.DataFrame, axis: str, algorithm: str = "") -> Check:
    """Check frequencies against exact probabilities, and report the row that agrees least."""
    worst = shares.iloc[int(shares["p_value"].argmin())]
    return Check(
        name=name,
        algorithm=algorithm,
        quantity="probability",
        predicted=worst["exact"],
        measured=Estimate(worst["measured"], worst["low"], worst["high"]),
        verdict="matches" if worst["p_value"] > _SIGNIFICANCE else "differs",
        expected="matches",
        note=f"at {axis} = {worst[axis]:g}, the farthest of {len(shares)} points",
    )
