"""What was measured along one axis, in the forms that a verdict and a figure need."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..spreadsheets import codes_of, first_rows
from .bounds import FEWEST_POINTS, Bound, Toward
from .expressions import where_finite
from .fits import Fit, Noise, fit_means, fit_scattered, reaches, slope_of
from .judging.approach import Approach
from .judging.floors import last_digit
from .judging.inequality import Inequality, judge_inequality
from .judging.order import FittedRate, fitted_rate
from .judging.terms import Terms
from .means import Array
from .tails import Tails, tails_of
from .wording import (
    EXCESS,
    HYPERPARAMETERS,
    SYMBOLS,
    algorithm_label,
    in_words,
    without_quantile,
)

FAR_FROM_EXACT = 5
VARIABLE = "$"  # begins the name of a column of points that holds a variable of the rate
_LONGEST_QUANTITY = 20  # characters
_OUTSIDE = ("outside_regime", "outside_conditions")


def errors_from_exact(cells: pd.DataFrame) -> "pd.Series[float]":
    """Return each mean's distance from its closed form in standard errors, beyond round-off."""
    excess = (cells["y"] - cells["y_exact"]).abs() - 1e-4 * cells["y_exact"]
    return (excess.clip(lower=0) / cells["y_stderr"]).dropna()


def variables_of(rows: pd.DataFrame) -> list[dict[str, object]]:
    """Return each row's hyperparameters and parameters. The latter prevail if a name is both."""
    hyper = rows[HYPERPARAMETERS].fillna("{}") if HYPERPARAMETERS in rows else ["{}"] * len(rows)
    parsed = (json.loads(f"[{','.join(list(texts))}]") for texts in (hyper, rows["params"]))
    return [a | b for a, b in zip(*parsed, strict=True)]


def variable_columns(rows: pd.DataFrame) -> dict[str, Array]:
    """Return the values in each row of every variable that a rate may use."""
    texts = rows[[name for name in (HYPERPARAMETERS, "params") if name in rows]]
    settings = codes_of(*(column.factorize()[0] for _, column in texts.items()))
    numbers = pd.DataFrame(variables_of(texts.iloc[first_rows(settings)])).select_dtypes("number")
    own = {str(name): column.to_numpy(np.float64)[settings] for name, column in numbers.items()}
    for name in (name for name in rows.columns if name.startswith(VARIABLE)):
        own[name.removeprefix(VARIABLE)] = rows[name].to_numpy(np.float64)
    eta, steps, n = (rows[name].to_numpy(np.float64) for name in ("eta", "steps", "n"))
    return own | {"eta": eta, "steps": steps, "n": n, "tau": eta * steps}


def rates_at(rows: pd.DataFrame, bound: Bound) -> Array:
    """Return what `bound.rate_at` gives in each row, or raise its first error."""
    variables = variable_columns(rows)
    rates, *factors = (
        np.full(len(rows), where_finite(rate.tree(variables), variables))
        for rate in filter(None, [bound.rate, bound.up_to])
    )
    are_fine = np.all([(each > 0) & (each < np.inf) for each in (rates, *factors)], axis=0)
    for row in np.flatnonzero(~are_fine):
        at: dict[str, Any] = {name: values[row].item() for name, values in variables.items()}
        rates[row] = bound.rate_at(at["eta"], at["steps"], at["n"], at)
    return rates


