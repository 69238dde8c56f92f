"""Find the stretches of a long file whose lines cannot bear on its layout.

A line is ordinary if it is no comment, holds a plain number, has no stray quote, and has as many
fields as the row above it, with no value further right. Whatever the layout makes of that row, it
would make of the line too. So it need not see the line, which only pandas' C reader splits.
"""

import re
from collections import Counter
from functools import lru_cache

CELLS_SEARCHED = 64  # of a row, for a number
# A stretch that must be looked at line by line after all then costs little.
_LONGEST_STRETCH = 2**19  # characters
_LONGEST_CELL = 10_000
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)


@lru_cache(maxsize=256)
def _ordinary_lines(separator: str, fields: int, filled: int) -> re.Pattern[str]:
    """Return a pattern for lines with so many `fields`, which are blank after the `filled` ones."""
    mark, length = re.escape(separator), f"{{0,{_LONGEST_CELL}}}+"
    number = rf"[+-]?+[0-9]++(?:[{'.' if separator == ',' else '.,'}][0-9]++)?+(?:[eE][+-]?[0-9]+)?"
    if separator == " ":  # here nothing shows a blank, and a # ends the row
        mark, end = " ++", " *+"
        field = rf'(?:[^\s"#][^\s"]{length}|"[^\s"#][^"\n]{length}")'
    else:
        end = rf'(?:{mark} *+(?:"")?+){{{fields - filled}}}' if fields > filled else ""
        field = rf'(?:[^{mark}"\n]{length}(?!")| *+(?:"[^"\n]{length}")++)'
    has_number = rf'(?:{field}{mark}){{0,{CELLS_SEARCHED - 1}}}? *+(?:{number}|"{number}")'
    cells = rf"{field}(?:{mark}{field}){{{filled - 1}}}{end}"
    line = rf" *+(?![^\S\n]*+[#%/])(?={has_number}(?:{mark}|\n)){cells}\n"
    return re.compile(rf"(?:{line})++")


def end_of_stretch(text: str, start: int, separator: str, fields: int, filled: int) -> int:
    """Return where the ordinary lines from `start` on come to an end."""
    ordinary, end = _ordinary_lines(separator, fields, filled), start
    # Each block is as long as all before it, so a short stretch costs little.
    while end - start < _LONGEST_STRETCH and (stop := text.find("\n", 2 * end - start) + 1):
        # Most lines differ only in their digits, and one of each kind is enough to look at.
        kinds = set(text[end : stop - 1].encode().translate(_DIGITS_ALIKE).split(b"\n"))
        if not ordinary.fullmatch(b"\n".join([*kinds, b""]).decode()):
            break
        end = stop
    found = ordinary.match(text, end, start + _LONGEST_STRETCH)
    return found.end() if found else end


def widths_in(stretch: str, separator: str, filled: int) -> Counter[int]:
    """Count the lines of a stretch by their number of cells, without the blank ones at the end."""
    left, widths = stretch.count("\n"), Counter[int]()
    if separator == " " or not left:
        return Counter({filled: left} if left else {})
    first_line = re.sub('"[^"]*"', "", stretch[: stretch.find("\n")])
    fields, blanks = first_line.count(separator) + 1, 0
    for padding in {" ", "\t", '""'} - {separator}:
        stretch = stretch.replace(padding, "") if padding[0] in stretch else stretch
    while left:
        shorter = stretch.count(separator * (blanks + 1) + "\n")
        widths[fields - blanks], left, blanks = left - shorter, shorter, blanks + 1
    return +widths


def may_hold(stretch: str, separator: str, names: list[str]) -> bool:
    """Tell whether some line may consist of these names, in any order."""
    between = rf'[ \t"{re.escape(separator)}]'
    name = rf"{between}*+(?:{'|'.join(map(re.escape, set(names) - {''}))})(?={between}|$)"
    return re.search(rf"(?m)^(?:{name}){{{len(set(names) - {''})}}}", stretch) is not None
