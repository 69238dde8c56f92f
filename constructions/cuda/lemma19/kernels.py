"""lemma19 on the device. A lane is a trial, and coordinates are in units of the start 1/√d."""

import numpy as np
from numba import cuda

from ...core.definition import NOW, TOTAL, Vector
from ...core.streams import PICKS, below, block, trial_key, word_of
from ...lemma19 import step
from .. import BLOCK, GROUP, device
from ..device import Array, Job
from ..draws import draw_sample
from . import footprint

# Once the trials number this share of the card's threads, one thread for each is enough.
_MANY_TRIALS = 1 / 8
_CLAIMS = 2048
_ZERO = np.uint64(0)


@cuda.jit
def _begin(w: Array, steps: int) -> None:
    rows, lanes, _ = w.shape
    thread = cuda.grid(1)
    if thread < rows * lanes:
        w[thread // lanes, thread % lanes, NOW] = 1.0
        w[thread // lanes, thread % lanes, TOTAL] = steps


@cuda.jit
def _sgd_by_trial(
    key: np.uint64, trials: Array, names: Array, w: Array, eta: float, steps: int, t0: int, t1: int
) -> None:
    lane = cuda.grid(1)
    if lane >= len(trials):
        return
    pick_key, n = trial_key(key, np.uint64(trials[lane]), PICKS), np.uint64(len(names))
    for number in range(t0 // 4, (t1 + 3) // 4):
        words = block(pick_key, _ZERO, np.uint64(number))
        for t in range(max(4 * number, t0), min(4 * number + 4, t1)):
            entry = w[names[below(word_of(words, t), n), lane], lane]
            entry[NOW], entry[TOTAL] = step(entry[NOW], entry[TOTAL], eta, float(steps - t - 1))


@cuda.jit
def _sgd_by_window(
    key: np.uint64, trials: Array, names: Array, w: Array, eta: float, steps: int, t0: int, t1: int
) -> None:
    """Run SGD with a thread block per trial, and a thread for each of BLOCK consecutive steps.

    Steps on different coordinates commute. Those on the same one must keep their order, so in each
    round only the earliest step that claims a coordinate is taken.
    """
    lane, me = cuda.blockIdx.x, cuda.threadIdx.x
    claims = cuda.shared.array(_CLAIMS, np.int32)
    for index in range(me, _CLAIMS, BLOCK):
        claims[index] = BLOCK
    pick_key, n = trial_key(key, np.uint64(trials[lane]), PICKS), np.uint64(len(names))
    for first in range(t0, t1, BLOCK):
        t = first + me
        name = names[below(word_of(block(pick_key, _ZERO, np.uint64(t // 4)), t), n), lane]
        waiting, claim = t < t1, name % _CLAIMS
        while cuda.syncthreads_or(int(waiting)):
            if waiting:
                cuda.atomic.min(claims, claim, np.int32(me))
            cuda.syncthreads()
            mine = claims[claim] == me
            cuda.syncthreads()
            if mine:
                entry = w[name, lane]
                entry[NOW], entry[TOTAL] = step(entry[NOW], entry[TOTAL], eta, float(steps - t - 1))
                claims[claim], waiting = BLOCK, False


@cuda.jit
def _gd(w: Array, unit_rate: float, steps: int, t0: int, t1: int) -> None:
    """Run GD with a thread per count: a coordinate's path depends only on its sample count."""
    count = cuda.grid(1)
    if count < len(w):
        now, total = w[count, 0, NOW], w[count, 0, TOTAL]
        for t in range(t0, t1):
            now, total = step(now, total, unit_rate * count, float(steps - t - 1))
        w[count, 0, NOW], w[count, 0, TOTAL] = now, total


@cuda.jit
def _largest(counts: Array, largest: Array) -> None:
    n, lanes = counts.shape
    thread = cuda.grid(1)
    if thread < n * lanes:
        count = counts[thread // lanes, thread % lanes]
        if count > largest[0]:  # spares nearly every thread the atomic
            cuda.atomic.max(largest, 0, count)


@cuda.jit
def _score(counts: Array, w: Array, by_count: bool, column: int, scale: float, sums: Array) -> None:
    n, lanes = counts.shape
    thread = cuda.grid(1)
    lane, group = thread % lanes, thread // lanes
    if group * GROUP >= n:
        return
    observed, population, training = 0.0, 0.0, 0.0
    for name in range(group * GROUP, min((group + 1) * GROUP, n)):
        count = counts[name, lane]
        if count:
            value = scale * (w[count, 0, column] if by_count else w[name, lane, column])
            observed += 1.0
            population += value * value
            training += count * value * value
    sums[0, group, lane] = observed
    sums[1, group, lane] = population
    sums[2, group, lane] = training


def _started(rows: int, lanes: int, steps: int) -> Array:
    w = device.empty(rows, lanes, 2)
    device.launch(_begin, rows * lanes, w, steps)
    return w


def _batch(job: Job) -> Vector:
    p, lanes, trials = job.point, len(job.trials), device.upload(job.trials)
    names, counts = draw_sample(job.key, trials, range(1), p.n, p.d)
    if job.algorithm == "gd":
        largest = device.full(0, 1, dtype=np.int32)
        device.launch(_largest, p.n * lanes, counts, largest)
        w = _started(int(device.download(largest)[0]) + 1, 1, p.steps)
        for span in device.spans(job, len(w)):
            device.launch(_gd, len(w), w, p.eta / p.n, p.steps, *span)
    else:
        w = _started(p.n, lanes, p.steps)
        many = lanes >= _MANY_TRIALS * device.card().threads
        kernel, threads = (_sgd_by_trial, 1) if many else (_sgd_by_window, BLOCK)
        for span in device.spans(job, lanes):
            device.launch(
                kernel, lanes * threads, job.picks_key, trials, names, w, p.eta, p.steps, *span
            )
    sums = device.empty(3, device.groups(p.n), lanes)
    arguments = counts, w, job.algorithm == "gd", *job.output, sums
    device.launch(_score, device.groups(p.n) * lanes, *arguments)
    observed, population, training = device.download(device.total(sums))[:, 0]
    excess = (p.d - observed + population) / (2.0 * p.d * p.d)
    return np.stack([excess, excess - training / (2.0 * p.d * p.n)], axis=1)


def simulate(job: Job) -> Vector:
    size = device.lanes_that_fit(footprint(job.point, job.algorithm))
    return np.concatenate([_batch(batch) for batch in device.batches(job, size)])
