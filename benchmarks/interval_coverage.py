"""How often a curve's 95% intervals cover the truth, under trials of several laws."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from scolab.analysis.curves import Curve
from scolab.analysis.means import Moments

X = 2.0 ** np.arange(4, 9)
# Each law has mean 1.
LAWS: dict[str, Callable[[Generator, tuple[int, int]], Any]] = {
    "normal": lambda rng, size: 1 + 0.2 * rng.normal(size=size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "χ², one degree": lambda rng, size: rng.normal(size=size) ** 2,
    "lognormal, σ = 1": lambda rng, size: rng.lognormal(-0.5, 1, size),
    "lognormal, σ = 2": lambda rng, size: rng.lognormal(-2, 2, size),
    "lognormal, σ = 3": lambda rng, size: rng.lognormal(-4.5, 3, size),
}


def curve_of(law: str, trials: int, rng: Generator) -> Curve:
    """Draw the trials of a curve whose expectation is 1/x."""
    moments = Moments.of(LAWS[law](rng, (trials, len(X))) / X)
    columns = {"y": moments.mean, "y_stderr": moments.stderr, "y_skewness": moments.skewness}
    points = pd.DataFrame({"x": X, **columns, "trials": trials, "status": "ok"})
    unused: dict[str, Any] = {"sweep": "", "fixed": "", "params": {}, "regime": "", "bound": None}
    return Curve(points=points, axis="n", provenance="table", toward=None, **unused)


def coverage(law: str, trials: int, repeats: int, rng: Generator) -> dict[str, float]:
    """Return the share of curves that are called heavy-tailed, and the coverage of the intervals.

    An interval of such a curve is said to be unreliable, and so is not counted as a miss.
    """
    found = []
    for _ in range(repeats):
        curve = curve_of(law, trials, rng)
        assert curve.fit
        bars = np.abs(curve.usable["y"] - 1 / X) <= curve.margins["above"]
        slope, heavy = curve.fit.slope.low <= -1 <= curve.fit.slope.high, curve.tails.heavy
        found.append({"slope": slope or heavy, "bars": max(bars.mean(), heavy), "heavy": heavy})
    return {str(name): float(share) for name, share in pd.DataFrame(found).mean().items()}
