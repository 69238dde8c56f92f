"""The reference back end: dense, literal and slow. It knows only a construction's definition."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Cost, Pause, Samples, Vector
from ...constructions.core.streams import NOISE, PICKS, Stream
from ...constructions.user_code.randomness import refuse_global_randomness
from ...errors import InputError
from ..cells import ALGORITHM, METRIC, STABILITY, TRAJECTORY, Cell
from ..core.step import Step
from . import preflight
from .executor import Backend, Executor
from .general_cost import gradients_taken
from .runner import Avoided, Outputs, Runner, Trial, within_balls
from .scoring import Walk
from .task import Task, blocks, spans

_STEPS_AT_ONCE = 256
_CALL_OVERHEAD = 2000  # a call from Python, in scalar updates


def _batches(cell: Cell, stream: Stream) -> Iterator[Sequence[int]]:
    algorithm, n, size = cell.algorithm, cell.point.n, cell.batch
    drawn = size * max(1, _STEPS_AT_ONCE // size)
    for epoch in count():
        if not algorithm.rule.stochastic or algorithm.sampling == "one_pass":
            order = list(range(n))
        elif algorithm.sampling == "replacement":
            order = stream.indices(n, drawn, first=epoch * drawn)[:, 0].tolist()
        else:
            order = stream.epoch_order(n, epoch if algorithm.sampling == "reshuffle" else 0)
        yield from (order[first : first + size] for first in range(0, len(order), size))


def _batches_avoiding(cell: Cell, trial: int, avoided: int | None) -> Iterator[Sequence[int]]:
    [key] = cell.keys_of(range(trial, trial + 1), PICKS)
    stream, size, first = Stream(key), cell.batch, 0
    if avoided is not None:
        others, first = [index for index in range(cell.point.n) if index != avoided], cell.t0
        for step in range(first):
            yield [others[k] for k in stream.indices(len(others), size, first=step * size)[:, 0]]
    yield from islice(_batches(cell, stream), first, None)


def walk(cell: Cell, number: int, trial: Trial, avoided: int | None = None) -> Walk:
    """Yield w_1, …, w_{T+1}, each with the samples of the step that led to it."""
    problem, p, algorithm = cell.problem, cell.point, cell.algorithm
    rule, h = algorithm.rule, cell.hyperparameters
    each: list[Any] = samples.rows(trial.data)
    batches = _batches_avoiding(cell, number, avoided)
    [noise_key] = cell.keys_of(range(number, number + 1), NOISE)
    w = previous = within_balls(trial.start, cell)
    state = rule.first_state(w, h)
    yield w, []
    for steps in blocks(p.steps, _STEPS_AT_ONCE):
        etas, betas = algorithm.etas(cell.stated_at, steps), algorithm.betas(cell.stated_at, steps)
        for done, eta, beta in zip(steps, etas, betas, strict=True):
            batch = [each[index] for index in next(batches)]
            nominal = eta / np.linalg.norm(w) ** (p.H - 2) if algorithm.effective else eta
            step = Step(done + 1, nominal, problem, p, batch, noise_key)
            moved, state = algorithm.stepped(w, previous, beta, state, step, h)
            w, previous = within_balls(moved, cell), w
            yield w, batch


def iterates(cell: Cell, number: int, data: Samples) -> Iterator[Vector]:
    start = cell.starts(range(number, number + 1))(0, data)
    return (w for w, _ in walk(cell, number, Trial(data, start)))


class ReferenceRunner(Runner):
    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        [number], [trial] = numbers, trials
        steps = walk(self.cell, number, trial, None if avoided is None else int(avoided[0]))
        watch = self.watch(within_balls(trial.start, self.cell)[None])
        outputs = self.scoring.outputs_along(steps, watch, pause)[None]

        def training_loss(indices: Any, points: Vector) -> Vector:
            return np.array([self.mean_loss(w, trial.data) for w in points])

        return Outputs(outputs, watch.record(outputs[:, -1], training_loss) if watch else None)


def _cost(cell: Cell) -> Cost:
    p, tested = cell.point, 2 * cell.tested
    dimension, sample = preflight.size_of(cell)
    calls = cell.runs * gradients_taken(cell) * cell.batch + (p.n + tested) * len(cell.windows)
    memory = (32 + 32 * len(cell.windows)) * dimension + (p.n + tested) * (128 + 32 * sample)
    return Cost(calls * (4 * dimension + _CALL_OVERHEAD), memory)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    for trials in spans(cell.numbers, 1):
        yield Task(trials, partial(ReferenceRunner(cell).run, trials))


@np.errstate(all="ignore")
def try_plug_ins(runner: Runner) -> None:
    """Call the algorithm's functions and the metrics in Python, so that a fault shows its line."""
    cell, rule = runner.cell, runner.cell.algorithm.rule
    [trial] = runner.draw(range(1))

    def tried() -> Any:
        if rule.solves:
            return runner.outputs(range(1), [trial], lambda done: None).points
        return [w for w, _ in islice(walk(cell, 0, trial), 3)]

    what, source = ("solve", "training") if rule.solves else ("update", "step")
    instead = f"Draw its noise with {source}.normal(k) or {source}.uniform(k)"
    if rule.version:
        refuse_global_randomness(rule.name, what, getattr(rule.described, what), f"{instead}.")
    if rule.version and not np.array_equal(tried(), tried(), equal_nan=True):
        raise InputError(
            f"{rule.name}: {what} gives another result each time for the same seed. {instead}, and "
            "let it change no global."
        )
    if cell.metrics:
        start = np.tile(trial.start, (1, len(cell.windows), 1))
        runner.scores(range(1), [trial], runner.scoring.outputs_at(start))


def _prepare(cells: Sequence[Cell]) -> None:
    for cell in preflight.one_cell_per_user_point(cells):
        preflight.try_out(cell)
    for cell in preflight.one_cell_per_plug_in(cells):
        try_plug_ins(ReferenceRunner(cell))


LITERAL = Executor(
    name="the reference back end",
    supports=frozenset(
        {ALGORITHM, METRIC, STABILITY, TRAJECTORY, "hyper", "iterate", "suffix", "batch"}
        | {"sampling", "schedule", "step_kind", "momentum", "momentum_kind", "radius"}
    ),
    cost=_cost,
    tasks=_tasks,
)
BACKEND = Backend(
    name="reference",
    executors=(LITERAL,),
    largest_work=1e13,
    parallel=False,
    faster=lambda cell: "Or use --backend cpu.",
    prepare=_prepare,
)
