"""Run a cell on the general kernel: any construction, under any algorithm.

Samples, starts and closed-form risks come from Python, once a trial. Only the steps and the sums
of losses are compiled, so a sampler may use any library.
"""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, NoReturn

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.streams import PICKS
from ...constructions.cpu.compile_errors import UNCOMPILED, is_compile_error, not_compiled
from ...constructions.cpu.draws import CompiledStream
from ...constructions.cpu.general_compiler import GeneralCompiler, GeneralKernel, general_kernel
from ...errors import InputError
from ..cells import Cell
from ..core.rule import GD, SGD
from . import preflight, reference
from .bulk_draws import drawn_in_bulk, joined
from .growth import GrowthWatch
from .runner import Avoided, Outputs, Runner, Trial
from .steppers import GradientStepper, UpdateStepper, steps_singly

_CACHE_BYTES = 2**24
_FEWEST_TO_SHOW_A_REPEAT = 16
_GRADIENTS_REPLAYED = 2**17  # a few seconds in Python


def verify_constructions(cells: Sequence[Cell], functions: Sequence[str]) -> None:
    """Compile a user's functions, and compare them with Python at the start and a nearby point."""
    # Of a point's cells the last is tried, and GD's kernel can serve SGD too.
    singly_first = sorted(cells, key=lambda cell: not steps_singly(cell))
    for cell in preflight.one_cell_per_user_point(singly_first):
        w, few = preflight.try_out(cell)
        compiler = GeneralCompiler(cell.problem, cell.point)
        singly = steps_singly(cell)
        with np.errstate(all="ignore"):
            compiler.verify(w, few, singly, functions)
            compiler.verify(preflight.near(w), few, singly, functions)


def first_step_of(cell: Cell) -> Cell:
    """Return a cell that takes one step of one trial, which is enough to compile its kernel."""
    return replace(cell, trials=1, checkpoints=(1,), coupled=None)


