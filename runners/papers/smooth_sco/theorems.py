"""Theorems 5 to 8, on direct sums of the lemmas' instances, and the upper bounds beside them.

A rate has no constants, so where two terms cross its slope and the true one differ although the
bound holds. A sum therefore gets its slopes where one term dominates, and across the crossover only
its ratio to the rate is tested.
"""

from ....analysis.bounds import Rate
from ...claims import LARGE, SMALL, Case, CheckedClaim, CheckedSweep, Regime
from ...paper import NamedInstance
from .statements import ANY, bound, lower_bound

_NOT_REALIZABLE, _REALIZABLE = ("lemma12", "lemma20"), ("lemma14", "lemma19", "lemma20")
THEOREMS = (
    NamedInstance("theorem5", _NOT_REALIZABLE, ("gd",), "overfitting_sum"),
    NamedInstance("theorem6", _NOT_REALIZABLE, ("sgd",), "overfitting_sum_sgd"),
    NamedInstance("theorem7", _REALIZABLE, ("gd", "sgd"), "realizable_small_horizon"),
    NamedInstance("theorem8", _REALIZABLE, ("gd", "sgd"), "realizable_large_horizon"),
)

_U = Rate.parse("1/tau + tau/n")
_THREE_TERMS = Rate.parse("1/tau + 1/n + tau/n^2")
_UNDER_SGD = Rate.parse("1/tau + eta/n + tau/n^2")
_LEVEL = Rate.parse("1/tau + 1/n")

# The optimization term dominates only for n far above τ², and under SGD for η far below 1/τ.
_UNDERTRAINED = CheckedSweep(
    "small_steps",
    SMALL,
    "steps",
    "small",
    {"steps": "2^20:2^22:3", "eta": "2^-14", "n": "2^22"},
    full={"steps": "2^19:40*2^19:7", "n": "2^25"},
    trials=32,
)
_U_SWEEPS = (
    CheckedSweep(
        "crossover",
        SMALL,
        "steps",
        "large",
        {"steps": "2^10:2^18:9", "eta": "2^-8", "n": "1024"},
        full={"steps": "2^14:2^26:13", "eta": "2^-12", "n": "2^14"},
        trials=500,
        crossover=True,
    ),
    CheckedSweep(
        "large_steps",
        LARGE,
        "steps",
        "large",
        {"steps": "2^10:2^15:6", "n": "16"},
        full={"steps": "2^10:2^19:10"},
    ),
    CheckedSweep(
        "large_n",
        LARGE,
        "n",
        "small",
        {"n": "4:256:7", "steps": "2^13"},
        full={"n": "4:4096:11", "steps": "2^17"},
    ),
)
_U_CASE = Case(
    trials=8000,
    headlines={
        SMALL: "Optimization error gives way to overfitting near ηT = √n.",
        LARGE: "Beyond that the risk grows as ηT/n.",
    },
)
_LIPSCHITZ = "The upper bound assumes a Lipschitz loss, which this one is only on a bounded set."

_SMALL_SWEEPS = (
    CheckedSweep(
        "diagonal",
        SMALL,
        "n",
        "large",
        {"n": "256:8192:6", "horizon": "n/4"},
        full={"n": "256:2^17:10"},
    ),
    CheckedSweep(
        "steps",
        SMALL,
        "steps",
        "small",
        {"steps": "2^7:2^11:5", "n": "2^15"},
        full={"steps": "2^7:2^15:9", "n": "2^19"},
    ),
)
_SMALL_CROSSOVER = CheckedSweep(
    "crossover",
    SMALL,
    "steps",
    "large",
    {"steps": "2^5:2^11:7", "n": "1024"},
    full={"steps": "2^5:2^15:11", "n": "2^14"},
    crossover=True,
)
_SMALL_CASE = Case(
    trials=1500,
    headlines={SMALL: "The risk is of order 1/(ηT), the largest of the three terms for ηT ≤ n."},
)

