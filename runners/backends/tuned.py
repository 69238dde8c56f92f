"""Run plain GD and SGD on a kernel that was tuned for a built-in, which also scores the output."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...constructions.core.definition import Cost, Pause, Trials, Vector
from ...constructions.core.streams import DATA
from ..cells import Cell
from ..core.measures import risk_columns
from .executor import Executor
from .kernels import kernel_for, moving_trials, takes_one_path
from .task import Task, blocks, spans, tasks_of

if TYPE_CHECKING:
    from ...constructions.cpu.kernel import Kernel, TrialKernel

# Updates per task: enough to hide Python's overhead, few enough to balance the cores' load.
_TASK_WORK = 2**23
# Ctrl-C and the progress bar wait for no more than one compiled call.
_STEPS_PER_CALL = 2**21
_WORK_PER_CALL = 2**28
_BYTES_A_SHUFFLED_SAMPLE = 16


@np.errstate(invalid="ignore")  # a divergence is reported by its status
def with_gaps(risks: Vector) -> Vector:
    """Turn a kernel's rows of an excess risk and a training risk into rows of measures."""
    return np.column_stack(risk_columns(*risks.T))


def _step(
    cell: Cell,
    kernel: "Kernel",
    trials: Trials,
    cost: Cost,
    parts: range,
    pause: Pause,
) -> Vector:
    from .stretches import sampling_of

    p, sampling, last = cell.point, sampling_of(cell), cell.algorithm.iterate == "last"
    orders = np.zeros((kernel.lanes, sampling.order_length), dtype=np.uint32)
    keys = cell.data_key, cell.picks_key
    run = partial(kernel.loop(sampling.scheme), kernel.allocate(p), orders, sampling.scheme, keys)
    out, step_work = np.zeros((len(trials), 2)), cost.updates / p.steps / kernel.parts(p)
    per_call = max(1, min(_STEPS_PER_CALL, int(_WORK_PER_CALL / step_work)))
    if p.steps <= per_call:
        run(trials, (parts.start, parts.stop), 0, p.steps, last, out)
        return out
    pieces = [(rows, part) for rows in blocks(len(trials), kernel.lanes) for part in parts]
    for done, (rows, part) in enumerate(pieces):
        some = slice(rows.start, rows.stop)
        for steps in blocks(p.steps, per_call):
            span = steps.start, steps.stop
            run(trials[some], (part, part + 1), *span, last, out[some])
            pause((done + steps.stop / p.steps) / len(pieces))
    return out


def _run(
    cell: Cell,
    kernel: "Kernel",
    trials: range,
    cost: Cost,
    parts: range,
    pause: Pause,
) -> Vector:
    moving, out = moving_trials(cell, trials, pause), np.zeros((len(trials), 2))
    stepped = np.arange(trials.start, trials.stop, dtype=np.int64)[moving]
    if takes_one_path(cell):
        stepped = stepped[:1]
    out[moving] = _step(cell, kernel, stepped, cost, parts, pause)
    return with_gaps(out)


def _run_each(cell: Cell, kernel: "TrialKernel", trials: range, pause: Pause) -> Vector:
    last = cell.algorithm.iterate == "last"
    keys = cell.keys_of(trials, DATA)
    return with_gaps(np.array([kernel.run(cell.point, key, last, pause) for key in keys]))


def _tasks(cell: Cell, kernel: "Kernel | TrialKernel", cost: Cost, threads: int) -> Iterator[Task]:
    from ...constructions.cpu.kernel import TrialKernel

    if isinstance(kernel, TrialKernel):
        yield from tasks_of(cell, partial(_run_each, cell, kernel), cost, threads)
        return
    parts, work = kernel.parts(cell.point), cost.updates + 64
    # A trial's parts are summed task by task, so their split must not depend on the thread count.
    parts_per_task = max(1, int(_TASK_WORK * parts / work))
    states = max(1, int(_TASK_WORK / (work * kernel.lanes)))
    trials_per_task = min(states * kernel.lanes, -(-len(cell.numbers) // threads))
    for trials in spans(cell.numbers, trials_per_task):
        for some in blocks(parts, parts_per_task):
            yield Task(trials, partial(_run, cell, kernel, trials, cost, some), len(some) / parts)


def _plain_cost(cell: Cell) -> Cost | None:
    return cell.problem.shortcuts.tuned_cost(cell.point, cell.algorithm.name)


def _cost(cell: Cell) -> Cost:
    cost, shuffled = _plain_cost(cell), cell.algorithm.sampling != "replacement"
    assert cost
    return Cost(
        cost.updates, cost.memory + (_BYTES_A_SHUFFLED_SAMPLE * cell.point.n if shuffled else 0)
    )


EXECUTOR = Executor(
    name="its own kernel",
    supports=frozenset({"iterate", "sampling"}),
    lacking=lambda cell: "" if _plain_cost(cell) else "it has no kernel of its own",
    cost=_cost,
    tasks=lambda cell, threads: _tasks(cell, kernel_for(cell), _cost(cell), threads),
    lanes=lambda cell: kernel_for(cell).lanes,
)
