"""The steps that all untuned back ends share: draw each trial's data and start, run, and score."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.family import STANDARD
from ...constructions.core.homogeneous import HOMOGENEOUS
from ...constructions.core.streams import DATA, NOISE, REPLACED, Stream, below, block
from ...errors import InputError
from ..cells import Cell
from ..core.measures import risk_columns
from ..core.step import Noise, Training
from .growth import GrowthWatch
from .preflight import size_of
from .scoring import Losses, Scoring, risks_in_bulk, score
from .short_runs import LONGEST_SHORT_RUN, TRIALS_REPEATED, keeps_exploding
from .sphere_scoring import SphereScoring

# For each trial, the sample that its first t₀ steps may not draw.
Avoided: TypeAlias = NDArray[np.int64] | None
_NUMBERS_IN_A_SMALL_TRIAL, _ONE_AT_A_TIME = 2**13, threading.RLock()
_SCORING_BY_FAMILY = {STANDARD.name: Scoring, HOMOGENEOUS.name: SphereScoring}


class Trial(NamedTuple):
    data: Samples
    start: Vector
    # Extra samples: the first goes into the neighbouring training set, and all may be held out.
    spare: Samples = None


class Outputs(NamedTuple):
    points: Vector  # indexed by trial and window, in the form that the cell's `Scoring` takes
    growth: Vector | None = None  # each trial's record, in a cell that is watched
    unconverged: Vector | None = None  # 1 in each trial whose solver did not converge


def projected(w: Vector, radius: float) -> Vector:
    norm = np.linalg.norm(w)
    return w * (radius / norm if norm < np.inf else np.nan) if norm > radius else w


def within_balls(w: Vector, cell: Cell) -> Vector:
    """Project each part of w onto its own ball."""
    return np.concatenate([projected(w[span], r) for span, r in cell.balls]) if cell.balls else w


def _share_of(pause: Pause, done: int, runs: int) -> Pause:
    return lambda share: pause((done + share) / runs)


class Runner(ABC):
    """A runner does the work of one cell. The cell's tasks share it across threads."""

    stream_type = Stream

    def __init__(self, cell: Cell) -> None:
        self.cell, self.problem, self.p = cell, cell.problem, cell.point
        self.scoring = _SCORING_BY_FAMILY[cell.problem.family.name](cell)
        # On small arrays NumPy keeps handing the GIL from thread to thread, which slows them all.
        (dimension, sample), drawn = size_of(cell), cell.point.n + cell.tested
        small = drawn * sample + dimension <= _NUMBERS_IN_A_SMALL_TRIAL
        self._in_python = _ONE_AT_A_TIME if small else nullcontext()

    @abstractmethod
    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        """Run an algorithm that takes steps on these trials."""

    def mean_loss(self, w: Vector, data: Samples) -> float:
        losses = (self.problem.loss(w, z, self.p) for z in samples.rows(data))
        return sum(losses) / samples.size(data)

    def mean_gradient(self, w: Vector, data: Samples) -> Vector:
        total = sum(self.problem.gradient(w, z, self.p) for z in samples.rows(data))
        return np.asarray(total / samples.size(data))

    def training_risks(self, trials: Sequence[Trial], outputs: Vector) -> Vector:
        pairs = zip(trials, outputs, strict=True)
        return np.array([[self.mean_loss(w, trial.data) for w in own] for trial, own in pairs])

    @cached_property
    def _own_pair(self) -> samples.Neighbours:
        return self.problem.neighbours(self.p)

    def draw(self, numbers: range) -> list[Trial]:
        cell, problem, p, trials = self.cell, self.problem, self.p, []
        start, more = cell.starts(numbers), max(bool(cell.coupled), self.scoring.held_out)
        for row, stream in enumerate(cell.streams(numbers, DATA, self.stream_type)):
            spare = None
            if cell.on_own_pair:
                data, other, index = self._own_pair
                spare = samples.row(other, slice(index, index + 1))
            elif more:
                drawn = problem.sample(stream, p.n + more, p)
                data, spare = samples.row(drawn, slice(p.n)), samples.row(drawn, slice(p.n, None))
            else:
                data = problem.draw_training_set(stream, p)
            trials.append(Trial(data, start(row, data), spare))
        return trials

    def _solved(self, trial: Trial, noise: Noise, pause: Pause) -> tuple[Vector, bool]:
        cell, data = self.cell, samples.joined([trial.data])

        def loss(w: Vector) -> float:
            pause(0.0)  # lets Ctrl-C stop a long solve
            return self.mean_loss(self._like(trial.start, w), data)

        def gradient(w: Vector) -> Vector:
            pause(0.0)
            return self.mean_gradient(self._like(trial.start, w), data)

        start, own = within_balls(trial.start.copy(), cell), self.problem.ridge_minimiser
        training = Training(
            data,
            self.p,
            start,
            cell.radius,
            loss,
            gradient,
            noise.normal,
            noise.uniform,
            lambda ridge: own(data, ridge, self.p),
        )
        w, converged = cell.algorithm.rule.solve(training, cell.hyperparameters)
        return within_balls(self._like(trial.start, w), cell), converged

    @staticmethod
    def _like(start: Vector, w: Vector) -> Vector:
        if np.shape(w) != start.shape:  # a built-in's compiled loss checks no bounds
            raise ValueError(f"a vector of the shape {np.shape(w)} is given for {start.shape}")
        return np.array(w, dtype=np.float64)

    def outputs(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided = None
    ) -> Outputs:
        """Run the algorithm on these trials."""
        if not self.cell.algorithm.rule.solves:
            return self.stepped(numbers, trials, pause, avoided)
        noises = (Noise(key, 0) for key in self.cell.keys_of(numbers, NOISE))
        points, converged = zip(
            *map(partial(self._solved, pause=pause), trials, noises), strict=True
        )
        return Outputs(np.array(points)[:, None], unconverged=1.0 - np.array(converged))

    def scores(self, numbers: range, trials: Sequence[Trial], outputs: Vector) -> Vector:
        """Score the outputs, with one row for each trial."""
        if (risks := risks_in_bulk(self.cell, outputs)) is not None:
            training = self.training_risks(trials, outputs)[:, 0]
            return np.column_stack(
                risk_columns(risks, training, self.problem.least_risk(self.p) or 0)
            )
        sets, held_out = [trial.data for trial in trials], [trial.spare for trial in trials]
        losses = Losses(self.mean_loss, self.mean_gradient, partial(self.training_risks, trials))
        return score(self.cell, self.scoring.outcomes(numbers, sets, held_out, outputs, losses))

    @np.errstate(all="ignore")  # a divergence is reported by its status
    def run(self, numbers: range, pause: Pause) -> Vector:
        with self._in_python:
            trials = self.draw(numbers)
        outputs = self.outputs(numbers, trials, _share_of(pause, 0, self.cell.runs))
        with self._in_python:
            scores, growth = self.scores(numbers, trials, outputs.points), outputs.growth
        if self.cell.coupled:
            scores = np.column_stack([scores, self._stability(numbers, trials, outputs, pause)])
        if outputs.unconverged is not None:
            return np.column_stack([scores, outputs.unconverged])
        if growth is None:
            return scores
        few = range(numbers.start, min(numbers.stop, TRIALS_REPEATED))
        if few and self.cell.watched and self.p.steps <= LONGEST_SHORT_RUN:
            ends = outputs.points[: len(few), -1]
            growth[np.flatnonzero(self._exploded(few, trials[: len(few)], ends, pause)), -1] = 1
        if self.cell.checkpoints:
            growth = np.repeat(growth[:, None], len(self.cell.checkpoints), axis=1)
        return np.concatenate([scores, growth], axis=-1)

    def _exploded(
        self, numbers: range, trials: Sequence[Trial], ends: Vector, pause: Pause
    ) -> NDArray[np.bool_]:
        """Test whether short runs raised the training loss, and would grow exponentially."""

        def run_from(points: Vector, repeat: int) -> Vector:
            again = [trial._replace(start=w) for trial, w in zip(trials, points, strict=True)]
            first = numbers.start + repeat * TRIALS_REPEATED  # for other draws than its own
            others = range(first, first + len(again))
            return self.stepped(others, again, lambda done: pause(1.0), None).points[:, -1]

        def training_loss(points: Vector) -> Vector:
            return self.training_risks(trials, points[:, None])[:, 0]

        starts = np.array([within_balls(trial.start, self.cell) for trial in trials])
        try:
            return keeps_exploding(starts, ends, run_from, training_loss)
        except InputError:  # the user's functions need not be defined where their run never went
            return np.zeros(len(trials), dtype=np.bool_)

    def watch(self, starts: Vector) -> GrowthWatch | None:
        """Return a growth monitor for runs from these starts, if the cell needs one."""
        return GrowthWatch(self.cell, starts) if self.cell.watched else None

    def _replaced(self, numbers: range) -> NDArray[np.int64]:
        """Return the index of the sample in which each trial's two training sets differ."""
        if self.cell.on_own_pair:
            return np.full(len(numbers), self._own_pair.replaced)
        zero = np.uint64(0)
        words = block(self.cell.keys_of(numbers, REPLACED), zero, zero)[0]
        return np.asarray(below(words, np.uint64(self.p.n)), dtype=np.int64)

    def _stability(
        self, numbers: range, trials: Sequence[Trial], outputs: Outputs, pause: Pause
    ) -> Vector:
        """Compute `measures.COUPLED`. A data-dependent start uses each run's own training set."""
        start, replaced = self.cell.starts(numbers), self._replaced(numbers)
        neighbours = []
        for row, (trial, index) in enumerate(zip(trials, replaced, strict=True)):
            data = samples.with_row(trial.data, index, samples.row(trial.spare, 0))
            neighbours.append(Trial(data, start(row, data)))

        def again(done: int, these: Sequence[Trial], avoided: Avoided) -> Vector:
            found = self.outputs(numbers, these, _share_of(pause, done, self.cell.runs), avoided)
            if outputs.unconverged is not None:  # a pair has converged only if both its runs have
                outputs.unconverged[found.unconverged == 1] = 1
            return found.points

        pairs = [(outputs.points, again(1, neighbours, None))]
        if self.cell.conditional:
            pairs.append((again(2, trials, replaced), again(3, neighbours, replaced)))
        found = np.full((len(trials), 2, 2), np.nan)
        for row, (trial, index) in enumerate(zip(trials, replaced, strict=True)):
            for kind, pair in enumerate(pairs):
                w, other = (each[row, 0, : len(trial.start)] for each in pair)
                found[row, kind] = self._distance_and_gap(
                    w, other, samples.row(trial.data, index), trial
                )
        return found.reshape(len(trials), -1)

    def _distance_and_gap(
        self, w: Vector, other: Vector, own: Any, trial: Trial
    ) -> tuple[float, float]:
        """Return the squared distance between two coupled outputs, and the gap that they imply.

        Each of the two swapped samples is unseen by one output and was trained on by the other, so
        the expected difference between its two losses is the generalization gap.
        """
        square = float(np.sum((w - other) ** 2))
        if not 0 < square < np.inf:
            return square, square

        def change(z: Any) -> float:
            return self.problem.loss(w, z, self.p) - self.problem.loss(other, z, self.p)

        return square, (change(samples.row(trial.spare, 0)) - change(own)) / 2
