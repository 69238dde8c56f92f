"""Name a DataFrame's columns as they would be typed for the file of it."""

from collections.abc import Mapping
from typing import Any

from ...spreadsheets import Sheet, column_name


def column_choices(sheet: Sheet, named: Mapping[str, Any]) -> dict[str, str]:
    """Return the columns as they would be typed. One with a comma is given by its number."""
    typed = {key: column_name(value) for key, value in named.items()}
    if "by" in named:
        whole = typed["by"] in sheet.names or not isinstance(named["by"], list | tuple)
        names = [typed["by"]] if whole else map(column_name, named["by"])
        commas = {name: str(k) for k, name in enumerate(sheet.names, start=1) if "," in name}
        typed["by"] = ",".join(commas.get(name, name) for name in names)
    return typed
