"""The slope of a curve on log-log axes, with an interval from the trials' own noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import fdtrc, stdtrit

TOLERANCE = 0.05
NORMAL_95 = 1.96
Array = NDArray[np.float64]
# Lower-order terms of these powers are tried, to tell a bend from scatter.
_BEND_POWERS = (-2, -1, -0.5, 0.5, 1, 2)
_MOST_CORNERS = 32
_FEWEST_FOR_ROUGHNESS = 6
_MANY_DEGREES = 1000


class Estimate(NamedTuple):
    """A value with the ends of its confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def normal(cls, value: float, stderr: float) -> "Estimate":
        return cls(value, value - NORMAL_95 * stderr, value + NORMAL_95 * stderr)


@dataclass(frozen=True)
class Noise:
    """The noise in the logarithms of a curve's points."""

    stderrs: Array
    freedom: Array  # the degrees of freedom behind each standard error
    pooled: bool = False  # whether the standard errors are all one estimate
    correlated: bool = False  # whether the points may share their noise

    def margin(self, weights: Array, miss: float = 0.05) -> float:
        """Return the half-width of a weighted sum's confidence interval at level 1 − `miss`."""
        shares = (weights * self.stderrs) ** 2
        if shares.sum() == 0:
            return 0.0
        if self.pooled or self.correlated:
            freedom = self.freedom.min()
        else:  # the Welch–Satterthwaite approximation
            freedom = 1 / np.sum((shares / shares.sum()) ** 2 / self.freedom)
        # Standard errors add at worst, so their sum holds under any correlation.
        stderr = np.sqrt(shares).sum() if self.correlated else np.sqrt(shares.sum())
        return float(stdtrit(freedom, 1 - miss / 2) * stderr)

    def estimate(self, weights: Array, logs: Array, miss: float = 0.05) -> Estimate:
        value, margin = float(weights @ logs), self.margin(weights, miss)
        return Estimate(value, value - margin, value + margin)


@dataclass(frozen=True)
class Fit:
    """A straight line fitted to a curve on log-log axes."""

    slope: Estimate  # its ends are NaN where the noise is unknown
    straight: bool
    x: Array
    logs: Array  # the logarithms of the means, relative to the first
    noise: Noise  # the noise about the curve itself, which may be bent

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


def fit_slope(
    x: ArrayLike, mean: ArrayLike, stderr: ArrayLike, trials: ArrayLike, correlated: bool = False
) -> Fit:
    """Fit positive means, in increasing x. They are independent unless `correlated` is given.

    The points have equal weights. Weights from the noise would change which slope is estimated
    when the curve bends, and would be infinite for a deterministic cell.
    """
    x, mean, stderr, trials = (np.asarray(a, dtype=np.float64) for a in (x, mean, stderr, trials))
    logs, overall = np.log(mean / mean[0]), slope_weights(x)
    noise = Noise(stderr / mean, np.maximum(trials - 1, 1), correlated=correlated)

    def departs(left: int) -> bool:
        weights = -overall
        weights[left : left + 2] += slope_weights(x[left : left + 2])
        departure = noise.estimate(weights, logs, 0.05 / (len(x) - 1))
        return departure.low > TOLERANCE or departure.high < -TOLERANCE

    straight = not any(map(departs, range(len(x) - 1)))
    return Fit(noise.estimate(overall, logs), straight, x, logs, noise)


def _scatter(residuals: Array, freedom: int) -> Noise:
    spread = np.sqrt(residuals @ residuals / freedom) if freedom else 0.0
    return Noise(np.full(len(residuals), spread), np.array([max(freedom, 1)]), pooled=True)


def _bends(log_x: Array) -> list[Array]:
    """Return the shapes that a bend may have: a parabola, a lower-order term, or a corner."""
    corners = log_x[1:-1][:: -(-len(log_x) // _MOST_CORNERS)]
    terms = [power * log_x for power in _BEND_POWERS]
    return [
        (log_x - log_x.mean()) ** 2,
        *(np.exp(term - term.max()) for term in terms),
        *(np.maximum(log_x - corner, 0) for corner in corners),
    ]


def _turns_one_way(local: Array) -> bool:
    turns = np.diff(local)
    return bool(np.abs(turns).sum() < 1.02 * abs(turns.sum()))


def _roughness(log_x: Array, logs: Array) -> float:
    """Estimate the scatter's standard deviation from how far four neighbours lie off a parabola.

    The median over all such windows ignores a few sharp turns, which no single bend would explain.
    """
    windows = np.lib.stride_tricks.sliding_window_view
    apart = windows(log_x, 4)[:, :, None] - windows(log_x, 4)[:, None, :] + np.eye(4)
    weights = 1 / apart.prod(axis=2)  # those of the third divided difference
    errors = (weights * windows(logs, 4)).sum(axis=1) / np.linalg.norm(weights, axis=1)
    return float(np.median(np.abs(errors)) / 0.6745)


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
    about_line, about_bend = _scatter(residuals, freedom), _scatter(residuals - bend, freedom - 1)
    ratio = bend @ bend / max(about_bend.stderrs[0] ** 2, 1e-300)
    p_value = fdtrc(1, freedom - 1, ratio) if freedom > 1 else 1.0
    material = np.abs(np.diff(bend) / np.diff(log_x)).max() > TOLERANCE
    local = np.diff(logs) / np.diff(log_x)
    # Scatter sends neighbouring local slopes opposite ways, so it rarely puts four in order. Fewer
    # are often in order by chance, and show a bend only if they differ by more than scatter would.
    smooth, least = _turns_one_way(local), 2 * TOLERANCE if len(local) >= 4 else 0.5
    bent = (p_value < 0.05 / len(shapes) and material) or (smooth and np.ptp(local) > least)
    # The noise by which the curve's end is judged must not count a likely bend as scatter.
    noise = about_bend if smooth or p_value < 0.05 else about_line
    if smooth:
        noise = replace(noise, freedom=np.array([_MANY_DEGREES]))
    rough = _roughness(log_x, logs) if len(x) >= _FEWEST_FOR_ROUGHNESS else np.inf
    if rough < noise.stderrs[0] / (1 if smooth else 3):
        noise = replace(noise, stderrs=np.full(len(x), rough))
    return Fit(about_line.estimate(overall, logs), not bent, x, logs, noise)
