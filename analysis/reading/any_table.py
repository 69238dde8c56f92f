"""Curves from a table that came from anywhere."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError, errors_prefixed, normalise_name
from ...spreadsheets import Codes, Sheet, categorical, codes_of, first_rows
from ..bounds import Bound, TypedClaim, directions
from ..curves import Curve, Section
from ..judging.whole_grid import judged_together
from ..means import MANY_TRIALS, Array, Moments
from ..measured_curve import VARIABLE
from ..metrics import statuses
from ..wording import BEYOND_BALL, SKEWNESS
from .error_columns import count_column, deviation_remark, error_column
from .grouping import check_settings, columns_named, curve_labels, with_captions
from .left_out import (
    DUPLICATE,
    duplicate_rows,
    ends_with_no_value,
    left_out_note,
    reasons_to_leave_out,
    repeats,
    row_contents,
    row_statuses,
)
from .own_tables import column_names, has_checkpoints
from .rate_columns import claim_of, rate_names
from .variables import with_column

_MOST_NAMED = 3  # of the labels that have no curve
_LOG_AXIS = re.compile(r"(?:.*[_/])?(?:step|epoch|iter|iteration)")


class Choice(NamedTuple):
    """The columns to fit and the claim to test, as the user typed them."""

    x: str
    y: str
    stderr: str | None = None
    by: str | None = None
    claim: TypedClaim = TypedClaim()


@dataclass(frozen=True, kw_only=True, eq=False)
class _TableCurve(Curve):
    """A curve whose notes also account for the rows that gave it no point."""

    row_notes: tuple[str, ...]
    family: str  # its label, without the columns that the rate uses

    @cached_property
    def notes(self) -> list[str]:
        return [*super().notes, *self.row_notes]


def _y_columns(sheet: Sheet, typed: str) -> dict[int, str]:
    """Return the column, or those of each run where Weights & Biases wrote "run - metric"."""
    wanted = normalise_name(typed)
    split = [name.rpartition(" - ") for name in sheet.names]
    runs = {
        k: run for k, (run, _, name) in enumerate(split) if run and normalise_name(name) == wanted
    }
    if runs and wanted not in map(normalise_name, sheet.names):
        return runs
    with errors_prefixed("--y"):
        return {sheet.find(typed): ""}


def fitted_rows(sheet: Sheet, x: int, y: int, error: int | None) -> pd.DataFrame:
    """Return each row's x, y and standard error, with the `reason` if it must be left out."""
    rows = pd.DataFrame({"x": sheet.numbers(x, True), "y": sheet.numbers(y, True)})
    rows = rows.assign(status=row_statuses(sheet, y), content=row_contents(sheet))
    names = column_names(sheet)
    if BEYOND_BALL in names:
        rows[BEYOND_BALL] = sheet.numbers(names.index(BEYOND_BALL), True)
    if error is not None:
        count, skewness = count_column(sheet, y, {x, error}), f"{names[y]}_{SKEWNESS}"
        rows = rows.assign(
            error=sheet.numbers(error, True),
            trials=np.nan if count is None else sheet.numbers(count, True),
            skewness=sheet.numbers(names.index(skewness), True) if skewness in names else np.nan,
        )
        if (negative := rows["error"] < 0).any():
            cause = "a standard error cannot be negative. Fix it, or choose another with --stderr."
            raise sheet.fault(int(np.argmax(negative)), error, cause)
        rows = rows.fillna({"trials": MANY_TRIALS})
    return rows.assign(reason=reasons_to_leave_out(sheet, rows, x, y))


def _renamed(texts: pd.Categorical, rename: Callable[[str], str]) -> pd.Categorical:
    return categorical(list(map(rename, texts.categories)), texts.codes)


def _statuses(means: Array, rows: pd.DataFrame, point: Codes) -> pd.Categorical:
    """Return each point's status: the first that is not ok among its rows, or else its mean's."""
    # With no standard error, the status of a mean depends on nothing else.
    signs = np.where(np.isfinite(means), np.sign(means), means)
    codes = codes_of(signs)
    examples = pd.Series(signs[first_rows(codes)])
    marked = (rows["status"] != "ok").to_numpy()
    given = pd.Series(rows["status"].cat.codes.to_numpy(np.intp)[marked]).groupby(point[marked])
    codes[given.first().index] = len(examples) + given.first()
    return categorical([*statuses(examples, 0 * examples), *rows["status"].cat.categories], codes)


