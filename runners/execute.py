"""Run cells on a pool of threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from itertools import groupby

import numpy as np
from threadpoolctl import ThreadpoolController

from ..constructions.definition import Vector
from .backends.preflight import LARGEST_MEMORY
from .backends.task import Backend, Task
from .cells import Cell

_QUEUED_PER_THREAD = 64


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _native_threads() -> ThreadpoolController:
    return ThreadpoolController()


def _thread_count(cells: Sequence[Cell], backend: Backend, wanted: int | None) -> int:
    if not backend.parallel:
        return 1
    memory = max(backend.cost(cell).memory for cell in cells)
    return max(1, min(wanted or available_cores(), int(LARGEST_MEMORY // (memory + 1))))


def _shape(cell: Cell) -> tuple[int, ...]:
    return cell.trials, *[len(cell.checkpoints)] * bool(cell.checkpoints), len(cell.measures)


def run_cells(
    cells: Sequence[Cell],
    backend: Backend,
    threads: int | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> Generator[tuple[Cell, Vector], None, None]:
    """Yield each cell with what `Scorer` gives for each of its trials, in order.

    `progress` gets each newly finished share of the whole. Results are gathered in the order of
    the tasks, never of their finishing, so they do not depend on the threads.
    """
    threads = _thread_count(cells, backend, threads)
    whole = sum(backend.cost(cell).updates * cell.trials for cell in cells)
    stop, reporting = threading.Event(), threading.Lock()

    def run(task: Task, weight: float) -> Vector:
        reported = 0.0

        def pause(done: float) -> None:
            nonlocal reported
            if stop.is_set():
                raise CancelledError
            if done > reported:
                with reporting:
                    progress(weight * (done - reported))
                reported = done

        rows = task.run(pause)
        pause(1.0)
        return rows

    def submissions() -> Iterator[tuple[int, range, Future[Vector]]]:
        for number, cell in enumerate(cells):
            per_trial = backend.cost(cell).updates / whole
            for task in backend.tasks(cell, threads):
                weight = per_trial * len(task.trials) * task.share
                yield number, task.trials, pool.submit(run, task, weight)

    def in_order() -> Iterator[tuple[int, range, Future[Vector]]]:
        queued: deque[tuple[int, range, Future[Vector]]] = deque()
        for submitted in submissions():
            queued.append(submitted)
            if len(queued) > _QUEUED_PER_THREAD * threads:
                yield queued.popleft()
        yield from queued

    # The library's own threads would spin on the cores that the pool needs.
    pool, limited = ThreadPoolExecutor(threads), _native_threads().limit(limits=1, user_api="blas")
    try:
        for number, pieces in groupby(in_order(), key=lambda piece: piece[0]):
            outcomes = np.zeros(_shape(cells[number]))
            for _, trials, future in pieces:
                with np.errstate(over="ignore", invalid="ignore"):
                    outcomes[trials.start : trials.stop] += future.result()
            yield cells[number], outcomes
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        limited.restore_original_limits()
