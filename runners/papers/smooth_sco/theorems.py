"""Theorems 5 to 8, on direct sums of the lemmas' instances, and the upper bounds beside them.

A rate has no constants, so where two terms cross its slope and the true one differ although the
bound holds. A sum therefore gets its slopes where one term dominates, and across the crossover only
its ratio to the rate is tested.
"""

from ...claims import LARGE, SMALL, Regime
from ...paper import Claim, Sweep
from ...verify.built_in import NamedInstance
from .statements import EVERY_REALIZABLE, SOME, SOME_REALIZABLE, STEP_SIZES

_NOT_REALIZABLE, _REALIZABLE = ("lemma12", "lemma20"), ("lemma14", "lemma19", "lemma20")
THEOREMS = (
    NamedInstance("theorem5", _NOT_REALIZABLE, ("gd",), "overfitting_sum"),
    NamedInstance("theorem6", _NOT_REALIZABLE, ("sgd",), "overfitting_sum_sgd"),
    NamedInstance("theorem7", _REALIZABLE, ("gd", "sgd"), "realizable_small_horizon"),
    NamedInstance("theorem8", _REALIZABLE, ("gd", "sgd"), "realizable_large_horizon"),
)

_U = "1/tau + tau/n"
_THREE_TERMS = "1/tau + 1/n + tau/n^2"
_UNDER_SGD = "1/tau + eta/n + tau/n^2"
_LEVEL = "1/tau + 1/n"

# The optimization term dominates only for n far above τ², and under SGD for η far below 1/τ.
_UNDERTRAINED = Sweep(
    "small_steps",
    regime="small_horizon",
    toward="small",
    steps="2^20:2^22:3",
    eta="2^-14",
    n="2^22",
    full={"steps": "2^19:40*2^19:7", "n": "2^25"},
    trials=32,
)
_U_SWEEPS = (
    Sweep(
        "crossover",
        regime="small_horizon",
        toward="large",
        steps="2^10:2^18:9",
        eta="2^-8",
        n="1024",
        full={"steps": "2^14:2^26:13", "eta": "2^-12", "n": "2^14"},
        trials=500,
        crossover=True,
    ),
    Sweep(
        "large_steps",
        regime="large_horizon",
        toward="large",
        steps="2^10:2^15:6",
        n="16",
        full={"steps": "2^10:2^19:10"},
    ),
    Sweep(
        "large_n",
        regime="large_horizon",
        toward="small",
        n="4:256:7",
        steps="2^13",
        full={"n": "4:4096:11", "steps": "2^17"},
    ),
)
_U_HEADLINES = {
    "small_horizon": "Optimization error gives way to overfitting near ηT = √n.",
    "large_horizon": "Beyond that the risk grows as ηT/n.",
}
_LIPSCHITZ = "The upper bound assumes a Lipschitz loss, which this one is only on a bounded set."

_SMALL_SWEEPS = (
    Sweep(
        "diagonal",
        regime="small_horizon",
        toward="large",
        n="256:8192:6",
        horizon="n/4",
        full={"n": "256:2^17:10"},
    ),
    Sweep(
        "steps",
        regime="small_horizon",
        toward="small",
        steps="2^7:2^11:5",
        n="2^15",
        full={"steps": "2^7:2^15:9", "n": "2^19"},
    ),
)
_SMALL_CROSSOVER = Sweep(
    "crossover",
    regime="small_horizon",
    toward="large",
    steps="2^5:2^11:7",
    n="1024",
    full={"steps": "2^5:2^15:11", "n": "2^14"},
    crossover=True,
)
_SMALL_HEADLINE = "The risk is of order 1/(ηT), the largest of the three terms for ηT ≤ n."

_LARGE_SWEEPS = (
    Sweep(
        "diagonal",
        regime="large_horizon",
        toward="large",
        n="16:1024:7",
        horizon="4*n",
        full={"n": "16:2^14:11"},
    ),
    Sweep(
        "steps",
        regime="large_horizon",
        toward="large",
        steps="2^11:2^16:6",
        n="16",
        full={"steps": "2^11:2^20:10"},
    ),
    Sweep(
        "n",
        regime="large_horizon",
        toward="small",
        n="16:256:5",
        steps="2^15",
        full={"n": "16:4096:9", "steps": "2^19"},
    ),
)
_LARGE_CROSSOVER = Sweep(
    "crossover",
    regime="large_horizon",
    toward="large",
    steps="2^7:2^15:9",
    n="64",
    full={"steps": "2^7:2^19:13"},
    crossover=True,
)
UPPER_BOUNDS = {
    "gd": ("Nikolakakis, Haddadpour, Karbasi and Kalogerias", _THREE_TERMS),
    "sgd": ("Lei and Ying", _UNDER_SGD),
}

