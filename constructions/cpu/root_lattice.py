"""The reduced form of `root_lattice`: projected subgradient steps on the groups of a pattern."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from ..maths.lattice_groups import Groups, Pattern
from ..maths.root_lattice_groups import Reduced
from .compiler import Compiled
from .kernel import Keys
from .patterns import NEGLIGIBLE, Windows, on_each_trial, outputs_of


def _runs_of(problem: Reduced) -> NDArray[np.int64]:
    """Cut the edges into runs along which both ends are consecutive, for vector registers.

    A row has the run's first edge, its length and its class of samples.
    """
    groups, stops = problem.groups, problem.stops
    jumps = np.flatnonzero((np.diff(groups.lower) != 1) | (np.diff(groups.upper) != 1)) + 1
    ends = np.union1d(jumps, stops)
    return np.column_stack(
        [ends[:-1], np.diff(ends), np.searchsorted(stops, ends[:-1], "right") - 1]
    )


def _descend(
    groups: Groups, runs: NDArray[np.int64], rates: Vector, steps: int, a: Vector, total: Vector
) -> None:
    residuals, squares, moving = np.empty(len(groups.lower)), np.empty(len(rates)), a[1:]
    for _ in range(steps):
        squares[:] = 0
        for run in range(len(runs)):
            first, length, kind = runs[run, 0], runs[run, 1], runs[run, 2]
            own, rising, falling = (
                residuals[first : first + length],
                groups.rising[first:],
                groups.falling[first:],
            )
            above, below = a[groups.upper[first] :], a[groups.lower[first] :]
            for k in range(length):
                residual = rising[k] * above[k] - falling[k] * below[k]
                own[k] = 0.0 if abs(residual) < NEGLIGIBLE else residual
            squares[kind] += np.dot(own, own)
        for group in range(len(a)):
            total[group] += a[group]
        for run in range(len(runs)):
            first, length, kind = runs[run, 0], runs[run, 1], runs[run, 2]
            own, rising, falling = residuals[first:], groups.rising[first:], groups.falling[first:]
            above, below = a[groups.upper[first] :], a[groups.lower[first] :]
            rate = rates[kind] / math.sqrt(squares[kind]) if squares[kind] else 0.0
            for k in range(length):
                above[k] -= rate * rising[k] * own[k]
            for k in range(length):
                below[k] += rate * falling[k] * own[k]
        a[0], square = 1.0, np.dot(moving, moving)
        if square > 1:
            moving /= math.sqrt(square)


_compiled_descend = Compiled(_descend, "root_lattice_descend")


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    def scored(pattern: Pattern, windows: Windows) -> Vector:
        problem = Reduced(pattern[::-1], run.p)  # the largest class last, for long runs
        if run.algorithm == "erm":
            return problem.scores(problem.minimiser(run.h.ridge))[None]
        rates, start = run.p.eta * problem.weights, np.eye(1, len(problem.groups.limit))[0]
        descend = partial(_compiled_descend, problem.groups, _runs_of(problem), rates)
        return np.array([*map(problem.scores, outputs_of(descend, start, windows, pause))])

    return on_each_trial(__name__, run, data_keys, scored)
