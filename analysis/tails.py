"""Tell from the skewness of a curve's trials how far their standard errors can be trusted.

Both rules read the skewness of a mean, which is that of its trials over √trials. It is near 0 where
the central limit theorem has taken hold, and near 1 where a single trial carries the mean. It is
averaged over the curve, since the cell whose trials missed the tail is the one that looks tame.
The constants were set by simulation, which `benchmarks/verdicts.py` repeats.
"""

from typing import NamedTuple

import numpy as np

from .means import Array

_HARMLESS, _WIDENING = 0.1, 5.0
# Light tails lose their skewness as the trials grow, so beyond 30 the first threshold falls too.
_HEAVY_ON_AVERAGE, _HEAVY_IN_ONE_CELL = 0.55, 0.85
_FEW_TRIALS, _FALL_OF_THE_THRESHOLD = 30, 0.2
# An outlier that moves a mean by less than this share of it does not carry that mean.
_MATERIAL_ERROR = 0.05
_STANDARD_ERRORS_OF_CHANCE = 2.5


class Tails(NamedTuple):
    """What the skewness of the trials means for a curve's intervals."""

    widening: float = 1.0  # the factor on every standard error
    heavy: bool = False  # whether a few trials carry a mean, so that no interval is reliable


def tails_of(skewness: Array, trials: Array, relative_errors: Array) -> Tails:
    """Diagnose a curve from each cell's skewness, which is NaN where it is not known."""
    known = np.isfinite(skewness) & (trials > 2) & (relative_errors > 0)
    if not known.any():
        return Tails()
    trials, relative_errors = trials[known], relative_errors[known]
    of_means = skewness[known] / np.sqrt(trials)
    average = abs(of_means.mean())
    # Normal trials show this much skewness by chance, and no set of trials shows over `largest`.
    variances = 6 * (trials - 2) / ((trials + 1) * (trials + 3) * trials)
    by_chance = _STANDARD_ERRORS_OF_CHANCE * np.sqrt(variances.sum()) / len(trials)
    largest = np.mean((trials - 2) / np.sqrt(trials * (trials - 1)))
    excess = (average / largest) ** 2 - _HARMLESS**2 if average > by_chance else 0.0
    threshold = _HEAVY_ON_AVERAGE * min(1, _FEW_TRIALS / trials.mean()) ** _FALL_OF_THE_THRESHOLD
    heavy = average > threshold and relative_errors.mean() > _MATERIAL_ERROR
    heavy |= np.any((np.abs(of_means) > _HEAVY_IN_ONE_CELL) & (relative_errors > _MATERIAL_ERROR))
    return Tails(1 + _WIDENING * max(float(excess), 0.0), bool(heavy))
