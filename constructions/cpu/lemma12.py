"""Tuned kernels for lemma12. The iterate is a scalar, so trials are stepped side by side."""

from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Real, Vector
from .compiler import inlined, jitable
from .draws import BUFFER, fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import WIDTH, aligned, load, registers, store

_SGD_LANES = 4
_MEAN_PUSH = 2


@inlined
def step(w: Real, total: Real, keep: float, push: Real) -> tuple[Real, Real]:
    """Add w to the sum of iterates, and move it. keep = 1 − η/τ and push = −ηz."""
    return keep * w + push, total + w


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    rows: Vector  # NOW, TOTAL and _MEAN_PUSH, with a column for each lane
    pushes: Vector  # −ηz by lane and sample; GD needs only their mean, and keeps none
    buffer: Indices


def _allocate(p: Point, pushes: Vector) -> State:
    return State(p.eta, p.steps, p.n, aligned(3, WIDTH), pushes, index_buffer(BUFFER))


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    state.rows[:] = 0.0
    buffer = state.buffer
    for lane in range(len(keys)):
        ones = 0
        for first in range(0, state.n, BUFFER):
            count = min(BUFFER, state.n - first)
            fill(buffer, keys[lane], 0, first, count, 2)
            for index in range(count):
                ones += buffer[index]
            if len(state.pushes):
                pushes = state.pushes[lane, first : first + count]
                for index in range(count):
                    pushes[index] = -state.eta if buffer[index] else state.eta
        state.rows[_MEAN_PUSH, lane] = state.eta * (state.n - 2 * ones) / state.n


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    rows, keep = state.rows, 1.0 - 1.0 / state.steps
    w, total, push = load(rows, NOW), load(rows, TOTAL), load(rows, _MEAN_PUSH)
    for _ in range(count):
        w, total = step(w, total, keep, push)
    store(rows, NOW, w)
    store(rows, TOTAL, total)


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    rows, pushes, keep = state.rows, state.pushes, 1.0 - 1.0 / state.steps
    w, total = registers(_SGD_LANES, 0.0), registers(_SGD_LANES, 0.0)
    for lane in range(_SGD_LANES):
        w[lane], total[lane] = rows[NOW, lane], rows[TOTAL, lane]
    for t in range(count):
        for lane in range(_SGD_LANES):
            w[lane], total[lane] = step(w[lane], total[lane], keep, pushes[lane, picks[lane, t]])
    for lane in range(_SGD_LANES):
        rows[NOW, lane], rows[TOTAL, lane] = w[lane], total[lane]


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    w = scale * state.rows[column, lane]
    excess = w * w / (2 * state.eta * state.steps)
    return excess, excess - w * state.rows[_MEAN_PUSH, lane] / state.eta


_KERNELS = {
    "gd": Kernel(
        allocate=lambda p: _allocate(p, np.empty((0, 0))),
        begin=_begin,
        advance=_gd,
        finish=_finish,
        stochastic=False,
        lanes=WIDTH,
    ),
    "sgd": Kernel(
        allocate=lambda p: _allocate(p, aligned(_SGD_LANES, p.n)),
        begin=_begin,
        advance=_sgd,
        finish=_finish,
        stochastic=True,
        lanes=_SGD_LANES,
    ),
}


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNELS[algorithm]
