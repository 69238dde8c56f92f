"""Choose where a job's batches run: on local threads, or on a Dask cluster."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from ...constructions.core.definition import Vector
from ..backends.executor import Backend
from ..cells import Cell, pieces_of
from .batches import Batch, run_batches
from .threads import Watch, thread_count


class Workers(Protocol):
    def count(self, cells: Sequence[Cell], backend: Backend) -> int:
        """Return the number of threads that can work on these cells at once."""

    def run(
        self,
        cells: Sequence[Cell],
        batches: Iterable[Batch],
        backend: Backend,
        threads: int,
        watch: Watch,
    ) -> Generator[tuple[Batch, Vector], None, None]:
        """Yield each batch with its trials' rows. `threads` is what `count` returned."""


@dataclass(frozen=True)
class Threads:
    wanted: int | None = None

    def count(self, cells: Sequence[Cell], backend: Backend) -> int:
        return thread_count(pieces_of(cells), backend, self.wanted)

    def run(
        self,
        cells: Sequence[Cell],
        batches: Iterable[Batch],
        backend: Backend,
        threads: int,
        watch: Watch,
    ) -> Generator[tuple[Batch, Vector], None, None]:
        return run_batches(cells, batches, backend, threads, watch)


@dataclass(frozen=True)
class Placement:
    """Where a job runs. At most one field is set; with none, it uses all the local cores."""

    threads: int | None = None
    client: Any = None
    scheduler: str | None = None
    workers: int | None = None

    @property
    def on_a_cluster(self) -> bool:
        return self.client is not None or bool(self.scheduler or self.workers)

    @contextmanager
    def started(self) -> Iterator[Workers]:
        if not self.on_a_cluster:
            yield Threads(self.threads)
            return
        from .cluster import connected

        with connected(self.client, self.scheduler, self.workers) as cluster:
            yield cluster
