"""Find the rows of a table that cannot be fitted, and those that are copies of others."""

import numpy as np
import pandas as pd

from ...spreadsheets import Sheet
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


def _column(sheet: Sheet, name: str) -> "pd.Series[str]":
    names = column_names(sheet)
    cells = sheet.columns[names.index(name)] if name in names else [""] * len(sheet.lines)
    return pd.Series(cells).str.lower()


def row_statuses(sheet: Sheet, y: int) -> "pd.Series[str]":
    """Return the status that scolab gave each row, as far as it bears on this metric."""
    status = _column(sheet, "status")
    bears = status != "" if is_own(sheet) else status.isin(_OF_THE_RUN + _OF_THE_EXCESS_RISK)
    if column_names(sheet)[y] != EXCESS:
        bears &= ~status.isin(_OF_THE_EXCESS_RISK)
    return status.where(bears, "ok")


def _totals(sheet: Sheet) -> "pd.Series[bool]":
    """Mark the rows at the foot that sum up the others. A curve called "average" has many rows."""
    first = pd.Series(sheet.columns[0]).str.lower().str.rstrip(":")
    marked = first.isin(_TOTALS) & ~first.duplicated(keep=False)
    return marked[::-1].cummin()[::-1]


def reasons_to_leave_out(sheet: Sheet, rows: pd.DataFrame, x: int, y: int) -> "pd.Series[str]":
    """Return why each row cannot be fitted, or an empty text if it can."""
    x_name, y_name = sheet.names[x], sheet.names[y]
    measured = rows["status"] == "ok"
    finite = measured & np.isfinite(rows["y"])
    failed = _column(sheet, "status").isin(_FAILURES) | _column(sheet, "state").isin(_FAILURES)
    names = column_names(sheet)
    searched = is_own(sheet) and names[x] == "step" and "chosen" in names
    reasons = {
        "from runs that were not chosen": ~_column(sheet, "chosen").isin(TRUE) & searched,
        "of totals": _totals(sheet),
        "marked as failed": failed,
        f"with no number for {y_name}": rows["y"].isna() & measured,
        f"with no number for {x_name}": rows["x"].isna(),
        f"with {x_name} ≤ 0": rows["x"] <= 0,
        f"with infinite {x_name}": np.isinf(rows["x"]),
        "with an infinite standard error": np.isinf(rows.get("error", 0.0)) & finite,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), index=rows.index)


def ends_with_no_value(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the rows with no y that lie beyond all those of a curve that have one.

    That is how a run that broke down is logged. Gaps between the values show instead that y was
    only logged now and then.
    """
    x, missing = rows.loc[rows["reason"] == "", "x"], rows["y"].isna() & (rows["x"] > 0)
    inside = rows["x"].between(x.min(), x.max())
    has_gaps = bool((missing & inside).any())
    return missing & (rows["x"] < np.inf) & ~inside & (not has_gaps)


def row_contents(sheet: Sheet) -> "pd.Series[int]":
    """Return a number for each row that is the same for rows with the same cells."""
    kept = [
        cells
        for index, cells in enumerate(sheet.columns)
        if not (sheet.header and index == 0 and sheet.header[0].lower() in _ROW_NUMBERS)
    ]
    seen: dict[tuple[str, ...], int] = {}
    return pd.Series([seen.setdefault(row, len(seen)) for row in zip(*kept, strict=True)])


def duplicate_rows(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the rows of a curve that were pasted again.

    Replicates of a count or an accuracy tie by chance, and dropping those would bias their mean.
    So a repeated row is a copy only where chance cannot explain it.
    """
    content = rows["content"]
    repeated = content.duplicated()
    if "error" in rows:
        return repeated
    if rows.groupby("x")["y"].nunique(dropna=False).max() == 1:
        return rows["x"].duplicated()
    times = int(np.gcd.reduce(content.value_counts().to_numpy()))
    if times > 1:
        return content.groupby(content).cumcount() % times > 0
    original = pd.Series(range(len(rows)), index=rows.index).groupby(content).transform("first")
    block = ((original.diff() != 1) | ~repeated | ~repeated.shift(fill_value=False)).cumsum()
    has_many_digits = rows["y"] != rows["y"].map(lambda value: float(f"{value:.3g}"))
    long = repeated.groupby(block).transform("sum") >= _SHORTEST_BLOCK
    return repeated & long & has_many_digits.groupby(block).transform("any")


def left_out_note(reasons: "pd.Series[str]", lines: list[int]) -> str:
    """Say how many rows were left out for each reason, and where the first of them is."""
    parts = []
    for reason, rows in reasons[reasons != ""].groupby(reasons, sort=False):
        noun, first = ("row", "row") if len(rows) == 1 else ("rows", "first in row")
        what = f"{DUPLICATE} {noun}" if reason == DUPLICATE else f"{noun} {reason}"
        parts.append(f"{len(rows)} {what} ({first} {lines[rows.index[0]]})")
    return f"left out: {', '.join(parts)}" if parts else ""
