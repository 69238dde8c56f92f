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
)
from ...constructions.cpu.simd import aligned
from ...constructions.cpu.update_compiler import update_kernel
from ...errors import InputError
from ..cells import Cell
from ..core.rule import SGD
from ..core.step import Step
from . import replay
from .growth import GrowthWatch
from .runner import Avoided, within_balls
from .stretches import Stretch, stretches
from .windows import WindowAverages

_SAMPLES_SUSPECTED = 8
_SETTINGS_OF_A_SINGLE_STEP = {"iterate", "suffix", "batch", "sampling", "schedule", "radius"}


def steps_singly(cell: Cell) -> bool:
    """Return whether each step is plain SGD's, along the gradient of one sample."""
    plain = set(cell.algorithm.settings) <= _SETTINGS_OF_A_SINGLE_STEP
    return cell.algorithm.rule is SGD and cell.batch == 1 and plain


class Stepper(ABC):
    """The runs of some trials, with a row of `iterates` each. `data` joins their training sets."""

    def __init__(self, cell: Cell, kernel: GeneralKernel, data: Samples, starts: Vector) -> None:
        self.replayed: list[int] = []  # at or after each of these, a step is repeated in Python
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

    @abstractmethod
    def replay(self, trial: int, stretch: Stretch, eta: float) -> None:
        """Compare a trial's next step with Python's, and leave its state as it is."""

    def _replay_construction(self, what: str, w: Vector, data: Samples, step: int) -> None:
        """Compare a user's "gradient" or "loss" with Python's, on one of these samples."""
        cell, index = self.cell, step % samples.size(data)
        one = samples.joined([samples.row(data, slice(index, index + 1))])

        def compiled(v: Vector) -> Vector:
            if what == "loss":
                return np.array([self.kernel.mean_loss(v, one)])
            return self.kernel.gradient_by_steps(v, one, steps_singly(cell))

        def python(v: Vector) -> Vector:
            return np.atleast_1d(getattr(cell.problem, what)(v, samples.row(one, 0), cell.point))

        function, where = (
            getattr(cell.problem.construction, what),
            f"after {step} steps at {cell.point}",
        )
        replay.compare(cell.problem.name, what, function, where, w, compiled, python)

    def run(self, keys: Any, avoided: Avoided, watch: GrowthWatch | None, pause: Pause) -> Vector:
        """Return the outputs by trial and window. `keys` are the RNG keys of the batches."""
        cell, w, p = self.cell, self.iterates, self.cell.stated_at
        last = cell.windows[-1].stop
        averages = WindowAverages(cell.windows, w.shape)
        for stretch in stretches(cell, keys, self.rows, avoided):
            steps = stretch.steps
            summed = any(steps.start in window for window in cell.windows)
            etas = cell.algorithm.etas(p, steps)
            if self.replayed and (steps.start >= self.replayed[0] or steps.stop == last):
                self.replayed = [step for step in self.replayed if step > steps.start]
                self.replay(len(self.replayed) % len(w), stretch, etas[0])
            self.advance(stretch, etas, summed)
            pause(steps.stop / p.steps)
            if watch:
                watch.see(steps.stop, w)
            averages.see(steps.stop, w, self.totals)
            if not np.isfinite(w).all(axis=1).any():
                break
        return averages.outputs


class GradientStepper(Stepper):
    """Steps GD or SGD. The trials have `sizes` samples, which under GD have `weights`."""

    def __init__(self, *args: Any, sizes: list[int], weights: Vector, first: bool) -> None:
        """Set up the runs, with replays if they are the `first` batch of the cell's trials."""
        super().__init__(*args)
        cell, w = self.cell, self.iterates
        previous = w.copy() if cell.algorithm.momentum else np.zeros((len(w), 0))
        self._runs = general.Runs(w, previous, self.totals, np.cumsum([0, *sizes]), weights)
        self._advance = self.kernel.stepping(self._runs, self.data, steps_singly(cell))
        self.rows = min(self.rows, max(sizes)) if len(weights) else self.rows
        if first and not cell.problem.built_in:
            self.replayed = replay.replayed_steps(cell, gradients=1)

    def replay(self, trial: int, stretch: Stretch, eta: float) -> None:
        own = samples.row(self.data, slice(*self._runs.firsts[trial : trial + 2]))
        for what in ("gradient", "loss"):
            self._replay_construction(what, self.iterates[trial].copy(), own, stretch.steps.start)

    def advance(self, stretch: Stretch, etas: Vector, summed: bool) -> None:
        algorithm, (steps, sizes, picks) = self.cell.algorithm, stretch
        betas = algorithm.betas(self.cell.stated_at, steps if algorithm.momentum else range(0))
        update = algorithm.momentum_kind == "nesterov", self.balls, summed
        given = general.Steps(etas, betas, sizes, picks, *update)
        self._advance(self._runs, self.data, self.kernel.point, given)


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
        rows = 2 * general.side_by_side(self.iterates.shape[1])
        turns = tuple(aligned(rows, *each.shape[1:]) for each in (self.iterates, *states))
        self._scratch = turns, in_order, np.zeros(1, dtype=np.uint64)
        if numbers.start == 0 and (rule.version or not cell.problem.built_in):
            self.replayed = replay.replayed_steps(cell, gradients=cell.batch)

    def replay(self, trial: int, stretch: Stretch, eta: float) -> None:
        cell, (steps, sizes, picks), rule = self.cell, stretch, self.cell.algorithm.rule
        n, one = samples.size(self.data) // len(self.iterates), slice(trial, trial + 1)
        data = samples.joined([samples.row(self.data, slice(trial * n, (trial + 1) * n))])
        w, keys = self.iterates[trial].copy(), self._runs.noise_keys[one]
        indices = picks[trial, : sizes[0]] if len(sizes) else range(n)
        batch = [samples.row(data, index) for index in indices]

        def compiled(v: Vector) -> Vector:
            iterates, totals = aligned(1, len(v)), aligned(1, len(v))
            iterates[0], states = v, tuple(each[one].copy() for each in self._runs.states)
            step = updates.Steps(
                steps.start, np.array([eta]), sizes, picks[one], n, self.balls, False
            )
            runs = updates.Runs(iterates, totals, states, keys)
            self._advance(runs, data, self.kernel.point, self._h, step, self._scratch)
            return np.concatenate([iterates[0], *(each.ravel() for each in states)])

        def python(v: Vector) -> Vector:
            step = Step(steps.start + 1, eta, cell.problem, cell.point, batch, keys[0])
            states = tuple(each[trial].copy() for each in self._runs.states)
            moved, states = rule.update(v, states, step, cell.hyperparameters)
            return np.concatenate([within_balls(moved, cell), *map(np.ravel, states)])

        try:
            where = f"in step {steps.start + 1} at {cell.point}"
            replay.compare(rule.name, "update", rule.described.update, where, w, compiled, python)
        except InputError:
            if not cell.problem.built_in:  # the update may only have passed on a wrong gradient
                for index in range(min(len(batch), _SAMPLES_SUSPECTED)):
                    suspect = samples.row(data, slice(indices[index], indices[index] + 1))
                    self._replay_construction("gradient", w, suspect, steps.start)
            raise
        if not cell.problem.built_in:
            self._replay_construction("loss", w, data, steps.start)

    def advance(self, stretch: Stretch, etas: Vector, summed: bool) -> None:
        (steps, sizes, picks), n = stretch, samples.size(self.data) // len(self.iterates)
        given = updates.Steps(steps.start, etas, sizes, picks, n, self.balls, summed)
        self._advance(self._runs, self.data, self.kernel.point, self._h, given, self._scratch)
