"""The kernel for example3. The output is minus the loss, and the model is just the degree H."""

import numpy as np

from ..core.definition import Vector
from .compiler import inlined
from .sphere import SphereKernel, power


@inlined
def _forward(degree: float, u: Vector, x: Vector, square: float) -> float:
    form = np.square(u[0]) + 2 * np.square(u[1])
    return float(-form * power(form, degree / 2 - 1))


@inlined
def _backward(
    degree: float, u: Vector, target: Vector, x: Vector, square: float, factor: float
) -> float:
    shrink = -factor * degree * power(np.square(u[0]) + 2 * np.square(u[1]), degree / 2 - 1)
    first, second = shrink * u[0], 2 * shrink * u[1]
    growth = first * (2 * u[0] + first) + second * (2 * u[1] + second)
    target[0] += first
    target[1] += second
    return float(growth)


KERNEL = SphereKernel(allocate=lambda p: float(p.H), forward=_forward, backward=_backward)
