"""How much work a card takes at once. This needs only a description of it, and no Numba."""

import os
from typing import NamedTuple

from . import Footprint

# A launch gives each thread that the card holds this many updates: by estimate, under a second.
_UPDATES_PER_THREAD = 2**12
_LANES_PER_THREAD = 16  # a wider batch would take more memory and be no faster
_HOST_BYTES = 2**29  # for what the host prepares for each lane of a batch
# A batch is planned for less than the free memory. If some were taken before it ran, its last few
# trials would otherwise need a pass of their own through all T steps.
_PLANNED_SHARE = 0.9


class Card(NamedTuple):
    threads: int  # that its multiprocessors hold at once
    free_bytes: float

    @property
    def launch_updates(self) -> int:
        """The most updates in one launch, between which come progress and Ctrl-C."""
        return _UPDATES_PER_THREAD * self.threads

    def lanes_that_fit(self, footprint: Footprint) -> int:
        """Return how many lanes may be on the card together."""
        on_the_card = (self.free_bytes - footprint.least_bytes) / 2 / footprint.lane_bytes
        on_the_host = _HOST_BYTES / footprint.host_bytes
        useful = _LANES_PER_THREAD * self.threads / min(1, footprint.lane_threads)
        return max(1, int(min(on_the_card, on_the_host, useful)))

    def trials_to_fill(self, footprint: Footprint) -> int:
        """Return how many trials occupy all the card's threads, or else all that fit in memory."""
        planned = self._replace(free_bytes=_PLANNED_SHARE * self.free_bytes)
        lanes = min(int(self.threads / footprint.lane_threads), planned.lanes_that_fit(footprint))
        return max(1, lanes // footprint.lanes)


# This stands in where there is no card to ask: in the simulator, and on a cluster's client.
H100 = Card(threads=132 * 2048, free_bytes=80e9)


def simulated() -> bool:
    """Tell whether Numba's simulator stands in for a card."""
    return os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0")
