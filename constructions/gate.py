"""An AND gate on the samples, which a smooth loss opens only after a horizon of order k·√n.

Setting: convex, 2-smooth and 5-Lipschitz on the ball of radius 2, with a start that ignores the
sample.
Loss: f(w, z) = −x_z + dist²((x, y), P)/2 + Σ (cos θ·y′(A ∪ {z}) − sin θ·y(A))²/2 over the sets A of
k of the m possible samples that lack z. In the polyhedron P, y(A) is on once all A's members are.
Claim: excess risk Ω(τ/n^1.5) for √n ≤ τ ≤ n^1.5 and η ≤ 1/2, which matches the upper bound.
Source: scolab's own, for the question of Amir, Koren and Livni (arXiv 2102.01117, section 5). It is
not peer-reviewed, and not known to be new. Its dimension is exponential in τ/√n.

As a vector, w is x, then y and then y′. Sets of one size are listed by their rank Σ C(a_i, i).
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
from .maths.gate_groups import RADIUS, angle, on_every_set, population_minimum
from .maths.lattice_forms import sample
from .maths.lattice_groups import most_groups, pattern_of
from .maths.subsets import Indices, choose, members_of, ties_of

_STEP_WORK = 30  # for each group, most of it in the projection
_SOLVER_STEPS = 1e5  # of ERM


def nearest_in_the_polyhedron(w: Vector, p: Point) -> Vector:
    """Project x and y, by accelerated ascent on the multipliers of the gates."""
    members, root, height = members_of(p.m, p.k), math.sqrt(p.n), choose(p.n, p.k) ** -0.5
    x, y = w[: p.m], w[p.m : p.m + len(members)]
    # The multipliers only lower x and raise y, so a gate that holds at first always does.
    lows = np.full(len(y), height * (1.0 - p.k))
    for i in range(p.k):
        lows += height * np.minimum(np.maximum(root * x[members[:, i]], 0), 1)
    broken = np.nonzero(lows > np.maximum(y, 0))[0]
    slopes = np.zeros((len(broken), p.m))
    for row in range(len(broken)):
        slopes[row][members[broken[row]]] = height * root
    step = 1 / (1 + p.k * height * root * slopes.sum(0).max())
    size = 1 + np.abs(w).max()
    multipliers, ahead, age = np.zeros(len(broken)), np.zeros(len(broken)), 0
    for _ in range(10**6):
        new_x = np.minimum(np.maximum(x - ahead @ slopes, 0), 1 / root)
        new_y = np.maximum(y[broken] + ahead, 0)
        moved = np.maximum(ahead + step * (height * (1 - p.k) + slopes @ new_x - new_y), 0)
        # At a fixed point each gate's inequality holds, and is tight or has the multiplier 0.
        if np.all(np.abs(moved - ahead) < 1e-15 * size):
            nearest = np.concatenate((new_x, np.maximum(y, 0)))
            nearest[p.m + broken] = new_y
            return nearest
        age = age + 1 if np.sum((moved - ahead) * (moved - multipliers)) > 0 else 0
        ahead, multipliers = moved + age / (age + 3) * (moved - multipliers), moved
    raise ArithmeticError("the projection on the polyhedron did not converge")


def residuals_of(w: Vector, z: int, p: Point) -> tuple[Vector, Indices, Indices]:
    """Return z's residuals, with the coordinates of y and of y′ in each."""
    lower, upper = ties_of(z, p.m, p.k)
    lower, upper = lower + p.m, upper + p.m + choose(p.m, p.k)
    cos, sin = angle(p.n, p.k)
    return cos * w[upper] - sin * w[lower], lower, upper


def loss(w: Vector, z: int, p: Point) -> float:
    nearest = nearest_in_the_polyhedron(w, p)
    squares = np.sum((w[: len(nearest)] - nearest) ** 2) + np.sum(residuals_of(w, z, p)[0] ** 2)
    return float(squares / 2 - w[z])


def gradient(w: Vector, z: int, p: Point) -> Vector:
    (cos, sin), nearest, grad = angle(p.n, p.k), nearest_in_the_polyhedron(w, p), np.zeros(len(w))
    residuals, lower, upper = residuals_of(w, z, p)
    grad[lower], grad[upper] = -sin * residuals, cos * residuals
    grad[: len(nearest)] += w[: len(nearest)] - nearest
    grad[z] -= 1
    return grad


def risk(w: Vector, p: Point) -> float:
    (cos, sin), nearest = angle(p.n, p.k), nearest_in_the_polyhedron(w, p)
    ranks = subsets.pairs(p.m, p.k + 1)[p.k]
    residuals = cos * w[len(nearest) + ranks[..., 1]] - sin * w[p.m + ranks[..., 0]]
    squares = np.sum((w[: len(nearest)] - nearest) ** 2) + np.sum(residuals**2) / p.m
    return float(squares / 2 - w[: p.m].mean())


