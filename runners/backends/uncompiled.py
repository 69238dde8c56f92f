"""Run a small job in Python, if compiling would take longer or does not succeed."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...constructions.core.definition import Pause, Vector
from ...errors import InputError, NotCompiled
from ..cells import Cell
from . import cpu, preflight, reduced, reference
from .executor import Backend
from .task import Task, shared_by_batches

LONGEST_SECONDS = 1.0  # loading the compiler takes about this long, and compiling twice as long
_LONGER_IF_IT_MUST = 60  # times that, for code that does not compile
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


def _fits_within(seconds: float, pieces: Sequence[Cell]) -> bool:
    # A solver's work cannot be foreseen, and a reduced form draws other numbers than Python does.
    if any(c.algorithm.rule.solves or reduced.EXECUTOR.accepts(c) for c in pieces):
        return False
    return sum(map(_seconds, pieces)) < seconds


def quickest_for(pieces: Sequence[Cell]) -> Backend:
    """Return the CPU's back end, or Python in its name if that would finish these cells first."""
    is_users = not any(cell.problem.built_in for cell in pieces)  # a built-in compiles only once
    return _IN_PYTHON if is_users and _fits_within(LONGEST_SECONDS, pieces) else cpu.BACKEND


def instead_of_compiling(pieces: Sequence[Cell], error: NotCompiled) -> Backend:
    """Return Python for cells whose code does not compile, or raise the error if too slow."""
    if not _fits_within(_LONGER_IF_IT_MUST * LONGEST_SECONDS, pieces):
        raise error
    print(f"{error}\nThis job is small enough, so it runs uncompiled.", file=sys.stderr)
    _IN_PYTHON.prepare(pieces)
    return _IN_PYTHON
