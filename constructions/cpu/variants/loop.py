"""The loop that these kernels share. It turns a variant into sample indices and rates.

A coordinate is held with its output, as a pair. A step adds its move to the first, and to the
second the same move times the share of the averaged iterates that are still to come. That share is
1 until the average begins, so the output need not be told from the iterate before then.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core import definition
from ...core.definition import Pause, Point, Trials, Vector
from ...core.streams import DATA, PICKS, trial_key
from ..batches import pick, size_batches
from ..compiler import Compiled, inlined, jitable
from ..draws import BUFFER, SPARE
from ..simd import borrowed

NOW, OUTPUT = definition.NOW, definition.TOTAL

_Function = TypeVar("_Function", bound=Callable[..., Any])


def named(kernel: str) -> Callable[[_Function], _Function]:
    """Name a closure after its kernel, since cached code is linked by its functions' names."""

    def rename(function: _Function) -> _Function:
        function.__qualname__ = f"{kernel}_{function.__name__}"
        return function

    return rename


class Plan(NamedTuple):
    """What a variant does, but for its step sizes."""

    n: int
    steps: int
    batch: int  # 1 under GD
    scheme: int
    order_length: int
    averaged: int  # the last iterates in the output's average; 0 for the iterate after them


class Steps(NamedTuple):
    """Consecutive steps."""

    picks: NDArray[np.uint32]  # the sample indices by lane, one batch after another
    sizes: NDArray[np.int64]  # each step's batch size
    rates: Vector  # by step, then NOW and OUTPUT: the factor of the batch's summed descent
    single: bool  # whether every batch is one sample
    remaining: int  # the iterates that could be averaged after the first of these steps


@inlined
def rates_of(steps: Steps, t: int, unit: float) -> tuple[float, float]:
    """Return one step's rates of NOW and OUTPUT, each times `unit`."""
    rates = steps.rates
    return unit * rates[np.uint64(2 * t + NOW)], unit * rates[np.uint64(2 * t + OUTPUT)]


@jitable
def _write_rates(steps: Steps, etas: Vector, averaged: int) -> None:
    """Set the rates from each step's size, or from one for all."""
    rates, sizes, share_of_one = steps.rates, steps.sizes, 1.0 / max(averaged, 1)
    remaining, window = float(steps.remaining), float(averaged)
    for t in range(len(sizes)):
        rate = etas[0] if len(etas) == 1 else etas[t]
        rate = rate if steps.single else rate / np.int32(sizes[t])
        later = remaining - np.int32(t)  # AVX2 converts only 32-bit integers in vectors
        share = 1.0 if later >= window else later * share_of_one
        rates[np.uint64(2 * t + NOW)], rates[np.uint64(2 * t + OUTPUT)] = rate, rate * share


# Each kernel's copy of `_run` has these fields as globals. Numba's cache would pickle a closure,
# and with it the intrinsics that its functions use, which pickle differently in every process.
_BOUND = ("begin", "advance", "finish", "lanes", "stochastic")
_begin: Any = None
_advance: Any = None
_finish: Any = None
_lanes: Any = None
_stochastic: Any = None


def _run(
    state: Any,
    orders: NDArray[np.uint32],
    plan: Plan,
    keys: tuple[np.uint64, np.uint64],
    trials: Trials,
    parts: tuple[int, int],
    span: tuple[int, int],
    etas: Vector,
    out: Vector,
) -> None:
    state, orders, etas = borrowed((state, orders, etas))
    (start, stop), (n, _, batch, scheme, _, averaged) = span, plan
    most = max(1, BUFFER // batch)
    picks = np.zeros((_lanes, most * batch + SPARE), dtype=np.uint32)
    sizes, rates = np.empty(most, dtype=np.int64), np.empty(2 * most)
    lane_keys = np.empty((2, _lanes), dtype=np.uint64)
    for first in range(0, len(trials), _lanes):
        used = min(_lanes, len(trials) - first)
        picks[used:] = 0  # idle lanes are stepped too, and a shuffle leaves words that exceed n
        for lane in range(used):
            number = np.uint64(trials[first + lane])
            lane_keys[0, lane] = trial_key(keys[0], number, DATA)
            lane_keys[1, lane] = trial_key(keys[1], number, PICKS)
        for part in range(*parts):
            if start == 0:
                _begin(state, lane_keys[0, :used], part)
            for done in range(start, stop, most):
                count = min(most, stop - done)
                steps = Steps(picks, sizes[:count], rates, batch == 1, plan.steps - done - 1)
                read = size_batches(steps.sizes, scheme, n, batch, done)
                for lane in range(used if _stochastic else 0):
                    row = borrowed(steps).picks[lane]
                    pick(row, lane_keys[1, lane], orders[lane], scheme, n, *read)
                own = etas[done - start :] if len(etas) > 1 else etas
                _write_rates(steps, own, averaged)
                _advance(state, steps)
            for lane in range(used if stop == plan.steps else 0):
                risks = _finish(state, lane)
                for column in range(2):
                    out[first + lane, column] += risks[column]


@dataclass(frozen=True, kw_only=True)
class VariantKernel:
    """The kernel of one algorithm's variants on one construction. `Kernel` explains its fields."""

    name: str  # of its compiled code
    allocate: Callable[[Point, Plan], Any]
    begin: Callable[[Any, NDArray[np.uint64], int], None]
    advance: Callable[[Any, Steps], None]
    finish: Callable[[Any, int], tuple[float, float]]  # (state, lane) -> excess risk, gap
    stochastic: bool
    lanes: int
    parts: Callable[[Point], int] = lambda p: 1
    moving: Callable[[Point, np.uint64, Trials, Pause], NDArray[np.bool_]] | None = None
    same_path: bool = False

    @cached_property
    def run(self) -> Compiled:
        """The compiled loop, which takes the steps of `span` and adds the risks to `out`.

        `etas` has a step size for each of them, or one for all. The state and the lanes' `orders`
        are reused, so a call that covers only part of a run takes at most `lanes` trials.
        """
        own = {f"_{name}": getattr(self, name) for name in _BOUND}
        return Compiled(FunctionType(_run.__code__, globals() | own), f"variants_{self.name}")
