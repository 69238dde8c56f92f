"""Variants on hinge. No step size is negative, so under GD the iterate still never rises."""

import numpy as np

from ...core.definition import Point
from .. import hinge as tuned
from ..compiler import jitable
from .adapters import restepped
from .loop import NOW, OUTPUT, Steps, VariantKernel, rates_of


@jitable
def _start_output(state: tuned.State) -> None:
    state.w[OUTPUT] = state.w[NOW]


@jitable
def _gd(state: tuned.State, steps: Steps) -> None:
    w, output, unit = state.w[NOW], state.w[OUTPUT], 1.0 / state.n
    active = np.searchsorted(state.z, w)
    for t in range(len(steps.sizes)):
        while active and state.z[active - 1] >= w:
            active -= 1
        (rate, output_rate), slope = rates_of(steps, t, unit), active * w - state.sums[active]
        w, output = w - rate * slope, output - output_rate * slope
    state.w[NOW], state.w[OUTPUT] = w, output


@jitable
def _sgd(state: tuned.State, steps: Steps) -> None:
    w, output, z, picks, done = state.w[NOW], state.w[OUTPUT], state.z, steps.picks, 0
    for t, size in enumerate(steps.sizes):
        slope = max(w - z[picks[0, np.uint64(done)]], 0.0)
        for each in range(done + 1, done + size):
            slope += max(w - z[picks[0, np.uint64(each)]], 0.0)
        rate, output_rate = rates_of(steps, t, 1.0)
        w, output, done = w - rate * slope, output - output_rate * slope, done + size
    state.w[NOW], state.w[OUTPUT] = w, output


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return restepped(tuned.kernel(p, algorithm), _gd if algorithm == "gd" else _sgd, _start_output)
