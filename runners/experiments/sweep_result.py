"""The result of a sweep."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ...analysis.curves import Section, fits_table
from ...analysis.reading.layout import layout_of
from ...analysis.reports.summary import summarise
from ...analysis.wording import paragraph
from ..engine import output
from ..engine.drawing import painted
from ..result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SweepResult(Result):
    """The result of `sweep` and `stability`. Printing it shows the summary.

    results, fits: the tables of results.csv and fits.csv.
    trials: the table of trials.csv, or None without `save_trials`.
    summary: the text that the command prints.
    """

    def __init__(
        self,
        results: pd.DataFrame,
        trials: pd.DataFrame | None,
        sections: Sequence[Section],
        own_grid: bool,
        note: str,
        record: Mapping[str, object],
    ) -> None:
        self.results: pd.DataFrame = results
        self.fits: pd.DataFrame = fits_table(sections)
        self.trials: pd.DataFrame | None = trials
        self._sections = sections
        blocks = summarise(results, sections, show_cells=own_grid), paragraph(note)
        super().__init__("\n\n".join(filter(None, blocks)), record)

    def figure(self) -> "Figure":
        """Draw the figure of rates.png."""
        from ...analysis.figures.rates import rates_figure

        return rates_figure(self._sections)

    def _files(self) -> dict[str, output.Content]:
        tables = {"results": self.results, "fits": self.fits, "trials": self.trials}
        return {
            **{f"{name}.csv": output.as_csv(t) for name, t in tables.items() if t is not None},
            **(painted("rates", self._sections) or output.as_png_and_pdf("rates", self.figure())),
            output.LAYOUT: layout_of(self._sections).encode(),
        }
