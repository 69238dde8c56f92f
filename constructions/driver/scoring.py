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
from .views import Output, on_any_device

loss: Any = None
risk: Any = None
squared_risk_gradient: Any = None


def _score(
    outputs: Vector,
    lanes: Lanes,
    slots: NDArray[np.int64],
    constants: Any,
    minimiser: Vector,
    norms: bool,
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
        for slot in range(w.slots if norms else 0):
            apart = w.values[slot] - minimiser[min(slot, len(minimiser) - 1)]
            square += w.multiplicities[slot] * apart * apart
        found[lane, 0], found[lane, 1], found[lane, 2] = risk(w, constants), training, square
        found[lane, 3] = squared_risk_gradient(w, constants) if norms else 0.0


@on_any_device
def _unknown(w: Any, constants: Any) -> float:
    return np.nan


@cache
def _kernel_of(form: SparseForm) -> Compiled:
    squared = form.squared_risk_gradient or _unknown
    kernel = bound(_score, form.name, loss=form.loss, risk=form.risk, squared_risk_gradient=squared)
    return Compiled(kernel, kernel.__qualname__, _nrt=False)


def scores(form: SparseForm, constants: Any, lanes: Lanes, outputs: Vector, norms: bool) -> Vector:
    """Return each output's population and training risks, and if asked ‖w − w*‖² and ‖∇F(w)‖²."""
    found, contiguous = np.empty((len(outputs), 4)), Lanes(*map(np.ascontiguousarray, lanes))
    minimiser, slots = np.array(form.minimiser), count_used(contiguous.multiplicities)
    outputs = np.ascontiguousarray(outputs)
    _kernel_of(form)(outputs, contiguous, slots, constants, minimiser, norms, found)
    return found
