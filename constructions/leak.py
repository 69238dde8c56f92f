"""A leak into coordinates that no sample holds.

Setting: smooth, convex and realizable, with a start that ignores the sample.
Loss: f(w, z) = (x − Σ y(j))²/(4(d + 1)) + Σ z(j)·y(j)²/4, with independent z(j) in {0, 1}.
Claim: against the conjectured O(1/n), the excess risk tends to a constant at d = 2^n.
Source: scolab's own, for the conjecture of Zhang, Teng and Zhang (arXiv 2303.10758).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Real, Samples, Vector
from .core.layouts import (
    BySlot,
    Compile,
    Coordinates,
    Lanes,
    LaneSize,
    Layout,
    Streams,
    Unchanged,
    equally_weighted,
)
from .core.sparse import SparseForm, add, at, multiplicity, scalar_code, slots, square
from .core.streams import Stream, below, block, word_of
from .core.validation import adopt
from .maths.occupancy import binomial_hazards, draw_classes
from .maths.quadratic import Reduced, cost_of_blocks


def inclusion_probability(p: Point) -> float:
    """Return P(z_j = 1) = 1 − d^(−1/n), at which on average one coordinate is in no sample."""
    return -math.expm1(-math.log(p.d) / p.n)


def chances(p: Point) -> Vector:
    """Return P(K = k | K ≥ k) for each k, where K counts the samples that hold a coordinate."""
    return binomial_hazards(p.n, inclusion_probability(p))


def loss(w: Vector, z: Real, p: Point) -> float:
    y = w[1:]
    return float((w[0] - np.sum(y)) ** 2 / (4 * len(w)) + np.sum(z * y * y) / 4)


def gradient(w: Vector, z: Vector, p: Point) -> Vector:
    x, y = w[0], w[1:]
    pull = (x - np.sum(y)) / (2 * len(w))
    grad = np.empty_like(w)
    grad[0] = pull
    grad[1:] = z * y / 2 - pull
    return grad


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


def reduced_cost(p: Point, outputs: int) -> Cost:
    work, memory = cost_of_blocks(1, len(chances(p)) + 1, outputs, p.n)
    return Cost(work + _drawing_work(p), memory)


def _drawing_work(p: Point) -> float:
    """Return the updates that it takes to draw the sizes of the classes."""
    return len(chances(p)) * (40 + 8 * math.sqrt(p.d))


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
    sample=lambda rng, count, p: 1.0 * (rng.random((count, p.d)) < inclusion_probability(p)),
    start=lambda data, p: np.eye(1, p.d + 1)[0],  # x = 1, y = 0
    risk=lambda w, p: loss(w, inclusion_probability(p), p),  # since the loss is linear in z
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


# In the sparse form, the constants are 1/(2(d + 1)) and P(z_j = 1).
@scalar_code
def _residual(w: Any) -> Real:
    total = at(w, 0)
    for j in range(1, slots(w)):
        total -= multiplicity(w, j) * at(w, j)
    return total


@scalar_code
def _sparse_loss(w: Any, z: Vector, constants: tuple[float, float]) -> Real:
    total = constants[0] * square(_residual(w)) / 2
    for j in range(1, slots(w)):
        total += multiplicity(w, j) * z[j - 1] * square(at(w, j)) / 4
    return total


@scalar_code
def _sparse_gradient(w: Any, z: Vector, constants: tuple[float, float]) -> None:
    pull = constants[0] * _residual(w)
    add(w, 0, pull)
    for j in range(slots(w) - 1):
        add(w, 1 + j, multiplicity(w, 1 + j) * (0.5 * z[j] * at(w, 1 + j) - pull))


@scalar_code
def _sparse_risk(w: Any, constants: tuple[float, float]) -> Real:
    squares = 0.0
    for j in range(1, slots(w)):
        squares += multiplicity(w, j) * square(at(w, j))
    return constants[0] * square(_residual(w)) / 2 + constants[1] * squares / 4


@scalar_code
def _squared_risk_gradient(w: Any, constants: tuple[float, float]) -> Real:
    pull = constants[0] * _residual(w)
    total = square(pull)
    for j in range(1, slots(w)):
        total += multiplicity(w, j) * square(constants[1] * at(w, j) / 2 - pull)
    return total


def _draw_class_sizes(keys: Any, d: int, hazards: Vector, sizes: NDArray[np.int64]) -> None:
    for trial in range(len(keys)):
        draw_classes(keys[trial], d, hazards, sizes[trial])


def _draw_samples(keys: Any, sizes: NDArray[np.int64], data: NDArray[np.uint8]) -> None:
    """Draw what `training_set` does before it shuffles the coordinates, which changes no risk."""
    trials, n, _ = data.shape
    for trial in range(trials):
        j = 0
        for count in range(sizes.shape[1]):
            for _ in range(sizes[trial, count]):
                wanted = count
                for first in range(0, n, 4):
                    words = block(keys[trial], np.uint64(j + 1), np.uint64(first // 4))
                    for k in range(first, min(first + 4, n)):
                        drawn = np.int64(below(word_of(words, k), np.uint64(n - k)))
                        data[trial, k, j] = taken = int(drawn < wanted)
                        wanted -= taken
                j += 1


class _Classes(Layout):
    """Under GD the coordinates in k samples move as one, along the mean sample, whose z is k/n."""

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        classes = len(chances(p))
        if full_batch:
            return LaneSize(
                1 + classes, 8 * classes, 24 * classes, _drawing_work(p), 1 + classes / 2
            )
        return LaneSize(1 + p.d, p.n * p.d, 0, _drawing_work(p) + 6 * p.n * p.d, 12 + p.d)

    def _of_classes(self, sizes: NDArray[np.int64], p: Point) -> Lanes:
        ones = np.ones((len(sizes), 1))
        mean = ones[:, None] * np.arange(sizes.shape[1]) / p.n
        return Lanes(mean, ones, np.hstack([ones, sizes]))

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        sizes = np.zeros((len(streams.keys), len(chances(p))), dtype=np.int64)
        streams.compiled(_draw_class_sizes)(streams.keys, p.d, chances(p), sizes)
        if full_batch:
            return self._of_classes(sizes, p)
        data = np.empty((len(sizes), p.n, p.d), dtype=np.uint8)
        streams.compiled(_draw_samples)(streams.keys, sizes, data)
        return equally_weighted(data, np.ones((len(data), 1 + p.d)))

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        if not full_batch:
            lanes = equally_weighted(data.astype(np.uint8), np.ones((len(data), 1 + p.d)))
            return lanes, Unchanged()
        counts = data.sum(axis=1).astype(np.intp)
        sizes = np.array([np.bincount(each, minlength=len(chances(p))) for each in counts])
        slot_of = np.pad(1 + counts, ((0, 0), (1, 0)))
        return self._of_classes(sizes, p), BySlot(slot_of, 1 + sizes.shape[1])


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: (1 / (2 * (p.d + 1)), inclusion_probability(p)),
    start=lambda p: [1.0, 0.0],
    layout=_Classes(),
    long_loops=True,
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=p.d + 1, sample=p.d),
    training_set=training_set,
    quadratic=reduced,
    quadratic_cost=reduced_cost,
    risk_gradient=lambda w, p: gradient(w, np.full(p.d, inclusion_probability(p)), p),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
