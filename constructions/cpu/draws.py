"""Random indices in bulk, for kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.streams import Stream, below, first_uniform
from .compiler import Compiled, jitable
from .simd import BLOCKS, aligned, counting, store_blocks, unrolled_block

BUFFER = 512
SPARE = 4 * BLOCKS + 16  # the room that `fill` needs past its count


def index_buffer(count: int) -> NDArray[np.uint32]:
    return aligned(count + SPARE, dtype=np.uint32)


@jitable
def fill(
    out: NDArray[np.uint32], key: np.uint64, lane: int, first: int, count: int, bound: int
) -> None:
    """Write into `out` the draws that `Stream.indices` gives for one lane."""
    skip, wide_bound = first % 4, np.uint64(bound)
    lanes = counting(lane, 0)
    for done in range(0, skip + count, 4 * BLOCKS):
        a, b, c, d = unrolled_block(key, lanes, counting((first + done) // 4, 1))
        a, b = below(a, wide_bound), below(b, wide_bound)
        store_blocks(out, done, a, b, below(c, wide_bound), below(d, wide_bound))
    if skip:
        for index in range(count):
            out[index] = out[index + skip]


def _fill_lanes(key: np.uint64, bound: int, first: int, out: NDArray[np.int64]) -> None:
    buffer = np.empty(len(out) + SPARE, dtype=np.uint32)
    for lane in range(out.shape[1]):
        fill(buffer, key, lane, first, len(out), bound)
        for index in range(len(out)):
            out[index, lane] = buffer[index]


_compiled_fill, _compiled_uniform = Compiled(_fill_lanes), Compiled(first_uniform)
_compiled = cache(Compiled)


class CompiledStream(Stream):
    """A `Stream` with the same draws, compiled to avoid NumPy's 100 µs for Philox's rounds."""

    def indices(self, bound: int, count: int, lanes: int = 1, first: int = 0) -> NDArray[np.int64]:
        out = np.empty((count, lanes), dtype=np.int64)
        _compiled_fill(self.key, bound, first, out)
        return out

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return _compiled(function)

    def first_uniform(self) -> float:
        return float(_compiled_uniform(self.key))
