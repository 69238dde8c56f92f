"""The squared hinge, in one dimension.

Setting: smooth, convex and realizable.
Loss: f(w, z) = max(0, w − z)²/2, with z uniform on [0, 1].
Claim: excess risk O(1/n) at every long horizon, as for any such problem in one dimension.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 9 and 10. The instance is scolab's own.
"""

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Point, Real, Samples, Vector
from .core.validation import adopt

LEVELS = 2**31  # z is the midpoint of one of this many equal subintervals of [0, 1]


def level(index: Real) -> Real:
    """Return the sample z that an index below LEVELS stands for."""
    return (index + 0.5) / LEVELS


def risk_at(w: float) -> float:
    """Return the population risk at the scalar w."""
    return (w * w - w + 1 / 3) / 2 if w > 1 else 0.0 if w <= 0 else w**3 / 6


def add_gradient(
    w: Vector, z: float, p: Point, weight: float, grad: Vector, touched: Samples, count: int
) -> int:
    grad[0] += weight * max(0.0, w[0] - z)
    return count


def tuned_cost(p: Point, algorithm: str) -> Cost:
    return Cost(4 * p.steps + 64 * p.n, 32 * p.n)


CONSTRUCTION = Construction(
    name="hinge",
    loss=lambda w, z, p: max(w[0] - z, 0.0) ** 2 / 2,
    gradient=lambda w, z, p: np.maximum(w - z, 0),
    sample=lambda stream, count, p: level(stream.indices(LEVELS, count)[:, 0]),
    start=lambda data, p: np.ones(1),
    risk=lambda w, p: risk_at(w[0]),
    minimiser=lambda p: np.zeros(1),
    empirical_minimiser=lambda data, p: data.min(keepdims=True),
    convex=True,
    smoothness=1.0,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="squared_hinge",
    summary="one dimension, in which training stops at the smallest sample",
    formulas={
        "loss": "f(w, z) = max(0, w − z)²/2, w real",
        "sample": "z uniform on [0, 1]",
        "population risk": "F(w) = w³/6 on [0, 1]",
        "start": "w_1 = 1",
        "minimiser": "w* = 0, or any point below; realizable",
        "smoothness": "1",
    },
    provenance=lambda p: "own",
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=1, sample=1),
    tuned_cost=tuned_cost,
    variant_cost=tuned_cost,
    add_gradient=add_gradient,
    risk_gradient=lambda w, p: np.where(w > 1, w - 1 / 2, np.maximum(w, 0) ** 2 / 2),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
