"""Tuned kernels for lemma14 from the witness start.

Only the witness moves. Its n samples hold n different coordinates, so sample i may as well hold
coordinate i, and its training risk is its population risk. It is run from √α·x = 1, and its risk
scaled by α afterwards.
"""

from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Vector
from ..lemma14 import alpha
from .compiler import jitable
from .kernel import Indices, Kernel, Keys
from .lemma14_spread import pull, step
from .simd import aligned, load, pair, registers, store

_SGD_LANES = 4


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    alpha: float
    targets: Vector  # √α·x for each lane, stored twice to load as a pair
    y: Vector  # by lane, then coordinate: NOW and TOTAL. Under GD one coordinate stands for all


def _allocate(p: Point, lanes: int, coordinates: int) -> State:
    y = aligned(2 * lanes * coordinates)
    return State(p.eta, p.steps, p.n, alpha(p), aligned(2 * lanes), y)


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    state.targets[:] = 1.0
    state.y[:] = 0.0


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    target, y, total = state.targets[0], state.y[NOW], state.y[TOTAL]
    rate, drag = state.eta / state.n, state.eta * state.alpha
    for t in range(count):
        y, total, residual = step(target, y, total, rate, float(remaining - t))
        target -= drag * residual
    state.targets[0], state.y[NOW], state.y[TOTAL] = target, y, total


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    y, eta, drag = state.y, state.eta, state.eta * state.alpha
    targets, offsets = registers(_SGD_LANES, pair(0.0, 0.0)), registers(_SGD_LANES, np.uint64(0))
    for lane in range(_SGD_LANES):
        targets[lane] = load(state.targets, 2 * lane)
    weights = pair(1.0, remaining)
    for t in range(count):
        for lane in range(_SGD_LANES):
            offsets[lane] = 2 * (lane * state.n + picks[lane, t])
        for lane in range(_SGD_LANES):
            targets[lane] = pull(y, offsets[lane], targets[lane], eta, drag, weights)
        weights = weights - pair(0.0, 1.0)
    for lane in range(_SGD_LANES):
        store(state.targets, 2 * lane, targets[lane])


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    size = 2 * len(state.y) // len(state.targets)
    y = state.y[lane * size + column : (lane + 1) * size : 2]
    moved = 0.0
    for value in y:
        moved += value
    target = 1.0 - state.alpha * scale * moved * (state.n / len(y))
    squares = 0.0
    for value in y:
        squares += np.square(target - scale * value)
    risk = state.alpha * squares / (2.0 * len(y))
    return risk, risk


KERNELS = {
    "gd": Kernel(
        allocate=lambda p: _allocate(p, 1, 1),
        begin=_begin,
        advance=_gd,
        finish=_finish,
        stochastic=False,
    ),
    "sgd": Kernel(
        allocate=lambda p: _allocate(p, _SGD_LANES, p.n),
        begin=_begin,
        advance=_sgd,
        finish=_finish,
        stochastic=True,
        lanes=_SGD_LANES,
    ),
}
