"""The k-copy construction.

Setting: smooth, convex and realizable, in k(n + 1) dimensions.
Loss: the sum over k copies of (√α·x − y(i))²/2, with α = c/τ and i uniform on n values.
Claim: excess risk Ω(τ/n²) for τ ≤ n and Ω(1/τ) for τ ≥ n, if 1/T ≤ η ≤ 1 and α ≤ 1.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 14 (GD) and 15 (SGD), reconstructed.
The `spread` start is this project's own.

As a vector, w lists the copies in turn, each as x, y(1), …, y(n).
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ..errors import InputError
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Real, Samples, Value, Vector
from .core.layouts import SampledCoordinates
from .core.sparse import SparseForm, add, at, multiplicity, scalar_code, slots, square
from .core.streams import Stream
from .core.validation import adopt
from .maths import witness
from .maths.quadratic import Reduced, cost_of_blocks
from .maths.series import output_factor, precisely


def alpha(p: Point) -> float:
    return float(p.c / p.tau)


def by_law(p: Point) -> bool:
    """Return whether the witness's existence is drawn from its exact law, and not searched for."""
    return bool(p.start == "witness" and p.witness == "law")


def surrogate_remedy(p: Point) -> str:
    return "Use --set start=spread, or --set witness=search at an n up to 12." if by_law(p) else ""


def stored_copies(p: Point) -> int:
    """Return how many copies are stored: under the law only the witness, as the rest stay at 0."""
    return 1 if by_law(p) else int(p.copies)


def residuals(w: Vector, p: Point) -> Vector:
    """Return the residuals √α·x − y(i), with a row for each copy."""
    copies = w.reshape(-1, p.n + 1)
    return math.sqrt(alpha(p)) * copies[:, :1] - copies[:, 1:]


def loss(w: Vector, z: Samples, p: Point) -> float:
    x = np.arange(len(z)) * (p.n + 1)  # where each copy begins in w
    return float(np.sum((math.sqrt(alpha(p)) * w[x] - w[x + 1 + z]) ** 2) / 2)


def gradient(w: Vector, z: Samples, p: Point) -> Vector:
    x = np.arange(len(z)) * (p.n + 1)
    y = x + 1 + z
    residual = math.sqrt(alpha(p)) * w[x] - w[y]
    grad = np.zeros_like(w)
    grad[x] = math.sqrt(alpha(p)) * residual
    grad[y] = -residual
    return grad


def risk_gradient(w: Vector, p: Point) -> Vector:
    each = residuals(w, p) / p.n
    return np.column_stack([math.sqrt(alpha(p)) * each.sum(axis=1), -each]).ravel()


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return stream.indices(p.n, count, lanes=stored_copies(p))


def training_set(stream: Stream, p: Point) -> Samples:
    if not by_law(p):
        return sample(stream, p.n, p)
    # By symmetry any permutation stands for the witness, and any other list for its absence.
    exists = stream.first_uniform() < witness.probability(p)
    return np.arange(p.n)[:, None] if exists else np.zeros((p.n, 1), dtype=np.int64)


def start(data: Samples, p: Point) -> Vector:
    copies = np.zeros((stored_copies(p), p.n + 1))
    if p.start == "spread":
        copies[:, 0] = p.copies**-0.5
    else:  # x = 1 in the first copy that has seen every index, if there is one
        permutations = np.all(np.sort(data, axis=0) == np.arange(p.n)[:, None], axis=0)
        copies[np.flatnonzero(permutations)[:1], 0] = 1.0
    return copies.ravel()


def empirical_minimiser(data: Samples, p: Point) -> Vector:
    """Return the nearest minimiser to the start: y(i) = √α·x wherever the data hold index i."""
    seen = np.zeros((stored_copies(p), p.n))
    seen[np.arange(len(seen)), data] = 1
    x = start(data, p)[:: p.n + 1] / (1 + alpha(p) * seen.sum(axis=1))
    return np.column_stack([x, math.sqrt(alpha(p)) * x[:, None] * seen]).ravel()


def moving_part(data: Samples, w: Vector, p: Point) -> tuple[Samples, Vector]:
    """Drop the copies that start at 0, since they stay there. If all do, keep one."""
    if p.start == "spread":
        return data, w
    copies = w.reshape(-1, p.n + 1)
    chosen = int(np.argmax(copies[:, 0]))
    return data[:, chosen : chosen + 1], copies[chosen]


def size(p: Point) -> Size:
    return Size(dimension=stored_copies(p) * (p.n + 1), sample=stored_copies(p))


