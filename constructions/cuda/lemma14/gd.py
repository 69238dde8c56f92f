"""GD on lemma14's copies, a thread for each.

A copy's coordinates that equally many samples hold move together, as one class.
"""

import numpy as np
from numba import cuda

from ...core.definition import NOW, TOTAL
from ...lemma14 import LARGEST_COUNT, alpha, step
from .. import device
from ..device import Array, Job
from ..draws import draw_sample

_CLASSES = LARGEST_COUNT + 1
# This many classes, from 1, stay in registers. Only one coordinate in 100,000 has a larger count.
_REGISTER_CLASSES = 7


@cuda.jit
def _classify(counts: Array, members: Array) -> None:
    n, lanes = counts.shape
    thread = cuda.grid(1)
    lane, name = thread % lanes, thread // lanes
    if name < n:
        count = min(np.int64(counts[name, lane]), LARGEST_COUNT)
        cuda.atomic.add(members, (count, lane), np.int32(1))


@cuda.jit
def _gd(
    members: Array,
    targets: Array,
    y: Array,
    rate: float,
    alpha: float,
    steps: int,
    t0: int,
    t1: int,
) -> None:
    lane = cuda.grid(1)
    if lane >= len(targets):
        return
    now, total = (
        cuda.local.array(_REGISTER_CLASSES, np.float64),
        cuda.local.array(_REGISTER_CLASSES, np.float64),
    )
    rates, drags = (
        cuda.local.array(_REGISTER_CLASSES, np.float64),
        cuda.local.array(_REGISTER_CLASSES, np.float64),
    )
    for k in range(_REGISTER_CLASSES):
        now[k], total[k] = y[NOW, k + 1, lane], y[TOTAL, k + 1, lane]
        # An empty class must stand still: at its rate it might diverge where no coordinate does.
        rates[k] = rate * (k + 1) if members[k + 1, lane] else 0.0
        drags[k] = alpha * rates[k] * members[k + 1, lane]
    largest = LARGEST_COUNT
    while largest > _REGISTER_CLASSES and members[largest, lane] == 0:
        largest -= 1
    target = targets[lane]
    for t in range(t0, t1):
        lowered, left = target, float(steps - t - 1)
        for k in range(_REGISTER_CLASSES):
            now[k], total[k], residual = step(target, now[k], total[k], rates[k], left)
            lowered -= drags[k] * residual
        for count in range(_REGISTER_CLASSES + 1, largest + 1):
            entry = y[:, count, lane]
            entry[NOW], entry[TOTAL], residual = step(
                target, entry[NOW], entry[TOTAL], rate * count, left
            )
            lowered -= alpha * rate * count * members[count, lane] * residual
        target = lowered
    targets[lane] = target
    for k in range(_REGISTER_CLASSES):
        y[NOW, k + 1, lane], y[TOTAL, k + 1, lane] = now[k], total[k]


@cuda.jit
def _score(members: Array, y: Array, alpha: float, column: int, scale: float, sums: Array) -> None:
    lane = cuda.grid(1)
    if lane >= members.shape[1]:
        return
    target, population, training = 1.0, 0.0, 0.0
    for count in range(_CLASSES):
        target -= alpha * scale * members[count, lane] * y[column, count, lane]
    for count in range(_CLASSES):
        residual = target - scale * y[column, count, lane]
        squares = members[count, lane] * residual * residual
        population += squares
        training += count * squares
    sums[0, 0, lane], sums[1, 0, lane] = population, training


def _members(job: Job, copies: range, lanes: int) -> Array:
    """Return, by count k and lane, the number of coordinates that occur in k samples."""
    n = job.point.n
    if job.point.start == "witness":
        members = np.zeros((_CLASSES, lanes), dtype=np.int32)
        members[1] = n
        return device.upload(members)
    counts = draw_sample(job.key, device.upload(job.trials), copies, n, n).counts
    members = device.full(0, _CLASSES, lanes, dtype=np.int32)
    device.launch(_classify, n * lanes, counts, members)
    return members


def run(job: Job, copies: range) -> Array:
    """Run GD, and return the same sums of squared residuals as `lemma14_sgd.run`."""
    p, lanes = job.point, len(job.trials) * len(copies)
    members = _members(job, copies, lanes)
    targets, y = device.full(1, lanes), device.full(0, 2, _CLASSES, lanes)
    for span in device.spans(job, lanes):
        device.launch(_gd, lanes, members, targets, y, p.eta / p.n, alpha(p), p.steps, *span)
    sums = device.empty(2, 1, lanes)
    device.launch(_score, lanes, members, y, alpha(p), *job.output, sums)
    return sums
