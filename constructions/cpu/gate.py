"""The reduced form of `gate`: projected GD and ERM on the groups of a pattern."""

import math
from functools import partial

import numpy as np

from ..core.definition import Pause, Point, Vector
from ..core.reduced import ReducedRun
from ..maths.gate_groups import RADIUS, Gates, gates_of, scores, shortest_minimiser
from ..maths.lattice_groups import Pattern
from .compiler import Compiled, jitable
from .kernel import Keys
from .patterns import Windows, on_each_trial, outputs_of

_ROUNDOFF, _MOST_SWEEPS = 2e-15, 10**7
_SAFE_STEP, _MOST_STEPS = 0.5, 10**8  # the loss is 2-smooth


@jitable
def _minimise_along(gates: Gates, c: int, wanted: float, x: Vector, lifts: Vector) -> None:
    """Move one coordinate of x to its best place, by Newton's method.

    The gates only push it down, and the derivative is convex, so from above the steps never
    overshoot.
    """
    move = min(max(wanted, 0.0), gates.tops[c]) - x[c]
    for _ in range(len(lifts) + 2):  # a step ends at the minimum, or leaves a gate behind
        x[c] += move
        slope, curvature = x[c] - wanted, 1.0
        for row in range(len(lifts)):
            lifts[row] += gates.slopes[row, c] * move
            if lifts[row] > 0:
                slope += gates.slopes[row, c] * lifts[row]
                curvature += np.square(gates.slopes[row, c])
        move = max(-slope / curvature, -x[c])
        if move > -_ROUNDOFF * x[c] or move >= 0:
            return


@jitable
def _project(gates: Gates, w: Vector, x: Vector, lifts: Vector) -> None:
    """Move `x` to that of the polyhedron's nearest point, and say how far that `lifts` each V.

    No V is negative, so given x each one just rises to its gate, and what is left is smooth in x.
    So the point is the nearest once no single coordinate can improve it.
    """
    classes, size = len(x), 1.0
    for row in range(len(lifts)):
        lifts[row], size = gates.offsets[row] - w[classes + row], max(size, -gates.offsets[row])
        for c in range(classes):
            lifts[row] += gates.slopes[row, c] * x[c]
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for c in range(classes):
            before = x[c]
            _minimise_along(gates, c, w[c], x, lifts)
            change = max(change, abs(x[c] - before))
        if classes == 1 or change <= _ROUNDOFF * size:
            for row in range(len(lifts)):
                lifts[row] = max(lifts[row], 0.0)
            return
    raise ArithmeticError("the projection on gate's polyhedron did not converge")


def _squared_distance(gates: Gates, w: Vector) -> float:
    x, lifts = np.zeros(len(gates.tops)), np.zeros(len(gates.offsets))
    _project(gates, w, x, lifts)
    return float(np.sum(np.square(x - w[: len(x)])) + np.sum(np.square(lifts)))


@jitable
def _step(gates: Gates, eta: float, w: Vector, x: Vector, lifts: Vector, pulls: Vector) -> None:
    """Move w down the training risk's gradient. The other vectors are room to work in."""
    _project(gates, w, x, lifts)
    for edge in range(len(pulls)):
        above = gates.rising[edge] * w[gates.upper[edge]]
        pulls[edge] = (
            eta * gates.shares[edge] * (above - gates.falling[edge] * w[gates.lower[edge]])
        )
    for c in range(len(x)):
        w[c] += eta * (gates.pulls[c] + x[c] - w[c])
    for row in range(len(lifts)):
        w[len(x) + row] += eta * lifts[row]
    for edge in range(len(pulls)):
        w[gates.upper[edge]] -= gates.rising[edge] * pulls[edge]
        w[gates.lower[edge]] += gates.falling[edge] * pulls[edge]


@jitable
def _keep_within(radius: float, w: Vector) -> None:
    square = 0.0
    for index in range(len(w)):
        square += np.square(w[index])
    if square > radius * radius:
        w *= radius / math.sqrt(square)


def _descend(gates: Gates, eta: float, steps: int, w: Vector, total: Vector) -> None:
    x, lifts, pulls = np.zeros(len(gates.tops)), np.zeros(len(gates.offsets)), 0 * gates.shares
    for _ in range(steps):
        for index in range(len(w)):
            total[index] += w[index]
        _step(gates, eta, w, x, lifts, pulls)
        _keep_within(RADIUS, w)


def _accelerate(gates: Gates, ridge: float, radius: float, tolerance: float, w: Vector) -> Vector:
    """Run Nesterov's method, with restarts, until a proximal step leaves its point in place."""
    x, lifts, pulls = np.zeros(len(gates.tops)), np.zeros(len(gates.offsets)), 0 * gates.shares
    ahead, age = w.copy(), 0
    for _ in range(_MOST_STEPS):
        moved = ahead.copy()
        _step(gates, _SAFE_STEP, moved, x, lifts, pulls)
        moved /= 1 + _SAFE_STEP * ridge
        _keep_within(radius, moved)
        if np.abs(moved - ahead).max() <= tolerance:
            return moved
        age = age + 1 if np.dot(moved - ahead, moved - w) > 0 else 0
        ahead, w = np.maximum(moved + age / (age + 3) * (moved - w), 0.0), moved
    raise ArithmeticError("ERM on gate did not converge")


_compiled_descend = Compiled(_descend, "gate_descend")
_compiled_accelerate = Compiled(_accelerate, "gate_accelerate")
squared_distance = Compiled(_squared_distance, "gate_squared_distance")


def ridge_minimiser(pattern: Pattern, ridge: float, radius: float, p: Point) -> Vector:
    """Minimise the training risk with a ridge, over the ball of this radius."""
    gates = gates_of(pattern, p.n, p.k)
    tolerance = _ROUNDOFF * p.k  # as a gate magnifies the round-off in x by k
    start = shortest_minimiser(gates, p)
    return np.asarray(_compiled_accelerate(gates, float(ridge), radius, tolerance, start))


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    def scored(pattern: Pattern, windows: Windows) -> Vector:
        gates = gates_of(pattern, run.p.n, run.p.k)
        if run.algorithm == "erm":
            outputs = [ridge_minimiser(pattern, run.h.ridge, RADIUS, run.p)]
        else:
            descend = partial(_compiled_descend, gates, run.p.eta)
            outputs = outputs_of(descend, np.zeros(len(gates.levels)), windows, pause)
        return np.array([scores(gates, w, squared_distance(gates, w), run.p) for w in outputs])

    return on_each_trial(__name__, run, data_keys, scored)
