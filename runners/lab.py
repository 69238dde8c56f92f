"""The lab is the one way to run cells: it reuses stored trials, and runs and stores the rest."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..constructions.core.definition import Vector
from ..constructions.user_code.opened_files import files_read_by, state_of
from ..constructions.user_code.reach import Reach
from .backends import BACKENDS
from .backends.executor import Backend
from .cells import Cell
from .engine.batches import cut, trial_work
from .engine.cache_key import (
    name_of,
    successor_of,
    users_plug_ins,
    version_of,
    with_plug_ins,
)
from .engine.placement import Placement, Workers
from .engine.progress import Progress
from .engine.rows import by_column, facts_of, row_of
from .engine.slowdown import worst_slowdown
from .engine.store import FILES_READ, Store
from .engine.threads import Watch

_WORK_WORTH_A_WARNING = 5e9  # updates, which take some seconds


@dataclass(frozen=True)
class StoredCell:
    """A cell together with its store and its key in that store."""

    cell: Cell
    name: str
    facts: dict[str, Any]
    store: Store

    @property
    def missing(self) -> list[range]:
        return self.store.missing(self.name, self.cell.numbers)

    def with_trials(self, trials: int) -> "StoredCell":
        return replace(self, cell=replace(self.cell, trials=trials))

    def row(self, in_regime: bool = True) -> dict[str, Any]:
        """Reduce the cell's trials to its row of the results table."""
        batches = self.store.batches(self.name, self.cell.trials)
        row = row_of(self.facts, batches, in_regime, self.cell.unshown)
        for quantile in self.cell.quantiles:
            row |= quantile.columns(self.values(quantile.metric), self.cell.deterministic)
        return row

    @np.errstate(over="ignore")
    def values(self, metric: str) -> Vector:
        """Return one metric of every trial, without holding all the others in memory."""
        batches = self.store.batches(self.name, self.cell.trials)
        named = (by_column(self.facts, rows) for _, rows in batches)
        own = (c[metric].copy() if metric in c else 10 ** c[f"log10_{metric}"] for c in named)
        return np.concatenate(list(own))

    def trials(self) -> dict[str, Vector]:
        """Return each column's values, indexed by trial and then by checkpoint, if any."""
        batches = self.store.batches(self.name, self.cell.trials)
        rows = np.concatenate([rows for _, rows in batches])
        return by_column(self.facts, rows, self.cell.unshown)


def stored_cells(
    store: Store, cells: Sequence[Cell], backend: Backend, version: str, own_claim: bool
) -> list[StoredCell]:
    facts = [facts_of(cell, backend, with_plug_ins(version, cell), own_claim) for cell in cells]
    return [
        StoredCell(cell, name_of(cell, own), own, store)
        for cell, own in zip(cells, facts, strict=True)
    ]


@dataclass
class _TrialCounts:
    """The counts of the trials that a lab was asked for, and of those that it had to run."""

    asked: dict[str, int] = field(default_factory=dict)  # the number of trials, by cell name
    ran: int = 0


