"""Measurements in several variables, from a results table or from any other."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError, errors_prefixed, normalise_name
from ...spreadsheets import Sheet, codes_of, first_rows
from ..discovery.measurements import Measurements, Variable
from ..expressions import items_of, parse_expression
from ..means import Array, Moments
from ..measured_curve import variable_columns
from ..metrics import measuring, metric_named
from ..wording import EXCESS, PAIRED, SYMBOLS, algorithm_label, common_provenance, listed
from .any_table import fitted_rows
from .error_columns import deviation_remark, error_column
from .grouping import check_settings, columns_named, curve_labels, with_captions
from .left_out import DUPLICATE, duplicate_rows, left_out_note
from .own_tables import column_names, has_checkpoints
from .tables import (
    ALGORITHM,
    DERIVED,
    cells_of,
    in_symbols,
    settings_named,
    settings_of,
    without_settings,
)
from .variables import is_formula, setting_named, setting_values, with_column

_FEWEST_POINTS = 5
_POOLED = 4  # the degrees of freedom that all the points lend to each one's variance


class Chosen(NamedTuple):
    """The variables, the quantity and the groups, as the user typed them."""

    x: Sequence[str]
    y: str | None = None
    stderr: str | None = None
    by: str | None = None


def _relative_noise(y: Array, stderrs: Array, trials: Array) -> Array:
    """Return the standard errors of log y, steadied where they come from few trials."""
    known = np.isfinite(stderrs)
    if not known.any():
        return np.zeros(len(y))
    variances = np.where(known, (stderrs / y) ** 2 * trials, 0)
    freedom = np.where(known, trials - 1, 0)
    pooled = np.average(variances, weights=freedom + known)
    return np.asarray(
        np.sqrt((freedom * variances + _POOLED * pooled) / (freedom + _POOLED) / trials)
    )


def _fault_of(measured: Measurements) -> str:
    """Say why no rate can be fitted to these points, if none can."""
    if len(measured.y) < (fewest := max(_FEWEST_POINTS, len(measured.variables) + 3)):
        notes = "".join(f" ({note})" for note in measured.notes if note.startswith("left out"))
        return f"{fewest} points are needed, and there are {len(measured.y)}{notes}. Measure more."
    for variable, column in zip(measured.variables, measured.x.T, strict=True):
        if np.ptp(np.log(column)) < 1e-9:
            return f"{variable.name} is always {column[0]:g}. Sweep it, or take it out of --x."
    return ""


def _usable(groups: Sequence[Measurements]) -> list[Measurements]:
    """Keep the groups that can be fitted, with a note on the last about any others."""
    faults = [(each.label, _fault_of(each)) for each in groups]
    failed = [(label, fault) for label, fault in faults if fault]
    kept = [each for each, (_, fault) in zip(groups, faults, strict=True) if not fault]
    if not failed:
        return kept
    label, fault = failed[0]
    if not kept:
        raise InputError(f"for {label}: {fault}" if len(groups) > 1 else fault)
    more = f" Nor is one for {len(failed) - 1} more." if failed[1:] else ""
    note = f"no rate is fitted for {label}: {fault}{more}"
    return [*kept[:-1], replace(kept[-1], notes=(*kept[-1].notes, note))]


def _require_distinct(variables: Sequence[Variable]) -> None:
    for spelling, count in Counter(each.spelling for each in variables).items():
        if count > 1:
            raise InputError(f"{spelling} is named twice. Name each variable once.")
    for name in {each.name for each in variables} & {"group", "term", "coefficient"}:
        raise InputError(f"terms.csv has a column {name!r} of its own. Rename yours.")


def _column_variable(sheet: Sheet, index: int, is_added: bool) -> Variable:
    name = sheet.names[index]
    if is_added:
        return Variable(name, f"({name})")
    for spelling in filter(str.isidentifier, (name, column_names(sheet)[index])):
        with suppress(InputError):  # as for a name that a function or a keyword has
            if parse_expression(spelling, [spelling]).names:
                return Variable(name, spelling)
    return Variable(name, f"column_{index + 1}")


def _y_column(sheet: Sheet, typed: str | None) -> int:
    usual = [name for name in (EXCESS, "risk") if name in column_names(sheet)]
    if typed is None and not usual:
        raise InputError(f"no column is called risk. Give --y one of: {', '.join(sheet.names)}.")
    with errors_prefixed("--y"):
        return sheet.find(typed) if typed else column_names(sheet).index(usual[0])


def _means(sheet: Sheet, rows: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Return the mean, its standard error and its trials, for each point in order of appearance."""
    point = codes_of(rows["x"])
    counts = np.bincount(point)
    if "error" not in rows:
        moments = Moments.of_groups(rows["y"], point)
        return (
            moments.mean.to_numpy(),
            np.where(counts > 1, moments.stderr, np.nan),
            counts.astype(np.float64),
        )
    if counts.max() > 1:
        first, second = sheet.lines[rows.index[point == counts.argmax()][:2]]
        raise InputError(
            f"rows {first} and {second} are at the same point, and each has a standard error. "
            "Separate them with --x or --by, or give --stderr none to take them as replicates."
        )
    return rows["y"].to_numpy(), rows["error"].to_numpy(), np.maximum(rows["trials"].to_numpy(), 1)


