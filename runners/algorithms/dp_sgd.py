"""Private SGD: the clipped gradients are summed, with noise added (Abadi and others, 2016).

The noise in each coordinate has the standard deviation noise·clip.
"""

from typing import Any

import numpy as np

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    gradients = step.gradients(w)
    total = h.noise * h.clip * step.normal(len(w))
    for g in gradients:
        total += g / max(1.0, np.sqrt(np.sum(g * g)) / h.clip)
    return w - step.eta * total / len(gradients), state


algorithm = scolab.Algorithm(
    update=update,
    hyperparameters={"clip": 1.0, "noise": 1.0},
    ranges={"clip": "(0, inf)", "noise": "[0, inf)"},
)
