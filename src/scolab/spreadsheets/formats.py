"""Read a table in whichever format its file's name says. Only plain text needs any guessing."""

import io
from collections.abc import Callable, Collection
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..extras import require
from .columns import column_of_values
from .files import decoded
from .sheet import Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd


def column_name(label: object) -> str:
    return " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def sheet_of(table: "pd.DataFrame") -> Sheet:
    """Return the table's cells, with the named levels of its index as columns too."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise InputError(f"give a pandas DataFrame, not {type(table).__name__}.")
    if table.empty:
        raise InputError("the table has no rows. Look at how it was filtered.")
    levels: list[Any] = [
        name for name in table.index.names if name is not None and name not in table
    ]
    columns: list[tuple[object, Any]] = [(k, table.index.get_level_values(k)) for k in levels]
    columns += table.items()
    names = [column_name(name) for name, _ in columns]
    cells = [column_of_values(pd.Series(values)) for _, values in columns]
    return Sheet(names, cells, np.arange(1, len(table) + 1), ",")


def _json(content: bytes, lines: bool = False) -> "pd.DataFrame":
    import pandas as pd

    # By default pandas rounds floats, and guesses at the types of the columns.
    text = io.StringIO(decoded(content))
    return pd.read_json(text, lines=lines, precise_float=True, dtype=False)


def _parquet(content: bytes) -> "pd.DataFrame":
    import pandas as pd

    require("parquet", "a Parquet file")
    return pd.read_parquet(io.BytesIO(content))


def _workbook(content: bytes) -> "pd.DataFrame":
    import pandas as pd

    require("xlsx", "an xlsx file")
    sheets = pd.read_excel(io.BytesIO(content), sheet_name=None)
    filled = {name: table for name, table in sheets.items() if not table.empty}
    if len(filled) != 1:
        raise InputError(f"it has {len(filled)} sheets with data. Save one in a file of its own.")
    return next(iter(filled.values()))


def _arff(content: bytes) -> "pd.DataFrame":
    import pandas as pd
    from scipy.io import arff

    rows, _ = arff.loadarff(io.StringIO(decoded(content), newline=None))
    return pd.DataFrame(rows).map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)


_READERS: dict[str, Callable[[bytes], "pd.DataFrame"]] = {
    ".json": _json,
    ".jsonl": lambda content: _json(content, lines=True),
    ".ndjson": lambda content: _json(content, lines=True),
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".arff": _arff,
}


def has_own_format(name: str) -> bool:
    return PurePath(name).suffix.lower() in _READERS


def read_table(
    name: str,
    content: bytes,
    separator: str | None = None,
    wanted: Collection[str] = (),
    separator_flag: str = "--separator ",
) -> Sheet:
    """Read the table in the file `name`. The other arguments are those of `read_sheet`."""
    if not has_own_format(name):
        return read_sheet(content, separator, wanted, separator_flag)
    suffix = PurePath(name).suffix.lower()
    try:
        return sheet_of(_READERS[suffix](content))
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(f"it cannot be read as {suffix[1:]}: {cause}. Save it as CSV.") from None
