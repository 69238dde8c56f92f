"""The reference back end: dense, literal and slow. It knows only a construction's definition."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from ...constructions import samples
from ...constructions.definition import Cost, Pause, Samples, Vector
from ...constructions.streams import DATA, FRESH, PICKS, Stream
from ..cells import Cell
from . import preflight
from .scoring import Scorer
from .task import Backend, Task, blocks

_STEPS_AT_ONCE = 256
_CALL_OVERHEAD = 2000  # a call from Python, in scalar updates


def _batches(cell: Cell, stream: Stream) -> Iterator[Sequence[int]]:
    algorithm, n, size = cell.algorithm, cell.point.n, cell.batch
    drawn = size * max(1, _STEPS_AT_ONCE // size)
    for turn in count():
        if algorithm.name == "gd" or algorithm.sampling == "one_pass":
            order = list(range(n))
        elif algorithm.sampling == "replacement":
            order = stream.indices(n, drawn, first=turn * drawn)[:, 0].tolist()
        else:
            order = stream.epoch_order(n, turn if algorithm.sampling == "reshuffle" else 0)
        yield from (order[first : first + size] for first in range(0, len(order), size))


def projected(w: Vector, radius: float) -> Vector:
    norm = np.linalg.norm(w)
    return w * (radius / norm if norm < np.inf else np.nan) if norm > radius else w


def iterates(cell: Cell, trial: int, data: Samples) -> Iterator[Vector]:
    """w_1, …, w_{T+1}."""
    problem, p, algorithm = cell.problem, cell.point, cell.algorithm
    each: list[Any] = samples.rows(data)
    batches, radius = _batches(cell, cell.stream(trial, PICKS)), cell.radius
    w = previous = projected(problem.start(data, p), radius)
    yield w
    for steps in blocks(p.steps, _STEPS_AT_ONCE):
        etas, betas = algorithm.etas(cell.stated_at, steps), algorithm.betas(cell.stated_at, steps)
        for eta, beta in zip(etas, betas, strict=True):
            ahead = w + beta * (w - previous) if algorithm.momentum else w
            at, batch = ahead if algorithm.momentum_kind == "nesterov" else w, next(batches)
            slope = sum(problem.gradient(at, each[index], p) for index in batch) / len(batch)
            w, previous = projected(ahead - eta * slope, radius), w
            yield w


@np.errstate(all="ignore")  # a divergence is reported by its status
def run_trial(cell: Cell, trial: int, pause: Pause) -> Vector:
    problem, p = cell.problem, cell.point

    def mean_loss(w: Vector, data: Samples) -> float:
        return sum(problem.loss(w, z, p) for z in samples.rows(data)) / samples.size(data)

    data = problem.draw_training_set(cell.stream(trial, DATA), p)
    outputs = np.zeros((len(cell.windows), len(problem.start(data, p))))
    for t, w in enumerate(iterates(cell, trial, data)):
        for output, window in zip(outputs, cell.windows, strict=True):
            if t in window or (not window and t == window.stop):
                output += w
        pause(t / p.steps)
    outputs /= np.array([[len(window) or 1] for window in cell.windows])
    training = np.array([mean_loss(output, data) for output in outputs])
    return Scorer(cell, mean_loss)(outputs, data, training, partial(cell.stream, trial, FRESH))[
        None
    ]


def _cost(cell: Cell) -> Cost:
    p, tested = cell.point, 2 * cell.test_samples * cell.problem.estimated
    dimension, sample = preflight.size_of(cell)
    calls = p.steps * cell.batch + (p.n + tested) * len(cell.windows)
    memory = (32 + 32 * len(cell.windows)) * dimension + (p.n + tested) * (128 + 32 * sample)
    return Cost(calls * (4 * dimension + _CALL_OVERHEAD), memory)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    for trials in blocks(cell.trials, 1):
        yield Task(trials, partial(run_trial, cell, trials.start))


def _prepare(cells: Sequence[Cell]) -> None:
    for cell in preflight.users_points(cells):
        preflight.try_out(cell)


BACKEND = Backend(
    name="reference", cost=_cost, largest_work=1e13, tasks=_tasks, parallel=False, prepare=_prepare
)
