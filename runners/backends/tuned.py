"""Run GD and SGD on the kernels that were written for a built-in, which also score the output."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...constructions.core.definition import Cost, Pause, Trials, Vector
from ...constructions.core.streams import DATA
from ..cells import Cell
from ..core.rule import SGD
from .executor import Executor
from .kernels import kernel_for, kernels_of
from .task import Task, blocks, spans, tasks_of
from .variant_cost import LARGEST_KEPT_BATCH, variant_cost

if TYPE_CHECKING:
    from ...constructions.cpu.kernel import Kernel, TrialKernel
    from .variant_runs import FittedKernel

# Updates per task: enough to hide Python's overhead, few enough to balance the cores' load.
_TASK_WORK = 2**23
# Ctrl-C and the progress bar wait for no more than one compiled call.
_STEPS_PER_CALL = 2**21
_WORK_PER_CALL = 2**28


def _step(
    cell: Cell,
    kernel: "Kernel | FittedKernel",
    trials: Trials,
    cost: Cost,
    parts: range,
    pause: Pause,
) -> Vector:
    p = cell.point
    state, out = kernel.allocate(p), np.zeros((len(trials), 2))
    last = cell.algorithm.iterate == "last"
    keys, step_work = (
        (cell.data_key, cell.picks_key),
        cost.updates / p.steps / kernel.parts(p),
    )
    per_call = max(1, min(_STEPS_PER_CALL, int(_WORK_PER_CALL / step_work)))
    if p.steps <= per_call:
        kernel.run(state, keys, trials, (parts.start, parts.stop), 0, p.steps, last, out)
        return out
    pieces = [(rows, part) for rows in blocks(len(trials), kernel.lanes) for part in parts]
    for done, (rows, part) in enumerate(pieces):
        some = slice(rows.start, rows.stop)
        for steps in blocks(p.steps, per_call):
            span = steps.start, steps.stop
            kernel.run(state, keys, trials[some], (part, part + 1), *span, last, out[some])
            pause((done + steps.stop / p.steps) / len(pieces))
    return out


def _run(
    cell: Cell,
    kernel: "Kernel | FittedKernel",
    trials: range,
    cost: Cost,
    parts: range,
    pause: Pause,
) -> Vector:
    numbers = np.arange(trials.start, trials.stop, dtype=np.int64)
    out = np.zeros((len(trials), 2))
    if kernel.moving:
        moving = kernel.moving(cell.point, cell.data_key, numbers, pause)
    else:
        moving = np.ones(len(trials), dtype=np.bool_)
    stepped = numbers[moving][: 1 if kernel.same_path else None]
    out[moving] = _step(cell, kernel, stepped, cost, parts, pause)
    return out


def _run_each(cell: Cell, kernel: "TrialKernel", trials: range, pause: Pause) -> Vector:
    last = cell.algorithm.iterate == "last"
    return np.array([kernel.run(cell.point, k, last, pause) for k in cell.keys_of(trials, DATA)])


def _tasks(
    cell: Cell, kernel: "Kernel | TrialKernel | FittedKernel", cost: Cost, threads: int
) -> Iterator[Task]:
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


def _tuned_cost(cell: Cell) -> Cost:
    cost_at = cell.problem.shortcuts.tuned_cost
    assert cost_at
    return cost_at(cell.point, cell.algorithm.name)


def _reordered(cell: Cell) -> "FittedKernel":
    from .variant_runs import FittedKernel

    return FittedKernel(kernels_of("variants.adapters").reordered(kernel_for(cell)), cell)


def variant_kernel(cell: Cell) -> "FittedKernel":
    from .variant_runs import FittedKernel

    kernels = kernels_of(f"variants.{cell.problem.name}")
    return FittedKernel(kernels.kernel(cell.point, cell.algorithm.name), cell)


def _obstacle_to_variants(cell: Cell) -> str:
    if cell.watched:
        return "does not watch steps beyond 2/L for divergence"
    if cell.algorithm.rule is SGD and cell.batch > LARGEST_KEPT_BATCH:
        return f"does not cover a --batch above {LARGEST_KEPT_BATCH}"
    return ""


def _executor(
    kernel: Callable[[Cell], "Kernel | TrialKernel | FittedKernel"],
    cost: Callable[[Cell], Cost],
    supports: set[str],
    is_offered: Callable[[Cell], object],
    obstacle: Callable[[Cell], str] = lambda cell: "",
) -> Executor:
    return Executor(
        name="its own kernel",
        supports=frozenset(supports),
        lacking=lambda cell: "" if is_offered(cell) else "it has no such kernel of its own",
        obstacle=obstacle,
        cost=cost,
        tasks=lambda cell, threads: _tasks(cell, kernel(cell), cost(cell), threads),
        lanes=lambda cell: kernel(cell).lanes,
    )


PLAIN = _executor(
    kernel_for, _tuned_cost, {"iterate"}, lambda cell: cell.problem.shortcuts.tuned_cost
)
VARIANTS = _executor(
    variant_kernel,
    variant_cost,
    {"iterate", "suffix", "batch", "sampling", "schedule"},
    lambda cell: cell.problem.shortcuts.variant_cost,
    _obstacle_to_variants,
)
# With no kernel for variants, the plain one can still take its samples in another order.
SHUFFLES = _executor(
    _reordered,
    variant_cost,
    {"iterate", "sampling"},
    lambda cell: cell.problem.shortcuts.tuned_cost and not cell.problem.shortcuts.variant_cost,
)
EXECUTORS = PLAIN, VARIANTS, SHUFFLES
