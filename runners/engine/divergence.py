"""Detect divergence from a run's risk. backends/growth.py detects it from the iterates."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...constructions.core.definition import Vector
from ..cells import Cell

_LARGEST_FINITE_RISK = 1e100  # its square, in the standard error, must still be a float


def _risk_within_reach(part: Cell) -> float:
    """Return L·R²/2 for a realizable problem that starts at distance R, and otherwise infinity."""
    problem = part.problem
    if problem.estimated or not problem.construction.realizable:
        return math.inf
    smoothness, distance = (problem.stated(k, part.point) for k in ("smoothness", "start_distance"))
    return (1 + 1e-9) * smoothness * distance**2 / 2 if smoothness and distance else math.inf


def _largest_stable_risk(cell: Cell) -> float:
    """Return the largest risk that a stable run can have, or infinity if none is known.

    On a realizable problem a stable step never moves away from the minimiser. Momentum may
    legitimately overshoot.
    """
    algorithm = cell.algorithm
    if algorithm.radius or algorithm.momentum or not cell.steps_beyond_stability:
        return math.inf
    return sum(map(_risk_within_reach, cell.parts))


def risk_is_beyond_reach(cell: Cell, outcomes: Vector) -> NDArray[np.bool_]:
    """Test whether each output's risk has overflowed, or exceeds that of any stable run."""
    return ~(np.abs(outcomes[..., 0]) <= min(_LARGEST_FINITE_RISK, _largest_stable_risk(cell)))


def last_iterate_twins(cell: Cell) -> list[Cell]:
    """Return last-iterate copies of possibly unstable pieces, as averaging can hide divergence."""
    last = replace(cell.algorithm, iterate="last", suffix=None)
    return [
        replace(piece, algorithm=last, coupled=None, metrics=())
        for piece in cell.parts
        if cell.algorithm.iterate != "last" and _largest_stable_risk(piece) < math.inf
    ]
