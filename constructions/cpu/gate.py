"""The reduced form of `gate`: projected GD on the groups of a pattern."""

import math
from functools import partial

import numpy as np

from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from ..maths.gate_groups import RADIUS, Gates, gates_of, scores
from ..maths.lattice_groups import Pattern
from .compiler import Compiled, jitable
from .kernel import Keys
from .patterns import Windows, on_each_trial, outputs_of

_ROUNDOFF, _MOST_SWEEPS = 2e-15, 10**7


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


def _descend(gates: Gates, eta: float, steps: int, w: Vector, total: Vector) -> None:
    x, lifts, pulls = np.zeros(len(gates.tops)), np.zeros(len(gates.offsets)), 0 * gates.shares
    for _ in range(steps):
        _project(gates, w, x, lifts)
        for edge in range(len(pulls)):
            above = gates.rising[edge] * w[gates.upper[edge]]
            pulls[edge] = (
                eta * gates.shares[edge] * (above - gates.falling[edge] * w[gates.lower[edge]])
            )
        for index in range(len(w)):
            total[index] += w[index]
        for c in range(len(x)):
            w[c] += eta * (gates.pulls[c] + x[c] - w[c])
        for row in range(len(lifts)):
            w[len(x) + row] += eta * lifts[row]
        for edge in range(len(pulls)):
            w[gates.upper[edge]] -= gates.rising[edge] * pulls[edge]
            w[gates.lower[edge]] += gates.falling[edge] * pulls[edge]
        square = 0.0
        for index in range(len(w)):
            square += np.square(w[index])
        if square > RADIUS**2:
            w *= RADIUS / math.sqrt(square)


_compiled_descend = Compiled(_descend, "gate_descend")
squared_distance = Compiled(_squared_distance, "gate_squared_distance")


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    def scored(pattern: Pattern, windows: Windows) -> Vector:
        gates = gates_of(pattern, run.p.n, run.p.k)
        descend, start = partial(_compiled_descend, gates, run.p.eta), np.zeros(len(gates.levels))
        outputs = outputs_of(descend, start, windows, pause)
        return np.array([scores(gates, w, squared_distance(gates, w), run.p) for w in outputs])

    return on_each_trial(__name__, run, data_keys, scored)
