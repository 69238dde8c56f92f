"""Random indices in bulk, for kernels."""

import numpy as np
from numpy.typing import NDArray

from ..compiler import jitable
from ..streams import below, block

BUFFER = 512
SPARE = 16  # the room that `fill` needs past its count


def index_buffer(count: int) -> NDArray[np.uint32]:
    return np.empty(count + SPARE, dtype=np.uint32)


@jitable
def fill(
    out: NDArray[np.uint32], key: np.uint64, lane: int, first: int, count: int, bound: int
) -> None:
    """Write what `Stream.indices` gives for one lane. A loop of its own, so that it vectorises."""
    skip = first % 4
    base, wide_lane, wide_bound = np.uint64(first // 4), np.uint64(lane), np.uint64(bound)
    for number in range((skip + count + 3) // 4):
        a, b, c, d = block(key, wide_lane, base + np.uint64(number))
        out[np.uint64(4 * number)] = below(a, wide_bound)
        out[np.uint64(4 * number + 1)] = below(b, wide_bound)
        out[np.uint64(4 * number + 2)] = below(c, wide_bound)
        out[np.uint64(4 * number + 3)] = below(d, wide_bound)
    if skip:
        for place in range(count):
            out[place] = out[place + skip]
