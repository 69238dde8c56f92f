"""Let one thread compile the kernels of later cells, while the others run the earlier ones.

Tasks run in order. So without a scout all the threads reach each new kernel together, and wait.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Event

from ..backends import tuned
from ..backends.executor import Backend
from ..backends.task import Task
from ..cells import Cell

_scouted: set[tuple[object, ...]] = set()


def _kind(cell: Cell) -> tuple[object, ...]:
    """Return what may decide a cell's tuned kernel. A wrong guess costs only time."""
    choices = (value for _, value in cell.point.params if isinstance(value, str))
    return cell.problem.name, cell.algorithm.name, *choices


def first_tasks(cells: Iterable[Cell], backend: Backend) -> list[Task]:
    """Return a task for each kind of tuned cell that is new to this process, if several are."""
    new = []
    for cell in cells:
        if backend.executor_for(cell) is tuned.EXECUTOR and (kind := _kind(cell)) not in _scouted:
            _scouted.add(kind)
            new.append(cell)
    return [next(backend.tasks(cell, cell.trials)) for cell in new] if len(new) > 1 else []


def _give_up(done: float) -> None:
    raise CancelledError


def scout(tasks: Sequence[Task], stop: Event) -> None:
    """Run each task up to its first pause. Results and errors are left to the cell's own tasks."""
    for task in tasks:
        if not stop.is_set():
            with suppress(Exception):
                task.run(_give_up)
