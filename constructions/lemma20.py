"""Optimization error.

Setting: smooth, convex, realizable and deterministic, so SGD is GD.
Loss: f(w) = w(1)²/2 + w(2)²/(2τ).
Claim: excess risk Ω(1/τ), for 1/T ≤ η ≤ 1.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 20, reconstructed.
"""

from decimal import Decimal
from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Point, Real, Vector
from .core.layouts import NoSamples
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.validation import adopt
from .maths.series import output_factor, precisely


def loss(w: Vector, z: float, p: Point) -> float:
    return float(w[0] ** 2 / 2 + w[1] ** 2 / (2 * p.tau))


def gradient(w: Vector, z: float, p: Point) -> Vector:
    return np.array([w[0], w[1] / p.tau])


@precisely
def exact(p: Point, algorithm: str, iterate: str) -> Decimal:
    eta = Decimal(p.eta)
    steep = output_factor(1 - eta, p.steps, iterate)
    flat = output_factor(1 - Decimal(1) / p.steps, p.steps, iterate)
    return steep**2 / 2 + flat**2 / (2 * eta * p.steps)


CONSTRUCTION = Construction(
    name="lemma20",
    loss=loss,
    gradient=gradient,
    start=lambda data, p: np.ones(2),
    minimiser=lambda p: np.zeros(2),
    empirical_minimiser=lambda data, p: np.zeros(2),
    exact=exact,
    convex=True,
    smoothness=lambda p: max(1.0, 1 / p.tau),
    quadratic=True,
    realizable=True,
    start_distance=2**0.5,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="optimization_error",
    summary="a direction too flat to descend within the horizon",
    formulas={
        "loss": "f(w) = w(1)²/2 + w(2)²/(2τ)",
        "sample": "none: the loss is deterministic, so SGD is GD and n plays no part",
        "population risk": "F = f",
        "start": "w_1 = (1, 1)",
        "minimiser": "w* = 0; realizable",
        "smoothness": "max(1, 1/τ)",
    },
    provenance=lambda p: "reconstructed",
)


@scalar_code
def _sparse_risk(w: Any, curvature: float) -> Real:
    return (square(at(w, 0)) + curvature * square(at(w, 1))) / 2


@scalar_code
def _squared_risk_gradient(w: Any, curvature: float) -> Real:
    return square(at(w, 0)) + square(curvature * at(w, 1))


@scalar_code
def _sparse_loss(w: Any, z: Real, curvature: float) -> Real:
    return _sparse_risk(w, curvature)


@scalar_code
def _sparse_gradient(w: Any, z: Real, curvature: float) -> None:
    add(w, 0, at(w, 0))
    add(w, 1, curvature * at(w, 1))


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: 1 / p.tau,
    start=lambda p: [1.0],
    layout=NoSamples(dimension=2),
    vectorises=False,  # it has only one trial
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=2, sample=1),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
