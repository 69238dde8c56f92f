"""Bassily, Feldman, Guzmán and Talwar: on a nonsmooth loss, GD and SGD are only η√T-stable."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper
from . import amir, vansover_hager

CITATION = {
    "key": "bassily2020stability",
    "authors": ["R. Bassily", "V. Feldman", "C. Guzmán", "K. Talwar"],
    "title": "Stability of Stochastic Gradient Descent on Nonsmooth Convex Losses",
    "year": 2020,
    "proceedings": "Advances in Neural Information Processing Systems",
    "arxiv": "2006.06914",
    "cited_as": "Bassily et al.",
}
_RECALLED = "as recalled, and not checked against the paper"
_SLACK = "a distance of at most 1"
# The two terms cross at T = n².
_SWEEPS = (
    Sweep(
        "kicks",
        steps="2^6:2^14:9",
        eta="2^-8",
        n=4096,
        full={"steps": "2^6:2^18:13", "eta": "2^-10"},
    ),
    Sweep(
        "drift",
        steps="2^12:2^16:5",
        eta="2^-15",
        n=4,
        full={"steps": "2^12:2^20:9", "eta": "2^-19"},
    ),
    Sweep("n", n="2:16:4", eta="2^-16", steps="2^16", toward="small"),
)

_GD_LOWER = Claim(
    "gd-unstable",
    source=_RECALLED,
    construction="bassily",
    algorithm="gd",
    metric="distance",
    rate="eta*sqrt(T) + tau/n",
    bound="lower",
    on=amir.SOME_LIPSCHITZ,
    conditions=_SLACK,
    sweeps=_SWEEPS,
    headline="One sample moves GD's output by η√T, however large n is.",
    explanation="It lifts every coordinate above 0, and each later step then kicks a new one.",
    remark="The excess risk is 0 throughout: instability alone is not overfitting.",
)
_GD_UPPER = Claim(
    "gd-unstable-upper",
    source="as Vansover-Hager, Koren and Livni quote it",
    construction="bassily",
    algorithm="gd",
    metric="distance",
    rate="eta*sqrt(T) + tau/n",
    bound="upper",
    on="every convex Lipschitz problem",
    sweeps=_SWEEPS,
    headline="The upper bound on GD's instability is attained.",
)
_SGD_LOWER = Claim(
    "sgd-unstable",
    source=_RECALLED,
    construction="bassily",
    algorithm="sgd",
    metric="distance",
    rate="min(1, T/n)*eta*sqrt(T) + tau/n",
    bound="lower",
    on=amir.SOME_LIPSCHITZ,
    conditions=_SLACK,
    sweeps=(
        Sweep("epochs", n="2^6:2^12:7", steps="4*n", eta="2^-8", trials=1000),
        # At the shortest runs under 1% of the trials draw the sample in which the sets differ.
        Sweep("part of an epoch", steps="2^6:2^10:5", eta="2^-8", n=8192, trials=300_000),
    ),
    headline="SGD is as unstable, once it has drawn the sample in which the sets differ.",
)

PAPER = BuiltInPaper(
    name="bassily",
    citation=CITATION,
    cited=(amir.CITATION, vansover_hager.CITATION),
    claims=(_GD_LOWER, _GD_UPPER, _SGD_LOWER),
    topic="nonsmooth",
)
