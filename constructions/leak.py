"""A leak into coordinates that no sample holds.

Setting: smooth, convex and realizable, with a start that ignores the sample.
Loss: f(w, z) = (x − Σ y(j))²/(4(d + 1)) + Σ z(j)·y(j)²/4, with independent z(j) in {0, 1}.
Claim: against the conjectured O(1/n), the excess risk tends to a constant at d = 2^n.
Source: scolab's own, for the conjecture of Zhang, Teng and Zhang (arXiv 2303.10758).
"""

import math

import numpy as np
from numpy.typing import NDArray

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Real, Samples, Vector
from .core.sharing import shared_with_kernels
from .core.streams import Stream, below
from .core.validation import adopt
from .maths.occupancy import binomial_hazards, draw_classes
from .maths.quadratic import Reduced, cost_of_blocks


def inclusion_probability(p: Point) -> float:
    """Return P(z_j = 1) = 1 − d^(−1/n), at which on average one coordinate is in no sample."""
    return -math.expm1(-math.log(p.d) / p.n)


def chances(p: Point) -> Vector:
    """Return P(K = k | K ≥ k) for each k, where K counts the samples that hold a coordinate."""
    return binomial_hazards(p.n, inclusion_probability(p))


def loss(w: Vector, z: Vector, p: Point) -> float:
    y = w[1:]
    return float((w[0] - np.sum(y)) ** 2 / (4 * len(w)) + np.sum(z * y * y) / 4)


def gradient(w: Vector, z: Vector, p: Point) -> Vector:
    pull = (w[0] - np.sum(w[1:])) / (2 * len(w))
    return np.concatenate([[pull], z * w[1:] / 2 - pull])


def add_gradient(
    w: Vector, z: Vector, p: Point, weight: float, grad: Vector, touched: Samples, count: int
) -> int:
    pull = (w[0] - np.sum(w[1:])) / (2 * len(w))
    grad[0] += weight * pull
    for index in range(len(z)):
        grad[index + 1] += weight * (z[index] * w[index + 1] / 2 - pull)
    return count


@shared_with_kernels
def step(y: Real, total: Real, rate: Real, pull: Real) -> tuple[Real, Real]:
    """Add y to the sum of iterates, and move it. rate = ηz/2, and pull = η(x − Σy)/(2(d + 1))."""
    return y + (pull - rate * y), total + y


@shared_with_kernels
def risks(d: int, q: float, residual: Real, squares: Real, weighted: Real) -> tuple[Real, Real]:
    """Return the excess risk and the gap from x − Σy, Σy², and the training-weighted Σy².

    `q` is P(z_j = 1).
    """
    return residual * residual / (4 * (d + 1)) + q * squares / 4, (q * squares - weighted) / 4


def class_sizes(stream: Stream, p: Point) -> NDArray[np.int64]:
    """Draw, for each k, the number of coordinates that occur in exactly k samples."""
    sizes = np.zeros(len(chances(p)), dtype=np.int64)
    stream.compiled(draw_classes)(stream.key, p.d, chances(p), sizes)
    return sizes


def training_set(stream: Stream, p: Point) -> Samples:
    """Draw n samples as the kernels do: first how many samples hold each coordinate, then which.

    Each coordinate picks its samples by selection sampling, on a lane of its own. They come out
    sorted, and are shuffled for the sake of an algorithm that does not treat them alike.
    """
    sizes = class_sizes(stream, p)
    wanted, data = np.repeat(np.arange(len(sizes)), sizes), np.zeros((p.n, p.d))
    for sample, words in enumerate(stream.words(p.n, np.arange(1, p.d + 1, dtype=np.uint64))):
        data[sample] = taken = below(words, np.uint64(p.n - sample)) < wanted
        wanted -= taken
    return np.ascontiguousarray(data[:, stream.permutation(p.d)])


def empirical_minimiser(data: Samples, p: Point) -> Vector:
    """Return the nearest minimiser to the start: x is the sum of the y that no sample holds."""
    unseen = ~data.any(axis=0)
    return np.asarray(np.append(unseen.sum(), unseen) / (unseen.sum() + 1))


