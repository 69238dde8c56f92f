"""The tuned kernel for SGD on lemma19. Only sampled coordinates move, whatever d is."""

from typing import NamedTuple

import numpy as np

from ..core.definition import DENORMAL_FLOOR, NOW, TOTAL, Point, Real, Vector
from .compiler import inlined, jitable, summing
from .draws import fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import aligned, load, pair, registers, store

_FREE = np.uint32(0xFFFFFFFF)
_AHEAD = 8


@inlined
def step(w: Real, total: Real, rate: Real, remaining: Real) -> tuple[Real, Real]:
    """Shrink w by `rate`, and add the move to the sum for `remaining` later iterates."""
    move = rate * DENORMAL_FLOOR - rate * w
    return w + move, total + remaining * move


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


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    d: int
    places: Indices  # by sample: where in w its coordinate lies
    owners: Indices  # once the slots are given out, the last sample in each
    w: Vector  # for at most n coordinates: NOW and TOTAL, in units of the start 1/√d


def _allocate(p: Point) -> State:
    owners, w = np.empty(min(p.d, 2 * p.n), dtype=np.uint32), aligned(2 * min(p.n, p.d))
    return State(p.eta, p.steps, p.n, p.d, index_buffer(p.n), owners, w)


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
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
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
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
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    size, w, places = len(state.w) // 2, state.w, state.places
    population, training = float(state.d - size), 0.0
    for slot in range(size):
        population += np.square(scale * w[np.uint64(2 * slot + column)])
    for sample in range(state.n):
        training += np.square(scale * w[np.uint64(places[sample] + column)])
    return population / (2.0 * state.d * state.d), training / (2.0 * state.d * state.n)


_KERNEL = Kernel(allocate=_allocate, begin=_begin, advance=_sgd, finish=_finish, stochastic=True)


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNEL
