"""The CUDA back end. It never falls back to the CPU."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np

from ...constructions import cuda
from ...constructions.core.definition import Cost, Pause, Vector
from ...constructions.cuda import availability
from ...errors import InputError
from ..cells import Cell
from . import cpu
from .task import Backend, Task, spans

_TRIALS_PER_TASK = 2**22


def _least_bytes(cell: Cell) -> int:
    name = cell.problem.name
    if not cell.problem.built_in or name not in cuda.CONSTRUCTIONS:
        raise InputError(
            f"{name} has no CUDA kernel; those that have one are {', '.join(cuda.CONSTRUCTIONS)}. "
            "Use --backend cpu."
        )
    if cell.coupled:
        raise InputError("coupled runs are made on the CPU. Use --backend cpu.")
    if not cell.tuned:
        raise InputError(
            "the CUDA kernels run plain GD and SGD, with the average or the last iterate. For "
            "other variants, use --backend cpu."
        )
    estimate = import_module(f".{name}", cuda.__name__).memory
    memory: cuda.Memory = estimate(cell.point, cell.algorithm.name)
    return memory.least_bytes


def _cost(cell: Cell) -> Cost:
    memory = _least_bytes(cell)
    return Cost(cpu.BACKEND.cost(cell).updates, memory)


def _open(cells: Sequence[Cell]) -> str:
    usable, text = availability.status()
    if not usable:
        raise InputError(f"--backend cuda cannot run: {text}. Or use --backend cpu.")
    from ...constructions.cuda import device

    device.require(max(map(_least_bytes, cells)))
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


BACKEND = Backend(
    name="cuda",
    batch_trials=2**20,
    batch_work=2**36,
    cost=_cost,
    largest_work=1e16,
    tasks=_tasks,
    parallel=False,
    prepare=_open,
)