def _points(rows: pd.DataFrame, sheet: Sheet, variables: list[str]) -> pd.DataFrame:
    """Reduce the rows of a curve to one point at each x, in increasing order."""
    rows = rows.sort_values("x", kind="stable")
    is_first = np.diff(rows["x"].to_numpy(), prepend=-np.inf) > 0
    point, firsts = is_first.cumsum() - 1, rows[is_first]
    counts = np.bincount(point)
    known = {name: firsts[VARIABLE + name].to_numpy() for name in variables}
    for name, values in known.items():
        if (unclear := rows[VARIABLE + name] != values[point]).any():
            raise InputError(
                f"the rate needs one value of {name} at x = {rows['x'][unclear].iloc[0]:g}. Fill "
                "it in, or add it to --by."
            )
    points: dict[str, Any] = {"x": firsts["x"], "y": firsts["y"], "y_exact": np.nan}
    if is_first.all():
        errors, trials = firsts.get("error", np.nan), firsts.get("trials", counts)
        skewness = firsts.get("skewness", np.nan)
    elif "error" not in rows:
        moments = Moments.of_groups(rows["y"], point)
        points["y"], errors, trials = moments.mean, moments.stderr, counts
        skewness = moments.skewness
    else:
        shared = rows.index[point == counts.argmax()]
        raise InputError(
            f"rows {sheet.lines[shared[0]]} and {sheet.lines[shared[1]]} have the same x, and each "
            "a standard error. Separate them with --by, or give --stderr none to take them as "
            "replicates."
        )
    points |= {"y_stderr": errors, "trials": trials, "y_skewness": skewness}
    if BEYOND_BALL in rows:
        points[BEYOND_BALL] = rows[BEYOND_BALL].groupby(point).max()
    points |= {name: known.get(name, 1.0) for name in ("eta", "steps", "n")}
    points |= {VARIABLE + name: values for name, values in known.items()}
    table = pd.DataFrame({k: np.full(len(firsts), v) for k, v in points.items()}, copy=False)
    return table.assign(status=_statuses(table["y"].to_numpy(), rows, point))


class _Metric(NamedTuple):
    """One column to fit, with its standard errors, claimed bound and rows."""

    y: int
    error: int | None
    bound: Bound | None
    variables: list[str]
    rows: pd.DataFrame


def _same_numbers(sheet: Sheet, column: int, values: Array) -> bool:
    numbers = sheet.holds_numbers(column) and sheet.numbers(column, skip_words=True)
    return np.array_equal(numbers, values, equal_nan=True)


def _by_curve(rows: pd.DataFrame) -> Iterator[tuple[Hashable, pd.DataFrame]]:
    return iter(rows.groupby("label", sort=False, observed=True))


def _metric(sheet: Sheet, choice: Choice, x: int, y: int, run: str) -> _Metric:
    by = columns_named(sheet, choice.by)
    error = error_column(sheet, y, choice.stderr, {x, *by})
    bound, variables = claim_of(sheet, x, y, choice.claim, choice.y if run else None)
    rows = fitted_rows(sheet, x, y, error).assign(**{VARIABLE + k: v for k, v in variables.items()})
    labels, kept = curve_labels(sheet, by), rows["reason"] == ""
    rows["label"] = _renamed(
        labels, lambda own: ", ".join(filter(None, [run, own])) or sheet.names[y]
    )
    if kept.any():
        check_settings(
            sheet, rows["x"][kept], pd.Series(labels)[kept], {x, y, error, *by}, choice.by
        )
    # Curves that differ only in variables of the rate share the rate's constants.
    others = [k for k in by if not any(_same_numbers(sheet, k, v) for v in variables.values())]
    rows["family"] = rows["label"]
    if len(others) < len(by):
        rows["family"] = _renamed(curve_labels(sheet, others), lambda own: run + own)
    copies = [own.index[duplicate_rows(own)] for _, own in _by_curve(rows[kept])]
    rows.loc[np.concatenate([rows.index[:0], *copies]), "reason"] = DUPLICATE
    return _Metric(y, error, bound, list(variables), rows)


