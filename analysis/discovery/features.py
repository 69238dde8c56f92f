"""The regressors in which the logarithm of a term is linear.

After a 1 for its coefficient, each variable x has one of each kind: log x, for its exponent;
log |log x|, for a power of its logarithm; and x_min/x, for a lower-order correction. If x tends to
0, the last is x/x_max.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..means import Array
from .measurements import Measurements

# A variable is tied to others if this is all that they leave of the spread of its logarithm. That
# allows for counts that were rounded.
_TIED = 0.03
_FEWEST_FOR_A_BEND = 4  # values of a variable
EXPONENT, LOG_POWER, CORRECTION = KINDS = range(3)


@dataclass(frozen=True, eq=False)
class Features:
    """They are centred on the grid, so that a change of an exponent hardly moves a term's level."""

    measured: Measurements

    @cached_property
    def ties(self) -> dict[int, Array]:
        """Each variable that is a monomial in earlier ones on this grid, with its exponents."""
        centred = self.measured.log_x - self.measured.log_x.mean(axis=0)
        ties: dict[int, Array] = {}
        for index, column in enumerate(centred.T):
            earlier, powers = [k for k in range(index) if k not in ties], np.zeros(len(centred.T))
            powers[earlier] = np.linalg.lstsq(centred[:, earlier], column, rcond=None)[0]
            if np.linalg.norm(column - centred @ powers) < _TIED * np.linalg.norm(column):
                ties[index] = powers.round(2)
        return ties

    @cached_property
    def independent(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(len(self.measured.variables)), list(self.ties))

    def columns(self, kind: int) -> NDArray[np.intp]:
        """Return the column of each variable's feature of this kind."""
        count = len(self.measured.variables)
        return 1 + kind * count + np.arange(count)

    @cached_property
    def _has_logarithm(self) -> NDArray[np.bool_]:
        log_x = self.measured.log_x
        return np.asarray((log_x > 0).all(axis=0) | (log_x < 0).all(axis=0))

    def usable(self, kind: int) -> NDArray[np.bool_]:
        """Mark the variables whose feature of this kind the grid can determine."""
        counts = np.array([len(np.unique(column)) for column in self.measured.x.T])
        shows_a_bend = self.independent & (counts >= _FEWEST_FOR_A_BEND)
        return [self.independent, shows_a_bend & self._has_logarithm, shows_a_bend][kind]

    def _uncentred(self, log_x: Array) -> Array:
        toward = np.where(self.measured.limits < 0, -1, 1)
        corrections = np.exp((toward * self.measured.log_x).min(axis=0) - toward * log_x)
        log_logs = np.log(np.abs(np.where(self._has_logarithm, log_x, 1)))
        return np.hstack([log_x, log_logs, corrections])

    @cached_property
    def centre(self) -> Array:
        return np.asarray(self._uncentred(self.measured.log_x).mean(axis=0))

    def at(self, log_x: Array) -> Array:
        return np.column_stack([np.ones(len(log_x)), self._uncentred(log_x) - self.centre])

    @cached_property
    def matrix(self) -> Array:
        return self.at(self.measured.log_x)
