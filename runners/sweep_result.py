"""What a sweep gives back."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ..analysis.curves import Section, fits_table
from ..analysis.layout import layout_of
from ..analysis.summary import summarise
from ..analysis.wording import paragraph
from . import output
from .results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SweepResult:
    """Made by `sweep` and `stability`. Printing it shows the summary.

    results, fits: the tables of results.csv and fits.csv.
    trials: that of trials.csv, or None without `save_trials`.
    summary: the text that the command prints.
    """

    def __init__(
        self,
        measured: Results,
        sections: Sequence[Section],
        own_grid: bool,
        kind: str,
        record: Mapping[str, object],
    ) -> None:
        self.results: pd.DataFrame = measured.table
        self.fits: pd.DataFrame = fits_table(sections)
        self.trials: pd.DataFrame | None = measured.trials
        self.summary: str = summarise(measured.table, sections, show_cells=own_grid)
        self.summary += "".join(f"\n\n{paragraph(note)}" for note in measured.notes)
        self._sections, self._kind, self._record = sections, kind, record

    def __repr__(self) -> str:
        return self.summary

    def figure(self) -> "Figure":
        """The figure of rates.png."""
        from ..analysis.figures import rates_figure

        return rates_figure(self._sections)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files that the command writes."""
        from ..analysis.canvas import file_of

        path, figure = output.folder_named(os.fspath(folder)), self.figure()
        tables = {"results": self.results, "fits": self.fits, "trials": self.trials}
        files = {f"{name}.csv": output.as_csv(t) for name, t in tables.items() if t is not None}
        files |= {f"rates.{kind}": file_of(figure, kind) for kind in ("png", "pdf")}
        files[output.LAYOUT] = layout_of(self._sections).encode()
        output.prepare(path, self._kind, files)
        output.write(path, self._kind, files, self._record)