def measurements_in_sheet(sheet: Sheet, chosen: Chosen) -> list[Measurements]:
    """Return the points of each group of any table. Rows at the same point are replicates."""
    sheet, columns, variables = with_captions(sheet), [], []
    y, given = _y_column(sheet, chosen.y), len(sheet.cells)
    with errors_prefixed("--x"):
        for typed in chosen.x:
            sheet, index = with_column(sheet, typed)
            columns.append(index)
            variables.append(_column_variable(sheet, index, index >= given))
        _require_distinct(variables)
        if y in columns:
            raise InputError(f"{sheet.names[y]} is the quantity to fit. Take it out of --x.")
    by = columns_named(sheet, chosen.by)
    error = error_column(sheet, y, chosen.stderr, {*columns, *by})
    rows, *others = (fitted_rows(sheet, index, y, error) for index in columns)
    x = np.column_stack([each["x"] for each in (rows, *others)])
    reasons = rows["reason"].astype(str)
    for other in others:
        reasons = reasons.mask(reasons == "", other["reason"].astype(str))
    reasons = reasons.mask(
        (reasons == "") & (rows["status"] != "ok"), "with a status other than ok"
    )
    reasons = reasons.mask((reasons == "") & np.isinf(rows["y"]), f"with infinite {sheet.names[y]}")
    # From here on, `x` numbers the points.
    rows = rows.assign(x=codes_of(*x.T), label=curve_labels(sheet, by), reason=reasons)
    if (kept := rows["reason"] == "").any():
        used = {*columns, y, error, *by}
        as_variable = " A numeric one may go in --x instead."
        check_settings(sheet, rows["x"][kept], rows["label"][kept], used, chosen.by, as_variable)
    groups = []
    for label, own in rows.groupby("label", sort=False, observed=True):
        fine, reasons = own[own["reason"] == ""], own["reason"].copy()
        means = stderrs = trials = np.zeros(0)
        if len(fine):
            reasons[fine.index[duplicate_rows(fine)]] = DUPLICATE
            fine = own[reasons == ""]
            means, stderrs, trials = _means(sheet, fine)
        point, positive = codes_of(fine["x"]), means > 0
        reasons[fine.index[~positive[point]]] = f"with a mean {sheet.names[y]} ≤ 0"
        notes = left_out_note(reasons, sheet.lines), deviation_remark(sheet, y, error)
        groups.append(
            Measurements(
                variables=tuple(variables),
                x=x[fine.index[first_rows(point)]][positive],
                y=means[positive],
                noise=_relative_noise(means[positive], stderrs[positive], trials[positive]),
                metric=sheet.names[y],
                label=str(label),
                correlated=has_checkpoints(sheet),
                notes=tuple(filter(None, notes)),
            )
        )
    return _usable(groups)


def _setting_variable(typed: str, known: dict[str, Array]) -> Variable:
    if is_formula(typed):
        return Variable(typed, f"({typed})")
    name = setting_named(typed, known)
    return Variable(typed, "T" if name == "steps" else name)


def _differing(settings: pd.DataFrame, points: Array) -> list[str]:
    """Return the settings in which some rows at the same point differ."""
    counts = settings.groupby(points).nunique(dropna=False).max()
    return [str(name) for name in counts.index[counts > 1]]


