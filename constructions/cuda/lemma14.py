"""Decide whether a trial of lemma14 has a witness, by scanning its copies on the GPU."""

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ..core.definition import Pause, Point, Trials
from ..core.streams import DATA, below, block, trial_key, word_of
from ..cpu.witness_search import has_witness
from ..maths.witness import NONE_SEEN, REPEATED, mark
from . import device
from .device import Array

_COPIES_PER_THREAD = 16  # spreads the cost of deriving the trial's key
_NOT_FOUND = 2**62


@cuda.jit
def _scan(
    key: np.uint64, trials: Array, n: int, start: int, stop: int, width: int, found: Array
) -> None:
    thread = cuda.grid(1)
    row = thread // width
    if row >= len(trials):
        return
    data_key, bound = trial_key(key, np.uint64(trials[row]), DATA), np.uint64(n)
    for copy in range(start + thread % width, stop, width):
        seen, number = NONE_SEEN, 0
        while seen != REPEATED and 4 * number < n:
            words = block(data_key, np.uint64(copy), np.uint64(number))
            for word in range(4):
                if 4 * number + word < n:
                    seen = mark(seen, below(word_of(words, word), bound))
            number += 1
        if seen != REPEATED:
            cuda.atomic.min(found, row, copy)
            return


def first_witness(p: Point, key: np.uint64, trials: Trials, pause: Pause, copies: range) -> Trials:
    """Return the index of each trial's first witness among `copies`, or −1 if there is none."""
    first = np.full(len(trials), -1, dtype=np.int64)
    start, per_launch = copies.start, device.card().launch_updates  # copies, over all trials
    while start < copies.stop and (searching := first < 0).any():
        rows = int(searching.sum())
        stop = min(start + max(1, per_launch // rows), copies.stop)
        width = -(-(stop - start) // _COPIES_PER_THREAD)
        left = device.upload(trials[searching])
        found = device.full(_NOT_FOUND, rows, dtype=np.int64)
        device.launch(_scan, rows * width, key, left, p.n, start, stop, width, found)
        numbers = device.download(found)
        first[searching] = np.where(numbers == _NOT_FOUND, -1, numbers)
        pause((stop - copies.start) / len(copies))
        start = stop
    return first


def moving(p: Point, key: np.uint64, trials: Trials, pause: Pause) -> NDArray[np.bool_]:
    if p.witness == "search":
        return first_witness(p, key, trials, pause, range(p.copies)) >= 0
    return has_witness(p, key, trials, pause)  # one draw from the law for each trial