def _one_at_each_x(rows: pd.DataFrame) -> pd.DataFrame:
    is_increasing = (np.diff(rows["x"].to_numpy()) > 0).all()
    return rows if is_increasing else rows.drop_duplicates("x")


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredCurve:
    """One algorithm's results along one axis, with their noise, their slope and their claim."""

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
    correlation: Sequence[Sequence[float]] | None = None  # of their means, where it was measured
    crossover: bool = False  # whether the rate is to describe the whole curve, and not its limit
    uncovered: Sequence[float] = ()  # the x of each unusable cell that the claim does not cover
    grid: FittedRate | None = None  # the rate as fitted to all the sweeps that share its constants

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
        return _one_at_each_x(self.points[self.points["status"] == "ok"])

    @cached_property
    def covered(self) -> pd.DataFrame:
        """The points that the claim is about, whether or not a logarithmic axis can show them."""
        outside = self.points["status"].isin(_OUTSIDE) | self.points["x"].isin(self.uncovered)
        return _one_at_each_x(self.points[~outside])

    @cached_property
    def tails(self) -> Tails:
        rows = self.points[self.points["status"].isin(["ok", "noise"])]
        skewness = rows.get("y_skewness", rows["y"] * math.nan)
        columns = skewness, rows["trials"], rows["y_stderr"] / rows["y"].abs()
        return tails_of(*(column.to_numpy(np.float64) for column in columns))

    def margins_at(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return how far the 95% interval of each of these points reaches below and above it."""
        margin = self.tails.widening * rows["y_stderr"] * reaches(rows["trials"])
        # A quantile has an interval of its own, which is not symmetric.
        ends = {"below": rows.get("y_low", math.nan), "above": rows.get("y_high", math.nan)}
        return pd.DataFrame({k: (end - rows["y"]).abs().fillna(margin) for k, end in ends.items()})

    @cached_property
    def margins(self) -> pd.DataFrame:
        return self.margins_at(self.usable)

    @cached_property
    def noise(self) -> Noise | None:
        """The noise in the usable points' logarithms, unless only their scatter can tell it."""
        if self.scatter:
            return None
        rows, known = self.points, None if self.correlation is None else np.array(self.correlation)
        stderrs = (self.tails.widening * rows["y_stderr"] / rows["y"]).to_numpy(np.float64)
        every = Noise(stderrs, rows["trials"].to_numpy(np.float64), self.correlated, known)
        return every.of(rows.index.get_indexer(self.usable.index))

    @cached_property
    def fit(self) -> Fit | None:
        if len(self.usable) < FEWEST_POINTS:
            return None
        x, y = (self.usable[name].to_numpy(np.float64) for name in ("x", "y"))
        return fit_scattered(x, y) if self.noise is None else fit_means(x, y, self.noise)

    @cached_property
    def claimed(self) -> "pd.Series[float] | None":
        """The claimed rate at the usable points."""
        if self.bound is None or self.usable.empty:
            return None
        return pd.Series(rates_at(self.usable, self.bound), index=self.usable.index)

    @cached_property
    def ratios(self) -> list[float]:
        """The ratio of the risk to the claimed rate at each usable point."""
        return [] if self.claimed is None else (self.usable["y"] / self.claimed).tolist()

    def _terms_at(self, rows: pd.DataFrame) -> Terms:
        assert self.bound
        return Terms.of(self.bound.rate, variable_columns(rows))

    @cached_property
    def terms(self) -> Terms:
        """The claimed rate at the usable points, as a function of its unknown constants."""
        return self._terms_at(self.usable)

    @cached_property
    def covered_with_rates(self) -> pd.DataFrame:
        """The covered points, with the claimed rate and their margins `below` and `above`."""
        terms = self._terms_at(self.covered)
        rates = np.exp(terms.logs(terms.as_written))
        return self.covered.assign(rate=rates).join(self.margins_at(self.covered))

    @property
    def quantity(self) -> str:
        """What is measured, in a word or two."""
        if (metric := without_quantile(self.metric)) == EXCESS:
            return "risk"
        name = metric if self.provenance == "table" else in_words(metric)
        return name if len(name) <= _LONGEST_QUANTITY and "/" not in name else "value"

    @property
    def _room(self) -> float:
        """How far the axis goes on in log x, beyond the end at which the bound is claimed."""
        x = self.usable["x"]
        if self.toward == "small" and self.axis in ("n", "steps"):
            return max(math.log(x.min()), 0.0)
        # A step size cannot grow far beyond 1 and stay stable.
        at_its_end = (self.axis, self.toward) == ("eta", "large") and 1 <= x.max() <= 2
        return 0.0 if at_its_end else math.inf

    @cached_property
    def approach(self) -> Approach:
        order = np.arange(len(self.usable))[:: -1 if self.toward == "small" else 1]
        x = self.usable["x"].to_numpy(np.float64)
        y = self.usable["y"].to_numpy(np.float64)
        # Whole numbers are counts, and a standard error of 0 says that a value is exact.
        is_rounded = self.provenance == "table" and not (self.usable["y_stderr"] == 0).all()
        digit = last_digit(y) % 1 if is_rounded else 0.0
        return Approach(
            rounding=(digit / math.sqrt(12) / y)[order],
            x=x[order],
            logs=np.log(y)[order],
            noise=self.noise and self.noise.of(order),
            variables={name: values[order] for name, values in self.terms.variables.items()},
            toward=self.toward or "large",
            symbol=self.symbol,
            quantity=self.quantity,
            pairable=self.provenance != "table" and not self.correlated,
            room=self._room,
        )

    @cached_property
    def fitted_rate(self) -> FittedRate:
        """The rate with its constants fitted to the whole grid, or else to this curve."""
        if self.grid:
            return self.grid
        y = self.usable["y"].to_numpy(np.float64)
        margins = self.margins.max(axis=1).fillna(0).to_numpy() / y
        return fitted_rate(self.terms, np.log(y), margins)

    @property
    def is_taken_as_exact(self) -> bool:
        """Whether it comes from a table of single values, of whose noise nothing is known."""
        return self.provenance == "table" and bool(self.points["y_stderr"].isna().all())

    @cached_property
    def inequality(self) -> Inequality:
        assert self.bound
        cells = self.covered_with_rates
        if self.is_taken_as_exact:
            cells = cells.fillna({"below": 0.0, "above": 0.0})
        return judge_inequality(cells, self.bound, self.symbol, self.quantity)

    @property
    def spread(self) -> float | None:
        """Across a crossover, the factor by which the ratio to the fitted rate varies."""
        return self.fitted_rate.spread.value if self.crossover and self.bound and self.fit else None

    @property
    def is_reported(self) -> bool:
        """Whether it is listed in summaries. A single point is, only to test an inequality."""
        return len(self.points) > 1 or bool(self.bound and self.bound.exact_constants)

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
