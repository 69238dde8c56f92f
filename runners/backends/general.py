"""Run a cell on the general kernel: a user's construction, or a variant of GD or SGD.

Samples, starts and closed-form risks come from Python, once a trial. Only the steps and the sums
of losses are compiled, so a sampler may use any library.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ...constructions import samples
from ...constructions.cpu import batches, general
from ...constructions.cpu.draws import SPARE, CompiledStream
from ...constructions.cpu.general_compiler import (
    UNCOMPILED,
    GeneralCompiler,
    GeneralKernel,
    scratch_for,
)
from ...constructions.definition import Pause, Samples, Vector
from ...constructions.streams import DATA, FRESH, PICKS, Stream
from ...errors import InputError
from ..cells import Cell
from . import preflight
from .general_cost import CALL_WORK, STEPS_PER_CALL, step_work, trial_cost, visits_few
from .scoring import Scorer
from .task import Task, blocks

_TASK_MEMORY = 2**22
_REMEMBERED_BYTES = 2**24


class _Trial(NamedTuple):
    data: Samples
    start: Vector


def prepare(cells: Sequence[Cell]) -> None:
    """Compile a user's functions and test them, at the start and at a point beside it."""
    for cell in preflight.users_points(cells):
        w, few = preflight.try_out(cell)
        compiler = GeneralCompiler(cell.problem)
        with np.errstate(all="ignore"):
            compiler.verify(cell.point, w, few)
            beside = w + np.abs(np.random.default_rng(0).normal(size=len(w))) / 8
            compiler.verify(cell.point, beside, few)


