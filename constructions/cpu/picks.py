"""All the sample indices of whole runs of SGD, for a reduced form."""

import numpy as np

from ..core.reduced import ReducedRun
from . import batches
from .draws import SPARE
from .kernel import Indices, Keys


def every_pick(run: ReducedRun, keys: Keys) -> Indices:
    """Return the index that each trial reads at each step, as a dense run does. For GD it is 0."""
    n, steps, scheme = run.p.n, run.p.steps, batches.SCHEMES[run.sampling]
    picks = np.zeros((len(keys), steps + SPARE), dtype=np.uint32)
    if run.algorithm == "sgd":
        orders = np.zeros((len(keys), batches.order_length(scheme, n, 1, steps)), dtype=np.uint32)
        batches.choose(keys, orders, scheme, n, 1, 0, picks, np.zeros(steps, dtype=np.int64))
    return picks
