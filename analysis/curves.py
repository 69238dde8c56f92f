"""A curve: one algorithm's results along one axis, and what they say of a bound."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .bounds import FEWEST_POINTS, Bound, Toward
from .fits import NORMAL_95, TOLERANCE, Estimate, Fit, fit_scattered, fit_slope, slope_of
from .floors import DOUBLE_PRECISION, SINGLE_PRECISION, round_off_floor
from .settling import Tail
from .verdicts import WIDEST_RATIO, Verdict, judge, judge_ratio
from .wording import (
    AT_EDGE,
    BEYOND_BALL,
    EXCESS,
    HYPERPARAMETERS,
    SEARCH_AT_EDGE,
    SYMBOLS,
    algorithm_label,
    common_provenance,
)

FAR_FROM_EXACT = 5
_FEW_TRIALS = 30
# The highest round-off floor, by provenance. A table may come from anywhere, and a built-in knows
# its own round-off.
_HIGHEST_FLOORS = {"table": SINGLE_PRECISION, "user": DOUBLE_PRECISION}
FIT_COLUMNS = (
    *("claim", "provenance", "construction", "params", "algorithm", "iterate", "regime", "sweep"),
    *("metric", "axis", "slope", "slope_low", "slope_high", "predicted", "ratio_min", "ratio_max"),
    *("verdict", "points", "local_slopes", "straight", "note", "algorithm_params", "backend"),
)


def errors_from_exact(cells: pd.DataFrame) -> "pd.Series[float]":
    """Return each mean's distance from its closed form in standard errors, beyond round-off."""
    excess = (cells["y"] - cells["y_exact"]).abs() - 1e-4 * cells["y_exact"]
    return (excess.clip(lower=0) / cells["y_stderr"]).dropna()


