"""CPU kernels for rare. The iterate is a scalar, so trials are stepped side by side."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Vector
from ..lemma19 import step
from .compiler import jitable
from .draws import fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import WIDTH, aligned, load, registers, store

_SGD_LANES = 4
_MEAN_RATE = 2


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    rows: Vector  # NOW, TOTAL and _MEAN_RATE, with a column for each lane
    rates: Vector  # ηz by lane and sample
    buffer: Indices


def _allocate(p: Point, lanes: int) -> State:
    return State(p.eta, p.steps, p.n, aligned(3, WIDTH), aligned(lanes, p.n), index_buffer(p.n))


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    state.rows[NOW], state.rows[TOTAL] = 1.0, state.steps
    for lane in range(len(keys)):
        fill(state.buffer, keys[lane], 0, 0, state.n, state.n)
        ones = 0
        for sample in range(state.n):
            state.rates[lane, sample] = state.eta if state.buffer[sample] == 0 else 0.0
            ones += state.buffer[sample] == 0
        state.rows[_MEAN_RATE, lane] = state.eta * ones / state.n


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    w, total, rate = load(state.rows, NOW), load(state.rows, TOTAL), load(state.rows, _MEAN_RATE)
    for t in range(count):
        w, total = step(w, total, rate, float(remaining - t))
    store(state.rows, NOW, w)
    store(state.rows, TOTAL, total)


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    rows, rates = state.rows, state.rates
    w, total = registers(_SGD_LANES, 0.0), registers(_SGD_LANES, 0.0)
    for lane in range(_SGD_LANES):
        w[lane], total[lane] = rows[NOW, lane], rows[TOTAL, lane]
    for t in range(count):
        for lane in range(_SGD_LANES):
            rate = rates[lane, picks[lane, np.uint64(t)]]
            w[lane], total[lane] = step(w[lane], total[lane], rate, float(remaining - t))
    for lane in range(_SGD_LANES):
        rows[NOW, lane], rows[TOTAL, lane] = w[lane], total[lane]


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    half_square = np.square(scale * state.rows[column, lane]) / 2
    return half_square / state.n, half_square * (
        1 / state.n - state.rows[_MEAN_RATE, lane] / state.eta
    )


_KERNELS = {
    name: Kernel(
        allocate=partial(_allocate, lanes=lanes),
        begin=_begin,
        advance=advance,
        finish=_finish,
        stochastic=name == "sgd",
        lanes=lanes,
    )
    for name, advance, lanes in (("gd", _gd, WIDTH), ("sgd", _sgd, _SGD_LANES))
}


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNELS[algorithm]
