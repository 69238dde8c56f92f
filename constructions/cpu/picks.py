"""All the sample indices of whole runs of SGD, for a reduced form."""

import numpy as np
from numpy.typing import NDArray

from ..core.reduced import ReducedRun
from .batches import SCHEMES, Picker, Sampling
from .kernel import Indices, Keys


def every_pick(run: ReducedRun, keys: Keys, avoided: NDArray[np.int64] | None = None) -> Indices:
    """Return the index that each trial reads at each step, as a dense run does. For GD it is 0.

    If samples to be `avoided` are given, the first t₀ steps do not draw them.
    """
    if run.algorithm != "sgd":
        return np.zeros((len(keys), run.p.steps), dtype=np.uint32)
    t0 = 0 if avoided is None else run.t0 or 0
    sampling = Sampling(SCHEMES[run.sampling], run.p.n, 1, run.p.steps, t0)
    picker, parts = Picker(sampling, keys, avoided), (range(t0), range(t0, run.p.steps))
    return np.hstack([picker.picks(sampling.batches(each))[:, : len(each)] for each in parts])
