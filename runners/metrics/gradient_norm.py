"""The norm of the population risk's gradient at the output."""

import math
from typing import Any

import scolab


def score(trial: Any) -> float:
    """Return the norm, or NaN if too few test samples have left its square's estimate below 0."""
    square = trial.squared_gradient_norm
    return math.sqrt(square) if square >= 0 else math.nan


metric = scolab.Metric(score=score)
