"""Refuse a loss that its trace does not reproduce, since its gradient would then be wrong."""

import dis
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, pairwise
from typing import Any, TypeAlias

import numpy as np

from ..core.definition import Vector
from ..user_code.contents import codes_in
from ..user_code.reach import Reach
from ..user_code.tracebacks import quoted
from .graph import NotDifferentiable

Loss: TypeAlias = Callable[[Vector, Any], float]
_DISTANCES = (0.0, *np.geomspace(0.01, 1, 15))  # from the start, relative to its scale
SAMPLES_TRIED = len(_DISTANCES)
_TOLERANCE = 1e-6  # relative; the trace widens single precision


def refuse_handlers(loss: object) -> None:
    """Raise NotDifferentiable at any `try`, as the errors that it awaits depend on values."""
    for code in (code for each in Reach(loss).functions for code in codes_in(each.__code__)):
        for step, following in pairwise(dis.get_instructions(code)):
            if step.opname == "PUSH_EXC_INFO" and following.opname != "WITH_EXCEPT_START":
                line = (following.positions and following.positions.lineno) or code.co_firstlineno
                raise NotDifferentiable(
                    "it has a `try`. Test for the failing case with `if` instead",
                    quoted(code.co_filename, line),
                )


def _pairs(own: Loss, traced: Loss, start: Vector, each: Sequence[Any]) -> Iterator[list[float]]:
    rng, scale = np.random.default_rng(0), 1 + np.abs(start).max()
    for distance, z in zip(_DISTANCES, cycle(each)):
        w = start + scale * distance * rng.normal(size=len(start))
        with suppress(Exception):  # w may lie outside the loss's domain
            yield [own(w, z), traced(w, z)]


@np.errstate(all="ignore")
def refuse_difference(own: Loss, traced: Loss, start: Vector, each: Sequence[Any]) -> None:
    """Raise NotDifferentiable if the two losses differ on these samples, at or near the start."""
    pairs = [pair for pair in _pairs(own, traced, start, each) if np.isfinite(pair).all()]
    # A loss near 0 may be a difference of terms of the usual size.
    usual = np.median(np.abs(pairs)) if pairs else 0.0
    for expected, found in pairs:
        if abs(expected - found) > _TOLERANCE * (abs(expected) + usual) + 1e-12:
            raise NotDifferentiable(
                f"it gives {expected:.6g} on numbers, but {found:.6g} as scolab followed it on "
                "symbols. Let it draw no random numbers, change no global, and use plain arrays"
            )
