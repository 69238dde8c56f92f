"""Compare a fitted slope with the predicted one."""

import math
from typing import Literal, NamedTuple

from .fits import TOLERANCE, Estimate

WIDEST_RATIO = 10
MEANINGS = {
    "tight": f"the slope is within {TOLERANCE} of the predicted one",
    "loose": "the bound holds with slack",
    "holds": "the slope obeys the bound, but these points cannot tell tight from loose",
    "fails": "this instance does not obey the claimed rate",
    "bounded": f"where the terms cross, risk/rate stays within a factor of {WIDEST_RATIO}",
    "unbounded": f"where the terms cross, risk/rate changes by over a factor of {WIDEST_RATIO}",
    "agrees": f"the slope is within {TOLERANCE} of the predicted one",
    "differs": f"the slope is more than {TOLERANCE} from the predicted one",
}


class Verdict(NamedTuple):
    word: str
    advice: str = ""  # what would settle an inconclusive one


def judge_ratio(spread: Estimate) -> Verdict:
    """Judge whether risk/rate is bounded. `spread` is its largest value over its smallest."""
    if spread.high <= WIDEST_RATIO:
        return Verdict("bounded")
    if spread.low > WIDEST_RATIO:
        return Verdict("unbounded")
    return Verdict("inconclusive", "raise --trials")


def judge(
    slope: Estimate,
    predicted: float,
    side: Literal["lower", "upper"],
    toward: Literal["small", "large"] | None,
    has_trials: bool = True,
) -> Verdict:
    """Judge a fitted slope. Without a direction `toward`, it only agrees or differs.

    Without `has_trials` the interval comes from the scatter of single values.
    """
    if math.isnan(slope.low):
        return Verdict("inconclusive", "one trial a point gives no interval; raise --trials")
    sign = (-1 if toward == "small" else 1) * (1 if side == "lower" else -1)
    low, high = sorted(sign * (end - predicted) for end in (slope.low, slope.high))
    if low >= -TOLERANCE and high <= TOLERANCE:
        return Verdict("tight" if toward else "agrees")
    if low > TOLERANCE:
        return Verdict("loose" if toward else "differs")
    if high < -TOLERANCE:
        return Verdict("fails" if toward else "differs")
    if toward and low >= -TOLERANCE:
        return Verdict("holds")
    if not has_trials:
        return Verdict("inconclusive", "more points, or replicates of each, would settle it")
    # The interval shrinks as 1/√trials. Aim at half the margin, since the slope will move too.
    slack = sign * (slope.value - predicted)
    margin = abs(slack + TOLERANCE) if toward else abs(abs(slack) - TOLERANCE)
    factor = ((high - low) / max(margin, 1e-9)) ** 2
    if factor > 1000:
        return Verdict("inconclusive", "widen the grid, and raise --trials a thousandfold or more")
    return Verdict("inconclusive", f"about {math.ceil(factor)} times the trials would settle it")