@dataclass(frozen=True)
class Lab:
    store: Store
    workers: Workers
    progress: Progress
    _counts: _TrialCounts = field(default_factory=_TrialCounts)
    _warned: set[str] = field(default_factory=set)  # the warnings already shown to the user
    _checked: set[str] = field(default_factory=set)  # the cells that this lab has already measured

    @classmethod
    @contextmanager
    def opened(
        cls,
        placement: Placement = Placement(),  # noqa: B008 (it is immutable)
        store: Store | None = None,
        show_progress: bool = False,
    ) -> Iterator["Lab"]:
        """Open a lab, with a temporary store unless one is given."""
        with ExitStack() as stack:
            store = store or stack.enter_context(Store.opened(None))
            workers = stack.enter_context(placement.started())
            stack.callback(store.commit)  # before the workers stop, which Ctrl-C may cut short
            yield (lab := cls(store, workers, stack.enter_context(Progress(show_progress))))
        asked = sum(lab._counts.asked.values())
        if show_progress and (reused := asked - lab._counts.ran):
            print(f"Took {reused} of {asked} trials from the store", file=sys.stderr)

    def quiet(self) -> "Lab":
        """Return this lab without a progress display, for a job that shows its own."""
        return replace(self, progress=Progress(False))

    def measure(
        self,
        cells: Sequence[Cell],
        backend: Backend = BACKENDS["cpu"],
        version: str = "",
        own_claim: bool = False,
    ) -> list[StoredCell]:
        """Make sure that every trial of these cells is stored.

        A user's construction needs the `version` that it had before any of its code ran. Under the
        user's `own_claim`, the conditions of a paper's claims do not apply.
        """
        version = version or version_of(cells[0].problem)
        stored = stored_cells(self.store, cells, backend, version, own_claim)
        while change := self._edited_file(stored) or self._changed_result(stored, backend):
            version = successor_of(version)
            stored = stored_cells(self.store, cells, backend, version, own_claim)
            if all(each.with_trials(1).missing for each in stored):
                self._warn(f"The stored trials are not used, as {change}.")
        self._explain_other_versions(stored)
        self.complete(stored, backend)
        self._checked.update(each.name for each in stored)
        return stored

    def _warn(self, warning: str) -> None:
        if warning and self.store.path and warning not in self._warned:
            self._warned.add(warning)
            print(warning, file=sys.stderr)

    def _edited_file(self, stored: Sequence[StoredCell]) -> str:
        """Name a file that was read for the stored trials and has changed since, if one has."""
        unchecked = (each.name for each in stored if each.name not in self._checked)
        read = {pair for name in unchecked for pair in self.store.files_read(name).items()}
        edited = sorted(file for file, state in read if state_of(file) != state)
        return f"{edited[0]} has changed since they read it" if edited else ""

    def _changed_result(self, stored: Sequence[StoredCell], backend: Backend) -> str:
        """Run the first stored trial of each cell of a user's code again, and name any change.

        A version cannot cover all that the code may call as it runs, but a result shows it.
        """
        reused = [
            each.with_trials(1)
            for each in stored
            if users_plug_ins([each.cell]) and each.name not in self._checked
            if not each.with_trials(1).missing
        ]
        if not reused:
            return ""
        with Store.opened(None) as scratch:
            again = [replace(each, store=scratch) for each in reused]
            Lab(scratch, self.workers, Progress(False)).complete(again, backend)
            for old, new in zip(reused, again, strict=True):
                (_, before), (_, now) = (next(c.store.batches(c.name, 1)) for c in (old, new))
                # Another machine, or another number of trials at once, may round differently.
                if not np.allclose(before, now, rtol=1e-7, atol=1e-300, equal_nan=True):
                    return (
                        f"the first one of {old.cell} now comes out differently. Something that "
                        "your code reads or calls must have changed"
                    )
        return ""

    def _explain_other_versions(self, stored: Sequence[StoredCell]) -> None:
        """Say why cells are computed again, if the store has them from another version."""
        if self._warned or self._checked or not self.store.path:
            return
        if not (lacking := [each.facts for each in stored if each.with_trials(1).missing]):
            return
        versions = {repr(facts["identity"]): facts["version"] for facts in lacking}
        for _, facts in self.store.cells():
            if versions.get(repr(facts["identity"]), facts["version"]) != facts["version"]:
                whose = "scolab"
                if users_plug_ins([each.cell for each in stored]):
                    whose = "your code, a file that it reads, a library or scolab"
                self._warn(
                    f"The stored trials are not used, as {whose} has changed since they ran."
                )
                return

    def complete(self, stored: Sequence[StoredCell], backend: Backend) -> None:
        """Run the trials that these cells lack."""
        asked = self._counts.asked
        asked |= {each.name: max(each.cell.trials, asked.get(each.name, 0)) for each in stored}
        # A cell that is listed twice is run once, with the larger number of trials.
        by_name = {each.name: each for each in sorted(stored, key=lambda each: each.cell.trials)}
        missing = {name: each.missing for name, each in by_name.items()}
        lacking = [each for each in stored if by_name[each.name] is each and missing[each.name]]
        if not lacking:
            return
        cells, gaps = [each.cell for each in lacking], [missing[each.name] for each in lacking]
        counts = [sum(map(len, ranges)) for ranges in gaps]
        works = [trial_work(cell, backend) for cell in cells]
        total = sum(count * work for count, work in zip(counts, works, strict=True))
        if total > _WORK_WORTH_A_WARNING and not self._counts.ran:
            self._warn(worst_slowdown(cells, backend))
        self.progress.restart(total)
        threads = self.workers.count(cells, backend)
        batches = cut(cells, gaps, works, backend, threads)
        watch = Watch(self.progress.update, self.store.commit_if_due)
        functions = Reach(users_plug_ins(cells)).functions
        with closing(self.workers.run(cells, batches, backend, threads, watch)) as done:
            for batch, rows in done:
                owner = lacking[batch.cell_index]
                files = files_read_by(functions)
                facts = owner.facts | ({FILES_READ: files} if files else {})
                self.store.add(owner.name, facts, batch.trials.start, rows)
        self.store.commit()
        self._counts.ran += sum(counts)
