"""GD overfits, one pass of SGD does not, and the second epoch does.

Setting: convex and 2-Lipschitz on the unit ball, not smooth, in ⌈bad·2^n⌉ dimensions.
Loss: f(w, α) = √(δ² + ‖α∘h(w)‖²) − δ + γ₁⟨v, w⟩ + max(0, max_k w_k), with fair bits α.
Claim: GD has excess risk Ω(η√T) at every n, for η√T ≤ 1.
Source: Amir, Koren and Livni (arXiv 2102.01117), equation 16. With soft > 0 it is scolab's variant.
"""

import math

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.reduced import ReducedForm, ReducedRun
from .core.validation import adopt
from .maths import bad_coordinates, kicks
from .maths.masked_norm import masked_norm
from .maths.outputs import move_weights

_MOST_TERMS = 2**22  # in the closed form, which is left out where it would take seconds


def dimension(p: Point) -> int:
    return bad_coordinates.dimension(p.bad, p.n)


def tilt(bits: Samples, p: Point) -> Vector:
    """Return v. Its mean over the training set is negative on the bad coordinates alone."""
    return np.where(bits, 1.0, -1 / (2 * p.n))


def exact(p: Point, algorithm: str, iterate: str) -> float | None:
    """Return GD's risk where the ball is slack. Step t kicks the (t − 1)-th bad coordinate."""
    if algorithm != "gd":
        return None
    counts, chances = np.array([p.steps]), np.ones(1)
    if p.bad < 4 * p.steps + 100:  # beyond that, too few are bad with a probability under 1e-40
        mean = bad_coordinates.mean_count(p.bad, p.n)
        counts, chances = bad_coordinates.binomial_law(mean, 0.5**p.n)
    by_kicks = np.bincount(np.minimum(counts, p.steps - 1), chances)
    likely = np.flatnonzero(by_kicks > 1e-16)
    if kicks.ball_can_bind(p, likely[-1]) or likely.sum() > _MOST_TERMS:
        return None
    weights = move_weights(p.steps, iterate)
    risks = [masked_norm(weights[1 : count + 1], offset=p.soft) for count in likely]
    return float(p.eta * by_kicks[likely] @ risks)


def _most_kicks(run: ReducedRun) -> float:
    """Return a number of kicked coordinates that hardly any trial exceeds."""
    p = run.p
    most = p.bad + 8 * math.sqrt(p.bad) + 16 if run.algorithm == "gd" else math.inf
    return float(min(most, p.steps - 1))


def _obstacle(run: ReducedRun) -> str:
    """Say when the tilt may lift a coordinate that is not bad, or one that was already kicked.

    That matters only once the bad coordinates, which are always higher, have all been kicked.
    """
    p = run.p
    if kicks.obstacle(run) or not kicks.may_run_out(run, p.bad, 0.5):
        return kicks.obstacle(run)
    enough = "needs T ≥ 32 and bad ≥ 2T, so that the bad coordinates last,"
    if run.schedule and (run.algorithm != "gd" or run.schedule.least_positive < 2**-10):
        return f"{enough} under this --schedule"
    if run.algorithm == "gd":  # each projection shrinks the kicks toward the size of the tilt
        shrinkage = _most_kicks(run) * math.log2(1 + p.eta**2) / 2
        return f"{enough} where the ball acts this often" if shrinkage > 20 else ""
    if kicks.ball_can_bind(p):
        return f"{enough} for SGD at η√T > 1, though not for --algorithm gd"
    drifts = run.sampling == "replacement" and p.steps > 2 * p.n + 1
    return f"{enough} for more than 2n draws with replacement" if drifts else ""


def _cost(run: ReducedRun) -> Cost:
    p, kept = run.p, _most_kicks(run)
    if run.algorithm == "gd":
        return kicks.cost(run, kept, visits=0, scoring=0)
    visits = min(p.steps, 400 if run.sampling == "replacement" else 50)
    return kicks.cost(run, kept, visits, scoring=p.n * kept / 8)


def _caption(run: ReducedRun) -> str:
    if run.algorithm == "gd" or run.p.soft >= 1:
        return ""
    return "At soft < 1, SGD's average and the onset of overfitting depend on the threshold γ₂."


_BAD = Parameter(
    name="bad",
    summary="the expected number of coordinates whose bit is 0 in every sample",
    default=lambda p: 2.0 * p.steps,
    default_text="2T",
    limits=(1e-100, 2.0**50),
)
_SOFT = Parameter(
    name="soft",
    summary="δ/η, which rounds the norm's kink; from 1 up, no pull overshoots 0",
    default=lambda p: 0.0,
    default_text="0",
    limits=(0, 1e6),
)

CONSTRUCTION = Construction(
    name="amir",
    loss=lambda w, z, p: kicks.loss(w, z, tilt(z, p), p),
    gradient=lambda w, z, p: kicks.gradient(w, z, tilt(z, p), p),
    sample=lambda stream, count, p: stream.integers(2, size=(count, dimension(p)), dtype=np.bool_),
    start=lambda data, p: np.zeros(dimension(p)),
    risk=lambda w, p: kicks.risk(w, 0.5, 1 / 2 - 1 / (4 * p.n), p),
    minimiser=lambda p: np.zeros(dimension(p)),
    minimum_risk=0.0,
    empirical_minimiser=lambda data, p: np.zeros(dimension(p)),
    ridge_minimiser=lambda data, ridge, p: np.zeros(dimension(p)),
    radius=1.0,
    exact=exact,
    parameters={"bad": _BAD, "soft": _SOFT},
    convex=True,
    lipschitz=2.0,
    start_distance=0.0,
    start_uses_sample=False,
    grid={"n": "2^6:2^10:5", "steps": "n", "eta": "1/sqrt(T)"},
)

_ABOUT = About(
    alias="gd_overfits",
    summary="nonsmooth: GD overfits, one pass of SGD does not, and the second epoch does",
    formulas={
        "loss": "f(w, α) = √(δ² + ‖α∘h(w)‖²) − δ + γ₁⟨v, w⟩ + M(w) on the unit ball, with "
        "h(w)_i = min(0, w_i + γ₂), M(w) = max(0, max_k w_k), and v_i = 1 where α_i = 1, else "
        "−1/(2n)",
        "constants": "δ = soft·η, γ₂ = η/2^30, γ₁ = 1/(2^31·T·√d)",
        "sample": "α uniform on {0, 1}^d, d = ⌈bad·2^n⌉",
        "ties": "M's subgradient is 0 unless some w_k > 0, and then e_k for the lowest k at the "
        "maximum; a norm's is 0 at 0",
        "start": "w_1 = 0",
        "minimiser": "w* = 0, of the training risk too, up to γ₁",
        "Lipschitz": "2",
        "source": "printed in Amir, Koren and Livni (2021), equation 16, with offsets in M for the "
        "tie rule, and γ₂ = 2γ₁ηT; soft > 0 is scolab's own variant",
    },
    provenance=lambda p: "variant" if p.soft else "printed",
    trials=100,
    roundoff=lambda p: kicks.THRESHOLD * p.eta,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension(p), sample=dimension(p)),
    reduced_form=ReducedForm(obstacle=_obstacle, cost=_cost, caption=_caption),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