def variables_of(rows: pd.DataFrame) -> list[dict[str, object]]:
    """Return each row's hyperparameters and parameters. The latter prevail if a name is both."""
    hyper = rows[HYPERPARAMETERS].fillna("{}") if HYPERPARAMETERS in rows else ["{}"] * len(rows)
    return [json.loads(a) | json.loads(b) for a, b in zip(hyper, rows["params"], strict=True)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """One algorithm's results along one axis, with their fitted slope and verdict."""

    points: pd.DataFrame  # the rows from `measuring`, sorted by the axis in column `x`
    metric: str = EXCESS
    axis: str
    sweep: str
    fixed: str  # what does not vary, in words
    params: Mapping[str, object]
    regime: str
    provenance: str
    bound: Bound | None
    toward: Toward | None
    name: str = ""  # overrides the algorithm's name as the label
    scatter: bool = False  # whether the noise is unknown, and estimated from the scatter
    correlated: bool = False  # whether the points come from the same training sets
    crossover: bool = False  # whether the ratio to the rate is judged, instead of the slope

    @property
    def algorithm(self) -> str:
        return str(self.points["algorithm"].iloc[0])

    @property
    def backend(self) -> str:
        return "+".join(sorted(set(self.points.get("backend", [""]))))

    @property
    def algorithm_params(self) -> str:
        """The algorithm's settings as JSON, without a hyperparameter that is the axis."""
        first, *others = map(json.loads, self.points["algorithm_params"].unique())
        held = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        return json.dumps(held, sort_keys=True)

    @cached_property
    def label(self) -> str:
        iterate = self.points["iterate"].iloc[0]
        return self.name or algorithm_label(self.algorithm, self.algorithm_params, iterate)

    @property
    def symbol(self) -> str:
        return SYMBOLS.get(self.axis, self.axis)

    @cached_property
    def usable(self) -> pd.DataFrame:
        return self.points[self.points["status"] == "ok"].drop_duplicates("x")

    @cached_property
    def fit(self) -> Fit | None:
        rows = self.usable
        if len(rows) < FEWEST_POINTS:
            return None
        if self.scatter:
            return fit_scattered(rows["x"], rows["y"])
        return fit_slope(rows["x"], rows["y"], rows["y_stderr"], rows["trials"], self.correlated)

    @cached_property
    def claimed(self) -> "pd.Series[float] | None":
        """The claimed rate at the usable points."""
        if self.bound is None or self.usable.empty:
            return None
        return pd.Series(
            [self.bound.rate(*point) for point in self._points], index=self.usable.index
        )

    @cached_property
    def _points(self) -> list[tuple[float, int, int, dict[str, object]]]:
        rows = self.usable
        return list(zip(rows["eta"], rows["steps"], rows["n"], variables_of(rows), strict=True))

    def _constants_explain(self, slope: Estimate, bound: Bound) -> bool:
        """Return whether another constant on one of the rate's terms would give this slope."""
        terms = np.array([bound.rate.terms(*point) for point in self._points])
        if terms.shape[1] == 1 or terms.min() < 0:
            return False
        weights = [
            factor**row
            for factor in (WIDEST_RATIO, 1 / WIDEST_RATIO)
            for row in np.eye(terms.shape[1])
        ]
        slopes = [slope_of(self.usable["x"], terms @ each) for each in weights]
        return min(slopes) - TOLERANCE <= slope.high and slope.low <= max(slopes) + TOLERANCE

    @cached_property
    def ratios(self) -> list[float]:
        """The ratio of the risk to the claimed rate at each usable point."""
        return [] if self.claimed is None else list(self.usable["y"] / self.claimed)

    @property
    def spread(self) -> Estimate:
        """The largest ratio over the smallest. The interval takes every point at its worst."""
        ratios = np.array(self.ratios)
        margins = np.exp(NORMAL_95 * (self.usable["y_stderr"] / self.usable["y"]).to_numpy())
        high, low = ratios * margins, ratios / margins
        return Estimate(ratios.max() / ratios.min(), low.max() / high.min(), high.max() / low.min())

    @cached_property
    def shares(self) -> pd.DataFrame:
        """In a direct sum, each part's share of the risk at the usable points, by `x`."""
        if self.metric != EXCESS or "parts" not in self.usable or self.usable["parts"].isna().all():
            return pd.DataFrame()
        known = self.usable.dropna(subset="parts")
        risks = pd.DataFrame(
            [json.loads(row["parts"]) for _, row in known.iterrows()], index=known["x"]
        )
        return risks.clip(lower=0).div(risks.clip(lower=0).sum(axis=1), axis=0)

    @cached_property
    def predicted(self) -> float:
        """The log-log slope of the claimed rate over the usable points, or NaN."""
        if self.fit is None or self.claimed is None:
            return math.nan
        return round(slope_of(self.usable["x"], self.claimed), 12) + 0.0

    @cached_property
    def floor(self) -> str:
        """The round-off floor on which the curve ends, in words, if there is one."""
        highest = _HIGHEST_FLOORS.get(self.provenance)
        if highest is None or self.fit is None or self.fit.straight:
            return ""
        y = self.usable["y"].to_numpy()
        return round_off_floor(self.fit.x, y, self.symbol, highest, self.toward)

    @property
    def _obstacle(self) -> str:
        """The reason why no slope of these points can be judged, or an empty string."""
        if (self.points["status"] == "noise").any():  # the points that remain are the lucky ones
            fix = "--test-samples, or give a minimiser" if self.metric == EXCESS else "--trials"
            return f"some means are lost in noise; raise {fix}"
        if self.fit is None:
            return f"a fit needs {FEWEST_POINTS} usable points, and this has {len(self.usable)}"
        if stray := int((errors_from_exact(self.usable) > FAR_FROM_EXACT).sum()):
            fixes = ["raise --trials"] if self.usable["y_stderr"].any() else []
            if self.provenance == "user" or not fixes:
                fixes.append("fix `exact`")
            return f"{stray} of its means are far from their exact values; {' or '.join(fixes)}"
        if self.metric == EXCESS and np.any(self.usable.get(BEYOND_BALL, 0) > 0):
            return "the minimiser lies outside the ball; raise --radius"
        return self.floor

    @cached_property
    def verdict(self) -> Verdict:
        if obstacle := self._obstacle:
            return Verdict("inconclusive" if self.bound else "", obstacle)
        if self.bound is None or self.fit is None or self.claimed is None:
            return Verdict("")
        if self.crossover:
            return judge_ratio(self.spread)
        slope, side = self.fit.slope, self.bound.side
        verdict = judge(slope, self.predicted, side, self.toward, has_trials=not self.scatter)
        departs = verdict.word in ("loose", "fails", "differs")
        if departs and self._constants_explain(slope, self.bound):
            advice = (
                "the rate's terms cross here, and their constants are unknown; sweep where one "
                "dominates"
            )
            return Verdict("inconclusive", advice)
        if self.toward is None or math.isnan(slope.low):
            return verdict
        # A step size cannot grow far beyond 1 and stay stable, so no limit lies further on.
        at_its_end = (self.axis, self.toward) == ("eta", "large") and 1 <= self.fit.x[-1] <= 2
        tail = Tail(
            self.fit, np.array(self.claimed, float), side, self.toward, self.symbol, not at_its_end
        )
        return tail.reviewed(verdict)

    @cached_property
    def notes(self) -> list[str]:
        notes = [self.verdict.advice] if self.verdict.advice else []
        left_out = Counter(status for status in self.points["status"] if status != "ok")
        if left_out:
            counts = ", ".join(f"{count} {status}" for status, count in left_out.items())
            notes.append(f"left out: {counts}")
        if edges := int(self.points[AT_EDGE].notna().sum()) if AT_EDGE in self.points else 0:
            notes.append(f"{SEARCH_AT_EDGE} at {edges} of {len(self.points)} points")
        if (
            self.fit
            and ((self.usable["y_stderr"] > 0) & (self.usable["trials"] < _FEW_TRIALS)).any()
        ):
            notes.append(f"under {_FEW_TRIALS} trials, so the interval is rough")
        if self.crossover and self.ratios:
            notes.append(f"risk/rate changes by a factor of {self.spread.value:.2g}")
        elif self.fit and not self.fit.straight:
            notes.append("not yet a straight line")
        return notes


@dataclass(frozen=True, kw_only=True)
class Section:
    """The curves of one instance under one bound: a table in the summary, a row in the figure."""

    title: str
    curves: tuple[Curve, ...]
    bound: Bound | None = None  # shared by each curve whose algorithm it is stated for
    scope: str = ""  # why some curve has no verdict
    headline: str = ""  # what the curves show, where they came out as theory expects
    explanation: str = ""
    remark: str = ""  # what follows for the bound's paper; the same for all of a bound's sections
    method: str = ""  # what a reader must know of how the instance was run

    @property
    def provenance(self) -> str:
        return common_provenance(curve.provenance for curve in self.curves)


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
    }
    if curve.fit:
        row["slope"], row["slope_low"], row["slope_high"] = curve.fit.slope
        row["local_slopes"] = json.dumps([round(slope, 4) for slope in curve.fit.local_slopes])
        row["straight"] = curve.fit.straight
    if curve.ratios:
        row["ratio_min"], row["ratio_max"] = min(curve.ratios), max(curve.ratios)
    return row


def fits_table(sections: Iterable[Section]) -> pd.DataFrame:
    """Return a table with a row for each curve, except those of a single point."""
    curves = (curve for section in sections for curve in section.curves)
    rows = [_fit_row(curve) for curve in curves if len(curve.points) > 1]
    return pd.DataFrame(rows, columns=list(FIT_COLUMNS))
