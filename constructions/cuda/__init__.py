"""The CUDA kernels: the driver's, lemma14's search for a witness, and lattice's own.

A construction with no sparse form may have a folder here, which offers `footprint(p, algorithm)` in
its __init__.py and `simulate(job)` in its kernels.py. The __init__.py files, `availability` and
`card` need no Numba, so that a cell is checked at once.

A *lane* is one copy of one trial. Lanes are the last axis of an array, so that the threads of a
warp read neighbouring addresses.
"""

from pkgutil import iter_modules
from typing import NamedTuple

OWN_KERNELS = tuple(found.name for found in iter_modules(__path__) if found.ispkg)
BLOCK = 128  # threads
WARP = 32  # threads
GROUP = 32  # numbers that one thread adds up, in order
PICKS_PER_LAUNCH = 2**12  # the most sample indices of one trial, unless a minibatch has more


class Footprint(NamedTuple):
    """What one trial takes of the card, and of the host."""

    lane_bytes: int
    lanes: int = 1
    lane_threads: float = 1  # how many threads one lane keeps busy
    host_bytes: int = 128  # for each lane; the default covers its number, keys and results
    least_lanes: int = 1  # that must be on the card together
    shared_bytes: int = 0  # that all the lanes of a launch share

    @property
    def least_bytes(self) -> int:
        return self.least_lanes * self.lane_bytes + self.shared_bytes
