"""One pass of SGD generalizes, though its training risk stays large.

Setting: convex and 2-Lipschitz on the unit ball, not smooth, in ⌈2T/p^n⌉ dimensions.
Loss: f(w, α) = √(δ² + ‖α∘h(w)‖²) − δ − γ₁⟨α, w⟩ + max(0, max_k w_k), with bits α of mean p.
Claim: one pass has training risk Ω(η√n), and at η = 1/√n a population risk O(1/√n).
Source: scolab's variant, on the mechanism of Koren, Livni, Mansour and Sherman (arXiv 2202.13361)
as Vansover-Hager, Koren and Livni (arXiv 2505.08306) describe it in their Section 4.
"""

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point
from .core.reduced import ReducedForm, ReducedRun
from .core.validation import adopt
from .maths import bad_coordinates, kicks


def dimension(p: Point) -> int:
    """Return d, at which 2T coordinates are expected to be 1 in every sample."""
    return bad_coordinates.dimension(2 * p.steps, p.n, p.p)


def _obstacle(run: ReducedRun) -> str:
    if run.coupled:
        return "does not cover a pair of runs"
    if kicks.obstacle(run) or not kicks.may_run_out(run, 2 * run.p.steps, run.p.p):
        return kicks.obstacle(run)
    return "needs T ≥ 32, so that the coordinates that are 1 in every sample last"


def _cost(run: ReducedRun) -> Cost:
    p, coins = run.p, 10 * run.p.p * run.p.steps
    repeats = run.algorithm == "gd" or run.repeats_samples
    return kicks.cost(run, p.steps, coins + repeats * p.steps / 4, scoring=p.n * (30 + 8 * coins))


_PROBABILITY = Parameter(
    name="p",
    summary="the probability that a bit is 1",
    default=lambda p: min(0.5, 1 / p.n**2),
    default_text="1/n², or 1/2 at n = 1",
    limits=(1e-30, 0.5),
)
_SOFT = Parameter(
    name="soft",
    summary="δ/η, which rounds the norm's kink so that no pull overshoots 0",
    default=lambda p: 1.0,
    default_text="1",
    limits=(1, 1e6),
)

CONSTRUCTION = Construction(
    name="koren",
    loss=lambda w, z, p: kicks.loss(w, z, -1.0 * z, p),
    gradient=lambda w, z, p: kicks.gradient(w, z, -1.0 * z, p),
    sample=lambda stream, count, p: stream.random((count, dimension(p))) < p.p,
    start=lambda data, p: np.zeros(dimension(p)),
    risk=lambda w, p: kicks.risk(w, p.p, -p.p, p),
    minimiser=lambda p: np.zeros(dimension(p)),
    minimum_risk=0.0,
    empirical_minimiser=lambda data, p: np.zeros(dimension(p)),
    ridge_minimiser=lambda data, ridge, p: np.zeros(dimension(p)),
    radius=1.0,
    parameters={"p": _PROBABILITY, "soft": _SOFT},
    convex=True,
    lipschitz=2.0,
    start_distance=0.0,
    start_uses_sample=False,
    grid={"n": "2^6:2^10:5", "steps": "n", "eta": "1/sqrt(T)"},
)

_ABOUT = About(
    alias="one_pass_underfits",
    summary="nonsmooth: one pass of SGD generalizes, though its training risk stays large",
    formulas={
        "loss": "f(w, α) = √(δ² + ‖α∘h(w)‖²) − δ − γ₁⟨α, w⟩ + M(w) on the unit ball, with "
        "h(w)_i = min(0, w_i + γ₂) and M(w) = max(0, max_k w_k)",
        "constants": "δ = soft·η, γ₂ = η/2^30, γ₁ = 1/(2^31·T·√d)",
        "sample": "d = ⌈2T/p^n⌉ independent bits α_i, each 1 with probability p",
        "ties": "M's subgradient is 0 unless some w_k > 0, and then e_k for the lowest k at the "
        "maximum",
        "start": "w_1 = 0",
        "minimiser": "w* = 0, of the training risk too, up to γ₁",
        "Lipschitz": "2",
        "source": "scolab's own variant, on the mechanism of Koren et al. (2022) as Vansover-Hager "
        "et al. (2025) describe it",
    },
    provenance=lambda p: "variant",
    algorithms=("sgd",),
    trials=100,
    roundoff=lambda p: kicks.THRESHOLD * p.eta * p.p,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension(p), sample=dimension(p)),
    reduced_form=ReducedForm(obstacle=_obstacle, cost=_cost),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
