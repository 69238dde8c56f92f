"""CUDA kernels for leak. A lane is a trial. A row is a class under GD, a coordinate under SGD."""

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ... import leak
from ...core.definition import NOW, TOTAL, Trials, Vector
from ...core.streams import DATA, PICKS, below, block, trial_key, word_of
from ...cpu.compiler import Compiled
from ...leak import risks, step
from ...maths.occupancy import draw_classes
from .. import device
from ..device import Array, Job
from . import footprint

_ZERO = np.uint64(0)
_RESIDUAL = 2  # after NOW and TOTAL in x
_TRIALS_PER_CALL = 256  # on the host, where Ctrl-C waits for a call


@cuda.jit
def _draw(key: np.uint64, trials: Array, sizes: Array, data: Array) -> None:
    n, rows, lanes = data.shape
    thread = cuda.grid(1)
    lane, row = thread % lanes, thread // lanes
    if row >= rows:
        return
    wanted, before = 0, sizes[0, lane]
    while before <= row:
        wanted += 1
        before += sizes[wanted, lane]
    data_key = trial_key(key, np.uint64(trials[lane]), DATA)
    for first in range(0, n, 4):
        words = block(data_key, np.uint64(row + 1), np.uint64(first // 4))
        for sample in range(first, min(first + 4, n)):
            taken = int(np.int64(below(word_of(words, sample), np.uint64(n - sample))) < wanted)
            data[sample, row, lane] = taken
            wanted -= taken


@cuda.jit
def _gd(sizes: Array, x: Array, y: Array, to_pull: float, unit_rate: float, count: int) -> None:
    lane = cuda.grid(1)
    if lane >= x.shape[1]:
        return
    now, total, residual = x[NOW, lane], x[TOTAL, lane], x[_RESIDUAL, lane]
    for _ in range(count):
        pull = to_pull * residual
        now, total = now - pull, total + now
        residual = now
        for row in range(len(sizes)):
            if sizes[row, lane]:
                moved = step(y[NOW, row, lane], y[TOTAL, row, lane], unit_rate * row, pull)
                y[NOW, row, lane], y[TOTAL, row, lane] = moved
                residual -= sizes[row, lane] * moved[0]
    x[NOW, lane], x[TOTAL, lane], x[_RESIDUAL, lane] = now, total, residual


@cuda.jit
def _sgd(
    key: np.uint64, trials: Array, data: Array, x: Array, y: Array, eta: float, t0: int, t1: int
) -> None:
    n, rows, lanes = data.shape
    lane = cuda.grid(1)
    if lane >= lanes:
        return
    pick_key = trial_key(key, np.uint64(trials[lane]), PICKS)
    now, total, residual = x[NOW, lane], x[TOTAL, lane], x[_RESIDUAL, lane]
    for t in range(t0, t1):
        sample = below(word_of(block(pick_key, _ZERO, np.uint64(t // 4)), t), np.uint64(n))
        pull = eta / (2 * (rows + 1)) * residual
        now, total = now - pull, total + now
        residual = now
        for row in range(rows):
            rate = eta / 2 * data[sample, row, lane]
            moved = step(y[NOW, row, lane], y[TOTAL, row, lane], rate, pull)
            y[NOW, row, lane], y[TOTAL, row, lane] = moved
            residual -= moved[0]
    x[NOW, lane], x[TOTAL, lane], x[_RESIDUAL, lane] = now, total, residual


@cuda.jit
def _sums(sizes: Array, y: Array, by_class: bool, column: int, sums: Array) -> None:
    """Compute Σy, Σy², and Σy² weighted by the number of samples that hold each coordinate."""
    lane = cuda.grid(1)
    if lane >= sums.shape[1]:
        return
    plain, squares, weighted, row = 0.0, 0.0, 0.0, 0
    for multiplicity in range(len(sizes)):
        weight = sizes[multiplicity, lane] if by_class else 1
        for _ in range(1 if by_class else sizes[multiplicity, lane]):
            value = y[column, row, lane]
            plain, squares = plain + weight * value, squares + weight * value * value
            weighted, row = weighted + multiplicity * weight * value * value, row + 1
    sums[0, lane], sums[1, lane], sums[2, lane] = plain, squares, weighted


@Compiled
def _fill_classes(
    key: np.uint64, trials: Trials, d: int, chances: Vector, first: int, sizes: NDArray[np.int64]
) -> None:
    for lane in range(first, min(first + _TRIALS_PER_CALL, len(trials))):
        draw_classes(trial_key(key, np.uint64(trials[lane]), DATA), d, chances, sizes[:, lane])


def _class_sizes(job: Job) -> NDArray[np.int64]:
    """Draw the sizes by class and lane, up to the last class that any trial has.

    The host draws them, so that both back ends decide them with the same logarithms.
    """
    chances = leak.chances(job.point)
    sizes = np.empty((len(chances), len(job.trials)), dtype=np.int64)
    for first in range(0, len(job.trials), _TRIALS_PER_CALL):
        job.pause(0.0)
        _fill_classes(job.key, job.trials, job.point.d, chances, first, sizes)
    return sizes[: np.flatnonzero(sizes.any(axis=1))[-1] + 1]


def _batch(job: Job) -> Vector:
    p, lanes, by_class = job.point, len(job.trials), job.algorithm == "gd"
    drawn = _class_sizes(job)
    sizes, rows = device.upload(drawn), len(drawn) if by_class else p.d
    x, y = device.upload(np.tile([[1.0], [0.0], [1.0]], lanes)), device.full(0, 2, rows, lanes)
    if by_class:
        rates = p.eta / (2 * (p.d + 1)), p.eta / (2 * p.n)
        for t0, t1 in device.spans(job, lanes, rows):
            device.launch(_gd, lanes, sizes, x, y, *rates, t1 - t0)
    else:
        trials, data = device.upload(job.trials), device.empty(p.n, rows, lanes, dtype=np.uint8)
        device.launch(_draw, rows * lanes, job.key, trials, sizes, data)
        for span in device.spans(job, lanes, rows):
            device.launch(_sgd, lanes, job.picks_key, trials, data, x, y, p.eta, *span)
    (column, scale), sums = job.output, device.empty(3, lanes)
    device.launch(_sums, lanes, sizes, y, by_class, column, sums)
    plain, squares, weighted = device.download(sums)
    residual = scale * (device.download(x)[column] - plain)
    found = risks(
        p.d, leak.inclusion_probability(p), residual, scale**2 * squares, scale**2 * weighted / p.n
    )
    return np.stack(found, axis=1)


def simulate(job: Job) -> Vector:
    size = device.lanes_that_fit(footprint(job.point, job.algorithm))
    return np.concatenate([_batch(batch) for batch in device.batches(job, size)])