def _split(
    rows: pd.DataFrame, x: pd.DataFrame, by: Sequence[str], ignored: Collection[str] | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Split one algorithm's rows by the settings `by`, and by any word that tells rows apart.

    Rows at one point may differ in the `ignored` settings, or in any if that is None.
    """
    settings = settings_of(rows)
    points = pd.Series(codes_of(*x.loc[rows.index].to_numpy().T), index=rows.index)
    words = _differing(settings.select_dtypes(exclude="number"), points.to_numpy())
    keys = [name for name in dict.fromkeys([*by, *words]) if name in settings]
    for _, own in settings.groupby(keys or (lambda _: 0), sort=False, dropna=False):
        compared = own.iloc[:, :0] if ignored is None else own.drop(columns=list(ignored))
        if differing := _differing(compared, points[own.index].to_numpy()):
            name = {"steps": "T"}.get(differing[0], differing[0])
            raise InputError(
                f"rows at the same point differ in {name}. Add it to --x, or give --by {name} for "
                "a rate at each of its values, or --by none to ignore it."
            )
        yield in_symbols({name: own[name].iloc[0] for name in keys}), rows.loc[own.index]


def _notes_on(rows: pd.DataFrame, statuses: "pd.Series[str]", used: set[str]) -> Iterator[str]:
    if left_out := Counter(status for status in statuses if status != "ok"):
        yield "left out: " + ", ".join(f"{count} {status}" for status, count in left_out.items())
    used = used | ({"steps"} if "tau" in used else set())
    settings = settings_of(rows).drop(columns=list(DERIVED))
    moving = [
        SYMBOLS.get(k, k) for k in map(str, settings) if k not in used and settings[k].nunique() > 1
    ]
    if moving:
        yield f"the grid also changes {listed(moving)}, whose effect is within these exponents"


def measurements_in_results(
    table: pd.DataFrame, chosen: Chosen, provenance: Callable[["pd.Series[str]"], str]
) -> list[Measurements]:
    """Return the points of each algorithm on each instance. `provenance` gives that of a row."""
    metric = metric_named(chosen.y or EXCESS)
    rows = measuring(cells_of(table), metric)
    known = variable_columns(rows)
    with errors_prefixed("--x"):
        variables = tuple(_setting_variable(typed, known) for typed in chosen.x)
        _require_distinct(variables)
        x = pd.DataFrame({each.name: setting_values(each.name, known) for each in variables})
    used = {
        name for each in variables for name in parse_expression(each.spelling, list(known)).names
    }
    # To name the horizon is to ask whether η and T matter only through it.
    ignored = [*DERIVED, *("eta", "steps") * ("tau" in used)]
    pooled = "none" in map(normalise_name, items_of(chosen.by or ""))
    by = settings_named(chosen.by, rows)
    has_logarithms = ((x > 0) & (x < np.inf)).all(axis=1)
    rows = rows.assign(
        status=rows["status"].mask(~has_logarithms, "with a variable that is not above 0"),
        algorithm_params=without_settings(rows, used),
    )
    groups = []
    for key, of_algorithm in rows.groupby(
        ["construction", *ALGORITHM, "origin", "search"], sort=False
    ):
        construction, algorithm, params, iterate, *more = map(str, key)
        for words, own in _split(of_algorithm, x, by, None if pooled else ignored):
            fine = own[own["status"] == "ok"]
            label = [construction, algorithm_label(algorithm, params, iterate), *more, words]
            y, stderrs, trials = (fine[k].to_numpy(np.float64) for k in ("y", "y_stderr", "trials"))
            groups.append(
                Measurements(
                    variables=variables,
                    x=x.loc[fine.index].to_numpy(),
                    y=y,
                    noise=_relative_noise(y, stderrs, trials),
                    metric=metric,
                    label=", ".join(filter(None, label)),
                    provenance=common_provenance({provenance(row) for _, row in own.iterrows()}),
                    correlated=bool(np.any(own.get(PAIRED, False) == 1)),
                    notes=tuple(_notes_on(own, own["status"], used)),
                    cells=fine,
                )
            )
    return _usable(groups)
