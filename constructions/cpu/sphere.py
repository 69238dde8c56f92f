"""GD and SGD on a homogeneous model, with the weights kept as w = exp(log_scale)·u.

‖u‖ stays near 1, so nothing underflows however far ‖w‖ falls. A model reports how its move
changed ‖u‖², which spares a step the two passes over the weights that normalising would take.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Point, Vector
from ..core.sphere import PERCEPTRON, MarginLoss, slope_at
from .compiler import Compiled, inlined, summing
from .simd import borrowed

# The fields of a trial's state. SQUARE is ‖u‖², BEFORE is log‖w‖ before the last step, and RHO is
# the ratio ρ of Corollary 1.
LOG_SCALE, SQUARE, BEFORE, LEAST_RHO, LARGEST_RHO = range(5)
_STEPS_BETWEEN_EXACT_NORMS = 256
_NEGLIGIBLE = 1e-100  # smaller weights become 0, before they reach the slow denormal numbers


class Steps(NamedTuple):
    first: int  # counted from 0
    etas: Vector
    effective: bool  # whether `etas` holds the effective steps η·‖w‖^(H−2), and not η
    sizes: NDArray[np.int64]  # the batch sizes; empty under GD
    picks: NDArray[np.uint32]  # the sample indices, a row for each trial
    degree: float
    loss: MarginLoss


@inlined
def power(base: float, exponent: float) -> float:
    if exponent == 0 or exponent == 1:
        return base if exponent else 1.0
    return math.sqrt(base) if exponent == 0.5 else math.pow(base, exponent)


@summing
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for index in range(len(a)):
        total += a[index] * b[index]
    return total


@inlined
def _normalise(u: Vector) -> float:
    norm = math.sqrt(dot(u, u))
    for index in range(len(u)):
        u[index] = 0.0 if abs(u[index]) < _NEGLIGIBLE * norm else u[index] / norm
    return math.log(norm)


@dataclass(frozen=True, kw_only=True)
class SphereKernel:
    allocate: Callable[[Point], Any]
    # (model, u, x, ‖u‖²) -> the output, which times the label is the margin
    forward: Callable[[Any, Vector, Vector, float], float]
    # (model, u, target, x, ‖u‖², factor) adds factor times the gradient of the output just computed
    # to `target`. If `target` is u itself, the result is the change in ‖u‖².
    backward: Callable[[Any, Vector, Vector, Vector, float, float], float]

    @cached_property
    def advance(self) -> Compiled:
        """The compiled loop. A trial has a row of `units`, `states` and `y`, and a matrix of x."""
        forward, backward = self.forward, self.backward

        def advance(
            model: Any, units: Vector, states: Vector, x: Vector, y: Vector, steps: Steps
        ) -> None:
            moves = np.zeros(units.shape[1])
            model, units, x, y, steps, buffer = borrowed((model, units, x, y, steps, moves))
            loss, degree, full_batch = steps.loss, steps.degree, len(steps.sizes) == 0
            margin_degree = degree / loss.power
            for trial in range(len(units)):
                u, state, picks, done = units[trial], states[trial], steps.picks[trial], 0
                log_scale, square, stale = state[LOG_SCALE], state[SQUARE], True
                to_effective = to_margin = 1.0
                for t in range(len(steps.etas)):
                    if stale:
                        to_effective = math.exp((degree - 2) * log_scale)
                        to_margin, stale = math.exp(margin_degree * log_scale), False
                    if t == len(steps.etas) - 1:
                        state[BEFORE] = log_scale + math.log(square) / 2
                    size, growth = y.shape[1] if full_batch else steps.sizes[t], 0.0
                    for each in range(size):
                        index = each if full_batch else np.int64(picks[done + each])
                        margin = y[trial, index] * forward(model, u, x[trial, index], square)
                        if loss.kind == PERCEPTRON:
                            if margin >= 0:
                                continue
                            derivative, rho = slope_at(loss, margin), 1.0
                            if loss.power != 1:
                                norm = to_margin * power(square, margin_degree / 2)
                                rho = power(norm, loss.power - 1)
                        else:
                            derivative = slope_at(loss, to_margin * margin)
                            rho = derivative / slope_at(
                                loss, margin / power(square, margin_degree / 2)
                            )
                        if abs(rho) < math.inf:
                            state[LEAST_RHO] = min(state[LEAST_RHO], abs(rho))
                            state[LARGEST_RHO] = max(state[LARGEST_RHO], abs(rho))
                        if derivative == 0:
                            continue
                        rate = (
                            1 / power(square, degree / 2 - 1) if steps.effective else to_effective
                        )
                        factor = -steps.etas[t] * rate * derivative * y[trial, index] / size
                        target = u if size == 1 else buffer
                        growth = backward(model, u, target, x[trial, index], square, factor)
                    done += size
                    square += growth
                    if size > 1:
                        for j in range(len(u)):
                            u[j], buffer[j] = u[j] + buffer[j], 0.0
                        square = dot(u, u)
                    due = (steps.first + t + 1) % _STEPS_BETWEEN_EXACT_NORMS == 0
                    if due or not 0.25 < square < 4:
                        log_scale, square, stale = log_scale + _normalise(u), 1.0, True
                        if not abs(log_scale) < math.inf:
                            u[:] = state[BEFORE] = log_scale = math.nan
                            break
                state[LOG_SCALE], state[SQUARE] = log_scale, square
            moves[:] = 0.0  # keeps the borrowed buffer alive until here

        return Compiled(advance, f"{forward.__module__.rpartition('.')[2]}_on_the_sphere")
