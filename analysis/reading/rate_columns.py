"""Match the names in a rate with the columns of a table."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, errors_prefixed
from ...spreadsheets import Sheet
from ..bounds import Bound, Rate, TypedClaim
from ..expressions import names_in, parse_expression
from .own_tables import column_names

_SYMBOLS = {"t": "steps", "η": "eta", "τ": "tau"}


class _Meaning(NamedTuple):
    description: str
    spelling: str  # what to write in a rate for this meaning alone
    values: NDArray[np.float64]


def rate_names(sheet: Sheet, y: int | None) -> dict[int, str]:
    """Return the columns that a rate may use, with their names as it spells them."""
    return {
        index: name
        for index, name in enumerate(column_names(sheet))
        if index != y and name.isidentifier() and sheet.holds_numbers(index)
    }


def _meanings(name: str, sheet: Sheet, x: int | None, y: int | None) -> list[_Meaning]:
    names, lower = rate_names(sheet, y), name.lower()
    usual = _SYMBOLS.get(lower, lower)
    # An exact spelling tells N from n, but x and T also have meanings of their own in a rate.
    columns = (
        [index for index in names if sheet.names[index] == name]
        or [index for index in names if names[index] == lower]
        or [index for index in names if _SYMBOLS.get(names[index], names[index]) == usual]
    )
    if lower in _SYMBOLS:
        columns += [index for index in names if names[index] == usual]
    if x is not None and (name == "x" or (lower == "x" and not columns)):
        columns.insert(0, x)
    numbered = re.fullmatch(r"column_(\d+)", lower)
    if numbered and not columns and 0 < int(numbered[1]) <= len(sheet.cells):
        columns.append(int(numbered[1]) - 1)
    found = []
    for index in dict.fromkeys(columns):
        own = sheet.names[index]
        plain = own.isidentifier() and sheet.names.count(own) == 1
        spelling = own if plain and own.lower() not in ("x", lower, *_SYMBOLS) else ""
        description = f"{'the --x ' if index == x else ''}column {own!r}"
        values = sheet.numbers(index, skip_words=True)
        found.append(_Meaning(description, spelling or f"column_{index + 1}", values))
    if usual == "tau" and _meanings("eta", sheet, x, y) and _meanings("steps", sheet, x, y):
        product = _values("eta", sheet, x, y) * _values("steps", sheet, x, y)
        found.append(_Meaning("eta times steps", "(eta*steps)", product))
    return found


def _values(name: str, sheet: Sheet, x: int | None, y: int | None) -> NDArray[np.float64]:
    first, *others = _meanings(name, sheet, x, y)
    for other in others:
        if not np.allclose(first.values, other.values, rtol=1e-5, atol=0, equal_nan=True):
            raise InputError(
                f"{name} is ambiguous: it may mean {first.description} or {other.description}. "
                f"In its place write {first.spelling} or {other.spelling}."
            )
    return first.values


def values_named(
    names: Iterable[str], sheet: Sheet, x: int | None = None, y: int | None = None
) -> dict[str, NDArray[np.float64]]:
    """Return the values in every row of each of these names that means a column."""
    return {name: _values(name, sheet, x, y) for name in names if _meanings(name, sheet, x, y)}


def _with_tau_renamed(rate: Rate) -> Rate:
    return replace(rate, formula=re.sub(r"\btau\b", "tau_", rate.formula))


def claim_of(
    sheet: Sheet, x: int, y: int, claim: TypedClaim, subject: str | None
) -> tuple[Bound | None, dict[str, NDArray[np.float64]]]:
    """Return the claimed bound, and each variable of its rate with its value in every row."""
    rate, side = claim.rate, claim.bound
    if rate is None:
        return claim.parsed(()), {}
    with errors_prefixed("--rate"):
        known = values_named(names_in(f"{rate}, {claim.up_to or ''}"), sheet, x, y)
        variables = {"steps" if name == "T" else name: values for name, values in known.items()}
        parse_expression(
            rate, list(dict.fromkeys(["x", *variables, *rate_names(sheet, y).values()]))
        )
    bound = claim.with_any_side().parsed(variables)
    assert bound
    if "tau" in variables:  # a Rate would compute tau from eta and steps, and ignore the column
        variables["tau_"] = variables.pop("tau")
        up_to = bound.up_to and _with_tau_renamed(bound.up_to)
        bound = replace(bound, rate=_with_tau_renamed(bound.rate), up_to=up_to)
    bound = replace(
        bound, source="given with the table", subject=subject or sheet.names[y], sided=bool(side)
    )
    return bound if side else replace(bound, name=f"rate {rate}"), variables
