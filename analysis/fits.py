"""The slope of a curve on log-log axes, with an interval from the trials' own noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import fdtrc, ndtri

from .means import Array, Estimate, margin_of, student_t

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
        stderr, freedom = self.of_sums(weights, np.zeros((1, 0), np.intp), np.zeros((1, 0)))
        return float(student_t(freedom, miss)[0] * stderr[0]) if stderr[0] else 0.0

    @np.errstate(invalid="ignore")
    def of_sums(
        self, weights: Array, places: NDArray[np.intp], changes: Array
    ) -> tuple[Array, Array]:
        """Return the standard errors and the degrees of freedom of several weighted sums.

        Each sum has `weights`, with one row of `changes` added at the same row of `places`. So a
        sum costs only as much as its changes, however many means there are.
        """
        shares, added = weights * self.stderrs, changes * self.stderrs[places]
        changed, freedom = shares[places] + added, np.full(len(places), self.trials.min() - 1)

        def summed(usual: Array, new: Array) -> Array:
            return np.asarray(np.maximum(usual.sum() - usual[places].sum(1), 0) + new.sum(1))

        if self.correlation is not None:
            pulls = self.correlation @ shares
            among = self.correlation[places[:, :, None], places[:, None]]
            variance = shares @ pulls + 2 * (added * pulls[places]).sum(axis=1)
            variance += np.einsum("ki,kij,kj->k", added, among, added)
            return np.sqrt(np.maximum(variance, 0)), freedom
        if self.correlated:  # standard errors add at worst
            return summed(np.abs(shares), np.abs(changed)), freedom
        # This is the Welch–Satterthwaite approximation, in units in which no power underflows.
        unit = max(np.abs(shares).max(), np.abs(added).max(initial=0)) or 1.0
        usual, new = (shares / unit) ** 2, (changed / unit) ** 2
        variance, freedoms = summed(usual, new), np.maximum(self.trials - 1, 1)
        unsteadiness = summed(usual**2 / freedoms, new**2 / freedoms[places])
        return unit * np.sqrt(variance), variance**2 / unsteadiness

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


def reaches(trials: ArrayLike, miss: float = 0.05) -> Array:
    """Return each mean's margin in standard errors, with one costly quantile for each count."""
    counts, places = np.unique(np.asarray(trials, dtype=np.float64), return_inverse=True)
    return np.asarray(margin_of(1.0, counts, miss)[places])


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
    straight = not _has_a_departure(x, logs, noise)
    return Fit(noise.estimate(overall, logs), straight, x, logs)


def _has_a_departure(x: Array, logs: Array, noise: Noise) -> bool:
    """Tell whether some local slope differs from the overall one, at 5% over them all."""
    overall, steps, miss = slope_weights(x), np.diff(np.log(x)), 0.05 / (len(x) - 1)
    excess = np.abs(np.diff(logs) / steps - overall @ logs) - TOLERANCE
    left = np.flatnonzero(excess > 0)
    pairs, changes = np.column_stack([left, left + 1]), [-1, 1] / steps[left, None]
    stderrs, freedom = noise.of_sums(-overall, pairs, changes)
    # Student's quantile is costly, and is needed only where the normal one is passed.
    far = excess[left] > ndtri(1 - miss / 2) * stderrs
    margins = np.where(stderrs[far] == 0, 0, student_t(freedom[far], miss) * stderrs[far])
    return bool((excess[left][far] > margins).any())


def fit_slope(x: ArrayLike, mean: ArrayLike, stderr: ArrayLike, trials: ArrayLike) -> Fit:
    """Fit positive means that are independent, in increasing x."""
    x, mean, stderr, trials = (np.asarray(a, dtype=np.float64) for a in (x, mean, stderr, trials))
    return fit_means(x, mean, Noise(stderr / mean, trials))


def _best_bend(log_x: Array, logs: Array) -> tuple[Array, Array, int]:
    """Return the residuals about the line, the bend that best explains them, and the number tried.

    A bend is a parabola, a lower-order term, or a corner.
    """
    count, centred = len(log_x), log_x - log_x.mean()
    spread = centred @ centred

    def off_the_line(values: Array) -> Array:
        return np.asarray(values - values.mean() - centred @ values / spread * centred)

    def gain_of_a_corner(corner: int) -> float:
        # Up to a straight line a corner is the same on either side, so the shorter one serves.
        side = slice(corner) if 2 * corner < count else slice(corner, None)
        arm = log_x[side] - log_x[corner]
        size = arm @ arm - arm.sum() ** 2 / count - (arm @ centred[side]) ** 2 / spread
        return float((arm @ residuals[side]) ** 2 / max(size, 1e-300))

    def fitted(values: Array) -> Array:
        shape = off_the_line(values)
        return np.asarray(shape * (shape @ residuals / (shape @ shape + 1e-300)))

    residuals, corners = off_the_line(logs), range(1, count - 1, -(-count // _MOST_CORNERS))
    corner = np.maximum(log_x - log_x[max(corners, key=gain_of_a_corner)], 0)
    terms = (np.exp(term - term.max()) for term in (power * log_x for power in _BEND_POWERS))
    bends = map(fitted, chain([centred**2], terms, [corner]))
    best = max(bends, key=lambda each: float(each @ each))
    return residuals, best, 1 + len(_BEND_POWERS) + len(corners)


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
    residuals, bend, tried = _best_bend(log_x, logs)
    about_bend = np.sum((residuals - bend) ** 2) / max(freedom - 1, 1)
    ratio = bend @ bend / max(about_bend, 1e-300)
    p_value = fdtrc(1, freedom - 1, ratio) if freedom > 1 else 1.0
    material = np.abs(np.diff(bend) / np.diff(log_x)).max() > TOLERANCE
    local = np.diff(logs) / np.diff(log_x)
    # Scatter sends neighbouring local slopes opposite ways, so it rarely puts four in order. Fewer
    # are often in order by chance, and show a bend only if they differ by more than scatter would.
    smooth, least = turns_one_way(local), 2 * TOLERANCE if len(local) >= 4 else 0.5
    bent = (p_value < 0.05 / tried and material) or (smooth and np.ptp(local) > least)
    stderr = math.sqrt(residuals @ residuals / freedom * (overall @ overall))
    return Fit(Estimate.of_mean(float(overall @ logs), stderr, freedom + 1), not bent, x, logs)