class _Runner:
    """One cell's work. Its tasks share it, from several threads."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.problem, self.p = cell, cell.problem, cell.point
        self._example = self._draw(cell.stream(0, DATA))
        data = samples.joined([self._example.data])
        self.kernel: GeneralKernel = GeneralCompiler(self.problem).kernel(self.p, data)
        self._score = Scorer(cell, self._mean_loss)
        # GD's output depends only on the start and on how often each sample occurs.
        self._gd_outputs: dict[bytes, Vector] = {}

    def _draw(self, stream: Stream) -> _Trial:
        data = self.problem.draw_training_set(stream, self.p)
        start = self.problem.start(data, self.p)
        if self.problem.built_in and self.problem.built_in.moving_part:
            data, start = self.problem.built_in.moving_part(data, start, self.p)
        return _Trial(data, start)

    def _check_like_the_first(self, trial: _Trial) -> None:
        def form(each: _Trial) -> object:
            return each.start.shape, [(c.shape, c.dtype) for c in samples.columns(each.data)]

        if form(trial) != form(self._example):
            raise InputError(
                f"{self.problem.name}: at {self.p} the shape or type of the start or of the "
                "samples changes from one training set to the next. It may depend on p alone."
            )

    def _explain(self, error: Exception, what: str, at: Sequence[Vector], data: Any) -> NoReturn:
        """Compiled code tells no line, so the failing call is looked for again in Python."""
        for w in at:
            for z in samples.rows(data):
                getattr(self.problem, what)(w, z, self.p)
        raise InputError(
            f"{self.problem.name}: the compiled {what} failed at {self.p}, though it runs in "
            f"Python: {type(error).__name__}: {error}. Mend that, {UNCOMPILED}."
        ) from error

    def _mean_losses(self, points: Vector, data: Samples, spans: Any) -> Vector:
        try:
            means: Vector = self.kernel.mean_losses(
                samples.read_only(points), data, self.kernel.point, spans
            )
        except Exception as error:
            self._explain(error, "loss", list(points), data)
        return means

    def _mean_loss(self, w: Vector, data: Samples) -> float:
        return float(self._mean_losses(w[None], data, np.array([[0, samples.size(data)]]))[0])

    def _stretches(self, rows: int) -> Iterator[tuple[range, bool]]:
        """Runs of steps, each wholly in or out of every average. Their ends move the round-off of
        a sparse sum, so under SGD they depend on the cell alone."""
        length = int(max(1, min(STEPS_PER_CALL, CALL_WORK // step_work(self.cell, rows))))
        windows = self.cell.windows
        for first, stop in pairwise(
            sorted({0, *(end for w in windows for end in (w.start, w.stop))})
        ):
            summed = any(first in window for window in windows)
            for block in blocks(stop - first, length):
                yield range(first + block.start, first + block.stop), summed

    def _descend(
        self, trials: Sequence[_Trial], weights: Vector, keys: Any, pause: Pause
    ) -> Vector:
        """The outputs, by trial and window. GD takes `weights`, and SGD the `keys` of its picks."""
        p, algorithm, count = self.cell.stated_at, self.cell.algorithm, len(trials)
        data, w = samples.joined([t.data for t in trials]), np.array([t.start for t in trials])
        sizes = [samples.size(trial.data) for trial in trials]
        full, batch, radius = algorithm.name == "gd", self.cell.batch, self.cell.radius
        w *= np.minimum(1, radius / np.linalg.norm(w, axis=1, keepdims=True))
        previous = w.copy() if algorithm.momentum else np.zeros((count, 0))
        runs = general.Runs(w, previous, np.zeros_like(w), np.cumsum([0, *sizes]), weights)
        sparse, in_sample = visits_few(self.cell), samples.columns(data)[0][0].size
        scratch = scratch_for(w.shape[1], 2 * in_sample * (batch if sparse else 1))
        shuffled = algorithm.sampling in ("reshuffle", "shuffle_once")
        orders = np.zeros((count, p.n * shuffled), dtype=np.uint32)
        outputs = np.zeros((count, len(self.cell.windows), w.shape[1]))
        for steps, summed in self._stretches(max(sizes) if full else batch):
            lengths = np.zeros(0 if full else len(steps), dtype=np.int64)
            picks = np.empty((count, len(lengths) * batch + SPARE), dtype=np.uint32)
            if not full:
                scheme = batches.SCHEMES[algorithm.sampling]
                batches.choose(keys, orders, scheme, p.n, batch, steps.start, picks, lengths)
            betas = algorithm.betas(p, steps if algorithm.momentum else range(0))
            update = algorithm.momentum_kind == "nesterov", radius, summed, sparse
            stretch = general.Steps(algorithm.etas(p, steps), betas, lengths, picks, *update)
            try:
                self.kernel.advance(runs, scratch, data, self.kernel.point, stretch)
            except Exception as error:
                self._explain(error, "gradient", [scratch.w], data)
            pause(steps.stop / p.steps)
            lost = ~np.isfinite(w).all(axis=1)
            for place, window in enumerate(self.cell.windows):
                if steps.stop == window.stop and not window:
                    outputs[:, place] = w
                elif steps.stop == window.stop:
                    outputs[:, place] = (outputs[:, place] + runs.totals) / len(window)
                elif steps.stop == window.start:
                    outputs[:, place] = -runs.totals
                if steps.stop <= window.stop:
                    outputs[lost, place] = np.nan
            if lost.all():
                break
        return outputs

    def _gd(self, trials: Sequence[_Trial], pause: Pause) -> Vector:
        names, new, outputs = [], {}, {}
        for trial in trials:
            data, counts = samples.distinct(trial.data)
            parts = (*samples.columns(data), counts, trial.start)
            names.append(name := hashlib.sha256(b"".join(a.tobytes() for a in parts)).digest())
            if name in self._gd_outputs:
                outputs[name] = self._gd_outputs[name]
            else:
                new[name] = _Trial(data, trial.start), counts
        if new:
            fewer, weights = zip(*new.values(), strict=True)
            found = self._descend(fewer, np.concatenate(weights), None, pause)
            outputs.update(zip(new, found, strict=True))
            if len(self._gd_outputs) * (found[0].nbytes + 256) < _REMEMBERED_BYTES:
                self._gd_outputs.update(outputs)
        return np.array([outputs[name] for name in names])

    def _keys(self, numbers: range, purpose: np.uint64) -> Any:
        trials = np.arange(numbers.start, numbers.stop, dtype=np.uint64)
        return self.cell.trial_keys(trials, purpose)

    def draw(self, numbers: range) -> list[_Trial]:
        stream = CompiledStream(self.cell.key)
        trials = [self._draw(stream.restarted(key)) for key in self._keys(numbers, DATA)]
        for trial in trials:
            self._check_like_the_first(trial)
        return trials

    @np.errstate(all="ignore")  # a divergence is reported by its status
    def outputs(self, numbers: range, trials: Sequence[_Trial], pause: Pause) -> Vector:
        if self.cell.algorithm.name == "gd":
            return self._gd(trials, pause)
        return self._descend(trials, np.zeros(0), self._keys(numbers, PICKS), pause)

    @np.errstate(all="ignore")
    def run(self, numbers: range, pause: Pause) -> Vector:
        trials = self.draw(numbers)
        outputs = self.outputs(numbers, trials, pause)
        count, windows, dimension = outputs.shape
        spans = self.p.n * (np.repeat(np.arange(count), windows)[:, None] + np.arange(2))
        data = samples.joined([trial.data for trial in trials])
        training = self._mean_losses(outputs.reshape(-1, dimension), data, spans).reshape(count, -1)
        stream = Stream(self.cell.key)
        fresh = (partial(stream.restarted, key) for key in self._keys(numbers, FRESH))
        return np.array(list(map(self._score, outputs, (t.data for t in trials), training, fresh)))


def every_output(cell: Cell) -> Vector:
    """The output vectors of a small cell, by trial and window."""
    runner, numbers = _Runner(cell), range(cell.trials)
    return runner.outputs(numbers, runner.draw(numbers), lambda done: None)


def tasks(cell: Cell, threads: int) -> Iterator[Task]:
    runner, cost = _Runner(cell), trial_cost(cell)
    most = max(1, int(min(CALL_WORK / cost.updates, _TASK_MEMORY / cost.memory)))
    for trials in blocks(cell.trials, min(most, -(-cell.trials // threads))):
        yield Task(trials, partial(runner.run, trials))
