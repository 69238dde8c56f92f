"""Vansover-Hager, Koren and Livni: SGD overfits from its second epoch on."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper
from . import amir

CITATION = {
    "key": "vansoverhager2025rapid",
    "authors": ["S. Vansover-Hager", "T. Koren", "R. Livni"],
    "title": "Rapid Overfitting of Multi-Pass Stochastic Gradient Descent in Stochastic Convex "
    "Optimization",
    "year": 2025,
    "proceedings": "International Conference on Machine Learning",
    "arxiv": "2505.08306",
}

_SECOND_EPOCH = Claim(
    "second-epoch",
    source="Theorem 3.1, its first term",
    construction="amir",
    params={"soft": 1},
    algorithm="sgd",
    sampling="reshuffle",
    iterate="average,last",
    rate="eta*sqrt(T)",
    bound="lower",
    on=amir.SOME_LIPSCHITZ,
    conditions="T ≥ 2n and η√T ≤ 1",
    trials=8,
    sweeps=(
        Sweep("two epochs", n="2^8:2^12:5", steps="2*n", eta="1/sqrt(T)"),
        Sweep("four epochs", n="2^8:2^12:5", steps="4*n", eta="1/sqrt(T)"),
    ),
    headline="From the second epoch on, SGD overfits as GD does.",
    explanation="Once every sample has been seen, each kick lands where none of them pulls. After "
    "two epochs the average still rises with n, as the offset δ = η fades.",
)

PAPER = BuiltInPaper(
    name="vansover_hager",
    citation=CITATION,
    cited=(amir.CITATION,),
    caveat="Its claim is tested on scolab's variant of amir, in exponential dimension. The "
    "paper's own instance has a dimension linear in n, which float64 cannot simulate.",
    claims=(_SECOND_EPOCH,),
    topic="nonsmooth",
)
