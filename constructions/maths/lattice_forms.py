"""The sparse forms of `lattice`, which hold only the subsets of a training set's own values."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Point, Real, Samples, Vector
from ..core.layouts import Lanes, LaneSize, Layout, Streams, equally_weighted
from ..core.sparse import SparseForm, add, at, scalar_code, square
from . import subsets
from .lattice_groups import Pattern, angles, groups_of, most_groups, pattern_of

WORD = 2**31  # a sample is made of two indices below this, since m may exceed one index's range


def sample(stream: Any, count: int, p: Point) -> Samples:
    words = stream.indices(WORD, count, lanes=2).astype(np.int64)
    return (words[..., 0] * WORD + words[..., 1]) % p.m


class Subsets(NamedTuple):
    """The subsets of as many values as a training set can have, in the order of the whole vector.

    Under SGD a sample is its value's rank in the training set. The ranks that repeats leave unused
    act as fresh values do, so the subsets that hold one stay 0.
    """

    pairs: NDArray[np.uint32]  # by rank: the slots of each A that lacks it, and of A with it
    pair_stops: NDArray[np.int64]  # where the pairs with each size of A begin, then their end
    slot_stops: NDArray[np.int64]  # the same for the subsets
    cos: Vector
    sin: Vector
    m: int


@lru_cache(maxsize=2)
def _subsets(n: int, m: int, levels: int) -> Subsets:
    values = min(n, m)
    slot_stops = np.cumsum([0, *(math.comb(values, size) for size in range(levels + 1))])
    by_size = subsets.pairs.__wrapped__(values, levels)  # too large to keep twice
    pair_stops = np.cumsum([0, *(each.shape[1] for each in by_size)])
    pairs = np.empty((values, pair_stops[-1], 2), dtype=np.uint32)
    for size, ranks in enumerate(by_size):
        pairs[:, pair_stops[size] : pair_stops[size + 1]] = ranks + slot_stops[size : size + 2]
    return Subsets(pairs, pair_stops, slot_stops, *angles(n, levels), m)


@scalar_code
def _residual(w: Any, pair: Any, cos: float, sin: float) -> Real:
    return cos * at(w, pair[1]) - sin * at(w, pair[0])


@scalar_code
def _subsets_loss(w: Any, z: int, of: Subsets) -> Real:
    total = 0.0
    for size in range(len(of.cos)):
        for pair in of.pairs[z, of.pair_stops[size] : of.pair_stops[size + 1]]:
            total += square(_residual(w, pair, of.cos[size], of.sin[size]))
    return total / 2


@scalar_code
def _subsets_gradient(w: Any, z: int, of: Subsets) -> None:
    for size in range(len(of.cos)):
        cos, sin = of.cos[size], of.sin[size]
        for k in range(of.pair_stops[size], of.pair_stops[size + 1]):
            pair = of.pairs[z, np.uint64(k), 0], of.pairs[z, np.uint64(k), 1]
            residual = _residual(w, pair, cos, sin)
            add(w, pair[1], cos * residual)
            add(w, pair[0], -sin * residual)


@scalar_code
def _subsets_risk(w: Any, of: Subsets) -> Real:
    held, fresh = 0.0, 0.0
    for z in range(len(of.pairs)):
        held += _subsets_loss(w, z, of)
    for size in range(len(of.cos)):
        for slot in range(of.slot_stops[size], of.slot_stops[size + 1]):
            fresh += square(of.sin[size] * at(w, slot)) / 2
    return (held + (of.m - len(of.pairs)) * fresh) / of.m


class _SubsetsOfTheValues(Layout):
    touches_few, holds_whole_vectors = True, False

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        values = min(p.n, p.m)
        pairs = subsets.count(values - 1, p.levels - 1)
        table, scoring = 40 * values * pairs, 2 * (p.n + values) * pairs
        slots = subsets.count(values, p.levels)
        return LaneSize(slots, 4 * p.n, 40 * p.n, scoring + 64 * p.n, 1 + pairs, table)

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        ranks = [np.unique(each, return_inverse=True)[1] for each in sample(streams, p.n, p)]
        ones = np.ones((len(ranks), subsets.count(min(p.n, p.m), p.levels)))
        return equally_weighted(np.array(ranks, dtype=np.uint32), ones)


# Under GD a slot is a group's norm, and a sample is an edge between two groups: their slots, their
# factors in its residual, and its weight in the population risk. An edge from a group to itself
# stands for the fresh values, and has no weight in the training loss.
_LOWER, _UPPER, _FALLING, _RISING, _CHANCE = range(5)


@scalar_code
def _ends(edge: Vector) -> Any:
    return np.uint64(np.int64(edge[_LOWER])), np.uint64(np.int64(edge[_UPPER]))


@scalar_code
def _edge_loss(w: Any, edge: Vector, m: int) -> Real:
    return square(_residual(w, _ends(edge), edge[_RISING], edge[_FALLING])) / 2


@scalar_code
def _edge_gradient(w: Any, edge: Vector, m: int) -> None:
    ends, rising, falling = _ends(edge), edge[_RISING], edge[_FALLING]
    residual = _residual(w, ends, rising, falling)
    add(w, ends[1], rising * residual)
    add(w, ends[0], -falling * residual)


@scalar_code
def _groups_risk(w: Any, m: int) -> Real:
    total = 0.0
    for edge in w.samples:
        if not edge[_FALLING]:  # the rest is padding, which must not change the sum's order
            break
        total += edge[_CHANCE] * _edge_loss(w, edge, m)
    return total / m


@lru_cache(maxsize=32)
def _lane_of(pattern: Pattern, n: int, m: int, levels: int) -> Lanes:
    groups = groups_of(pattern, n, m, levels)
    each, ones = np.arange(len(groups.limit)), np.ones(len(groups.limit))
    edges = groups.lower, groups.upper, groups.falling, groups.rising, np.ones(len(groups.lower))
    fresh = each, each, ones, 0 * ones, groups.exposure
    return Lanes(np.hstack([edges, fresh]).T, np.append(groups.shares, 0 * ones), ones)


class _GroupsOfSubsets(Layout):
    holds_whole_vectors = False

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        groups = most_groups(p, p.levels)
        return LaneSize(groups, 200 * groups, 400 * groups + 64 * p.n, 64 * p.n, 2 * groups + 8)

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        patterns = map(pattern_of, sample(streams, p.n, p))
        lanes = [_lane_of(pattern, p.n, p.m, p.levels) for pattern in patterns]
        return Lanes(*map(_padded, zip(*lanes, strict=True)))


def _padded(arrays: tuple[Vector, ...]) -> Vector:
    found = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]))
    for row, array in zip(found, arrays, strict=True):
        row[: len(array)] = array
    return found


SPARSE_FORM = SparseForm(
    loss=_subsets_loss,
    gradient=_subsets_gradient,
    risk=_subsets_risk,
    constants=lambda p: _subsets(p.n, p.m, p.levels),
    start=lambda p: [1.0, 0.0],
    layout=_SubsetsOfTheValues(),
    for_gd=SparseForm(
        loss=_edge_loss,
        gradient=_edge_gradient,
        risk=_groups_risk,
        constants=lambda p: p.m,
        start=lambda p: [1.0, 0.0],
        layout=_GroupsOfSubsets(),
        vectorises=False,  # the lanes' edges differ
    ),
)
