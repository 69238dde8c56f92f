"""The settings and helpers that this paper's studies share."""

from typing import Any

import numpy as np
import pandas as pd

from ....analysis.means import Estimate
from ....analysis.reports.scoreboard import Check
from ....constructions.core.definition import Vector
from ...verify.bench import Bench
from ...verify.checks import check_inequality

MET = "met", "unmet"  # the verdicts on a premise


def papers_step(c2: float = 1.0, offset: int = 20, least: str = "lo") -> dict[str, Any]:
    """Return the options for the effective step 2·c₂/(H·lo·(t + offset)).

    Here lo is the minimum loss. The offset keeps the first steps below 1.
    """
    return {"eta": c2, "schedule": f"2/(H*{least}*(t+{offset}))", "step_kind": "effective"}


def late_slopes(steps: Vector, logs: Vector, offset: float) -> Vector:
    """Fit the slope of each row of base-10 logarithms against log(t + offset), for t ≥ 10^4."""
    late = steps >= 1e4
    return np.asarray(np.polyfit(np.log10(steps[late] + offset), logs[:, late].T, 1)[0])


def largest_ratio(rows: pd.DataFrame, measured: str, bound: str) -> Estimate:
    """Return the largest ratio of the column `measured` to the column `bound`."""
    worst = rows.iloc[int((rows[measured] / rows[bound]).argmax())]
    ratio, stderr = worst[[measured, f"{measured}_stderr"]] / worst[bound]
    return Estimate.of_mean(ratio, stderr, worst["trials"])


def check_vanishes(name: str, slope: Estimate, limit: float = -0.5, algorithm: str = "") -> Check:
    """Check that a quantity falls at least as fast as the power `limit`."""
    words = "vanishes", "stays"
    return check_inequality(name, slope, "≤", limit, words, algorithm=algorithm, quantity="slope")


def half_decades(bench: Bench) -> tuple[int, ...]:
    """Return checkpoints at every half decade up to 10^6 steps, or 10^7 under --full."""
    decades = 7 if bench.full else 6
    return tuple(round(10 ** (k / 2)) for k in range(2 * decades + 1))
