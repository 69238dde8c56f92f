"""A curve's usable points, in order toward the limit, with what a judge must know of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..bounds import Toward
from ..fits import Noise, reaches
from ..means import MANY_TRIALS, Array, student_t
from ..wording import rounded
from .descriptions import Description, descriptions_of

# A longer curve is averaged over this many equal stretches of log x, which keeps its shape.
_MOST_POINTS = 40
# Inverting measured correlations needs this many trials for each point.
_TRIALS_PER_POINT = 3


@dataclass(frozen=True, kw_only=True)
class Approach:
    x: Array
    logs: Array  # the logarithms of the means
    noise: Noise | None  # None where only the scatter can tell it
    rounding: Array  # the standard deviation that rounding leaves in each logarithm
    variables: Mapping[str, Array]  # the values of those that a rate may use
    toward: Toward
    symbol: str  # of the axis
    quantity: str  # what was measured, in a word
    pairable: bool  # whether the sweep could be run again with --paired
    room: float  # how far the axis goes on beyond the grid, in log x

    @property
    def sign(self) -> int:
        """1 if x grows toward the limit, and −1 if it falls."""
        return 1 if self.toward == "large" else -1

    @cached_property
    def u(self) -> Array:
        """The logarithm of x, with the sign that makes it increase toward the limit."""
        return np.asarray(self.sign * np.log(self.x))

    @cached_property
    def _stretches(self) -> NDArray[np.intp]:
        """The number of the stretch that each point belongs to."""
        if len(self.u) <= _MOST_POINTS:
            return np.arange(len(self.u))
        edges = np.linspace(self.u[0], self.u[-1], _MOST_POINTS + 1)[1:-1]
        return np.unique(np.digitize(self.u, edges), return_inverse=True)[1]

    def averaged(self, values: Array) -> Array:
        """Average the points' values over each stretch."""
        return np.asarray(np.bincount(self._stretches, values) / np.bincount(self._stretches))

    @cached_property
    def covariance(self) -> Array | None:
        """The covariance of the averaged logarithms, inflated where it rests on few trials."""
        if (noise := self.noise) is None:
            return None
        counts, trials = np.bincount(self._stretches), noise.trials.min()
        stderrs = noise.stderrs * reaches(noise.trials) / student_t(MANY_TRIALS)
        if noise.correlation is not None and trials > _TRIALS_PER_POINT * len(counts):
            shares = (
                (self._stretches == np.arange(len(counts))[:, None]) * stderrs / counts[:, None]
            )
            # The inverse of a sample covariance is too large, by about this factor's root.
            inflation = ((trials - 1) / (trials - len(counts) - 2)) ** 2
            return np.asarray(inflation * shares @ noise.correlation @ shares.T)
        if noise.correlated:  # this bounds the covariance under any correlation
            return np.diag(len(counts) * self.averaged(stderrs) ** 2)
        return np.diag(self.averaged(stderrs**2) / counts)

    def descriptions(self, log_ratios: Array) -> list[Description]:
        return descriptions_of(
            self.averaged(self.u),
            self.averaged(log_ratios),
            self.covariance,
            self.averaged(self.rounding),
        )

    def beyond(self, distance: float) -> str:
        """Name the point that lies this much further than the grid's end in log x."""
        return f"{self.symbol} = {rounded(self.x[-1] * math.exp(self.sign * distance), 1)}"
