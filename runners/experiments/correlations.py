"""Measure how the means of cells that share their random draws err together."""

from collections.abc import Sequence

import numpy as np

from ...analysis.wording import without_quantile
from ...constructions.core.definition import Vector
from ..lab import StoredCell

_MOST_TRIALS = 2**14  # these give each correlation to within 1% of its distance from ±1


def _influences(stored: StoredCell, metric: str) -> Vector | None:
    """Return how each trial moves the cell's estimate, up to a constant and a factor."""
    trials, name = stored.trials(), without_quantile(metric)
    values = trials.get(name, trials.get(f"log10_{name}"))
    levels = [each.level for each in stored.cell.quantiles if each.column == metric]
    if values is None or not levels:
        return values
    return (values > np.quantile(values, levels[0])).astype(np.float64)


@np.errstate(all="ignore")
def correlations(stored: Sequence[StoredCell], metric: str) -> list[list[float]] | None:
    """Return the correlations of these cells' estimates, or None if the trials cannot give them."""
    counts = np.array([each.cell.trials for each in stored])
    shared = min(int(counts.min()), _MOST_TRIALS)
    found = [_influences(each.with_trials(shared), metric) for each in stored]
    if shared < 3 or any(each is None for each in found):
        return None
    # A cell whose trials are all equal, or not all finite, has no noise to share.
    matrix = np.nan_to_num(np.corrcoef(np.array(found)))
    # The trials that one cell has beyond another's are independent of that other's.
    matrix *= np.minimum.outer(counts, counts) / np.sqrt(np.outer(counts, counts))
    np.fill_diagonal(matrix, 1)
    return list(matrix.tolist())
