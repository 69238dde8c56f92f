"""The distance from the output to the construction's minimiser of the population risk."""

from typing import Any

import numpy as np

import scolab


def score(trial: Any) -> float:
    if trial.minimiser is None:
        raise scolab.InputError("the construction has no minimiser. Give it one, as minimiser=.")
    return float(np.linalg.norm(trial.w - trial.minimiser))


metric = scolab.Metric(score=score)
