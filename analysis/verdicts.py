"""A verdict, what each one means, and the verdicts that compare one number with another."""

import math
from typing import NamedTuple

from .fits import TOLERANCE
from .means import Estimate

# A true risk is a sum only up to constants: a sum of two terms and their maximum differ twofold.
WIDEST_RATIO = 2
INCONCLUSIVE = "inconclusive"
MEANINGS = {
    "tight": "risk/rate settles at a constant",
    "loose": "the bound holds with slack that grows without limit",
    "holds": "the bound holds, but is not shown to be tight or loose",
    "fails": "this instance does not obey the claimed bound",
    "bounded": f"with the terms' constants fitted, risk/rate varies at most {WIDEST_RATIO}-fold",
    "unbounded": "no constants make the rate's terms describe the risk",
    "agrees": f"the slope is within {TOLERANCE} of the predicted one",
    "differs": f"the slope is more than {TOLERANCE} from the predicted one",
}
BEYOND_A_PEAK = "sweep only the points beyond that turning point, and extend the grid there"


class Verdict(NamedTuple):
    word: str
    reason: str = ""  # what was seen, in one sentence with no full stop
    advice: str = ""  # what would settle it, if it is not settled


ONE_TRIAL = Verdict(INCONCLUSIVE, "one trial per point gives no interval", "raise --trials")


def more_trials(margin: float, wanted: float) -> str:
    """Advise the number of trials that would shrink an interval's margin to the one wanted."""
    factor = (margin / max(wanted, 1e-9)) ** 2
    if factor > 1000:
        return "run over a thousand times the trials"
    return f"run about {max(2, math.ceil(factor))} times the trials"


def compare_slope(slope: Estimate, predicted: float, has_trials: bool = True) -> Verdict:
    """Judge whether a slope agrees with the predicted one.

    Without `has_trials` the interval comes from the scatter of single values.
    """
    if math.isnan(slope.low):
        return ONE_TRIAL
    reason = f"the slope is {abs(slope.value - predicted):.3f} from the predicted one"
    low, high = slope.low - predicted, slope.high - predicted
    if low >= -TOLERANCE and high <= TOLERANCE:
        return Verdict("agrees", reason)
    if low > TOLERANCE or high < -TOLERANCE:
        return Verdict("differs", reason)
    # This aims at half of what would do, since the slope will move too.
    advice = more_trials(slope.margin, max(abs(slope.value - predicted) - TOLERANCE, TOLERANCE) / 2)
    return Verdict(
        INCONCLUSIVE,
        f"{reason}, but is known only to ± {slope.margin:.3f}",
        advice if has_trials else "add points, or replicates of each",
    )
