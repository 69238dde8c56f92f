"""Find the curves in saved results or in any table, and write their figure as it is asked for."""

import hashlib
import json
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...analysis.bounds import TypedClaim
from ...analysis.figures.look import Look
from ...analysis.wording import EXCESS
from ...constructions.core.definition import Point
from ...errors import InputError, normalise_name, with_keys
from ...spreadsheets import Sheet, sheet_of
from ..backends import BACKENDS
from ..catalogue import provenance_of
from ..engine import output

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ...analysis.curves import Section
    from ...analysis.figures.drawings import Drawing

_OF_FILES = ("format", "out", "command_line")  # the options that do not change what is drawn


def table_in(source: Path) -> Path:
    """Return a sweep's results table, given either that or its folder."""
    file = source / "results.csv" if source.is_dir() else source
    if source.is_dir() and not file.exists():
        raise InputError(f"{source} has no results.csv. Give the output folder of a sweep.")
    return file


def as_typed(names: object) -> str | None:
    """Return one name or several from Python as they would be typed after a flag."""
    if names is None:
        return None
    return ",".join(map(str, names if isinstance(names, list | tuple) else [names]))


def provenance_of_row(row: "pd.Series[str]") -> str:
    params = tuple(json.loads(row["params"]).items())
    p = Point(float(row["eta"]), int(row["steps"]), int(row["n"]), params)
    return provenance_of(row["construction"], p)


def backend_method(rows: "pd.DataFrame") -> str:
    """Return what a caption must say of the back ends that ran these rows."""
    used = set(rows.get("backend", ()))
    methods = (backend.method for backend in BACKENDS.values() if backend.name in used)
    return " ".join(filter(None, methods))


def sections_of_table(
    results: "pd.DataFrame",
    axis: str | None,
    metric: str,
    claim: TypedClaim,
    by: str | None = None,
) -> list["Section"]:
    from ...analysis.reading.tables import sections_in

    return list(sections_in(results, axis, claim, provenance_of_row, backend_method, metric, by))


def sections_of_sheet(sheet: Sheet, options: Mapping[str, Any], title: str) -> list["Section"]:
    """Fit the columns that the options of `scolab fit` name."""
    from ...analysis.metrics import metric_named
    from ...analysis.reading.any_table import Choice, section_of
    from ...analysis.reading.own_tables import is_results, own_table

    claim = TypedClaim.among(options)
    choice = Choice(options["x"], options["y"], options.get("stderr"), options.get("by"), claim)
    # Only the reader of results tables knows the parameters, which have no columns of their own.
    named = [normalise_name(name) for name in [choice.x, *(choice.by or "").split(",")]]
    columns = {"none", *map(normalise_name, sheet.names)}
    by_columns = choice.by and all(name in columns or name.isdecimal() for name in named)
    if not is_results(sheet) or by_columns or choice.stderr:
        return [section_of(sheet, choice, title)]
    metric = metric_named(choice.y)
    return sections_of_table(own_table(sheet), choice.x, metric, claim.with_any_side(), choice.by)


def sections_of_frame(
    table: "pd.DataFrame", axis: str | None, metric: str, options: Mapping[str, Any]
) -> list["Section"]:
    """Fit a DataFrame: as `scolab fit` would if columns are named, and else as a results table."""
    from ...analysis.reading.frames import column_choices
    from ...analysis.reading.recordings import is_recording, sections_of_recording

    named = {
        key: options[key] for key in ("x", "y", "by", "stderr") if options.get(key) is not None
    }
    if not named and is_recording(getattr(table, "columns", ())):
        chosen = {**options, "x": axis, "metric": metric != EXCESS and metric}
        return sections_of_recording(sheet_of(table), chosen, "the table")
    if named.keys() <= {"by"}:
        return sections_of_table(
            table, axis, metric, TypedClaim.among(options), as_typed(named.get("by"))
        )
    if axis is not None or metric != EXCESS:
        raise InputError("x= and y= take the place of axis= and metric=. Leave out one pair.")
    if not {"x", "y"} <= named.keys():
        raise InputError('name both columns, as in x="n", y="risk".')
    sheet = sheet_of(table)
    return sections_of_sheet(sheet, {**options, **column_choices(sheet, named)}, "the table")


def drawn(drawing: "Drawing", look: Look) -> "Figure":
    """Draw a figure for a caller in Python, with a warning if its text does not fit."""
    from ...analysis.figures.drawings import caution_of, figure_of

    figure = figure_of(drawing, look)
    if caution := caution_of(figure):
        warnings.warn(with_keys(caution), stacklevel=4)
    return figure


def figure_files(
    stem: str, drawing: "Drawing", look: Look, formats: Sequence[str]
) -> dict[str, bytes]:
    """Draw a figure for a command, which says so if its text does not fit."""
    from ...analysis.figures.drawings import caution_of, figure_of, files_of

    figure = figure_of(drawing, look)
    if caution := caution_of(figure):
        print(f"Caution: {caution}", file=sys.stderr)
    return files_of(stem, figure, look, formats)


def save(
    folder: Path,
    kind: str,
    files: Mapping[str, output.Content],
    options: Mapping[str, Any],
    sources: Sequence[Path],
) -> str:
    """Write a figure's files. The same figure of the same `sources` may stay in other formats."""
    drawing = {
        k: v for k, v in options.items() if isinstance(v, str | bool | list) and k not in _OF_FILES
    }
    contents = [output.digest_of(source) for source in sources if source.is_file()]
    job = hashlib.sha256(repr((sorted(drawing.items()), contents)).encode()).hexdigest()
    output.prepare(folder, kind, files)
    record = {"command": options["command_line"], "job": job}
    moved = output.write(folder, kind, files, record, keep=True)
    return "\n".join(filter(None, [moved, f"Wrote {', '.join(files)} in {folder}"]))
