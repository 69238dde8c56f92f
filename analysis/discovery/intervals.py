"""Intervals for the exponents of a fit, which allow for its noise and for a misfit of its form.

Near the fit, the residuals are taken to be linear in the unknowns, plus three things: each point's
own noise, an independent scatter, and a random combination of smooth shapes. The sizes of the last
two are unknown, and are averaged over, weighted by how well each explains the residuals.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from ..means import Array, Estimate

# Before the residuals are seen, each size is equally likely to be any of these.
_SCATTERS, _MISFITS = np.geomspace(1e-7, 10, 73), np.geomspace(1e-7, 0.5, 21)
# A misfit may also tilt the curve, which no residual can show. So twice its size is
# added to the standard error of every exponent, up to this much.
_LARGEST_TILT = 0.02
_NEGLIGIBLE = 1e-7


class Linearisation(NamedTuple):
    estimates: Array
    jacobian: Array
    residuals: Array  # the measured logarithms less the fitted ones
    prior_means: Array
    prior_errors: Array  # a large one leaves its unknown to the data


class Posterior(NamedTuple):
    """A mixture of normal laws for the unknowns, with a row for each choice of the two sizes."""

    weights: Array
    means: Array
    deviations: Array

    def estimate(self, index: int, miss: float) -> Estimate:
        """Return an unknown's median, and its interval at the level 1 − `miss`."""
        means, deviations = self.means[:, index], self.deviations[:, index]
        ends = (means - 9 * deviations).min(), (means + 9 * deviations).max()

        def quantile(level: float) -> float:
            def excess(value: float) -> float:
                return float(self.weights @ ndtr((value - means) / deviations) - level)

            return float(brentq(excess, *ends))

        return Estimate(quantile(0.5), quantile(miss / 2), quantile(1 - miss / 2))


def posterior(fit: Linearisation, noise: Array, shapes: Array, least_misfit: float) -> Posterior:
    """Return the law of the unknowns. `shapes` has a column for each form of misfit."""
    count, design = len(fit.estimates), np.column_stack([fit.jacobian, shapes, fit.residuals])
    misfits = np.maximum(_MISFITS, least_misfit)
    prior_errors = np.array([[*fit.prior_errors, *[size] * len(shapes.T)] for size in misfits])
    offsets = np.append(fit.prior_means - fit.estimates, np.zeros(len(shapes.T)))
    # A prior enters as one more measurement of each unknown.
    prior_rows = np.column_stack([np.eye(len(offsets)), offsets]) / prior_errors[..., None]
    evidence, means, deviations = [], [], []
    for scatter in _SCATTERS:
        errors = np.hypot(noise, scatter)
        # Triangular factors keep the digits that normal equations would lose on exact data.
        data_rows = np.asarray(np.linalg.qr(design / errors[:, None], mode="r"))
        stacked = np.hstack([np.repeat(data_rows[None], len(misfits), axis=0), prior_rows])
        factors = np.asarray(np.linalg.qr(stacked, mode="r"))
        triangles, inverses = factors[:, :-1, :-1], np.linalg.inv(factors[:, :-1, :-1])
        log_volumes = np.log(np.abs(np.einsum("bkk->bk", triangles)) * prior_errors).sum(axis=1)
        evidence.append(-(factors[:, -1, -1] ** 2) / 2 - log_volumes - np.log(errors).sum())
        means.append(fit.estimates + (inverses @ factors[:, :-1, -1:])[:, :count, 0])
        tilts = np.minimum(2 * misfits, _LARGEST_TILT)[:, None]
        deviations.append(np.hypot(np.linalg.norm(inverses[:, :count], axis=2), tilts))
    weights = softmax(np.concatenate(evidence))
    kept = weights > _NEGLIGIBLE
    return Posterior(weights[kept], np.vstack(means)[kept], np.vstack(deviations)[kept])
