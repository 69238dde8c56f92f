"""Draw many trials of a user's construction, and check them together.

Checking each trial apart costs more than a short trial's steps. Here a result is only compared with
one that has passed those checks. If any differs, the caller draws again with the checks, which
convert it or say what is wrong.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Samples, Vector
from ...constructions.core.streams import DATA, START
from ...constructions.cpu.simd import aligned
from ..cells import Cell
from .runner import Trial


class _Stacked(list[Trial]):
    """Trials whose training sets and starts are already joined."""

    data: Samples
    starts: Vector


def joined(trials: Sequence[Trial]) -> tuple[Samples, Vector]:
    """Return all the trials' samples, where vector loads are fastest, and their starts."""
    if isinstance(trials, _Stacked):
        return trials.data, trials.starts
    data = samples.joined([trial.data for trial in trials], allocate=aligned)
    return data, np.array([trial.start for trial in trials])


def _stacked(results: Iterable[Samples], count: int, example: Samples) -> Samples:
    """Copy results that are just like the example into read-only tables, with a row for each."""
    columns, several = samples.columns(example), isinstance(example, tuple)
    tables = [aligned(count, *column.shape, dtype=column.dtype) for column in columns]
    forms: list[Any] = [(np.ndarray, column.shape, column.dtype) for column in columns]
    for index, result in enumerate(results):
        if isinstance(result, tuple) != several:
            raise ValueError
        for table, form, column in zip(tables, forms, result if several else [result], strict=True):
            if (type(column), column.shape, column.dtype) != form:
                raise ValueError
            table[index] = column
    if not all(np.isfinite(table).all() for table in tables):
        raise ValueError
    frozen = tuple(map(samples.read_only, tables))
    return frozen if several else frozen[0]


def drawn_in_bulk(cell: Cell, numbers: range, example: Trial) -> list[Trial] | None:
    """Return what `Runner.draw` would, or None if a trial is not plainly like the example."""
    problem, p, count = cell.problem, cell.point, len(numbers)
    sample, described = problem.construction.sample, problem.construction
    if sample is None or problem.built_in or len(problem.parts) > 1 or cell.coupled:
        return None
    try:
        drawn = (sample(stream, p.n, p) for stream in cell.streams(numbers, DATA))
        data = _stacked(drawn, count, example.data)
        sets = samples.rows(data)
        if described.random_start:
            given = map(described.random_start, cell.streams(numbers, START), sets, repeat(p))
        else:
            assert described.start
            given = map(described.start, sets, repeat(p))
        starts = _stacked(map(_as_floats, given), count, example.start)
    except Exception:  # the user's functions may raise anything, and will again when checked
        return None
    trials = _Stacked(map(Trial, sets, starts))
    trials.data, trials.starts = (
        samples.each(lambda c: c.reshape(count * p.n, *c.shape[2:]), data),
        starts,
    )
    return trials


def _as_floats(start: Any) -> Any:
    return np.asarray(start).astype(np.float64, casting="same_kind", copy=False)
