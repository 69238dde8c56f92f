"""Turn step sizes and momentum coefficients into a table, with which a step is sparse.

With the velocity v, a step is v ← βv − ηg and then w ← w + v. So within a *span* of steps, the
effect of a gradient on every later iterate is known in advance. For each slot a lane holds:

- ITERATE: where w will be at the end of the span, if no further gradient comes.
- TOTAL: the sum that the averaged iterates will then have reached.
- VELOCITY: v, divided by the product of the βs so far. It changes only with a gradient.

A gradient moves these three in its own slots, and w is ITERATE less a known multiple of VELOCITY.
Only the first step of a span visits every slot.

That product must start again from 1 before it underflows, which begins a new *chunk* of the span.
Where steps are sparse, no slot is visited then. Each notes the CHUNK in which it last moved, so its
VELOCITY is rescaled when it is next read. From two chunks back, nothing is left of it.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Vector
from ..cpu.compiler import Compiled

# The table's columns. It has a row for each step.
RATE = 0  # the step size, over the batch size
ON_ITERATE, ON_TOTAL, ON_VELOCITY = 1, 2, 3  # the effects of a unit move in this step
GRADIENT_LAG, NEXT_LAG = 4, 5  # that multiple, for the gradient's point and for the next iterate
SUMMED = 6  # how many of the span's iterates, from this step's on, are averaged
BEGINS = 7  # one of the three values below
NOTHING, A_CHUNK, A_SPAN = 0.0, 1.0, 2.0
CHUNK_NUMBER = 8  # counted through the whole run
FADE = 9  # the product of βs with which the last chunk ended
COLUMNS = 10

_SMALLEST_PRODUCT = 1e-140
# A span ends before a gradient's effect on ITERATE exceeds this, which would cancel many digits.
_LARGEST_EFFECT = 128.0


@Compiled
def step_table(
    etas: Vector,
    betas: Vector,
    sizes: NDArray[np.int64],
    nesterov: bool,
    summed: bool,
    sparse_slots: int,
    before: Vector,
) -> Vector:
    """Return the table of these steps, which begin a span.

    `betas` is empty without momentum, and `sizes` under GD. `sparse_slots` counts a lane's slots if
    steps are sparse, and is otherwise 0. `before` is the row of the step before, or all 1.
    """
    table, momentum = np.empty((len(etas), COLUMNS)), len(betas) > 0
    product, chunk, fade = 1.0 / before[ON_VELOCITY], before[CHUNK_NUMBER], before[FADE]
    # A slot that moves once in so many steps loses no more digits by a span that long.
    effect, largest_effect = 0.0, max(_LARGEST_EFFECT, sparse_slots)
    for t in range(len(etas)):
        product *= betas[t] if momentum else 1.0
        effect += product if momentum else 0.0
        begins = A_CHUNK if product < _SMALLEST_PRODUCT else NOTHING
        if t == 0 or effect > largest_effect or (begins == A_CHUNK and not sparse_slots):
            begins = A_SPAN
        if begins != NOTHING:
            product, effect, chunk, fade = 1.0, 1.0, chunk + 1.0, product
        table[t, BEGINS], table[t, CHUNK_NUMBER], table[t, FADE] = begins, chunk, fade
        table[t, RATE] = etas[t] / sizes[t] if len(sizes) else etas[t]
        table[t, ON_VELOCITY], table[t, GRADIENT_LAG] = 1.0 / product, product
    on_iterate, on_total, later, next_lag = 0.0, 0.0, 0.0, 0.0
    for t in range(len(etas) - 1, -1, -1):
        next_beta = betas[t + 1] if momentum and t + 1 < len(etas) else 0.0
        on_iterate, on_total = 1.0 + next_beta * on_iterate, later + next_beta * on_total
        lag = next_lag + table[t, GRADIENT_LAG]
        later += 1.0 if summed else 0.0
        table[t, ON_ITERATE], table[t, ON_TOTAL], table[t, SUMMED] = on_iterate, on_total, later
        table[t, GRADIENT_LAG], table[t, NEXT_LAG] = next_lag if nesterov else lag, next_lag
        next_lag = lag * table[t, FADE] if table[t, BEGINS] == A_CHUNK else lag
        if table[t, BEGINS] == A_SPAN:
            on_iterate, on_total, later, next_lag = 0.0, 0.0, 0.0, 0.0
    return table
