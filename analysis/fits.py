"""The slope of a curve on log-log axes, with an interval from the trials' own noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from .means import Array, Estimate, student_t

TOLERANCE = 0.05
# Lower-order terms of these powers are tried, to tell a bend from scatter.
_BEND_POWERS = (-2, -1, -0.5, 0.5, 1, 2)
_MOST_CORNERS = 32


@dataclass(frozen=True)
class Noise:
    """The noise in several means, such as the logarithms of a curve's points."""

    stderrs: Array
    trials: Array  # the number behind each standard error
    correlated: bool = False  # whether the means share their trials
    correlation: Array | None = None  # the matrix of their correlations, where it was measured

    def of(self, indices: Any) -> "Noise":
        """Return the noise in some of the means, in the order of `indices`."""
        known = None if self.correlation is None else self.correlation[indices][:, indices]
        return replace(
            self, stderrs=self.stderrs[indices], trials=self.trials[indices], correlation=known
        )

    def margin(self, weights: Array, miss: float = 0.05) -> float:
        """Return the half-width of a weighted sum's confidence interval at level 1 − `miss`."""
        shares = weights * self.stderrs
        variance, freedom = float(shares @ shares), self.trials.min() - 1
        if variance == 0:
            return 0.0
        if self.correlation is not None:
            variance = max(float(shares @ self.correlation @ shares), 0)
        elif self.correlated:  # standard errors add at worst
            variance = np.abs(shares).sum() ** 2
        else:  # the Welch–Satterthwaite approximation
            freedom = 1 / np.sum((shares**2 / variance) ** 2 / np.maximum(self.trials - 1, 1))
        return float(student_t(freedom, miss) * np.sqrt(variance))

    def estimate(self, weights: Array, means: Array, miss: float = 0.05) -> Estimate:
        value, margin = float(weights @ means), self.margin(weights, miss)
        return Estimate(value, value - margin, value + margin)


@dataclass(frozen=True)
class Fit:
    """A straight line fitted to a curve on log-log axes."""

    slope: Estimate  # its ends are NaN where the noise is unknown
    straight: bool
    x: Array
    logs: Array  # the logarithms of the means, relative to the first

    @cached_property
    def local_slopes(self) -> tuple[float, ...]:
        return tuple((np.diff(self.logs) / np.diff(np.log(self.x))).tolist())


def slope_weights(x: ArrayLike) -> Array:
    """Return the weights whose inner product with log y is the least-squares slope on log x."""
    centred = np.log(np.asarray(x, dtype=np.float64))
    centred -= centred.mean()
    return np.asarray(centred / (centred @ centred))


def slope_of(x: ArrayLike, y: ArrayLike) -> float:
    """Return the least-squares slope of log y on log x."""
    logs = np.log(np.asarray(y, dtype=np.float64))
    return float(slope_weights(x) @ (logs - logs[0]))


def fit_means(x: Array, means: Array, noise: Noise) -> Fit:
    """Fit positive means, in increasing x, given the noise in their logarithms.

    The points have equal weights. Weights from the noise would change which slope is estimated
    when the curve bends, and would be infinite for a deterministic cell.
    """
    logs, overall = np.log(means) - np.log(means[0]), slope_weights(x)

    def departs(left: int) -> bool:
        weights = -overall
        weights[left : left + 2] += slope_weights(x[left : left + 2])
        departure = noise.estimate(weights, logs, 0.05 / (len(x) - 1))
        return departure.low > TOLERANCE or departure.high < -TOLERANCE

    straight = not any(map(departs, range(len(x) - 1)))
    return Fit(noise.estimate(overall, logs), straight, x, logs)


def fit_slope(x: ArrayLike, mean: ArrayLike, stderr: ArrayLike, trials: ArrayLike) -> Fit:
    """Fit positive means that are independent, in increasing x."""
    x, mean, stderr, trials = (np.asarray(a, dtype=np.float64) for a in (x, mean, stderr, trials))
    return fit_means(x, mean, Noise(stderr / mean, trials))


def _bends(log_x: Array) -> list[Array]:
    """Return the shapes that a bend may have: a parabola, a lower-order term, or a corner."""
    corners = log_x[1:-1][:: -(-len(log_x) // _MOST_CORNERS)]
    terms = [power * log_x for power in _BEND_POWERS]
    return [
        (log_x - log_x.mean()) ** 2,
        *(np.exp(term - term.max()) for term in terms),
        *(np.maximum(log_x - corner, 0) for corner in corners),
    ]


def turns_one_way(local: Array) -> bool:
    """Tell whether a curve's local slopes only rise or only fall."""
    turns = np.diff(local)
    return bool(np.abs(turns).sum() < 1.02 * abs(turns.sum()))


def fit_scattered(x: ArrayLike, y: ArrayLike) -> Fit:
    """Fit single positive values, with the textbook interval from their scatter about the line.

    The curve is bent if its local slopes turn one way throughout, or if one more term explains the
    scatter by an F-test, at 5% over all the terms tried.
    """
    x = np.asarray(x, dtype=np.float64)
    log_x, logs, freedom = np.log(x), np.log(np.asarray(y, dtype=np.float64)), len(x) - 2
    logs, overall = logs - logs[0], slope_weights(x)

    def off_the_line(values: Array) -> Array:
        return np.asarray(values - values.mean() - overall @ values * (log_x - log_x.mean()))

    residuals, shapes = off_the_line(logs), list(map(off_the_line, _bends(log_x)))
    fitted = [shape * (shape @ residuals) / (shape @ shape + 1e-300) for shape in shapes]
    bend = max(fitted, key=lambda each: float(each @ each))
    about_bend = np.sum((residuals - bend) ** 2) / max(freedom - 1, 1)
    ratio = bend @ bend / max(about_bend, 1e-300)
    p_value = fdtrc(1, freedom - 1, ratio) if freedom > 1 else 1.0
    material = np.abs(np.diff(bend) / np.diff(log_x)).max() > TOLERANCE
    local = np.diff(logs) / np.diff(log_x)
    # Scatter sends neighbouring local slopes opposite ways, so it rarely puts four in order. Fewer
    # are often in order by chance, and show a bend only if they differ by more than scatter would.
    smooth, least = turns_one_way(local), 2 * TOLERANCE if len(local) >= 4 else 0.5
    bent = (p_value < 0.05 / len(shapes) and material) or (smooth and np.ptp(local) > least)
    stderr = math.sqrt(residuals @ residuals / freedom * (overall @ overall))
    return Fit(Estimate.of_mean(float(overall @ logs), stderr, freedom + 1), not bent, x, logs)
