"""How many of d coordinates occur in 0, 1, 2, … samples, drawn without visiting any of them.

`draw_classes` runs unchanged in Python and in kernels.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Vector
from ..core.sharing import shared_with_kernels
from ..core.streams import Words, uniform_at

_NEGLIGIBLE = 1e-40  # a probability too small to matter even among 2^30 coordinates


@lru_cache(maxsize=256)
def binomial_hazards(n: int, probability: float) -> Vector:
    """Return P(K = k | K ≥ k) for each k, where K ~ Binomial(n, probability). The last is 1."""
    pmf = [math.exp(n * math.log1p(-probability))]
    while (count := len(pmf)) <= n and (pmf[-1] > _NEGLIGIBLE):
        pmf.append(pmf[-1] * (n - count + 1) / count * probability / (1 - probability))
    return np.asarray(np.array(pmf) / np.cumsum(pmf[::-1])[::-1])


@shared_with_kernels
def binomial(total: int, probability: float, uniform: float) -> int:
    """Draw from Binomial(total, probability) by inverting `uniform`, from the mode outwards."""
    if total == 0 or probability >= 1:
        return total
    odds = probability / (1 - probability)
    mode = low = high = min(total, int((total + 1) * probability))
    ways = math.lgamma(total + 1.0) - math.lgamma(mode + 1.0) - math.lgamma(total - mode + 1.0)
    at_low = at_high = math.exp(ways + mode * math.log(odds) + total * math.log1p(-probability))
    uniform -= at_low
    while uniform > 0 and at_low + at_high > 1e-18:
        at_high *= (total - high) * odds / (high + 1)
        at_low *= low / (odds * (total - low + 1))
        high, low, uniform = min(total, high + 1), max(0, low - 1), uniform - at_high - at_low
        if uniform <= 0:
            return high if uniform + at_low <= 0 else low
    return mode


@shared_with_kernels
def draw_classes(key: Words, total: int, hazards: Vector, sizes: NDArray[np.int64]) -> None:
    """Set sizes[k] to the number of coordinates in k samples, drawn from lane 0 of the stream."""
    for count in range(len(hazards)):
        size = binomial(total, hazards[count], uniform_at(key, np.uint64(count)))
        sizes[count], total = size, total - size


def renumber_sampled(indices: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Number the distinct coordinates of each row from 1, in place, and return how many it has."""
    rows, n = indices.shape
    size = 4
    while size < 2 * n:
        size *= 2
    numbers = np.zeros(size, dtype=np.uint32)  # a hash table, by a coordinate's low bits
    coordinates, distinct = np.zeros(n + 1, dtype=np.uint32), np.zeros(rows, dtype=np.int64)
    for row in range(rows):
        numbers[:] = 0
        for sample in range(n):
            coordinate = indices[row, sample]
            entry = coordinate & (size - 1)
            while numbers[entry] and coordinates[numbers[entry]] != coordinate:
                entry = (entry + 1) & (size - 1)
            if not numbers[entry]:
                distinct[row] += 1
                numbers[entry], coordinates[distinct[row]] = distinct[row], coordinate
            indices[row, sample] = numbers[entry]
    return distinct


def merge_equal_counts(
    indices: NDArray[np.uint32], bound: int, sizes: Vector, shares: Vector
) -> None:
    """Replace each index, in place, by the class of the indices that occur as often in its row.

    The classes are numbered from 1. Each one's size, and its share of the row, are also written.
    """
    rows, n = indices.shape
    counts, by_count = np.zeros(bound, dtype=np.uint32), np.zeros(n + 1, dtype=np.uint32)
    for row in range(rows):
        counts[:] = 0
        for sample in range(n):
            counts[indices[row, sample]] += 1
        largest, number = 0, 0
        for index in range(bound):
            by_count[counts[index]] += 1
            largest = max(largest, counts[index])
        for count in range(1, largest + 1):
            if by_count[count]:
                number += 1
                sizes[row, number] = by_count[count]
                shares[row, number] = by_count[count] * count / n
                by_count[count] = number
        for sample in range(n):
            indices[row, sample] = by_count[counts[indices[row, sample]]]
        by_count[: largest + 1] = 0
