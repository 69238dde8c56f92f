"""`root_lattice` on lattice's groups of subsets: its risks and its minimisers.

A vector here has the norm of each group, and begins with the empty set's fixed 1.
docs/bounded.md derives this.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Point, Vector
from .lattice_groups import (
    Groups,
    Pattern,
    angles,
    groups_of,
    held_by_groups,
    log_sizes,
    residual_matrix,
)

_MOST_REWEIGHTINGS, _LEAST_RESIDUAL = 20_000, 1e-12


@lru_cache(maxsize=256)
def population_minimum(n: int, m: int, levels: int) -> tuple[Vector, float]:
    """Return the minimiser's norm on each level, and its risk.

    It is symmetric in all m values, so every loss is the same norm of a bidiagonal residual. The
    ball's multiplier is a ridge, at which that least-squares solution has the norm 1.
    """
    from scipy.linalg import solve_banded
    from scipy.optimize import brentq

    (cos, sin), j = angles(n, levels), np.arange(levels)
    rising, falling = cos * np.sqrt((j + 1) / m), sin * np.sqrt((m - j) / m)

    def solved(log_ridge: float) -> Vector:
        beside = -falling[1:] * rising[1:]
        diagonal = rising**2 + np.append(falling[1:] ** 2, 0) + math.exp(log_ridge)
        bands = np.array([np.append(0, beside), diagonal, np.append(beside, 0)])
        return np.asarray(
            solve_banded((1, 1), bands, rising[0] * falling[0] * np.eye(1, levels)[0])
        )

    def beyond(log_ridge: float) -> float:
        return float(np.linalg.norm(solved(log_ridge)) - 1)

    # At the first of these ridges the solution is within the ball. Below the last, the risk would
    # fall by less than its round-off, however far the solution moved.
    ridges = np.arange(math.log(rising[0] * falling[0]), math.log(1e-13 * falling.max() ** 2), -1)
    outside = next((each for each in ridges if beyond(each) > 0), None)
    ridge = ridges[-1] if outside is None else brentq(beyond, outside, outside + 1, xtol=1e-14)
    a = np.append(1, solved(ridge))
    return a, float(np.linalg.norm(rising * a[1:] - falling * a[:-1]))


@dataclass(frozen=True, eq=False)
class Reduced:
    pattern: Pattern
    p: Point

    @cached_property
    def groups(self) -> Groups:
        return groups_of(self.pattern, self.p.n, self.p.m, self.p.levels)

    @cached_property
    def stops(self) -> NDArray[np.int64]:
        """Where the edges of each class of samples begin, and then their end."""
        changes = np.flatnonzero(np.diff(self.groups.shares)) + 1
        return np.array([0, *changes, len(self.groups.shares)], dtype=np.int64)

    @cached_property
    def weights(self) -> Vector:
        """What the norm of each class's residuals counts in the training risk."""
        return np.array([times * math.sqrt(values) / self.p.n for times, values in self.pattern])

    def _class_norms(self, a: Vector) -> Vector:
        squares = self.groups.residuals(a) ** 2
        return np.asarray(np.sqrt(np.add.reduceat(squares, self.stops[:-1])))

    def scores(self, a: Vector) -> Vector:
        """Return the two risks above the minimum, and the squared distance from the minimiser."""
        p, norms, counts = self.p, self._class_norms(a), np.array(self.pattern)[:, 1]
        best, least = population_minimum(p.n, p.m, p.levels)
        fresh = math.sqrt((p.m - counts.sum()) * (self.groups.exposure @ a**2))
        held = held_by_groups(self.pattern, p.levels)
        level = held.sum(axis=1)
        shares = log_sizes(self.pattern, held) - log_sizes(((1, p.m),), level[:, None])
        along = a @ (best[level] * np.exp(shares / 2))
        risks = (fresh + np.sqrt(counts) @ norms) / p.m, self.weights @ norms
        return np.array(
            [*(risk - least for risk in risks), max(a @ a - 2 * along + best @ best, 0)]
        )

    def minimiser(self, ridge: float) -> Vector:
        """Minimise the training risk with a ridge, by iteratively reweighted least squares.

        The one point with no residual lies in the ball, so the ball never binds.
        """
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        groups = self.groups
        if not ridge:
            return np.asarray(groups.limit / groups.limit[0])
        residuals, size = residual_matrix(groups), len(groups.limit)
        moving, fixed = residuals[:, 1:], residuals[:, [0]].toarray()[:, 0]
        a, lowest = np.eye(1, size)[0], np.inf
        for _ in range(_MOST_REWEIGHTINGS):
            norms = self._class_norms(a)
            # Each round lowers the objective, until round-off takes over.
            if (objective := self.weights @ norms + ridge * (a[1:] @ a[1:]) / 2) >= lowest:
                break
            by_class, lowest = self.weights / np.maximum(norms, _LEAST_RESIDUAL), objective
            weighted = moving.T @ sparse.diags_array(np.repeat(by_class, np.diff(self.stops)))
            matrix = (weighted @ moving + ridge * sparse.eye_array(size - 1)).tocsc()
            a = np.append(1, spsolve(matrix, -weighted @ fixed))
        return np.asarray(a)
