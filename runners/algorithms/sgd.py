"""Stochastic gradient descent: a step against the mean gradient of a batch."""

from typing import Any

import scolab


def update(w: Any, state: Any, step: Any, h: scolab.Point) -> tuple[Any, Any]:
    return w - step.eta * step.gradient(w), state


algorithm = scolab.Algorithm(update=update, zero_respecting=True)
