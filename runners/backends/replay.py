"""Repeat single steps of a compiled run in Python, to catch any way in which the two differ.

`constructions/cpu/checks.py` mends the differences that are known. This finds the others, at states
spread over a real run, since a branch may be taken only late.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...constructions.core.definition import Vector
from ...constructions.cpu.differing_line import cause_of_difference
from ...errors import InputError
from ..cells import Cell

# It maps an iterate to the numbers that one step gives there.
Outcome = Callable[[Vector], Vector]
_ROUND_OFF, _NUDGE, _NUDGES = 1e-8, 1e-10, 3
_LARGEST = 1e100  # a run beyond this has diverged, and its overflows may differ
# A gradient in Python costs as much as some thousand compiled ones, so this is about 2% of a cell.
_SHARE_OF_THE_GRADIENTS, _FEWEST_GRADIENTS = 2e-5, 32
_STAGES = 8


def replayed_steps(cell: Cell, gradients: int) -> list[int]:
    """Choose the steps at or after which to replay. A replay costs `gradients` calls in Python.

    They are spread both evenly and in doublings. The latest are kept where there are too many.
    """
    last = cell.windows[-1].stop
    whole = _SHARE_OF_THE_GRADIENTS * cell.trials * last * cell.batch
    affordable = max(2, int(max(whole, _FEWEST_GRADIENTS) // gradients))
    doublings = (last >> shift for shift in range(1, last.bit_length() + 1))
    steps = sorted({*doublings, *(last * k // _STAGES for k in range(_STAGES))}, reverse=True)
    return sorted(steps[:: -(-len(steps) // affordable)])


def _nudged(w: Vector) -> Iterator[Vector]:
    rng, scale = np.random.default_rng(0), np.abs(w).max() or 1.0
    return (w + _NUDGE * scale * rng.normal(size=len(w)) for _ in range(_NUDGES))


def _differ(compiled: Vector, python: Vector, w: Vector, sensitivity: float = 0.0) -> bool:
    if not np.abs(python).max() < _LARGEST:
        return False
    allowed = _ROUND_OFF * (np.abs(python).max() + np.abs(w).max()) + sensitivity
    return not np.abs(compiled - python).max() <= allowed


def compare(
    owner: str, what: str, function: Any, where: str, w: Vector, compiled: Outcome, python: Outcome
) -> None:
    """Raise InputError if a function gives other values compiled than in Python, at and near w.

    Round-off may decide a tie at a kink, or be magnified by an ill-conditioned solve. So a
    difference counts only if it stays when w is nudged, and exceeds what such a nudge does.
    """
    if not np.abs(w).max() < _LARGEST:
        return
    expected, found = python(w), compiled(w)
    if not _differ(found, expected, w):
        return
    nearby = [(compiled(v), python(v), v) for v in _nudged(w)]
    sensitivity = float(np.ptp([values for _, values, _ in nearby], axis=0).max())
    if not all(_differ(*each, sensitivity) for each in nearby):
        return
    worst = int(np.argmax(np.nan_to_num(np.abs(found - expected), nan=np.inf)))
    raise InputError(
        f"{owner}: {what} gives other values compiled than in Python, {where}: {found[worst]:.6g} "
        f"against {expected[worst]:.6g}. {cause_of_difference(function, lambda: python(w))}"
    )
