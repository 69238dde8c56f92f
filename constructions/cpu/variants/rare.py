"""Variants on rare."""

from ...core.definition import DENORMAL_FLOOR, Real, Vector
from .. import rare as tuned
from ..compiler import inlined
from .scalars import scalar_kernels


@inlined
def _rates(state: tuned.State) -> Vector:
    return state.rates


@inlined
def _descent(w: Real, rate: Real, flatness: float) -> Real:
    return rate * w - rate * DENORMAL_FLOOR


kernel = scalar_kernels("rare", tuned.kernel, _rates, _descent)
