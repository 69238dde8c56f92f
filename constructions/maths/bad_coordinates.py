"""A coordinate is bad if every sample has the same, chosen bit there.

Among d = ⌈bad/q^n⌉ coordinates, where that bit has probability q, about `bad` of them are.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Vector
from ..core.sharing import shared_with_kernels

_BEYOND_ANY_MEMORY = 200  # as a power of 2. A larger dimension would overflow a cost estimate.
_WHOLE_UP_TO = 50  # the same. Beyond it, rounding a count up to a whole number changes nothing.


def dimension(bad: float, n: int, chance: float = 0.5) -> int:
    """Return d, or in place of one that no memory could hold, another such."""
    if math.log2(bad) - n * math.log2(chance) > _BEYOND_ANY_MEMORY:
        return 1 << _BEYOND_ANY_MEMORY
    return max(1, math.ceil(bad / chance**n * (1 - 1e-15)))


def mean_count(bad: float, n: int, chance: float = 0.5) -> float:
    """Return d·q^n, which exceeds `bad` only through the rounding of d."""
    d = dimension(bad, n, chance)
    return bad if d > 2**_WHOLE_UP_TO else d * chance**n


def binomial_law(mean: float, probability: float) -> tuple[NDArray[np.int64], Vector]:
    """Return the likely values of a binomial with this mean, and their probabilities.

    With a probability of 0, as 2^−n rounds to, it is the Poisson limit.
    """
    reach = 10 * math.sqrt(mean) + 30
    counts = np.arange(max(0, int(mean - reach)), int(mean + reach))
    ratios = (mean - counts * probability) / ((counts + 1) * (1 - probability))
    counts = counts[: np.count_nonzero(ratios > 0) + 1]
    logs = np.append(0, np.log(ratios[: len(counts) - 1]).cumsum())
    weights = np.exp(logs - logs.max())
    return counts, weights / weights.sum()


@shared_with_kernels
def gap_to_next(uniform: float, seen: int, n: int) -> float:
    """Draw how far on the next coordinate lies whose fair bit is 0 in `seen` samples.

    The unit is 2^n coordinates, so that the whole vector has the length `mean_count`.
    """
    waiting = -math.log1p(-uniform)
    if seen > _WHOLE_UP_TO:
        return math.ldexp(waiting, seen - n)
    return math.ldexp(np.floor(waiting / -math.log1p(-math.ldexp(1.0, -seen))) + 1, -n)


def chance_of_running_out(bad: float, n: int, chance: float, seen: int, kicks: int) -> float:
    """Bound the probability that some kick finds no new coordinate, by Chernoff's method.

    The first kick needs the chosen bit in `seen` samples, and each later one in at most one more.
    """
    if kicks == 0:
        return 0.0
    # The gaps to the kicked coordinates are geometric, and those of the last kicks dominate.
    most = min(n, seen + kicks - 1)
    rising = np.arange(max(seen, most - 200), most)
    repeats = kicks - (most - seen)
    gaps = chance ** (most - rising)  # their means, in units of the longest
    log_room = math.log(mean_count(bad, n, chance)) + (most - n) * math.log(chance)
    room = math.exp(min(log_room, 100)) - kicks * chance**most
    tilts = np.arange(1, 20) / 20
    logs = -tilts * room - repeats * np.log1p(-tilts) - np.log1p(-np.outer(tilts, gaps)).sum(axis=1)
    return math.exp(min(0.0, logs.min()))
