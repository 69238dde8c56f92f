"""Run a small job on a user's construction in Python, which ends before compiling it would."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...constructions.core.definition import Pause, Vector
from ...errors import InputError
from ..cells import Cell
from . import cpu, preflight, reference
from .executor import Backend
from .task import Task, shared_by_batches

LONGEST_SECONDS = 1.0  # loading the compiler takes about this long, and compiling twice as long
_SECONDS_A_TRIAL, _SECONDS_A_STEP, _SECONDS_A_CALL = 1e-3, 1.5e-5, 1e-5
_SECONDS_A_NUMBER = 1e-7  # in case the user's function loops over the coordinates


def _compile(cell: Cell) -> None:
    cpu.BACKEND.prepare([cell])


def _run(cell: Cell, task: Task, pause: Pause) -> Vector:
    """Run a task in Python, or compiled if Python raises where that gives an infinity or NaN."""
    try:
        return task.run(pause)
    except InputError as error:
        if not isinstance(error.__cause__, ArithmeticError | ValueError):
            raise
    shared_by_batches(cell, _compile)
    [compiled] = cpu.BACKEND.tasks(replace(cell, first=task.trials[0], trials=task.trials.stop), 1)
    return compiled.run(pause)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    for task in reference.LITERAL.tasks(cell, threads):
        yield Task(task.trials, partial(_run, cell, task))


# It draws what the CPU's kernels draw, so its trials are theirs to round-off.
_IN_PYTHON = replace(
    reference.BACKEND, name=cpu.BACKEND.name, executors=(replace(reference.LITERAL, tasks=_tasks),)
)


def _seconds(cell: Cell) -> float:
    p, steps = cell.point, cell.runs * cell.point.steps
    calls = steps * cell.batch + p.n + 2 * cell.tested
    a_call = _SECONDS_A_CALL + _SECONDS_A_NUMBER * sum(preflight.size_of(cell))
    return cell.trials * (_SECONDS_A_TRIAL + steps * _SECONDS_A_STEP + calls * a_call)


def quickest_for(pieces: Sequence[Cell]) -> Backend:
    """Return the CPU's back end, or Python in its name if that would finish these cells first."""
    # A built-in's kernels are compiled once for good, and a solver's work cannot be foreseen.
    suits = not any(cell.problem.built_in or cell.algorithm.rule.solves for cell in pieces)
    return _IN_PYTHON if suits and sum(map(_seconds, pieces)) < LONGEST_SECONDS else cpu.BACKEND
