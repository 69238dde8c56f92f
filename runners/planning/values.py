"""Parse lists of values as users type them: `16,32,64`, `16:1024:7`, `4*n`."""

import math
import re
from collections.abc import Callable, Collection

from ...analysis.expressions import Expression, constant, items_of, parse_expression
from ...errors import InputError, errors_prefixed
from ..engine.limits import LARGEST_RANGE


def whole_number(what: str, value: float, low: int, high: int) -> int:
    if not low <= round(value) <= high or not math.isclose(value, round(value), rel_tol=1e-14):
        raise InputError(f"{what} must be a whole number from {low} to {high}, not {value:.15g}.")
    return round(value)


def parse_count(text: str, what: str, low: int, high: int) -> int:
    # A plain integer skips the floats, which would round a long seed.
    if re.fullmatch(r"[0-9]{1,30}", text.strip()) and low <= int(text) <= high:
        return int(text)
    return whole_number(what, parse_expression(text)(), low, high)


def _comma_hint(text: str, whole: bool) -> str:
    if re.search(r"(?<![\w.^])[1-9]\d{0,2},0\d\d(?![\d.])", text):
        return f" Commas separate values: for one number, write {text.replace(',', '')}."
    if not whole and re.search(r"(?<![\w.^])0,\d", text):
        fixed = re.sub(r"(?<![\w.^])0,(?=\d)", "0.", text)
        return f" Commas separate values: for a decimal point, write {fixed}."
    return ""


def _range(text: str, whole: bool, check: Callable[[float], object]) -> list[float]:
    parts = text.split(":")
    if len(parts) != 3:
        raise InputError(f"a range is FIRST:LAST:POINTS, such as 16:1024:7, not {text!r}.")
    with errors_prefixed("the ends of a range are plain numbers"):
        first, last = (parse_expression(part)() for part in parts[:2])
    check(first)
    check(last)
    if min(first, last) <= 0:
        raise InputError(f"a range is spaced logarithmically, so {text!r} needs positive ends.")
    count = parse_count(parts[2], "the number of points in a range", 2, LARGEST_RANGE)
    low, high = math.log2(first), math.log2(last)
    inner = (2 ** (low + (high - low) * step / (count - 1)) for step in range(1, count - 1))
    return [first, *(round(value) if whole else _tidy(value) for value in inner), last]


def _tidy(value: float) -> float:
    """Round 0.10000000000000002 to 0.1, so a point gets the same RNG stream however it is typed."""
    power = 2.0 ** round(math.log2(value))
    return power if math.isclose(value, power, rel_tol=1e-13) else float(f"{value:.13g}")


def parse_values(
    text: str, variables: Collection[str], whole: bool, check: Callable[[float], object]
) -> tuple[Expression, ...]:
    """Parse a list into its distinct values. `check` raises for a number that is not allowed."""
    values: dict[object, Expression] = {}
    try:
        for item in items_of(text):
            if re.fullmatch(r"\s*0\d+\s*", item) and "," in text:
                raise InputError(f"{item.strip()!r} begins with a 0.")
            if ":" in item:
                for number in _range(item, whole, check):
                    values.setdefault(number, constant(number))
                continue
            value = parse_expression(item, variables)
            if not value.names:
                check(value())
            values.setdefault(value.text if value.names else value(), value)
    except InputError as error:
        raise InputError(f"{error}{_comma_hint(text, whole)}") from None
    return tuple(values.values())
