"""Split a text into rows of cells, and find what separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ..errors import InputError, match_name
from .cells import is_missing, is_number, tidied, value_of
from .stretches import CELLS_SEARCHED, end_of_stretch, widths_in

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
ROWS_SNIFFED = 100
_ROWS_IN_FULL = 12 * ROWS_SNIFFED  # more than any rule looks at to find the header
# A spreadsheet's errors, such as #N/A and #DIV/0!, begin no comment.
COMMENT_SIGN = re.compile(r"\s*(?:#+(?!N/A|[A-Z/0]+[!?])|%+|//+)\s*")
_RULE = re.compile(r"(?=.*(?:---|===|--:|:--))[\s|:+=-]+")


@dataclass(frozen=True)
class Row:
    """A row of a file, which may also stand for a stretch of ordinary lines below it."""

    line: int  # from 1
    cells: list[str]
    text: str
    separator: str
    fields: int  # the number of its cells, with any blank ones at the end
    further_lines: tuple[str, ...]  # over which a quoted cell goes on
    stretch: str = ""

    @cached_property
    def widths(self) -> Counter[int]:
        """The number of its lines, the stretch's included, that have each number of cells."""
        widths = widths_in(self.stretch, self.separator, len(self.cells))
        widths[len(self.cells)] += 1
        return widths

    @property
    def texts(self) -> list[str]:
        """Its own text and that of each line of its stretch, without the line ends."""
        return [self.text.rstrip("\n"), *self.stretch.split("\n")[:-1]]

    def one_by_one(self) -> Iterator["Row"]:
        """Yield it without its stretch, and then each line of that as a row."""
        yield replace(self, stretch="")
        for row in rows_of(self.stretch, self.separator):
            yield replace(row, line=self.line + row.line)

    @property
    def comment(self) -> str | None:
        """The text behind the comment sign with which the row begins, if it has one."""
        sign = COMMENT_SIGN.match(self.text)
        return self.text[sign.end() :].strip() if sign else None

    @cached_property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells[:CELLS_SEARCHED]))


def separator_named(typed: str) -> str:
    if typed in SEPARATORS.values():
        return typed
    return SEPARATORS[match_name("tab" if typed == r"\t" else typed, SEPARATORS, "separator")]


def rows_of(text: str, separator: str, abridged: bool = False) -> Iterator[Row]:
    """Yield the rows. If `abridged`, all but the first ones take in the stretches below them."""
    text = re.sub("\r\n?", "\n", text) if "\r" in text else text
    text = text.replace("\t", " ") if separator == " " else text
    taken: list[str] = []
    position = passed_over = with_numbers = 0

    def recorded() -> Iterator[str]:
        nonlocal position
        while line := text[position : text.find("\n", position) + 1 or None]:
            position += len(line)
            # A quote left open in a comment must not swallow the rows below it.
            unbalanced = not taken and COMMENT_SIGN.match(line) and line.count('"') % 2
            taken.append(line)
            yield line.replace('"', "") if unbalanced else line

    reader = csv.reader(recorded(), delimiter=separator, skipinitialspace=True)
    for fields in reader:
        cells = list(map(tidied, fields))
        if separator == " " and "#" in cells[1:]:  # a comment at the end of the row
            del cells[cells.index("#", 1) :]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _RULE.fullmatch(taken[0]):
            count = len(cells if separator == " " else fields)
            line = reader.line_num + passed_over
            row = Row(line, cells, taken[0], separator, count, tuple(taken[1:]))
            if abridged and with_numbers < _ROWS_IN_FULL:
                with_numbers += row.comment is None and row.has_numbers
            elif abridged and len(taken) == 1:
                start = position - len(row.text)
                end = end_of_stretch(text, start, separator, len(fields), len(cells))
                if end > position:
                    row, position = replace(row, stretch=text[position:end]), end
                    passed_over += row.widths.total() - 1
            yield row
        taken.clear()


def usual_width(rows: list[Row]) -> int:
    """Return the commonest length of the rows that hold numbers, or 0 if none has two cells."""
    widths = Counter[int]()
    for row in rows:
        if len(row.cells) > 1 and row.has_numbers:
            widths.update(row.widths)
    del widths[1]
    return max(widths, key=widths.__getitem__, default=0)


class _Reading(NamedTuple):
    """The first rows of a file under one separator."""

    name: str
    data: list[list[str]]
    has_header: bool

    @property
    def numbers(self) -> int:
        return sum(value_of(cell) is not None for row in self.data for cell in row)

    def leaves_numbers_joined(self, others: str) -> bool:
        """Tell whether most rows have a cell out of which another separator would cut a number."""

        def is_joined(cell: str) -> bool:
            pieces = re.split(f"[{re.escape(others)}]", cell)
            cut = any(map(is_number, pieces)) or not any(pieces)
            return len(pieces) > 1 and value_of(cell) is None and cut

        return 2 * sum(any(map(is_joined, row)) for row in self.data) > len(self.data)


def _reading(name: str, text: str) -> _Reading:
    try:
        rows = list(islice(rows_of(text, SEPARATORS[name]), 10 * ROWS_SNIFFED))
    except csv.Error:
        rows = []
    sample = ([row for row in rows if row.comment is None] or rows)[:ROWS_SNIFFED]
    data = [row for row in sample if len(row.cells) > 1 and row.has_numbers]
    width = usual_width(data)
    first_line = next((row.line for row in data if len(row.cells) == width), 0)
    # A comment with spaces in it is too common to show that spaces separate the columns.
    heading = sample if name == "space" else rows
    above = [row.cells for row in heading if row.line < first_line and not row.has_numbers]
    # Only cells that are blank at the end of a row make it shorter than its header.
    blank_end = any(row.text.rstrip("\n").endswith(SEPARATORS[name]) for row in data)
    has_header = any(
        (len(cells) == width or (blank_end and name != "space" and len(cells) > width))
        and not all(map(is_missing, cells))
        for cells in above[-3:]
    )
    return _Reading(name, [row.cells for row in data], has_header)


def find_separator(text: str, flag: str) -> str:
    """Return the separator that makes a table. If two do, ask for `flag`, which gives one."""
    if declared := re.match(r'"?sep=([\t;|, ])"?[\t;|,]*[\r\n]', text):  # Excel's convention
        return declared[1]
    readings = [_reading(name, text[: 2**20]) for name in SEPARATORS]
    most_rows = max(len(reading.data) for reading in readings)
    if not most_rows:
        return ","
    readings = [reading for reading in readings if 2 * len(reading.data) > most_rows]
    possible = "".join(SEPARATORS[reading.name] for reading in readings)
    readings = [reading for reading in readings if reading.has_header] or readings
    readings = [each for each in readings if not each.leaves_numbers_joined(possible)] or readings
    best = max(readings, key=lambda reading: reading.numbers)
    # Words hold spaces far more often than any other separator, so spaces do not win on a count.
    rivals = [
        each
        for each in readings
        if each.data != best.data and (each.numbers == best.numbers or best.name == "space")
    ]
    # Blank cells and names with spaces are both lost if tabs are read as spaces.
    if {each.name for each in (best, *rivals)} == {"tab", "space"}:
        return "\t"
    if rivals:
        one, other = best.name, rivals[0].name
        raise InputError(
            f"its columns may be separated by {one}s or by {other}s. Give {flag}{one} or "
            f"{flag}{other}."
        )
    return SEPARATORS[best.name]
