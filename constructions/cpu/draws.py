"""Random indices in bulk, for kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.streams import Stream, below, first_uniform, trial_key
from .compiler import Compiled, jitable
from .simd import BLOCKS, aligned, borrowed, counting, store_blocks, unrolled_block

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


@Compiled
def _fill_trials(
    keys: NDArray[np.uint64], first_lane: int, bound: int, out: NDArray[np.uint32]
) -> None:
    buffer, out = np.empty(out.shape[2] + SPARE, dtype=np.uint32), borrowed(out)
    for trial in range(len(keys)):
        for lane in range(out.shape[1]):
            fill(buffer, keys[trial], first_lane + lane, 0, out.shape[2], bound)
            row = out[trial, lane]
            for index in range(len(row)):
                row[index] = buffer[index]


@Compiled
def trial_keys(key: np.uint64, trials: NDArray[np.int64], purpose: np.uint64) -> NDArray[np.uint64]:
    """Return `trial_key` of each of these trials."""
    keys = np.empty(len(trials), dtype=np.uint64)
    for index in range(len(trials)):
        keys[index] = trial_key(key, np.uint64(trials[index]), purpose)
    return keys


_compiled_fill, _compiled_uniform = Compiled(_fill_lanes), Compiled(first_uniform)
compiled = cache(Compiled)


class CompiledStream(Stream):
    """A `Stream` with the same draws, compiled to avoid NumPy's 100 µs for Philox's rounds."""

    def indices(self, bound: int, count: int, lanes: int = 1, first: int = 0) -> NDArray[np.int64]:
        out = np.empty((count, lanes), dtype=np.int64)
        _compiled_fill(self.key, bound, first, out)
        return out

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return compiled(function)

    def first_uniform(self) -> float:
        return float(_compiled_uniform(self.key))


@dataclass
class BulkStreams:
    """The streams of many trials, which draw together. `layouts.Streams` describes them."""

    keys: NDArray[np.uint64]
    copies: range

    def indices(self, bound: int, count: int, lanes: int = 1) -> NDArray[np.uint32]:
        out = np.empty((len(self.keys), lanes, count), dtype=np.uint32)
        _fill_trials(self.keys, self.copies.start, bound, out)
        return out.transpose(0, 2, 1)

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return compiled(function)
