"""CPU kernels for hinge. The iterate never rises, so GD deactivates samples in sorted order."""

from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Vector
from ..hinge import LEVELS, level, risk_at
from .compiler import jitable
from .draws import fill, index_buffer
from .kernel import Indices, Kernel, Keys

jitable(level)
jitable(risk_at)


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    w: Vector  # NOW and TOTAL
    z: Vector
    sums: Vector  # under GD, entry k is the sum of the k smallest samples
    buffer: Indices


def _allocate(p: Point) -> State:
    return State(
        p.eta, p.steps, p.n, np.empty(2), np.empty(p.n), np.zeros(p.n + 1), index_buffer(p.n)
    )


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    fill(state.buffer, keys[0], 0, 0, state.n, LEVELS)
    for sample in range(state.n):
        state.z[sample] = level(state.buffer[sample])
    state.w[NOW], state.w[TOTAL] = 1.0, 0.0


@jitable
def _begin_gd(state: State, keys: Keys, part: int) -> None:
    _begin(state, keys, part)
    state.z.sort()
    for sample in range(state.n):
        state.sums[sample + 1] = state.sums[sample] + state.z[sample]


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    w, total, rate = state.w[NOW], state.w[TOTAL], state.eta / state.n
    below = np.searchsorted(state.z, w)
    for _ in range(count):
        while below and state.z[below - 1] >= w:
            below -= 1
        w, total = w - rate * (below * w - state.sums[below]), total + w
    state.w[NOW], state.w[TOTAL] = w, total


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    w, total = state.w[NOW], state.w[TOTAL]
    for t in range(count):
        w, total = w - state.eta * max(w - state.z[picks[0, t]], 0.0), total + w
    state.w[NOW], state.w[TOTAL] = w, total


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    w, training = scale * state.w[column], 0.0
    for z in state.z:
        training += np.square(max(w - z, 0.0))
    return risk_at(w), risk_at(w) - training / (2 * state.n)


_KERNELS = {
    "gd": Kernel(
        allocate=_allocate, begin=_begin_gd, advance=_gd, finish=_finish, stochastic=False
    ),
    "sgd": Kernel(allocate=_allocate, begin=_begin, advance=_sgd, finish=_finish, stochastic=True),
}


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNELS[algorithm]
