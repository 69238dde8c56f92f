"""Run any construction and algorithm on whole vectors, with the general kernel or the sphere's."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...constructions.core.definition import Vector
from ...constructions.core.family import STANDARD, Family
from ...constructions.core.homogeneous import HOMOGENEOUS
from ..cells import ALGORITHM, METRIC, STABILITY, TRAJECTORY, Cell
from . import preflight, reference
from .executor import Executor
from .general_cost import trial_cost
from .runner import Runner
from .task import Task, shared_by_batches, tasks_of


def _runner(cell: Cell) -> Runner:
    """Return a runner for the cell's family of problems."""
    return _RUNNERS[cell.problem.family.name](cell)


def _general_runner(cell: Cell) -> Runner:
    from .general import GeneralRunner

    return GeneralRunner(cell)


def _sphere_runner(cell: Cell) -> Runner:
    from .sphere import SphereRunner

    return SphereRunner(cell)


_RUNNERS = {STANDARD.name: _general_runner, HOMOGENEOUS.name: _sphere_runner}


@np.errstate(all="ignore")
def every_output(cell: Cell) -> Vector:
    """Return all the output vectors of a small cell, indexed by trial and window."""
    runner, numbers = _runner(cell), range(cell.trials)
    return runner.outputs(numbers, runner.draw(numbers), lambda done: None).points


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    runner = shared_by_batches(cell, _runner)  # setting one up costs several trials
    return tasks_of(cell, runner.run, trial_cost(cell), threads)


def prepare(cells: Sequence[Cell], functions: Sequence[str] = ("gradient", "loss")) -> None:
    """Call and compile the user's code in these cells, so that a fault shows before any work."""
    tried = list(preflight.one_cell_per_plug_in(cells))
    if not tried and all(cell.problem.built_in for cell in cells):
        return
    from ...constructions.cpu.compile_errors import quietly
    from .general import first_step_of, verify_constructions

    verify_constructions(cells, functions)
    for cell in tried:
        rule = cell.algorithm.rule
        reference.try_plug_ins(_runner(cell) if rule.solves else reference.ReferenceRunner(cell))
        if rule.version and not rule.solves:
            with quietly():
                every_output(first_step_of(cell))


def _not_of_family(family: Family, cell: Cell) -> str:
    return "" if cell.problem.family is family else f"it is not a {family.name} problem"


_OF_BOTH = frozenset(
    {ALGORITHM, METRIC, STABILITY, TRAJECTORY, "hyper", "iterate", "batch", "sampling", "schedule"}
)
SPHERE = Executor(
    name="its kernel on the sphere",
    supports=_OF_BOTH | {"step_kind"},
    lacking=partial(_not_of_family, HOMOGENEOUS),
    cost=trial_cost,
    tasks=_tasks,
)
GENERAL = Executor(
    name="its compiled code",
    supports=_OF_BOTH | {"suffix", "momentum", "momentum_kind", "radius"},
    lacking=partial(_not_of_family, STANDARD),
    cost=trial_cost,
    tasks=_tasks,
)
