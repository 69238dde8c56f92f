"""Tuned kernels for lemma14 from the spread start.

Given SGD's sample indices, the copies are independent. So a trial is run a tile of a few copies at
a time, which keeps the state in the L1 cache and the memory the same for any number of copies.
Every copy is run from √α·x = 1, and its risk is scaled by α/k afterwards.
"""

from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, Point, Real, Vector
from ..lemma14 import alpha
from .compiler import inlined, jitable, summing
from .draws import BUFFER, fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import REGISTER, aligned, load, load_register, pair, registers, store

_TILE = 8
# GD assumes that no coordinate occurs in more samples: P(more) ≤ n/32! < 1e-27.
LARGEST_COUNT = 31
_COMMON = 7  # GD holds the classes below this count in registers. Few tiles have any others
# A class's rows: its residuals' sum, 1 − rate, how far a unit of the sum lowers the target two
# steps later, and its size.
_SUM, _KEEP, _DRAG, _MEMBERS, _ROWS = range(5)


@inlined
def step(
    target: Real, y: Real, total: Real, rate: float, remaining: Real
) -> tuple[Real, Real, Real]:
    """Move y toward target = √α·x, and add the move to the sum for `remaining` later iterates.

    The caller lowers the target by α·rate times the residual, which is returned last. So
    target + α·Σy never changes, and the target's own average need not be kept.
    """
    residual = target - y
    return y + rate * residual, total + (rate * remaining) * residual, residual


class SgdState(NamedTuple):
    eta: float
    steps: int
    n: int
    alpha: float
    copies: int
    live: Indices  # how many of the tile's copies exist; the last tile may be short
    targets: Vector  # √α·x for each copy, stored twice to load as a pair
    y: Vector  # by copy, then coordinate: NOW and TOTAL
    places: Indices  # by sample, then copy: where in y its coordinate lies
    buffer: Indices


def _allocate_sgd(p: Point) -> SgdState:
    live, places = np.zeros(1, dtype=np.uint32), np.empty(_TILE * p.n, dtype=np.uint32)
    arrays = live, aligned(2 * _TILE), aligned(2 * _TILE * p.n), places, index_buffer(BUFFER)
    return SgdState(p.eta, p.steps, p.n, alpha(p), p.copies, *arrays)


@jitable
def _begin_sgd(state: SgdState, keys: Keys, part: int) -> None:
    state.live[0] = min(_TILE, state.copies - part * _TILE)
    state.y[:] = 0.0
    state.targets[:] = 1.0
    places, buffer = state.places, state.buffer
    for copy in range(_TILE):
        for first in range(0, state.n, BUFFER):
            count = min(BUFFER, state.n - first)
            fill(buffer, keys[0], part * _TILE + copy, first, count, state.n)
            for sample in range(count):
                offset = 2 * (copy * state.n + buffer[sample])
                places[np.uint64((first + sample) * _TILE + copy)] = offset


@inlined
def pull(
    y: Vector, offset: np.uint64, target: Real, eta: float, drag: float, weights: Real
) -> Real:
    """Take one SGD step on one copy, and return its new target √α·x."""
    _, both, residual = step(target, y[offset], load(y, offset), eta, weights)
    store(y, offset, both)
    return target - drag * residual


@jitable
def _sgd(state: SgdState, picks: Indices, count: int, remaining: int) -> None:
    y, places, eta, drag = state.y, state.places, state.eta, state.eta * state.alpha
    targets, offsets = registers(_TILE, pair(0.0, 0.0)), registers(_TILE, np.uint64(0))
    for copy in range(_TILE):
        targets[copy] = load(state.targets, 2 * copy)
    row, weights = np.uint64(picks[0, 0] * _TILE), pair(1.0, remaining)
    for t in range(count):
        for copy in range(_TILE):
            offsets[copy] = places[row + np.uint64(copy)]
        row = np.uint64(picks[0, np.uint64(t + 1)] * _TILE)
        for copy in range(_TILE):
            targets[copy] = pull(y, offsets[copy], targets[copy], eta, drag, weights)
        weights = weights - pair(0.0, 1.0)
    for copy in range(_TILE):
        store(state.targets, 2 * copy, targets[copy])


