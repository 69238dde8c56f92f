"""scolab's own tables, read back after whatever a spreadsheet did to them."""

import json
import re
from collections.abc import Collection
from functools import reduce

import numpy as np
import pandas as pd

from ...errors import normalise_name
from ...spreadsheets import Sheet, is_missing
from ..means import Moments
from ..wording import AT_EDGE, HYPERPARAMETERS, PAIRED, QUANTILE, SKEWNESS, in_words, is_optimum

CELL = ("construction", "params", "algorithm", "algorithm_params", "iterate", "eta", "steps", "n")
_SHORT_VERSION = 8  # characters of its digest
_WORDS = ("algorithm", "backend", "iterate", "status")
_JSON = ("params", "algorithm_params")
# A seed is text too, since a spreadsheet rounds a long one.
_TEXT = (
    "construction",
    "parts",
    "version",
    "diagnosis",
    "method",
    AT_EDGE,
    HYPERPARAMETERS,
    "schedule",
    "instance",
    "seed",
)
_FLAGS = ("chosen", "covered", "projected", PAIRED)
TRUE = ("true", "1", "wahr", "vrai", "verdadero")
_WHOLE = ("steps", "n", "step", "trials")
_POSITIVE = ("eta", *_WHOLE)


def column_names(sheet: Sheet) -> list[str]:
    return [re.sub(r"\.? +", "_", normalise_name(name)) for name in sheet.names]


def is_results(sheet: Sheet) -> bool:
    return {"construction", "params", "excess_risk", "stderr"} <= set(column_names(sheet))


def is_own(sheet: Sheet) -> bool:
    """Tell whether scolab wrote this table."""
    return {"construction", "params", "algorithm"} <= set(column_names(sheet))


def has_checkpoints(sheet: Sheet) -> bool:
    """Tell whether the table is a trajectory.csv or a schedules.csv."""
    return is_own(sheet) and "step" in column_names(sheet)


def versions_apart(table: pd.DataFrame) -> "pd.Series[str]":
    """Return for each row its version in words, if the table has others of the same code."""
    construction = table["construction"].astype(str)
    version = table["version"].fillna("").astype(str).replace("", "unknown")
    short = version.str.replace(rf"(\w{{{_SHORT_VERSION}}})\w+", r"\1", regex=True)
    words = "version " + (short if short.nunique() == version.nunique() else version)
    # What follows a + is the version of a user's algorithm and metrics.
    edited = version.str.partition("+")[0].groupby(construction).transform("nunique") > 1
    by_algorithm = [construction, table["algorithm"].astype(str)]
    return words.where(edited | (version.groupby(by_algorithm).transform("nunique") > 1), "")


def origins(table: pd.DataFrame, named: Collection[str] = ()) -> "pd.Series[str]":
    """Return for each row in words the version, back end and pairing that keep it apart.

    Versions of a construction are different problems. Back ends run the same problem, so they are
    kept apart only if they share a cell. Columns that are `named` elsewhere are passed over.
    """
    found = pd.Series("", index=table.index)
    construction = table["construction"].astype(str)
    if "version" in table and "version" not in named:
        found = versions_apart(table)
    if "backend" in table and "backend" not in named:
        cell = [table[name] for name in (*CELL, "version") if name in table]
        shared = table["backend"].groupby(cell, dropna=False).transform("nunique") > 1
        words = (found + ", " + table["backend"].astype(str) + " back end").str.removeprefix(", ")
        found = words.where(shared.groupby(construction).transform("any"), found)
    if PAIRED in table and PAIRED not in named:
        paired = table[PAIRED].astype(str).str.lower().isin(TRUE)
        mixed = paired.groupby(construction).transform("nunique") > 1
        found = found.mask(paired & mixed, (found + ", paired runs").str.removeprefix(", "))
    return found


def searched_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Mark in which rows a search found each setting, under its column's name such as best_eta."""
    names = [name for name in table.columns if is_optimum(str(name)) and f"{name}_stderr" in table]
    return pd.DataFrame(table[names].apply(pd.to_numeric, errors="coerce")).notna()


def searches(table: pd.DataFrame) -> "pd.Series[str]":
    """Return for each row what a search found there, in words such as "best η"."""
    found = searched_columns(table)
    words = [", ".join(map(in_words, found.columns[row])) for row in found.to_numpy(bool)]
    return pd.Series(words, index=table.index, dtype=str)


def _json(sheet: Sheet, index: int) -> list[str]:
    tidy = {}
    for cell in set(sheet.columns[index]):
        try:
            tidy[cell] = json.dumps(dict(json.loads(cell)), sort_keys=True)
        except (ValueError, TypeError):
            cause = f"{cell!r} is not the JSON that scolab wrote. Restore it."
            raise sheet.fault(sheet.columns[index].index(cell), index, cause) from None
    return [tidy[cell] for cell in sheet.columns[index]]


def own_table(sheet: Sheet) -> pd.DataFrame:
    """Restore the column types. A user's added column stays text, unless it holds numbers."""
    columns: dict[str, object] = {}
    for index, (name, cells) in enumerate(zip(column_names(sheet), sheet.columns, strict=True)):
        if name in _FLAGS:
            columns[name] = [cell.lower() in TRUE for cell in cells]
        elif name in _JSON:
            columns[name] = _json(sheet, index)
        elif name in _WORDS:
            columns[name] = [cell.lower() for cell in cells]
        elif name in _TEXT or not (name in _POSITIVE or sheet.holds_numbers(index)):
            columns[name] = [None if is_missing(cell) else cell for cell in cells]
        else:
            numbers = sheet.numbers(index)
            if name in _POSITIVE and not (fine := (numbers > 0) & np.isfinite(numbers)).all():
                raise sheet.fault(int(np.argmin(fine)), index, "it must be a number above 0.")
            columns[name] = numbers.round().astype(np.int64) if name in _WHOLE else numbers
    return pd.DataFrame(columns)


def pool_seeds(table: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """Merge the rows of all the seeds of a cell into one, since their trials are independent."""
    if "seed" not in table or table.duplicated([*cell, "seed"]).any():
        return table
    if not table.duplicated(cell).any():
        return table

    def joined(rows: pd.DataFrame) -> "pd.Series[float]":
        row, counts = rows.iloc[0].copy(), rows["trials"]
        errors = [name for name in rows.columns if name.endswith("stderr")]
        for error in errors if len(rows) > 1 else ():
            mean = error.removesuffix("stderr").rstrip("_") or "excess_risk"
            skewness = rows.get(f"{mean}_{SKEWNESS}", counts * np.nan)
            summaries = map(Moments.of_summary, counts, rows[mean], rows[error], skewness)
            pooled = reduce(Moments.joined, summaries)
            row[mean], row[error] = pooled.mean, pooled.stderr
            if f"{mean}_{SKEWNESS}" in rows:
                row[f"{mean}_{SKEWNESS}"] = pooled.skewness
            if QUANTILE in mean:  # the order statistics of the pooled trials are not in the table
                row[[f"{mean}_low", f"{mean}_high"]] = np.nan
        row["trials"] = counts.sum()
        row["status"] = next((status for status in rows["status"] if status != "ok"), "ok")
        return row

    return pd.DataFrame([joined(rows) for _, rows in table.groupby(cell, sort=False)])
