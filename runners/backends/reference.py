"""The reference back end: dense, literal and slow. It knows only a construction's definition."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...constructions.definition import Cost, Pause, Vector
from ...constructions.streams import DATA, PICKS, Stream, trial_key
from ..cells import Cell
from .task import Backend, Task, blocks

_PICKS_AT_ONCE = 4096
_CALL_OVERHEAD = 2000  # a call from Python, in scalar updates


def _picks(stream: Stream, n: int, steps: int) -> Iterator[int]:
    for block in blocks(steps, _PICKS_AT_ONCE):
        yield from stream.indices(n, len(block), first=block.start)[:, 0].tolist()


@np.errstate(over="ignore", invalid="ignore")  # a divergence is reported by its status
def run_trial(cell: Cell, trial: int, pause: Pause) -> Vector:
    problem, p = cell.construction, cell.point
    data = problem.draw_training_set(Stream(trial_key(cell.key, np.uint64(trial), DATA)), p)
    picks = _picks(Stream(trial_key(cell.key, np.uint64(trial), PICKS)), p.n, p.steps)
    w = problem.start(data, p)
    total = np.zeros_like(w)
    for step in range(p.steps):
        total += w
        batch = data if cell.algorithm == "gd" else [data[next(picks)]]
        w = w - p.eta * sum(problem.gradient(w, z, p) for z in batch) / len(batch)
        pause(step / p.steps)
    output = w if cell.iterate == "last" else total / p.steps
    training = sum(problem.loss(output, z, p) for z in data) / p.n
    return np.array([[problem.excess_risk(output, p), problem.risk(output, p) - training]])


def _cost(cell: Cell) -> Cost:
    p = cell.point
    dimension = cell.construction.dimension(p)
    gradients = p.steps * (p.n if cell.algorithm == "gd" else 1) + p.n
    return Cost(gradients * (4 * dimension + _CALL_OVERHEAD), 64 * (dimension + p.n))


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    for trials in blocks(cell.trials, 1):
        yield Task(trials, partial(run_trial, cell, trials.start))


BACKEND = Backend(name="reference", cost=_cost, largest_work=1e13, tasks=_tasks, parallel=False)
