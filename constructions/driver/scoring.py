"""Score the outputs of a sparse form's lanes, on the host."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Vector
from ..core.layouts import Lanes
from ..core.sparse import SparseForm
from ..cpu.compiler import Compiled, bound
from .runs import count_used
from .views import Output

loss: Any = None
risk: Any = None


def _score(
    outputs: Vector,
    lanes: Lanes,
    slots: NDArray[np.int64],
    constants: Any,
    minimiser: Vector,
    found: Vector,
) -> None:
    samples, weights = lanes.samples, lanes.weights
    for lane in range(len(outputs)):
        w = Output(outputs[lane], lanes.multiplicities[lane], slots[lane], samples[lane])
        training, square = 0.0, 0.0
        for k in range(samples.shape[1]):
            weight = weights[lane, k if weights.shape[1] > 1 else 0]
            if weight:  # a sample that is only padding may have a loss that is no number
                training += weight * loss(w, samples[lane, k], constants)
        for slot in range(w.slots if len(minimiser) else 0):
            apart = w.values[slot] - minimiser[min(slot, len(minimiser) - 1)]
            square += w.multiplicities[slot] * apart * apart
        found[lane, 0], found[lane, 1], found[lane, 2] = risk(w, constants), training, square


@cache
def _kernel_of(form: SparseForm) -> Compiled:
    kernel = bound(_score, form.name, loss=form.loss, risk=form.risk)
    return Compiled(kernel, kernel.__qualname__, _nrt=False)


def scores(
    form: SparseForm, constants: Any, lanes: Lanes, outputs: Vector, distance: bool
) -> Vector:
    """Return each output's population and training risks, and squared distance from w* if asked."""
    found, contiguous = np.empty((len(outputs), 3)), Lanes(*map(np.ascontiguousarray, lanes))
    minimiser, slots = np.array(form.minimiser * distance), count_used(contiguous.multiplicities)
    _kernel_of(form)(np.ascontiguousarray(outputs), contiguous, slots, constants, minimiser, found)
    return found
