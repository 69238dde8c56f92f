"""Optimization error.

Setting: smooth, convex, realizable and deterministic, so SGD is GD.
Loss: f(w) = w(1)²/2 + w(2)²/(2τ).
Claim: excess risk Ω(1/τ), for 1/T ≤ η ≤ 1.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 20, reconstructed.
"""

from decimal import Decimal

import numpy as np

from .definition import Construction, Cost, Point, Vector
from .series import output_factor, precisely


def risk(w: Vector, p: Point) -> float:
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
    loss=lambda w, z, p: risk(w, p),
    gradient=gradient,
    sample=lambda stream, count, p: np.zeros(count),
    start=lambda data, p: np.ones(2),
    risk=risk,
    dimension=lambda p: 2,
    smoothness=lambda p: max(1.0, 1 / p.tau),
    start_distance=2**0.5,
    realizable=True,
    deterministic=True,
    provenance=lambda p: "reconstructed",
    exact=exact,
    tuned_cost=lambda p, algorithm: Cost(4 * p.steps, 0),
)
