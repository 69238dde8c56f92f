"""Reduce recorded runs to a table, which is the result of `trajectory`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...analysis.diagnosis import diagnosis
from ...analysis.means import standard_error
from ...analysis.wording import paragraph
from ...constructions.core.definition import Vector
from ..backends.growth import RECORD, has_diverged
from ..cells import Cell
from ..engine import output
from ..engine.batches import BOOKKEEPING, PART_UNFITTED
from ..lab import StoredCell
from ..options import FigureOptions, public
from ..planning.looks import look_from
from ..result import Result
from .assumptions import estimates
from .redrawing import backend_method, drawn

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _columns(cell: Cell, trials: Mapping[str, Vector]) -> dict[str, Vector]:
    from ...analysis.figures.trajectories import BAND

    found, columns = (
        {k: values for k, values in trials.items() if not k.startswith(BOOKKEEPING)},
        {},
    )
    measured = {name: found.pop(name) for name in ("excess_risk", "training_risk", "gap")}
    measured |= {"distance": np.sqrt(found.pop("square")), "training_excess": found.pop("unfitted")}
    of_one = 0.0 if cell.deterministic else np.nan
    for name, values in (measured | found).items():
        columns[name], columns[f"{name}_stderr"] = values.mean(0), standard_error(values, of_one)
        columns[f"{name}_low"], columns[f"{name}_high"] = np.quantile(values, BAND, axis=0)
    if "log10_norm" in found:  # a diverged run's NaN norm would make the median NaN
        norms = np.nan_to_num(found["log10_norm"], nan=np.inf, posinf=np.inf)
        columns["log10_norm_median"] = np.median(norms, axis=0)
    return columns


def _diverged(trials: Mapping[str, Vector]) -> NDArray[np.bool_]:
    """Return whether the runs have diverged by each checkpoint.

    Growth is judged over the whole run, and dated from the checkpoint after the least mean risk.
    """
    diverged, risks = np.asarray(trials["ran_away"].any(axis=0)), trials["excess_risk"]
    watched = RECORD[0] in trials
    if watched and has_diverged([trials[name][:, -1].mean() for name in RECORD], len(risks)):
        lowest = int(np.argmin(np.nan_to_num(risks.mean(axis=0), nan=np.inf)))
        diverged[min(lowest + 1, len(diverged) - 1) :] = True
    return np.maximum.accumulate(diverged)


def _diagnosis(cell: Cell, trials: Mapping[str, Vector]) -> str:
    if np.isnan(trials["unfitted"]).all():
        return "not known, as this model has no minimiser to compare with"
    roundoff = sum(part.problem.roundoff(part.point) for part in cell.parts)
    if 0 < trials["excess_risk"][:, -1].mean() < roundoff:
        return "no excess risk is left at the end, beyond round-off"
    parts = [name for name in trials if name.startswith(PART_UNFITTED)] or ["unfitted"]
    return diagnosis(cell.checkpoints, trials["excess_risk"], [trials[k][:, -1] for k in parts])


@np.errstate(all="ignore")
def table_of_runs(stored: Sequence[StoredCell], estimating: bool) -> pd.DataFrame:
    tables = []
    for each in stored:
        cell, trials = each.cell, each.trials()
        where = each.facts["identity"] | {"trials": cell.trials, "step": cell.checkpoints}
        measured, diverged = _columns(cell, trials), _diverged(trials)
        ran_away = "the iterates ran away from the minimiser; lower η"
        explanation = ran_away if diverged.any() else _diagnosis(cell, trials)
        if estimating:
            measured |= estimates(cell)
        status = np.where(diverged, "diverged", "ok")
        tables.append(
            pd.DataFrame({**where, **measured, "status": status, "diagnosis": explanation})
        )
    return pd.concat(tables, ignore_index=True)


class TrajectoryResult(Result):
    """The result of `trajectory`. `table` holds trajectory.csv, and printing shows `summary`."""

    def __init__(
        self, table: pd.DataFrame, provenance: str, record: Mapping[str, object], caution: str = ""
    ) -> None:
        from ...analysis.figures.trajectories import summarise_trajectories

        self.table: pd.DataFrame = table
        self._provenance = provenance
        blocks = (
            summarise_trajectories(table, provenance, backend_method(table)),
            paragraph(caution),
        )
        super().__init__("\n\n".join(filter(None, blocks)), record)

    @public
    def figure(self, **look: Unpack[FigureOptions]) -> "Figure":
        """Draw the figure of trajectory.png. The keywords are the flags of `scolab plot`."""
        return drawn(self._drawings()["trajectory"], look_from(look))

    def _repr_html_(self) -> str:
        from ...analysis.figures.trajectories import ends_of
        from ...analysis.reports import notebook

        picture = notebook.picture(self.figure(), "The runs, step by step")
        return notebook.page(picture, notebook.grid(ends_of(self.table)), summary=self.summary)

    def _tables(self) -> dict[str, output.Content]:
        return {"trajectory.csv": output.as_csv(self.table)}

    def _drawings(self) -> dict[str, "Figure"]:
        from ...analysis.figures.trajectories import trajectory_figure

        figure = trajectory_figure(self.table, self._provenance, backend_method(self.table))
        return {"trajectory": figure}
