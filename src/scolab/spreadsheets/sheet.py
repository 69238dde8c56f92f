"""A table's cells by column, and their values as numbers."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, match_name, normalise_name
from .cells import decimal_marks, doubtful_mark, is_missing, is_number, plain_values, value_of
from .columns import Codes, Column, categorical, codes_of, first_rows
from .files import decoded
from .layout import find_layout
from .separators import ROWS_SNIFFED, find_separator, rows_of, separator_named

if TYPE_CHECKING:
    import pandas as pd

# These are words, and what programs write in place of a number: ****, #DIV/0! and 1.#QNAN.
_NO_NUMBER = re.compile(r"\D*|#DIV/0!|-?1\.#\w+")
_DIGITS = 15  # of a number in the name of a group


class Caption(NamedTuple):
    """The comments above the run to which some consecutive rows belong."""

    comments: tuple[str, ...]
    rows: int


@dataclass(frozen=True, eq=False)
class Sheet:
    header: list[str] | None
    cells: list[Column]
    lines: NDArray[np.intp]  # of each row in the file, from 1
    separator: str
    captions: Sequence[Caption] = ()
    _parsed: dict[tuple[int, bool], NDArray[np.float64]] = field(default_factory=dict, init=False)

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """The text of every cell, by column. On a long table it costs far more than `cells`."""
        return [tuple(np.array(each.distinct, dtype=object)[each.codes]) for each in self.cells]

    @property
    def names(self) -> list[str]:
        given = self.header or [""] * len(self.cells)
        return [name or f"column {index}" for index, name in enumerate(given, start=1)]

    def find(self, typed: str) -> int:
        """Return the index of a column that is given by its name, or by its number from 1."""
        if typed not in self.names and typed.isdecimal() and 0 < int(typed) <= len(self.cells):
            return int(typed) - 1
        if not self.header and not re.fullmatch(r"column \d+", typed.strip().lower()):
            raise InputError(
                f"there is no column {typed!r}, as no row above the data has a name for each of "
                f"the {len(self.cells)} columns. Give the column's number, from 1."
            )
        # Letter case is ignored, unless it tells two names apart.
        wanted = normalise_name(typed)
        alike = [k for k, name in enumerate(self.names) if name == typed.strip()] or [
            k for k, name in enumerate(self.names) if normalise_name(name) == wanted
        ]
        if len(alike) > 1:
            numbers = " or ".join(str(index + 1) for index in alike)
            raise InputError(f"two columns are called {typed!r}. Give its number: {numbers}.")
        return self.names.index(match_name(typed, self.names, "column"))

    def holds_numbers(self, index: int) -> bool:
        cells = [cell for cell in self.cells[index].head[:ROWS_SNIFFED] if not is_missing(cell)]
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def is_numeric(self, index: int) -> bool:
        """Tell whether every cell of a column is a number or is missing."""
        column = self.cells[index]
        return column.numbers is not None or all(
            is_number(cell) or is_missing(cell) for cell in column.distinct
        )

    def group_codes(self, index: int) -> Codes:
        """Number the groups of a column, without writing out the name of each number."""
        if not self.is_numeric(index):
            return codes_of(self.groups(index).codes)
        numbers = self.numbers(index)
        codes = codes_of(numbers)
        values = numbers[first_rows(codes)]
        ordered = np.sort(values[np.isfinite(values)])
        # Numbers that differ only beyond the digits of a name are one.
        if (np.diff(ordered) <= 10.0 ** (1 - _DIGITS) * np.abs(ordered[1:])).any():
            return codes_of([f"{value:.{_DIGITS}g}" for value in values])[codes]
        return codes

    def groups(self, index: int) -> "pd.Categorical":
        """Return each row's value in words. Those that differ only in letter case are one."""
        if self.is_numeric(index):
            codes, name = self.group_codes(index), self.names[index]
            values = self.numbers(index)[first_rows(codes)]
            return categorical([f"{name} = {value:.{_DIGITS}g}" for value in values], codes)
        spelt: dict[str, str] = {}
        return self.cells[index].mapped(lambda cell: spelt.setdefault(cell.casefold(), cell or "-"))

    def column(self, index: int) -> str:
        return f"column {(self.header and self.header[index]) or index + 1}"

    def fault(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"row {self.lines[row]}, {self.column(column)}: {cause}")

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(cell for column in self.cells for cell in column.head)

    def _mark_of(self, column: int) -> str | None:
        """Return the decimal mark for a number such as 1,234, which does not show its own."""
        for marks in (decimal_marks(self.cells[column].distinct), self._marks):
            if len(marks) == 1:
                return next(iter(marks))
        # Three decimals in every row are a format, where a thousand would stand among fewer.
        cells = [cell for cell in self.cells[column].distinct if not is_missing(cell)]
        if self.separator != ";" and all(re.fullmatch(r"[+-]?\d+\.\d{3}", cell) for cell in cells):
            return "."
        return None

    def numbers(self, column: int, skip_words: bool = False) -> NDArray[np.float64]:
        """Parse a column, with NaN for a missing value or, with `skip_words`, for a word."""
        cells = self.cells[column]
        pointed = ("." in self._marks or self.separator == ",") and "," not in self._marks
        if cells.numbers is not None and (pointed or cells.is_whole):
            return cells.numbers
        if (column, skip_words) not in self._parsed:
            values = self._distinct_numbers(column, pointed, skip_words)
            self._parsed[column, skip_words] = values[cells.codes]
        return self._parsed[column, skip_words]

    def _distinct_numbers(
        self, column: int, pointed: bool, skip_words: bool
    ) -> NDArray[np.float64]:
        cells = self.cells[column].distinct
        if pointed and "_" not in "".join(cells):
            with suppress(ValueError):
                return np.array([cell or "nan" for cell in cells], dtype=np.float64)
        values = np.array(plain_values(cells))
        others = [k for k in np.flatnonzero(np.isnan(values)) if not is_missing(cells[k])]
        usual = self._mark_of(column) if any(is_number(cells[k]) for k in others) else None
        skip_words = skip_words and any(map(is_number, cells))
        values[others] = [self._number(cells[k], column, usual, skip_words) for k in others]
        return values

    def _number(self, cell: str, column: int, usual: str | None, skip_words: bool) -> float:
        cells = self.cells[column]
        if usual is None and (mark := doubtful_mark(cell)):
            usual = {";": ",", ",": "."}.get(self.separator)
            if mark != usual:
                whole = cell.replace(mark, "")
                cause = f"{cell} may or may not mean {whole}. Write {whole}, or else {cell}0."
                raise self.fault(cells.row_of(cell), column, cause)
        value = value_of(cell, usual)
        if value is not None:
            return value
        if skip_words and _NO_NUMBER.fullmatch(cell):
            return math.nan
        whole = "row" if any(map(is_number, cells.distinct)) else "column"
        cause = f"{cell!r} is not a number. Fix it, or drop that {whole}."
        raise self.fault(cells.row_of(cell), column, cause)


def read_sheet(
    content: bytes,
    separator: str | None = None,
    wanted: Collection[str] = (),
    separator_flag: str = "--separator ",
) -> Sheet:
    """Read a table. Among several comments, the header is the one with the `wanted` names."""
    text = unicodedata.normalize("NFC", decoded(content))
    mark = separator_named(separator) if separator else find_separator(text, separator_flag)
    try:
        rows = list(rows_of(text, mark, abridged=True))
        header, rows, captions, columns = find_layout(
            rows, mark, wanted, None if separator else separator_flag
        )
    except csv.Error as error:
        raise InputError(f"it is not a table: {error}. Look for a quote left open.") from None
    used = [bool(header and header[k]) or not cells.is_blank for k, cells in enumerate(columns)]
    header, columns = header and list(compress(header, used)), list(compress(columns, used))
    counts = np.array([row.widths.total() for row in rows])
    skipped = np.array([row.line for row in rows]) - (counts.cumsum() - counts)
    lines = np.arange(counts.sum()) + skipped.repeat(counts)
    return Sheet(header, columns, lines, mark, list(map(Caption, captions, counts.tolist())))
