"""Find each cell's best settings against its worst instance, on trials kept apart for that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...analysis.wording import AT_EDGE, without_quantile
from ...constructions.core.streams import key_of
from ..cells import Cell
from ..engine import limits
from ..lab import Lab, StoredCell
from ..planning.grid import Choice
from ..planning.plan import Plan, Request
from .minimise import SCANNED, Effort, Position, Search, minimise, together
from .ranges import Range, cell_at

_EXACT, _NOISY, _ROUGH = Effort(13, 1e6), Effort(6, 0.5), Effort(3, 0.5)
_SCAN_SHARE, _FEWEST_IN_A_SCAN = 8, 32
_RESAMPLES = 100


class _Candidate(NamedTuple):
    value: float
    stored: StoredCell
    shares: dict[Range, float]
    # For each search within, outermost first: its ranges, its sign, and all that it refined.
    searches: tuple[tuple[list[Range], int, list["_Candidate"]], ...] = ()


def _levels(cell: Cell, ranges: Sequence[Range]) -> list[tuple[list[Range], int]]:
    """Return the ranges to minimise over, and within them those to maximise over, with signs."""
    levels = (
        ([each for each in ranges if each.aim == aim and each.applies_to(cell)], sign)
        for aim, sign in (("best", 1), ("worst", -1))
    )
    return [level for level in levels if level[0]]


def cells_tried(cell: Cell, ranges: Sequence[Range]) -> float:
    """Estimate a search's work, in cells as costly as those that it tries."""
    sizes = [len(level) for level, _ in _levels(cell, ranges)]
    effort, share = (_EXACT, 1) if cell.deterministic else (_NOISY, _SCAN_SHARE)
    return math.prod(SCANNED[k] ** k / share + (effort.halvings + 3) * (3**k - 1) for k in sizes)


def _search(cell: Cell, choice: Choice, request: Request) -> Search[_Candidate]:
    common = replace(cell, common_key=int(key_of({"search": int(cell.picks_key)})))
    fewest = max([_FEWEST_IN_A_SCAN, *(each.fewest_trials for each in cell.quantiles)])
    few = replace(common, trials=min(cell.trials, max(fewest, cell.trials // _SCAN_SHARE)))

    def within(
        levels: list[tuple[list[Range], int]], shares: dict[Range, float], roughly: bool
    ) -> Search[_Candidate]:
        if not levels:
            [(value, stored)] = yield [cell_at(few if roughly else common, choice, shares)]
            return _Candidate(value, stored, shares)
        (ranges, sign), *inner = levels

        def evaluate(position: Position, scanning: bool) -> Search[_Candidate]:
            moved = shares | dict(zip(ranges, position, strict=True))
            return within(inner, moved, roughly or scanning)

        effort = _ROUGH if roughly else _EXACT if cell.deterministic else _NOISY
        refined = [each for _, each in (yield from minimise(evaluate, len(ranges), sign, effort))]
        return refined[0]._replace(searches=((ranges, sign, refined), *refined[0].searches))

    return within(_levels(cell, request.ranges), {}, False)


def _value(stored: StoredCell, metric: str) -> float:
    """Return what is searched on. A run that diverges or has no value is as bad as can be."""
    row = stored.row()
    value = float(row[metric] if metric in row else row[f"log10_{metric}"])
    return math.inf if row["status"] == "diverged" or math.isnan(value) else value


def _answered(search: Search[list[_Candidate]], lab: Lab, request: Request) -> list[_Candidate]:
    known: dict[Cell, tuple[float, StoredCell]] = {}  # rounding takes many positions to one cell
    answers: Any = None
    while True:
        try:
            asked = search.send(answers)
        except StopIteration as stop:
            return list(stop.value)
        new = [cell for cell in dict.fromkeys(asked) if cell not in known]
        for cell in new:
            limits.check_cell(cell, request.backend)
        for stored in lab.measure(new, request.backend, request.version, True) if new else ():
            known[stored.cell] = _value(stored, request.metrics[0]), stored
        answers = [known[cell] for cell in asked]


def _resampled_optima(refined: list[_Candidate], sign: int, metric: str) -> Iterator[Cell]:
    """Yield the candidate that wins on each bootstrap resample of the trials, which all share."""
    finite = [each for each in refined if math.isfinite(each.value)]
    stored = list({each.stored.cell: each.stored for each in finite}.values())
    if not stored or stored[0].cell.deterministic:
        return
    values = np.array([each.values(without_quantile(metric)) for each in stored])
    levels = [each.level for each in stored[0].cell.quantiles if each.column == metric]
    rng, count = np.random.default_rng(stored[0].cell.picks_key), values.shape[1]
    for _ in range(_RESAMPLES):
        drawn = values[:, rng.integers(count, size=count)]
        reduced = np.quantile(drawn, levels[0], axis=1) if levels else drawn.mean(axis=1)
        yield stored[int(np.argmin(sign * reduced))].cell


def _optimum(cell: Cell, choice: Choice, found: _Candidate, metric: str) -> Cell:
    """Return an ordinary cell at the settings found, whose trials the search has not seen."""
    fresh, edges = cell_at(cell, choice, found.shares), []
    columns: dict[str, Any] = {}
    for ranges, sign, refined in found.searches:
        resampled = list(_resampled_optima(refined, sign, metric))
        for each in ranges:
            value = columns[each.column] = float(each.value_in(fresh))
            spread = np.std([*map(each.value_in, resampled)]) if resampled else 0.0
            unknown = cell.trials == 1 and not cell.deterministic
            columns[f"{each.column}_stderr"] = None if unknown else float(spread)
            ends = (cell_at(cell, choice, found.shares | {each: share}) for share in (0, 1))
            edges += [each.name] if value in map(each.value_in, ends) else []
    return replace(fresh, found=(*columns.items(), (AT_EDGE, " ".join(edges) or None)))


def optima_of(plan: Plan, lab: Lab) -> list[Cell]:
    """Search every cell of a plan. With nothing to search, a cell is its own optimum."""
    request, choices = plan.request, plan.choices
    searched = [cell for cell in plan.cells if _levels(cell, request.ranges)]
    found = _answered(together(_search(c, choices[c], request) for c in searched), lab, request)
    optima = {
        cell: _optimum(cell, choices[cell], each, request.metrics[0])
        for cell, each in zip(searched, found, strict=True)
    }
    return [optima.get(cell, cell) for cell in plan.cells]
