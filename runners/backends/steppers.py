"""Step many trials at once on a compiled kernel, and collect their outputs."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.streams import NOISE
from ...constructions.cpu import general, updates
from ...constructions.cpu.general_compiler import (
    NO_BALLS,
    GeneralKernel,
    touched_for,
)
from ...constructions.cpu.simd import aligned
from ...constructions.cpu.update_compiler import update_kernel
from ..cells import Cell
from ..core.rule import SGD
from .general_cost import has_sparse_steps
from .growth import GrowthWatch
from .runner import Avoided, within_balls
from .stretches import Stretch, stretches


def steps_singly(cell: Cell) -> bool:
    """Return whether each step is plain SGD's, along the gradient of one sample."""
    return cell.algorithm.rule is SGD and cell.batch == 1 and not cell.algorithm.momentum


class Stepper(ABC):
    """The runs of some trials, with a row of `iterates` each. `data` joins their training sets."""

    def __init__(self, cell: Cell, kernel: GeneralKernel, data: Samples, starts: Vector) -> None:
        self.cell, self.kernel, self.data, self.balls = cell, kernel, data, NO_BALLS
        if cell.balls:
            starts = np.array([within_balls(w, cell) for w in starts])
            spans, radii = zip(*cell.balls, strict=True)
            edges = [*(span.start for span in spans), starts.shape[1]]
            self.balls = general.Balls(np.array(edges), np.array(radii))
        self.iterates, self.totals = aligned(*starts.shape), aligned(*starts.shape)
        self.iterates[:] = starts
        self.rows = cell.batch  # the most samples that one step reads

    @abstractmethod
    def advance(self, stretch: Stretch, etas: Vector, summed: bool) -> None:
        """Take a stretch of steps. If `summed`, add the iterate before each to `totals`."""

    def run(self, keys: Any, avoided: Avoided, watch: GrowthWatch | None, pause: Pause) -> Vector:
        """Return the outputs by trial and window. `keys` are the RNG keys of the batches."""
        cell, w, p = self.cell, self.iterates, self.cell.stated_at
        outputs = np.zeros((len(w), len(cell.windows), w.shape[1]))
        for stretch in stretches(cell, keys, self.rows, avoided):
            steps = stretch.steps
            summed = any(steps.start in window for window in cell.windows)
            self.advance(stretch, cell.algorithm.etas(p, steps), summed)
            pause(steps.stop / p.steps)
            if watch:
                watch.see(steps.stop, w)
            overflowed = ~np.isfinite(w).all(axis=1)
            for index, window in enumerate(cell.windows):
                if steps.stop == window.stop and not window:
                    outputs[:, index] = w
                elif steps.stop == window.stop:
                    outputs[:, index] = (outputs[:, index] + self.totals) / len(window)
                elif steps.stop == window.start:
                    outputs[:, index] = -self.totals
                if steps.stop <= window.stop:
                    outputs[overflowed, index] = np.nan
            if overflowed.all():
                break
        return outputs


class GradientStepper(Stepper):
    """Steps GD or SGD. The trials have `sizes` samples, which under GD have `weights`."""

    def __init__(self, *args: Any, sizes: list[int], weights: Vector) -> None:
        super().__init__(*args)
        cell, w, self._sparse = self.cell, self.iterates, has_sparse_steps(self.cell)
        previous = w.copy() if cell.algorithm.momentum else np.zeros((len(w), 0))
        self._runs = general.Runs(w, previous, self.totals, np.cumsum([0, *sizes]), weights)
        self._touched = touched_for(self.data, cell.batch if self._sparse else 1)
        self._advance = self.kernel.stepping(self._runs, self.data, steps_singly(cell))
        self.rows = min(self.rows, max(sizes)) if len(weights) else self.rows

    def advance(self, stretch: Stretch, etas: Vector, summed: bool) -> None:
        algorithm, (steps, sizes, picks) = self.cell.algorithm, stretch
        betas = algorithm.betas(self.cell.stated_at, steps if algorithm.momentum else range(0))
        update = algorithm.momentum_kind == "nesterov", self.balls, summed, self._sparse
        given = general.Steps(etas, betas, sizes, picks, *update)
        self._advance(self._runs, self.data, self.kernel.point, given, self._touched)


class UpdateStepper(Stepper):
    """Steps any algorithm by its own compiled `update`."""

    def __init__(self, *args: Any, numbers: range) -> None:
        super().__init__(*args)
        cell, rule, h = self.cell, self.cell.algorithm.rule, self.cell.hyperparameters
        firsts = (rule.first_state(w, h) for w in self.iterates)
        states = tuple(map(np.array, zip(*firsts, strict=True)))
        self._runs = updates.Runs(self.iterates, self.totals, states, cell.keys_of(numbers, NOISE))
        assert rule.described.update
        self._advance, self._h = update_kernel(
            rule.described.update, h, self.kernel, self.data, self._runs
        )
        in_order = np.arange(0 if rule.stochastic else cell.point.n, dtype=np.uint32)
        turns = tuple(aligned(2, *each.shape[1:]) for each in (self.iterates, *states))
        self._scratch = turns, in_order, touched_for(self.data), np.zeros(1, dtype=np.uint64)

    def advance(self, stretch: Stretch, etas: Vector, summed: bool) -> None:
        (steps, sizes, picks), n = stretch, samples.size(self.data) // len(self.iterates)
        given = updates.Steps(steps.start, etas, sizes, picks, n, self.balls, summed)
        self._advance(self._runs, self.data, self.kernel.point, self._h, given, self._scratch)
