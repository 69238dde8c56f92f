"""Feldman: some ERM needs as many samples as there are dimensions."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper
from . import amir

CITATION = {
    "key": "feldman2016generalization",
    "authors": ["V. Feldman"],
    "title": "Generalization of ERM in Stochastic Convex Optimization: The Dimension Strikes Back",
    "year": 2016,
    "proceedings": "Advances in Neural Information Processing Systems",
    "arxiv": "1608.04414",
    "cited_as": "Feldman (2016)",
}
_LIVNI = {
    "key": "livni2024sample",
    "authors": ["R. Livni"],
    "title": "The Sample Complexity of Gradient Descent in Stochastic Convex Optimization",
    "year": 2024,
    "proceedings": "Advances in Neural Information Processing Systems",
    "arxiv": "2404.04931",
    "cited_as": "Livni (2024)",
}

_SOME_ERM = Claim(
    "some-erm",
    source="as Livni (2024) restates it",
    construction="feldman",
    algorithm="erm",
    rate="min(1, bits/n)",
    bound="lower",
    on=f"{amir.SOME_LIPSCHITZ} in 8·bits dimensions",
    trials=4000,
    sweeps=(
        Sweep("linear dimension", n="8:1024:8", full={"n": "8:2^20:18"}),
        Sweep("fixed dimension", n="2^6:2^12:7", params={"bits": 12}, full={"n": "2^6:2^16:11"}),
        Sweep(
            "dimension",
            n=4096,
            params={"bits": "4:256:7"},
            full={"n": 2**16, "params": {"bits": "4:4096:11"}},
        ),
    ),
    headline="Some empirical minimiser has a risk of order d/n.",
    explanation="It is a word of the code that no training sample holds.",
    remark="The start is an empirical minimiser too, and has no excess risk.",
)

PAPER = BuiltInPaper(
    name="feldman",
    citation=CITATION,
    cited=(_LIVNI,),
    claims=(_SOME_ERM,),
    topic="nonsmooth",
)
