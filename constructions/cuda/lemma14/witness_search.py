"""Decide on the GPU whether a trial has a witness, by scanning its copies or by its exact law."""

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ...core.definition import Trials
from ...core.streams import DATA, below, block, first_uniform, trial_key, word_of
from ...maths import witness
from ...maths.witness import NONE_SEEN, REPEATED, mark
from .. import device
from ..device import Array, Job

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


def first_witness(job: Job, copies: range) -> Trials:
    """Return the index of each trial's first witness among `copies`, or −1 if there is none."""
    first = np.full(len(job.trials), -1, dtype=np.int64)
    start, per_launch = copies.start, device.card().launch_updates  # copies, over all trials
    while start < copies.stop and (searching := first < 0).any():
        rows = int(searching.sum())
        stop = min(start + max(1, per_launch // rows), copies.stop)
        width = -(-(stop - start) // _COPIES_PER_THREAD)
        trials, found = (
            device.upload(job.trials[searching]),
            device.full(_NOT_FOUND, rows, dtype=np.int64),
        )
        device.launch(_scan, rows * width, job.key, trials, job.point.n, start, stop, width, found)
        numbers = device.download(found)
        first[searching] = np.where(numbers == _NOT_FOUND, -1, numbers)
        job.pause((stop - copies.start) / len(copies))
        start = stop
    return first


@cuda.jit
def _draw_from_law(key: np.uint64, trials: Array, probability: float, exists: Array) -> None:
    row = cuda.grid(1)
    if row < len(trials):
        exists[row] = first_uniform(trial_key(key, np.uint64(trials[row]), DATA)) < probability


def has_witness(job: Job) -> NDArray[np.bool_]:
    p, rows = job.point, len(job.trials)
    if p.witness == "search":
        return first_witness(job, range(p.copies)) >= 0
    exists, trials = device.empty(rows, dtype=np.bool_), device.upload(job.trials)
    device.launch(_draw_from_law, rows, job.key, trials, witness.probability(p), exists)
    return device.download(exists)
