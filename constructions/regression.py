"""Linear regression with no noise.

Setting: smooth, convex and realizable.
Loss: f(w, x) = ⟨w − w*, x⟩²/2, with x uniform on {±1/√d}^d and w* = e_1.
Claim: excess risk O(log³n / n), and Ω(1/n) in the worst case.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 11. The instance is scolab's own.
"""

from typing import Any, NamedTuple

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Parameter, Point, Real, Samples, Vector
from .core.layouts import Compile, Coordinates, EveryCoordinate, Lanes, LaneSize, Layout, Streams
from .core.sparse import SparseForm, add, at, multiplicity, scalar_code, slots, square
from .core.streams import Stream
from .core.validation import adopt
from .maths.quadratic import Reduced, cost_of_blocks

_ROUND_OFF = 1e-13


def sample(stream: Any, count: int, p: Point) -> Samples:
    return (2.0 * stream.indices(2, count, lanes=p.d) - 1.0) / np.sqrt(p.d)


def reduced(stream: Stream, p: Point) -> Reduced:
    x = sample(stream, p.n, p)
    return Reduced(x[None] / np.sqrt(p.n), np.eye(p.d)[None] / np.sqrt(p.d), -np.eye(1, p.d))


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


@scalar_code
def _squared_risk_gradient(w: Any, d: int) -> Real:
    return 2 * _sparse_risk(w, d) / d


# Under GD the Hessian's eigenvectors do not interact. A slot is one of them, in units of w*'s part
# along it, so its multiplicity is that part's square. The only sample lists the eigenvalues.


@scalar_code
def _diagonal_loss(w: Any, curvatures: Vector, d: int) -> Real:
    total = 0.0
    for j in range(slots(w)):
        total += multiplicity(w, j) * curvatures[j] * square(at(w, j) - 1)
    return total / 2


@scalar_code
def _diagonal_gradient(w: Any, curvatures: Vector, d: int) -> None:
    for j in range(slots(w)):
        add(w, j, multiplicity(w, j) * curvatures[j] * (at(w, j) - 1.0))


@scalar_code
def _diagonal_risk(w: Any, d: int) -> Real:
    total = 0.0
    for j in range(slots(w)):
        total += multiplicity(w, j) * square(at(w, j) - 1)
    return total / (2 * d)


@scalar_code
def _diagonal_squared_risk_gradient(w: Any, d: int) -> Real:
    return 2 * _diagonal_risk(w, d) / d


class _Parts(NamedTuple):
    """w*'s part along each eigenvector, by lane, slot and coordinate."""

    parts: Vector

    def in_slots(self, vectors: Vector) -> Vector:
        squares = np.sum(self.parts**2, axis=2)
        return np.asarray((self.parts @ vectors[..., None])[..., 0] / np.maximum(squares, 1e-300))

    def whole(self, outputs: Vector) -> Vector:
        return np.asarray(outputs @ self.parts)


class _Eigenvectors(Layout):
    """The first slot is the Hessian's null space, if d > n."""

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        side = min(p.n, p.d)
        work = 4 * p.n * p.d + side * side * (64 + side + max(p.n, p.d) / 4)
        return LaneSize(1 + side, 8 + 8 * side, 48 * p.n * p.d, work, 1 + side)

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        return self.hold(sample(streams, p.n, p), p, full_batch, streams.compiled)[0]

    def hold(
        self, data: Samples, p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        x = np.ascontiguousarray(data) / np.sqrt(p.n)
        wide, transposed = p.d > p.n, x.transpose(0, 2, 1)
        curvatures, vectors = np.linalg.eigh(x @ transposed if wide else transposed @ x)
        vectors, curved = vectors.transpose(0, 2, 1), curvatures > _ROUND_OFF * curvatures[:, -1:]
        if wide:
            vectors = vectors @ x / np.sqrt(np.where(curved, curvatures, np.inf))[..., None]
        parts = np.pad(vectors * vectors[..., :1], ((0, 0), (1, 0), (0, 0)))
        null = np.eye(1, p.d) - parts.sum(axis=1)
        parts[:, 0] = null * (np.sum(null**2, axis=1, keepdims=True) > _ROUND_OFF)
        samples = np.pad(curvatures * curved, ((0, 0), (1, 0)))[:, None]
        return Lanes(samples, np.ones((len(x), 1)), np.sum(parts**2, axis=2)), _Parts(parts)


_FOR_GD = SparseForm(
    loss=_diagonal_loss,
    gradient=_diagonal_gradient,
    risk=_diagonal_risk,
    squared_risk_gradient=_diagonal_squared_risk_gradient,
    constants=lambda p: p.d,
    start=lambda p: [0.0],
    layout=_Eigenvectors(),
    minimiser=(1.0,),
)
_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: p.d,
    start=lambda p: [0.0],
    layout=EveryCoordinate(sample=sample, dimension=lambda p: p.d),
    minimiser=(1.0, 0.0),
    long_loops=True,
    for_gd=_FOR_GD,
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=p.d, sample=p.d),
    quadratic=reduced,
    quadratic_cost=lambda p, outputs: cost_of_blocks(1, p.d, outputs, p.n * p.d),
    risk_gradient=lambda w, p: (w - np.eye(1, p.d)[0]) / p.d,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
