"""The loop that every tuned kernel shares: begin, advance from step t₀ to t₁, finish.

A tuned kernel runs plain GD or SGD on one built-in. Where that has a sparse form, the kernel stays
only while benchmarks/variants.py shows that it is worth its code beside the driver.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.definition import NOW, TOTAL, Pause, Point, Trials, Vector
from ..core.streams import DATA, PICKS, trial_key
from .batches import REPLACEMENT, pick
from .compiler import Compiled
from .draws import BUFFER, SPARE, fill

Keys: TypeAlias = NDArray[np.uint64]
Indices: TypeAlias = NDArray[np.uint32]

# SGD updates a coordinate and its sum as one SIMD `pair`, with weights (1, later iterates). It also
# reads several indices before it writes any coordinate: some processors delay every load until the
# address of each earlier store is known, which would serialise all the steps.


@dataclass(frozen=True)
class TrialKernel:
    """A tuned kernel that runs each trial from Python, as one must whose state varies in size."""

    # (p, the trial's data key, whether the output is the last iterate, pause) -> the two risks
    run: Callable[[Point, np.uint64, bool, Pause], Sequence[float]]
    lanes = 1


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """The tuned kernel of one algorithm on one construction.

    A state holds `lanes` trials, stepped side by side to hide the latency of each one's recurrence.
    A trial may split into independent parts, whose risks add; the state then holds one part.
    """

    allocate: Callable[[Point], Any]
    # (state, the data key of each lane in use, part)
    begin: Callable[[Any, Keys, int], None]
    # (state, each lane's sample indices, steps to take, iterates left after the first of them)
    advance: Callable[[Any, Indices, int, int], None]
    # (state, lane, NOW or TOTAL, the factor that makes it the output) -> excess, training risk
    finish: Callable[[Any, int, int, float], tuple[float, float]]
    stochastic: bool
    lanes: int = 1
    parts: Callable[[Point], int] = lambda p: 1

    @property
    def name(self) -> str:
        """The name of its compiled code, from the file and the function that take its steps."""
        return self.advance.__module__.rpartition(".")[2] + self.advance.__name__

    @cached_property
    def _loops(self) -> tuple[Compiled, Compiled]:
        return self._loop(shuffled=False), self._loop(shuffled=True)

    def loop(self, scheme: int = REPLACEMENT) -> Compiled:
        """Return the loop that takes steps `start` to `stop` and adds the risks to `out`.

        `keys` are the RNG keys of the training sets and of SGD's sample indices. The state and the
        lanes' `orders` are reused, so a call for part of a run takes at most `lanes` trials.
        """
        return self._loops[scheme != REPLACEMENT]

    def _loop(self, shuffled: bool) -> Compiled:
        begin, advance, finish = self.begin, self.advance, self.finish
        lanes, stochastic = self.lanes, self.stochastic

        def run(
            state: Any,
            orders: Indices,
            scheme: int,
            keys: tuple[np.uint64, np.uint64],
            trials: Trials,
            parts: tuple[int, int],
            start: int,
            stop: int,
            last: bool,
            out: Vector,
        ) -> None:
            picks = np.zeros((lanes, BUFFER + SPARE), dtype=np.uint32)
            data_keys = np.empty(lanes, dtype=np.uint64)
            pick_keys = np.empty(lanes, dtype=np.uint64)
            column, scale = (NOW, 1.0) if last else (TOTAL, 1.0 / state.steps)
            for first in range(0, len(trials), lanes):
                used = min(lanes, len(trials) - first)
                if shuffled:  # idle lanes are stepped too, and a shuffle leaves words that exceed n
                    picks[used:] = 0
                for lane in range(used):
                    trial = np.uint64(trials[first + lane])
                    data_keys[lane] = trial_key(keys[0], trial, DATA)
                    pick_keys[lane] = trial_key(keys[1], trial, PICKS)
                for part in range(parts[0], parts[1]):
                    if start == 0:
                        begin(state, data_keys[:used], part)
                    for done in range(start, stop, BUFFER):
                        count = min(BUFFER, stop - done)
                        for lane in range(used if stochastic else 0):
                            key = pick_keys[lane]
                            if shuffled:
                                pick(picks[lane], key, orders[lane], scheme, state.n, done, count)
                            else:
                                fill(picks[lane], key, 0, done, count, state.n)
                        advance(state, picks, count, state.steps - done - 1)
                    for lane in range(used if stop == state.steps else 0):
                        excess, training = finish(state, lane, column, scale)
                        out[first + lane, 0] += excess
                        out[first + lane, 1] += training

        return Compiled(run, self.name + ("_shuffled" if shuffled else ""))