def reduced(stream: Stream, p: Point) -> Reduced:
    """Reduce each copy to a block: x, then the classes of its y. A witness is assumed to exist."""
    sizes = np.array([[0, p.n]])
    if p.start == "spread":
        counts = [np.bincount(copy, minlength=p.n) for copy in sample(stream, p.n, p).T]
        most = np.max(counts)
        sizes = np.array([np.bincount(each, minlength=most + 1) for each in counts])
    copies, classes = sizes.shape
    against_x = np.sqrt(alpha(p) * sizes)[:, :, None]
    residuals = np.concatenate([against_x, np.tile(-np.eye(classes), (copies, 1, 1))], axis=2)
    start = np.tile(np.eye(1, classes + 1), (copies, 1)) / math.sqrt(copies)
    shares = np.arange(classes)[:, None] / p.n
    return Reduced(np.sqrt(shares) * residuals, residuals / math.sqrt(p.n), start)


def reduced_cost(p: Point, outputs: int) -> Cost:
    if p.start == "witness":
        return cost_of_blocks(1, 12, outputs, 0)
    return cost_of_blocks(p.copies, 12, outputs, 4 * p.n * p.copies)


def witness_path(p: Point, t: Vector) -> tuple[Vector, Vector]:
    """Return a witness's x and each y after t steps of GD, or their expectations under SGD."""
    a = alpha(p)
    y = math.sqrt(a) * (1 - (1 - p.eta * (a + 1 / p.n)) ** t) / (1 + a * p.n)
    return 1 - math.sqrt(a) * p.n * y, y


def _sgd_moments(eta: Decimal, a: Decimal, h: Decimal) -> Samples:
    """Return the matrix by which one SGD step on a witness acts on five expected moments.

    With u = √α·x − y and s its running sum they are mean(u²), mean(u)², mean(s·u),
    mean(s)·mean(u) and mean(s²), the means taken over the n coordinates; h = 1/n.
    """
    r = eta * (a + h)
    return np.array(
        [
            [1 - 2 * eta * h + eta**2 * (a**2 + 2 * a * h + h), -2 * eta * a, 0, 0, 0],
            [r**2, 1 - 2 * r, 0, 0, 0],
            [1 - eta * h, -eta * a, 1 - eta * h, -eta * a, 0],
            [0, 1 - r, 0, 1 - r, 0],
            [1, 0, 2, 0, 1],
        ],
        dtype=object,
    )


@precisely
def exact(p: Point, algorithm: str, iterate: str) -> Decimal | None:
    if p.start == "spread":
        return None
    eta, h = Decimal(p.eta), Decimal(1) / p.n
    a = Decimal(p.c) / (eta * p.steps)
    if algorithm == "gd":
        mean_square = output_factor(1 - eta * (a + h), p.steps, iterate) ** 2
    else:
        moments = np.linalg.matrix_power(_sgd_moments(eta, a, h), p.steps) @ [1, 1, 0, 0, 0]
        mean_square = moments[0] if iterate == "last" else moments[4] / Decimal(p.steps) ** 2
    return Decimal(witness.probability(p)) * a * mean_square / 2


def roundoff(p: Point) -> float:
    """Return the risk's floor: y stalls once a step is below its last digit, at residual εn/η."""
    return alpha(p) * min(1e-14 * p.n / min(p.eta, 1.0), 1e-6) ** 2


def validate(p: Point) -> None:
    if p.start == "witness" and p.witness == "search" and not witness.searchable(p):
        raise InputError(
            f"a witness search at n = {p.n} is out of reach: it needs n ≤ "
            f"{witness.LARGEST_COUNTED_N}, or n ≤ {witness.LARGEST_SEARCHED_N} with copies set. "
            "Lower n, or use --set witness=law."
        )


def tuned_cost(p: Point, algorithm: str) -> Cost:
    if p.start == "spread":
        return Cost(p.copies * (p.steps + 4 * p.n), p.n * (4 if algorithm == "gd" else 160))
    search = 4 * p.copies if p.witness == "search" else 16
    if algorithm == "gd":
        return Cost(search + p.steps / 8, 0)
    return Cost(search + p.steps + p.n, 64 * p.n)


def provenance(p: Point) -> str:
    as_proved = p.start == "witness" and p.copies == witness.default_copies(p.n)
    return "reconstructed" if as_proved else "own"


def method(points: Sequence[Point]) -> str:
    """Return a caveat on how these points' witnesses were found, if one is needed."""
    points = [p for p in points if p.start == "witness"]
    if any(witness.probability(p) < 0.01 for p in points):
        return "With so few copies hardly a trial has a witness: raise copies, or use start=spread."
    if any(p.witness == "law" for p in points):
        return "Where the copies are not searched, the witness is drawn from its exact law."
    return ""


def _default_copies(p: Point) -> Value:
    return 16 if p.start == "spread" else witness.default_copies(p.n)


