"""Find the step size, or the whole schedule, whose worst case is least."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from ..means import Array
from .decomposition import Whole
from .lazy import solve_lazily
from .program import Program
from .question import Question
from .solver import Solution

Asked: TypeAlias = Callable[[Array], Question]  # from the step sizes
_SCANNED, _MOST_ITERATIONS = 9, 60
_TOLERANCE, _NUDGE = 1e-7, 1e-6


class _WorstCase:
    """The logarithm of a program's value, as a function of the step sizes."""

    def __init__(self, asked: Asked, kept: Whole) -> None:
        self._asked, self._kept = asked, kept
        self._last: tuple[Array, Program, Solution] | None = None
        self.least, self.best = math.inf, np.zeros(0)

    def _solved(self, steps: Array) -> tuple[Program, Solution]:
        if self._last is None or not np.array_equal(self._last[0], steps):
            program, earlier = Program(self._asked(steps), self._kept), None
            if self._last and len(self._last[1].inequalities) == len(program.inequalities):
                earlier = self._last[2].multipliers
            self._last = steps.copy(), program, solve_lazily(program, _TOLERANCE, earlier)
        return self._last[1:]

    def __call__(self, steps: Array) -> float:
        solution = self._solved(steps)[1]
        value = math.log(solution.dual) if solution.accuracy < solution.dual else 700.0
        if value < self.least or not len(self.best):
            self.least, self.best = value, steps.copy()
        return value

    def gradient(self, steps: Array) -> Array:
        """By the envelope theorem it is the Lagrangian's, with the solution held fixed."""
        program, solution = self._solved(steps)
        weights = program.semidefinite.mixing.T @ solution.multipliers

        def lagrangian(nudged: Array) -> float:
            vectors = program.coordinates(self._asked(nudged))
            return float(
                weights @ replace(program.semidefinite.products, vectors=vectors)(solution.grams)
            )

        base, nudges = lagrangian(steps), _NUDGE * np.diag(steps)
        slopes = [(lagrangian(steps + nudge) - base) / nudge.sum() for nudge in nudges]
        return np.asarray(np.nan_to_num(np.array(slopes) / solution.dual))


def best_step(asked: Asked, kept: Whole, low: float, high: float) -> float:
    """Scan the range evenly in the logarithm, and refine about the least value."""
    worst_case, scanned = _WorstCase(asked, kept), np.geomspace(low, high, _SCANNED)
    lowest = int(np.argmin([worst_case(np.array([eta])) for eta in scanned]))
    ends = scanned[max(lowest - 1, 0)], scanned[min(lowest + 1, _SCANNED - 1)]
    minimize_scalar(
        lambda eta: worst_case(np.array([eta])), bounds=ends, options={"xatol": 1e-5 * ends[0]}
    )
    return float(worst_case.best[0])


def _joined_schedule(count: int) -> Array:
    """Return the best known steps for GD's last iterate on a 1-smooth function.

    Two shorter schedules are joined by one long step, in the best of all ways, as in Grimmer, Shu
    and Wang's composition of schedules and Zhang and Jiang's concatenation.
    """
    inner: list[tuple[float, list[float]]] = [(1.0, [])]  # each length's rate and steps
    final = inner.copy()
    for _ in range(count):
        inner_ways, final_ways = [], []
        for (a, first), (b, second), (c, last) in zip(inner, inner[::-1], final[::-1], strict=True):
            root = math.sqrt(a * a + 6 * a * b + b * b)
            step = 1 + (root - a - b) / (2 * a * b)
            inner_ways.append((2 * a * b / (a + b + root), [*first, step, *second]))
            root = math.sqrt(a * a + 8 * a * c)
            step = 1 + (root - a) / (4 * a * c)
            final_ways.append((2 * a * c / (a + 4 * c + root), [*first, step, *last]))
        inner.append(min(inner_ways))
        final.append(min(final_ways))
    return np.array(final[-1][1])


def best_schedule(
    asked: Asked, kept: Whole, low: float, high: float, count: int, *more_starts: Array
) -> Array:
    """Descend from the best constant step and from a few others. The result is a local minimum."""
    constant = best_step(lambda eta: asked(eta.repeat(count)), kept, low, high)
    worst_case = _WorstCase(asked, kept)
    starts = [np.full(count, constant), *more_starts]
    if not more_starts and (smoothness := asked(starts[0]).losses.smoothness) < math.inf:
        starts.append(_joined_schedule(count) / smoothness)

    def value(shares: Array) -> float:  # of the constant step, so that the unknowns are near 1
        return worst_case(np.clip(constant * shares, low, high))

    def gradient(shares: Array) -> Array:
        return constant * worst_case.gradient(np.clip(constant * shares, low, high))

    for start in starts:
        minimize(
            value,
            np.clip(start, low, high) / constant,
            jac=gradient,
            method="SLSQP",
            bounds=[(low / constant, high / constant)] * count,
            options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-6},
        )
    return worst_case.best