@summing
def _finish_sgd(state: SgdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    y, places, n = state.y, state.places, state.n
    population, training = 0.0, 0.0
    for copy in range(state.live[0]):
        first = 2 * copy * n + column
        moved = 0.0
        for coordinate in range(n):
            moved += y[np.uint64(first + 2 * coordinate)]
        target = 1.0 - state.alpha * scale * moved
        for index in range(n):
            population += np.square(target - scale * y[np.uint64(first + 2 * index)])
            offset = places[np.uint64(index * _TILE + copy)]
            training += np.square(target - scale * y[np.uint64(offset + column)])
    unit = state.alpha / (2.0 * n * state.copies)
    return unit * population, unit * training


class GdState(NamedTuple):
    """GD's state. A copy's coordinates that occur in equally many samples move as one class.

    A class is held as the sum of its residuals so far, which is y in units of its rate η·count/n.
    So its step is one multiply-add, and that sum over T is the residual of the average iterate.
    """

    eta: float
    steps: int
    n: int
    alpha: float
    copies: int
    largest: Indices  # the largest count in the tile
    targets: Vector  # √α·x, now and after the next step
    echoes: Vector  # how far a unit of each of those lowers the target after both
    rows: Vector  # by count: _ROWS rows. This and the last two have a column for each copy
    counts: Indices  # by coordinate, of one copy
    buffer: Indices


def _allocate_gd(p: Point) -> GdState:
    largest, counts = np.zeros(1, dtype=np.uint32), np.empty(p.n, dtype=np.uint32)
    rows = (aligned(count, REGISTER) for count in (2, 2, _ROWS * (LARGEST_COUNT + 1)))
    arrays = largest, *rows, counts, index_buffer(BUFFER)
    return GdState(p.eta, p.steps, p.n, alpha(p), p.copies, *arrays)


@jitable
def _begin_gd(state: GdState, keys: Keys, part: int) -> None:
    counts, rows, buffer = state.counts, state.rows, state.buffer
    rows[:] = 0.0
    state.targets[:] = 1.0
    state.echoes[:] = 0.0
    largest = 0
    for copy in range(min(REGISTER, state.copies - part * REGISTER)):
        counts[:] = 0
        for first in range(0, state.n, BUFFER):
            drawn = min(BUFFER, state.n - first)
            fill(buffer, keys[0], part * REGISTER + copy, first, drawn, state.n)
            for sample in range(drawn):
                counts[buffer[sample]] += 1
        for count in counts:
            if count > LARGEST_COUNT:
                raise OverflowError("a coordinate is in more samples than the kernel can hold")
            rows[_ROWS * count + _MEMBERS, copy] += 1.0
            largest = max(largest, count)
        for count in range(largest + 1):
            row, rate = _ROWS * count, state.eta * count / state.n
            if rows[row + _MEMBERS, copy]:  # an empty class must not diverge
                keep, drag = 1.0 - rate, state.alpha * rate * rows[row + _MEMBERS, copy]
                rows[row + _KEEP, copy], rows[row + _DRAG, copy] = keep, drag * np.square(keep)
                state.echoes[0, copy] += drag * keep
                state.echoes[1, copy] += drag
        state.targets[1, copy] -= state.echoes[1, copy]
    state.largest[0] = largest


@jitable
def _gd(state: GdState, picks: Indices, count: int, remaining: int) -> None:
    """The target is 1 − α·Σy. It is worked out two steps early, so that no step waits for it."""
    rows, end = state.rows, _ROWS * (np.int64(state.largest[0]) + 1)
    target, coming = load_register(state.targets, 0), load_register(state.targets, 1)
    far, near = load_register(state.echoes, 0), load_register(state.echoes, 1)
    sums, drags = registers(_COMMON, target), registers(_COMMON, target)
    keeps = registers(_COMMON, target)
    for k in range(_COMMON):
        sums[k], drags[k] = (
            load_register(rows, _ROWS * k + _SUM),
            load_register(rows, _ROWS * k + _DRAG),
        )
        keeps[k] = load_register(rows, _ROWS * k + _KEEP)
    for _ in range(count):
        first = 1.0 - drags[1] * sums[1] - drags[2] * sums[2]
        second = drags[3] * sums[3] + drags[4] * sums[4]
        third = drags[5] * sums[5] + drags[6] * sums[6]
        for row in range(_ROWS * _COMMON, end, _ROWS):
            rare = load_register(rows, row + _SUM)
            third = third + load_register(rows, row + _DRAG) * rare
            store(rows, row + _SUM, load_register(rows, row + _KEEP) * rare + target)
        sums[0] = sums[0] + target
        for k in range(1, _COMMON):
            sums[k] = keeps[k] * sums[k] + target
        target, coming = coming, (first - second) - (third + far * target) - near * coming
    for k in range(_COMMON):
        store(rows, _ROWS * k + _SUM, sums[k])
    store(state.targets, 0, target)
    store(state.targets, 1, coming)


@jitable
def _finish_gd(state: GdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    population, training = 0.0, 0.0
    for count in range(state.largest[0] + 1):
        row, rate = _ROWS * count, state.eta * count / state.n
        for copy in range(REGISTER):
            members, total = state.rows[row + _MEMBERS, copy], state.rows[row + _SUM, copy]
            if members:
                residual = state.targets[0, copy] - rate * total if column == NOW else scale * total
                population += members * np.square(residual)
                training += count * members * np.square(residual)
    unit = state.alpha / (2.0 * state.n * state.copies)
    return unit * population, unit * training


KERNELS = {
    "gd": Kernel(
        allocate=_allocate_gd,
        begin=_begin_gd,
        advance=_gd,
        finish=_finish_gd,
        stochastic=False,
        parts=lambda p: -(-p.copies // REGISTER),
    ),
    "sgd": Kernel(
        allocate=_allocate_sgd,
        begin=_begin_sgd,
        advance=_sgd,
        finish=_finish_sgd,
        stochastic=True,
        parts=lambda p: -(-p.copies // _TILE),
    ),
}
