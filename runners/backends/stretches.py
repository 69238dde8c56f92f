"""Split a run into stretches of steps, one per compiled call, and draw their sample indices."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...constructions.cpu import batches
from ...constructions.cpu.draws import SPARE
from ..cells import Cell
from .general_cost import STEPS_PER_CALL, step_work
from .growth import watched_steps
from .runner import Avoided
from .task import CALL_WORK, blocks


class Stretch(NamedTuple):
    steps: range
    sizes: NDArray[np.int64]  # the minibatch sizes; empty under GD
    picks: NDArray[np.uint32]  # the sample indices, one row per trial


def stretches(cell: Cell, keys: Any, rows: int, avoided: Avoided) -> Iterator[Stretch]:
    """Yield the stretches of a run in which each step reads `rows` samples.

    Each lies wholly inside or outside every averaging window. Their ends affect the round-off of a
    sparse sum, so under SGD they depend on the cell alone.
    """
    n, batch, scheme = cell.point.n, cell.batch, batches.SCHEMES[cell.algorithm.sampling]
    stochastic = cell.algorithm.rule.stochastic
    length = int(max(1, min(STEPS_PER_CALL, CALL_WORK // step_work(cell, rows))))
    kept = batches.order_length(scheme, n, batch, cell.point.steps)
    orders = np.zeros((len(keys), kept), dtype=np.uint32)
    ends = {0, cell.t0, *(end for window in cell.windows for end in (window.start, window.stop))}
    ends.update(watched_steps(cell) if cell.watched else ())
    for first, stop in pairwise(sorted(end for end in ends if end <= cell.windows[-1].stop)):
        for block in blocks(stop - first, length):
            steps = range(first + block.start, first + block.stop)
            sizes = np.zeros(len(steps) * stochastic, dtype=np.int64)
            picks = np.empty((len(keys), len(sizes) * batch + SPARE), dtype=np.uint32)
            avoiding = avoided is not None and steps.start < cell.t0
            if stochastic:
                batches.choose(keys, orders, scheme, n - avoiding, batch, steps.start, picks, sizes)
            if avoided is not None and avoiding:
                picks += picks >= avoided[:, None]
            yield Stretch(steps, sizes, picks)
