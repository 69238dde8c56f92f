"""CPU kernels for lemma19. Only sampled coordinates move, so the cost does not grow with d."""

import math
from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Real, Vector
from ..lemma19 import slot_count, step
from .compiler import inlined, jitable, summing
from .draws import fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import WIDTH, aligned, load, pair, registers, store

_FREE = np.uint32(0xFFFFFFFF)
_RATE, _MEMBERS = 2, 3
_AHEAD = 8


@jitable
def _draw_slots(slots: Indices, owners: Indices, key: np.uint64, n: int, d: int) -> None:
    """Draw the sample, and give each distinct coordinate in it a slot of its own."""
    fill(slots, key, 0, 0, n, d)
    size = len(owners)
    if size == d:
        return
    owners[:] = _FREE
    for sample in range(n):
        coordinate = slots[sample]
        slot = coordinate * size // d
        while owners[slot] != _FREE and owners[slot] != coordinate:
            slot = (slot + 1) % size
        owners[slot], slots[sample] = coordinate, slot


class SgdState(NamedTuple):
    eta: float
    steps: int
    n: int
    d: int
    places: Indices  # by sample: where in w its coordinate lies
    owners: Indices  # once the slots are given out, the last sample in each
    w: Vector  # for at most n coordinates: NOW and TOTAL, in units of the start 1/√d


def _allocate_sgd(p: Point) -> SgdState:
    owners, w = np.empty(slot_count(p), dtype=np.uint32), aligned(2 * min(p.n, p.d))
    return SgdState(p.eta, p.steps, p.n, p.d, index_buffer(p.n), owners, w)


@jitable
def _begin_sgd(state: SgdState, keys: Keys, part: int) -> None:
    places, owners, w = state.places, state.owners, state.w
    _draw_slots(places, owners, keys[0], state.n, state.d)
    # Numbered by one of their samples, the coordinates take up to half as much of the cache.
    if state.d > state.n:
        for sample in range(state.n):
            owners[places[sample]] = sample
        for sample in range(state.n):
            places[sample] = owners[places[sample]]
    for sample in range(state.n):
        places[sample] *= 2
    for slot in range(len(w) // 2):
        w[np.uint64(2 * slot + NOW)], w[np.uint64(2 * slot + TOTAL)] = 1.0, state.steps


@inlined
def _shrink(w: Vector, offset: np.uint64, eta: float, weights: Real) -> None:
    store(w, offset, step(pair(w[offset], w[offset]), load(w, offset), eta, weights)[1])


@jitable
def _sgd(state: SgdState, picks: Indices, count: int, remaining: int) -> None:
    places, w, eta = state.places, state.w, state.eta
    offsets, weights = registers(_AHEAD, np.uint64(0)), pair(1.0, remaining)
    whole = count - count % _AHEAD
    for t in range(0, whole, _AHEAD):
        for ahead in range(_AHEAD):
            offsets[ahead] = places[picks[0, np.uint64(t + ahead)]]
        for ahead in range(_AHEAD):
            _shrink(w, offsets[ahead], eta, weights - pair(0.0, ahead))
        weights = weights - pair(0.0, _AHEAD)
    for t in range(whole, count):
        _shrink(w, np.uint64(places[picks[0, t]]), eta, pair(1.0, remaining - t))


@summing
def _finish_sgd(state: SgdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    size, w, places = len(state.w) // 2, state.w, state.places
    population, training = float(state.d - size), 0.0
    for slot in range(size):
        population += np.square(scale * w[np.uint64(2 * slot + column)])
    for sample in range(state.n):
        training += np.square(scale * w[np.uint64(places[sample] + column)])
    excess = population / (2.0 * state.d * state.d)
    return excess, excess - training / (2.0 * state.d * state.n)


class GdState(NamedTuple):
    """GD's state. Coordinates that occur in equally many samples move together, as one class."""

    eta: float
    steps: int
    n: int
    d: int
    slots: Indices
    owners: Indices  # once the slots are given out, the number of samples in each
    classes: Vector  # groups of WIDTH classes, each in rows NOW, TOTAL, _RATE and _MEMBERS
    groups: Indices  # how many groups are in use


def _allocate_gd(p: Point) -> GdState:
    # Distinct counts sum to at most n.
    groups = (math.isqrt(2 * p.n) + 1) // WIDTH + 1
    owners = np.empty(slot_count(p), dtype=np.uint32)
    classes, used = aligned(4 * groups, WIDTH), np.zeros(1, dtype=np.uint32)
    return GdState(p.eta, p.steps, p.n, p.d, index_buffer(p.n), owners, classes, used)


@jitable
def _begin_gd(state: GdState, keys: Keys, part: int) -> None:
    _draw_slots(state.slots, state.owners, keys[0], state.n, state.d)
    counts, members, classes = state.owners, state.slots, state.classes
    counts[:] = 0
    for sample in range(state.n):
        counts[state.slots[sample]] += 1
    members[:] = 0
    for count in counts:
        members[count] += 1
    members[0] += state.d - len(counts)
    classes[:] = 0.0
    found = 0
    for count in range(state.n + 1):
        if members[count]:
            row, index = 4 * (found // WIDTH), found % WIDTH
            classes[row + NOW, index], classes[row + TOTAL, index] = 1.0, state.steps
            classes[row + _RATE, index] = state.eta * count / state.n
            classes[row + _MEMBERS, index] = members[count]
            found += 1
    state.groups[0] = (found + WIDTH - 1) // WIDTH


@jitable
def _gd(state: GdState, picks: Indices, count: int, remaining: int) -> None:
    classes = state.classes
    for row in range(0, 4 * state.groups[0], 4):
        w, total = load(classes, row + NOW), load(classes, row + TOTAL)
        rate = load(classes, row + _RATE)
        for t in range(count):
            w, total = step(w, total, rate, float(remaining - t))
        store(classes, row + NOW, w)
        store(classes, row + TOTAL, total)


@jitable
def _finish_gd(state: GdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    classes = state.classes
    population, training = 0.0, 0.0
    for row in range(0, 4 * state.groups[0], 4):
        for index in range(WIDTH):
            squares = classes[row + _MEMBERS, index] * np.square(
                scale * classes[row + column, index]
            )
            population += squares / state.d
            training += squares * classes[row + _RATE, index] / state.eta
    return population / (2.0 * state.d), (population - training) / (2.0 * state.d)


_KERNELS = {
    "gd": Kernel(
        allocate=_allocate_gd, begin=_begin_gd, advance=_gd, finish=_finish_gd, stochastic=False
    ),
    "sgd": Kernel(
        allocate=_allocate_sgd, begin=_begin_sgd, advance=_sgd, finish=_finish_sgd, stochastic=True
    ),
}


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNELS[algorithm]
