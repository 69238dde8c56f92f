"""Stochastic gradient Langevin dynamics at inverse temperature β, by default n.

It is due to Welling and Teh (2011). As η → 0 its stationary law is proportional to exp(−β·F_S),
where F_S is the training risk.
"""

from typing import Any

import numpy as np

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    noise = np.sqrt(2 * step.eta / h.beta) * step.normal(len(w))
    return w - step.eta * step.gradient(w) + noise, state


algorithm = scolab.Algorithm(
    update=update, hyperparameters={"beta": lambda h: float(h.n)}, ranges={"beta": "(0, inf)"}
)