def dimension(p: Point) -> int:
    below = subsets.count(p.m, p.k - 1)
    # Counts are capped, so a difference of two huge ones would be 0.
    return int(p.m + subsets.count(p.m, p.k + 1) - (below if below < 2**62 else 0))


def minimiser(p: Point) -> Vector:
    sizes = [math.comb(p.m, size) for size in (1, p.k, p.k + 1)]
    return np.repeat(population_minimum(p.n, p.m, p.k)[0] / np.sqrt(sizes), sizes)


def ridge_minimiser(data: Samples, ridge: float, p: Point) -> Vector:
    from .cpu import gate as compiled

    return on_every_set(data, compiled.ridge_minimiser(pattern_of(data), ridge, math.inf, p), p)


def _obstacle(run: ReducedRun) -> str:
    if obstacle := unless_plain_gd_or_erm(run):
        return obstacle
    if run.algorithm == "erm":  # A ridge matters from 1/(k√n) on, and round-off grows as k.
        is_lost = run.h.ridge and run.p.k**2 * math.sqrt(run.p.n) > 1e10
        return "needs k²·√n ≤ 1e10, beyond which round-off hides a ridge" if is_lost else ""
    return "needs η ≤ 1, under which no coordinate turns negative" if run.p.eta > 1 else ""


def _cost(run: ReducedRun) -> Cost:
    p = run.p
    groups = 2 + 2 * most_groups(p, p.k + 1) // (p.k + 2)
    steps = _SOLVER_STEPS if run.algorithm == "erm" else p.steps
    work = _STEP_WORK * steps * groups + 64 * p.n
    return Cost(work, (400 + 32 * len(run.windows)) * groups + 64 * p.n)


def validate(p: Point) -> None:
    if 2 * p.k > p.n or p.m < p.n:
        raise InputError(f"gate needs k ≤ n/2 and m ≥ n, but has {p}.")


_SIZE = Parameter(
    name="k",
    summary="the number of samples that open a gate, at most n/2",
    default=lambda p: max(1, min(round(p.tau / (4 * math.sqrt(p.n))), p.n // 2)),
    default_text="τ/(4√n), rounded, but from 1 to ⌊n/2⌋",
    whole=True,
    limits=(1, 2**25),
)

CONSTRUCTION = Construction(
    name="gate",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(dimension(p)),
    risk=risk,
    minimiser=minimiser,
    minimum_risk=lambda p: population_minimum(p.n, p.m, p.k)[1],
    empirical_minimiser=lambda data, p: ridge_minimiser(data, 0.0, p),
    ridge_minimiser=ridge_minimiser,
    radius=RADIUS,
    parameters={"m": POPULATION, "k": _SIZE},
    convex=True,
    smoothness=2.0,
    lipschitz=5.0,
    start_distance=RADIUS,
    start_uses_sample=False,
    grid={"n": "2^12", "steps": "2^14:2^18:5", "eta": 0.5},
)

_ABOUT = About(
    alias="bounded_smooth",
    summary="smooth: on a bounded domain, overfitting grows only as ηT/n^1.5",
    formulas={
        "loss": "f(w, z) = −x_z + dist²((x, y), P)/2 + Σ_A (cos θ·y′(A ∪ {z}) − sin θ·y(A))²/2, "
        "over the sets A of k values that lack z, with tan²θ = (k + 1)/(n − k)",
        "polyhedron": "with u = √n·x, P is 0 ≤ u_z ≤ 1, y(A) ≥ 0 and "
        "y(A) ≥ (1 − Σ_(z in A) (1 − u_z))/√C(n, k)",
        "domain": "the ball of radius 2",
        "sample": "z uniform on m values",
        "start": "w_1 = 0",
        "minimiser": "symmetric in the m values. For m = n², k ≥ 2 and n ≥ 16 it is x_z = 2/n and "
        "y = y′ = 0, with the risk −2/n",
        "smoothness": "2",
        "Lipschitz": "5",
        "status": "scolab's own, not peer-reviewed, and not known to be new. Its dimension, about "
        "m^(k+1)/(k + 1)!, is exponential in τ/√n",
    },
    provenance=lambda p: "own",
    algorithms=("gd",),
    trials=32,
    method=lambda points: (
        "gate is not peer-reviewed, and not known to be new. Its dimension is exponential in ηT/√n."
    ),
    validate=validate,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=dimension(p), sample=1),
    reduced_form=ReducedForm(obstacle=_obstacle, cost=_cost),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
