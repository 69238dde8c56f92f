"""Form a run's outputs from its iterates and their running sum."""

import numpy as np

from ...constructions.core.definition import Vector


class WindowAverages:
    """The outputs of some runs, by run and window. One that has overflowed, or not come, is NaN."""

    def __init__(self, windows: list[range], shape: tuple[int, ...]) -> None:
        self._windows = windows
        self._sums_before: dict[int, Vector] = {}
        self.outputs = np.full((shape[0], len(windows), shape[1]), np.nan)

    def see(self, step: int, iterates: Vector, sums: Vector) -> None:
        """Take the state after this many steps. `sums` adds up the iterates in any window."""
        for index, window in enumerate(self._windows):
            if step == window.stop:
                before = self._sums_before.pop(index, 0.0)
                self.outputs[:, index] = (sums - before) / len(window) if window else iterates
                if not np.isfinite(iterates).all():  # the test by row is slow
                    self.outputs[~np.isfinite(iterates).all(axis=1), index] = np.nan
            elif step == window.start:
                self._sums_before[index] = sums.copy()