def reduced(stream: Stream, p: Point) -> Reduced:
    """Reduce the problem: m coordinates of one class move alike, and become one scaled by √m."""
    sizes = class_sizes(stream, p)
    counts = np.flatnonzero(sizes)
    coupling = np.append(1, -np.sqrt(sizes[counts])) / math.sqrt(2 * (p.d + 1))

    def factor(shares: Vector) -> Vector:
        matrix = np.diag(np.sqrt(np.append(0, shares) / 2))
        matrix[0] = coupling
        return matrix[None]

    population = factor(np.full(len(counts), inclusion_probability(p)))
    return Reduced(factor(counts / p.n), population, np.eye(1, len(coupling)))


def limit(p: Point) -> float:
    """Return the expected excess risk as ηT → ∞: P(z_j = 1)·E[K/(K + 1)²]/4, where K is the
    number of coordinates that occur in no sample."""
    pmf, mean = math.exp(p.d * math.log1p(-1 / p.d)), 0.0
    for unseen in range(1, min(p.d, 30) + 1):
        pmf *= (p.d - unseen + 1) / (unseen * (p.d - 1))
        mean += pmf * unseen / (unseen + 1) ** 2
    return float(inclusion_probability(p) * mean / 4)


def tuned_cost(p: Point, algorithm: str) -> Cost:
    classes = len(chances(p))
    drawing = classes * (40 + 8 * math.sqrt(p.d))
    if algorithm == "gd":
        return Cost(p.steps * (classes / 4 + 1) + drawing, 600 * classes)
    return Cost(p.steps * (p.d / 2 + 12) + 6 * p.n * p.d + drawing, p.d * (p.n + 16) + 4 * p.n)


def variant_cost(p: Point, algorithm: str) -> Cost:
    updates, memory = tuned_cost(p, algorithm)
    return Cost(updates, memory + (4 * p.d if algorithm == "sgd" else 0))


_DIMENSION = Parameter(
    name="d",
    summary="the number of coordinates y",
    default=lambda p: 64,
    default_text="64",
    whole=True,
    limits=(2, 2**30),
)

CONSTRUCTION = Construction(
    name="leak",
    loss=loss,
    gradient=gradient,
    sample=lambda stream, count, p: 1.0 * (stream.random((count, p.d)) < inclusion_probability(p)),
    start=lambda data, p: np.eye(1, p.d + 1)[0],
    risk=lambda w, p: risks(p.d, inclusion_probability(p), w[0] - np.sum(w[1:]), w[1:] @ w[1:], 0)[
        0
    ],
    minimiser=lambda p: np.zeros(p.d + 1),
    empirical_minimiser=empirical_minimiser,
    parameters={"d": _DIMENSION},
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
    grid={"eta": 1, "steps": "2^4:2^14:6", "n": 6},
)

_ABOUT = About(
    alias="unseen_leak",
    summary="long training pushes the start into the coordinates that no sample holds",
    formulas={
        "loss": "f(w, z) = (x − Σ_j y_j)²/(4(d + 1)) + Σ_j z_j·y_j²/4; x real, y in R^d",
        "sample": "independent z_j, each 1 with probability p = 1 − d^(−1/n), and otherwise 0",
        "population risk": "F(w) = (x − Σ_j y_j)²/(4(d + 1)) + p·‖y‖²/4",
        "start": "x = 1, y = 0",
        "minimiser": "w* = 0; realizable",
        "smoothness": "at most 1",
        "limit": "beyond a horizon of d/p the risk tends to p·E[K/(K + 1)²]/4, where K is "
        "Binomial(d, 1/d)",
    },
    provenance=lambda p: "own",
    roundoff=lambda p: 1e-28,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=p.d + 1, sample=p.d),
    tuned_cost=tuned_cost,
    variant_cost=variant_cost,
    add_gradient=add_gradient,
    training_set=training_set,
    quadratic=reduced,
    quadratic_cost=lambda p, outputs: cost_of_blocks(1, len(chances(p)) + 1, outputs, p.n),
    risk_gradient=lambda w, p: gradient(w, np.full(p.d, inclusion_probability(p)), p),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
