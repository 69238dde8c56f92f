"""The result of a sweep."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from ...analysis.curves import Section, fits_table
from ...analysis.reading.layout import layout_of
from ...analysis.reports.summary import conclusions, summarise
from ...analysis.wording import paragraph
from ..engine import output
from ..engine.drawing import painted
from ..options import FigureOptions, public
from ..planning.looks import look_from
from ..result import Result
from .redrawing import drawn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OF_A_CELL = ["algorithm", "eta", "steps", "n", "excess_risk", "stderr", "status"]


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

    @public
    def figure(self, **look: Unpack[FigureOptions]) -> "Figure":
        """Draw the figure of rates.png. The keywords are the flags of `scolab plot`."""
        return drawn(self._sections, look_from(look))

    def _repr_html_(self) -> str:
        from ...analysis.reports import notebook

        slopes = notebook.slopes_of(self._sections)
        paragraphs = (text for each in conclusions(self._sections) for text in each.paragraphs)
        return notebook.page(
            notebook.words("\n\n".join(paragraphs)),
            notebook.picture(self.figure(), "The measured curves"),
            notebook.grid(slopes if len(slopes) else self.results[_OF_A_CELL]),
            summary=self.summary,
        )

    def _tables(self) -> dict[str, output.Content]:
        tables = {"results": self.results, "fits": self.fits, "trials": self.trials}
        return {
            **{f"{name}.csv": output.as_csv(t) for name, t in tables.items() if t is not None},
            output.LAYOUT: layout_of(self._sections).encode(),
        }

    def _drawings(self) -> dict[str, Sequence[Section]]:
        return {"rates": self._sections}

    def _usual_figures(self) -> Mapping[str, output.Content]:
        return painted("rates", self._sections) or super()._usual_figures()
