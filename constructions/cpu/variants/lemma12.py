"""Variants on lemma12. The iterate is a scalar, so trials are stepped side by side."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.definition import Point, Vector
from ..compiler import inlined, jitable
from ..draws import fill, index_buffer
from ..simd import registers
from .loop import NOW, OUTPUT, Steps, VariantKernel

_LANES = 4


class State(NamedTuple):
    tau: float
    w: Vector  # by lane: NOW and OUTPUT
    z: Vector  # by lane and sample
    means: Vector  # of each lane's samples
    buffer: NDArray[np.uint32]


def _allocate(p: Point, batch: int) -> State:
    arrays = np.zeros(2 * _LANES), np.zeros((_LANES, p.n)), np.zeros(_LANES)
    return State(p.tau, *arrays, index_buffer(p.n))


@jitable
def _begin(state: State, keys: NDArray[np.uint64], part: int) -> None:
    state.w[:] = 0.0
    bits, n = state.buffer, state.z.shape[1]
    for lane in range(len(keys)):
        fill(bits, keys[lane], 0, 0, n, 2)
        z, ones = state.z[lane], 0
        for sample in range(n):
            z[sample] = 1.0 if bits[sample] else -1.0
            ones += bits[sample]
        state.means[lane] = (2 * ones - n) / n


@inlined
def _advance(state: State, steps: Steps, stochastic: bool, single: bool) -> None:
    z, picks, rates, curvature, done = state.z, steps.picks, steps.rates, 1.0 / state.tau, 0
    w, output, sums = registers(_LANES, 0.0), registers(_LANES, 0.0), registers(_LANES, 0.0)
    for lane in range(_LANES):
        w[lane], output[lane] = state.w[2 * lane + NOW], state.w[2 * lane + OUTPUT]
        sums[lane] = state.means[lane]
    for t in range(len(steps.sizes)):
        size = 1 if single else steps.sizes[t]
        if stochastic:
            for lane in range(_LANES):
                sums[lane] = z[lane, picks[lane, np.uint64(done)]]
            for each in range(done + 1, done + size):
                for lane in range(_LANES):
                    sums[lane] += z[lane, picks[lane, np.uint64(each)]]
        done += size
        rate, output_rate = rates[np.uint64(2 * t + NOW)], rates[np.uint64(2 * t + OUTPUT)]
        for lane in range(_LANES):
            slope = (size * curvature) * w[lane] + sums[lane]
            w[lane] -= rate * slope
            output[lane] -= output_rate * slope
    for lane in range(_LANES):
        state.w[2 * lane + NOW], state.w[2 * lane + OUTPUT] = w[lane], output[lane]


@jitable
def _gd(state: State, steps: Steps) -> None:
    _advance(state, steps, False, True)


@jitable
def _sgd(state: State, steps: Steps) -> None:
    if steps.single:
        _advance(state, steps, True, True)
    else:
        _advance(state, steps, True, False)


@jitable
def _finish(state: State, lane: int) -> tuple[float, float]:
    w = state.w[2 * lane + OUTPUT]
    return w * w / (2 * state.tau), -w * state.means[lane]


_KERNELS = {
    algorithm: VariantKernel(
        name=f"lemma12_{algorithm}",
        allocate=_allocate,
        begin=_begin,
        advance=advance,
        finish=_finish,
        stochastic=algorithm == "sgd",
        lanes=_LANES,
    )
    for algorithm, advance in (("gd", _gd), ("sgd", _sgd))
}


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return _KERNELS[algorithm]
