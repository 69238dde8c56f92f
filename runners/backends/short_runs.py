"""Tell whether a run of a few steps has exploded, by running it again from its own output.

Such a run is too short for `growth.py` to tell an exponential from one large step, as at a kink.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...constructions.core.definition import Vector

LONGEST_SHORT_RUN = 32
TRIALS_REPEATED = 16  # the first of a cell, which keeps the cost small
_REPEATS, _GROWTH = 3, 4


def keeps_exploding(
    starts: Vector, outputs: Vector, run_from: Callable[[Vector, int], Vector]
) -> NDArray[np.bool_]:
    """Test whether each repeat of a run moves several times as far as the one before it.

    `run_from` gives the outputs from other starts, with the random draws of the numbered repeat.
    """
    move = np.linalg.norm(outputs - starts, axis=1)
    growing = move > 0
    for repeat in range(1, _REPEATS + 1):
        if not growing.any():
            break
        starts, outputs = outputs, run_from(outputs, repeat)
        move, before = np.linalg.norm(outputs - starts, axis=1), move
        growing &= ~(move < _GROWTH * before)  # an overflow counts as growth
    return np.asarray(growing)
