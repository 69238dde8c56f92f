"""A DataFrame as a sheet, so that it is fitted exactly as the file of it would be."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...errors import InputError
from ...spreadsheets import Sheet


def _name(label: object) -> str:
    return " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def sheet_of(table: pd.DataFrame) -> Sheet:
    """Return the table's cells as text, with the named levels of its index as columns too."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"give a pandas DataFrame, not {type(table).__name__}.")
    if table.empty:
        raise InputError("the table has no rows. Look at how it was filtered.")
    levels: list[Any] = [
        name for name in table.index.names if name is not None and name not in table
    ]
    columns: list[tuple[object, Any]] = [(k, table.index.get_level_values(k)) for k in levels]
    columns += table.items()
    cells = [
        tuple(
            "" if gone else str(cell) for cell, gone in zip(own.tolist(), own.isna(), strict=True)
        )
        for _, own in columns
    ]
    return Sheet([_name(name) for name, _ in columns], cells, [*range(1, len(table) + 1)], ",")


def column_choices(sheet: Sheet, named: Mapping[str, Any]) -> dict[str, str]:
    """Return the columns as they would be typed. One with a comma is given by its number."""
    typed = {key: _name(value) for key, value in named.items()}
    if "by" in named:
        whole = typed["by"] in sheet.names or not isinstance(named["by"], list | tuple)
        names = [typed["by"]] if whole else map(_name, named["by"])
        commas = {name: str(k) for k, name in enumerate(sheet.names, start=1) if "," in name}
        typed["by"] = ",".join(commas.get(name, name) for name in names)
    return typed
