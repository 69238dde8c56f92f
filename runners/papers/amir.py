"""Amir, Koren and Livni: GD overfits on a nonsmooth convex loss, where one pass of SGD does not."""

from ..paper import Claim, Sweep
from ..verify.built_in import BuiltInPaper

CITATION = {
    "key": "amir2021sgd",
    "authors": ["I. Amir", "T. Koren", "R. Livni"],
    "title": "SGD Generalizes Better Than GD (And Regularization Doesn't Help)",
    "year": 2021,
    "proceedings": "Conference on Learning Theory",
    "arxiv": "2102.01117",
}
SOME_LIPSCHITZ = "some convex Lipschitz problem"

_GD_OVERFITS = Claim(
    "gd-overfits",
    source="Theorem 3.1, its first term",
    construction="amir",
    algorithm="gd",
    rate="min(eta*sqrt(T), 1)",
    bound="lower",
    on=SOME_LIPSCHITZ,
    trials=32,
    sweeps=(
        Sweep(
            "steps",
            steps="2^6:2^14:9",
            eta="2^-7",
            n=64,
            full={"steps": "2^6:2^18:13", "eta": "2^-9"},
        ),
        Sweep("n", n="2^6:2^14:9", steps="n", eta="1/sqrt(n)", full={"n": "2^6:2^18:13"}),
        # With 1/(3η²) bad coordinates, as in the proof, the kicks end before the ball binds.
        Sweep("plateau", steps="2^11:2^15:5", eta="1/16", n=64, params={"bad": "256/3"}),
    ),
    headline="GD's excess risk grows as η√T, and more samples do not lower it.",
    explanation="Each step kicks a new coordinate that no training sample pulls back.",
)
_WITH_ITS_CONSTANT = Claim(
    "gd-constant",
    source="Theorem A.1",
    construction="amir",
    algorithm="gd",
    rate="min(eta*sqrt(T), 1/3)/16",
    bound="lower",
    exact_constants=True,
    on=SOME_LIPSCHITZ,
    conditions="d ≥ 16·2^n",
    where=lambda p: bool(p.bad >= 16),
    trials=32,
    sweeps=(
        Sweep("steps", steps="2^3:2^13:6", eta="2^-7", n=64, full={"steps": "2^3:2^17:8"}),
        Sweep("eta", eta="2^-10:1:6", steps="2^8", n=64, full={"eta": "2^-16:1:9"}),
    ),
    headline="The bound holds with its constant.",
)
_WITH_OPTIMIZATION_ERROR = Claim(
    "gd-best-step",
    source="Theorem 3.1",
    construction="amir+lemma20",
    algorithm="gd",
    rate="eta*sqrt(T) + 1/tau",
    bound="lower",
    on="some convex problem",
    conditions="η√T ≤ 1",
    trials=8,
    sweeps=(
        Sweep("steps", steps="2^10:2^16:7", eta="T^-0.75", n=64, full={"steps": "2^10:2^20:11"}),
    ),
    headline="At its best step size GD's risk falls only as the fourth root of T.",
    remark="The term 1/(ηT) comes from lemma20, where the paper has a maximum norm.",
)
_ONE_PASS = Claim(
    "one-pass-generalizes",
    source="the classical bound on one pass",
    construction="amir",
    algorithm="sgd",
    sampling="one_pass",
    iterate="average,last",
    rate="1/sqrt(n)",
    bound="upper",
    on="the problem on which GD overfits",
    conditions="T = n and η = 1/√n",
    trials=400,
    sweeps=(Sweep("n", n="2^8:2^14:7", steps="n", eta="1/sqrt(n)", full={"n": "2^8:2^18:11"}),),
    expected={"SGD, one pass": "loose", "SGD, one pass, last iterate": "tight"},
    headline="One pass of SGD generalizes on the same instance.",
    explanation="Fresh samples pull the kicked coordinates back, so only the latest are left.",
)
_ONE_PASS_WITH_OPTIMIZATION_ERROR = Claim(
    "one-pass-best-step",
    source="the classical bound on one pass",
    construction="amir+lemma20",
    params={"soft": 1},
    algorithm="sgd",
    sampling="one_pass",
    rate="1/sqrt(n)",
    bound="upper",
    on="the problem on which GD's best rate is the fourth root",
    conditions="T = n and η = 1/√n",
    trials=8,
    sweeps=(Sweep("n", n="2^10:2^14:5", steps="n", eta="1/sqrt(n)", full={"n": "2^10:2^18:9"}),),
    headline="With the optimization error added, one pass attains 1/√n.",
)

PAPER = BuiltInPaper(
    name="amir",
    citation=CITATION,
    claims=(
        _GD_OVERFITS,
        _WITH_ITS_CONSTANT,
        _WITH_OPTIMIZATION_ERROR,
        _ONE_PASS,
        _ONE_PASS_WITH_OPTIMIZATION_ERROR,
    ),
    topic="nonsmooth",
)
