"""GD on a quadratic, at a cost that does not depend on the number of steps.

Along an eigenvector of the Hessian with eigenvalue λ, each step multiplies the distance to the
stationary point by 1 − ηλ. A `rate` here is ηλ.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..core.definition import Cost, Vector

_SERIES_UP_TO, _TERMS = 0.1, 12


class Solvable(Protocol):
    def risks(self, eta: float, stops: list[int], last: bool) -> Vector:
        """Return GD's excess risk, training risk and ‖w − w*‖², a row for each number of steps."""


class Reduced(NamedTuple):
    """A realizable problem on few coordinates, centred on its minimiser. The first axis runs over
    blocks that do not interact."""

    training: Vector  # B, where the training risk is ‖Bw‖²/2
    population: Vector  # the same, for the population risk
    start: Vector

    def risks(self, eta: float, stops: list[int], last: bool) -> Vector:
        w = reduced_outputs(self, eta, stops, last)
        risk, training, square = (
            np.sum(each**2, axis=(0, 1)) for each in (self.population @ w, self.training @ w, w)
        )
        return np.transpose([risk / 2, training / 2, square])


def cost_of_blocks(blocks: int, size: int, outputs: int, drawn: int) -> Cost:
    """Return the cost of a `Reduced` of at most this size, for which `drawn` numbers are drawn."""
    work, memory = size**2 * (size + outputs + 100), 48 * size * (size + outputs)
    return Cost(blocks * work + drawn, blocks * memory + 32 * drawn)


class Dense(NamedTuple):
    """A quadratic given by its full Hessian and its gradient at a centre."""

    hessian: Vector
    slope: Vector  # the gradient at the centre
    terms: float  # the magnitude of the terms summed in `slope`, which sets its round-off


def _decayed(rates: Vector, steps: int) -> Vector:
    """Return 1 − (1 − rate)^T, to full precision even at a small rate."""
    gentle = -np.expm1(steps * np.log1p(-np.minimum(rates, 0.5)))
    return np.where(rates < 0.5, gentle, 1 - (1 - rates) ** steps)


def kept(rates: Vector, steps: int, last: bool) -> Vector:
    """Return the fraction of the start that remains in the last or the average iterate."""
    if last:
        gentle = np.exp(steps * np.log1p(-np.minimum(rates, 0.5)))
        return np.where(rates < 0.5, gentle, (1 - rates) ** steps)
    return np.where(rates == 0, 1.0, _decayed(rates, steps) / (rates * steps))


def pushed(rates: Vector, steps: int, last: bool) -> Vector:
    """Return how many steps' worth of a constant gradient the output holds: (1 − kept)/rate."""
    if last:
        return steps * kept(rates, steps, False)
    term = np.full_like(rates, (steps - 1) / 2)
    series = term
    for k in range(2, _TERMS):
        term = -term * rates * (steps - k) / (k + 1)
        series = series + term
    direct = (1 - kept(rates, steps, False)) / rates
    return np.where(np.abs(rates * steps) < _SERIES_UP_TO, series, direct)


def reduced_outputs(problem: Reduced, eta: float, stops: list[int], last: bool) -> Vector:
    """Return GD's outputs, indexed by block, coordinate and number of steps.

    The eigenvalues of BᵀB are taken as the squares of B's singular values. Their error is then
    near 1e-32 at 0, where that of the Hessian's own would be 1e-16, and would show by T = 1e12.
    """
    _, singular, axes = np.linalg.svd(problem.training, full_matrices=False)
    along, back = axes @ problem.start[..., None], axes.swapaxes(1, 2)
    shares = np.stack([kept(eta * singular**2, steps, last) for steps in stops], axis=2)
    square = axes.shape[1] == axes.shape[2]
    unmoved = 0.0 if square else problem.start[..., None] - back @ along
    return np.asarray(back @ (shares * along) + unmoved)


def _times(factors: Vector, parts: Vector) -> Vector:
    """Multiply with inf·0 = 0: an unstable direction stays at rest if nothing starts along it."""
    return np.where(parts == 0, 0.0, factors * parts)


def dense_outputs(
    problem: Dense, offset: Vector, eta: float
) -> Callable[[list[int], bool], Vector]:
    """Return a function from (numbers of steps, whether the last iterate) to GD's outputs.

    GD starts at `offset` from the centre. Values within round-off of 0 are set to 0, since T would
    otherwise amplify their error.
    """
    values, axes = np.linalg.eigh(problem.hessian)
    noise = 8 * np.finfo(float).eps * np.sqrt(len(values))
    flat = np.abs(values) <= noise * np.abs(values).max()
    rates, start, push = eta * np.where(flat, 0, values), offset @ axes, problem.slope @ axes
    push[flat & (np.abs(push) <= 1e3 * noise * problem.terms)] = 0

    def outputs(stops: list[int], last: bool) -> Vector:
        along = [
            _times(kept(rates, k, last), start) - eta * _times(pushed(rates, k, last), push)
            for k in stops
        ]
        return np.asarray(along @ axes.T)

    return outputs
