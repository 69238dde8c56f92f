"""Koren, Livni, Mansour and Sherman: one pass of SGD can generalize without fitting its sample."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper
from . import amir, vansover_hager

CITATION = {
    "key": "koren2022benign",
    "authors": ["T. Koren", "R. Livni", "Y. Mansour", "U. Sherman"],
    "title": "Benign Underfitting of Stochastic Gradient Descent",
    "year": 2022,
    "proceedings": "Advances in Neural Information Processing Systems",
    "arxiv": "2202.13361",
    "cited_as": "Koren et al.",
}
_RESTATED = "as Vansover-Hager, Koren and Livni restate it"

_UNDERFITS = Claim(
    "underfits",
    source=_RESTATED,
    construction="koren",
    algorithm="sgd",
    sampling="one_pass",
    metric="training_risk",
    rate="eta*sqrt(n)",
    bound="lower",
    on=amir.SOME_LIPSCHITZ,
    conditions="T = n and η√n ≤ 1",
    trials=16,
    sweeps=(Sweep("n", n="2^10:2^14:5", steps="n", eta="1/sqrt(n)", full={"n": "2^10:2^18:9"}),),
    headline="After one pass the training risk does not fall with n.",
    explanation="Each kick goes to a coordinate that all the earlier samples hold, and they are "
    "not read again.",
)
_GENERALIZES = Claim(
    "yet-generalizes",
    source=_RESTATED,
    construction="koren",
    algorithm="sgd",
    sampling="one_pass",
    iterate="average,last",
    rate="1/sqrt(n)",
    bound="upper",
    on="the problem that one pass underfits",
    conditions="T = n and η = 1/√n",
    trials=16,
    sweeps=(Sweep("n", n="2^8:2^12:5", steps="n", eta="1/sqrt(n)", full={"n": "2^8:2^16:9"}),),
    expected="loose",
    headline="Yet the population risk falls, and faster than 1/√n.",
    explanation="A fresh sample holds a kicked coordinate with probability 1/n² only.",
)

PAPER = BuiltInPaper(
    name="koren",
    citation=CITATION,
    cited=(vansover_hager.CITATION,),
    claims=(_UNDERFITS, _GENERALIZES),
    topic="nonsmooth",
)
