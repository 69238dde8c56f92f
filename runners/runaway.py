"""Whether a run has diverged."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..constructions.definition import Vector
from .cells import AnyCell, Cell

_LARGEST_FINITE_RISK = 1e100  # its square, in the standard error, must still be a float
_BEYOND_ANY_SCALE = 1e15  # times τ², for a construction whose constants are not known
_MOMENTUM_OVERSHOOT = 100


def steps_beyond_stability(cell: Cell) -> bool:
    """A plain step is stable up to 2/L."""
    p, algorithm = cell.stated_at, cell.algorithm
    smoothness = cell.problem.stated("smoothness", cell.point)
    if smoothness is None:
        return False
    largest = p.eta
    if algorithm.schedule:
        largest = algorithm.etas(p, range(0, p.steps, -(-p.steps // 1024))).max()
    return bool(largest * smoothness > 2)


def _may_be_unstable(cell: Cell) -> bool:
    return steps_beyond_stability(cell) or cell.algorithm.momentum is not None


def runs_away(cell: Cell, risks: Vector) -> NDArray[np.bool_]:
    """On a realizable problem a stable step never moves away from the minimiser, so the risk
    stays under L·R²/2 for a start at distance R."""
    problem, p = cell.problem, cell.point
    ceiling = _LARGEST_FINITE_RISK
    if not cell.tuned:
        ceiling = min(ceiling, _BEYOND_ANY_SCALE * max(1.0, p.tau) ** 2)
    smoothness, distance = problem.stated("smoothness", p), problem.stated("start_distance", p)
    bounded = problem.construction.realizable and not (cell.algorithm.radius or problem.estimated)
    if bounded and smoothness and distance and _may_be_unstable(cell):
        overshoot = _MOMENTUM_OVERSHOOT if cell.algorithm.momentum else 1 + 1e-9
        ceiling = min(ceiling, overshoot * smoothness * distance**2 / 2)
    return ~(np.abs(risks) <= ceiling)


def last_iterate_twins(cell: AnyCell) -> list[Cell]:
    """An average can hide iterates that swing ever wider, so a doubtful piece is run again."""
    return [
        replace(piece, algorithm=replace(cell.algorithm, iterate="last", suffix=None), coupled=None)
        for piece in cell.pieces
        if cell.algorithm.iterate != "last" and _may_be_unstable(piece)
    ]
