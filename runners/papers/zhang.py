"""Zhang, Zhang, Bald, Pingali, Chen and Goswami: the smooth stability bounds are tight."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper

CITATION = {
    "key": "zhang2022stability",
    "authors": ["Y. Zhang", "W. Zhang", "S. Bald", "V. Pingali", "C. Chen", "M. Goswami"],
    "title": "Stability of SGD: Tightness Analysis and Improved Bounds",
    "year": 2022,
    "proceedings": "Conference on Uncertainty in Artificial Intelligence",
    "arxiv": "2102.05274",
    "cited_as": "Zhang et al. (2022)",
}

_CONVEX = Claim(
    "convex-stability",
    construction="zhang",
    metric="distance",
    rate="tau/n",
    bound="lower",
    on="some smooth convex problem",
    trials=4000,
    sweeps=(Sweep("steps", steps="2^6:2^12:7", eta="2^-6", n=256, full={"steps": "2^6:2^16:11"}),),
    headline="One flipped sample moves the output in proportion to the horizon.",
    remark="A smooth loss is the contrast to bassily: it has no term η√T.",
)
_STRONGLY_CONVEX = Claim(
    "strongly-convex-stability",
    construction="zhang",
    params={"mu": 1},
    metric="distance",
    rate="1/(mu*n)",
    bound="lower",
    on="some smooth mu-strongly convex problem",
    conditions="ηT ≥ 1/mu",
    trials=1000,
    sweeps=(Sweep("n", n="16:1024:7", eta=0.5, steps=1024),),
    headline="Under strong convexity the distance stops growing, at the order 1/(μn).",
)

PAPER = BuiltInPaper(
    name="zhang", citation=CITATION, claims=(_CONVEX, _STRONGLY_CONVEX), topic="nonsmooth"
)
