"""Tell whether a run of a few steps has exploded, by running it again from its own output.

Such a run is too short for `growth.py` to tell an exponential from one large step, as at a kink.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...constructions.core.definition import Vector

LONGEST_SHORT_RUN = 32
TRIALS_REPEATED = 16  # only a cell's first trials are repeated, to keep the cost small
_REPEATS, _GROWTH = 3, 4


def keeps_exploding(
    starts: Vector,
    outputs: Vector,
    run_from: Callable[[Vector, int], Vector],
    training_loss: Callable[[Vector], Vector],
) -> NDArray[np.bool_]:
    """Test whether a run and each repeat raise the loss, and move several times as far each time.

    `run_from` gives the outputs from other starts, with the random draws of the numbered repeat.
    The escape from a saddle grows as fast, but lowers the loss.
    """
    move, loss = np.linalg.norm(outputs - starts, axis=1), training_loss(outputs)
    growing = loss > training_loss(starts)
    for repeat in range(1, _REPEATS + 1):
        if not growing.any():
            break
        starts, outputs, last_move, last_loss = outputs, run_from(outputs, repeat), move, loss
        move, loss = np.linalg.norm(outputs - starts, axis=1), training_loss(outputs)
        # After an overflow both comparisons are false, so the run still counts as growing.
        growing &= ~((move < _GROWTH * last_move) | (loss <= last_loss))
    return np.asarray(growing)
