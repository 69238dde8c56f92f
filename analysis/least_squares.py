"""Solve many small least-squares problems at once, each within a box.

One verdict needs up to two hundred fits, and SciPy's solvers take milliseconds for each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .means import Array

# It maps a row of parameters for each problem to their residuals, and to the Jacobians of those.
Residuals = Callable[[Array], tuple[Array, Array]]
_MOST_STEPS = 40
_FIRST_DAMPING, _LARGEST_DAMPING = 1e-3, 1e4
# A fit has converged once a step gains less than this, in χ² and as a share of its χ².
_SMALL_GAIN, _SMALL_SHARE = 0.005, 0.001


class Box(NamedTuple):
    """The limits and the first value of each parameter. Equal limits hold a parameter fixed."""

    low: Array
    start: Array
    high: Array


def _steps(errors: Array, jacobians: Array, box: Box, damping: Array) -> Array:
    """Return each problem's damped Gauss–Newton step from the start of its box."""
    gradients = np.einsum("bnk,bn->bk", jacobians, errors)
    held = (box.start <= box.low) & (gradients >= 0) | (box.start >= box.high) & (gradients <= 0)
    moving = jacobians * ~held[:, None]
    normal = moving.transpose(0, 2, 1) @ moving
    diagonal = np.einsum("bkk->bk", normal)  # a view, so that the next line damps `normal`
    diagonal += damping[:, None] * diagonal + 1e-12 * (1 + diagonal.max(axis=1, keepdims=True))
    return np.asarray(-np.linalg.solve(normal, (gradients * ~held)[..., None])[..., 0])


def minimised(residuals: Residuals, box: Box, linear: int = 0) -> Array:
    """Return each row's least-squares parameters, by Levenberg and Marquardt's method.

    The residuals are linear in the first `linear` parameters, which are solved for first. A step
    to where a residual is not finite is refused.
    """
    found = box.start.copy()
    if linear:
        others = np.arange(found.shape[1]) >= linear
        alone = Box(np.where(others, found, box.low), found, np.where(others, found, box.high))
        for _ in range(2):  # the second step mends the others where one has met its limit
            step = _steps(*residuals(found), alone, np.zeros(len(found)))
            found[:] = np.clip(found + step, alone.low, alone.high)
    rows, damping = np.arange(len(found)), np.full(len(found), _FIRST_DAMPING)
    errors, jacobians = residuals(found)
    for _ in range(_MOST_STEPS):
        own = Box(box.low[rows], found[rows], box.high[rows])
        tried = np.clip(own.start + _steps(errors, jacobians, own, damping), own.low, own.high)
        new_errors, new_jacobians = residuals(tried)
        costs = (errors**2).sum(axis=1)
        gains = costs - (new_errors**2).sum(axis=1)
        better = (gains >= 0) & np.isfinite(new_jacobians).all(axis=(1, 2))
        found[rows[better]] = tried[better]
        errors[better], jacobians[better] = new_errors[better], new_jacobians[better]
        small = gains < _SMALL_GAIN + _SMALL_SHARE * costs
        going = ~(better & small & (damping <= _FIRST_DAMPING)) & (damping < _LARGEST_DAMPING)
        damping = (damping * np.where(better, 0.2, 6))[going]
        rows, errors, jacobians = rows[going], errors[going], jacobians[going]
        if not len(rows):
            break
    return found


def standard_errors(jacobian: Array, low: Array, high: Array) -> Array:
    """Return one solution's standard errors. A range counts as a rough measurement of its own."""
    free, errors = high > low, np.zeros(len(low))
    stacked = np.vstack([jacobian[:, free], np.diag(4 / (high - low)[free])])
    errors[free] = np.linalg.norm(np.linalg.pinv(stacked), axis=1)
    return errors
