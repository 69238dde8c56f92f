"""A rare sample, in one dimension.

Setting: smooth, convex and realizable.
Loss: f(w, z) = z·w²/2, with z = 1 with probability 1/n, and otherwise 0.
Claim: excess risk O(1/n) at every long horizon, as for any such problem in one dimension.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 9 and 10. The instance is scolab's own.
"""

from dataclasses import replace

import numpy as np

from . import lemma19
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Point, Samples, Vector
from .core.validation import adopt


def add_gradient(
    w: Vector, z: float, p: Point, weight: float, grad: Vector, touched: Samples, count: int
) -> int:
    grad[0] += weight * z * w[0]
    return count


def exact(p: Point, algorithm: str, iterate: str) -> float | None:
    """Return the expected excess risk, which equals that of lemma19 at d = n."""
    return lemma19.exact(replace(p, params=(("d", p.n),)), algorithm, iterate)


def tuned_cost(p: Point, algorithm: str) -> Cost:
    return Cost(p.steps * (1 if algorithm == "sgd" else 1 / 8) + p.n, 160 * p.n)


CONSTRUCTION = Construction(
    name="rare",
    loss=lambda w, z, p: z * w[0] ** 2 / 2,
    gradient=lambda w, z, p: z * w,
    sample=lambda stream, count, p: 1.0 * (stream.indices(p.n, count)[:, 0] == 0),
    start=lambda data, p: np.ones(1),
    risk=lambda w, p: w[0] ** 2 / (2 * p.n),
    minimiser=lambda p: np.zeros(1),
    empirical_minimiser=lambda data, p: 1 - data.max(keepdims=True),
    exact=exact,
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="rare_sample",
    summary="one dimension, and a sample so rare that a third of the training sets lack it",
    formulas={
        "loss": "f(w, z) = z·w²/2, w real",
        "sample": "z = 1 with probability 1/n, and otherwise 0",
        "population risk": "F(w) = w²/(2n)",
        "start": "w_1 = 1",
        "minimiser": "w* = 0; realizable",
        "smoothness": "1",
    },
    provenance=lambda p: "own",
    roundoff=lambda p: 1e-26 / p.n,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=1, sample=1),
    tuned_cost=tuned_cost,
    variant_cost=tuned_cost,
    add_gradient=add_gradient,
    risk_gradient=lambda w, p: w / p.n,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
