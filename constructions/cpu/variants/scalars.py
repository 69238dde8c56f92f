"""Steps on a scalar iterate whose gradient is linear in the sample, with trials side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.definition import Point, Real, Vector
from ..compiler import inlined, jitable
from ..kernel import Kernel
from ..simd import WIDTH, load, registers, store
from .adapters import restepped
from .loop import NOW, OUTPUT, Steps, VariantKernel, named, rates_of

_MEAN, _LANES = 2, 4


@jitable
def _start_output(state: Any) -> None:
    store(state.rows, OUTPUT, load(state.rows, NOW))


def scalar_kernels(
    name: str,
    tuned_kernel: Callable[[Point, str], Kernel],
    table_of: Callable[[Any], Vector],
    descent: Callable[[Real, Real, float], Real],
) -> Callable[[Point, str], VariantKernel]:
    """Return a construction's `kernel` for variants, given the one for plain GD and SGD.

    The tuned state has the `rows` NOW, TOTAL and _MEAN, and a table with an entry for each lane and
    sample, of which that is the mean. `descent(w, entry, 1/T)` is η times an entry's gradient.
    """

    @jitable
    @named(name)
    def full(state: Any, steps: Steps) -> None:
        rows, unit, flatness = state.rows, 1.0 / state.eta, 1.0 / state.steps
        w, output, mean = load(rows, NOW), load(rows, OUTPUT), load(rows, _MEAN)
        for t in range(len(steps.sizes)):
            (rate, output_rate), move = rates_of(steps, t, unit), descent(w, mean, flatness)
            w, output = w - rate * move, output - output_rate * move
        store(rows, NOW, w)
        store(rows, OUTPUT, output)

    @inlined
    @named(name)
    def in_batches(state: Any, steps: Steps, single: bool) -> None:
        rows, unit, flatness = state.rows, 1.0 / state.eta, 1.0 / state.steps
        table, picks, done = table_of(state), steps.picks, 0
        w, output, moves = registers(_LANES, 0.0), registers(_LANES, 0.0), registers(_LANES, 0.0)
        for lane in range(_LANES):
            w[lane], output[lane] = rows[NOW, lane], rows[OUTPUT, lane]
        for t in range(len(steps.sizes)):
            size, (rate, output_rate) = 1 if single else steps.sizes[t], rates_of(steps, t, unit)
            for lane in range(_LANES):
                moves[lane] = descent(w[lane], table[lane, picks[lane, np.uint64(done)]], flatness)
            for each in range(done + 1, done + size):
                for lane in range(_LANES):
                    entry = table[lane, picks[lane, np.uint64(each)]]
                    moves[lane] += descent(w[lane], entry, flatness)
            for lane in range(_LANES):
                w[lane] -= rate * moves[lane]
                output[lane] -= output_rate * moves[lane]
            done += size
        for lane in range(_LANES):
            rows[NOW, lane], rows[OUTPUT, lane] = w[lane], output[lane]

    @jitable
    @named(name)
    def stochastic(state: Any, steps: Steps) -> None:
        if steps.single:
            in_batches(state, steps, True)
        else:
            in_batches(state, steps, False)

    def kernel(p: Point, algorithm: str) -> VariantKernel:
        tuned = tuned_kernel(p, algorithm)
        assert tuned.lanes == (_LANES if tuned.stochastic else WIDTH)
        return restepped(tuned, stochastic if tuned.stochastic else full, _start_output)

    return kernel
