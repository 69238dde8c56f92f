"""The device memory that lattice's kernels take."""

from ...core.definition import Point
from ...maths import lattice_groups, subsets
from .. import Memory

TERMS = 256  # pairs whose losses one thread adds up, in order


def pair_count(p: Point) -> int:
    """Count the pairs of subsets that one step of SGD moves."""
    return subsets.count(p.n - 1, p.levels - 1)


def memory(p: Point, algorithm: str) -> Memory:
    if algorithm == "gd":  # a lane is a pattern of repeats
        return Memory(64 + 400 * int(lattice_groups.most_groups(p)))
    # A batch shares the tables, but may be one trial, so each is charged for them.
    tables = 8 * p.n * subsets.count((p.n - 1) // 2, p.levels - 1) + 96 * (p.levels + 2) ** 2
    sums = 34 * (p.n * pair_count(p) // TERMS + 2)
    return Memory(16 * subsets.count(p.n, p.levels) + 36 * p.n + tables + sums)