_LARGE_SWEEPS = (
    CheckedSweep(
        "diagonal",
        LARGE,
        "n",
        "large",
        {"n": "16:1024:7", "horizon": "4*n"},
        full={"n": "16:2^14:11"},
    ),
    CheckedSweep(
        "steps",
        LARGE,
        "steps",
        "large",
        {"steps": "2^11:2^16:6", "n": "16"},
        full={"steps": "2^11:2^20:10"},
    ),
    CheckedSweep(
        "n",
        LARGE,
        "n",
        "small",
        {"n": "16:256:5", "steps": "2^15"},
        full={"n": "16:4096:9", "steps": "2^19"},
    ),
)
_LARGE_CROSSOVER = CheckedSweep(
    "crossover",
    LARGE,
    "steps",
    "large",
    {"steps": "2^7:2^15:9", "n": "64"},
    full={"steps": "2^7:2^19:13"},
    crossover=True,
)
_GAP_CASE = Case(
    trials=256,
    not_tight={"steps": "loose", "n": "loose"},
    headlines={LARGE: "The upper bound grows as ηT/n², but this instance's risk stays level."},
    explanations={LARGE: "That is the gap which the paper leaves open."},
)
_UPPER_BOUNDS = {
    "gd": ("Nikolakakis, Haddadpour, Karbasi and Kalogerias", _THREE_TERMS),
    "sgd": ("Lei and Ying", _UNDER_SGD),
}

CLAIMS = (
    *(
        claim
        for number, name, condition in ((5, "gd", ""), (6, "sgd", "T ≥ n and "))
        for claim in (
            CheckedClaim(
                construction=f"theorem{number}",
                bound=lower_bound(f"theorem{number}", f"Theorem {number}", _U, on=ANY),
                algorithms=(name,),
                sweeps=(_UNDERTRAINED, *_U_SWEEPS),
                cases=(_U_CASE,),
            ),
            CheckedClaim(
                construction=f"theorem{number}",
                bound=bound(
                    f"theorem{number}-upper",
                    "Hardt, Recht and Singer",
                    "upper",
                    _U,
                    condition,
                    f"Lipschitz {ANY}",
                ),
                algorithms=(name,),
                sweeps=_U_SWEEPS,
                cases=(_U_CASE,),
                remark=_LIPSCHITZ,
                needs=(lambda p: p.steps >= p.n) if condition else (lambda p: True),
            ),
        )
    ),
    CheckedClaim(
        construction="theorem7",
        bound=lower_bound("theorem7", "Theorem 7", _THREE_TERMS, "ηT ≤ n and "),
        sweeps=(*_SMALL_SWEEPS, _SMALL_CROSSOVER),
        cases=(_SMALL_CASE,),
    ),
    *(
        CheckedClaim(
            construction="theorem7",
            bound=bound(f"theorem7-upper-{name}", source, "upper", rate),
            algorithms=(name,),
            sweeps=(*_SMALL_SWEEPS, _SMALL_CROSSOVER),
            cases=(_SMALL_CASE,),
        )
        for name, (source, rate) in _UPPER_BOUNDS.items()
    ),
    CheckedClaim(
        construction="theorem8",
        bound=lower_bound("theorem8", "Theorem 8", _LEVEL, "ηT ≥ n and "),
        sweeps=(*_LARGE_SWEEPS, _LARGE_CROSSOVER),
        cases=(
            Case(
                trials=256,
                headlines={
                    LARGE: "The risk levels off at order 1/n, which lemma19 alone supplies."
                },
            ),
        ),
    ),
    *(
        CheckedClaim(
            construction="theorem8",
            bound=bound(f"theorem8-upper-{name}", source, "upper", rate),
            algorithms=(name,),
            sweeps=_LARGE_SWEEPS,
            cases=(_GAP_CASE,),
        )
        for name, (source, rate) in _UPPER_BOUNDS.items()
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
