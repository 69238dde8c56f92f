"""AdaGrad, coordinate by coordinate (Duchi, Hazan and Singer, 2011)."""

from typing import Any

import numpy as np

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    g = step.gradient(w)
    squares = state[0] + g * g
    return w - step.eta * g / (np.sqrt(squares) + h.eps), (squares,)


algorithm = scolab.Algorithm(
    update=update,
    state=lambda w, h: (np.zeros_like(w),),
    hyperparameters={"eps": 1e-10},
    ranges={"eps": "(0, inf)"},
    zero_respecting=True,
)
