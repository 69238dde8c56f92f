"""Run cells on a pool of threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from ...constructions.core.definition import Vector
from ..backends.executor import Backend
from ..backends.growth import RECORD
from ..backends.preflight import LARGEST_MEMORY
from ..backends.task import Task
from ..cells import Cell
from .scouting import scout

PATIENCE = 0.25  # seconds
_QUEUED_PER_THREAD = 64
# A task's cell, trials and result, and whether it is that cell's last.
_Submitted: TypeAlias = tuple[Cell, range, Future[Vector], bool]


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _native_threads() -> ThreadpoolController:
    return ThreadpoolController()


def thread_count(cells: Iterable[Cell], backend: Backend, wanted: int | None) -> int:
    if not backend.parallel:
        return 1
    memory = max(backend.cost(cell).memory for cell in cells)
    return max(1, min(wanted or available_cores(), int(LARGEST_MEMORY // (memory + 1))))


def _shape(cell: Cell) -> tuple[int, ...]:
    outputs = [len(cell.checkpoints)] if cell.checkpoints else []
    return len(cell.numbers), *outputs, len(cell.measures) + (len(RECORD) if cell.watched else 0)


class Watch(NamedTuple):
    progress: Callable[[float], object] = lambda work: None  # gets each newly finished amount
    idle: Callable[[], object] = lambda: None  # is called in the caller's thread while it waits


def _result(future: Future[Vector], watch: Watch) -> Vector:
    while not future.done() and not wait([future], PATIENCE).done:
        watch.idle()
    return future.result()


def stream_cells(
    cells: Iterable[tuple[Cell, float]],
    backend: Backend,
    threads: int,
    sharers: int,
    watch: Watch,
    scouted: Sequence[Task] = (),
) -> Generator[tuple[Cell, Vector], None, None]:
    """Yield each cell with its trials' measures, in order.

    Each input cell comes with its weight in the progress bar, and is split for `sharers` threads.
    One thread first compiles the kernels of the `scouted` tasks.

    Results are gathered in the order of the tasks, never of their finishing, so they do not depend
    on the threads.
    """
    stop, reporting = threading.Event(), threading.Lock()

    def run(task: Task, weight: float) -> Vector:
        reported = 0.0

        def pause(done: float) -> None:
            nonlocal reported
            if stop.is_set():
                raise CancelledError
            if done > reported:
                with reporting:
                    watch.progress(weight * (done - reported))
                reported = done

        rows = task.run(pause)
        pause(1.0)
        return rows

    def submissions() -> Iterator[_Submitted]:
        for cell, weight in cells:
            tasks = backend.tasks(cell, sharers)
            for task, following in pairwise(chain(tasks, [None])):
                assert task
                share = len(task.trials) * task.share / len(cell.numbers)
                yield cell, task.trials, pool.submit(run, task, weight * share), following is None

    def in_order() -> Iterator[_Submitted]:
        queued: deque[_Submitted] = deque()
        for submitted in submissions():
            queued.append(submitted)
            while queued and (len(queued) > _QUEUED_PER_THREAD * threads or queued[0][2].done()):
                yield queued.popleft()
        yield from queued

    # BLAS's own threads would spin on the cores that the pool needs.
    pool, limited = ThreadPoolExecutor(threads), _native_threads().limit(limits=1, user_api="blas")
    try:
        if scouted:
            pool.submit(scout, scouted, stop)
        outcomes = None
        for cell, trials, future, last in in_order():
            outcomes = np.zeros(_shape(cell)) if outcomes is None else outcomes
            rows = _result(future, watch)
            with np.errstate(over="ignore", invalid="ignore"):
                outcomes[trials.start - cell.first : trials.stop - cell.first] += rows
            if last:
                yield cell, outcomes
                outcomes = None
    finally:
        stop.set()
        # A thread that is compiling cannot be stopped, and Ctrl-C must not wait for it.
        pool.shutdown(wait=False, cancel_futures=True)
        limited.restore_original_limits()
