"""Read saved results back, and write their figure in the forms asked for."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...constructions.core.definition import Point
from ...errors import InputError, errors_prefixed, match_name
from ..catalogue import provenance_of
from ..engine import output
from ..planning.values import parse_count

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ...analysis.curves import Section

FORMATS = ("png", "pdf", "svg")
_INCHES = {"": 1.0, "in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4}
_SIDES = 1.5, 50.0


class Form(NamedTuple):
    formats: list[str]
    size: tuple[float, float] | None
    panels: list[int]  # numbered from 1; empty means all

    @classmethod
    def checked(cls, formats: str | None, size: str | None, panels: str | None) -> "Form":
        kinds = (
            match_name(word.strip(" ."), FORMATS, "format")
            for word in (formats or "png,pdf").split(",")
        )
        with errors_prefixed("--panels"):
            numbers = (
                [parse_count(word, "a panel", 1, 10**6) for word in panels.split(",")]
                if panels
                else []
            )
        return cls(list(dict.fromkeys(kinds)), None if size is None else _size(size), numbers)

    def files(self, stem: str, figure: "Figure") -> dict[str, output.Content]:
        from ...analysis.figures.canvas import file_of

        return {f"{stem}.{kind}": file_of(figure, kind) for kind in self.formats}


def _size(typed: str) -> tuple[float, float]:
    number = r"(\d+\.?\d*)\s*(in|cm|mm|)"
    if found := re.fullmatch(rf"\s*{number}\s*[x×]\s*{number}\s*", typed.lower()):
        width, height = (float(found[k]) * _INCHES[found[k + 1] or found[4]] for k in (1, 3))
        if _SIDES[0] <= min(width, height) <= max(width, height) <= _SIDES[1]:
            return width, height
    raise InputError(
        f"--size is WIDTHxHEIGHT, as in 6x2.5 or 14x6cm, with sides from {_SIDES[0]:g} to "
        f"{_SIDES[1]:g} inches, not {typed!r}."
    )


def provenance_of_row(row: "pd.Series[str]") -> str:
    params = tuple(json.loads(row["params"]).items())
    p = Point(float(row["eta"]), int(row["steps"]), int(row["n"]), params)
    return provenance_of(row["construction"], p)


def sections_of_table(
    results: "pd.DataFrame",
    axis: str | None,
    metric: str,
    rate: str | None = None,
    bound: str | None = None,
    toward: str | Mapping[str, str] | None = None,
) -> list["Section"]:
    from ...analysis.reading.tables import sections_in

    return list(sections_in(results, axis, rate, bound, toward, provenance_of_row, metric))


def save(folder: Path, kind: str, files: Mapping[str, output.Content], command: str) -> str:
    output.prepare(folder, kind, files)
    output.write(folder, kind, files, {"command": command}, keep=True)
    return f"Wrote {', '.join(files)} in {folder}"
