"""Shalev-Shwartz, Shamir, Srebro and Sridharan: a problem can be learnable though its ERM fails."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper
from . import amir

CITATION = {
    "key": "shalevshwartz2010learnability",
    "authors": ["S. Shalev-Shwartz", "O. Shamir", "N. Srebro", "K. Sridharan"],
    "title": "Learnability, Stability and Uniform Convergence",
    "year": 2010,
    "journal": "Journal of Machine Learning Research",
    "cited_as": "Shalev-Shwartz et al.",
}
_RESTATED = "as Amir, Koren and Livni restate it"

_ERM_FAILS = Claim(
    "unique-erm",
    source=_RESTATED,
    construction="shalev_shwartz",
    algorithm="erm",
    rate="1",
    bound="lower",
    on=amir.SOME_LIPSCHITZ,
    trials=2000,
    sweeps=(Sweep("n", n="8:1024:8", full={"n": "8:2^20:18"}),),
    headline="The only empirical minimiser is as bad at any n.",
    explanation="It puts all its weight on the coordinates that no training sample holds.",
)
_ONE_PASS = Claim(
    "yet-learnable",
    source=_RESTATED,
    construction="shalev_shwartz",
    algorithm="sgd",
    sampling="one_pass",
    iterate="average,last",
    rate="1/sqrt(n)",
    bound="upper",
    on="the problem on which ERM fails",
    conditions="T = n and η = 1/√n",
    trials=2,  # in the limit of large d they are all alike
    sweeps=(Sweep("n", n="2^5:2^12:8", steps="n", eta="1/sqrt(n)", full={"n": "2^5:2^16:12"}),),
    expected={"SGD, one pass": "loose", "SGD, one pass, last iterate": "tight"},
    headline="One pass of SGD learns the same problem.",
)

PAPER = BuiltInPaper(
    name="shalev_shwartz",
    citation=CITATION,
    cited=(amir.CITATION,),
    claims=(_ERM_FAILS, _ONE_PASS),
    topic="nonsmooth",
)