_PARAMETERS = (
    Parameter(
        name="start",
        summary="where training begins",
        choices=("witness", "spread"),
        default=lambda p: "witness",
        default_text="witness",
        coupled="spread",
        names_instance=True,
    ),
    Parameter(name="c", summary="α = c/τ", default=lambda p: 1.0, default_text="1"),
    Parameter(
        name="copies",
        symbol="k",
        summary="k, the number of copies",
        default=_default_copies,
        default_text="⌈n^n/n!⌉ from the witness start, 16 from the spread start",
        whole=True,
        limits=(1, 1e15),
    ),
    Parameter(
        name="witness",
        summary="scan the copies for a witness, or draw its existence from the exact law",
        choices=("search", "law"),
        default=witness.default_method,
        default_text=f"search up to {witness.LARGEST_DEFAULT_SEARCH} copies, law beyond",
        applies=lambda p: p.start == "witness",
        changes_problem=False,
    ),
)

CONSTRUCTION = Construction(
    name="lemma14",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=start,
    risk=lambda w, p: float(np.sum(residuals(w, p) ** 2) / (2 * p.n)),
    minimiser=lambda p: np.zeros(stored_copies(p) * (p.n + 1)),
    empirical_minimiser=empirical_minimiser,
    exact=exact,
    parameters={parameter.name: parameter for parameter in _PARAMETERS},
    convex=True,
    smoothness=lambda p: 1 + alpha(p),
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=lambda p: p.start == "witness",
)

_ABOUT = About(
    alias="k_copies",
    summary="k copies of a slow coordinate x that drags n coordinates y along",
    formulas={
        "loss": "f(w, z) = Σ_j (√α·x_j − y_j(z_j))²/2 over k copies; x_j real, y_j in R^n, α = c/τ",
        "sample": "z = (z_1, …, z_k), independent and uniform on the n coordinates",
        "population risk": "F(w) = Σ_j ‖y_j − √α·x_j·1‖²/(2n)",
        "witness start": "x = 1 in the first copy whose n indices in the training set are a "
        "permutation, and 0 elsewhere; all 0 if there is no such copy. It is the proof's, and "
        "depends on the sample",
        "spread start": "x = 1/√k in every copy, y = 0. It is this project's, and ignores the "
        "sample",
        "minimiser": "w* = 0; realizable",
        "smoothness": "1 + α",
        "condition": "the claims need α ≤ 1",
    },
    provenance=provenance,
    method=method,
    conditions_hold=lambda p: alpha(p) <= 1 + 1e-12,
    validate=validate,
    roundoff=roundoff,
)


# The sparse form is of one copy. Its constants are √α and n.
@scalar_code
def _residual(w: Any, z: int, constants: tuple[float, int]) -> Real:
    return constants[0] * at(w, 0) - at(w, 1 + z)


@scalar_code
def _sparse_loss(w: Any, z: int, constants: tuple[float, int]) -> Real:
    return square(_residual(w, z, constants)) / 2


@scalar_code
def _sparse_gradient(w: Any, z: int, constants: tuple[float, int]) -> None:
    residual = _residual(w, z, constants)
    add(w, 0, constants[0] * residual)
    add(w, 1 + z, -residual)


@scalar_code
def _sparse_risk(w: Any, constants: tuple[float, int]) -> Real:
    total = 0.0
    for z in range(slots(w) - 1):
        total += multiplicity(w, 1 + z) * _sparse_loss(w, z, constants)
    return total / constants[1]


@scalar_code
def _squared_risk_gradient(w: Any, constants: tuple[float, int]) -> Real:
    total, squares = 0.0, 0.0
    for z in range(slots(w) - 1):
        residual = _residual(w, z, constants) / constants[1]
        total += multiplicity(w, 1 + z) * residual
        squares += multiplicity(w, 1 + z) * square(residual)
    return square(constants[0] * total) + squares


def _from_witness(p: Point) -> bool:
    """Only the witness moves then, and its sample i may as well hold coordinate i."""
    return bool(p.start == "witness")


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: (math.sqrt(alpha(p)), p.n),
    start=lambda p: [1.0 if _from_witness(p) else p.copies**-0.5, 0.0],
    layout=SampledCoordinates(shared=1, count=lambda p: p.n, in_order=_from_witness),
    copies=lambda p: 1 if _from_witness(p) else p.copies,
    moves_or_stays=_from_witness,
    search_work=lambda p: 4 * p.copies if _from_witness(p) and p.witness == "search" else 0,
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=size,
    tuned_cost=tuned_cost,
    training_set=training_set,
    quadratic=reduced,
    quadratic_cost=reduced_cost,
    surrogate_remedy=surrogate_remedy,
    moving_part=moving_part,
    moving_size=lambda p: size(p) if p.start == "spread" else Size(p.n + 1, 1),
    risk_gradient=risk_gradient,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
