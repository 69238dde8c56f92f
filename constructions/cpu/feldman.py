"""The reduced form of `feldman`. All that matters is whether some word is in no sample."""

import math

import numpy as np

from ..core.definition import Pause, Vector
from ..core.reduced import EXCESS, SQUARED_NORM, ReducedRun
from ..core.streams import first_uniform
from .compiler import Compiled
from .kernel import Keys


def _misses_a_word(keys: Keys, n: int, bits: int, probability: float) -> Vector:
    """Draw the place of the first word that no sample holds, and return 1 if the code is longer.

    The place is geometric. It is drawn in logarithms, since 2^bits would overflow.
    """
    log_unseen, found = n * math.log1p(-probability), np.zeros(len(keys))
    log_rate = log_unseen if log_unseen < -40 else math.log(-math.log1p(-math.exp(log_unseen)))
    for trial in range(len(keys)):
        log_place = math.log(-math.log1p(-first_uniform(keys[trial]))) - log_rate
        found[trial] = log_place < bits * math.log(2)
    return found


misses_a_word = Compiled(_misses_a_word)


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    """GD and SGD stay at 0, where every subgradient is 0, and with a ridge 0 is the minimiser."""
    p, found = run.p, np.zeros((len(data_keys), len(run.windows), 3))
    if run.algorithm == "erm" and not run.h.ridge:
        found[:, 0, SQUARED_NORM] = misses_a_word(data_keys, p.n, p.bits, p.p)
        found[..., EXCESS] = p.p / 2 * found[..., SQUARED_NORM]
    return found
