"""The tables that the peers are given for lattice, whose making is not timed.

As in the kernel, a trial holds only the subsets of its distinct values, in units that make a pair's
residual a multiple of its difference.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scolab.constructions.core.definition import Point, Vector
from scolab.constructions.core.streams import Stream, Words
from scolab.constructions.maths import subsets
from scolab.constructions.maths.lattice_forms import sample
from scolab.constructions.maths.lattice_groups import angles


class Tables(NamedTuple):
    """The subsets of some distinct values, by size and rank."""

    lower: NDArray[np.intp]  # by value and pair: the smaller subset
    upper: NDArray[np.intp]
    pair_levels: NDArray[np.intp]  # by pair: the smaller subset's size
    levels: NDArray[np.intp]  # by subset: its size


@cache
def tables(distinct: int, largest: int) -> Tables:
    counts = [math.comb(distinct, size) for size in range(largest + 1)]
    firsts, by_size = np.cumsum([0, *counts]), subsets.pairs(distinct, largest)
    ends = np.hstack([ranks + firsts[size : size + 2] for size, ranks in enumerate(by_size)])
    pair_levels = np.repeat(np.arange(len(by_size)), [ranks.shape[1] for ranks in by_size])
    levels = np.repeat(np.arange(largest + 1), counts)
    return Tables(ends[..., 0].copy(), ends[..., 1].copy(), pair_levels, levels)


def factors(p: Point) -> tuple[Vector, Vector, Vector]:
    """By size, and 0 from K on: each end's rate, and the loss of a difference of 1."""
    cos, sin = angles(p.n, p.levels)
    found = p.eta * sin**2, p.eta * cos**2, (cos * np.cumprod(sin / cos)) ** 2 / 2
    down, up, charges = (np.pad(each, (0, p.n + 1 - p.levels)) for each in found)
    return down, up, charges


def distinct_counts(p: Point, data_keys: Words) -> list[int]:
    """Return how many distinct values each trial's training set has."""
    return [len(np.unique(sample(Stream(key), p.n, p))) for key in data_keys]
