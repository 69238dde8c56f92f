"""A lattice of subsets, up which long training climbs.

Setting: smooth, convex and realizable, with a start that ignores the sample.
Loss: f(w, z) = Σ (cos θ_|A|·w(A ∪ {z}) − sin θ_|A|·w(A))²/2 over the sets A of fewer than K of the
m possible samples that lack z, with z uniform.
Claim: excess risk Ω(τ/n²) for n ≤ τ ≤ n², under GD and SGD, which matches the upper bound.
Source: scolab's own, for the open problem of Zhang, Teng and Zhang (arXiv 2303.10758). It is not
peer-reviewed, and not known to be new. Its dimension is exponential in τ/n.

As a vector, w lists the sets by size, and those of one size by their rank Σ C(a_i, i).
"""

import math

import numpy as np

from ..errors import InputError
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.streams import Stream
from .core.validation import adopt
from .maths import lattice_groups, subsets
from .maths.lattice_forms import SPARSE_FORM, sample
from .maths.lattice_groups import angles

_KRYLOV_STEPS = 40


def pairs_of(z: int, m: int, levels: int) -> Samples:
    """Return a row for each set A in z's loss: its coordinate, that of A ∪ {z}, and its size."""
    choose = np.ones((levels + 1, m + 1), dtype=np.int64)  # C(a, i) at [i, a]
    for i in range(1, levels + 1):
        choose[i, 0], choose[i, 1:] = 0, np.cumsum(choose[i - 1, :-1])
    found, row, first = np.empty((choose[:levels, m - 1].sum(), 3), dtype=np.int64), 0, 0
    for size in range(levels):
        others = np.arange(size)  # A's elements, numbered among the values other than z
        for _ in range(choose[size, m - 1]):
            lower, upper, below = first, first + choose[size, m], 0
            for i in range(size):
                above = int(others[i] >= z)
                lower += choose[i + 1, others[i] + above]
                upper += choose[i + 1 + above, others[i] + above]
                below += 1 - above
            found[row, 0], found[row, 1], found[row, 2] = lower, upper + choose[below + 1, z], size
            row += 1
            for i in range(size):  # on to the next set
                others[i] += 1
                if i == size - 1 or others[i] < others[i + 1]:
                    break
                others[i] = i
        first += choose[size, m]
    return found


def loss(w: Vector, z: int, p: Point) -> float:
    (cos, sin), pairs = angles(p.n, p.levels), pairs_of(z, p.m, p.levels)
    residuals = cos[pairs[:, 2]] * w[pairs[:, 1]] - sin[pairs[:, 2]] * w[pairs[:, 0]]
    return float(np.sum(residuals**2) / 2)


def gradient(w: Vector, z: int, p: Point) -> Vector:
    (cos, sin), grad = angles(p.n, p.levels), np.zeros(len(w))
    for lower, upper, size in pairs_of(z, p.m, p.levels):
        residual = cos[size] * w[upper] - sin[size] * w[lower]
        grad[upper], grad[lower] = cos[size] * residual, -sin[size] * residual
    return grad


def risk_gradient(w: Vector, p: Point) -> Vector:
    """Return the mean gradient over the m values, from a table of all their pairs."""
    grad, first = np.zeros(len(w)), 0
    for size, (cos, sin) in enumerate(zip(*angles(p.n, p.levels), strict=True)):
        ranks, following = subsets.pairs(p.m, p.levels)[size], first + math.comb(p.m, size)
        lower, upper = first + ranks[..., 0].ravel(), following + ranks[..., 1].ravel()
        residuals = cos * w[upper] - sin * w[lower]
        grad += np.bincount(upper, cos * residuals, len(w))
        grad -= np.bincount(lower, sin * residuals, len(w))
        first = following
    return np.asarray(grad / p.m)


def dimension(p: Point) -> int:
    return subsets.count(p.m, p.levels)


def exact(p: Point, algorithm: str, iterate: str) -> float | None:
    return lattice_groups.expected_risk(p, iterate == "last") if algorithm == "gd" else None


def reduced(stream: Stream, p: Point) -> lattice_groups.Spectral:
    return lattice_groups.Spectral(lattice_groups.pattern_of(sample(stream, p.n, p)), p)


