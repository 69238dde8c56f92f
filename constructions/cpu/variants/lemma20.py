"""Variants on lemma20. The loss is deterministic, so batches and shuffles change nothing."""

from ...core.definition import DENORMAL_FLOOR, Point
from .. import lemma20 as tuned
from ..compiler import inlined, jitable
from .adapters import restepped
from .loop import NOW, OUTPUT, Steps, VariantKernel, rates_of


@jitable
def _start_output(state: tuned.State) -> None:
    for coordinate in range(2):
        state.w[coordinate, OUTPUT] = state.w[coordinate, NOW]


@inlined
def _shrink(w: tuple[float, float], rates: tuple[float, float]) -> tuple[float, float]:
    slope = w[NOW] - DENORMAL_FLOOR
    return w[NOW] - rates[NOW] * slope, w[OUTPUT] - rates[OUTPUT] * slope


@jitable
def _descend(state: tuned.State, steps: Steps) -> None:
    w, flatness = state.w, 1.0 / (state.eta * state.steps)
    steep, flat = (w[0, NOW], w[0, OUTPUT]), (w[1, NOW], w[1, OUTPUT])
    for t in range(len(steps.sizes)):
        steep = _shrink(steep, rates_of(steps, t, 1.0))
        flat = _shrink(flat, rates_of(steps, t, flatness))
    w[0, NOW], w[0, OUTPUT] = steep
    w[1, NOW], w[1, OUTPUT] = flat


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return restepped(tuned.kernel(p, algorithm), _descend, _start_output)
