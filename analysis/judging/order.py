"""Judge a bound that is stated up to constants, by trying its rate with each choice of them."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..bounds import Bound
from ..fits import TOLERANCE, slope_of
from ..means import Array, Estimate
from ..verdicts import INCONCLUSIVE, WIDEST_RATIO, Verdict, compare_slope
from .approach import Approach
from .ratio import Ratio
from .terms import Terms

_OBEYS = ("tight", "loose", "holds")
_SPARE_POINTS = 2  # beyond one for each constant, or fitted constants would flatten any ratio


class FittedRate(NamedTuple):
    """A rate with its constants fitted once, to the points of one sweep or of several."""

    constants: Array
    text: str
    points: int
    spread: Estimate  # the largest risk/rate over the smallest
    keeps_its_terms: bool

    @property
    def describes(self) -> bool:
        return self.spread.low <= WIDEST_RATIO

    @property
    def sentence(self) -> str:
        return (
            f"the ratio to {self.text}, whose constants are fitted to {self.points} points, varies "
            f"{self.spread.value:.2f}-fold"
        )


def fitted_rate(terms: Terms, logs: Array, margins: Array) -> FittedRate:
    """Fit a rate's constants to the logarithms of some means, whose intervals have `margins`."""
    constants = terms.fitted(logs)
    ratios = logs - terms.logs(constants)
    high, low = ratios + margins, ratios - margins
    ends = np.ptp(ratios), max(low.max() - high.min(), 0), high.max() - low.min()
    spread = Estimate(*np.exp(np.minimum(ends, 700)).tolist())
    text = terms.text(constants, float(ratios.mean()))
    return FittedRate(constants, text, len(logs), spread, terms.keeps_its_terms(constants))


@dataclass(frozen=True)
class _Forms:
    """The ratios of a curve to the forms that its rate takes, as its constants vary."""

    approach: Approach
    terms: Terms
    breaking: int
    grid: FittedRate | None
    rate: str = "rate"  # what a sentence calls it

    def _ratio(self, rate_logs: Array, rate: str) -> Ratio:
        return Ratio(self.approach, rate_logs, self.breaking, f"{self.approach.quantity}/{rate}")

    def _with(self, constants: Array) -> Ratio:
        logs = self.terms.logs(constants)
        level = float(np.mean(self.approach.logs - logs))
        return self._ratio(logs + level, f"({self.terms.text(constants, level)})")

    @cached_property
    def as_written(self) -> Ratio:
        return self._ratio(self.terms.logs(self.terms.as_written), self.rate)

    @cached_property
    def _fitted(self) -> Array:
        return self.terms.fitted(self.approach.logs)

    def faithful(self) -> Iterator[Ratio]:
        """Yield the forms that still make the claim, so that a curve which obeys one obeys it."""
        yield self.as_written
        if not len(self.terms.as_written):
            return
        enough = len(self.approach.x) >= len(self._fitted) + _SPARE_POINTS
        if enough and self.terms.keeps_its_terms(self._fitted, at=slice(-1, None)):
            yield self._with(self._fitted)
        if self.grid and self.grid.describes and self.grid.keeps_its_terms:
            yield self._with(self.grid.constants)

    def in_the_limit(self) -> Iterator[Ratio]:
        """Yield the ratio to the term that rules in the limit, if the rate has several."""
        if self.terms.has_several:
            limit = self.terms.in_the_limit()
            yield self._ratio(limit.logs(limit.as_written), f"({limit.text()})")

    def others(self) -> Iterator[Ratio]:
        """Yield the forms whose constants hide a term, which finite data cannot rule out."""
        if len(self.terms.as_written):
            yield self._with(self.terms.within_reason(self._fitted))
        if self.terms.has_several:
            yield from map(self._with, self.terms.extremes())

    @cached_property
    def verdict(self) -> Verdict:
        verdict, plain = self._with_its_constants, self.terms.without_logarithms()
        if plain is None or verdict.word not in ("tight", "holds"):
            return verdict
        # Over a few decades a logarithm can imitate a small power, which outgrows it in the end.
        ratio = self._ratio(plain.logs(plain.as_written), "rate, without its logarithms,")
        if any(each.kind != "power" for each in ratio.descriptions):
            return verdict
        reason = f"{ratio.reason}, and a power eventually outgrows any logarithm"
        if ratio.descriptions[0].direction == self.breaking:
            return Verdict(
                INCONCLUSIVE, reason, "extend this grid, to tell a power from a logarithm"
            )
        return Verdict("holds", reason)

    @cached_property
    def _with_its_constants(self) -> Verdict:
        tried = []
        for ratio in filter(_is_finite, self.faithful()):
            if ratio.word == "tight":
                return ratio.verdict
            tried.append(ratio)
        tried += filter(_is_finite, self.in_the_limit())
        if all(ratio.word == "loose" for ratio in tried):
            return self.as_written.verdict
        if obeyed := [ratio for ratio in tried if ratio.word in _OBEYS]:
            ratio = min(obeyed, key=lambda each: _OBEYS.index(each.word))
            if ratio.word == "loose":
                return Verdict("holds", f"{ratio.reason}, but other constants may remove the slack")
            return Verdict("holds", ratio.reason, ratio.advice)
        others = list(filter(_is_finite, self.others()))
        if all(ratio.word == "fails" for ratio in (*tried, *others)):
            return self.as_written.verdict
        if self.as_written.word == "fails" or any(ratio.word in _OBEYS for ratio in others):
            reason = "the bound may hold or fail, depending on the unknown constants in its rate"
            return Verdict(INCONCLUSIVE, reason, "extend this grid until the slope changes")
        return self.as_written.verdict

    def breaks_the_grid_constants(self) -> bool:
        """Tell whether this curve needs constants that the rest of its grid does not allow."""
        if self.grid is None or not _is_finite(ratio := self._with(self.grid.constants)):
            return False
        moved = self.breaking * ratio.logs
        return ratio.word == "fails" and moved[-1] - moved.min() > math.log(WIDEST_RATIO)


