"""A soft maximum of monomials, and its least-squares fit on logarithmic scales.

Terms m_1 … m_K combine as (Σ m_k^(1/s))^s. The softness s is 1 for their sum, and tends to 0 for
their maximum. Every s gives the same order, so fitting it keeps the shape of a crossover from
biasing the exponents.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..least_squares import Box, minimised
from ..means import Array

# The softness is pulled toward 1 as if it had been measured with this standard error.
SOFTNESS_ERROR = 0.5
_SOFTNESS_RANGE = 0.02, 2.0


@dataclass(frozen=True, eq=False)
class SoftMaximum:
    """The logarithm of each term is a row of `powers` times the features of a point.

    `limits` has the largest size that each column of `powers` may take.
    """

    powers: Array
    free: NDArray[np.bool_]  # the entries of `powers` that a fit may change
    limits: Array
    softness: float = 1.0

    def log_terms(self, features: Array) -> Array:
        return np.asarray(features @ self.powers.T)

    def logs(self, features: Array) -> Array:
        return _combined(self.log_terms(features), self.softness)[0]

    def shares(self, features: Array) -> Array:
        """Return each term's share of the value at each point."""
        return _combined(self.log_terms(features), self.softness)[1]

    @property
    def parameters(self) -> Array:
        return np.append(self.powers[self.free], self.softness)

    @property
    def size(self) -> int:
        """The number of unknowns. A single term has no softness."""
        return int(self.free.sum()) + (len(self.powers) > 1)

    def with_parameters(self, parameters: Array) -> "SoftMaximum":
        powers = self.powers.copy()
        powers[self.free] = parameters[:-1]
        return replace(self, powers=powers, softness=float(parameters[-1]))

    def linearised(self, features: Array, parameters: Array) -> tuple[Array, Array]:
        """Return the logarithms and their Jacobians, for each row of `parameters`."""
        powers = np.repeat(self.powers[None], len(parameters), axis=0)
        powers[:, self.free], softness = parameters[:, :-1], parameters[:, -1]
        log_terms = features @ powers.transpose(0, 2, 1)
        logs, shares = _combined(log_terms, softness[:, None, None])
        terms, columns = np.nonzero(self.free)
        entropy = (logs - (shares * log_terms).sum(axis=2)) / softness[:, None]
        by_power = shares[:, :, terms] * features[:, columns]
        return logs, np.concatenate([by_power, entropy[..., None]], axis=2)


def _combined(log_terms: Array, softness: Array | float) -> tuple[Array, Array]:
    """Return the logarithm of the soft maximum over the last axis, and each term's share."""
    largest = log_terms.max(axis=-1, keepdims=True)
    weights = np.exp((log_terms - largest) / softness)
    total = weights.sum(axis=-1, keepdims=True)
    return (largest + softness * np.log(total))[..., 0], weights / total


def fitted(
    starts: Sequence[SoftMaximum], features: Array, logs: Array, errors: Array
) -> SoftMaximum:
    """Return the best fit from any of the starts, which must have the same free entries."""
    form, start = starts[0], np.array([each.parameters for each in starts])
    reach = form.limits[np.nonzero(form.free)[1]]
    low, high = np.append(-reach, _SOFTNESS_RANGE[0]), np.append(reach, _SOFTNESS_RANGE[1])

    def residuals(parameters: Array) -> tuple[Array, Array]:
        values, jacobians = form.linearised(features, parameters)
        pull = np.zeros((len(parameters), 1, parameters.shape[1]))
        pull[..., -1] = 1 / SOFTNESS_ERROR
        return (
            np.hstack([(values - logs) / errors, (parameters[:, -1:] - 1) / SOFTNESS_ERROR]),
            np.hstack([jacobians / errors[:, None], pull]),
        )

    box = Box(*np.broadcast_arrays(low, np.clip(start, low, high), high))
    found = minimised(residuals, box)
    return form.with_parameters(found[np.argmin((residuals(found)[0] ** 2).sum(axis=1))])
