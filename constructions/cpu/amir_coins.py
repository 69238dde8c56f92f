"""The bits of `amir`'s reduced form. A kicked coordinate is 0 in each sample drawn before then.

Its coins are bits of the trial's stream: sample j has lane j + 1, with 128 coordinates to a block.
Lane 0 gives the gaps between the kicked coordinates, and so tells when the last has been used.
"""

import numpy as np

from ..core.definition import Vector
from ..core.streams import block, uniform_at, word_of
from ..maths.bad_coordinates import gap_to_next
from .compiler import Compiled, inlined
from .kicks import (
    KEPT,
    POSITION,
    SEEN,
    Counts,
    Setting,
    Walk,
    unsettled_from,
)


@inlined
def finds_another(walk: Walk, setting: Setting) -> bool:
    if walk.sums[POSITION] <= setting.bad:
        uniform = uniform_at(walk.key, np.uint64(walk.counts[KEPT]))
        walk.sums[POSITION] += gap_to_next(uniform, walk.counts[SEEN], setting.n)
    return bool(walk.sums[POSITION] <= setting.bad)


@inlined
def coin(key: np.uint64, sample: int, index: int) -> int:
    words = block(key, np.uint64(sample + 1), np.uint64(index >> 7))
    return int(np.int64(word_of(words, index >> 5)) >> (index & 31) & 1)


@inlined
def list_held(walk: Walk, setting: Setting, sample: int, kept: int) -> int:
    lane, older, count = np.uint64(sample + 1), min(walk.older[sample], kept), 0
    index = unsettled_from(walk.following, 0)
    while index < older:
        number = index >> 7
        words = block(walk.key, lane, np.uint64(number))
        while index < older and index >> 7 == number:
            walk.held[count] = index
            count += int(np.int64(word_of(words, index >> 5)) >> (index & 31) & 1)
            index = unsettled_from(walk.following, index + 1)
    return count


@Compiled
def held_sums(key: np.uint64, setting: Setting, older: Counts, numbers: Vector) -> Vector:
    """Add up, for each sample, the numbers of the coordinates that it holds.

    This is quadratic in n, so it adds eight coordinates at once, from a table of sums.
    """
    sums, table = np.zeros(len(older)), np.zeros((16, 256))
    for first in range(0, older.max(), 128):
        if not numbers[first : first + 128].any():
            continue
        for place in range(128):
            byte, bit = place >> 3, 1 << (place & 7)
            number = numbers[first + place] if first + place < len(numbers) else 0.0
            for lower in range(bit):
                table[byte, bit + lower] = table[byte, lower] + number
        for sample in range(len(older)):
            if older[sample] <= first:
                continue
            words, total = block(key, np.uint64(sample + 1), np.uint64(first >> 7)), 0.0
            for each in range(4):
                coins = max(0, min(32, older[sample] - first - 32 * each))
                bits = np.int64(word_of(words, each)) & ((1 << coins) - 1)
                low = table[4 * each, bits & 255] + table[4 * each + 1, bits >> 8 & 255]
                total += (
                    low + table[4 * each + 2, bits >> 16 & 255] + table[4 * each + 3, bits >> 24]
                )
            sums[sample] += total
    return sums
