"""Unobserved coordinates.

Setting: smooth, convex and realizable.
Loss: f(w, z) = w(z)²/2, with z uniform on d coordinates.
Claim: excess risk Ω(1/n) at d = 2n, for any method that moves only along gradients.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemma 19, reconstructed.
"""

from decimal import Decimal
from typing import Any

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Real, Samples, Vector
from .core.layouts import SampledCoordinates
from .core.sparse import SparseForm, add, at, multiplicity, scalar_code, slots, square
from .core.streams import Stream
from .core.validation import adopt
from .maths.quadratic import Reduced, cost_of_blocks
from .maths.series import binomial_mean, mean_power, mixed_powers, output_factor, precisely


def gradient(w: Vector, z: int, p: Point) -> Vector:
    grad = np.zeros_like(w)
    grad[z] = w[z]
    return grad


@precisely
def exact(p: Point, algorithm: str, iterate: str) -> Decimal | None:
    if p.eta > 2:
        return None  # the mean then rests on rare samples that the sum over counts leaves out
    eta, steps = Decimal(p.eta), p.steps

    def mean_square(count: int) -> Decimal:
        """Return E(output/start)² for a coordinate that occurs in `count` samples."""
        a = 1 - eta * count / p.n
        if algorithm == "gd" or a == 1:
            return output_factor(a, steps, iterate) ** 2
        b = 1 - eta * (2 - eta) * count / p.n
        if iterate == "last":
            return b**steps
        pairs = (1 + a) * steps * mean_power(b, steps) - 2 * a * mixed_powers(a, b, steps)
        return pairs / ((1 - a) * steps**2)

    return binomial_mean(mean_square, p.n, p.d) / (2 * int(p.d))


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return stream.indices(p.d, count)[:, 0]


def reduced(stream: Stream, p: Point) -> Reduced:
    """Reduce the problem to one block for all coordinates that occur in equally many samples."""
    sizes = np.bincount(np.unique(sample(stream, p.n, p), return_counts=True)[1])
    sizes[0] = p.d - sizes.sum()
    training = np.sqrt(np.arange(len(sizes)) / p.n).reshape(-1, 1, 1)
    return Reduced(training, np.full_like(training, p.d**-0.5), np.sqrt(sizes / p.d)[:, None])


def tuned_cost(p: Point, algorithm: str) -> Cost | None:
    return Cost(p.steps + 4 * p.n, 20 * min(p.d, 2 * p.n) + 8 * p.n) if algorithm == "sgd" else None


_DIMENSION = Parameter(
    name="d",
    summary="the dimension",
    default=lambda p: 2 * p.n,
    default_text="2*n",
    whole=True,
    limits=(1, 2**30),
)

CONSTRUCTION = Construction(
    name="lemma19",
    loss=lambda w, z, p: float(w[z] ** 2 / 2),
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.full(p.d, p.d**-0.5),
    risk=lambda w, p: float(w @ w / (2 * p.d)),
    minimiser=lambda p: np.zeros(p.d),
    empirical_minimiser=lambda data, p: (np.bincount(data, minlength=p.d) == 0) * p.d**-0.5,
    exact=exact,
    parameters={"d": _DIMENSION},
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="unobserved_coordinates",
    summary="coordinates that no sample touches stay where they began",
    formulas={
        "loss": "f(w, z) = w(z)²/2, w in R^d",
        "sample": "z uniform on the d coordinates",
        "population risk": "F(w) = ‖w‖²/(2d)",
        "start": "w_1 = 1/√d in every coordinate",
        "minimiser": "w* = 0; realizable",
        "smoothness": "1",
    },
    provenance=lambda p: "reconstructed" if p.d == 2 * p.n else "own",
    roundoff=lambda p: 1e-26 / p.d,
)


@scalar_code
def _sparse_loss(w: Any, z: int, d: int) -> Real:
    return square(at(w, z)) / 2


@scalar_code
def _sparse_gradient(w: Any, z: int, d: int) -> None:
    add(w, z, at(w, z))


@scalar_code
def _sparse_risk(w: Any, d: int) -> Real:
    total = 0.0
    for z in range(slots(w)):
        total += multiplicity(w, z) * _sparse_loss(w, z, d)
    return total / d


@scalar_code
def _squared_risk_gradient(w: Any, d: int) -> Real:
    return 2 * _sparse_risk(w, d) / d


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: p.d,
    start=lambda p: [p.d**-0.5],
    layout=SampledCoordinates(count=lambda p: p.d),
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=p.d, sample=1),
    tuned_cost=tuned_cost,
    quadratic=reduced,
    quadratic_cost=lambda p, outputs: cost_of_blocks(32, 1, outputs, 4 * p.n),
    risk_gradient=lambda w, p: w / p.d,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
