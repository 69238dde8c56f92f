"""The unique ERM fails, while ridge and one pass of SGD succeed.

Setting: convex and nearly 1-Lipschitz on the unit ball, not smooth, in d = ⌈bad·2^n⌉ dimensions.
Loss: f(w, α) = ‖α∘w‖ − Σ w_i/d², with fair bits α.
Claim: ERM has excess risk Ω(1) at every n.
Source: Amir, Koren and Livni's variant (arXiv 2102.01117, equation 27), less a constant, of the
loss of Shalev-Shwartz, Shamir, Srebro and Sridharan (JMLR, 2010).
"""

import math
from functools import lru_cache

import numpy as np

from ..errors import InputError
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.reduced import ReducedForm, ReducedRun
from .core.validation import adopt
from .maths import bad_coordinates
from .maths.masked_norm import masked_norm

_NEAR_THE_LIMIT = 2**20  # the dimension from which one pass is within about 0.1% of its limit


def dimension(p: Point) -> int:
    return bad_coordinates.dimension(p.bad, p.n)


def slope(p: Point) -> float:
    """Return ε = 1/d², at any n. It rounds to 0 beyond n = 540 or so."""
    return (0.5**p.n / bad_coordinates.mean_count(p.bad, p.n)) ** 2


def loss(w: Vector, z: Samples, p: Point) -> float:
    return float(math.sqrt(np.sum(z * w * w)) - np.sum(w) / len(w) / len(w))


def gradient(w: Vector, z: Samples, p: Point) -> Vector:
    norm = math.sqrt(np.sum(z * w * w))
    return np.asarray(z * w / (norm if norm else 1.0) - 1 / len(w) / len(w))


def height(count: int, ridge: float, p: Point) -> float:
    """Return the minimiser's value on each of `count` bad coordinates. It is 0 on the others."""
    return min(1 / math.sqrt(max(count, 1)), slope(p) / ridge if ridge else math.inf)


def ridge_minimiser(data: Samples, ridge: float, p: Point) -> Vector:
    bad = ~data.any(axis=0)
    return np.asarray(height(bad.sum(), ridge, p) * bad)


@lru_cache(maxsize=4096)
def norm_of_ones(count: int) -> float:
    """Return N(1, …, 1) = E√Binomial(count, 1/2)."""
    held, chances = bad_coordinates.binomial_law(count / 2, 0.5)
    return float(chances @ np.sqrt(held))


def _validate(p: Point) -> None:
    if dimension(p) ** 3 <= p.n**2:
        raise InputError(
            f"shalev_shwartz needs d^1.5 > n for its ERM to be the stated one, but at {p} it has "
            f"d = {dimension(p)}. Raise bad."
        )


def _obstacle(run: ReducedRun) -> str:
    p = run.p
    if run.coupled:
        return "does not cover a pair of runs"
    if run.algorithm == "erm":
        return ""
    if run.algorithm != "sgd" or run.repeats_samples:
        return "covers only ERM, and SGD for one pass, as with --sampling one_pass"
    if p.eta * (run.schedule.largest if run.schedule else 1) > 1:
        return "needs steps of at most 1"
    if run.schedule and run.schedule.ever_rises:  # a few coordinates may then carry the norm
        return "does not cover a --schedule that rises"
    small = dimension(p) < max(_NEAR_THE_LIMIT, 2**14 * p.steps)
    return "of one pass needs d ≥ 2^20 and d ≥ 2^14·T" if small else ""


def _cost(run: ReducedRun) -> Cost:
    if run.algorithm == "erm":
        return Cost(2000 + 40 * run.p.bad, 64)
    return Cost(20 * run.p.steps * len(run.windows), 64 * run.p.steps)


def _caption(run: ReducedRun) -> str:
    limit = "One pass is its limit as d grows, from which a dense run differs by a share of 1/√d."
    return limit if run.algorithm == "sgd" else ""


_BAD = Parameter(
    name="bad",
    summary="the expected number of coordinates whose bit is 0 in every sample",
    default=lambda p: 2.0,
    default_text="2",
    limits=(1e-100, 2.0**20),
)

CONSTRUCTION = Construction(
    name="shalev_shwartz",
    loss=loss,
    gradient=gradient,
    sample=lambda stream, count, p: stream.integers(2, size=(count, dimension(p)), dtype=np.bool_),
    start=lambda data, p: np.zeros(dimension(p)),
    risk=lambda w, p: masked_norm(w) - slope(p) * w.sum(),
    minimiser=lambda p: np.zeros(dimension(p)),
    minimum_risk=0.0,
    empirical_minimiser=lambda data, p: ridge_minimiser(data, 0.0, p),
    ridge_minimiser=ridge_minimiser,
    radius=1.0,
    parameters={"bad": _BAD},
    convex=True,
    lipschitz=lambda p: 1 + slope(p) ** 0.75,
    start_distance=0.0,
    start_uses_sample=False,
    grid={"n": "8:1024:8", "steps": "n", "eta": "1/sqrt(T)"},
)

_ABOUT = About(
    alias="unique_erm_fails",
    summary="nonsmooth: the unique ERM fails, while ridge and one pass of SGD succeed",
    formulas={
        "loss": "f(w, α) = ‖α∘w‖ − ε·Σ_i w_i on the unit ball, with ε = 1/d²",
        "sample": "α uniform on {0, 1}^d, d = ⌈bad·2^n⌉",
        "ties": "the norm's subgradient is 0 at 0",
        "start": "w_1 = 0",
        "minimiser": "w* = 0",
        "ERM": "min(1/√K, ε/ridge) on the K coordinates that are 0 in every sample, else 0",
        "Lipschitz": "1 + 1/d^1.5",
        "source": "Amir, Koren and Livni's (2021) variant, in their equation 27, of the loss of "
        "Shalev-Shwartz et al. (2010), whose paper was not read",
    },
    provenance=lambda p: "restated",
    algorithms=("erm",),
    validate=_validate,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension(p), sample=dimension(p)),
    reduced_form=ReducedForm(obstacle=_obstacle, cost=_cost, caption=_caption),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
