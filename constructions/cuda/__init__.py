"""CUDA kernels, in a folder named after each construction and found by listing this one.

A folder offers `footprint(p, algorithm)` in its __init__.py and `simulate(job)` in its kernels.py.
The __init__.py files, `availability` and `card` need no Numba, so that a cell is checked at once.

A *lane* is one copy of one trial. Lanes are the last axis of every array, so that the threads of
a warp read neighbouring addresses.
"""

from pkgutil import iter_modules
from typing import NamedTuple

CONSTRUCTIONS = tuple(found.name for found in iter_modules(__path__) if found.ispkg)
BLOCK = 128  # threads
GROUP = 32  # numbers that one thread adds up, in order


class Footprint(NamedTuple):
    """What one trial takes of the card, and of the host."""

    lane_bytes: int
    lanes: int = 1
    lane_threads: int = 1  # how many threads one lane keeps busy
    host_bytes: int = 128  # for each lane; the default covers its number, keys and results

    @property
    def least_bytes(self) -> int:
        """The bytes of the smallest batch: one group of lanes, and one trial's group sums."""
        return min(self.lanes, GROUP) * self.lane_bytes + 17 * (self.lanes // GROUP)
