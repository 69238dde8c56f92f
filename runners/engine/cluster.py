"""Run batches on dask.distributed. Workers need scolab, and none of the user's files."""

import hashlib
import logging
import pickle
import platform
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

from ... import __version__
from ...constructions.core.definition import Vector
from ...constructions.user_code.importing import provide
from ...errors import InputError
from ...loaded_code import code_digest
from ..backends import BACKENDS
from ..backends.executor import Backend
from ..cells import Cell, pieces_of
from .batches import Batch, run_batches
from .local_cluster import local_cluster
from .shipping import packed
from .threads import PATIENCE, Watch

# An adaptive cluster adds a thread for each 5 s of queued work, and a task takes about 0.4 s.
IN_FLIGHT_PER_THREAD = 128
_MOST_IN_FLIGHT = 2**15  # a scheduler holds this many tasks with ease
_FEWEST_PER_THREAD = 2  # one runs while the other's result travels
_TRIALS_PER_THREAD = 2**22  # bounds the memory of results that wait to be stored
_SUBMITTED_AT_ONCE = 32  # between polls, so that filling the queue delays no result
_CONNECT_SECONDS = 10
_POLL_SECONDS = 2.0
_BATCHES_A_TASK = 256
_TASK_WORK = 4  # in batches: enough to hide the scheduler's overhead of a millisecond or two


def versions() -> dict[str, str]:
    """Return the versions that affect a trial's exact result, or the unpickling of a function."""
    own = {"scolab": f"{__version__} (code {code_digest()[:8]})"}
    python = {"Python": ".".join(platform.python_version_tuple()[:2])}
    return own | python | {name: version(name) for name in ("numpy", "numba")}


@lru_cache(maxsize=2)
def _unpacked(package: bytes) -> tuple[list[Cell], Backend, dict[str, ModuleType]]:
    cells, name, modules = pickle.loads(package)
    if BACKENDS[name].on_a_gpu:
        BACKENDS[name].prepare(pieces_of(cells))
    return cells, BACKENDS[name], modules


def run_task(package: bytes, batches: bytes, stop_event: str) -> list[Vector]:
    """Run batches on a worker, on one thread: the worker's own threads give the parallelism."""
    from distributed import Event

    asked = time.monotonic()

    def idle() -> None:
        """Poll for a request to stop, because Dask does not interrupt a cancelled task."""
        nonlocal asked
        if time.monotonic() - asked > _POLL_SECONDS:
            if Event(stop_event).is_set():
                raise CancelledError
            asked = time.monotonic()

    cells, backend, modules = _unpacked(package)
    provide(modules)
    done = run_batches(cells, pickle.loads(batches), backend, 1, Watch(idle=idle))
    return [rows for _, rows in done]


def _entry() -> Callable[..., Any]:
    """Return a local function: pickled by value, it runs even if scolab is missing or differs."""

    def scolab_batches(wanted: dict[str, str], *task: Any) -> Any:
        try:
            from scolab.runners.engine import cluster

            found = cluster.versions()
        except ImportError:
            found = {"scolab": "none that can run on a cluster"}
        return cluster.run_task(*task) if task and found == wanted else found

    return scolab_batches


def _grouped(batches: Iterable[Batch], backend: Backend, alone: int) -> Iterator[list[Batch]]:
    """Group batches into tasks. The first `alone` go singly, so a short job uses every worker."""
    group: list[Batch] = []
    work = trials = 0.0
    for number, batch in enumerate(batches):
        group.append(batch)
        work, trials = work + batch.work, trials + len(batch.trials)
        full = work >= _TASK_WORK * backend.batch_work or trials >= 16 * backend.batch_trials
        if number < alone or full or len(group) == _BATCHES_A_TASK:
            yield group
            group, work, trials = [], 0.0, 0.0
    if group:
        yield group