def run_updates(
    stepper: UpdateStepper,
    numbers: range,
    trials: Sequence[Trial],
    avoided: Avoided,
    watch: GrowthWatch | None,
    pause: Pause,
) -> Vector:
    """Run an algorithm's compiled update. If it fails, replay it in Python to find the line."""
    cell, rule = stepper.cell, stepper.cell.algorithm.rule
    try:
        return stepper.run(cell.keys_of(numbers, PICKS), avoided, watch, pause)
    except (InputError, CancelledError):
        raise
    except Exception as error:
        if is_compile_error(error):
            raise not_compiled(rule.name, "update", rule.described.update, error) from None
        walks = (reference.walk(cell, *each) for each in zip(numbers, trials, strict=True))
        for _ in islice(chain.from_iterable(walks), _GRADIENTS_REPLAYED // cell.batch):
            pause(0.0)
        raise InputError(
            f"{rule.name}: the compiled update failed at {cell.point}: {type(error).__name__}: "
            f"{error}. Fix that, {UNCOMPILED}."
        ) from error


class GeneralRunner(Runner):
    stream_type = CompiledStream

    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self.example = self._moving(*super().draw(range(1)))
        data = samples.joined([self.example.data])
        self.kernel: GeneralKernel = general_kernel(self.problem, self.p, data)
        # GD's output depends only on the start and on how often each sample occurs.
        self._gd_outputs: dict[bytes, tuple[Vector, Vector]] = {}

    def _moving(self, trial: Trial) -> Trial:
        moving_part = self.problem.shortcuts.moving_part
        if moving_part and self.cell.moving_part_only:
            return Trial(*moving_part(trial.data, trial.start, self.p))
        return trial

    def _check_like_the_first(self, trial: Trial) -> None:
        def form(each: Trial) -> object:
            return each.start.shape, [(c.shape, c.dtype) for c in samples.columns(each.data)]

        if form(trial) != form(self.example):
            raise InputError(
                f"{self.problem.name}: at {self.p} the shape or type of the start or of the "
                "samples changes from one training set to the next. It may depend on p alone."
            )

    def _explain(
        self, error: Exception, what: str, at: Iterable[Vector], sets: Iterable[Samples]
    ) -> NoReturn:
        """Repeat the calls at each point on its samples, as compiled code gives no line number."""
        for w, data in zip(at, sets, strict=True):
            for z in samples.rows(data):
                getattr(self.problem, what)(w, z, self.p)
        raise InputError(
            f"{self.problem.name}: the compiled {what} failed at {self.p}, though it runs in "
            f"Python: {type(error).__name__}: {error}. Fix that, {UNCOMPILED}."
        ) from error

    def _mean_losses(self, points: Vector, data: Samples, spans: Any) -> Vector:
        try:
            return self.kernel.mean_losses(points, data, spans)
        except Exception as error:
            self._explain(error, "loss", points, (samples.row(data, slice(*s)) for s in spans))

    def mean_loss(self, w: Vector, data: Samples) -> float:
        return float(self._mean_losses(w[None], data, np.array([[0, samples.size(data)]]))[0])

    def mean_gradient(self, w: Vector, data: Samples) -> Vector:
        try:
            return self.kernel.mean_gradient(w, data)
        except Exception as error:
            self._explain(error, "gradient", [w], [data])

    def training_risks(self, trials: Sequence[Trial], outputs: Vector) -> Vector:
        count, windows, dimension = outputs.shape
        spans = self.p.n * (np.repeat(np.arange(count), windows)[:, None] + np.arange(2))
        data = joined(trials)[0]
        return self._mean_losses(outputs.reshape(-1, dimension), data, spans).reshape(count, -1)

    def _with_growth(
        self, outputs: Vector, watch: GrowthWatch | None, data: Samples, weights: Vector
    ) -> Outputs:
        """Attach the growth records to the outputs.

        `data` joins the trials' training sets. Under GD each row stands for `weights` samples.
        """

        @cache
        def whole() -> Samples:
            repeats = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
            return samples.joined([samples.row(data, repeats)]) if len(weights) else data

        def training_loss(indices: Any, points: Vector) -> Vector:
            return self._mean_losses(points, whole(), self.p.n * (indices[:, None] + np.arange(2)))

        none = np.zeros((len(outputs), 0))
        return Outputs(outputs, watch.record(outputs[:, -1], training_loss) if watch else none)

    def _descend(
        self,
        numbers: range,
        trials: Sequence[Trial],
        weights: Vector,
        keys: Any,
        pause: Pause,
        avoided: Avoided,
    ) -> Outputs:
        """Run GD on the samples' `weights`, or SGD with the RNG `keys` of its indices."""
        data, starts = joined(trials)
        sizes = (
            [samples.size(t.data) for t in trials]
            if len(weights)
            else [samples.size(trials[0].data)] * len(trials)
        )
        runs = GradientStepper(
            self.cell,
            self.kernel,
            data,
            starts,
            sizes=sizes,
            weights=weights,
            first=numbers.start == 0,
        )
        watch = self.watch(runs.iterates)
        try:
            outputs = runs.run(keys, avoided, watch, pause)
        except (InputError, CancelledError):
            raise
        except Exception as error:
            self._explain(error, "gradient", runs.iterates, (t.data for t in trials))
        return self._with_growth(outputs, watch, data, weights)

    def _update(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        data, starts = joined(trials)
        runs = UpdateStepper(self.cell, self.kernel, data, starts, numbers=numbers)
        watch = self.watch(runs.iterates)
        outputs = run_updates(runs, numbers, trials, avoided, watch, pause)
        return self._with_growth(outputs, watch, data, np.zeros(0))

    @cached_property
    def _samples_repeat(self) -> bool:
        """Whether GD may gain by looking for equal samples and equal training sets."""
        if self.problem.built_in or self.p.n < _FEWEST_TO_SHOW_A_REPEAT:
            return True
        both = samples.joined([trial.data for trial in self.draw(range(2))])
        return len(samples.distinct(both)[1]) < 2 * self.p.n

    def _gd(self, numbers: range, trials: Sequence[Trial], pause: Pause) -> Outputs:
        if not self._samples_repeat:
            once_each = np.ones(len(trials) * self.p.n)
            return self._descend(numbers, trials, once_each, np.zeros(len(trials)), pause, None)
        names, new, outputs = [], {}, {}
        for trial in trials:
            data, counts = samples.distinct(trial.data)
            parts = (*samples.columns(data), counts, trial.start)
            names.append(name := hashlib.sha256(b"".join(a.tobytes() for a in parts)).digest())
            if name in self._gd_outputs:
                outputs[name] = self._gd_outputs[name]
            else:
                new[name] = Trial(data, trial.start), counts
        if new:
            fewer, weights = zip(*new.values(), strict=True)
            keys = np.zeros(len(new))
            found, records, _ = self._descend(
                numbers, fewer, np.concatenate(weights), keys, pause, None
            )
            assert records is not None
            outputs.update(zip(new, zip(found, records, strict=True), strict=True))
            if len(self._gd_outputs) * (found[0].nbytes + 256) < _CACHE_BYTES:
                self._gd_outputs.update(outputs)
        return Outputs(*map(np.array, zip(*(outputs[name] for name in names), strict=True)))

    def draw(self, numbers: range) -> list[Trial]:
        if trials := drawn_in_bulk(self.cell, numbers, self.example):
            return trials
        trials = list(map(self._moving, super().draw(numbers)))
        for trial in trials:
            self._check_like_the_first(trial)
        return trials

    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        if self.cell.algorithm.rule is GD:
            return self._gd(numbers, trials, pause)
        if self.cell.algorithm.rule is SGD:
            keys = self.cell.keys_of(numbers, PICKS)
            return self._descend(numbers, trials, np.zeros(0), keys, pause, avoided)
        return self._update(numbers, trials, pause, avoided)
