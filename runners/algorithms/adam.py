"""Adam, with bias correction (Kingma and Ba, 2015)."""

from typing import Any

import numpy as np

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    m, v = state
    g = step.gradient(w)
    m = h.beta1 * m + (1 - h.beta1) * g
    v = h.beta2 * v + (1 - h.beta2) * g * g
    m_scale, v_scale = 1 / (1 - h.beta1**step.t), 1 / (1 - h.beta2**step.t)
    return w - step.eta * m_scale * m / (np.sqrt(v_scale * v) + h.eps), (m, v)


algorithm = scolab.Algorithm(
    update=update,
    state=lambda w, h: (np.zeros_like(w), np.zeros_like(w)),
    hyperparameters={"beta1": 0.9, "beta2": 0.999, "eps": 1e-8},
    ranges={"beta1": "[0, 1)", "beta2": "[0, 1)", "eps": "(0, inf)"},
    zero_respecting=True,
)
