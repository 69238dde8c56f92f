"""Variants on leak."""

import numpy as np
from numpy.typing import NDArray

from ...core.definition import Point, Vector
from .. import leak as tuned
from ..compiler import jitable, summing
from ..leak import flush
from ..simd import borrowed, load, store
from .adapters import restepped
from .loop import NOW, OUTPUT, Steps, VariantKernel, rates_of


@jitable
def _start_output(state: tuned.State) -> None:
    store(state.x, OUTPUT, load(state.x, NOW))


@jitable
def _flush(state: tuned.State) -> None:
    for table in (state.x, state.y[NOW], state.y[OUTPUT], state.y_sum.reshape(1, 1)):
        flush(table)


@jitable
def _gd(state: tuned.State, steps: Steps) -> None:
    sizes, now, outputs = state.sizes, state.y[NOW], state.y[OUTPUT]
    used = len(sizes)
    while not sizes[used - 1].any():
        used -= 1
    x, output = load(state.x, NOW), load(state.x, OUTPUT)
    to_pull, unit_share, residual = 1.0 / (2 * (state.d + 1)), 1.0 / (2 * state.n), x
    for count in range(used):
        residual = residual - load(sizes, count) * load(now, count)
    for t in range(len(steps.sizes)):
        (rate, output_rate), pull = rates_of(steps, t, 1.0), to_pull * residual
        x, output = x - rate * pull, output - output_rate * pull
        residual = x
        for count in range(used):
            move = pull - (unit_share * count) * load(now, count)
            y = load(now, count) + rate * move
            store(now, count, y)
            store(outputs, count, load(outputs, count) + output_rate * move)
            residual = residual - load(sizes, count) * y
    store(state.x, NOW, x)
    store(state.x, OUTPUT, output)
    _flush(state)


@summing
def _sweep(
    y: Vector, z: NDArray[np.integer], rate: float, output_rate: float, pull: float
) -> float:
    """Step every coordinate of y, given the sum z of a batch, and return their new sum."""
    now, outputs, y_sum = y[NOW, 0], y[OUTPUT, 0], 0.0
    for index in range(len(now)):
        move = pull - 0.5 * z[index] * now[index]
        outputs[index] += output_rate * move
        now[index] = moved = now[index] + rate * move
        y_sum += moved
    return y_sum


@jitable
def _sgd(state: tuned.State, steps: Steps) -> None:
    x, y, data, picks = borrowed((state.x, state.y, state.data, steps.picks))
    summed, done = np.empty(0 if steps.single else state.d, dtype=np.int32), 0
    for t, size in enumerate(steps.sizes):
        rate, output_rate = rates_of(steps, t, 1.0)
        pull = size / (2 * (state.d + 1)) * (x[NOW, 0] - state.y_sum[0])
        x[NOW, 0], x[OUTPUT, 0] = x[NOW, 0] - rate * pull, x[OUTPUT, 0] - output_rate * pull
        if steps.single:
            state.y_sum[0] = _sweep(y, data[picks[0, t]], rate, output_rate, pull)
            continue
        summed[:] = 0
        for each in range(done, done + size):
            z = data[picks[0, each]]
            for index in range(len(z)):
                summed[index] += z[index]
        state.y_sum[0], done = _sweep(y, summed, rate, output_rate, pull), done + size
    _flush(state)


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return restepped(tuned.kernel(p, algorithm), _gd if algorithm == "gd" else _sgd, _start_output)
