"""Empirical risk minimisation: a minimiser of the training risk plus ridge·‖w‖²/2."""

from functools import partial
from typing import Any

import numpy as np

import scolab

_TOLERANCE = 1e-6  # on the gradient's norm, as a share of its norm at the start
_RESTARTS, _ROUNDS_OF_SCALING, _PROBES = 4, 6, 3


def _objective(training: Any, ridge: float, w: Any) -> tuple[float, Any]:
    return training.loss(w) + ridge * (w @ w) / 2, training.gradient(w) + ridge * w


def _by_lbfgs(training: Any, ridge: float) -> Any:
    from scipy.optimize import minimize

    objective = partial(_objective, training, ridge)

    def stop_far_out(w: Any) -> None:
        """Give up on a loss that is still as steep so far from the start, as a linear one is."""
        far = np.abs(w).max() > 1e9 * (1 + np.abs(training.start).max())
        if far and np.abs(objective(w)[1]).max() > first / 2:
            raise StopIteration

    # With these limits it runs until the gradient is round-off.
    first = np.abs(objective(training.start)[1]).max()
    limits: Any = {"ftol": 0, "gtol": 1e-15 * first, "maxiter": 5000}
    how: Any = {"jac": True, "method": "L-BFGS-B", "options": limits, "callback": stop_far_out}
    return minimize(objective, training.start, **how).x


def _scales_at(training: Any, ridge: float, w: Any) -> Any:
    """Return a unit for each coordinate, in which the Hessian's rows are of like size.

    This is Ruiz's equilibration, with the rows' norms estimated from random differences.
    """
    (value, gradient), scales = _objective(training, ridge, w), np.ones(len(w))
    rng, step = np.random.default_rng(0), 1e-3 * np.sqrt(abs(value)) + 1e-12
    for _ in range(_ROUNDS_OF_SCALING):
        moved = w + step * scales * rng.normal(size=(_PROBES, len(w)))
        changes = [training.gradient(v) + ridge * v - gradient for v in moved]
        rows = scales * np.sqrt(np.mean(np.square(changes), axis=0)) / step
        scales = scales / np.sqrt(np.where((rows > 0) & (rows < np.inf), rows, 1))
    return scales


def _improved(training: Any, ridge: float, w: Any) -> Any:
    """Solve again from w in well-scaled coordinates, and return the result if it is clearly lower.

    Where the features' scales differ widely, the gradient can be tiny far from the minimum.
    """
    from scipy.optimize import minimize

    scales, value = _scales_at(training, ridge, w), _objective(training, ridge, w)[0]

    def rescaled(move: Any) -> tuple[float, Any]:
        found, gradient = _objective(training, ridge, w + scales * move)
        return found, scales * gradient

    how: Any = {
        "jac": True,
        "method": "L-BFGS-B",
        "options": {"ftol": 0, "gtol": 0, "maxiter": 500},
    }
    again = minimize(rescaled, np.zeros(len(w)), **how)
    round_off = 1e-9 * abs(value) + 1e-26 * abs(training.loss(training.start))
    return w + scales * again.x if value - again.fun > round_off else None


def _on_the_ball(training: Any, ridge: float) -> Any:
    """Find the further ridge at which a convex minimiser has the ball's radius as its norm."""
    from scipy.optimize import brentq

    def excess_norm(more: float) -> float:
        return float(np.linalg.norm(_by_lbfgs(training, ridge + more)) - training.radius)

    enough = 2 * np.linalg.norm(training.gradient(0 * training.start)) / training.radius
    if not excess_norm(enough) < 0:  # the loss is not convex, or 0 is a minimiser
        return 0 * training.start
    return _by_lbfgs(training, ridge + brentq(excess_norm, 0, enough, rtol=1e-12, disp=False))


def _has_converged(training: Any, ridge: float, w: Any) -> bool:
    start, radius = training.start, training.radius

    def residual(v: Any) -> float:
        """Return the norm of the gradient, less any part that pushes out of the ball."""
        grad = training.gradient(v) + ridge * v
        if np.linalg.norm(v) > radius * (1 - 1e-6):
            grad = grad - min(0, grad @ v) * v / (v @ v)
        return float(np.linalg.norm(grad))

    left = residual(w)
    if left > _TOLERANCE * residual(start) + 1e-12 * abs(training.loss(w)):
        return False
    if ridge:  # one that is lost in the solver's error has not chosen among the minimisers
        return bool(left <= ridge * max(np.linalg.norm(w), np.linalg.norm(start)) / 100)
    # If the loss still falls twice as far out, its infimum is not attained, as on separable data.
    return bool(radius < np.inf or training.gradient(2 * w - start) @ (w - start) >= 0)


def solve(training: Any, h: scolab.Point) -> tuple[Any, bool]:
    own, radius = training.ridge_minimiser(h.ridge), training.radius
    if own is not None and np.linalg.norm(own) <= radius * (1 + 1e-12):
        return own, True
    w = _by_lbfgs(training, h.ridge)
    if np.linalg.norm(w) > radius:
        w = _on_the_ball(training, h.ridge)
    for _ in range(_RESTARTS):
        if not _has_converged(training, h.ridge, w):
            break
        if np.linalg.norm(w) > radius * (1 - 1e-6):  # the ball is not round in other units
            return w, True
        if (better := _improved(training, h.ridge, w)) is None:
            return w, True
        if np.linalg.norm(better) > radius:
            break
        w = better
    return w, False


def caption(construction: scolab.Construction, h: scolab.Point) -> str:
    if construction.ridge_minimiser if h.ridge else construction.empirical_minimiser:
        return "ERM returns the construction's own minimiser, unless a ball excludes it."
    return "ERM returns the minimiser that SciPy's L-BFGS reaches from the start."


algorithm = scolab.Algorithm(
    solve=solve,
    hyperparameters={"ridge": 0.0},
    ranges={"ridge": "[0, inf)"},
    zero_respecting=True,
    caption=caption,
)