def reduced_cost(p: Point, outputs: int) -> Cost:
    if p.eta > 2:
        raise InputError("on the spectral back end lattice needs η ≤ 2. Use --backend cpu.")
    groups = lattice_groups.most_groups(p, p.levels)
    # Beyond two classes, the factors of the sparse Hessian fill in.
    filled = groups * (4 + groups / (p.levels + 1))
    work = outputs * _KRYLOV_STEPS * 10 * filled + 64 * p.n
    return Cost(work, 16 * (filled + _KRYLOV_STEPS * groups))


def fills_cube(p: Point) -> bool:
    """Return whether SGD should hold all the subsets of the n samples, and not only the small ones.

    That is faster once half of them are small. Below these n it is not worth a second compilation,
    and above them the cube leaves the cache.
    """
    return 8 <= p.n <= 19 and p.levels >= p.n // 2


def tuned_cost(p: Point, algorithm: str) -> Cost:
    if algorithm == "gd":
        groups = lattice_groups.most_groups(p, p.levels)
        return Cost(p.steps * (groups + 8) + 64 * p.n, 400 * groups + 64 * p.n)
    pairs = subsets.count(p.n - 1, p.levels - 1)
    tables = 48 * p.n * subsets.count(p.n // 2, p.levels - 1)
    held = subsets.count(p.n, p.levels)
    memory = 26 * 2**p.n if fills_cube(p) else 16 * held + tables
    return Cost((p.steps + p.n) * (pairs + 8) + held, memory + 64 * p.n)


def validate(p: Point) -> None:
    if p.n < 2 or p.levels > min(p.n, p.m):
        raise InputError(f"lattice needs n ≥ 2, and levels at most n and m, but has {p}.")


POPULATION = Parameter(
    name="m",
    summary="the number of possible samples",
    default=lambda p: p.n**2,
    default_text="n²",
    whole=True,
    limits=(1, 2**52),
)
_PARAMETERS = (
    POPULATION,
    Parameter(
        name="levels",
        symbol="k",
        summary="K, the size of the largest sets, at most n and m",
        # ηT is a rounded product, and must not be rounded up to a further level.
        default=lambda p: max(1, min(math.ceil(p.tau / (8 * p.n) - 1e-9), p.n // 2)),
        default_text="⌈τ/(8n)⌉, but at most ⌊n/2⌋",
        whole=True,
        limits=(1, 2**26),
    ),
)

CONSTRUCTION = Construction(
    name="lattice",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.eye(1, dimension(p))[0],
    risk=lambda w, p: float(w @ risk_gradient(w, p) / 2),
    minimiser=lambda p: np.zeros(dimension(p)),
    exact=exact,
    parameters={parameter.name: parameter for parameter in _PARAMETERS},
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
    grid={"eta": 1, "steps": "2^7:2^10:4", "n": 16},
)

_ABOUT = About(
    alias="subset_lattice",
    summary="long training climbs through the subsets of the training set, and overfits as ηT/n²",
    formulas={
        "loss": "f(w, z) = Σ_A (cos θ_|A|·w(A ∪ {z}) − sin θ_|A|·w(A))²/2, over the sets A of "
        "fewer than K values that lack z. w has a coordinate for each set of at most K values",
        "angles": "tan²θ_j = (j + 1)/(n − j)·ψ²_(j+1)/ψ²_j, with ψ_0 = 1 and "
        "ψ²_j = √(j/K) − √((j − 1)/K)",
        "sample": "z uniform on m values",
        "start": "1 at the empty set, and 0 elsewhere",
        "minimiser": "w* = 0; realizable",
        "smoothness": "1",
        "status": "scolab's own, not peer-reviewed, and not known to be new. Its dimension, about "
        "m^K/K!, is exponential in τ/n",
    },
    provenance=lambda p: "own",
    trials=100,
    method=lambda points: (
        "lattice is not peer-reviewed, and not known to be new. Its dimension is exponential in "
        "ηT/n."
    ),
    validate=validate,
)

_SHORTCUTS = Shortcuts(
    sparse_form=SPARSE_FORM,
    size=lambda p: Size(dimension=dimension(p), sample=1),
    tuned_cost=tuned_cost,
    risk_gradient=risk_gradient,
    quadratic=reduced,
    quadratic_cost=reduced_cost,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
