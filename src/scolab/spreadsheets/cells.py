"""What the text of one cell means: a number, a missing value or a formula."""

import math
import re
from collections.abc import Iterable
from typing import Any

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "+nan", "null", "?", "-", "–"}
USUALLY_MISSING = [*_MISSING, *map(str.upper, _MISSING), "NaN"]  # as programs spell them
_NUMBER = re.compile(
    r"[+-]?(?:(?:\d[\d.,]*\d|\d)\.?|[.,]\d+)(?:e[+-]?\d+)?%?|[+-]?inf(?:inity)?", re.I
)
# This has no mark that could group thousands, so it means the same in any table.
_PLAIN = re.compile(r"[+-]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*")
_SPACES_IN_NUMBERS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# Fortran marks an exponent with D or Q, and drops the letter to make room for a third digit.
# A point or a sign is required, so that a name such as 3d2 stays a name.
_FORTRAN = re.compile(
    r"([+-]?\d*[.,]\d*)[dq]([+-]?\d+)|([+-]?\d+)[dq]([+-]\d+)|([+-]?\d?\.\d+)([+-][1-9]\d\d)", re.I
)


def as_text(value: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would otherwise run as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def tidied(field: str) -> str:
    """Return a field's cell: its text without the spaces around it, and with `as_text` undone."""
    cell = field.strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _bare(cell: str) -> str:
    bare = _SPACES_IN_NUMBERS.sub("", cell.replace("−", "-").lstrip("'")).replace(" %", "%")
    fortran = _FORTRAN.fullmatch(bare)
    return "e".join(filter(None, fortran.groups())) if fortran else bare


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or _NUMBER.fullmatch(_bare(cell)))


def plain_values(cells: Iterable[str]) -> list[float]:
    """Return each number that can be read without its table, and NaN for any other cell."""
    is_plain = _PLAIN.fullmatch
    return [float(cell.replace(",", ".")) if is_plain(cell) else math.nan for cell in cells]


def _decimal_mark(number: str) -> str | None:
    """Return the mark that this number shows to be the decimal one. 1,234 shows none."""
    marks = re.findall("[.,]", number)
    if grouped := _GROUPED.fullmatch(number):
        return _OTHER_MARK[grouped[1]] if len(marks) > 1 else None
    return marks[-1] if marks else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks that some of these cells show to be decimal."""
    distinct = set(cells)

    def shows(cell: str, mark: str) -> bool:
        # Only a repeated mark can show the other one to be decimal.
        possible = mark in cell or cell.count(_OTHER_MARK[mark]) > 1
        return possible and is_number(cell) and _decimal_mark(_bare(cell)) == mark

    return {mark for mark in _OTHER_MARK if any(shows(cell, mark) for cell in distinct)}


def doubtful_mark(cell: str) -> str | None:
    """Return the mark of a number such as 1,234, which may be decimal or may group thousands."""
    bare = _bare(cell)
    grouped = _GROUPED.fullmatch(bare)
    return grouped[1] if grouped and _decimal_mark(bare) is None else None


def value_of(cell: str, usual_mark: str | None = None) -> float | None:
    """Return the cell's number, if any. `usual_mark` is decimal where the cell does not show."""
    bare = _bare(cell)
    if not _NUMBER.fullmatch(bare):
        return None
    whole, _, rest = bare.removesuffix("%").partition(_decimal_mark(bare) or usual_mark or ".")
    plain = re.sub("[.,]", "", whole) if _GROUPED.fullmatch(whole) else whole
    try:
        value = float(f"{plain}.{rest}" if rest else plain)
    except ValueError:
        return None
    return value / 100 if bare.endswith("%") else value
