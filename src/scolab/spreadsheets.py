"""Read a table as people and spreadsheets save it."""

import codecs
import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, match_name

LARGEST_FILE = 2**28
# In the order that settles a tie: a comma may be a decimal one, and so comes last.
_SEPARATORS = "\t;| ,"
_ROWS_SNIFFED, _MOST_TITLES = 100, 8
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "–"}
_NUMBER = re.compile(r"[+-]?(?:(?:\d[\d.,]*\d|\d)\.?|[.,]\d+)(?:e[+-]?\d+)?%?|[+-]?inf", re.I)
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*")
_SPACES_IN_NUMBERS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")


def file_content(name: str | os.PathLike[str]) -> bytes:
    path = Path(os.path.expanduser(name))
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{name} is larger than the limit of {LARGEST_FILE // 2**20} MiB. Make it smaller."
            )
        return path.read_bytes()
    except OSError as error:
        cause = (
            "it is a folder. Name a file in it"
            if path.is_dir()
            else f"{error.strerror}. Check the path"
        )
        raise InputError(f"cannot read {name}: {cause}.") from None


def decoded(content: bytes) -> str:
    """As Windows saves text: marked UTF-16, UTF-8, or else its Western code page."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError("it is not a text file. Save it as plain text, or a table as CSV.")
    return re.sub("[\u00a0\u2009\u202f]", " ", text)


def as_text(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _bare(cell: str) -> str:
    return _SPACES_IN_NUMBERS.sub("", cell.replace("−", "-").lstrip("'")).replace(" %", "%")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_bare(cell)) is not None


def _decimal_mark(number: str) -> str | None:
    """The mark that this number shows to be the decimal one. 1,234 shows none."""
    marks = re.findall("[.,]", number)
    if grouped := _GROUPED.fullmatch(number):
        return {".": ",", ",": "."}[grouped[1]] if len(marks) > 1 else None
    return marks[-1] if marks else None


def _marks_in(cells: Iterable[str]) -> set[str | None]:
    return {_decimal_mark(_bare(cell)) for cell in set(cells) if is_number(cell)} - {None}


@dataclass(frozen=True)
class Sheet:
    header: list[str] | None
    columns: list[tuple[str, ...]]
    lines: list[int]  # of each row in the file, from 1
    separator: str

    @property
    def names(self) -> list[str]:
        given = self.header or [""] * len(self.columns)
        return [name or f"column {place}" for place, name in enumerate(given, start=1)]

    def find(self, typed: str) -> int:
        """A column by its name, or by its number from 1."""
        if typed not in self.names and typed.isdecimal() and 0 < int(typed) <= len(self.columns):
            return int(typed) - 1
        name = match_name(typed, self.names, "column")
        if self.names.count(name) > 1:
            raise InputError(f"two columns are called {name!r}. Rename one, or give its number.")
        return self.names.index(name)

    def holds_numbers(self, place: int) -> bool:
        cells = [cell for cell in self.columns[place][:_ROWS_SNIFFED] if not is_missing(cell)]
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def groups(self, place: int) -> list[str]:
        """Each row's value in words. Those that differ only in their letter case are one."""
        if self.holds_numbers(place):
            return [f"{self.names[place]} = {number:.15g}" for number in self.numbers(place)]
        spelt: dict[str, str] = {}
        return [spelt.setdefault(cell.casefold(), cell or "-") for cell in self.columns[place]]

    def column(self, place: int) -> str:
        return f"column {(self.header and self.header[place]) or place + 1}"

    def fault(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"row {self.lines[row]}, {self.column(column)}: {cause}")

    @cached_property
    def _marks(self) -> set[str | None]:
        return _marks_in(cell for column in self.columns for cell in column[: 10 * _ROWS_SNIFFED])

    def _mark_of(self, column: int) -> str | None:
        """For a number such as 1,234, which does not show its own."""
        for marks in (_marks_in(self.columns[column]), self._marks):
            if len(marks) == 1:
                return next(iter(marks))
        # Three decimals in every row are a format, where a thousand would stand among fewer.
        cells = [cell for cell in self.columns[column] if not is_missing(cell)]
        if self.separator != ";" and all(re.fullmatch(r"[+-]?\d+\.\d{3}", cell) for cell in cells):
            return "."
        return None

    def numbers(self, column: int) -> NDArray[np.float64]:
        """NaN stands for a missing value."""
        cells = self.columns[column]
        pointed = "." in self._marks or self.separator == ","
        if pointed and "," not in self._marks and "_" not in "".join(cells):
            try:
                return np.array(cells, dtype=np.float64)
            except ValueError:
                pass
        usual = self._mark_of(column)
        return np.array([self._number(row, column, usual) for row in range(len(cells))])

    def _number(self, row: int, column: int, usual: str | None) -> float:
        cell = self.columns[column][row]
        if is_missing(cell):
            return math.nan
        bare = _bare(cell)
        mark = _decimal_mark(bare) or usual
        if mark is None and (grouped := _GROUPED.fullmatch(bare)):
            mark = {";": ",", ",": "."}.get(self.separator)
            if grouped[1] != mark:
                whole = bare.replace(grouped[1], "")
                cause = f"{cell} may or may not mean {whole}. Write {whole}, or else {cell}0."
                raise self.fault(row, column, cause)
        whole, _, rest = bare.removesuffix("%").partition(mark or ".")
        plain = re.sub("[.,]", "", whole) if _GROUPED.fullmatch(whole) else whole
        try:
            value = float(f"{plain}.{rest}" if rest else plain) if is_number(cell) else None
        except ValueError:
            value = None
        if value is None:
            whole = "row" if any(map(is_number, self.columns[column])) else "column"
            raise self.fault(
                row, column, f"{cell!r} is not a number. Mend it, or drop that {whole}."
            )
        return value / 100 if bare.endswith("%") else value


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c[1:]) else c for c in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _separator(text: str) -> str:
    """The one that leaves the most numbers."""

    def numbers(separator: str) -> int:
        rows = islice(_rows(text[: 2**20], separator), _ROWS_SNIFFED)
        try:
            return sum(is_number(cell) for _, row in rows if len(row) > 1 for cell in row)
        except csv.Error:
            return 0

    return max(_SEPARATORS, key=numbers)


