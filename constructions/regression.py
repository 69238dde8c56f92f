"""Linear regression with no noise.

Setting: smooth, convex and realizable.
Loss: f(w, x) = ⟨w − w*, x⟩²/2, with x uniform on {±1/√d}^d and w* = e_1.
Claim: excess risk O(log³n / n), and Ω(1/n) in the worst case.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 11. The instance is scolab's own.
"""

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.streams import Stream
from .core.validation import adopt
from .maths.quadratic import Reduced, cost_of_blocks


def residual(w: Vector, x: Vector) -> float:
    total = 0.0
    for index in range(len(w)):
        total += w[index] * x[index]
    return float(total - x[0])


def add_gradient(
    w: Vector, x: Vector, p: Point, weight: float, grad: Vector, touched: Samples, count: int
) -> int:
    factor = weight * residual(w, x)
    for index in range(len(w)):
        grad[index] += factor * x[index]
    return count


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return (2.0 * stream.indices(2, count, lanes=p.d) - 1.0) / np.sqrt(p.d)


def reduced(stream: Stream, p: Point) -> Reduced:
    x = sample(stream, p.n, p)
    return Reduced(x[None] / np.sqrt(p.n), np.eye(p.d)[None] / np.sqrt(p.d), -np.eye(1, p.d))


def tuned_cost(p: Point, algorithm: str) -> Cost:
    side = min(p.n, p.d) if algorithm == "gd" else 0
    step = side**2 / 4 + 8 if side else p.d + 8
    return Cost(
        p.steps * step + p.n * p.d * (2 + side / 4), 8 * (p.n * (p.d + 1) + side**2 + 6 * p.d)
    )


_DIMENSION = Parameter(
    name="d",
    summary="the dimension",
    default=lambda p: 2 * p.n,
    default_text="2*n",
    whole=True,
    limits=(1, 2**30),
)

CONSTRUCTION = Construction(
    name="regression",
    loss=lambda w, x, p: (np.sum(w * x) - x[0]) ** 2 / 2,
    gradient=lambda w, x, p: (w @ x - x[0]) * x,
    sample=sample,
    start=lambda data, p: np.zeros(p.d),
    risk=lambda w, p: ((w[0] - 1) ** 2 + w[1:] @ w[1:]) / (2 * p.d),
    minimiser=lambda p: np.eye(1, p.d)[0],
    empirical_minimiser=lambda data, p: np.linalg.lstsq(data, data[:, 0], rcond=None)[0],
    parameters={"d": _DIMENSION},
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="linear_regression",
    summary="linear regression with no noise, overparameterized unless d is set below n",
    formulas={
        "loss": "f(w, x) = ⟨w − w*, x⟩²/2, w in R^d",
        "sample": "x uniform on {±1/√d}^d",
        "population risk": "F(w) = ‖w − w*‖²/(2d)",
        "start": "w_1 = 0",
        "minimiser": "w* = (1, 0, …, 0); realizable",
        "smoothness": "1",
    },
    provenance=lambda p: "own",
    roundoff=lambda p: p.d * (1e-14 / min(p.eta, 1.0)) ** 2,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=p.d, sample=p.d),
    tuned_cost=tuned_cost,
    variant_cost=tuned_cost,
    add_gradient=add_gradient,
    quadratic=reduced,
    quadratic_cost=lambda p, outputs: cost_of_blocks(1, p.d, outputs, p.n * p.d),
    risk_gradient=lambda w, p: (w - np.eye(1, p.d)[0]) / p.d,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