CLAIMS = (
    *(
        claim
        for number, name in ((5, "gd"), (6, "sgd"))
        for claim in (
            Claim(
                f"theorem{number}",
                source=f"Theorem {number}",
                construction=f"theorem{number}",
                algorithm=name,
                rate=_U,
                bound="lower",
                on=SOME,
                conditions=STEP_SIZES,
                sweeps=(_UNDERTRAINED, *_U_SWEEPS),
                trials=8000,
                headline=_U_HEADLINES,
            ),
            Claim(
                f"theorem{number}-upper",
                source="Hardt, Recht and Singer",
                construction=f"theorem{number}",
                algorithm=name,
                rate=_U,
                bound="upper",
                on="every Lipschitz smooth convex problem",
                conditions=f"T ≥ n and {STEP_SIZES}" if name == "sgd" else STEP_SIZES,
                where=(lambda p: p.steps >= p.n) if name == "sgd" else None,
                sweeps=_U_SWEEPS,
                trials=8000,
                headline=_U_HEADLINES,
                remark=_LIPSCHITZ,
            ),
        )
    ),
    Claim(
        "theorem7",
        source="Theorem 7",
        construction="theorem7",
        rate=_THREE_TERMS,
        bound="lower",
        on=SOME_REALIZABLE,
        conditions=f"ηT ≤ n and {STEP_SIZES}",
        sweeps=(*_SMALL_SWEEPS, _SMALL_CROSSOVER),
        trials=1500,
        headline=_SMALL_HEADLINE,
    ),
    *(
        Claim(
            f"theorem7-upper-{name}",
            source=source,
            construction="theorem7",
            algorithm=name,
            rate=rate,
            bound="upper",
            on=EVERY_REALIZABLE,
            conditions=STEP_SIZES,
            sweeps=(*_SMALL_SWEEPS, _SMALL_CROSSOVER),
            trials=1500,
            headline=_SMALL_HEADLINE,
        )
        for name, (source, rate) in UPPER_BOUNDS.items()
    ),
    Claim(
        "theorem8",
        source="Theorem 8",
        construction="theorem8",
        rate=_LEVEL,
        bound="lower",
        on=SOME_REALIZABLE,
        conditions=f"ηT ≥ n and {STEP_SIZES}",
        sweeps=(*_LARGE_SWEEPS, _LARGE_CROSSOVER),
        trials=256,
        headline="The risk levels off at order 1/n, which lemma19 alone supplies.",
    ),
    *(
        Claim(
            f"theorem8-upper-{name}",
            source=source,
            construction="theorem8",
            algorithm=name,
            rate=rate,
            bound="upper",
            on=EVERY_REALIZABLE,
            conditions=STEP_SIZES,
            sweeps=_LARGE_SWEEPS,
            trials=256,
            expected={"steps": "loose", "n": "loose"},
            headline="The upper bound grows as ηT/n², but this instance's risk stays level.",
            explanation="The slack is this instance's, as lattice attains the bound. That one is "
            "scolab's own, not peer-reviewed, and not known to be new, and its dimension is "
            "exponential in ηT/n.",
        )
        for name, (source, rate) in UPPER_BOUNDS.items()
    ),
)

# Each row of the paper's Table 1 has its claims, and its regime if it has one.
TABLE1: dict[str, tuple[tuple[str, tuple[str, ...], Regime | None], ...]] = {
    "Not realizable": (
        ("Upper", ("theorem5-upper", "theorem6-upper"), None),
        ("Lower", ("theorem5", "theorem6"), None),
    ),
    "Realizable": (
        ("Upper", ("theorem8-upper-gd", "theorem8-upper-sgd"), None),
        (f"Lower, {SMALL.condition}", ("theorem7",), SMALL),
        (f"Lower, {LARGE.condition}", ("theorem8",), LARGE),
    ),
}
