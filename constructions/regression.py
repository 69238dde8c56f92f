"""Linear regression with no noise.

Setting: smooth, convex and realizable.
Loss: f(w, x) = ⟨w − w*, x⟩²/2, with x uniform on {±1/√d}^d and w* = e_1.
Claim: excess risk O(log³n / n), and Ω(1/n) in the worst case.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 11. The instance is scolab's own.
"""

from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Real, Samples, Vector
from .core.layouts import EveryCoordinate
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.streams import Stream
from .core.validation import adopt
from .maths.quadratic import Reduced, cost_of_blocks


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return (2.0 * stream.indices(2, count, lanes=p.d) - 1.0) / np.sqrt(p.d)


def reduced(stream: Stream, p: Point) -> Reduced:
    x = sample(stream, p.n, p)
    return Reduced(x[None] / np.sqrt(p.n), np.eye(p.d)[None] / np.sqrt(p.d), -np.eye(1, p.d))


def tuned_cost(p: Point, algorithm: str) -> Cost | None:
    side = min(p.n, p.d)
    work = p.steps * (side**2 / 4 + 8) + p.n * p.d * (2 + side / 4)
    return Cost(work, 8 * (p.n * (p.d + 1) + side**2 + 6 * p.d)) if algorithm == "gd" else None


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


@scalar_code
def _residual(w: Any, x: Vector) -> Real:
    total = -x[0]
    for j in range(len(x)):
        total += at(w, j) * x[j]
    return total


@scalar_code
def _sparse_loss(w: Any, x: Vector, d: int) -> Real:
    return square(_residual(w, x)) / 2


@scalar_code
def _sparse_gradient(w: Any, x: Vector, d: int) -> None:
    residual = _residual(w, x)
    for j in range(len(x)):
        add(w, j, residual * x[j])


@scalar_code
def _sparse_risk(w: Any, d: int) -> Real:
    total = square(at(w, 0) - 1)
    for j in range(1, d):
        total += square(at(w, j))
    return total / (2 * d)


def _at_most_d_samples(data: Samples) -> tuple[Vector, Vector]:
    """Replace each X by the R of X = QR if that has fewer rows. The training loss is the same."""
    _, n, d = data.shape
    rows: Any = np.linalg.qr(data, mode="r") if d < n else data
    return rows, np.full(rows.shape[:2], 1 / n)


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    constants=lambda p: p.d,
    start=lambda p: [0.0],
    layout=EveryCoordinate(
        sample=sample,
        dimension=lambda p: p.d,
        summary=_at_most_d_samples,
        summary_work=lambda p: p.n * p.d * p.d if p.d < p.n else 0,
        summary_bytes=lambda p: 8 * min(p.n, p.d) * (p.d + 1),
        gd_step_work=lambda p: min(p.n, p.d) * (8 + p.d / 2),
    ),
    vectorises=False,  # the loops over its coordinates fill the registers
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=p.d, sample=p.d),
    tuned_cost=tuned_cost,
    quadratic=reduced,
    quadratic_cost=lambda p, outputs: cost_of_blocks(1, p.d, outputs, p.n * p.d),
    risk_gradient=lambda w, p: (w - np.eye(1, p.d)[0]) / p.d,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
