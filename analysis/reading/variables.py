"""The variable that a user names, or the formula of several, in a results table or any other."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import InputError, match_name, normalise_name
from ...spreadsheets import Sheet, sheet_of
from ..expressions import names_in, on_arrays, parse_expression
from ..means import Array
from .rate_columns import values_named

_SYNONYMS = {"t": "steps", "horizon": "tau", "τ": "tau", "η": "eta", "ηt": "tau"}


def is_formula(typed: str) -> bool:
    return bool(re.search(r"[*/^+(√]", typed))


def _evaluated(typed: str, variables: Mapping[str, Array]) -> Array:
    """Evaluate a formula, to so few digits that round-off does not tell equal values apart."""
    formula = parse_expression(typed, list(variables))
    if not formula.names:
        raise InputError(f"{typed!r} has no variable. Give a name, or a formula such as d/n.")
    distinct, places = np.unique(on_arrays(formula.tree, variables), return_inverse=True)
    return np.array([float(f"{value:.12g}") for value in distinct])[places]


def setting_named(typed: str, variables: Mapping[str, object]) -> str:
    """Return a results table's own name for η, T, τ, n, a parameter or a hyperparameter."""
    name = typed if typed in variables else _SYNONYMS.get(normalise_name(typed), typed)
    return match_name(name, variables, "variable")


def setting_values(typed: str, variables: Mapping[str, Array]) -> Array:
    return _evaluated(typed if is_formula(typed) else setting_named(typed, variables), variables)


def with_column(sheet: Sheet, typed: str) -> tuple[Sheet, int]:
    """Find a column. If it is a formula of the others, return the sheet with it added."""
    is_named = normalise_name(typed) in map(normalise_name, sheet.names)
    if is_named or not is_formula(typed):
        return sheet, sheet.find(typed)
    known = values_named(names_in(typed), sheet)
    if len(known) < len(names_in(typed)):
        return sheet, sheet.find(typed)  # which says that there is no such column, and offers one
    [column] = sheet_of(pd.DataFrame({"values": _evaluated(typed, known)})).cells
    header = [*(sheet.header or [""] * len(sheet.cells)), typed.strip()]
    return replace(sheet, header=header, cells=[*sheet.cells, column]), len(sheet.cells)
