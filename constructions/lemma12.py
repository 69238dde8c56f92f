"""The anti-concentration quadratic.

Setting: smooth and convex, not realizable.
Loss: f(w, z) = w²/(2τ) + z·w, with z uniform on ±1.
Claim: excess risk Ω(τ/n), for 1/T ≤ η ≤ 1.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 12 (GD) and 13 (SGD), reconstructed.
"""

from decimal import Decimal
from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Point, Real, Samples, Vector
from .core.layouts import EveryCoordinate
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.streams import Stream
from .core.validation import adopt
from .maths.series import mean_power, output_factor, precisely


def loss(w: Vector, z: float, p: Point) -> float:
    return float(w[0] ** 2 / (2 * p.tau) + z * w[0])


def gradient(w: Vector, z: float, p: Point) -> Vector:
    return w / p.tau + z


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return 2.0 * stream.indices(2, count)[..., 0] - 1.0


def risk(w: Vector, p: Point) -> float:
    return float(w[0] ** 2 / (2 * p.tau))


@precisely
def exact(p: Point, algorithm: str, iterate: str) -> Decimal:
    eta, steps = Decimal(p.eta), p.steps
    keep = 1 - Decimal(1) / steps
    # The output is −τ·drift times the sample's mean, plus, under SGD, noise of mean zero.
    drift = 1 - output_factor(keep, steps, iterate)
    from_sample = eta * steps * drift**2 / (2 * p.n)
    if algorithm == "gd":
        return from_sample
    noise = mean_power(keep**2, steps)
    if iterate == "average":
        noise += 1 - 2 * mean_power(keep, steps)
    return from_sample + eta / 2 * (1 - Decimal(1) / p.n) * noise


@precisely
def exact_distance(p: Point, algorithm: str, iterate: str) -> Decimal:
    """Return the expected distance between the outputs on neighbouring training sets.

    The replaced sample moves the mean by 2/n half the time, and every step pushes the same way.
    """
    drift = 1 - output_factor(1 - Decimal(1) / p.steps, p.steps, iterate)
    return Decimal(p.eta) * p.steps * drift / p.n


def tuned_cost(p: Point, algorithm: str) -> Cost:
    if algorithm == "gd":
        return Cost(p.steps / 8 + p.n, 0)
    return Cost(p.steps + p.n, 32 * p.n)


CONSTRUCTION = Construction(
    name="lemma12",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(1),
    risk=risk,
    minimiser=lambda p: np.zeros(1),
    empirical_minimiser=lambda data, p: -p.tau * data.mean(keepdims=True),
    exact=exact,
    convex=True,
    smoothness=lambda p: 1 / p.tau,
    quadratic=True,
    realizable=False,
    start_distance=0.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="anti_concentration",
    summary="a flat quadratic that drifts with the sample's mean, and so overfits",
    formulas={
        "loss": "f(w, z) = w²/(2τ) + z·w, w real",
        "sample": "z uniform on {−1, +1}",
        "population risk": "F(w) = w²/(2τ)",
        "start": "w_1 = 0",
        "minimiser": "w* = 0; not realizable",
        "smoothness": "1/τ",
    },
    provenance=lambda p: "reconstructed",
    exact_distance=exact_distance,
)


@scalar_code
def _sparse_risk(w: Any, curvature: float) -> Real:
    return curvature * square(at(w, 0)) / 2


@scalar_code
def _squared_risk_gradient(w: Any, curvature: float) -> Real:
    return square(curvature * at(w, 0))


@scalar_code
def _sparse_loss(w: Any, z: Real, curvature: float) -> Real:
    return _sparse_risk(w, curvature) + z * at(w, 0)


@scalar_code
def _sparse_gradient(w: Any, z: Real, curvature: float) -> None:
    add(w, 0, curvature * at(w, 0) + z)


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: 1 / p.tau,
    start=lambda p: [0.0],
    layout=EveryCoordinate(sample=sample),
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=1, sample=1),
    tuned_cost=tuned_cost,
    risk_gradient=lambda w, p: w / p.tau,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
