"""A curve: one algorithm's results along one axis, and what they say of a bound."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import pandas as pd

from .bounds import Bound, Rate
from .judging.judge import verdict_on
from .measured_curve import MeasuredCurve
from .verdicts import INCONCLUSIVE, Verdict
from .wording import AT_EDGE, SEARCH_AT_EDGE, common_provenance

NOT_STRAIGHT = "not yet a straight line"
_FEW_TRIALS = 30
_MOST_LOCAL_SLOPES = 3000  # they fill a spreadsheet's cell, which holds 32,767 characters
_WIDENING_WORTH_A_NOTE = 1.15
FIT_COLUMNS = (
    *("claim", "provenance", "construction", "params", "algorithm", "iterate", "regime", "sweep"),
    *("metric", "axis", "slope", "slope_low", "slope_high", "predicted", "ratio_min", "ratio_max"),
    *("verdict", "points", "local_slopes", "straight", "note", "algorithm_params", "backend"),
    "reason",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve(MeasuredCurve):
    """A measured curve with its verdict."""

    stepless: bool = False  # whether η and T play no part in it
    diagonal: bool = False  # whether it is drawn from other curves, where all their axes move
    # Further rates to draw beside it, each with the variables that it uses.
    references: Sequence[tuple[Rate, frozenset[str]]] = ()
    on_linear_axis: bool = False  # whether it is drawn against x itself, and not log x
    over_rate: ClassVar[bool] = False  # whether its values are divided by the claimed rate

    @cached_property
    def verdict(self) -> Verdict:
        _ = self.claimed  # a rate that is not positive is refused before it is judged
        return verdict_on(self)

    @property
    def _left_out(self) -> Counter[str]:
        """How many points of each status the fit leaves out. An inequality needs no fit."""
        if self.bound and self.bound.exact_constants:
            return Counter()
        return Counter(status for status in self.points["status"] if status != "ok")

    @property
    def _points_at_edge(self) -> int:
        return int(self.points[AT_EDGE].notna().sum()) if AT_EDGE in self.points else 0

    @property
    def is_qualified(self) -> bool:
        """Whether its notes must be read even if its verdict is the expected one."""
        return bool(self._left_out or self._points_at_edge)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know beside the verdict, with its reason if it is not settled."""
        word, reason, advice = self.verdict
        notes = [reason] if reason and word in ("", INCONCLUSIVE) else []
        notes += [advice] if advice else []
        exact = bool(self.bound and self.bound.exact_constants)
        if left_out := self._left_out:
            counts = ", ".join(f"{count} {status}" for status, count in left_out.items())
            notes.append(f"left out: {counts}")
        if edges := self._points_at_edge:
            notes.append(f"{SEARCH_AT_EDGE} at {edges} of {len(self.points)} points")
        if (
            self.fit
            and ((self.usable["y_stderr"] > 0) & (self.usable["trials"] < _FEW_TRIALS)).any()
        ):
            notes.append(f"under {_FEW_TRIALS} trials, so the interval is rough")
        if self.is_taken_as_exact and exact:
            notes.append("a value with no standard error is taken as exact")
        if self.tails.widening >= _WIDENING_WORTH_A_NOTE and not self.tails.heavy:
            notes.append(
                f"skewed trials, so the intervals are widened {self.tails.widening:.1f}-fold"
            )
        if self.fit and not (self.fit.straight or self.crossover or exact):
            notes.append(NOT_STRAIGHT)
        return notes


@dataclass(frozen=True, kw_only=True)
class Section:
    """The curves of one instance under one bound: a table in the summary, a row in the figure."""

    name: str  # of the construction, or of a user's table
    choices: tuple[str, ...] = ()  # those that tell the instance from others, as "spread start"
    regime: str = ""  # its condition, where the title must give it
    curves: tuple[Curve, ...]
    bound: Bound | None = None  # shared by each curve whose algorithm it is stated for
    scope: str = ""  # why some curve has no verdict
    headline: str = ""  # what the curves show, where they came out as theory expects
    explanation: str = ""
    remark: str = ""  # what follows for the bound's paper; the same for all of a bound's sections
    method: str = ""  # what a reader must know of how the instance was run

    @property
    def claims(self) -> dict[Bound, str]:
        """Its bound; or, where curves have their own, each one with the label of its curve."""
        if self.bound:
            return {self.bound: ""}
        return {curve.bound: curve.label for curve in self.curves if curve.bound}

    @property
    def instance(self) -> str:
        return ", ".join([self.name, *self.choices])

    @property
    def title_parts(self) -> list[str]:
        return [self.name, *self.choices, *([self.regime] if self.regime else [])]

    @property
    def title(self) -> str:
        return ", ".join(self.title_parts)

    @property
    def provenance(self) -> str:
        return common_provenance(curve.provenance for curve in self.curves)


def fixed_along(curves: Iterable[Curve]) -> str:
    """Return what the curves of one sweep hold fixed. That of a stepless one may lack η and T."""
    return max((curve.fixed for curve in curves), key=len)


def _fit_row(curve: Curve) -> dict[str, object]:
    first = curve.points.iloc[0]
    row: dict[str, object] = {
        "claim": curve.bound.name if curve.bound else "",
        "provenance": curve.provenance,
        "construction": first["construction"],
        "params": json.dumps(dict(curve.params), sort_keys=True),
        "algorithm": curve.algorithm,
        "algorithm_params": curve.algorithm_params,
        "iterate": first["iterate"],
        "backend": curve.backend,
        "regime": curve.regime,
        "sweep": curve.sweep,
        "metric": curve.metric,
        "axis": curve.axis,
        "predicted": curve.predicted,
        "verdict": curve.verdict.word,
        "points": len(curve.usable),
        "note": "; ".join(curve.notes),
        "reason": curve.verdict.reason,
    }
    if curve.fit:
        row["slope"], row["slope_low"], row["slope_high"] = curve.fit.slope
        if len(curve.usable) <= _MOST_LOCAL_SLOPES:
            row["local_slopes"] = json.dumps([round(each, 4) for each in curve.fit.local_slopes])
        row["straight"] = curve.fit.straight
    if curve.ratios:
        row["ratio_min"], row["ratio_max"] = min(curve.ratios), max(curve.ratios)
    return row


def fits_table(sections: Iterable[Section]) -> pd.DataFrame:
    """Return a table with a row for each curve that is reported."""
    curves = (curve for section in sections for curve in section.curves)
    rows = [_fit_row(curve) for curve in curves if curve.is_reported]
    return pd.DataFrame(rows, columns=list(FIT_COLUMNS))
