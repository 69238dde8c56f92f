"""Sort a file's rows into comments, a header and data, and check that the data fit the header."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from ..errors import InputError
from .cells import is_missing, is_number
from .columns import Column, columns_of_rows
from .headers import commented_header, count_wanted, names_in_comment, plain_header
from .separators import ROWS_SNIFFED, Row, usual_width
from .stretches import may_hold

_DECIMAL_COMMAS = "If it has decimal commas, save it with semicolons between the columns"
_MOST_CUT_OFF = 0.1  # the share of the rows; more short ones than that were written so
_Captioned: TypeAlias = tuple[Row, tuple[str, ...]]


class Layout(NamedTuple):
    header: list[str] | None
    rows: list[Row]
    captions: list[tuple[str, ...]]  # for each row, the comments above the run to which it belongs
    columns: list[Column]


def _comment_lines(rows: list[Row]) -> set[int]:
    """Return the lines of comments. "#1,16,0.5" is data if the first column holds labels."""
    signed = [row for row in rows if row.comment is not None]
    data = [row for row in rows[: 10 * ROWS_SNIFFED] if row.comment is None and row.has_numbers]
    if any(is_number(row.cells[0]) for row in data):
        return {row.line for row in signed}
    width = usual_width(data or signed)
    return {
        row.line
        for row in signed
        if not (len(row.cells) == width and row.has_numbers) or re.match(r"#( |$)", row.cells[0])
    }


def _renames(names: list[str], header: list[str]) -> bool:
    """Tell the header of another table from a remark that happens to have as many words."""
    return names[0] == header[0] and not any(map(is_number, names))


def _is_another_header(row: Row, header: list[str], is_last: bool) -> bool:
    """Test for a row of words that repeats a name, or that has a word of its own for each one."""
    words = {cell for cell in row.cells if not is_missing(cell)}
    has_one_each = len(words) == len(row.cells) == len(header) and not is_last
    return not row.has_numbers and (has_one_each or bool({*row.cells} & {*header} - {""}))


def _another_table(row: Row, header: list[str]) -> InputError:
    return InputError(
        f"row {row.line} names other columns than {', '.join(header)}. Put each table in a file of "
        "its own, or begin a remark with #."
    )


def _reordered(row: Row, order: list[int]) -> Row:
    if len(row.cells) > len(order):
        return row
    padded = row.cells + [""] * (len(order) - len(row.cells))
    return replace(row, cells=[padded[index] for index in order])


def _with_headers_in_sight(rows: list[Row], header: list[str] | None) -> Iterator[Row]:
    """Open each stretch that may repeat the header, as it can where some names are numbers."""
    names = header if header and any(map(is_number, header)) else None
    for row in rows:
        hides = names and row.stretch and may_hold(row.text + row.stretch, row.separator, names)
        yield from row.one_by_one() if hides else [row]


def _runs(
    rows: list[Row], comments: set[int], header: list[str] | None, separator: str
) -> Iterator[_Captioned]:
    """Yield each row of data with its caption, following a header that is repeated for each run."""
    begun = new_run = False
    caption: tuple[str, ...] = ()
    pending: list[str] = []
    order: list[int] = []
    for row in rows:
        commented = row.line in comments
        readings = list(names_in_comment(row, separator)) if commented else [row.cells]
        if header and commented:
            readings.append(row.cells)
        same_size = [names for names in readings if header and len(names) == len(header)]
        repeated = next((names for names in same_size if set(names) == set(header or ())), None)
        if header and repeated:
            order = [] if repeated == header else [repeated.index(name) for name in header]
            new_run = True
        elif commented:
            if header and begun and any(_renames(names, header) for names in same_size):
                raise _another_table(row, header)
            pending.append(row.comment or "")
        elif header and begun and _is_another_header(row, header, row is rows[-1]):
            raise _another_table(row, header)
        else:
            if new_run or any(re.search(r"\w\s*[=:]\s*\S", text) for text in pending):
                caption = tuple(filter(None, pending))
            pending, begun, new_run = [], True, False
            for each in row.one_by_one() if order else [row]:
                yield _reordered(each, order), caption


def _has_row_names(header: list[str], before: list[Row], rows: list[Row]) -> bool:
    """Tell whether R or pandas wrote a first column of row names, which has no heading."""
    if any(row.widths.keys() != {len(header) + 1} for row in rows):
        return False
    [names] = columns_of_rows(rows, rows[0].separator, 1)
    if len(names.distinct) < len(names):
        return False
    # A first column that counts from 0 or 1 is no sign of it: so does a level or an epoch.
    texts = (text for row in rows for text in row.texts)
    quoted = all(text[0] == '"' and text.count('"') < 2 * (len(header) + 1) for text in texts)
    indented = any(row.text[0] == " " for row in before) and rows[0].text[0] != " "
    return quoted or indented or not any(map(is_number, names.distinct))


def _check_decimal_commas(rows: list[Row], names: list[str] | None, flag: str) -> None:
    """Refuse a file in which commas seem both to separate the columns and to mark decimals."""
    sample = rows[: 10 * ROWS_SNIFFED]
    if any("." in cell and is_number(cell) for row in sample for cell in row.cells):
        return
    for row in sample:
        too_long = names is not None and len(row.cells) > len(names)
        quoted_name = row.text.startswith('"')
        for whole, fraction in pairwise(row.cells[1:] if quoted_name else row.cells):
            if not re.fullmatch(r"[+−-]?\d+,\d+([eE][+-]?\d+)?", f"{whole},{fraction}"):
                continue
            if too_long or re.match(r"0\d", fraction):
                cause = (
                    f"has {len(row.cells)} values under {len(names or ())} names"
                    if too_long
                    else f"has {whole},{fraction}, which may be one number or two"
                )
                raise InputError(
                    f"row {row.line} {cause}. {_DECIMAL_COMMAS}. If every comma separates "
                    f"columns, give {flag}comma."
                )


def _check_quotes(rows: list[Row]) -> None:
    """Refuse a quoted cell that holds whole rows, as one does whose quote was left open."""
    for row in (row for row in rows if row.further_lines):
        split = (line.strip().split(row.separator) for line in row.further_lines)
        like_rows = sum(len(cells) >= row.fields and any(map(is_number, cells)) for cells in split)
        is_closed = "".join([row.text, *row.further_lines]).count('"') % 2 == 0
        if like_rows > (1 if is_closed else 0):
            raise InputError(
                f"row {row.line - len(row.further_lines)} opens a quote that takes in the rows "
                "below it. Close it, or remove it."
            )


def _without_doubtful_values(runs: list[_Captioned], separator: str) -> Iterator[_Captioned]:
    """Blank what cannot be trusted in the few rows that are shorter than the rest.

    Such a row may have been cut off within its last value, when a job was killed. Between spaces it
    may also lack any other, so that none can be placed. A blank is left out, and named.
    """
    counts = Counter[int]()
    for row, _ in runs:
        counts[row.fields] += row.widths.total()
    usual = max(counts, key=lambda fields: (counts[fields], fields))
    short = sum(count for fields, count in counts.items() if fields < usual)
    are_few = separator == " " or short <= max(1, _MOST_CUT_OFF * counts.total())
    for row, caption in runs:
        if not (are_few and row.fields < usual and row.has_numbers):
            yield row, caption
            continue
        for each in row.one_by_one():
            kept = [] if separator == " " else each.cells[: each.fields - 1]
            yield replace(each, cells=kept or [""]), caption


def find_layout(
    rows: list[Row], separator: str, wanted: Collection[str], separator_flag: str | None
) -> Layout:
    """Find the header and data. `separator_flag` is the flag to suggest, or None if it was used."""
    comments = _comment_lines(rows)
    plain = [row for row in rows if row.line not in comments]
    width = usual_width(plain)
    if not width:
        raise InputError("it holds no table of numbers. It needs two columns or more.")
    header, first = plain_header(plain, width)
    if first == len(plain):
        raise InputError("it has a header and no rows.")
    start = plain[first].line
    above = [row for row in rows if row.line < start and row.line in comments]
    widest = width
    if above and separator != " " and any(t[-1] == separator for row in plain for t in row.texts):
        widest = max(text.count(separator) + 1 for row in plain[first:] for text in row.texts)
    commented = commented_header(above, separator, range(width, widest + 1), wanted)
    # A row of words beside commented names may be a title or units. The user's own names tell.
    if not header or count_wanted(commented, wanted) > count_wanted(header, wanted):
        header = commented
    # The upper rows of a header are repeated with it.
    heading = [row.cells for row in plain[:first] if row.cells != header]
    body = [
        row for row in rows if row.line >= start and (row.cells not in heading or row.has_numbers)
    ]
    while body and len(body[-1].cells) == 1 and not is_number(body[-1].cells[0]):  # a footnote
        body.pop()
    runs = list(_runs([*above, *_with_headers_in_sight(body, header)], comments, header, separator))
    if not runs:
        raise InputError("it has a header and no rows.")
    data = [row for row, _ in runs]
    _check_quotes(data)
    before = [row for row in rows if row.line < start][-1:]
    if separator == "," and separator_flag:
        # Names that are too few for the values were not taken for a header.
        too_few = next((row.cells for row in before if row.cells[1:] and not row.has_numbers), None)
        _check_decimal_commas(data, header or too_few, separator_flag)
    if header and _has_row_names(header, before, data):
        header = ["", *header]
    _check_widths(header, data, separator)
    count = len(header) if header else max(len(row.cells) for row in data)
    runs = list(_without_doubtful_values(runs, separator))
    data, captions = [row for row, _ in runs], [caption for _, caption in runs]
    return Layout(header, data, captions, columns_of_rows(data, separator, count))


def _check_widths(header: list[str] | None, rows: list[Row], separator: str) -> None:
    """Refuse a table in which some cells would stand under the wrong names."""
    width = len(header) if header else usual_width(rows)
    for row in rows:
        if len(row.cells) > width:
            fixes = {",": _DECIMAL_COMMAS, " ": "Put text that holds spaces in double quotes"}
            fix = fixes.get(separator, "Put text that holds the separator in double quotes")
            raise InputError(
                f"row {row.line} has {len(row.cells)} values, and the table has {width} columns. "
                f"{fix}. Otherwise give every column a name."
            )
    if separator != " ":
        return
    full = [row for row in rows if len(row.cells) == width]
    if not full:
        raise InputError(
            f"the header has {width} words, and the rows have {usual_width(rows)} values. Put "
            "names that hold spaces in double quotes, and write nan for a missing value."
        )
    # In aligned columns, a short row that reaches as far as the others has its blank within it.
    short = [row for row in rows if len(row.cells) < width]
    reach = min(len(text.rstrip()) for row in full for text in row.texts) if short else 0
    for row in short:
        for line, text in enumerate(row.texts, start=row.line):
            if len(text.rstrip()) >= reach and "   " in text.strip():
                raise InputError(f"row {line} has a blank between spaces. Write nan in its place.")