def _is_header(row: list[str], width: int, below: list[list[str]]) -> bool:
    filled = list(filter(None, row))
    numbers = list(filter(is_number, filled))
    # pandas and NumPy number the columns that have no names.
    counted = len(numbers) > 2 and numbers == [str(number) for number in range(len(numbers))]
    # Among numbers, a word that never recurs in its column is that column's name.
    columns = (
        (cell, [other[k] for other in below if len(other) > k]) for k, cell in enumerate(row)
    )
    words = [
        cell not in column and (all(map(is_number, column)) or 2 * len(set(column)) < len(column))
        for cell, column in columns
        if cell and not is_number(cell)
    ]
    titled = len(row) == 2 and not is_number(row[0]) and bool(numbers)
    named = not (titled or any(map(is_missing, filled))) and (
        not numbers or (len(row) >= width and any(words))
    )
    return len(filled) > max(1, width / 2) and (counted or named)


def _is_title(row: list[str], width: int) -> bool:
    filled = list(filter(None, row))
    numbers = sum(map(is_number, filled))
    return not is_number(filled[0]) and (not numbers or (numbers == 1 and len(filled) < width))


def _is_remark(row: list[str]) -> bool:
    """As a row of units is, under the header."""
    filled = list(filter(None, row))
    return not any(is_number(cell) or is_missing(cell) for cell in filled) and bool(row[0])


def _header_and_body(
    rows: list[tuple[int, list[str]]],
) -> tuple[list[str] | None, list[tuple[int, list[str]]]]:
    usual = Counter(len(row) for _, row in rows if any(map(is_number, row[:64]))).most_common(1)
    if not usual or usual[0][0] < 2:
        raise InputError("it holds no table of numbers. It needs two columns or more.")
    width, first = usual[0][0], 0
    headers: list[list[str]] = []
    for place, (_, row) in enumerate(rows[:_ROWS_SNIFFED]):
        below = [other for _, other in rows[place + 1 : place + 10 * _ROWS_SNIFFED]]
        numbers = sum(map(is_number, row))
        if _is_header(row, width, below) and not (headers and numbers):
            headers.append(row)
        elif not (_is_remark(row) if headers else _is_title(row, width)):
            # As "Seed,42" may be a title too, but only if a header comes soon after it.
            if headers or place > _MOST_TITLES or numbers > 1 or is_number(row[0]):
                break
            continue
        first = place + 1 if headers or first == place else first
    # Of two the later is the header, and the earlier a title; unless the later holds units.
    named = [row for row in headers if not any(re.match(r"[(\[]", cell) for cell in row)]
    header = max(reversed(named or headers), key=len, default=None)
    body = [(line, row) for line, row in rows[first:] if row != header]
    while body and len(body[-1][1]) == 1 and not is_number(body[-1][1][0]):  # a footnote
        body.pop()
    return header and [header[0].lstrip("# "), *header[1:]], body


def read_sheet(content: bytes) -> Sheet:
    text = unicodedata.normalize("NFC", decoded(content))
    separator = _separator(text)
    try:
        header, body = _header_and_body(list(_rows(text, separator)))
    except csv.Error as error:
        raise InputError(f"it is not a table: {error}. Look for a quote left open.") from None
    body = [(line, row) for line, row in body if not re.match(r"#( |$)", row[0])]
    if not body:
        raise InputError("it has a header and no rows.")
    usual = Counter(len(row) for _, row in body).most_common(1)[0][0]
    if header and len(header) == usual - 1:  # R leaves out the heading of its row names
        header = ["", *header] if all(len(row) == usual for _, row in body) else header
    width = len(header) if header else usual
    for line, row in body:
        if len(row) > width:
            raise InputError(
                f"row {line} has {len(row)} values, and the table has {width} columns. If it has "
                "decimal commas, save it with semicolons between the columns."
            )
    columns = list(zip(*(row + [""] * (width - len(row)) for _, row in body), strict=True))
    used = [any(cells) or bool(header and header[k]) for k, cells in enumerate(columns)]
    header, columns = header and list(compress(header, used)), list(compress(columns, used))
    return Sheet(header, columns, [line for line, _ in body], separator)
