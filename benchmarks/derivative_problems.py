"""Five losses as a paper writes them, each with a gradient that is written carefully by hand."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp
from user_problems import labelled_samples, regression_samples, squared_gradient, squared_loss

WIDTH = 8  # the classes of the softmax, and the hidden units of the network


class Model(NamedTuple):
    loss: Callable[..., Any]
    gradient: Callable[..., Any]
    sample: Callable[..., Any] = regression_samples
    dimension: Callable[[int], int] = lambda d: d


def logistic(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return np.logaddexp(0, -y * (x @ w))


def logistic_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return -y / (1 + np.exp(y * (x @ w))) * x


def huber(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    r = x @ w - y
    return r**2 / 2 if abs(r) <= 1 else abs(r) - 0.5


def huber_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    return min(1.0, max(-1.0, x @ w - y)) * x


def class_samples(rng: Any, count: int, p: Any) -> Any:
    return regression_samples(rng, count, p)[0], rng.integers(WIDTH, size=count)


def softmax(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    scores = w.reshape(WIDTH, p.d) @ x
    return logsumexp(scores) - scores[y]


def softmax_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    scores = w.reshape(WIDTH, p.d) @ x
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    chances[y] -= 1
    return np.outer(chances, x).ravel()


def network(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    hidden = np.maximum(w[WIDTH:].reshape(WIDTH, p.d) @ x, 0)
    return (w[:WIDTH] @ hidden - y) ** 2 / 2


def network_gradient(w: Any, z: Any, p: Any) -> Any:
    x, y = z
    hidden = np.maximum(w[WIDTH:].reshape(WIDTH, p.d) @ x, 0)
    r = w[:WIDTH] @ hidden - y
    return np.concatenate((r * hidden, np.outer(r * w[:WIDTH] * (hidden > 0), x).ravel()))


MODELS = {
    "Least squares": Model(squared_loss, squared_gradient),
    "Logistic": Model(logistic, logistic_gradient, labelled_samples),
    "Huber": Model(huber, huber_gradient),
    "Softmax": Model(softmax, softmax_gradient, class_samples, lambda d: WIDTH * d),
    "Two layers": Model(network, network_gradient, dimension=lambda d: WIDTH * (d + 1)),
}
