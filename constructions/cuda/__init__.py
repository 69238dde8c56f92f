"""CUDA kernels, in a folder named after each construction and found by listing this one.

A folder offers `memory(p, algorithm)` in its __init__.py and `simulate(job)` in its kernels.py.
The __init__.py files and `availability` need no Numba, so that a cell is checked at once.

A *lane* is one copy of one trial. Lanes are the last axis of every array, so that the threads of
a warp read neighbouring addresses.
"""

from pkgutil import iter_modules
from typing import NamedTuple

CONSTRUCTIONS = tuple(found.name for found in iter_modules(__path__) if found.ispkg)
GROUP = 32  # numbers that one thread adds up, in order


class Memory(NamedTuple):
    """The device memory that one trial takes."""

    lane_bytes: int
    lanes: int = 1

    @property
    def least_bytes(self) -> int:
        """The bytes of the smallest batch: one group of lanes, and one trial's group sums."""
        return min(self.lanes, GROUP) * self.lane_bytes + 17 * (self.lanes // GROUP)
