"""Solve a program on a few of its inequalities, and add those that the solution breaks.

A worst case on T steps has about nT² inequalities, of which some 4T are usually tight.
"""

import numpy as np

from ..means import Array
from .program import Program
from .solver import Solution, solve

TOLERANCE = 1e-8
_MOST_ROWS = 5000  # whose matrices take about a gigabyte
_FEWEST_ADDED = 100


@np.errstate(all="ignore")
def solve_lazily(
    program: Program, tolerance: float = TOLERANCE, earlier: Array | None = None
) -> Solution:
    """Return a solution whose `accuracy` also counts any inequality that is still broken.

    `earlier` has the multipliers of a similar program, whose inequalities are then tried first.
    """
    whole = program.semidefinite
    is_kept = np.array([row.is_likely for row in program.inequalities])
    if earlier is not None:
        is_kept |= earlier > 0
    while True:
        rows = np.flatnonzero(is_kept)
        found = solve(whole.with_only(rows), tolerance)
        slacks = whole.forward(found.grams) + whole.values @ found.values + whole.constants
        shortfalls = -slacks / whole.sizes
        broken = np.flatnonzero(shortfalls > max(tolerance / 1000, shortfalls[rows].max()))
        if not (len(broken) and np.isfinite(found.dual) and len(rows) < _MOST_ROWS):
            break
        count = min(max(len(rows) // 2, _FEWEST_ADDED), _MOST_ROWS - len(rows))
        is_kept[broken[np.argsort(-shortfalls[broken])[:count]]] = True
    multipliers = np.zeros(len(is_kept))
    multipliers[rows] = found.multipliers
    # One that is still broken is charged at the largest price of any that was kept.
    cost = (multipliers * whole.sizes).max() * shortfalls[broken].sum()
    return found._replace(multipliers=multipliers, accuracy=found.accuracy + float(cost))
