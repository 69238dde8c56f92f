"""The CUDA back end. It never falls back to the CPU."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np

from ...constructions import cuda
from ...constructions.core.definition import Cost, Pause, Vector
from ...constructions.cuda import availability
from ...constructions.cuda.card import H100
from ...errors import InputError
from ..cells import Cell
from . import tuned
from .executor import Backend, Executor
from .task import Task, spans

_TRIALS_PER_TASK = 2**22
# The card for which batches are cut. A cluster's client opens none, and each worker splits what
# its own card cannot hold.
_card = H100


def _no_kernel(cell: Cell) -> str:
    name = cell.problem.name
    if cell.problem.built_in and name in cuda.CONSTRUCTIONS:
        return ""
    return f"{name} has no CUDA kernel; those that have one are {', '.join(cuda.CONSTRUCTIONS)}"


def _footprint(cell: Cell) -> cuda.Footprint:
    estimate = import_module(f".{cell.problem.name}", cuda.__name__).footprint
    footprint: cuda.Footprint = estimate(cell.point, cell.algorithm.name)
    return footprint


def _cost(cell: Cell) -> Cost:
    memory = _footprint(cell).least_bytes
    return Cost(tuned.PLAIN.cost(cell).updates, memory)


def _trials_to_fill(cell: Cell) -> int:
    """Count the trials that fill the card, whatever T is. In a sum, the widest part decides."""
    return min(_card.trials_to_fill(_footprint(part)) for part in (cell.whole or cell).pieces)


def _open(cells: Sequence[Cell]) -> str:
    global _card
    usable, text = availability.status()
    if not usable:
        raise InputError(f"--backend cuda cannot run: {text}. Or use --backend cpu.")
    from ...constructions.cuda import device

    device.require(max(_footprint(cell).least_bytes for cell in cells))
    _card = device.card()
    return text


@np.errstate(over="ignore", invalid="ignore")  # a divergence is reported by its status
def _run(cell: Cell, trials: range, pause: Pause) -> Vector:
    from ...constructions.cuda.device import Job

    kernels = import_module(f".{cell.problem.name}.kernels", cuda.__name__)
    numbers = np.arange(trials.start, trials.stop, dtype=np.int64)
    last = cell.algorithm.iterate == "last"
    job = Job(cell.point, cell.algorithm.name, last, cell.data_key, cell.picks_key, numbers, pause)
    outcomes: Vector = kernels.simulate(job)
    return outcomes


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    for trials in spans(cell.numbers, _TRIALS_PER_TASK):
        yield Task(trials, partial(_run, cell, trials))


_KERNELS = Executor(
    name="the CUDA back end, which runs plain GD and SGD,",
    supports=frozenset({"iterate"}),
    lacking=_no_kernel,
    cost=_cost,
    tasks=_tasks,
    lanes=_trials_to_fill,
)
BACKEND = Backend(
    name="cuda",
    executors=(_KERNELS,),
    on_a_gpu=True,
    batch_trials=2**20,
    batch_work=2**36,  # a batch of short trials fills the card as many times as this allows
    largest_work=1e16,
    parallel=False,
    prepare=_open,
)
