"""GD on `lattice`, reduced to the groups of subsets that move together.

A training set's *pattern* says that u_c distinct values occur c times each. Subsets of these values
that hold j_c of each class form a group, and GD acts on the groups' norms a_j alone.
docs/long-horizon.md derives this.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..core.definition import Point, Samples, Vector
from .quadratic import kept
from .subsets import count

Pattern: TypeAlias = tuple[tuple[int, int], ...]  # the pairs (c, u_c) with u_c > 0

_MOST_KRYLOV_STEPS, _KRYLOV_TOLERANCE = 400, 1e-13
_UNLIKELY, _MASS_LEFT_OUT, _MOST_PATTERNS = 1e-13, 1e-10, 400
_MOST_GROUPS_IN_A_SUM = 60_000  # a few tenths of a second


def angles(n: int, levels: int) -> tuple[Vector, Vector]:
    """Return cos θ_j and sin θ_j for j < K."""
    j = np.arange(levels)
    weights = np.ones(levels + 1)  # ψ², in a form that subtracts no nearly equal numbers
    weights[1:] = 1 / (np.sqrt(j + 1.0) + np.sqrt(j + 0.0)) / np.sqrt(levels)
    squares = (j + 1) / (n - j) * weights[1:] / weights[:-1]
    return np.sqrt(1 / (1 + squares)), np.sqrt(squares / (1 + squares))


def pattern_of(data: Samples) -> Pattern:
    classes = np.unique(np.unique(data, return_counts=True)[1], return_counts=True)
    return tuple(zip(*(each.tolist() for each in classes), strict=True))


class Groups(NamedTuple):
    """The reduced problem. An edge has the residual rising·a[upper] − falling·a[lower]."""

    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    falling: Vector
    rising: Vector
    shares: Vector  # of the training set, c/n, for each edge
    exposure: Vector  # for each group, sin²θ times the number of unseen values
    limit: Vector  # where GD ends: the start's projection on the training risk's null space
    m: int

    def residuals(self, a: Vector) -> Vector:
        return self.rising * a[self.upper] - self.falling * a[self.lower]

    def risks(self, a: Vector, away: Vector) -> Vector:
        """Return the population risk, the training risk and ‖a‖² at a = limit + away.

        The limit has no residual, so those of `away` are the same and have less round-off.
        """
        squares = self.residuals(away) ** 2
        risk = (self.exposure @ a**2 + squares.sum()) / (2 * self.m)
        return np.array([risk, self.shares @ squares / 2, a @ a])


def held_by_groups(pattern: Pattern, levels: int) -> NDArray[np.int64]:
    """Return j for each group, in lexicographic order."""
    held = np.zeros((1, 0), dtype=np.int64)
    for _, values in pattern:
        choices = np.minimum(values, levels - held.sum(axis=1)) + 1
        own = np.arange(choices.sum()) - np.repeat(choices.cumsum() - choices, choices)
        held = np.column_stack([np.repeat(held, choices, axis=0), own])
    return held


def log_sizes(pattern: Pattern, held: NDArray[np.int64]) -> Vector:
    """Return the logarithm of the number of subsets in each of these groups."""
    logs = np.zeros(len(held))
    for (_, values), j in zip(pattern, held.T, strict=True):
        taken = np.arange(j.max(initial=0))
        logs += np.append(0, np.cumsum(np.log((values - taken) / (taken + 1))))[j]
    return logs


def whole_vector(data: NDArray[np.int64], norms: Vector, m: int, levels: int) -> Vector:
    """Spread each group's norm over its subsets, in the order of lattice's vector."""
    pattern, (values, times) = pattern_of(data), np.unique(data, return_counts=True)
    held = held_by_groups(pattern, levels)
    entries = dict(zip(map(tuple, held), norms / np.exp(log_sizes(pattern, held) / 2), strict=True))
    whole = np.zeros(count(m, levels))
    for size in range(min(levels, len(values)) + 1):
        for chosen in map(list, combinations(range(len(values)), size)):
            rank = sum(math.comb(value, i) for i, value in enumerate(values[chosen].tolist(), 1))
            group = tuple(np.count_nonzero(times[chosen] == c) for c, _ in pattern)
            whole[rank + (size and count(m, size - 1))] = entries[group]
    return whole


@lru_cache(maxsize=32)
def groups_of(pattern: Pattern, n: int, m: int, levels: int) -> Groups:
    (cos, sin), held = angles(n, levels), held_by_groups(pattern, levels)
    level = held.sum(axis=1)
    logs = np.append(0, np.cumsum(np.log(sin / cos)))[level] + log_sizes(pattern, held) / 2
    edges = []
    for k, (times, values) in enumerate(pattern):
        # Adding one value of a class keeps the groups' order, so the two lists match row by row.
        lower = np.flatnonzero((level < levels) & (held[:, k] < values))
        upper, j = np.flatnonzero(held[:, k] > 0), held[lower, k]
        weights = sin[level[lower]] * np.sqrt(values - j), cos[level[lower]] * np.sqrt(j + 1)
        edges.append((lower, upper, *weights, np.full(len(lower), times / n)))
    null = np.exp(logs)
    exposure = (m - sum(values for _, values in pattern)) * np.append(sin**2, 0)[level]
    lower, upper, falling, rising, shares = map(np.concatenate, zip(*edges, strict=True))
    return Groups(lower, upper, falling, rising, shares, exposure, null / (null @ null), m)


def most_groups(p: Point, levels: int) -> int:
    """Estimate the most groups that any but a very rare training set has."""
    mean, log_bound, classes = p.n / p.m, 0.0, 0
    if p.m < 20 or mean > 64:
        return count(min(p.m, p.n), levels)
    for times in range(1, min(p.n, int(mean + 8 * math.sqrt(mean)) + 8) + 1):
        expected = p.m * math.exp(times * math.log(mean) - mean - math.lgamma(times + 1))
        if expected > 1e-4:
            likely = min(expected + 3 * math.sqrt(expected) + 1, levels, p.n / times)
            log_bound, classes = log_bound + math.log(int(likely) + 1), classes + 1
    return min(round(math.exp(min(log_bound, 69))), math.comb(levels + classes, classes))


def residual_matrix(groups: Groups, scales: Vector | float = 1.0) -> Any:
    """Return the sparse map from the groups' norms to each edge's residual, times its scale."""
    from scipy import sparse

    rows = np.tile(np.arange(len(groups.lower)), 2)
    entries = np.concatenate([scales * groups.rising, -scales * groups.falling])
    return sparse.csc_matrix((entries, (rows, np.concatenate([groups.upper, groups.lower]))))


def _hessian(groups: Groups) -> Any:
    residuals = residual_matrix(groups, np.sqrt(groups.shares))
    return residuals.T @ residuals


def _away_from_the_limit(groups: Groups, eta: float, steps: int, last: bool) -> Vector:
    """Return GD's output less its limit, by Lanczos steps on (I + τH/10)⁻¹.

    That matrix spreads out just the eigenvalues of H near 1/τ, on which the output depends, so some
    tens of steps suffice at any T.
    """
    from scipy import sparse
    from scipy.linalg import eigh_tridiagonal
    from scipy.sparse.linalg import splu

    size, shift = len(groups.limit), eta * steps / 10
    solve = splu((sparse.identity(size) + shift * _hessian(groups)).tocsc()).solve
    start = np.eye(1, size)[0] - groups.limit
    # The null vector heads the basis, so that round-off along it is removed and never amplified.
    basis = np.array([groups.limit / np.linalg.norm(groups.limit), start / np.linalg.norm(start)])
    diagonal: list[float] = []
    beside: list[float] = []
    before, settled = np.zeros(0), 0
    for _ in range(_MOST_KRYLOV_STEPS):
        new = solve(basis[-1])
        diagonal.append(new @ basis[-1])
        for _ in range(2):
            new -= (basis @ new) @ basis
        values, axes = eigh_tridiagonal(np.array(diagonal), np.array(beside))
        curvatures = np.clip((1 / np.maximum(values, 1e-300) - 1) / shift, 0, 1)
        weights = axes @ (kept(eta * curvatures, steps, last) * axes[0])
        change = np.linalg.norm(weights - np.append(before, 0))
        settled = settled + 1 if change <= _KRYLOV_TOLERANCE * (1 + np.linalg.norm(weights)) else 0
        length = float(np.linalg.norm(new))
        if (settled > 2 and len(weights) > 15) or len(basis) == size or length < 1e-14 * values[-1]:
            return np.asarray(np.linalg.norm(start) * weights @ basis[1:])
        basis, before = np.vstack([basis, new / length]), weights
        beside.append(length)
    raise InputError(f"lattice's spectral solver did not converge at η = {eta:g}. Lower it.")


@lru_cache(maxsize=4096)
@np.errstate(divide="ignore", invalid="ignore")
def _risks(pattern: Pattern, p: Point, steps: int, last: bool) -> Vector:
    groups = groups_of(pattern, p.n, p.m, p.levels)
    away = _away_from_the_limit(groups, p.eta, steps, last)
    return groups.risks(groups.limit + away, away)


@dataclass(frozen=True)
class Spectral:
    """A training set as the spectral back end sees it. Each pattern is solved once."""

    pattern: Pattern
    p: Point

    def risks(self, eta: float, stops: list[int], last: bool) -> Vector:
        return np.array([_risks(self.pattern, self.p, steps, last) for steps in stops])


def _log_probability(pattern: Pattern, n: int, m: int) -> float:
    """Return log of m!/((m − u)!·Π u_c!) · n!/Π c!^u_c / m^n, with no large terms that cancel."""
    distinct = sum(values for _, values in pattern)
    singles = dict(pattern).get(1, 0)
    log = np.log1p(-np.arange(distinct) / m).sum() - (n - distinct) * math.log(m)
    log += np.log(np.arange(singles + 1, n + 1)).sum()
    repeated = ((times, values) for times, values in pattern if times > 1)
    return float(log - sum(math.lgamma(u + 1) + u * math.lgamma(c + 1) for c, u in repeated))


def _likely_patterns(n: int, m: int) -> Iterator[tuple[Pattern, float]]:
    """Yield the patterns that are not negligible, outward from that with the fewest repeats."""

    def merged(pattern: Pattern) -> Iterator[Pattern]:
        """Yield the patterns in which one sample is changed to repeat another value."""
        for source, _ in pattern:
            for target, values in pattern:
                if source != target or values > 1:
                    counts = dict(pattern)
                    for times, change in (
                        (source, -1),
                        (source - 1, 1),
                        (target, -1),
                        (target + 1, 1),
                    ):
                        counts[times] = counts.get(times, 0) + change
                    yield tuple(sorted((c, u) for c, u in counts.items() if c and u))

    most, more = divmod(n, m)
    waiting = [tuple((c, u) for c, u in ((most, m - more), (most + 1, more)) if c and u)]
    seen = set(waiting)
    while waiting:
        probability = math.exp(_log_probability(pattern := waiting.pop(), n, m))
        if probability > _UNLIKELY:
            yield pattern, probability
            waiting += (new := sorted(set(merged(pattern)) - seen))
            seen.update(new)


def expected_risk(p: Point, last: bool) -> float | None:
    """Sum GD's risk over the patterns. Return None if they are too many, or too large."""
    if p.eta > 2 or most_groups(p, p.levels) > _MOST_GROUPS_IN_A_SUM / 10:
        return None
    patterns, groups = [], 0
    for pattern, probability in _likely_patterns(p.n, p.m):
        patterns.append((pattern, probability))
        groups += math.prod(min(values, p.levels) + 1 for _, values in pattern)
        if len(patterns) > _MOST_PATTERNS or groups > _MOST_GROUPS_IN_A_SUM:
            return None
    if sum(probability for _, probability in patterns) < 1 - _MASS_LEFT_OUT:
        return None
    return float(sum(chance * _risks(each, p, p.steps, last)[0] for each, chance in patterns))
