"""Judge a bound with explicit constants: the inequality itself, at every point."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..bounds import Bound
from ..fits import reaches
from ..means import Estimate
from ..verdicts import INCONCLUSIVE, Verdict, more_trials
from ..wording import plus_or_minus, rounded

_ROUND_OFF = 1e-9  # a risk that equals its bound may pass it in the last digits


class Inequality(NamedTuple):
    verdict: Verdict
    worst: Estimate  # the ratio of the risk to the bound at the point that decides the verdict


def judge_inequality(cells: pd.DataFrame, bound: Bound, symbol: str, quantity: str) -> Inequality:
    """Test each cell against the bound's value, which is in its column `rate`.

    The bound holds if every cell's 95% interval obeys it. It fails if some cell breaks it at 95%
    jointly over all the cells, so that a long grid raises no more false alarms than a short one.
    """
    ratios = (cells["y"].mask(cells["status"] == "diverged", np.inf) / cells["rate"]).to_numpy()
    below, above = (
        np.where(np.isinf(ratios), 0, cells[side] / cells["rate"]) for side in ("below", "above")
    )
    toward_safety, toward_breach = (below, above) if bound.side == "upper" else (above, below)
    trials = cells["trials"].to_numpy()
    jointly = reaches(trials, 0.05 / len(cells)) / reaches(trials)
    breach = bound.breaking * (ratios - 1) - _ROUND_OFF
    at_least, at_most = breach - jointly * toward_safety, breach + toward_breach
    unknown = np.isnan(at_most) | (cells["status"] == "unconverged").to_numpy()
    broken = (at_least > 0) & ~unknown
    order = np.where(broken, at_least, -np.inf) if broken.any() else at_most
    index = int(np.argmax(unknown if unknown.any() and not broken.any() else order))
    ratio, margin = float(ratios[index]), float(max(below[index], above[index]))
    worst = Estimate(ratio, ratio - below[index], ratio + above[index])
    where = f"{symbol} = {cells['x'].iloc[index]:.6g}"
    if unknown[index]:
        reason = f"the point {where} has no reliable value and interval"
        advice = "run more trials there" if trials[index] == 1 else ""
        return Inequality(Verdict(INCONCLUSIVE, reason, advice), worst)
    amount = "infinite" if np.isinf(ratio) else plus_or_minus(ratio, margin)
    if 0 < abs(ratio - 1) < 1:
        amount += f", or {rounded(100 * abs(ratio - 1), 2)}% {'over' if ratio > 1 else 'under'} 1"
    place = (
        f"the worst of {len(cells)} points is {where}, where" if len(cells) > 1 else f"at {where}"
    )
    reason = f"{place} {quantity}/bound is {amount}"
    if broken.any():
        return Inequality(Verdict("fails", reason), worst)
    if at_most[index] <= 0:
        return Inequality(Verdict("holds", reason), worst)
    return Inequality(Verdict(INCONCLUSIVE, reason, more_trials(margin, abs(ratio - 1) / 2)), worst)
