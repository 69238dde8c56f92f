"""Split a run into stretches of steps, one per compiled call, and draw their sample indices."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...constructions.cpu.batches import SCHEMES, Picker, Sampling
from ..cells import Cell
from .general_cost import STEPS_PER_CALL, step_work
from .growth import watched_steps
from .runner import Avoided
from .task import CALL_WORK, spans


class Stretch(NamedTuple):
    steps: range
    sizes: NDArray[np.int64]  # the minibatch sizes; empty under GD
    picks: NDArray[np.uint32]  # the sample indices, one row per trial


def sampling_of(cell: Cell) -> Sampling:
    p = cell.point
    return Sampling(SCHEMES[cell.algorithm.sampling], p.n, cell.batch, p.steps, cell.t0)


def step_ranges(cell: Cell, length: int) -> Iterator[range]:
    """Cut a run into ranges of at most this many steps.

    Each lies wholly inside or outside every averaging window, and ends where a watch must look.
    """
    ends = {0, cell.t0, *(end for window in cell.windows for end in (window.start, window.stop))}
    ends.update(watched_steps(cell) if cell.watched else ())
    for first, stop in pairwise(sorted(end for end in ends if end <= cell.windows[-1].stop)):
        yield from spans(range(first, stop), length)


def stretches(cell: Cell, keys: Any, rows: int, avoided: Avoided) -> Iterator[Stretch]:
    """Yield the stretches of a run in which each step reads `rows` samples."""
    length = int(max(1, min(STEPS_PER_CALL, CALL_WORK // step_work(cell, rows))))
    sampling = sampling_of(cell)
    picker = Picker(sampling, keys, avoided)
    none = np.zeros(0, dtype=np.int64), np.zeros((len(keys), 0), dtype=np.uint32)
    for steps in step_ranges(cell, length):
        if cell.algorithm.rule.stochastic:
            batches = sampling.batches(steps)
            yield Stretch(steps, batches.sizes, picker.picks(batches))
        else:
            yield Stretch(steps, *none)
