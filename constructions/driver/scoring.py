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
    outputs: Vector, lanes: Lanes, slots: NDArray[np.int64], constants: Any, found: Vector
) -> None:
    samples, weights = lanes.samples, lanes.weights
    for lane in range(len(outputs)):
        w, training = Output(outputs[lane], lanes.multiplicities[lane], slots[lane]), 0.0
        for k in range(samples.shape[1]):
            weight = weights[lane, k if weights.shape[1] > 1 else 0]
            if weight:  # a sample that is only padding may have a loss that is no number
                training += weight * loss(w, samples[lane, k], constants)
        found[lane, 0], found[lane, 1] = risk(w, constants), training


@cache
def _kernel_of(form: SparseForm) -> Compiled:
    kernel = bound(_score, form.name, loss=form.loss, risk=form.risk)
    return Compiled(kernel, kernel.__qualname__, _nrt=False)


def risks(form: SparseForm, constants: Any, lanes: Lanes, outputs: Vector) -> Vector:
    """Return the population risk and the training risk of each lane's output."""
    found, contiguous = np.empty((len(outputs), 2)), Lanes(*map(np.ascontiguousarray, lanes))
    outputs = np.ascontiguousarray(outputs)
    _kernel_of(form)(outputs, contiguous, count_used(contiguous.multiplicities), constants, found)
    return found
