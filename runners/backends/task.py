"""The tasks into which an executor splits a cell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from ...constructions.core.definition import Cost, Pause, Vector
from ..cells import Cell

_Shared = TypeVar("_Shared")

CALL_WORK = 2**24  # Ctrl-C and the progress bar wait for no more than one compiled call
_TASK_MEMORY = 2**22
# Watching for growth stops a task some twenty times, so a task of few trials is made larger.
_MOST_ENLARGEMENT, _MIN_TRIALS_PER_WATCHED_TASK = 4, 256


@dataclass(frozen=True)
class Task:
    """A piece of a cell that gives each trial's measures. The pieces of one trial add up."""

    trials: range
    run: Callable[[Pause], Vector]
    share: float = 1.0  # the fraction of each of those trials that this task computes


def spans(numbers: range, size: int) -> Iterator[range]:
    return (numbers[first : first + size] for first in range(0, len(numbers), size))


def blocks(count: int, size: int) -> Iterator[range]:
    return spans(range(count), size)


def part_of(pause: Pause, done: float, share: float) -> Pause:
    """Return the `pause` of a piece of work that takes its task from `done` to `done + share`."""
    return lambda own: pause(done + share * own)


@lru_cache(maxsize=1)  # a cell's batches come one after another
def _shared_from(origin: object) -> dict[object, Any]:
    return {}


def shared_by_batches(cell: Cell, make: Callable[[Cell], _Shared]) -> _Shared:
    """Return `make(cell)`, which is made once for all the batches of the cell in one run."""
    shared = {} if cell.origin is None else _shared_from(cell.origin)
    if (key := (make, cell.problem, cell.index, cell.algorithm.iterate)) not in shared:
        shared[key] = make(cell)
    found: _Shared = shared[key]
    return found


def tasks_of(
    cell: Cell, run: Callable[[range, Pause], Vector], cost: Cost, threads: int, least: int = 1
) -> Iterator[Task]:
    """Split a cell into tasks for a function that runs whole trials, best `least` at a time."""
    fitting = min(max(least, cell.runs * CALL_WORK / cost.updates), _TASK_MEMORY / cost.memory)
    if cell.watched:
        fitting = max(fitting, min(_MOST_ENLARGEMENT * fitting, _MIN_TRIALS_PER_WATCHED_TASK))
    most = max(1, int(fitting))
    for trials in spans(cell.numbers, min(most, -(-len(cell.numbers) // threads))):
        yield Task(trials, partial(run, trials))
