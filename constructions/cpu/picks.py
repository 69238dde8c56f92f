"""All the sample indices of whole runs of SGD, for a reduced form."""

import numpy as np

from ..core.reduced import ReducedRun
from .batches import SCHEMES, Picker, Sampling
from .draws import SPARE
from .kernel import Indices, Keys


def every_pick(run: ReducedRun, keys: Keys) -> Indices:
    """Return the index that each trial reads at each step, as a dense run does. For GD it is 0."""
    if run.algorithm != "sgd":
        return np.zeros((len(keys), run.p.steps + SPARE), dtype=np.uint32)
    sampling = Sampling(SCHEMES[run.sampling], run.p.n, 1, run.p.steps)
    return Picker(sampling, keys).picks(sampling.batches(range(run.p.steps)))
