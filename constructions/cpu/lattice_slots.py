"""What lattice's two kernels for SGD share. Each distinct value in a training set has a *slot*."""

import numpy as np

from ..core.definition import Point, Vector
from ..maths.lattice_forms import WORD
from ..maths.lattice_groups import angles
from .compiler import jitable
from .draws import SPARE, fill
from .kernel import Indices


def level_factors(p: Point) -> tuple[Vector, Vector]:
    """Return, by level, a pair's two shares of a step, and the squared residual of a difference 1.

    A subset of size j is held in units of tan θ_0 ⋯ tan θ_(j−1). A pair's residual is then a
    multiple of its difference, and a step draws its two ends together.
    """
    cos, sin = angles(p.n, p.levels)
    return np.column_stack([sin, cos]) ** 2, (cos * np.cumprod(sin / cos)) ** 2


@jitable
def draw_slots(slots: Indices, key: np.uint64, m: int) -> int:
    """Draw the sample, write each one's rank among the distinct values, and count those."""
    n = len(slots)
    words, values = np.empty(n + SPARE, dtype=np.uint32), np.zeros(n, dtype=np.int64)
    for lane in range(2):
        fill(words, key, lane, 0, n, WORD)
        for index in range(n):
            values[index] = (values[index] * WORD + words[index]) % m if lane else words[index]
    distinct, previous = 0, -1
    for index in np.argsort(values):
        if values[index] != previous:
            distinct, previous = distinct + 1, values[index]
        slots[index] = distinct - 1
    return distinct


@jitable
def sgd_risks(
    slots: Indices, m: int, fresh: float, own: Vector, scale: float
) -> tuple[float, float]:
    """Return the excess and training risks, from twice a fresh value's loss and each slot's."""
    met, unseen, seen, training = np.zeros(len(own)), m, 0.0, 0.0
    for slot in slots:
        training += own[slot] / len(slots)
        if not met[slot]:
            met[slot], unseen, seen = 1.0, unseen - 1, seen + own[slot]
    risk = (unseen * fresh + seen) / m
    return np.square(scale) * risk / 2, np.square(scale) * training / 2
