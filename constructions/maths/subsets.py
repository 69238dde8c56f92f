"""The subsets of a set, numbered by size and rank, and the pairs that differ in one element.

A subset a_1 < … < a_j has the rank Σ C(a_i, i) among those of its size, which is colexicographic.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
_BEYOND_ANY_MEMORY = 10**30


def count(elements: int, largest: int) -> int:
    """Count the subsets of at most `largest` elements, up to a cap that no memory could hold."""
    total = term = 1
    for size in range(1, min(largest, elements) + 1):
        term = term * (elements - size + 1) // size
        if (total := total + term) > _BEYOND_ANY_MEMORY:
            return _BEYOND_ANY_MEMORY
    return total


def choose(elements: int, size: int) -> int:
    """Return the binomial coefficient, in a form that Numba compiles."""
    ways = int(size <= elements)
    for taken in range(size):
        ways = ways * (elements - taken) // (taken + 1)
    return ways


def members_of(elements: int, size: int) -> Indices:
    """Return a row for each subset of this size, in the order of their ranks."""
    members = np.zeros((1, 0), dtype=np.int64)
    for held in range(size):
        larger, row = np.empty((choose(elements, held + 1), held + 1), dtype=np.int64), 0
        for top in range(held, elements):
            rows = choose(top, held)
            larger[row : row + rows, :held], larger[row : row + rows, held] = members[:rows], top
            row += rows
        members = larger
    return members


def ties_of(z: int, elements: int, size: int) -> tuple[Indices, Indices]:
    """Return the ranks of each subset A of this size that lacks z, and of A ∪ {z}.

    Adding z keeps the subsets in their order, so the two lists match.
    """
    small, large = members_of(elements, size), members_of(elements, size + 1)
    return np.nonzero((small == z).sum(1) == 0)[0], np.nonzero((large == z).sum(1))[0]


@lru_cache(maxsize=8)
def pairs(elements: int, sizes: int) -> list[Indices]:
    """For each size j below `sizes`, list the pairs (A, A ∪ {z}) with |A| = j and z not in A.

    An array is indexed by z and by pair, and holds the ranks of A and of A ∪ {z}.
    """
    found, members = [], np.zeros((1, 0), dtype=np.int64)  # each subset's elements, by rank
    choose = np.ones((1, elements), dtype=np.int64)  # C(a, i) at [i, a]
    for size in range(1, min(sizes, elements) + 1):
        choose = np.vstack([choose, np.append(0, np.cumsum(choose[-1, :-1]))])
        fewer = choose[size - 1]  # how many smaller subsets lie below each largest element
        below = np.arange(fewer.sum()) - np.repeat(choose[size], fewer)
        members = np.column_stack([members[below], np.repeat(np.arange(elements), fewer)])
        # Once an element is removed, each one above it comes a place earlier.
        kept, moved = choose[np.arange(1, size + 1), members], choose[np.arange(size), members]
        lower = kept.cumsum(axis=1) - kept + moved.sum(axis=1)[:, None] - moved.cumsum(axis=1)
        order = np.argsort(members.ravel(), kind="stable")
        found.append(
            np.column_stack([lower.ravel()[order], order // size]).reshape(elements, -1, 2)
        )
    return found


class Blocks(NamedTuple):
    """A layout of the subsets of n elements whose tables stay small, however many they are.

    The elements are split into two halves. The subsets with h elements of the first and l of the
    second form a matrix, whose rows and columns are the ranks of those two parts. So a step along z
    pairs whole rows or whole columns, as `pairs` of z's half says.
    """

    first_half: int  # how many elements it has
    size: int  # how many subsets there are
    # A row for each matrix: where it begins, where it ends, and the size of its subsets.
    matrices: Indices
    # For each half, a row for each matrix whose subsets can grow there. The fields are below.
    moves: Indices
    move_counts: Indices
    ranks: NDArray[np.uint32]  # for each element, the pairs of all sizes in turn


# The subsets' size; the range of `ranks`; how many rows or columns cross those that are paired; for
# the smaller and the larger subsets, where their matrix begins and its width; and how many elements
# the smaller ones have in the half that grows.
LEVEL, FIRST_PAIR, PAIR_STOP, ACROSS, LOWER, LOWER_WIDTH, UPPER, UPPER_WIDTH, OWN = range(9)


@lru_cache(maxsize=8)
def blocks(n: int, largest: int) -> Blocks:
    halves = (n + 1) // 2, n // 2
    rows, columns = ([math.comb(half, j) for j in range(min(half, largest) + 1)] for half in halves)
    begins, matrices, end = {}, [], 0
    for h, height in enumerate(rows):
        for low, width in enumerate(columns[: largest - h + 1]):
            begins[h, low] = end
            matrices.append((end, end := end + height * width, h + low))
    tables = [np.concatenate(pairs(half, largest), axis=1) for half in halves]
    ranks = np.zeros((n, tables[0].shape[1], 2), dtype=np.uint32)
    ranks[: halves[0]], ranks[halves[0] :, : tables[1].shape[1]] = tables
    moves, counts = np.zeros((2, len(begins), 9), dtype=np.int64), np.zeros(2, dtype=np.int64)
    for half in range(2):
        stops = np.cumsum([0, *(each.shape[1] for each in pairs(halves[half], largest))])
        for (h, low), begin in begins.items():
            larger, own = ((h, low + 1), low) if half else ((h + 1, low), h)
            if larger in begins:
                across = rows[h] if half else columns[low]
                both = begin, columns[low], begins[larger], columns[larger[1]]
                moves[half, counts[half]] = h + low, stops[own], stops[own + 1], across, *both, own
                counts[half] += 1
    return Blocks(halves[0], end, np.array(matrices), moves, counts, ranks)