def _trials_in(group: list[Batch]) -> int:
    return sum(len(batch.trials) for batch in group)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._wanted = client, versions()
        self._threads, self._asked, self._alone = 0, -float("inf"), False

    def _require_same_versions(self, found: dict[str, str], worker: str = "a worker") -> None:
        for name, theirs in found.items():
            if theirs != self._wanted.get(name):
                raise InputError(
                    f"{worker} has {name} {theirs}, and this machine {self._wanted.get(name)}. "
                    "Install the same versions on both, and restart the workers."
                )

    def _thread_count(self) -> int:
        """Return the cluster's thread count, refreshed periodically as workers come and go."""
        if time.monotonic() - self._asked > 2:
            self._threads, self._asked = sum(self._client.nthreads().values()), time.monotonic()
            if not (self._threads or self._alone):
                print("The cluster has no workers. Waiting for some.", file=sys.stderr)
            self._alone = not self._threads
        return max(1, self._threads)

    def _has_room(self, tasks: int, trials: int) -> bool:
        """Return whether another task may be submitted, given the tasks and trials in flight."""
        threads = self._thread_count()
        if tasks < _FEWEST_PER_THREAD * threads:
            return True
        most = min(IN_FLIGHT_PER_THREAD * threads, _MOST_IN_FLIGHT)
        return tasks < most and trials < _TRIALS_PER_THREAD * threads

    def count(self, cells: Sequence[Cell], backend: Backend) -> int:
        with _explained():
            answers = self._client.run(_entry(), self._wanted, on_error="ignore")
            for address, found in answers.items():
                self._require_same_versions(found, f"the worker {address}")
            return self._thread_count()

    def run(
        self,
        cells: Sequence[Cell],
        batches: Iterable[Batch],
        backend: Backend,
        threads: int,
        watch: Watch,
    ) -> Generator[tuple[Batch, Vector], None, None]:
        from distributed import Event

        stop_event = f"scolab-stop-{uuid.uuid4().hex}"
        client, entry, content = self._client, _entry(), packed(cells, backend.name)
        in_flight: dict[Any, list[Batch]] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        with _explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Unlike scattered data, the result of a task is recomputed if its worker dies.
            name = f"scolab-cells-{hashlib.sha256(content).hexdigest()[:16]}"
            package = client.submit(bytes, content, key=name)
            groups = _grouped(batches, backend, _FEWEST_PER_THREAD * threads)
            trials = 0
            try:
                while True:
                    wait = 0.0
                    for _ in range(_SUBMITTED_AT_ONCE):
                        group = (
                            next(groups, None) if self._has_room(len(in_flight), trials) else None
                        )
                        if group is None:
                            wait = PATIENCE
                            break
                        task = package, pickle.dumps(group), stop_event
                        future = client.submit(entry, self._wanted, *task, pure=False)
                        in_flight[future] = group
                        trials += _trials_in(group)
                        future.add_done_callback(finished.put)
                    if not in_flight:
                        return
                    with suppress(Empty):
                        future = finished.get(timeout=wait)
                        trials -= _trials_in(in_flight[future])
                        yield from self._gathered(future, in_flight.pop(future), watch)
                    watch.idle()
            finally:
                with suppress(Exception):
                    if in_flight:
                        client.cancel(list(in_flight))
                        Event(stop_event, client).set()

    def _gathered(
        self, future: Any, group: list[Batch], watch: Watch
    ) -> Iterator[tuple[Batch, Vector]]:
        found = future.result()
        if isinstance(found, dict):
            self._require_same_versions(found)
        watch.progress(sum(batch.work for batch in group))
        return zip(group, found, strict=True)


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker

    again = "Run the same command again: it goes on from what is stored."
    try:
        yield
    except KilledWorker:
        raise InputError(
            f"one batch has killed several workers. Give them more memory. {again}"
        ) from None
    except ModuleNotFoundError as error:
        raise InputError(f"the workers lack the module {error.name}. Install it there.") from None
    except (OSError, CancelledError) as error:
        raise InputError(
            f"the scheduler was lost, or cancelled the work ({error}). {again}"
        ) from None


@contextmanager
def connected(client: Any, scheduler: str | None, workers: int | None) -> Iterator[Cluster]:
    """Use the caller's client, or connect to a scheduler, or start a local cluster."""
    from distributed import Client

    with ExitStack() as stack:
        if client is None:
            logging.getLogger("distributed").setLevel(logging.CRITICAL)
            address: Any = scheduler
            if workers:
                address = stack.enter_context(local_cluster(workers))
            try:
                with warnings.catch_warnings():
                    # `Cluster` reports a mismatch later, and more precisely.
                    warnings.filterwarnings("ignore", "Mismatched versions")
                    client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot reach a Dask scheduler at {scheduler}: {str(error).rstrip('.')}. Give "
                    "the address that `dask scheduler` prints, such as tcp://node1:8786."
                ) from None
            stack.callback(client.close, timeout=1)
        yield Cluster(client)
