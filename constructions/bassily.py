"""Instability: one sample sets off a kick at every later step.

Setting: convex and max(1, drift)-Lipschitz on the unit ball, not smooth, in T + 1 dimensions.
Loss: at w = (x, y), f(w, 0) = max(0, max_k x_k) and f(w, ±1) = −γ·Σ x_k ∓ drift·y.
Claim: on S = (1, 0, …, 0) and S′ = (0, …, 0) the outputs are Ω(η√T + ηT/n) apart.
Source: Bassily, Feldman, Guzmán and Talwar (arXiv 2006.06914), as equation 15 of Amir, Koren and
Livni (arXiv 2102.01117) restates it. The coordinate y and the law of z are scolab's variant.
"""

import math

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.reduced import ReducedForm, ReducedRun
from .core.streams import Stream
from .core.validation import adopt
from .maths.kicks import kicked

LIFT = 2.0**-60  # γ


def loss(w: Vector, z: float, p: Point) -> float:
    if z == 0:
        return float(max(0.0, np.max(w[:-1])))
    return float(-LIFT * np.sum(w[:-1]) - z * p.drift * w[-1])


def gradient(w: Vector, z: float, p: Point) -> Vector:
    grad = np.zeros(len(w))
    if z != 0:
        grad[:-1], grad[-1] = -LIFT, -z * p.drift
    elif kicked(w[:-1]) >= 0:
        grad[kicked(w[:-1])] = 1
    return grad


def sample(stream: Stream, count: int, p: Point) -> Samples:
    drawn = stream.indices(2 * p.n, count)[:, 0]
    return 1.0 * (drawn == 0) - (drawn == 1)


def risk(w: Vector, p: Point) -> float:
    return float((1 - 1 / p.n) * w[:-1].max(initial=0) - LIFT * w[:-1].sum() / p.n)


def ridge_minimiser(data: Samples, ridge: float, p: Point) -> Vector:
    """Only y gains anything, up to γ."""
    slope = p.drift * data.mean()
    return np.append(np.zeros(p.steps), slope and slope / max(ridge, abs(slope)))


def exact_distance(p: Point, algorithm: str, iterate: str) -> float | None:
    """Return GD's distance where the ball is slack. On S′ nothing moves."""

    def distance(squares: float, total: float) -> float:
        """`squares` is Σ a_t² from t = 2, and `total` is Σ a_t."""
        return p.eta * math.hypot((1 - 1 / p.n) * math.sqrt(squares), p.drift * total / p.n)

    steps, last = p.steps, distance(p.steps - 1, p.steps)
    if algorithm != "gd" or last > 1:
        return None
    squares = (steps - 2) * (steps - 1) * (2 * steps - 3) / (6 * steps**2)
    return last if iterate == "last" else distance(squares, (steps - 1) / 2)


def _cost(run: ReducedRun) -> Cost:
    p = run.p
    return Cost(p.steps * (12 + 6 * len(run.windows)) + p.n, 64 * p.steps + 16 * p.n)


_DRIFT = Parameter(
    name="drift",
    summary="the slope c along y, which gives the term ηT/n",
    default=lambda p: 1.0,
    default_text="1",
    limits=(0, 1e6),
)

CONSTRUCTION = Construction(
    name="bassily",
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(p.steps + 1),
    risk=risk,
    minimiser=lambda p: np.zeros(p.steps + 1),
    minimum_risk=0.0,
    empirical_minimiser=lambda data, p: ridge_minimiser(data, 0.0, p),
    ridge_minimiser=ridge_minimiser,
    radius=1.0,
    neighbours=lambda p: (np.eye(1, p.n)[0], np.zeros(p.n)),
    parameters={"drift": _DRIFT},
    convex=True,
    lipschitz=lambda p: max(1.0, p.drift),
    start_distance=0.0,
    start_uses_sample=False,
    grid={"eta": "2^-8", "steps": "2^8:2^12:5", "n": 64},
)

_ABOUT = About(
    alias="unstable_kicks",
    summary="nonsmooth: one sample moves the output by η√T, though nothing overfits",
    formulas={
        "loss": "f(w, 0) = M(x) and f(w, ±1) = −γ·Σ_k x_k ∓ drift·y on the unit ball, with "
        "w = (x, y), x in R^T, M(x) = max(0, max_k x_k) and γ = 1/2^60",
        "sample": "z = +1 and z = −1 each with probability 1/(2n), and otherwise 0",
        "pair": "S = (1, 0, …, 0) and S′ = (0, …, 0)",
        "ties": "M's subgradient is 0 unless some x_k > 0, and then e_k for the lowest k at the "
        "maximum",
        "start": "w_1 = 0",
        "minimiser": "w* = 0",
        "Lipschitz": "max(1, drift)",
        "source": "Bassily et al. (2020), known only as Amir, Koren and Livni (2021) restate it, "
        "in equation 15; y and the law of z are scolab's own variant",
    },
    provenance=lambda p: "restated_variant",
    method=lambda points: "bassily's excess risk is 0, up to γ: its effect is on stability.",
    roundoff=lambda p: 4 * LIFT * max(1.0, p.tau),
    exact_distance=exact_distance,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=p.steps + 1, sample=1),
    reduced_form=ReducedForm(
        obstacle=lambda run: "" if run.algorithm in ("gd", "sgd") else "covers only GD and SGD",
        cost=_cost,
    ),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
