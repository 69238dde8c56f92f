"""Reduce a metric's trials to a quantile, with an interval from their order statistics."""

import math
from typing import NamedTuple

import numpy as np

from ...analysis.means import student_t
from ...analysis.wording import QUANTILE
from ...constructions.core.definition import Vector

_MISS = 0.025  # the chance that the interval misses on either one side


class Quantile(NamedTuple):
    metric: str
    level: float

    @property
    def column(self) -> str:
        return f"{self.metric}{QUANTILE}{np.format_float_positional(self.level)}"

    @property
    def fewest_trials(self) -> int:
        """The fewest trials whose least and largest enclose the quantile with 95% confidence."""
        return math.ceil(math.log(_MISS) / math.log(max(self.level, 1 - self.level)))

    def columns(self, values: Vector, deterministic: bool) -> dict[str, float]:
        """Return the sample quantile, the ends of its interval, and a standard error for fits.

        The number of trials below the quantile is binomial whatever their law, so the interval
        covers it in at least 95% of sweeps. The standard error is that of its longer side.
        """
        from scipy.stats import binom

        ordered, count = np.sort(values), len(values)  # a NaN counts as the largest
        below, above = (int(binom.ppf(tail, count, self.level)) for tail in (_MISS, 1 - _MISS))
        ranks = math.ceil(self.level * count * (1 - 1e-14)), below, above + 1
        value, low, high = (
            float(ordered[0 if deterministic else rank - 1]) for rank in np.clip(ranks, 1, count)
        )
        stderr = max(value - low, high - value) / float(student_t(count - 1))
        found = {"": value, "_stderr": stderr, "_low": low, "_high": high}
        return {self.column + suffix: number for suffix, number in found.items()}
