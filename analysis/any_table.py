"""Curves from a table that came from anywhere."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, blaming, normalise_name
from ..spreadsheets import Sheet
from .bounds import Bound, directions, own_bound
from .curves import Curve, Section
from .expressions import parse_expression
from .metrics import statuses
from .own_tables import column_names

MOST_GROUPS = 12
_ERRORS = ("stderr", "se", "sem", "std_err", "std_error", "standard_error")
_CORE = {"eta": "eta", "η": "eta", "t": "steps", "steps": "steps", "n": "n"}
_COUNTERS = ("seed", "trial", "run", "rep", "replicate", "repeat", "id", "index", "fold")
_MANY = 10**6  # trials behind a standard error that does not say


class Choice(NamedTuple):
    """The columns and the claim, as typed."""

    x: str
    y: str
    stderr: str | None = None
    by: str | None = None
    rate: str | None = None
    bound: str | None = None
    toward: str | None = None


def _error_column(sheet: Sheet, y: int, typed: str | None) -> int | None:
    if typed is not None:
        with blaming("--stderr"):
            return None if normalise_name(typed) == "none" else sheet.find(typed)
    names = column_names(sheet)
    offered = [*(f"{names[y]}_{name}" for name in _ERRORS), *_ERRORS]
    return next((names.index(name) for name in offered if name in names), None)


def _groups(
    sheet: Sheet, x: "pd.Series[float]", used: set[int | None], typed: str | None
) -> list[int]:
    """Rows at one x are replicates, unless another column may be a setting that parts them."""
    if typed is not None:
        with blaming("--by"):
            return (
                [] if normalise_name(typed) == "none" else list(map(sheet.find, typed.split(",")))
            )
    for place, name in enumerate(column_names(sheet)):
        cells = pd.Series(sheet.columns[place]).str.casefold()
        setting = place not in used and name not in _COUNTERS and 2 * cells.nunique() <= len(cells)
        if setting and cells.groupby(x).nunique().max() > 1:
            raise InputError(
                f"rows with the same x differ in {sheet.names[place]!r}. Give --by "
                f"'{sheet.names[place]}' for a curve of each, or --by none if they are replicates."
            )
    return []


def _variables(sheet: Sheet, x: int, y: int) -> dict[str, int]:
    """The columns that a rate may name."""
    found = {"x": x}
    for place, name in enumerate(column_names(sheet)):
        if place != y and re.fullmatch(r"[^\W\d]\w*", name) and sheet.holds_numbers(place):
            found[_CORE.get(name, name)] = place
    return found


def _claim(
    choice: Choice, variables: dict[str, int], subject: str
) -> tuple[Bound | None, list[str]]:
    if choice.toward and not (choice.rate and choice.bound):
        raise InputError("--toward needs a claim to test. Give one with --rate and --bound.")
    if choice.rate is None:
        return own_bound(None, choice.bound, ()), []
    with blaming("--rate"):
        known = [*variables, *["tau"] * ({"eta", "steps"} <= variables.keys())]
        names = parse_expression(choice.rate, known).names
    bound = own_bound(choice.rate, choice.bound or "upper", variables)
    assert bound
    bound = replace(bound, source="given with the table", subject=subject, sided=bool(choice.bound))
    named = bound if choice.bound else replace(bound, name=f"rate {choice.rate}")
    return named, sorted(names - {"tau"} | ({"eta", "steps"} if "tau" in names else set()))


def _points(rows: pd.DataFrame, sheet: Sheet, variables: list[str]) -> Iterator[dict[str, object]]:
    for x, own in rows.groupby("x"):
        for name in variables:
            if own[f"${name}"].nunique(dropna=False) > 1 or own[f"${name}"].isna().any():
                raise InputError(
                    f"the rate needs one value of {name} at x = {x:g}. Add it to --by."
                )
        known = {name: float(own[f"${name}"].iloc[0]) for name in variables}
        if "error" not in own:
            error, trials = own["y"].sem(), len(own)
        elif len(own) == 1:
            error, trials = own["error"].iloc[0], own["trials"].iloc[0]
        else:
            lines = " and ".join(str(sheet.lines[row]) for row in own.index[:2])
            raise InputError(
                f"rows {lines} have the same x, and each a standard error. Part them with --by, "
                "or give --stderr none to take them as replicates."
            )
        yield {"x": x, "y": own["y"].mean(), "y_stderr": error, "trials": trials} | {
            **{name: known.get(name, 1.0) for name in ("eta", "steps", "n")},
            "params": json.dumps(known),
        }


def _rows(sheet: Sheet, x: int, y: int, error: int | None) -> pd.DataFrame:
    rows = pd.DataFrame({"x": sheet.numbers(x), "y": sheet.numbers(y)})
    checks = [(x, rows["x"] > 0, "a logarithmic axis needs a number above 0"), (y, True, "")]
    if error is not None:
        names = column_names(sheet)
        counts = sheet.numbers(names.index("trials")) if "trials" in names else np.nan
        rows = rows.assign(error=sheet.numbers(error), trials=counts).fillna({"trials": _MANY})
        checks.append((error, rows["error"] >= 0, "a standard error is a number from 0 up"))
    for (place, allowed, cause), column in zip(checks, rows.columns, strict=False):
        if not (fine := allowed & np.isfinite(rows[column])).all():
            row = int(np.argmin(fine))
            cause = (
                cause if np.isfinite(rows[column][row]) else "the value is missing or not finite"
            )
            raise sheet.fault(row, place, f"{cause}. Mend it, or drop that row.")
    return rows


def section_of(sheet: Sheet, choice: Choice, title: str) -> Section:
    with blaming("--x"):
        x = sheet.find(choice.x)
    with blaming("--y"):
        y = sheet.find(choice.y)
    error, variables = _error_column(sheet, y, choice.stderr), _variables(sheet, x, y)
    bound, needed = _claim(choice, variables, sheet.names[y])
    rows = _rows(sheet, x, y, error)
    rows = rows.assign(**{f"${name}": sheet.numbers(variables[name]) for name in needed})
    by = [sheet.groups(place) for place in _groups(sheet, rows["x"], {x, y, error}, choice.by)]
    labels = pd.Series(
        [", ".join(each) for each in zip(*by, strict=True)] or sheet.names[y], rows.index
    )
    if labels.nunique() > MOST_GROUPS:
        raise InputError(
            f"--by makes {labels.nunique()} curves, and a figure has room for {MOST_GROUPS}."
        )
    toward, curves = next(iter(directions(choice.toward, variables).values()), None), []
    for label, own in rows.groupby(labels, sort=False):
        points = pd.DataFrame(_points(own, sheet, needed))
        constant = {
            "construction": title,
            "algorithm": label,
            "algorithm_params": "{}",
            "iterate": "",
        }
        points = points.assign(
            **constant, y_exact=np.nan, status=statuses(points["y"], 0 * points["y"])
        )
        curves.append(
            Curve(
                points=points,
                name=str(label),
                metric=sheet.names[y],
                axis=sheet.names[x],
                scatter=bool(points["y_stderr"].isna().any()),
                **dict.fromkeys(("sweep", "fixed", "regime"), ""),  # type: ignore[arg-type]
                params={},
                provenance="table",
                bound=bound,
                toward=toward,
            )
        )
    source = (
        "the replicates at each x"
        if error is None
        else f"the standard errors in {sheet.column(error)}"
    )
    if any(curve.scatter for curve in curves):
        source = "the scatter about the line, where some x has only one row"
    return Section(
        title=title, curves=tuple(curves), bound=bound, method=f"Intervals come from {source}."
    )
