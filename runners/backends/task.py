"""The interface of a back end, and the tasks into which it splits a cell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...constructions.core.definition import Cost, Pause, Vector
from ..cells import Cell


@dataclass(frozen=True)
class Task:
    """A piece of a cell that gives (excess risk, gap) per trial. The pieces of one trial add up."""

    trials: range
    run: Callable[[Pause], Vector]
    share: float = 1.0  # the fraction of each of those trials that this task computes


@dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    # Must answer without importing Numba: cells are checked against the limits before any work.
    cost: Callable[[Cell], Cost]
    largest_work: float  # updates in one cell: about a day on one core
    # Splits a cell for a number of threads. The split must not change any trial's result.
    tasks: Callable[[Cell, int], Iterator[Task]]
    parallel: bool
    only_algorithm: str = ""  # if it runs just one, which is then the default
    # The number of trials that are stepped side by side, and so are best kept together.
    lanes: Callable[[Cell], int] = lambda cell: 1
    # These cap a batch, which is the most work that each thread loses if the process is killed.
    # `batch_work` gives way to `lanes`: however long the trials, a batch holds that many.
    batch_trials: int = 2**14
    batch_work: float = 2**26
    # Raises InputError if these cells cannot run. It names the device, if that is not the CPU.
    prepare: Callable[[Sequence[Cell]], str | None]


def spans(numbers: range, size: int) -> Iterator[range]:
    return (numbers[first : first + size] for first in range(0, len(numbers), size))


def blocks(count: int, size: int) -> Iterator[range]:
    return spans(range(count), size)