def _is_finite(ratio: Ratio) -> bool:
    return bool(np.isfinite(ratio.rate_logs).all())


def _up_to_its_factor(bare: _Forms, bound: Bound, factor: ast.expr) -> Verdict:
    """Judge a curve that may pass its bare rate by a factor, usually a logarithm."""
    if bare.verdict.word in _OBEYS:
        return bare.verdict
    operator, sign = (ast.Mult(), "·") if bound.side == "upper" else (ast.Div(), "/")
    terms = replace(bare.terms, tree=ast.BinOp(bare.terms.tree, operator, factor))
    name = f"(rate{sign}{Terms(factor, terms.variables).text()})"
    allowed = replace(bare, terms=terms, grid=None, rate=name).verdict
    if allowed.word not in _OBEYS:
        return allowed
    ratio = bare.as_written
    if ratio.word == "fails" and any(each.kind == "logarithm" for each in ratio.descriptions):
        return Verdict("holds", f"{ratio.reason}, so the bound is tight up to {ratio.logarithm()}")
    return Verdict("holds", allowed.reason)


def judge_order(approach: Approach, bound: Bound, grid: FittedRate | None) -> Verdict:
    """Judge whether risk/rate stays bounded toward the limit, on the side that is claimed."""
    terms = Terms.of(bound.rate, approach.variables)
    forms = _Forms(approach, terms, bound.breaking, grid)
    if bound.up_to:
        return _up_to_its_factor(forms, bound, bound.up_to.tree(approach.variables))
    verdict = forms.verdict
    if grid is None or grid.describes or verdict.word not in ("tight", "holds"):
        return verdict
    if forms.breaks_the_grid_constants():
        reason = "the sweep obeys the bound only with constants that do not fit the other sweeps"
        return Verdict(INCONCLUSIVE, reason, "sweep the variables together")
    return Verdict(
        "holds", "the sweep obeys the bound, but no single set of constants fits every sweep"
    )


def judge_crossover(rate: FittedRate) -> Verdict:
    """Judge whether one set of constants makes the rate describe the risk, on both sides."""
    if not rate.keeps_its_terms:
        return Verdict(
            "unbounded", f"the fitted constants hide a term of the rate, and {rate.sentence}"
        )
    if rate.spread.high <= WIDEST_RATIO:
        return Verdict("bounded", rate.sentence)
    if rate.describes:
        return Verdict(INCONCLUSIVE, rate.sentence, "raise --trials")
    return Verdict("unbounded", rate.sentence)


def judge_slope(approach: Approach, bound: Bound, slope: Estimate, predicted: float) -> Verdict:
    """Compare a slope with the rate's, where no end of the axis is claimed."""
    verdict = compare_slope(slope, predicted, has_trials=approach.noise is not None)
    terms = Terms.of(bound.rate, approach.variables)
    if verdict.word == "agrees":
        peak = _Forms(approach, terms, bound.breaking, None).as_written.peak
        return Verdict(INCONCLUSIVE, peak) if peak else verdict
    if verdict.word != "differs" or not (terms.has_several or bound.up_to):
        return verdict
    rates = [logs for logs in map(terms.logs, terms.extremes()) if np.isfinite(logs).all()]
    if bound.up_to:
        factor = Terms.of(bound.up_to, approach.variables)
        rates += [logs + bound.breaking * factor.logs(factor.as_written) for logs in rates]
    slopes = [predicted, *(slope_of(approach.x, np.exp(logs - logs.mean())) for logs in rates)]
    if min(slopes) - TOLERANCE <= slope.high and slope.low <= max(slopes) + TOLERANCE:
        reason = f"{verdict.reason}, which the rate's unknown factors could explain"
        return Verdict(INCONCLUSIVE, reason, "give --toward, so that the ratio is judged")
    return verdict
