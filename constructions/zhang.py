"""The stability bounds for smooth losses are tight.

Setting: smooth and convex, in one dimension, not realizable.
Loss: f(w, z) = μw²/2 − z·w, with z uniform on ±1.
Claim: flipping one sample moves the output by Ω(τ/n) at μ = 0, and by Ω(1/(μn)) for τ ≥ 1/μ.
Source: Zhang, Zhang, Bald, Pingali, Chen and Goswami (arXiv 2102.05274), equation 1.
"""

from decimal import Decimal
from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Parameter, Point, Real, Samples
from .core.layouts import EveryCoordinate
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.streams import Stream
from .core.validation import adopt
from .maths.series import mean_power, output_factor, precisely


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return 2.0 * stream.indices(2, count)[..., 0] - 1.0


def _reach(p: Point, iterate: str) -> Decimal:
    """Return GD's output when every sample is 1."""
    eta, mu = Decimal(p.eta), Decimal(p.mu)
    if mu == 0:
        return eta * p.steps if iterate == "last" else eta * (p.steps - 1) / 2
    return (1 - output_factor(1 - eta * mu, p.steps, iterate)) / mu


@precisely
def exact(p: Point, algorithm: str, iterate: str) -> Decimal:
    eta, mu = Decimal(p.eta), Decimal(p.mu)
    if mu == 0 or algorithm == "gd":
        return mu * _reach(p, iterate) ** 2 / (2 * p.n)
    # SGD adds noise of mean zero, with each step's squared weight in the output.
    keep = 1 - eta * mu
    noise = eta**2 * p.steps * mean_power(keep**2, p.steps)
    if iterate == "average":
        noise = (1 - 2 * mean_power(keep, p.steps) + mean_power(keep**2, p.steps)) / mu**2 / p.steps
    return mu * (_reach(p, iterate) ** 2 + (p.n - 1) * noise) / (2 * p.n)


@precisely
def exact_distance(p: Point, algorithm: str, iterate: str) -> Decimal | None:
    """At ημ ≤ 1 every draw of the flipped sample pushes the same way, so SGD's mean is GD's."""
    return 2 * _reach(p, iterate) / p.n if p.eta * p.mu <= 1 else None


_CURVATURE = Parameter(
    name="mu",
    summary="the curvature μ, which is both the smoothness and the strong convexity",
    default=lambda p: 0.0,
    default_text="0",
    limits=(0, 1e100),
)

CONSTRUCTION = Construction(
    name="zhang",
    loss=lambda w, z, p: p.mu * w[0] * w[0] / 2 - z * w[0],
    gradient=lambda w, z, p: p.mu * w - z,
    sample=sample,
    start=lambda data, p: np.zeros(1),
    risk=lambda w, p: p.mu * w[0] ** 2 / 2,
    minimiser=lambda p: np.zeros(1),
    neighbours=lambda p: (np.ones(p.n), 1 - 2 * np.eye(1, p.n)[0]),
    exact=exact,
    parameters={"mu": _CURVATURE},
    convex=True,
    smoothness=lambda p: p.mu,
    lipschitz=lambda p: None if p.mu else 1.0,  # type: ignore[arg-type, return-value]
    quadratic=True,
    realizable=False,
    start_distance=0.0,
    start_uses_sample=False,
    grid={"eta": "2^-6", "steps": "2^6:2^10:5", "n": 64},
)

_ABOUT = About(
    alias="tight_stability",
    summary="smooth: one flipped sample moves the output as far as the stability bounds allow",
    formulas={
        "loss": "f(w, z) = μw²/2 − z·w, w real, μ = mu",
        "sample": "z uniform on {−1, +1}",
        "pair": "S = (1, …, 1) and S′ = (−1, 1, …, 1)",
        "population risk": "F(w) = μw²/2, which at μ = 0 is 0 everywhere",
        "start": "w_1 = 0",
        "minimiser": "w* = 0; not realizable",
        "smoothness": "μ",
        "Lipschitz": "1 at μ = 0; otherwise the gradients along a run are at most 2, if ημ ≤ 1",
        "source": "printed in Zhang et al. (2022), equation 1",
    },
    any_step=True,
    provenance=lambda p: "printed",
    method=lambda points: (
        "" if any(p.mu for p in points) else "At mu = 0 zhang has no excess risk, only instability."
    ),
    exact_distance=exact_distance,
)


@scalar_code
def _sparse_risk(w: Any, mu: float) -> Real:
    return mu * at(w, 0) * at(w, 0) / 2


@scalar_code
def _squared_risk_gradient(w: Any, mu: float) -> Real:
    return square(mu * at(w, 0))


@scalar_code
def _sparse_loss(w: Any, z: Real, mu: float) -> Real:
    return _sparse_risk(w, mu) - z * at(w, 0)


@scalar_code
def _sparse_gradient(w: Any, z: Real, mu: float) -> None:
    add(w, 0, mu * at(w, 0) - z)


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: p.mu,
    start=lambda p: [0.0],
    layout=EveryCoordinate(sample=sample),
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=1, sample=1),
    risk_gradient=lambda w, p: p.mu * w,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
