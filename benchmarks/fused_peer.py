"""The users' problems as loops fused by hand in Numba: no temporaries, no checks, and fast math.

A loss is a function that adds a multiple of one sample's gradient to an array. Under SGD that array
is the iterate itself.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from user_problems import PENALTY, ROWS

_OPTIONS: dict[str, Any] = {"fastmath": True, "nogil": True, "error_model": "numpy"}
_inlined = numba.njit(inline="always", **_OPTIONS)


@_inlined
def _squares(out: Any, factor: float, w: Any, x: Any, y: Any, i: int) -> None:
    product = 0.0
    for j in range(len(w)):
        product += x[i, j] * w[j]
    along_x = factor * (product - y[i])
    for j in range(len(w)):
        out[j] += along_x * x[i, j]


@_inlined
def _logistic(out: Any, factor: float, w: Any, x: Any, y: Any, i: int) -> None:
    product = 0.0
    for j in range(len(w)):
        product += x[i, j] * w[j]
    along_x, along_w = -factor * y[i] / (1 + math.exp(y[i] * product)), factor * PENALTY
    for j in range(len(w)):
        out[j] += along_x * x[i, j] + along_w * w[j]


@_inlined
def _nonsmooth(out: Any, factor: float, w: Any, x: Any, y: Any, i: int) -> None:
    product, square = 0.0, 0.0
    for j in range(len(w)):
        product += x[i, j] * w[j]
        square += w[j] * w[j]
    along_x = factor * ((product > y[i]) - (product < y[i]))
    along_w = factor * PENALTY / math.sqrt(square) if square > 0 else 0.0
    for j in range(len(w)):
        out[j] += along_x * x[i, j] + along_w * w[j]


@_inlined
def _matrix(out: Any, factor: float, w: Any, x: Any, y: Any, i: int) -> None:
    a, b, c, d = -y[i, 0], -y[i, 1], -y[i, 2], -y[i, ROWS - 1]
    for j in range(len(w)):
        a += x[i, 0, j] * w[j]
        b += x[i, 1, j] * w[j]
        c += x[i, 2, j] * w[j]
        d += x[i, 3, j] * w[j]
    for j in range(len(w)):
        out[j] += factor * (a * x[i, 0, j] + b * x[i, 1, j] + c * x[i, 2, j] + d * x[i, 3, j])


_LOSSES = {"squares": _squares, "logistic": _logistic, "nonsmooth": _nonsmooth, "matrix": _matrix}


@cache
def loop(loss: str, algorithm: str) -> Any:
    """Return the function that gives one trial's average iterate."""
    add = _LOSSES[loss]

    def gd(x: Any, y: Any, picks: Any, eta: float, steps: int) -> Any:
        w, total, grad = np.zeros(x.shape[-1]), np.zeros(x.shape[-1]), np.zeros(x.shape[-1])
        for _ in range(steps):
            for i in range(len(x)):
                add(grad, 1.0, w, x, y, i)
            for j in range(len(w)):
                total[j] += w[j]
                w[j] -= eta / len(x) * grad[j]
                grad[j] = 0.0
        return total / steps

    def sgd(x: Any, y: Any, picks: Any, eta: float, steps: int) -> Any:
        w, total = np.zeros(x.shape[-1]), np.zeros(x.shape[-1])
        for t in range(steps):
            for j in range(len(w)):
                total[j] += w[j]
            add(w, -eta, w, x, y, picks[t])
        return total / steps

    def adam(x: Any, y: Any, picks: Any, eta: float, steps: int) -> Any:
        w, total, grad = np.zeros(x.shape[-1]), np.zeros(x.shape[-1]), np.zeros(x.shape[-1])
        m, v, first, second = np.zeros(len(w)), np.zeros(len(w)), 1.0, 1.0
        for t in range(steps):
            add(grad, 1.0, w, x, y, picks[t])
            first, second = 0.9 * first, 0.999 * second
            for j in range(len(w)):
                total[j] += w[j]
                m[j] = 0.9 * m[j] + 0.1 * grad[j]
                v[j] = 0.999 * v[j] + 0.001 * grad[j] ** 2
                w[j] -= eta * (m[j] / (1 - first)) / (math.sqrt(v[j] / (1 - second)) + 1e-3)
                grad[j] = 0.0
        return total / steps

    return numba.njit(**_OPTIONS)({"gd": gd, "sgd": sgd, "adam": adam}[algorithm])