def _curves(
    sheet: Sheet, choice: Choice, title: str, x: int, metric: _Metric, name: str
) -> Iterator[_TableCurve]:
    ends = directions(choice.claim.toward, ["x", *rate_names(sheet, metric.y).values()])
    steps = sheet.cells[sheet.find("step")].codes if has_checkpoints(sheet) else None
    for label, rows in _by_curve(metric.rows):
        if (rows["reason"] != "").all():
            continue
        if metric.bound:
            rows = rows.assign(reason=rows["reason"].mask(ends_with_no_value(rows), ""))
        kept = rows[rows["reason"] == ""]
        points = _points(kept, sheet, metric.variables)
        words = {"construction": title, "algorithm": str(label), "iterate": ""}
        for key, word in (words | {"params": "{}", "algorithm_params": "{}"}).items():
            points[key] = categorical([word], np.zeros(len(points), np.int8))
        correlated = steps is not None and bool(np.ptp(steps[kept.index]))
        notes = [left_out_note(rows["reason"], sheet.lines)]
        if ties := repeats(kept["content"]).sum():
            notes.append(f"rows that duplicate another, but are kept as replicates: {ties}")
        if correlated:
            notes.append("checkpoints of one run are not independent")
        errors = points.loc[points["status"] == "ok", "y_stderr"]
        yield _TableCurve(
            points=points,
            name=str(label),
            metric=name,
            axis=sheet.names[x],
            # Checkpoints err together, so their scatter about the line says nothing of the noise.
            scatter=bool(errors.isna().any()) and not correlated,
            correlated=correlated,
            sweep="",
            fixed="",
            regime="",
            params={},
            provenance="table",
            bound=metric.bound,
            toward=next(iter(ends.values()), None),
            family=kept["family"].iloc[0],
            row_notes=tuple(filter(None, notes)),
        )


def _method(sheet: Sheet, x: int, metric: _Metric, curves: list[_TableCurve]) -> Iterator[str]:
    if any(curve.scatter for curve in curves):
        lack = "has only one row" if metric.error is None else "has no standard error"
        yield f"Intervals come from the scatter about the line, where some x {lack}."
    elif metric.error is None:
        yield "Intervals come from the replicates at each x."
    else:
        yield f"Intervals come from the standard errors in {sheet.column(metric.error)}."
        if (count := count_column(sheet, metric.y, {x, metric.error})) is None:
            yield "They assume many trials, as no column is called count or trials."
        else:
            yield f"The numbers of trials are in {sheet.column(count)}."
    if any(curve.correlated for curve in curves):
        yield (
            "Checkpoints of one run are not independent, so each interval is widened to hold "
            "under any correlation between them."
        )
    elif _LOG_AXIS.fullmatch(column_names(sheet)[x]):
        yield (
            "If the rows are checkpoints of one run, they are not independent, and the intervals "
            "may be too narrow."
        )
    yield deviation_remark(sheet, metric.y, metric.error)


def section_of(sheet: Sheet, choice: Choice, title: str) -> Section:
    """Fit the chosen columns of a table, and return their curves as one section."""
    if choice.claim.toward and not (choice.claim.rate and choice.claim.bound):
        raise InputError("--toward needs a claim to test. Give one with --rate and --bound.")
    with errors_prefixed("--x"):
        sheet, x = with_column(sheet, choice.x)
    runs, sheet = _y_columns(sheet, choice.y), with_captions(sheet)
    metrics = [_metric(sheet, choice, x, y, run) for y, run in runs.items()]
    name = choice.y if any(runs.values()) else sheet.names[metrics[0].y]
    curves = [curve for each in metrics for curve in _curves(sheet, choice, title, x, each, name)]
    if not curves:
        note = left_out_note(metrics[0].rows["reason"], sheet.lines)
        raise InputError(
            f"no row can be fitted; {note}. Choose an --x and a --y that have numbers in the same "
            "rows, with x above 0."
        )
    drawn = {curve.name for curve in curves}
    empty = [
        f"There is no curve for {label}; {left_out_note(rows['reason'], sheet.lines)}."
        for metric in metrics
        for label, rows in _by_curve(metric.rows[~metric.rows["label"].isin(drawn)])
    ]
    if len(empty) > _MOST_NAMED:
        empty[_MOST_NAMED:] = [f"{len(empty) - _MOST_NAMED} more have no curve either."]
    method = " ".join(filter(None, [*_method(sheet, x, metrics[0], curves), *empty]))
    judged = judged_together(curves, lambda curve: curve.family)
    return Section(name=title, curves=judged, bound=metrics[0].bound, method=method)
