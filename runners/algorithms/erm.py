"""Empirical risk minimisation: a minimiser of the training risk plus ridge·‖w‖²/2."""

from functools import partial
from typing import Any

import numpy as np

import scolab

_TOLERANCE = 1e-6  # on the gradient's norm, as a share of its norm at the start
_RESTARTS, _ROUNDS_OF_SCALING, _PROBES = 4, 6, 3
_ROUNDS_OF_WHITENING, _MOST_DIRECTIONS = 2, 64
_CONDITION_A_ROUND, _EASY_CONDITION = 1e8, 1e6
_LOG_RANGE_OF_RIDGES = 70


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


def _probing_step(value: float) -> float:
    return float(1e-3 * np.sqrt(abs(value)) + 1e-12)


def _scales_at(training: Any, ridge: float, w: Any) -> Any:
    """Return a unit for each coordinate, in which the Hessian's rows are of like size.

    This is Ruiz's equilibration, with the rows' norms estimated from random differences.
    """
    (value, gradient), scales = _objective(training, ridge, w), np.ones(len(w))
    rng, step = np.random.default_rng(0), _probing_step(value)
    for _ in range(_ROUNDS_OF_SCALING):
        moved = w + step * scales * rng.normal(size=(_PROBES, len(w)))
        changes = [training.gradient(v) + ridge * v - gradient for v in moved]
        rows = scales * np.sqrt(np.mean(np.square(changes), axis=0)) / step
        scales = scales / np.sqrt(np.where((rows > 0) & (rows < np.inf), rows, 1))
    return scales


class _Coordinates:
    """A change of variables about w, under which the objective's curvature is nearly even."""

    def __init__(self, training: Any, ridge: float, w: Any) -> None:
        self._objective, self._origin = partial(_objective, training, ridge), w
        self._scales = _scales_at(training, ridge, w)
        self._stretches: list[tuple[Any, Any]] = []  # orthonormal directions, and a factor for each
        # Curvature that round-off hides in one round shows in the next.
        for _ in range(_ROUNDS_OF_WHITENING):
            if self._whiten() < _EASY_CONDITION:
                break

    def point(self, move: Any) -> Any:
        for directions, factors in reversed(self._stretches):
            move = move + directions @ ((factors - 1) * (move @ directions))
        return self._origin + self._scales * move

    def objective(self, move: Any) -> tuple[float, Any]:
        value, gradient = self._objective(self.point(move))
        gradient = self._scales * gradient
        for directions, factors in self._stretches:
            gradient = gradient + directions @ ((factors - 1) * (gradient @ directions))
        return value, gradient

    def _whiten(self) -> float:
        """Even out the Hessian's leading eigenvalues, and return the ratio of their extremes."""
        d = len(self._origin)
        value, gradient = self.objective(np.zeros(d))
        step = _probing_step(value)

        def hessian_times(columns: Any) -> Any:
            return np.transpose([self.objective(step * v)[1] - gradient for v in columns.T]) / step

        basis = np.eye(d, min(d, _MOST_DIRECTIONS))
        if d > _MOST_DIRECTIONS:
            random = np.random.default_rng(0).normal(size=basis.shape) / np.sqrt(d)
            basis = np.linalg.qr(hessian_times(random))[0]
        hessian = basis.T @ hessian_times(basis)
        if not (np.isfinite(hessian).all() and hessian.any()):
            return 1.0
        curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
        curvatures = np.maximum(np.abs(curvatures), np.abs(curvatures).max() / _CONDITION_A_ROUND)
        # The directions outside the basis are taken to be as flat as the flattest one within it.
        self._scales = self._scales / np.sqrt(curvatures.min())
        self._stretches.append((basis @ directions, np.sqrt(curvatures.min() / curvatures)))
        return float(curvatures.max() / curvatures.min())


def _round_off(training: Any, ridge: float, w: Any) -> float:
    """Return the least fall in the loss that is real. Terms that cancel make it noisy near w."""
    last_digits = 1e-15 * np.random.default_rng(0).normal(size=(2 * _PROBES, len(w)))
    values = [training.loss(v) + ridge * (v @ v) / 2 for v in w * (1 + last_digits)]
    noise = 1e-9 * abs(values[0]) + 4 * np.ptp(values)
    return float(noise + 1e-26 * abs(training.loss(training.start)))


