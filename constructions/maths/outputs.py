"""How an output weighs the iterates, and so the steps, of a run."""

import numpy as np

from ..core.definition import Vector


def iterate_weights(window: range) -> Vector:
    """Return the output's weight on the iterate after 0, 1, …, `window.stop` steps."""
    weights = np.zeros(window.stop + 1)
    weights[slice(window.start, window.stop) if window else -1] = 1 / (len(window) or 1)
    return weights


def move_weights(steps: int, iterate: str) -> Vector:
    """Return a_1, …, a_T: the share of each step's move that the average or last iterate has."""
    return np.ones(steps) if iterate == "last" else np.arange(steps - 1, -1, -1) / steps
