"""Four constructions and an algorithm, written as users write them, with no thought of speed.

The risks have no part in the timing, so each is the same cheap stand-in: the squared distance to a
fixed vector, which tells any two outputs apart.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import scolab

ROWS = 4  # of a matrix-valued sample
PENALTY = 0.01


def regression_samples(rng: Any, count: int, p: Any) -> Any:
    x = rng.uniform(-1, 1, size=(count, p.d)) / np.sqrt(p.d)
    return x, x.sum(axis=1) + rng.normal(size=count)


def labelled_samples(rng: Any, count: int, p: Any) -> Any:
    x, y = regression_samples(rng, count, p)
    return x, np.sign(y)


def matrix_samples(rng: Any, count: int, p: Any) -> Any:
    x, y = regression_samples(rng, count * ROWS, p)
    return x.reshape(count, ROWS, p.d), y.reshape(count, ROWS)


def squared_loss(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return (x @ w - y) ** 2 / 2


def squared_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return (x @ w - y) * x


def sigmoid(t: Any) -> Any:
    return 1 / (1 + np.exp(-t))


def logistic_loss(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return -np.log(sigmoid(y * np.dot(x, w))) + p.penalty / 2 * np.sum(w**2)


def logistic_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return -y * sigmoid(-y * np.dot(x, w)) * x + p.penalty * w


def nonsmooth_loss(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return abs(np.sum(x * w) - y) + p.penalty * np.linalg.norm(w)


def nonsmooth_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    g = np.sign(np.sum(x * w) - y) * x
    norm = np.linalg.norm(w)
    if norm > 0:
        g += p.penalty / norm * w
    return g


def risk(w: Any, p: Any) -> Any:
    return (w - 1) @ (w - 1)


def _construction(loss: Any, gradient: Any, sample: Callable[..., Any]) -> scolab.Construction:
    return scolab.Construction(
        loss=loss,
        gradient=gradient,
        sample=sample,
        start=lambda data, p: np.zeros(p.d),
        risk=risk,
        minimum_risk=0,
        parameters={"d": 8, "penalty": PENALTY},
    )


CONSTRUCTIONS = {
    "squares": _construction(squared_loss, squared_gradient, regression_samples),
    "logistic": _construction(logistic_loss, logistic_gradient, labelled_samples),
    "nonsmooth": _construction(nonsmooth_loss, nonsmooth_gradient, regression_samples),
    "matrix": _construction(
        lambda w, z, p: np.sum((z[0] @ w - z[1]) ** 2) / 2,
        lambda w, z, p: z[0].T @ (z[0] @ w - z[1]),
        matrix_samples,
    ),
}


def adam_update(w: Any, state: Any, step: Any, h: Any) -> Any:
    m, v = state
    g = step.gradient(w)
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g**2
    m_hat = m / (1 - 0.9**step.t)
    v_hat = v / (1 - 0.999**step.t)
    return w - step.eta * m_hat / (np.sqrt(v_hat) + 1e-3), (m, v)


ADAM = scolab.Algorithm(
    update=adam_update, state=lambda w, h: (np.zeros_like(w), np.zeros_like(w)), name="my_adam"
)
