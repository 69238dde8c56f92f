"""Run batches on dask.distributed. Workers need scolab, and none of the user's files."""

import hashlib
import logging
import pickle
import platform
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

from .. import __version__
from ..constructions.definition import Vector
from ..constructions.loading import users_modules
from ..errors import InputError
from .backends import BACKENDS
from .backends.task import Backend
from .batches import Batch, run_batches
from .cells import AnyCell, pieces_of
from .execute import PATIENCE, Watch
from .local_cluster import local_cluster
from .naming import code_version

IN_FLIGHT_PER_THREAD = 2
_CONNECT_SECONDS = 10
_BATCHES_A_TASK = 256
_TASK_WORK = 4  # in batches' worth: enough to bury the scheduler's millisecond or two


def versions() -> dict[str, str]:
    """Those on which a trial's bits, or the reading of a pickled function, depend."""
    own = {"scolab": f"{__version__} (code {code_version()[:8]})"}
    python = {"Python": ".".join(platform.python_version_tuple()[:2])}
    return own | python | {name: version(name) for name in ("numpy", "numba")}


@lru_cache(maxsize=2)
def _unpacked(package: bytes) -> tuple[list[AnyCell], Backend]:
    cells, name = pickle.loads(package)
    if name == "cuda":
        BACKENDS[name].prepare(pieces_of(cells))
    return cells, BACKENDS[name]


def run_task(package: bytes, batches: bytes) -> list[Vector]:
    """On a worker, with one thread at work: the worker's own threads are the parallelism."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks.get(worker.get_current_task())

    def idle() -> None:
        if state is not None and state.state == "cancelled":
            raise CancelledError

    cells, backend = _unpacked(package)
    done = run_batches(cells, pickle.loads(batches), backend, 1, Watch(idle=idle))
    return [rows for _, rows in done]


def _entry() -> Callable[..., Any]:
    """A local function is sent whole, so it can answer where scolab is missing or different."""

    def scolab_batches(wanted: dict[str, str], *task: Any) -> Any:
        try:
            from scolab.runners import cluster

            found = cluster.versions()
        except ImportError:
            found = {"scolab": "none that can run on a cluster"}
        return cluster.run_task(*task) if task and found == wanted else found

    return scolab_batches


def _packed(cells: Sequence[AnyCell], backend: Backend) -> bytes:
    """With the user's own modules inside it."""
    import cloudpickle

    names = users_modules() - cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name in names:
            cloudpickle.register_pickle_by_value(module := sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps((list(cells), backend.name)))
        except Exception as error:
            raise InputError(
                f"the construction cannot be sent to the workers: {error}. Make that object "
                "inside the function that uses it."
            ) from error


def _grouped(batches: Iterable[Batch], backend: Backend, alone: int) -> Iterator[list[Batch]]:
    """The first so many go alone, so that a short job still reaches every worker."""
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


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._wanted = client, versions()
        self._threads, self._asked, self._alone = 0, -float("inf"), False

    def _require_ours(self, found: dict[str, str], worker: str = "a worker") -> None:
        for name, theirs in found.items():
            if theirs != self._wanted.get(name):
                raise InputError(
                    f"{worker} has {name} {theirs}, and this machine {self._wanted.get(name)}. "
                    "Install the same versions on both, and restart the workers."
                )

    def _room(self) -> int:
        """Workers come and go, so they are counted anew now and then."""
        if time.monotonic() - self._asked > 2:
            self._threads, self._asked = sum(self._client.nthreads().values()), time.monotonic()
            if not (self._threads or self._alone):
                print("The cluster has no workers. Waiting for some.", file=sys.stderr)
            self._alone = not self._threads
        return IN_FLIGHT_PER_THREAD * max(1, self._threads)

    def count(self, cells: Sequence[AnyCell], backend: Backend) -> int:
        with _explained():
            answers = self._client.run(_entry(), self._wanted, on_error="ignore")
            for address, found in answers.items():
                self._require_ours(found, f"the worker {address}")
            return self._room() // IN_FLIGHT_PER_THREAD

    def run(
        self, cells: Sequence[AnyCell], batches: Iterable[Batch], backend: Backend, watch: Watch
    ) -> Generator[tuple[Batch, Vector], None, None]:
        client, entry, content = self._client, _entry(), _packed(cells, backend)
        flying: dict[Any, list[Batch]] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        with _explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # The result of a task, unlike scattered data, is made again if its worker dies.
            name = f"scolab-cells-{hashlib.sha256(content).hexdigest()[:16]}"
            package = client.submit(bytes, content, key=name)
            groups = _grouped(batches, backend, self._room())
            try:
                while True:
                    while len(flying) < self._room() and (group := next(groups, None)):
                        task = package, pickle.dumps(group)
                        future = client.submit(entry, self._wanted, *task, pure=False)
                        flying[future] = group
                        future.add_done_callback(finished.put)
                    if not flying:
                        return
                    with suppress(Empty):
                        future = finished.get(timeout=PATIENCE)
                        yield from self._gathered(future, flying.pop(future), watch)
                    watch.idle()
            finally:
                with suppress(Exception):
                    client.cancel(list(flying))

    def _gathered(
        self, future: Any, group: list[Batch], watch: Watch
    ) -> Iterator[tuple[Batch, Vector]]:
        found = future.result()
        if isinstance(found, dict):
            self._require_ours(found)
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
    """The caller's client, a new one for a scheduler, or one with a cluster of its own."""
    from distributed import Client

    with ExitStack() as stack:
        if client is None:
            logging.getLogger("distributed").setLevel(logging.CRITICAL)
            address: Any = scheduler
            if workers:
                address = stack.enter_context(local_cluster(workers))
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings(
                        "ignore", "Mismatched versions"
                    )  # told more exactly later
                    client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot reach a Dask scheduler at {scheduler}: {str(error).rstrip('.')}. Give "
                    "the address that `dask scheduler` prints, such as tcp://node1:8786."
                ) from None
            stack.callback(client.close, timeout=1)
        yield Cluster(client)
