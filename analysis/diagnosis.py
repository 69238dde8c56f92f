"""Name the source of a run's excess risk: the sample, or the optimization."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .means import standard_error

_MARGIN = 3  # standard errors
_MATERIAL = 0.1  # of the excess risk


def _mean_and_margin(values: NDArray[np.float64]) -> tuple[float, float]:
    return float(values.mean()), float(_MARGIN * standard_error(values, of_one=0.0))


def diagnosis(
    steps: Sequence[int], excess: NDArray[np.float64], unfitted: Sequence[NDArray[np.float64]]
) -> str:
    """Say in words whether the excess risk comes from the sample or from the optimization.

    `excess` is indexed by trial and step. `unfitted` holds, for each part of the problem, every
    trial's final training risk minus the minimiser's. A positive value is optimization error. A
    negative one means that the part fits its sample better than w* does, which must not cancel
    another part's error.
    """
    means, last = excess.mean(axis=0), float(excess[:, -1].mean())
    if not last > 0:
        return "no excess risk is left at the end"
    parts = [_mean_and_margin(each) for each in unfitted]
    least, share, most = (
        min(1.0, sum(max(0.0, mean + side * margin) for mean, margin in parts) / last)
        for side in (-1, 0, 1)
    )
    if least < 1 / 3 and most > 2 / 3:
        return "too few trials to tell sampling error from optimization error; raise --trials"
    if share > 2 / 3:
        return f"slow or noisy optimization, which makes up {share:.0%} of the final excess risk"
    if share > 1 / 3:
        return f"both the sample and the optimization, with {share:.0%} from the optimization"
    # Differences are paired within each trial, so that most of the noise cancels.
    lowest, halfway = int(np.argmin(means)), max(0, int(np.searchsorted(steps, steps[-1] / 2)) - 1)
    rise, margin = _mean_and_margin(excess[:, -1] - excess[:, lowest])
    if rise - margin > _MATERIAL * last:
        # A run that starts at the minimiser may rise, fall and only then overfit.
        fallen = np.flatnonzero((means < np.maximum.accumulate(means) / 2) & (means < last / 2))
        since = steps[fallen[np.argmin(means[fallen])] if len(fallen) else lowest]
        return f"overfitting: the risk comes from the sample, and has risen since step {since}"
    if rise + margin > 3 * _MATERIAL * last:
        return "the sample; too few trials to tell whether the run overfits, so raise --trials"
    if means[halfway] - last > _MATERIAL * last:
        return "the sample, but also the optimization: the risk is still falling"
    return "too few samples, without overfitting: the risk has levelled off"
