"""Run GD and SGD on a sparse form, under any variant. cuda.py runs it on a GPU."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...constructions.core.definition import Cost, Pause, Vector
from ..cells import METRIC, STABILITY, TRAJECTORY, Cell
from ..core.measures import GRADIENT_NORM
from . import dense
from .driver_cost import LanePlan
from .executor import Executor
from .runner import Runner
from .scoring import needs_whole_output
from .task import Task, blocks, shared_by_batches, spans, tasks_of

if TYPE_CHECKING:
    from ...constructions.driver.runs import Runs

_BLOCK_WORK, _BLOCK_BYTES = 2**24, 2**23
# A step of a block should take this many updates, as making its row of the table takes some.
_LEAST_STEP_WORK, _MOST_LANES_FOR_THAT = 512, 64
# A projection is applied as a move. It loses about as many digits as a step has beyond the radius.
_LARGEST_STEP_OVER_RADIUS = 1e4

_VARIANTS = frozenset(
    {"iterate", "suffix", "batch", "sampling", "schedule", "momentum", "momentum_kind", "radius"}
)


def _would_lose_digits(cell: Cell) -> str:
    if not cell.steps_can_leave_ball:
        return ""
    smoothness = cell.problem.stated("smoothness", cell.point) or 0.0
    if cell.largest_step * (1 / cell.radius + smoothness) <= _LARGEST_STEP_OVER_RADIUS:
        return ""
    return f"does not cover a step of over {_LARGEST_STEP_OVER_RADIUS:g} times the --radius"


def _cannot_score(cell: Cell) -> str:
    has_gradient = LanePlan(cell).form.squared_risk_gradient
    return needs_whole_output(cell, *[GRADIENT_NORM] if has_gradient else [])


def _no_form(cell: Cell) -> str:
    return "" if cell.problem.shortcuts.sparse_form else f"{cell.problem.name} has no sparse form"


def no_whole_form(cell: Cell) -> str:
    problem = cell.problem
    has_one = problem.shortcuts.whole_sparse_form
    return "" if has_one else f"{problem.name} has no sparse form of its whole iterate"


def _nothing_to_step(cell: Cell) -> str:
    is_users = len(cell.problem.parts) == 1 and cell.problem.construction.sparse_gradient
    return "" if is_users else no_whole_form(cell)


# The two ways to use the driver, each of which needs a device's `cost`, `tasks` and `lanes`.
# In the first the sparse form draws and scores, so that no whole vector is ever formed.
for_risks: Callable[..., Executor] = partial(
    Executor,
    name="its sparse form",
    supports=_VARIANTS | {METRIC, TRAJECTORY},
    lacking=_no_form,
    obstacle=lambda cell: _cannot_score(cell) or _would_lose_digits(cell),
)
for_outputs: Callable[..., Executor] = partial(
    Executor,
    name="its sparse form for GD and SGD",
    supports=_VARIANTS | {METRIC, STABILITY, TRAJECTORY},
    lacking=_nothing_to_step,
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
    return Cost(plan.trial_work, _block_lanes(plan) * plan.lane_bytes + plan.shared_bytes)


def cpu_runs() -> "type[Runs]":
    from ...constructions.driver.cpu import CpuRuns

    return CpuRuns


def _run(plan: LanePlan, trials: range, copies: range, pause: Pause) -> Vector:
    from .driver_risks import Device, risks_of_trials

    lanes = len(trials) * len(copies)
    return risks_of_trials(plan, trials, copies, Device("cpu", cpu_runs(), lanes, lanes), pause)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    plan = shared_by_batches(cell, LanePlan)
    lanes = _block_lanes(plan)
    trials_per_task = min(max(1, lanes // plan.copies), -(-len(cell.numbers) // threads))
    for trials in spans(cell.numbers, trials_per_task):
        for copies in blocks(plan.copies, lanes):
            yield Task(trials, partial(_run, plan, trials, copies), len(copies) / plan.copies)


def _trials_together(cell: Cell) -> int:
    plan = LanePlan(cell)
    return max(1, _least_lanes(plan) // plan.copies)


def _runner(cell: Cell) -> Runner:
    from .users_sparse import runner_of

    return runner_of(cell, cpu_runs())


def prepare(cells: Sequence[Cell], runs_type: Callable[[], "type[Runs]"]) -> None:
    """Try the user's code in cells that the driver runs, so that a fault shows before any work."""
    if users := [cell for cell in cells if not cell.problem.built_in]:
        from .users_sparse import verify

        verify(users, runs_type())
    dense.prepare(cells, functions=("loss",))


def _output_tasks(cell: Cell, threads: int) -> Iterator[Task]:
    run, cost = shared_by_batches(cell, _runner).run, LanePlan(cell).literal_cost
    return tasks_of(cell, run, cost, threads, _trials_together(cell))


RISKS = for_risks(cost=_cost, tasks=_tasks, lanes=_trials_together)
OUTPUTS = for_outputs(
    cost=lambda cell: LanePlan(cell).literal_cost, tasks=_output_tasks, lanes=_trials_together
)
