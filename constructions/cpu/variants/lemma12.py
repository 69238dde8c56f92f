"""Variants on lemma12."""

from ...core.definition import Real, Vector
from .. import lemma12 as tuned
from ..compiler import inlined
from .scalars import scalar_kernels


@inlined
def _pushes(state: tuned.State) -> Vector:
    return state.pushes


@inlined
def _descent(w: Real, push: Real, flatness: float) -> Real:
    return flatness * w - push


kernel = scalar_kernels("lemma12", tuned.kernel, _pushes, _descent)
