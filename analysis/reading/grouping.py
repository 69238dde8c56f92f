"""Split the rows of a table into curves, and notice a setting that would be pooled."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, errors_prefixed, normalise_name, shell_word
from ...spreadsheets import Codes, Column, Sheet, categorical, codes_of, first_rows, is_number
from .own_tables import CELL, column_names, is_own, origins, searches

_COUNTER = "(?:seed|trial|run|rep|replicate|replication|repeat|repetition|id|index|fold)"
_COUNTER_NAME = re.compile(rf"(?:.*_)?seed(?:_.*)?|{_COUNTER}(?:_?(?:id|idx|index|no|num|number))?")
_COUNTER_VALUE = re.compile(rf"(?:{_COUNTER}[\W_]*)?(?:[a-z]?[\W_]*\d*|[\da-f-]{{8,}})")
_STAMP = rf"\b(?:{_COUNTER}|experiment|job|elapsed|time|took|date|started|finished)"
_RUN_STAMP = re.compile(rf"\d+(?:[-/:]\d+){{2}}\S*|\d+:\d\d|{_STAMP}(?:\d+|[\W_]+[\w.:-]+)", re.I)
_SETTING_NAMES = {
    *("lr", "learning_rate", "eta", "step_size", "stepsize", "batch", "batch_size", "momentum"),
    *("weight_decay", "method", "algorithm", "optimizer", "optimiser", "model", "dataset"),
    "version",
}
_OWN_SETTINGS = ("schedule", *CELL, "step")
_FEWEST_INTERLEAVED = 3


def _setting_in(comment: str) -> str:
    """Return what a comment says of its run, unless it only counts, dates or times it."""
    rest = _RUN_STAMP.sub("", comment).strip(" ,")
    assigned = re.search(r"\w\s*[=:]\s*\S", rest) or _SETTING_NAMES & set(rest.lower().split())
    is_name = rest == comment and not re.search(rf"\d|{_STAMP}", comment, re.I)
    return rest if assigned or is_name else ""


def with_captions(sheet: Sheet) -> Sheet:
    """Add a column `comment` if the comments above the runs of a file differ in a setting."""
    captions = list(dict.fromkeys(each.comments for each in sheet.captions))
    # The first run's comments begin with those of the whole file.
    count = max(map(len, captions[1:]), default=0)
    tidy = {each: ", ".join(filter(None, map(_setting_in, each[-count:]))) for each in captions}
    if len(set(filter(None, tidy.values()))) < 2:
        return sheet
    header = [*(sheet.header or [""] * len(sheet.cells)), "comment"]
    runs = np.arange(len(sheet.captions)).repeat([each.rows for each in sheet.captions])
    column = Column.of(categorical([tidy[each.comments] for each in sheet.captions], runs))
    return replace(sheet, header=header, cells=[*sheet.cells, column])


def columns_named(sheet: Sheet, typed: str | None) -> list[int]:
    with errors_prefixed("--by"):
        return [sheet.find(name) for name in _items(typed) if normalise_name(name) != "none"]


def _items(typed: str | None) -> list[str]:
    return [] if typed is None else typed.split(",")


def _folded(column: Column, rows: "pd.Index[int]") -> list[str]:
    """Return the distinct cells of these rows, whatever their letter case."""
    return list({column.distinct[code].casefold() for code in pd.unique(column.codes[rows])})


def _counts_replicates(name: str, column: Column, rows: "pd.Index[int]") -> bool:
    """Tell whether a column numbers replicates, as `run` does with 1, 2, 3 but not adam, sgd."""
    if not _COUNTER_NAME.fullmatch(name):
        return False
    if column.numbers is not None and not np.isnan(column.numbers[rows]).any():
        return True
    return all(is_number(cell) or _COUNTER_VALUE.fullmatch(cell) for cell in _folded(column, rows))


def _interleaves(groups: Codes, curves: Codes, x: "pd.Series[float]") -> bool:
    """Tell whether the groups split some curve into ones measured at different x in one range."""
    parts = codes_of(curves, groups)
    firsts = first_rows(parts)
    sizes = np.bincount(parts[first_rows(codes_of(parts, x))])
    on_full_curves = ~np.isin(curves, curves[firsts[sizes < _FEWEST_INTERLEAVED]])
    ranges = x[on_full_curves].groupby(parts[on_full_curves]).agg(["min", "max"]).sort_values("min")
    before = ranges["max"].groupby(curves[firsts[ranges.index]]).shift()
    return bool((ranges["min"] < before).any())


def _pooled_settings(
    sheet: Sheet, x: "pd.Series[float]", labels: "pd.Series[str]", used: Collection[int | None]
) -> list[int]:
    """Return the further columns that are needed to tell the rows of each curve apart."""
    names, own = column_names(sheet), is_own(sheet)
    candidates = [names.index(name) for name in _OWN_SETTINGS if name in names]
    found, rows, curves = [], x.index, codes_of(labels.cat.codes)
    for index in candidates if own else range(len(names)):
        column, known = sheet.cells[index], own or names[index] in _SETTING_NAMES
        if index in used or names[index] == "status":
            continue
        if _counts_replicates(names[index], column, rows) or not (known or _recurs(column, rows)):
            continue
        groups, points = sheet.group_codes(index)[rows], codes_of(curves, x)
        if (groups != groups[first_rows(points)][points]).any() or (
            (known or not sheet.holds_numbers(index)) and _interleaves(groups, curves, x)
        ):
            found.append(index)
            curves = codes_of(curves, groups)
    return found


def _recurs(column: Column, rows: "pd.Index[int]") -> bool:
    """Tell whether the cells of these rows occur twice or more on average, as a setting's do."""
    if column.numbers is not None and 2 * len(np.unique(column.numbers[rows])) > len(rows):
        return False
    return 2 * len(_folded(column, rows)) <= len(rows)


def curve_labels(sheet: Sheet, by: list[int]) -> pd.Categorical:
    """Return for each row the name of its curve, which is empty if there is only one."""
    parts: list[pd.Categorical[Any]] = [sheet.groups(index) for index in by]
    if is_own(sheet):
        names = column_names(sheet)
        table = pd.DataFrame(dict(zip(names, sheet.columns, strict=True)))
        parts.append(pd.Categorical(origins(table, [names[index] for index in by])))
        if (found := searches(table)).nunique() > 1:
            parts.append(pd.Categorical(found))
    curves = codes_of(np.zeros(len(sheet.lines), np.int8), *(part.codes for part in parts))
    labels = [", ".join(filter(None, (part[row] for part in parts))) for row in first_rows(curves)]
    return categorical(labels, curves)


def check_settings(
    sheet: Sheet,
    x: "pd.Series[float]",
    labels: "pd.Series[str]",
    used: Collection[int | None],
    typed: str | None,
    other_way: str = "",
) -> None:
    """Refuse to pool rows that differ in a setting, unless --by has `none` among its items."""
    given = _items(typed)
    if "none" in map(normalise_name, given):
        return
    if found := _pooled_settings(sheet, x, labels, used):
        names = [sheet.names[index] for index in found]
        spelt = [
            name if "," not in name and sheet.names.count(name) == 1 else str(index + 1)
            for index, name in zip(found, names, strict=True)
        ]
        apart, pooled = (shell_word(",".join([*given, *more])) for more in (spelt, ["none"]))
        raise InputError(
            f"the rows of one curve differ in {' and '.join(map(repr, names))}. Give --by {apart} "
            f"for a curve of each, or --by {pooled} if they are replicates.{other_way}"
        )