def _improved(training: Any, ridge: float, w: Any) -> Any:
    """Solve again from w in well-scaled coordinates, and return the result if it is clearly lower.

    Where the features' scales differ widely, or they share a large factor, the gradient can be tiny
    far from the minimum.
    """
    from scipy.optimize import minimize

    coordinates, value = _Coordinates(training, ridge, w), _objective(training, ridge, w)[0]
    limits = {"ftol": 0, "gtol": 0, "maxiter": 500}
    how: Any = {"jac": True, "method": "L-BFGS-B", "options": limits}
    again = minimize(coordinates.objective, np.zeros(len(w)), **how)
    is_lower = value - again.fun > _round_off(training, ridge, w)
    return coordinates.point(again.x) if is_lower else None


def _unconstrained(training: Any, ridge: float) -> tuple[Any, bool]:
    """Return the minimiser with no ball, and whether solving again finds nothing lower."""
    w = _by_lbfgs(training, ridge)
    for _ in range(_RESTARTS):
        if not _is_stationary(training, ridge, w, np.inf):
            break
        if (better := _improved(training, ridge, w)) is None:
            return w, True
        w = better
    return w, False


def _on_the_ball(training: Any, ridge: float) -> tuple[Any, bool]:
    """Find the further ridge at which a convex minimiser has the ball's radius as its norm.

    The second result says whether the duality gap shows it to be the minimiser over the ball.
    """
    from scipy.optimize import brentq

    radius, within, beyond = training.radius, {}, {}

    def excess_norm(log_more: float) -> float:
        w, lowest = _unconstrained(training, ridge + np.exp(log_more))
        if (excess := float(np.linalg.norm(w) - radius)) <= 0:
            within[np.exp(log_more)] = w, lowest
        else:
            beyond[np.exp(log_more)] = w
        return excess

    # The search is by logarithms, as large features put that ridge far below this bound on it.
    most = np.log(2 * np.linalg.norm(training.gradient(0 * training.start)) / radius)
    if not (np.isfinite(most) and excess_norm(most) < 0):  # 0 is a minimiser, if the loss is convex
        return 0 * training.start, True
    if excess_norm(least := most - _LOG_RANGE_OF_RIDGES) > 0:
        brentq(excess_norm, least, most, disp=False)
    # Projecting onto the ball from just outside would undo the fit of a large feature.
    w, lowest = within[more := min(within)]
    value, start_value = (_objective(training, ridge, v)[0] for v in (w, 0 * w))
    dual = value - more * (radius**2 - w @ w) / 2
    if beyond:
        # A solve finds w to only half its digits, so the last two may be some way to either side.
        outer = beyond[max(beyond)]
        inside, outside = np.linalg.norm(w), np.linalg.norm(outer)
        between = w + (radius - inside) / (outside - inside) * (outer - w)  # within, by convexity
        if (lower := _objective(training, ridge, between)[0]) < value:
            w, value = between, lower
    return w, lowest and bool(value - dual <= _TOLERANCE * abs(value) + 1e-16 * abs(start_value))


def _is_stationary(training: Any, ridge: float, w: Any, radius: float) -> bool:
    start = training.start
    left, at_start = (_residual(training, ridge, v, radius) for v in (w, start))
    if left > _TOLERANCE * at_start + 1e-12 * abs(training.loss(w)):
        return False
    # If the loss still falls twice as far out, its infimum is not attained, as on separable data.
    return bool(ridge or radius < np.inf or training.gradient(2 * w - start) @ (w - start) >= 0)


def _residual(training: Any, ridge: float, w: Any, radius: float) -> float:
    """Return the norm of the gradient, less any part that pushes out of the ball."""
    grad = training.gradient(w) + ridge * w
    if np.linalg.norm(w) > radius * (1 - 1e-6):
        grad = grad - min(0, grad @ w) * w / (w @ w)
    return float(np.linalg.norm(grad))


def _ridge_is_resolved(training: Any, ridge: float, w: Any) -> bool:
    """Test a ridge, as one that is lost in the solver's error has not chosen among minimisers."""
    size = max(np.linalg.norm(w), np.linalg.norm(training.start))
    return bool(not ridge or _residual(training, ridge, w, training.radius) <= ridge * size / 100)


def solve(training: Any, h: scolab.Point) -> tuple[Any, bool]:
    own, radius = training.ridge_minimiser(h.ridge), training.radius
    if own is not None and np.linalg.norm(own) <= radius * (1 + 1e-12):
        return own, True
    w, lowest = _unconstrained(training, h.ridge)
    if np.linalg.norm(w) > radius:
        w, lowest = _on_the_ball(training, h.ridge)
    stationary = _is_stationary(training, h.ridge, w, radius)
    return w, lowest and stationary and _ridge_is_resolved(training, h.ridge, w)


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
