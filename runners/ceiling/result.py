"""The files of `scolab ceiling`."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...analysis.reports.ceilings import SETTINGS, summarise_ceilings
from ...analysis.worst_case import check_certificate
from ..engine import output
from ..result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NESTED = ["certificate", "instance", "schedules"]  # the columns that have files of their own


def _as_json(column: Iterable[object], indent: int | None) -> bytes:
    return (json.dumps([each for each in column if each], indent=indent) + "\n").encode()


class CeilingResult(Result):
    def __init__(
        self, ceilings: pd.DataFrame, risks: pd.DataFrame, record: Mapping[str, object]
    ) -> None:
        self._ceilings, self._risks = ceilings, risks
        self._schedules = pd.DataFrame(
            {name: row[name] for name in SETTINGS[1:]} | each
            for row in ceilings.to_dict("records")
            for each in row.get("schedules", ())
        )
        super().__init__(summarise_ceilings(ceilings, risks, self._schedules), record)

    def _tables(self) -> dict[str, output.Content]:
        ceilings = self._ceilings
        files = {"ceiling.csv": output.as_csv(ceilings.drop(columns=_NESTED, errors="ignore"))}
        if len(self._risks):
            files["sandwich.csv"] = output.as_csv(self._risks)
        if "certificate" in ceilings:
            files["certificate.json"] = _as_json(ceilings["certificate"], indent=1)
            files[output.CHECKER] = Path(check_certificate.__file__).read_bytes()
        if "instance" in ceilings:
            files["instance.json"] = _as_json(ceilings["instance"], indent=None)
        if len(self._schedules):
            files["schedule.csv"] = output.as_csv(self._schedules)
        return files

    def _drawings(self) -> dict[str, "Figure"]:
        from ...analysis.figures.sandwich import sandwich_figure
        from ...analysis.figures.worst_case import instance_figure, schedule_figure

        figures = {"ceiling": sandwich_figure(self._ceilings, self._risks)}
        if "instance" in self._ceilings and self._ceilings["instance"].notna().any():
            figures["instance"] = instance_figure(self._ceilings)
        if len(self._schedules):
            figures["schedule"] = schedule_figure(self._schedules)
        return figures
