"""Sharpness-aware minimisation: the gradient at w + ρ·g/‖g‖ (Foret and others, 2021)."""

from typing import Any

import numpy as np

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    g = step.gradient(w)
    norm = np.sqrt(np.sum(g * g))
    if norm > 0:
        g = step.gradient(w + h.rho / norm * g)
    return w - step.eta * g, state


algorithm = scolab.Algorithm(
    update=update, hyperparameters={"rho": 0.05}, ranges={"rho": "[0, inf)"}, zero_respecting=True
)
