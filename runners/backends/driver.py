"""Run GD and SGD on a built-in's sparse form, under any variant. cuda.py runs it on a GPU."""

from collections.abc import Callable, Iterator
from functools import partial

from ...constructions.core.definition import Cost, Pause, Vector
from ..cells import METRIC, STABILITY, TRAJECTORY, Cell
from .driver_cost import LanePlan
from .executor import Executor
from .short_runs import LONGEST_SHORT_RUN
from .task import Task, blocks, spans, tasks_of

_BLOCK_WORK, _BLOCK_BYTES = 2**24, 2**23
# A step of a block should take this many updates, as making its row of the table takes some.
_LEAST_STEP_WORK, _MOST_LANES_FOR_THAT = 512, 64
# A projection is applied as a move. It loses about as many digits as a step has beyond the radius.
_LARGEST_STEP_OVER_RADIUS = 1e4

_VARIANTS = frozenset(
    {"iterate", "suffix", "batch", "sampling", "schedule", "momentum", "momentum_kind", "radius"}
)


def _would_lose_digits(cell: Cell) -> str:
    if not cell.algorithm.radius:
        return ""
    smoothness = cell.problem.stated("smoothness", cell.point) or 0.0
    if cell.largest_step * (1 / cell.radius + smoothness) <= _LARGEST_STEP_OVER_RADIUS:
        return ""
    return f"does not cover a step of over {_LARGEST_STEP_OVER_RADIUS:g} times the --radius"


def _obstacle_to_risks(cell: Cell) -> str:
    if cell.watched and cell.point.steps <= LONGEST_SHORT_RUN:
        return f"does not look for divergence in {LONGEST_SHORT_RUN} steps or fewer"
    return _would_lose_digits(cell)


def _lacking(cell: Cell) -> str:
    return "" if cell.problem.shortcuts.sparse_form else f"{cell.problem.name} has no sparse form"


# The two ways to use the driver, each of which needs a device's `cost`, `tasks` and `lanes`.
# In the first the sparse form draws and scores, so that no whole vector is ever formed.
for_risks: Callable[..., Executor] = partial(
    Executor,
    name="the driver's sparse scoring",
    supports=_VARIANTS,
    lacking=_lacking,
    obstacle=_obstacle_to_risks,
)
for_outputs: Callable[..., Executor] = partial(
    Executor,
    name="the driver, which runs GD and SGD,",
    supports=_VARIANTS | {METRIC, STABILITY, TRAJECTORY},
    lacking=_lacking,
    obstacle=_would_lose_digits,
)


def _least_lanes(plan: LanePlan) -> int:
    wanted = min(_MOST_LANES_FOR_THAT, _LEAST_STEP_WORK / plan.step_work)
    return max(1, int(min(wanted, _BLOCK_BYTES / plan.lane_bytes)))


def _block_lanes(plan: LanePlan) -> int:
    """Return the lanes in a task. A trial's risk is summed by task, so threads have no say here."""
    fitting = min(_BLOCK_WORK / plan.lane_work, _BLOCK_BYTES / plan.lane_bytes)
    lanes = max(_least_lanes(plan), int(fitting))
    return max(lanes, plan.copies) if plan.couples_copies else lanes


def _cost(cell: Cell) -> Cost:
    plan = LanePlan(cell)
    return Cost(plan.trial_work, _block_lanes(plan) * plan.lane_bytes + plan.table_bytes)


def _run(plan: LanePlan, trials: range, copies: range, pause: Pause) -> Vector:
    from ...constructions.driver.cpu import CpuRuns
    from .driver_runs import Device, final_risks

    lanes = len(trials) * len(copies)
    return final_risks(plan, trials, copies, Device("cpu", CpuRuns, lanes, lanes), pause)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    plan = LanePlan(cell)
    lanes = _block_lanes(plan)
    trials_per_task = min(max(1, lanes // plan.copies), -(-len(cell.numbers) // threads))
    for trials in spans(cell.numbers, trials_per_task):
        for copies in blocks(plan.copies, lanes):
            yield Task(trials, partial(_run, plan, trials, copies), len(copies) / plan.copies)


def _trials_together(cell: Cell) -> int:
    plan = LanePlan(cell)
    return max(1, _least_lanes(plan) // plan.copies)


def _output_tasks(cell: Cell, threads: int) -> Iterator[Task]:
    from ...constructions.driver.cpu import CpuRuns
    from .driver_runs import SparseRunner

    run, cost = SparseRunner(cell, CpuRuns).run, LanePlan(cell).literal_cost
    return tasks_of(cell, run, cost, threads, _trials_together(cell))


RISKS = for_risks(cost=_cost, tasks=_tasks, lanes=_trials_together)
OUTPUTS = for_outputs(
    cost=lambda cell: LanePlan(cell).literal_cost, tasks=_output_tasks, lanes=_trials_together
)
