"""Turn step sizes and momentum coefficients into a table, with which a step is sparse.

With the velocity v, a step is v ← βv − ηg and then w ← w + v. So within a *chunk* of steps, the
effect of a gradient on every later iterate is known in advance. For each slot a lane holds:

- ITERATE: where w will be at the end of the chunk, if no further gradient comes.
- TOTAL: the sum that the averaged iterates will then have reached.
- VELOCITY: v, divided by the product of the chunk's βs so far. It changes only with a gradient.

A gradient moves these three in its own slots, and w is ITERATE less a known multiple of VELOCITY.
Only the first step of a chunk visits every slot.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Vector
from ..cpu.compiler import Compiled

# The table's columns. It has a row for each step.
RATE = 0  # the step size, over the batch size
ON_ITERATE, ON_TOTAL, ON_VELOCITY = 1, 2, 3  # the effects of a unit move in this step
GRADIENT_LAG, NEXT_LAG = 4, 5  # that multiple, for the gradient's point and for the next iterate
DECAY = 6  # the factor of VELOCITY if this step begins a chunk, and otherwise −1
SUMMED = 7  # how many of the chunk's iterates, from this step's on, are averaged

# A chunk ends before the product of its βs falls below this, so that VELOCITY cannot overflow.
_SMALLEST_PRODUCT = 1e-140
# It also ends before a gradient's effect on ITERATE exceeds this, which would cancel many digits.
_LARGEST_EFFECT = 128.0


@Compiled
def step_table(
    etas: Vector,
    betas: Vector,
    sizes: NDArray[np.int64],
    nesterov: bool,
    summed: bool,
    product: float,
) -> tuple[Vector, float]:
    """Return the table of these steps, and the product of βs that their last chunk reaches.

    `product` is that of the steps before. `betas` is empty without momentum, and `sizes` under GD.
    """
    table, momentum, effect = np.empty((len(etas), 8)), len(betas) > 0, 0.0
    for t in range(len(etas)):
        product *= betas[t] if momentum else 1.0
        effect += product if momentum else 0.0
        begins = t == 0 or product < _SMALLEST_PRODUCT or effect > _LARGEST_EFFECT
        table[t, DECAY] = product if begins else -1.0
        if begins:
            product, effect = 1.0, 1.0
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
        next_lag = lag
        if table[t, DECAY] >= 0:
            on_iterate, on_total, later, next_lag = 0.0, 0.0, 0.0, 0.0
    return table, product
