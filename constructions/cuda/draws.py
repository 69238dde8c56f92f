"""Training sets, drawn on the device."""

from typing import NamedTuple

import numpy as np
from numba import cuda

from ..core.streams import DATA, below, block, trial_key, word_of
from . import device
from .device import Array

FREE = 2**31 - 1


class Sample(NamedTuple):
    """Each lane's samples, with a coordinate renamed after the first sample that holds it.

    The names do not depend on the order in which threads ran, and there are at most n of them
    whatever the dimension. Most samples bear their own name, so when the copies of a trial step on
    one sample, most of them read the same row.
    """

    names: Array  # indexed by sample and lane
    counts: Array  # by name and lane: how many samples hold it; 0 for a name not in use


@cuda.jit
def _draw(
    key: np.uint64,
    trials: Array,
    first_copy: int,
    dimension: int,
    slots: Array,
    owners: Array,
    earliest: Array,
) -> None:
    n, lanes = slots.shape
    thread, width, size = cuda.grid(1), lanes // len(trials), len(earliest)
    lane, number = thread % lanes, thread // lanes
    if 4 * number >= n:
        return
    data_key = trial_key(key, np.uint64(trials[lane // width]), DATA)
    words = block(data_key, np.uint64(first_copy + lane % width), np.uint64(number))
    for sample in range(4 * number, min(4 * number + 4, n)):
        coordinate = np.int64(below(word_of(words, sample), np.uint64(dimension)))
        slot = coordinate
        if size < dimension:
            slot = coordinate * size // dimension
            while True:
                owner = cuda.atomic.cas(owners, (slot, lane), FREE, np.int32(coordinate))
                if owner == FREE or owner == coordinate:  # noqa: SIM109  (no tuples on the device)
                    break
                slot = (slot + 1) % size
        slots[sample, lane] = slot
        cuda.atomic.min(earliest, (slot, lane), np.int32(sample))


@cuda.jit
def name_slots(slots: Array, earliest: Array, counts: Array) -> None:
    n, lanes = slots.shape
    thread = cuda.grid(1)
    lane, sample = thread % lanes, thread // lanes
    if sample < n:
        name = np.int64(earliest[slots[sample, lane], lane])
        slots[sample, lane] = name
        cuda.atomic.add(counts, (name, lane), np.int32(1))


def draw_sample(key: np.uint64, trials: Array, copies: range, n: int, dimension: int) -> Sample:
    """Draw the training sets of these trials and copies, as n uniform coordinates each."""
    lanes, size = len(trials) * len(copies), min(dimension, 2 * n)
    slots = device.empty(n, lanes, dtype=np.int32)
    earliest = device.full(FREE, size, lanes, dtype=np.int32)
    # Where there are fewer slots than coordinates, a hash table gives the slots out.
    owners = device.full(FREE, size, lanes, dtype=np.int32) if size < dimension else earliest
    arguments = key, trials, copies.start, dimension, slots, owners, earliest
    device.launch(_draw, (n + 3) // 4 * lanes, *arguments)
    counts = device.full(0, n, lanes, dtype=np.int32)
    device.launch(name_slots, n * lanes, slots, earliest, counts)
    return Sample(slots, counts)
