"""The tuned kernel for GD on regression.

A step is c ← c − (M·c − b), on the smaller of two matrices. For d ≤ n, c is w and M is η·XᵀX/n.
For d > n, w = Xᵀc stays in the span of the samples, and M is η·XXᵀ/n.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Point, Vector
from .compiler import jitable, summing
from .draws import fill, index_buffer
from .kernel import Indices, Kernel, Keys
from .simd import borrowed


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    x: Vector  # one sample in each row
    c: Vector  # rows NOW and TOTAL
    matrix: Vector  # M, and then rows for b and for M·c − b
    buffer: Indices


def _allocate(p: Point) -> State:
    side = min(p.n, p.d)
    arrays = np.empty((p.n, p.d)), np.empty((2, side)), np.empty((side + 2, side))
    return State(p.eta, p.steps, p.n, *arrays, index_buffer(p.n))


@summing
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for index in range(len(a)):
        total += a[index] * b[index]
    return total


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    n, d = state.x.shape
    size = 1 / math.sqrt(d)
    for index in range(d):
        fill(state.buffer, keys[0], index, 0, n, 2)
        for sample in range(n):
            state.x[sample, index] = size if state.buffer[sample] else -size
    state.c[:] = 0.0
    x, matrix = borrowed((state.x, state.matrix))
    side, rate = matrix.shape[1], state.eta / state.n
    for i in range(side):
        for j in range(side):
            wide = side < x.shape[1]
            matrix[i, j] = rate * (dot(x[i], x[j]) if wide else dot(x[:, i], x[:, j]))
        matrix[side, i] = rate * x[i, 0] if side < x.shape[1] else matrix[i, 0]


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    c, matrix = borrowed((state.c, state.matrix))
    side = c.shape[1]
    now, total, b, move = c[NOW], c[TOTAL], matrix[side], matrix[side + 1]
    for _ in range(count):
        for i in range(side):
            move[i] = dot(matrix[i], now) - b[i]
        for i in range(side):
            total[i] += now[i]
            now[i] -= move[i]


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    x, (n, d) = state.x, state.x.shape
    error, output = np.zeros(d), state.c[column]
    for index in range(d):
        error[index] = scale * (output[index] if len(output) == d else dot(x[:, index], output))
    error[0] -= 1.0
    excess, training = dot(error, error) / (2 * d), 0.0
    for sample in range(n):
        training += np.square(dot(x[sample], error))
    return excess, training / (2 * n)


_KERNEL = Kernel(allocate=_allocate, begin=_begin, advance=_gd, finish=_finish, stochastic=False)


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNEL
