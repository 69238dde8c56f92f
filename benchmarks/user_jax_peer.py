"""The users' problems in plain JAX: `jit`, `vmap` over the trials, and `scan` over the steps."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
from user_problems import PENALTY

jax.config.update("jax_enable_x64", True)


def _nonsmooth(w: Any, x: Any, y: Any) -> Any:
    norm = jnp.linalg.norm(w)
    return jnp.sign(jnp.sum(x * w) - y) * x + jnp.where(norm > 0, PENALTY / norm, 0) * w


_GRADIENTS: dict[str, Callable[..., Any]] = {
    "squares": lambda w, x, y: (x @ w - y) * x,
    "logistic": lambda w, x, y: -y * jax.nn.sigmoid(-y * jnp.dot(x, w)) * x + PENALTY * w,
    "nonsmooth": _nonsmooth,
    "matrix": lambda w, x, y: x.T @ (x @ w - y),
}


@cache
def loop(loss: str, algorithm: str, eta: float, steps: int) -> Any:
    """Return the function that gives every trial's average iterate."""
    gradient = _GRADIENTS[loss]

    def trial(x: Any, y: Any, picks: Any) -> Any:
        def gd(carried: Any, _: Any) -> Any:
            total, w = carried
            grads = jax.vmap(gradient, (None, 0, 0))(w, x, y)
            return (total + w, w - eta * grads.mean(axis=0)), None

        def sgd(carried: Any, i: Any) -> Any:
            total, w = carried
            return (total + w, w - eta * gradient(w, x[i], y[i])), None

        def adam(carried: Any, i: Any) -> Any:
            total, w, m, v, t = carried
            g = gradient(w, x[i], y[i])
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            move = eta * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-3)
            return (total + w, w - move, m, v, t + 1), None

        zero = jnp.zeros(x.shape[-1])
        start = (zero, zero, zero, zero, 1.0) if algorithm == "adam" else (zero, zero)
        step = {"gd": gd, "sgd": sgd, "adam": adam}[algorithm]
        return jax.lax.scan(step, start, picks)[0][0] / steps

    return jax.jit(jax.vmap(trial))
