"""An executor is one way to run a cell. A back end tries its executors in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...constructions.core.definition import Cost
from ...errors import InputError
from ..cells import ALGORITHM, STABILITY, TRAJECTORY, Cell
from .task import Task


def _in_words(setting: str, cell: Cell) -> str:
    named = {ALGORITHM: cell.algorithm.name, STABILITY: "stability", TRAJECTORY: "trajectories"}
    return named.get(setting, "--" + setting.replace("_", "-"))


@dataclass(frozen=True, kw_only=True)
class Executor:
    name: str  # the subject of a sentence, such as "its reduced form"
    # The `Cell.settings` that it obeys. It gets no cell with any other, so none is ever ignored.
    supports: frozenset[str]
    # If the construction does not have this executor at all, a clause that says so.
    lacking: Callable[[Cell], str] = lambda cell: ""
    # Any other reason why it cannot run the cell, worded to follow `name`.
    obstacle: Callable[[Cell], str] = lambda cell: ""
    # Must answer without importing Numba: cells are checked against the limits before any work.
    cost: Callable[[Cell], Cost]
    # Splits a cell for a number of threads. The split must not change any trial's result.
    tasks: Callable[[Cell, int], Iterator[Task]]
    # The number of trials that are stepped side by side, and so are best kept together.
    lanes: Callable[[Cell], int] = lambda cell: 1

    def unsupported(self, cell: Cell) -> str:
        """Return why this cannot run the cell, or nothing if it can."""
        if reason := self.lacking(cell):
            return reason
        if others := [each for each in cell.settings if each not in self.supports]:
            return f"{self.name} does not cover {_in_words(others[0], cell)}"
        return (reason := self.obstacle(cell)) and f"{self.name} {reason}"

    def accepts(self, cell: Cell) -> bool:
        return not self.unsupported(cell)


@dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    executors: tuple[Executor, ...]  # the fastest first
    largest_work: float  # updates in one cell: about a day on one core
    parallel: bool
    on_a_gpu: bool = False
    only_algorithm: str = ""  # if it runs just one, which is then the default
    method: str = ""  # what a caption must say of it
    otherwise: str = "Use --backend cpu."  # advice for a cell that it cannot run
    faster: Callable[[Cell], str] = lambda cell: ""  # advice for one that is too large for it
    # These cap a batch, which is the most work that each thread loses if the process is killed.
    # `batch_work` gives way to `lanes`: however long the trials, a batch holds that many.
    batch_trials: int = 2**14
    batch_work: float = 2**26
    # Raises InputError if these cells cannot run. It names the device, if that is not the CPU.
    prepare: Callable[[Sequence[Cell]], str | None]

    def executor_for(self, cell: Cell) -> Executor:
        """Return the first executor that accepts the cell, or raise InputError.

        The reason is that of the last executor that the construction has, which covers the most.
        """
        for executor in self.executors:
            if executor.accepts(cell):
                return executor
        if not (offered := [each for each in self.executors if not each.lacking(cell)]):
            raise InputError(f"{self.executors[-1].lacking(cell)}. {self.otherwise}")
        reason = offered[-1].unsupported(cell)
        raise InputError(f"{cell.problem.name} cannot run here: {reason}. {self.otherwise}")

    def executors_before(self, cell: Cell) -> tuple[Executor, ...]:
        """Return the executors that are preferred to the one that runs this cell."""
        return self.executors[: self.executors.index(self.executor_for(cell))]

    def why_not_faster(self, cell: Cell) -> str:
        """Say what keeps a cell from the next faster executor of its construction, if any."""
        faster = self.executors_before(cell)
        reasons = (each.unsupported(cell) for each in reversed(faster) if not each.lacking(cell))
        return next(reasons, "")

    def cost(self, cell: Cell) -> Cost:
        return self.executor_for(cell).cost(cell)

    def tasks(self, cell: Cell, threads: int) -> Iterator[Task]:
        return self.executor_for(cell).tasks(cell, threads)

    def lanes(self, cell: Cell) -> int:
        return self.executor_for(cell).lanes(cell)
