"""A batch is a range of a cell's trials, run in full and returned as rows for the store."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, tee
from typing import NamedTuple

import numpy as np

from ...constructions.core.definition import Vector
from ..backends.executor import Backend
from ..backends.growth import RECORD
from ..backends.task import spans
from ..cells import Cell, pieces_of
from .divergence import last_iterate_twins, risk_is_beyond_reach
from .scouting import first_tasks
from .threads import Watch, stream_cells

PART_UNFITTED = "part-unfitted "
BOOKKEEPING = ("part ", PART_UNFITTED, *RECORD)  # prefixes of the columns that are not measures
_NUMBERS_IN_A_BATCH = 2**20


class Batch(NamedTuple):
    cell_index: int  # in the list of cells that is run
    trials: range
    work: float


def columns_of(cell: Cell) -> list[str]:
    """Return the names of a trial's columns, which repeat at each checkpoint if there are any."""
    parts = cell.problem.part_names if len(cell.pieces) > 1 else []
    by_part = [f"{prefix}{name}" for name in parts for prefix in _by_part(cell).values()]
    growth = RECORD if any(piece.watched for piece in cell.pieces) else RECORD[-1:]
    return [*cell.measures, *by_part, *growth]


def _by_part(cell: Cell) -> dict[str, str]:
    """Map each measure that a direct sum also keeps per part to the prefix of its columns."""
    return {"excess_risk": "part "} | ({"unfitted": PART_UNFITTED} if cell.checkpoints else {})


def _runs(cell: Cell) -> list[Cell]:
    return [*cell.pieces, *([] if cell.checkpoints else last_iterate_twins(cell))]


def trial_work(cell: Cell, backend: Backend) -> float:
    """Estimate one trial's work. A deterministic part runs once per batch, and is not counted."""
    runs = _runs(cell)
    random = [run for run in runs if not run.deterministic]
    return sum(backend.cost(run).updates + 64 for run in random or runs)


def cut(
    cells: Sequence[Cell],
    gaps: Sequence[list[range]],
    works: Sequence[float],
    backend: Backend,
    sharers: int,
) -> Iterator[Batch]:
    """Split the missing trials into batches for `sharers` threads. This changes no result.

    Each cell has its missing trials in `gaps`, and its `trial_work` in `works`.
    """
    few = sum(map(len, gaps)) < 4 * sharers
    for index, (cell, missing, work) in enumerate(zip(cells, gaps, works, strict=True)):
        lanes = max(map(backend.lanes, cell.pieces))
        size = min(backend.batch_trials, max(1, int(backend.batch_work / work / lanes)) * lanes)
        if cell.checkpoints:
            size = min(size, _NUMBERS_IN_A_BATCH // (len(cell.checkpoints) * len(columns_of(cell))))
        for gap in missing:
            for trials in spans(gap, min(size, -(-len(gap) // sharers)) if few else size):
                yield Batch(index, trials, work * len(trials))


def _rows(cell: Cell, ran: list[tuple[Cell, Vector]]) -> Vector:
    count, width = len(cell.numbers), len(cell.measures)
    rows = np.zeros((count, len(cell.checkpoints) or 1, len(columns_of(cell))))
    kept = [cell.measures.index(name) for name in _by_part(cell)]
    # A sum runs part by part only if its further metrics are norms.
    norms = [cell.measures.index(each.name) for each in cell.metrics if len(cell.pieces) > 1]
    for index, (run, found) in enumerate(ran):
        outcomes = found.reshape(len(found), rows.shape[1], -1)
        if index < len(cell.pieces):
            joined = np.hypot(rows[..., norms], outcomes[..., norms])
            rows[..., :width] += outcomes[..., :width]
            rows[..., norms] = joined
        if len(cell.pieces) > max(1, index):
            first = width + index * len(kept)
            rows[..., first : first + len(kept)] = outcomes[..., kept]
        if run.watched:  # growth is judged once, over the whole run
            record = np.s_[:, -1, -len(RECORD) :]
            rows[record] = np.maximum(rows[record], outcomes[record])
        rows[..., -1] = np.maximum(rows[..., -1], risk_is_beyond_reach(run, outcomes))
    return rows.reshape(count, -1)


def run_batches(
    cells: Sequence[Cell], batches: Iterable[Batch], backend: Backend, threads: int, watch: Watch
) -> Generator[tuple[Batch, Vector], None, None]:
    origins = [object() for _ in cells]

    def narrowed(batch: Batch) -> tuple[Batch, Cell, list[Cell]]:
        cell, origin = cells[batch.cell_index], origins[batch.cell_index]
        if batch.trials != cell.numbers:
            cell = replace(cell, first=batch.trials.start, trials=batch.trials.stop, origin=origin)
        return batch, cell, _runs(cell)

    ahead, behind = tee(map(narrowed, batches))
    weighed = ((run, batch.work / len(runs)) for batch, _, runs in ahead for run in runs)
    scouted = first_tasks(pieces_of(cells), backend) if threads > 1 else []
    with closing(stream_cells(weighed, backend, threads, 1, watch, scouted)) as done:
        for batch, cell, runs in behind:
            ran = list(islice(done, len(runs)))
            with np.errstate(over="ignore", invalid="ignore"):
                rows = _rows(cell, ran)
            yield batch, rows
