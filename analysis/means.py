"""The mean of independent trials, with its standard error and its confidence interval."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
# A standard error with no stated number of trials is taken to be known almost exactly.
MANY_TRIALS = 10**6


def student_t(freedom: ArrayLike, miss: float = 0.05) -> Any:
    """Return how many standard errors a two-sided interval at level 1 − `miss` reaches."""
    from scipy.special import stdtrit  # validating a job must import no library but NumPy

    return stdtrit(np.maximum(np.asarray(freedom, dtype=np.float64), 1), 1 - miss / 2)


def margin_of(stderr: Any, trials: Any, miss: float = 0.05) -> Any:
    """Return the half-width of the confidence interval of a mean of this many trials."""
    return stderr * student_t(trials - 1, miss)


class Estimate(NamedTuple):
    """A value with the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of_mean(cls, value: float, stderr: float, trials: float) -> "Estimate":
        margin = float(margin_of(stderr, trials))
        return cls(value, value - margin, value + margin)

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


class Moments(NamedTuple):
    """The count and mean of some trials, and the sums of their squared and cubed deviations.

    The fields may be arrays or columns, which then describe several sets of trials at once.
    """

    trials: Any
    mean: Any
    squares: Any
    cubes: Any

    @classmethod
    def of(cls, values: Array, axis: int = 0) -> "Moments":
        mean = values.mean(axis=axis)
        deviations = values - np.expand_dims(mean, axis)
        squares = deviations**2
        cubes = squares * deviations
        return cls(values.shape[axis], mean, squares.sum(axis=axis), cubes.sum(axis=axis))

    @classmethod
    def of_groups(cls, values: Any, by: Any) -> "Moments":
        """Describe each group of a pandas column or table, leaving out its missing values."""
        groups = values.groupby(by)
        deviations = values - groups.transform("mean")
        sums = ((deviations**power).groupby(by).sum() for power in (2, 3))
        return cls(groups.count(), groups.mean(), *sums)

    @classmethod
    def of_summary(cls, trials: int, mean: float, stderr: float, skewness: float) -> "Moments":
        """Recover the moments from a row of a results table."""
        squares = np.float64(stderr**2 * trials * (trials - 1) if trials > 1 else 0)
        return cls(trials, mean, squares, skewness * squares**1.5 / trials**0.5 if squares else 0.0)

    def joined(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of trials together, by Chan's and Pébay's formulas."""
        first, second = self.trials, other.trials
        trials, gap = first + second, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * (first * second / trials)
        cubes = self.cubes + other.cubes + gap**3 * (first * second * (first - second) / trials**2)
        cubes += 3 * gap * (first * other.squares - second * self.squares) / trials
        return Moments(trials, (first * self.mean + second * other.mean) / trials, squares, cubes)

    @property
    @np.errstate(all="ignore")
    def stderr(self) -> Any:
        """The standard error of the mean, which is NaN for a single trial."""
        return np.sqrt(self.squares / (self.trials - 1.0)) / np.sqrt(self.trials)

    @property
    @np.errstate(all="ignore")
    def skewness(self) -> Any:
        """The trials' skewness, which is NaN if they are all equal."""
        return self.cubes / self.squares**1.5 * np.sqrt(self.trials)


def standard_error(values: Array, of_one: float = np.nan) -> Array:
    """Return the standard error of the mean along axis 0, or `of_one` for a single trial."""
    if len(values) < 2:
        return np.full(values.shape[1:], of_one)
    with np.errstate(over="ignore", invalid="ignore"):  # the cubes overflow long before the squares
        return np.asarray(Moments.of(values).stderr)
