"""The squared hinge, in one dimension.

Setting: smooth, convex and realizable.
Loss: f(w, z) = max(0, w − z)²/2, with z uniform on [0, 1].
Claim: excess risk O(1/n) at every long horizon, as for any such problem in one dimension.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 9 and 10. The instance is scolab's own.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Point, Real, Samples, Vector
from .core.layouts import EveryCoordinate
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.streams import Stream
from .core.validation import adopt

LEVELS = 2**31  # z is the midpoint of one of this many equal subintervals of [0, 1]


def level(index: Real) -> Real:
    """Return the sample z that an index below LEVELS stands for."""
    return (index + 0.5) / LEVELS


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return level(stream.indices(LEVELS, count)[..., 0])


@scalar_code
def risk_at(w: float) -> float:
    """Return the population risk at the scalar w."""
    return (w * w - w + 1 / 3) / 2 if w > 1 else 0.0 if w <= 0 else w * w * w / 6


@scalar_code
def _slope_at(w: float) -> float:
    return w - 1 / 2 if w > 1 else 0.0 if w <= 0 else w * w / 2


CONSTRUCTION = Construction(
    name="hinge",
    loss=lambda w, z, p: max(w[0] - z, 0.0) ** 2 / 2,
    gradient=lambda w, z, p: np.maximum(w - z, 0),
    sample=sample,
    start=lambda data, p: np.ones(1),
    risk=lambda w, p: risk_at(w[0]),
    minimiser=lambda p: np.zeros(1),
    empirical_minimiser=lambda data, p: data.min(keepdims=True),  # the nearest to the start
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


@scalar_code
def _sparse_loss(w: Any, z: float, n: int) -> Real:
    return square(max(at(w, 0) - z, 0.0)) / 2


@scalar_code
def _sparse_gradient(w: Any, z: float, n: int) -> None:
    add(w, 0, max(at(w, 0) - z, 0.0))


@scalar_code
def _sparse_risk(w: Any, n: int) -> Real:
    return risk_at(at(w, 0))


@scalar_code
def _squared_risk_gradient(w: Any, n: int) -> Real:
    return square(_slope_at(at(w, 0)))


def _sorted_with_sums(data: Samples) -> tuple[Vector, Vector]:
    """Make each training set one sample: its values in order, then the sums of the first 0 to n."""
    ordered, zeros = np.sort(data, axis=1), np.zeros((len(data), 1))
    return np.hstack([ordered, zeros, ordered.cumsum(axis=1)])[:, None], np.ones((len(data), 1))


@scalar_code
def _training_loss(w: Any, whole: Vector, n: int) -> Real:
    total = 0.0
    for k in range(n):
        total += _sparse_loss(w, whole[k], n)
    return total / n


@scalar_code
def _training_gradient(w: Any, whole: Vector, n: int) -> None:
    """Find the samples below w by bisection, so that a step of GD takes time log n, and not n."""
    value, below, beyond = at(w, 0), 0, n
    while below < beyond:
        middle = (below + beyond) >> 1
        if whole[middle] < value:
            below = middle + 1
        else:
            beyond = middle
    add(w, 0, (below * value - whole[n + below]) * (1 / n))


_FOR_SGD = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: p.n,
    start=lambda p: [1.0],
    layout=EveryCoordinate(
        sample=sample,
        summary=_sorted_with_sums,
        summary_work=lambda p: 32 * p.n,
        summary_bytes=lambda p: 16 * p.n + 16,
        gd_step_work=lambda p: 4 + math.log2(p.n),
    ),
    vectorises=False,
)
_SPARSE_FORM = replace(
    _FOR_SGD, for_gd=replace(_FOR_SGD, loss=_training_loss, gradient=_training_gradient)
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=1, sample=1),
    risk_gradient=lambda w, p: np.array([_slope_at(w[0])]),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
