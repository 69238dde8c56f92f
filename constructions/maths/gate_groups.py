"""`gate` on lattice's groups of subsets: its reduced problem, and its population minimiser.

A vector here has the norm of x on each class of values, then those of y on each group of k values,
and then those of y′ on each group of k + 1. docs/bounded.md derives this.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Point, Samples, Vector
from .lattice_groups import Pattern, held_by_groups, log_sizes, pattern_of, whole_vector

RADIUS = 2.0


class Gates(NamedTuple):
    """The polyhedron is 0 ≤ X ≤ tops, V ≥ 0 and V ≥ offsets + slopes·X.

    An edge has the residual rising·w[upper] − falling·w[lower].
    """

    tops: Vector
    offsets: Vector
    slopes: Vector
    pulls: Vector  # the training risk has the term −pulls·X
    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    falling: Vector
    rising: Vector
    shares: Vector  # of the training set, for each edge
    held: NDArray[np.int64]  # by the group at each coordinate, of each class of values
    log_sizes: Vector  # of those groups
    levels: NDArray[np.int64]  # 0 for x, 1 for y and 2 for y′


def angle(n: int, k: int) -> tuple[float, float]:
    """Return cos θ and sin θ."""
    return math.sqrt((n - k) / (n + 1)), math.sqrt((k + 1) / (n + 1))


def _of_size(pattern: Pattern, size: int) -> list[tuple[int, ...]]:
    """List the ways to take this many values from the classes."""
    (_, values), *others = pattern
    if not others:
        return [(size,)] * (size <= values)
    least = max(size - sum(count for _, count in others), 0)
    taken = range(least, min(values, size) + 1)
    return [(j, *rest) for j in taken for rest in _of_size(tuple(others), size - j)]


@lru_cache(maxsize=32)
def gates_of(pattern: Pattern, n: int, k: int) -> Gates:
    (times, counts), classes = np.array(pattern).T, len(pattern)
    small, large = (_of_size(pattern, size) for size in (k, k + 1))
    places = {held: classes + index for index, held in enumerate([*small, *large])}
    (cos, sin), edges = angle(n, k), []
    for held in small:
        for c in (c for c in range(classes) if held[c] < counts[c]):
            ends = places[held], places[(*held[:c], held[c] + 1, *held[c + 1 :])]
            weights = sin * math.sqrt(counts[c] - held[c]), cos * math.sqrt(held[c] + 1)
            edges.append((*ends, *weights, times[c] / n))
    lower, upper, falling, rising, shares = np.reshape(edges, (-1, 5)).T.copy()
    table = np.vstack([np.eye(classes, dtype=np.int64), *places])
    sizes, levels = (
        log_sizes(pattern, table),
        np.repeat([0, 1, 2], [classes, len(small), len(large)]),
    )
    heights = np.exp((sizes[levels == 1] - log_sizes(((1, n),), np.array([[k]]))) / 2)
    return Gates(
        np.sqrt(counts / n),
        heights * (1 - k),
        heights[:, None] * table[levels == 1] * np.sqrt(n / counts),
        times * np.sqrt(counts) / n,
        lower.astype(np.int64),
        upper.astype(np.int64),
        falling,
        rising,
        shares,
        table,
        sizes,
        levels,
    )


def shortest_minimiser(gates: Gates, p: Point) -> Vector:
    """Return the shortest minimiser of the training risk with no ball: every gate is just open."""
    cos, sin = angle(p.n, p.k)
    of_a_full_sample = log_sizes(((1, p.n),), np.array([[p.k]]))
    sizes, levels = (each[gates.levels > 0] for each in (gates.log_sizes, gates.levels))
    sets = np.exp((sizes - of_a_full_sample) / 2) * (sin / cos) ** (levels - 1)
    return np.concatenate([gates.tops + gates.pulls, sets])


def on_every_set(data: Samples, w: Vector, p: Point) -> Vector:
    """Spread each group's norm over its sets, in the order of gate's vector."""
    pattern, parts = pattern_of(data), []
    gates = gates_of(pattern, p.n, p.k)
    for level, size in enumerate((1, p.k, p.k + 1)):
        own = gates.levels == level
        norms = dict(zip(map(tuple, gates.held[own]), w[own], strict=True))
        every = np.array([norms.get(tuple(held), 0) for held in held_by_groups(pattern, size)])
        parts.append(whole_vector(np.asarray(data), every, p.m, size)[-math.comb(p.m, size) :])
    return np.concatenate(parts)


@lru_cache(maxsize=256)
def population_minimum(n: int, m: int, k: int) -> tuple[Vector, float]:
    """Return the norms of x, y and y′ at the minimiser, which is symmetric, and its risk."""
    from scipy.optimize import minimize

    if RADIUS * math.sqrt(n / m) <= 1 - 1 / k:  # no gate opens, however x fills the ball
        return np.array([RADIUS, 0, 0]), -RADIUS / math.sqrt(m)
    (cos, sin), root, top = angle(n, k), math.sqrt(m), math.sqrt(m / n)
    # The gate is V ≥ height·(1 − k + k·X/top). Its inverse cannot overflow.
    inverse_height = math.exp(sum(math.log((n - j) / (m - j)) for j in range(k)) / 2)
    # The unknowns are the nearest point of P, y′, and the offsets from P, in units that keep the
    # terms of √m times the risk of like size.
    point = np.hstack([np.eye(3), np.eye(3, 2) / math.sqrt(root)])
    residual = (
        np.array([0, -sin * math.sqrt(m - k), cos * math.sqrt(k + 1)]) @ point / math.sqrt(root)
    )
    curvature = np.outer(residual, residual) + np.diag([0, 0, 0, 1, 1])
    normal = np.array([-1, inverse_height * top / k, 0, 0, 0])
    solve: Any = minimize  # whose stubs do not describe these constraints
    found = solve(
        lambda v: (v @ curvature @ v / 2 - point[0] @ v, curvature @ v - point[0]),
        np.zeros(5),
        jac=True,
        method="SLSQP",
        bounds=[(0, top), (0, None), *[(None, None)] * 3],
        constraints=[
            {
                "type": "ineq",
                "fun": lambda v: normal @ v + top * (1 - 1 / k),
                "jac": lambda v: normal,
            },
            {
                "type": "ineq",
                "fun": lambda v: RADIUS**2 - np.sum((point @ v) ** 2),
                "jac": lambda v: -2 * v @ point.T @ point,
            },
        ],
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    best = point @ found.x
    return best / max(1, np.linalg.norm(best) / RADIUS), float(found.fun / root)


def scores(gates: Gates, w: Vector, squared_distance: float, p: Point) -> Vector:
    """Return the two risks above the minimum, and the squared distance from the minimiser.

    `squared_distance` is that from the polyhedron.
    """
    best, least = population_minimum(p.n, p.m, p.k)
    x, counts = w[gates.levels == 0], np.round(gates.tops**2 * p.n)
    squares = (gates.rising * w[gates.upper] - gates.falling * w[gates.lower]) ** 2
    fresh = (p.m - counts.sum()) * angle(p.n, p.k)[1] ** 2 * np.sum(w[gates.levels == 1] ** 2)
    risk = (-np.sqrt(counts) @ x + (fresh + squares.sum()) / 2) / p.m
    training = -gates.pulls @ x + gates.shares @ squares / 2
    of_everyone = log_sizes(((1, p.m),), np.array([[1], [p.k], [p.k + 1]]))[gates.levels]
    along = w @ (best[gates.levels] * np.exp((gates.log_sizes - of_everyone) / 2))
    risks = (each + squared_distance / 2 - least for each in (risk, training))
    return np.array([*risks, max(w @ w - 2 * along + best @ best, 0)])
