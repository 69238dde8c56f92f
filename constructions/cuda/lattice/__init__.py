"""The memory and threads that lattice's kernels take."""

from ...core.definition import Point
from ...maths import lattice_groups, subsets
from .. import BLOCK, Footprint

TERMS = 256  # pairs whose losses one thread adds up, in order
# From this many pairs on, a block is estimated to take longer over a step than a launch does.
MANY_PAIRS = 2**15


def pair_count(p: Point) -> int:
    """Count the pairs of subsets that one step of SGD moves."""
    return subsets.count(p.n - 1, p.levels - 1)


def team_size(pairs: int) -> int:
    """Return the threads that share a trial's pairs: a power of two, so that it divides a block."""
    return min(BLOCK, 1 << (pairs.bit_length() - 1))


def footprint(p: Point, algorithm: str) -> Footprint:
    if algorithm == "gd":
        # A lane is a pattern of repeats, which the host builds. It has a block, but most trials
        # share theirs with others, so they are counted as one thread each.
        graph = 64 + 400 * int(lattice_groups.most_groups(p, p.levels))
        return Footprint(graph, host_bytes=2048 + graph)
    pairs = pair_count(p)
    # With a launch for each step, a thread takes one pair. It then needs many times the card's
    # threads to outlast the launch's own cost, so the pairs are counted as if blocks took them.
    threads = team_size(pairs) * max(1, pairs // MANY_PAIRS)
    # A batch shares the tables, but may be one trial, so each is charged for them.
    tables = 8 * p.n * subsets.count((p.n - 1) // 2, p.levels - 1) + 96 * (p.levels + 2) ** 2
    sums = 34 * (p.n * pairs // TERMS + 2)
    lane_bytes = 16 * subsets.count(p.n, p.levels) + 36 * p.n + tables + sums
    return Footprint(lane_bytes, lane_threads=threads)
