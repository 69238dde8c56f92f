"""Variants on regression."""

import numpy as np

from ...core.definition import Point
from .. import regression as tuned
from ..compiler import jitable
from ..regression import dot
from ..simd import borrowed
from .adapters import restepped
from .loop import NOW, OUTPUT, Steps, VariantKernel, rates_of


@jitable
def _start_output(state: tuned.State) -> None:
    """Leave it at 0, which is the start."""


@jitable
def _gd(state: tuned.State, steps: Steps) -> None:
    c, matrix = borrowed((state.c, state.matrix))
    side = c.shape[1]
    now, output, b, move = c[NOW], c[OUTPUT], matrix[side], matrix[side + 1]
    for t in range(len(steps.sizes)):
        rate, output_rate = rates_of(steps, t, 1.0 / state.eta)
        for i in range(side):
            move[i] = dot(matrix[i], now) - b[i]
        for i in range(side):
            now[i], output[i] = now[i] - rate * move[i], output[i] - output_rate * move[i]


@jitable
def _sgd(state: tuned.State, steps: Steps) -> None:
    c, samples, picks = borrowed((state.c, state.x, steps.picks))
    w, output, residuals, done = c[NOW], c[OUTPUT], np.empty(steps.sizes.max()), 0
    for t, size in enumerate(steps.sizes):
        for each in range(size):
            x = samples[picks[0, done + each]]
            residuals[each] = dot(w, x) - x[0]
        for each in range(size):
            x = samples[picks[0, done + each]]
            rate, output_rate = rates_of(steps, t, residuals[each])
            for i in range(len(w)):
                w[i], output[i] = w[i] - rate * x[i], output[i] - output_rate * x[i]
        done += size


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return restepped(tuned.kernel(p, algorithm), _gd if algorithm == "gd" else _sgd, _start_output)
