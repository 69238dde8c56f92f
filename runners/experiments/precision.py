"""Add trials until each cell's relative standard error is small enough."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...analysis.wording import EXCESS, in_words
from ..backends.executor import Backend
from ..cells import Cell
from ..engine.batches import trial_work

DEFAULT_MOST_TRIALS = 10**6
_FEWEST = 32  # fewer trials cannot estimate their own variance reliably
_MARGIN, _LARGEST_GROWTH = 1.1, 16


@dataclass(frozen=True)
class Precision:
    """A stopping rule whose rounds depend only on earlier trials, not on what else is stored."""

    target: float
    most: int
    metric: str

    def _relative_error(self, row: Mapping[str, Any]) -> float:
        if f"log10_{self.metric}" in row:
            return float(math.log(10) * row[f"log10_{self.metric}_stderr"])
        stderr = row["stderr" if self.metric == EXCESS else f"{self.metric}_stderr"]
        return float(stderr / abs(row[self.metric])) if row[self.metric] else math.nan

    def trials_for(self, cell: Cell, backend: Backend, row: Mapping[str, Any]) -> int:
        """Return the total trials for the next round. The cell is done if it has that many."""
        error, wanted = self._relative_error(row), _FEWEST
        if error > self.target and row["status"] not in ("diverged", "roundoff"):
            growth = min(_MARGIN * min(error / self.target, 1e6) ** 2, _LARGEST_GROWTH)
            wanted = max(_FEWEST, math.ceil(row["trials"] * growth))
        affordable = int(backend.largest_work / trial_work(cell, backend))
        return 1 if cell.deterministic else min(wanted, self.most, affordable)

    def account(self, rows: Sequence[Mapping[str, Any]]) -> str:
        """Summarise how many cells reached the target precision."""
        errors = list(map(self._relative_error, rows))
        reached = sum(error <= self.target for error in errors)
        message = (
            f"The {in_words(self.metric)} has a relative standard error of at most "
            f"{self.target:g} in {reached} of {len(rows)} cells, with up to "
            f"{max(r['trials'] for r in rows)} trials."
        )
        if short := [error for error in errors if error > self.target]:
            message += (
                f" {len(short)} missed that target, with errors up to {max(short):.2g}. The cap is "
                f"{self.most} trials (--max-trials), and none are added to a cell that diverged."
            )
        if unknown := sum(map(math.isnan, errors)):
            message += f" {unknown} have a mean that is 0 or not finite."
        return message
