"""The norm of lattice's residuals, on which any method that fits well enough overfits.

Setting: convex and 1-Lipschitz on the unit ball, not smooth, with a start that ignores the sample.
Loss: f(w, z) = ‖r‖, where r(A) = cos θ_|A|·w(A ∪ {z}) − sin θ_|A|·w(A) over the sets A of fewer
than K of the m possible samples that lack z, with z uniform, and w fixed at 1 on the empty set.
Claim: excess risk Ω(τ/n) for √n ≤ τ ≤ n and η ≤ 1/√T, which matches the upper bound.
Source: scolab's own, for the question of Amir, Koren and Livni (arXiv 2102.01117, section 5). It is
not peer-reviewed, and not known to be new. Its dimension is exponential in τ²/n.

As a vector, w lists the sets as lattice's does, without the empty one.
"""

import math

import numpy as np

from ..errors import InputError
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.reduced import ReducedForm, ReducedRun, unless_plain_gd_or_erm
from .core.validation import adopt
from .lattice import POPULATION
from .maths import subsets
from .maths.lattice_forms import sample
from .maths.lattice_groups import angles, most_groups, pattern_of, whole_vector
from .maths.root_lattice_groups import Reduced, population_minimum
from .maths.subsets import choose, ties_of

_SOLVER_WORK = 1e5  # of ERM, for each group


def gradient_of_half_square(w: Vector, z: int, p: Point) -> Vector:
    """Return the gradient of half the squared loss, with its entry for the empty set.

    The residuals' rows are orthonormal, so its norm is the loss.
    """
    (cos, sin), v, first = angles(p.n, p.levels), np.concatenate((np.ones(1), w)), 0
    found = np.zeros(len(v))
    for size in range(p.levels):
        lower, upper = ties_of(z, p.m, size)
        following = first + choose(p.m, size)
        residuals = cos[size] * v[following + upper] - sin[size] * v[first + lower]
        found[following + upper], found[first + lower] = (
            cos[size] * residuals,
            -sin[size] * residuals,
        )
        first = following
    return found


def loss(w: Vector, z: int, p: Point) -> float:
    return math.sqrt(np.sum(gradient_of_half_square(w, z, p) ** 2))


def gradient(w: Vector, z: int, p: Point) -> Vector:
    found = gradient_of_half_square(w, z, p)
    norm = math.sqrt(np.sum(found**2))
    return found[1:] / norm if norm else found[1:]


def risk(w: Vector, p: Point) -> float:
    v, squares, first = np.append(1, w), np.zeros(p.m), 0
    for size, (cos, sin) in enumerate(zip(*angles(p.n, p.levels), strict=True)):
        ranks, following = subsets.pairs(p.m, p.levels)[size], first + math.comb(p.m, size)
        residuals = cos * v[following + ranks[..., 1]] - sin * v[first + ranks[..., 0]]
        squares, first = squares + (residuals**2).sum(axis=1), following
    return float(np.sqrt(squares).mean())


def dimension(p: Point) -> int:
    return subsets.count(p.m, p.levels) - 1


def minimiser(p: Point) -> Vector:
    sizes = [math.comb(p.m, size) for size in range(1, p.levels + 1)]
    return np.repeat(population_minimum(p.n, p.m, p.levels)[0][1:] / np.sqrt(sizes), sizes)


def ridge_minimiser(data: Samples, ridge: float, p: Point) -> Vector:
    norms = Reduced(pattern_of(data), p).minimiser(ridge)
    return whole_vector(np.asarray(data), norms, p.m, p.levels)[1:]


def _cost(run: ReducedRun) -> Cost:
    p, groups = run.p, most_groups(run.p, run.p.levels)
    work = _SOLVER_WORK if run.algorithm == "erm" else p.steps
    return Cost(work * (groups + 8) + 64 * p.n, (400 + 32 * len(run.windows)) * groups + 64 * p.n)


def validate(p: Point) -> None:
    if p.n < 2 or p.levels > min(p.n, p.m):
        raise InputError(f"root_lattice needs n ≥ 2, and levels at most n and m, but has {p}.")


_LEVELS = Parameter(
    name="levels",
    symbol="k",
    summary="K, the size of the largest sets, at most n and m",
    default=lambda p: max(1, min(round(p.tau**2 / (4 * p.n)), p.n // 2)),
    default_text="τ²/(4n), rounded, but from 1 to ⌊n/2⌋",
    whole=True,
    limits=(1, 2**26),
)

CONSTRUCTION = Construction(
    name="root_lattice",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(dimension(p)),
    risk=risk,
    minimiser=minimiser,
    minimum_risk=lambda p: population_minimum(p.n, p.m, p.levels)[1],
    empirical_minimiser=lambda data, p: ridge_minimiser(data, 0.0, p),
    ridge_minimiser=ridge_minimiser,
    radius=1.0,
    parameters={"m": POPULATION, "levels": _LEVELS},
    convex=True,
    lipschitz=1.0,
    start_distance=1.0,
    start_uses_sample=False,
    grid={"n": 256, "steps": "2^12:2^16:5", "eta": "1/sqrt(T)"},
)

_ABOUT = About(
    alias="bounded_nonsmooth",
    summary="nonsmooth: on a bounded domain, fitting the training set overfits as ηT/n",
    formulas={
        "loss": "f(w, z) = √(Σ_A (cos θ_|A|·w(A ∪ {z}) − sin θ_|A|·w(A))²), over the sets A of "
        "fewer than K values that lack z, with lattice's angles",
        "domain": "w is 1 at the empty set, and its other coordinates lie in the unit ball",
        "sample": "z uniform on m values",
        "start": "w_1 = 0",
        "minimiser": "symmetric in the m values, and computed; its risk is under 1/√n",
        "Lipschitz": "1",
        "status": "scolab's own, not peer-reviewed, and not known to be new. Its dimension, about "
        "m^K/K!, is exponential in τ²/n",
    },
    provenance=lambda p: "own",
    algorithms=("gd",),
    trials=32,
    method=lambda points: (
        "root_lattice is not peer-reviewed, and not known to be new. Its dimension is exponential "
        "in (ηT)²/n."
    ),
    any_step=True,
    validate=validate,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=dimension(p), sample=1),
    reduced_form=ReducedForm(obstacle=unless_plain_gd_or_erm, cost=_cost),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
