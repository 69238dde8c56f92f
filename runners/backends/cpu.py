"""The CPU back end: serial kernels that release the GIL, for a thread pool to run.

Numba's own threading layers abort after a fork or when two threads enter them; a pool does not.
"""

import importlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from ... import constructions
from ...constructions.core.definition import Cost, Pause, Trials, Vector
from ...constructions.core.streams import DATA, PICKS
from ..cells import Cell
from . import preflight, reduced, reference
from .general_cost import CALL_WORK, trial_cost
from .runner import Runner
from .task import Backend, Task, blocks, spans
from .variant_cost import has_variant_kernel, variant_cost

if TYPE_CHECKING:
    from ...constructions.cpu.kernel import Kernel, TrialKernel
    from .variant_runs import FittedKernel

# Updates per task: enough to hide Python's overhead, few enough to balance the cores' load.
_TASK_WORK = 2**23
_TASK_MEMORY = 2**22
# Watching for growth stops a task some twenty times, so a task of few trials is made larger.
_WATCHED_TASKS, _TRIALS_TO_BURY_A_WATCH = 4, 256
# Ctrl-C and the progress bar wait for no more than one compiled call.
_STEPS_PER_CALL = 2**21
_WORK_PER_CALL = 2**28
_SCORING_WORK = 4000  # of one output, in Python


@cache
def kernels_of(name: str) -> ModuleType:
    return importlib.import_module(f".cpu.{name}", constructions.__name__)


def kernel_for(cell: Cell) -> "Kernel | TrialKernel":
    kernel: Kernel | TrialKernel = kernels_of(cell.problem.name).kernel(
        cell.point, cell.algorithm.name
    )
    return kernel


def _own_kernel(cell: Cell) -> "Kernel | TrialKernel | FittedKernel | None":
    """Return the kernel that was written for this cell's construction, if one can run the cell."""
    if not has_variant_kernel(cell):
        return kernel_for(cell) if cell.tuned else None
    from .variant_runs import FittedKernel

    if cell.problem.shortcuts.variant_cost:
        kernel = kernels_of(f"variants.{cell.problem.name}").kernel(cell.point, cell.algorithm.name)
    else:
        kernel = kernels_of("variants.adapters").reordered(kernel_for(cell))
    return FittedKernel(kernel, cell)


def _cost(cell: Cell) -> Cost:
    if form := reduced.reduced_form_of(cell):
        updates, memory = form.cost(reduced.run_of(cell))
        return Cost(updates + _SCORING_WORK * len(cell.windows), memory + 1024 * len(cell.windows))
    if cell.tuned and (tuned_cost := cell.problem.shortcuts.tuned_cost):
        return tuned_cost(cell.point, cell.algorithm.name)
    return variant_cost(cell) if has_variant_kernel(cell) else trial_cost(cell)


def _step(
    cell: Cell, kernel: "Kernel | FittedKernel", trials: Trials, parts: range, pause: Pause
) -> Vector:
    p = cell.point
    state, out = kernel.allocate(p), np.zeros((len(trials), 2))
    last = cell.algorithm.iterate == "last"
    keys, step_work = (
        (cell.data_key, cell.picks_key),
        _cost(cell).updates / p.steps / kernel.parts(p),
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
    cell: Cell, kernel: "Kernel | FittedKernel", trials: range, parts: range, pause: Pause
) -> Vector:
    numbers = np.arange(trials.start, trials.stop, dtype=np.int64)
    out = np.zeros((len(trials), 2))
    if kernel.moving:
        moving = kernel.moving(cell.point, cell.data_key, numbers, pause)
    else:
        moving = np.ones(len(trials), dtype=np.bool_)
    stepped = numbers[moving][: 1 if kernel.same_path else None]
    out[moving] = _step(cell, kernel, stepped, parts, pause)
    return out


def _run_each(cell: Cell, kernel: "TrialKernel", trials: range, pause: Pause) -> Vector:
    last = cell.algorithm.iterate == "last"
    return np.array([kernel.run(cell.point, k, last, pause) for k in cell.keys_of(trials, DATA)])


def _run_reduced(cell: Cell, trials: range, pause: Pause) -> Vector:
    keys = (cell.keys_of(trials, purpose) for purpose in (DATA, PICKS))
    found = kernels_of(cell.problem.name).reduced(reduced.run_of(cell), *keys, pause)
    return reduced.rows_of(cell, found)


def _tuned_tasks(
    cell: Cell, kernel: "Kernel | TrialKernel | FittedKernel", threads: int
) -> Iterator[Task]:
    from ...constructions.cpu.kernel import TrialKernel

    cost = _cost(cell)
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
            yield Task(trials, partial(_run, cell, kernel, trials, some), len(some) / parts)


def _runner(cell: Cell) -> Runner:
    from .general import GeneralRunner
    from .sphere import SphereRunner

    return SphereRunner(cell) if cell.problem.sphere else GeneralRunner(cell)


@lru_cache(maxsize=1)  # a cell's batches come one after another
def _runners_from(origin: object) -> dict[object, Runner]:
    return {}


def _shared_runner(cell: Cell) -> Runner:
    """Return one runner for all of a cell's batches, since setting one up costs several trials."""
    runners = {} if cell.origin is None else _runners_from(cell.origin)
    if (run := (cell.problem, cell.index, cell.algorithm.iterate)) not in runners:
        runners[run] = _runner(cell)
    return runners[run]


@np.errstate(all="ignore")
def every_output(cell: Cell) -> Vector:
    """Return all the output vectors of a small cell, indexed by trial and window."""
    runner, numbers = _runner(cell), range(cell.trials)
    return runner.outputs(numbers, runner.draw(numbers), lambda done: None).points


def tasks_of(
    cell: Cell, run: Callable[[range, Pause], Vector], cost: Cost, threads: int
) -> Iterator[Task]:
    """Split a cell into tasks for a function that runs whole trials."""
    fitting = min(cell.runs * CALL_WORK / cost.updates, _TASK_MEMORY / cost.memory)
    if cell.watched:
        fitting = max(fitting, min(_WATCHED_TASKS * fitting, _TRIALS_TO_BURY_A_WATCH))
    most = max(1, int(fitting))
    for trials in spans(cell.numbers, min(most, -(-len(cell.numbers) // threads))):
        yield Task(trials, partial(run, trials))


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    if reduced.reduced_form_of(cell):
        return tasks_of(cell, partial(_run_reduced, cell), _cost(cell), threads)
    if kernel := _own_kernel(cell):
        return _tuned_tasks(cell, kernel, threads)
    return tasks_of(cell, _shared_runner(cell).run, trial_cost(cell), threads)


def _prepare(cells: Sequence[Cell]) -> None:
    dense = [cell for cell in cells if not reduced.reduced_form_of(cell)]
    tried = list(preflight.one_cell_per_plug_in(dense))
    if not tried and all(cell.problem.built_in for cell in cells):
        return
    from ...constructions.cpu.compile_errors import quietly
    from .general import first_step_of, verify_constructions

    verify_constructions(cells)
    for cell in tried:
        rule = cell.algorithm.rule
        reference.try_plug_ins(_runner(cell) if rule.solves else reference.ReferenceRunner(cell))
        if rule.version and not rule.solves:
            with quietly():
                every_output(first_step_of(cell))


BACKEND = Backend(
    name="cpu",
    lanes=lambda cell: kernel.lanes if (kernel := _own_kernel(cell)) else 1,
    cost=_cost,
    largest_work=1e14,
    tasks=_tasks,
    parallel=True,
    prepare=_prepare,
)
