"""Find the rows of a table that cannot be fitted, and those that are copies of others."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...spreadsheets import Codes, Sheet, are_distinct, categorical, codes_of, first_rows
from ..wording import EXCESS
from .own_tables import TRUE, column_names, is_own

# These statuses judge the mean of the excess risk, and say nothing of a row's other metrics.
_OF_THE_EXCESS_RISK = ("zero", "roundoff", "noise", "negative")
_OF_THE_RUN = ("diverged", "outside_conditions", "outside_regime", "out_of_range", "undefined")
_FAILURES = ("failed", "crashed", "killed", "error", "timeout")
_ROW_NUMBERS = ("", "index", "unnamed: 0")
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "median")
DUPLICATE = "duplicate"
_SHORTEST_BLOCK = 3


def _column(sheet: Sheet, name: str) -> pd.Categorical:
    names = column_names(sheet)
    if name not in names:
        return categorical([""], np.zeros(len(sheet.lines), np.int8))
    return sheet.cells[names.index(name)].mapped(str.lower)


def _is_among(sheet: Sheet, name: str, words: Collection[str]) -> NDArray[np.bool_]:
    cells = _column(sheet, name)
    return np.asarray(cells.categories.isin(words)[cells.codes])


def row_statuses(sheet: Sheet, y: int) -> pd.Categorical:
    """Return the status that scolab gave each row, as far as it bears on this metric."""
    cells = _column(sheet, "status")
    status = cells.categories
    bears = status != "" if is_own(sheet) else status.isin(_OF_THE_RUN + _OF_THE_EXCESS_RISK)
    if column_names(sheet)[y] != EXCESS:
        bears &= ~status.isin(_OF_THE_EXCESS_RISK)
    return categorical(status.where(bears, "ok").tolist(), cells.codes)


def _totals(sheet: Sheet) -> NDArray[np.bool_]:
    """Mark the rows at the foot that sum up the others. A curve called "average" has many rows."""

    def word(cell: str) -> str:
        return cell.lower().rstrip(":")

    column = sheet.cells[0]
    if column.numbers is not None or word(column.distinct[column.codes[-1]]) not in _TOTALS:
        return np.zeros(len(column), bool)
    first = pd.Series(column.mapped(word))
    marked = first.isin(_TOTALS) & ~first.duplicated(keep=False)
    return marked[::-1].cummin()[::-1].to_numpy()


def reasons_to_leave_out(sheet: Sheet, rows: pd.DataFrame, x: int, y: int) -> pd.Categorical:
    """Return why each row cannot be fitted, or an empty text if it can."""
    x_name, y_name = sheet.names[x], sheet.names[y]
    measured = rows["status"] == "ok"
    finite = measured & np.isfinite(rows["y"])
    failed = _is_among(sheet, "status", _FAILURES) | _is_among(sheet, "state", _FAILURES)
    names = column_names(sheet)
    searched = is_own(sheet) and names[x] == "step" and "chosen" in names
    reasons = {
        "from runs that were not chosen": ~_is_among(sheet, "chosen", TRUE) & searched,
        "of totals": _totals(sheet),
        "marked as failed": failed,
        f"with no number for {y_name}": rows["y"].isna() & measured,
        f"with no number for {x_name}": rows["x"].isna(),
        f"with {x_name} ≤ 0": rows["x"] <= 0,
        f"with infinite {x_name}": np.isinf(rows["x"]),
        "with an infinite standard error": np.isinf(rows.get("error", 0.0)) & finite,
    }
    first = np.select(list(reasons.values()), range(len(reasons)), len(reasons))
    return categorical([*reasons, "", DUPLICATE], first)


def ends_with_no_value(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the rows with no y that lie beyond all those of a curve that have one.

    That is how a run that broke down is logged. Gaps between the values show instead that y was
    only logged now and then.
    """
    x, missing = rows.loc[rows["reason"] == "", "x"], rows["y"].isna() & (rows["x"] > 0)
    inside = rows["x"].between(x.min(), x.max())
    has_gaps = bool((missing & inside).any())
    return missing & (rows["x"] < np.inf) & ~inside & (not has_gaps)


def row_contents(sheet: Sheet) -> Codes:
    """Return a number for each row that is the same for rows with the same cells."""
    kept = [
        cells
        for index, cells in enumerate(sheet.cells)
        if not (sheet.header and index == 0 and sheet.header[0].lower() in _ROW_NUMBERS)
    ]
    # Most rows differ in their numbers, and then no text need be compared.
    numbers = [cells.numbers for cells in kept if cells.numbers is not None]
    if any(map(are_distinct, numbers)) or (numbers and are_distinct(codes_of(*numbers))):
        return np.arange(len(sheet.lines))
    return codes_of(np.zeros(len(sheet.lines)), *(cells.codes for cells in kept))


def repeats(values: "pd.Series[Any]") -> "pd.Series[bool]":
    """Mark what `duplicated` does, and sooner where nothing recurs."""
    return (
        pd.Series(False, values.index) if are_distinct(values.to_numpy()) else values.duplicated()
    )


def duplicate_rows(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the rows of a curve that were pasted again.

    Replicates of a count or an accuracy tie by chance, and dropping those would bias their mean.
    So a repeated row is a copy only where chance cannot explain it.
    """
    content, repeated = rows["content"], repeats(rows["content"])
    if "error" in rows:
        return repeated
    point, y = codes_of(rows["x"]), rows["y"].to_numpy()
    if np.array_equal(y, y[first_rows(point)][point], equal_nan=True):
        return repeats(rows["x"])
    if not repeated.any():
        return repeated
    times = int(np.gcd.reduce(content.value_counts().to_numpy()))
    if times > 1:
        return content.groupby(content).cumcount() % times > 0
    original = pd.Series(range(len(rows)), index=rows.index).groupby(content).transform("first")
    block = ((original.diff() != 1) | ~repeated | ~repeated.shift(fill_value=False)).cumsum()
    long = repeated & (repeated.groupby(block).transform("sum") >= _SHORTEST_BLOCK)
    many_digits = [y for y in rows.loc[long, "y"].unique() if y != float(f"{y:.3g}")]
    return long & rows["y"].isin(many_digits).groupby(block).transform("any")


def left_out_note(reasons: "pd.Series[str]", lines: NDArray[np.intp]) -> str:
    """Say how many rows were left out for each reason, and where the first of them is."""
    parts, given = [], reasons[reasons != ""]
    for reason, rows in given.groupby(given, sort=False, observed=True):
        noun, first = ("row", "row") if len(rows) == 1 else ("rows", "first in row")
        what = f"{DUPLICATE} {noun}" if reason == DUPLICATE else f"{noun} {reason}"
        parts.append(f"{len(rows)} {what} ({first} {lines[rows.index[0]]})")
    return f"left out: {', '.join(parts)}" if parts else ""
