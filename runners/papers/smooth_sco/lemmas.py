"""The claims of the lemmas, each on its own instance."""

from ...paper import Claim, Sweep
from .statements import SOME, SOME_REALIZABLE, STEP_SIZES

LEMMA12 = Claim(
    "lemma12",
    source="Lemmas 12 and 13",
    construction="lemma12",
    rate="tau/n",
    bound="lower",
    on=SOME,
    conditions=STEP_SIZES,
    sweeps=(
        Sweep(
            "small_steps",
            regime="small_horizon",
            toward="small",
            steps="2^12:2^17:6",
            eta="2^-12",
            n="64",
            full={"steps": "2^14:2^23:10", "eta": "2^-14", "n": "1024"},
        ),
        Sweep(
            "small_n",
            regime="small_horizon",
            toward="large",
            n="2^10:2^16:7",
            steps="64",
            full={"n": "2^10:2^20:11"},
        ),
        Sweep(
            "large_steps",
            regime="large_horizon",
            toward="large",
            steps="2^11:2^16:6",
            n="64",
            full={"steps": "2^11:2^20:10"},
        ),
        Sweep(
            "large_eta",
            regime="large_horizon",
            toward="large",
            eta="2^-6:1:7",
            steps="2^14",
            n="64",
            full={"eta": "2^-10:1:11", "steps": "2^18"},
        ),
        Sweep(
            "large_n",
            regime="large_horizon",
            toward="small",
            n="16:1024:7",
            steps="2^15",
            full={"n": "16:2^14:11", "steps": "2^19"},
        ),
    ),
    trials=8000,
    expected={"small_n/sgd": "loose"},
    headline={
        "small_horizon": "The risk is of order ηT/n, and under SGD no less than of order η.",
        "large_horizon": "The risk grows as ηT/n: for each horizon, some problem overfits.",
    },
    explanation={
        "small_horizon": "SGD's own noise adds about 0.084·η, which does not fall with n and "
        "dominates when T is far below n.",
    },
)

_ALONG_IS_NO_TEST = (
    "Along a line ηT ∝ n the rates 1/(ηT), 1/n and ηT/n² have the same slope, so only the other "
    "sweeps tell them apart."
)

LEMMA14_SMALL = Claim(
    "lemma14-small-horizon",
    source="Lemmas 14 and 15",
    construction="lemma14",
    rate="tau/n^2",
    bound="lower",
    on=SOME_REALIZABLE,
    conditions=f"ηT ≤ n, α ≤ 1 and {STEP_SIZES}",
    sweeps=(
        Sweep(
            "diagonal",
            regime="small_horizon",
            toward="large",
            n="32:2048:7",
            horizon="n/4",
            full={"n": "32:2^15:11"},
        ),
        Sweep(
            "steps",
            regime="small_horizon",
            toward="small",
            steps="2^4:2^9:6",
            n="4096",
            full={"steps": "2^4:2^13:10", "n": "2^16"},
        ),
        Sweep(
            "eta",
            regime="small_horizon",
            toward="small",
            eta="2^-5:1:6",
            steps="2^9",
            n="4096",
            full={"eta": "2^-9:1:10", "steps": "2^13", "n": "2^16"},
        ),
        Sweep(
            "n",
            regime="small_horizon",
            toward="large",
            n="2^9:2^14:6",
            steps="32",
            full={"n": "2^9:2^18:10"},
        ),
    ),
    expected=dict.fromkeys(("steps", "eta", "n"), "loose"),
    headline="The risk is of order 1/(ηT), far above ηT/n² unless ηT is near n.",
    cases=(
        {
            "params": {"start": "witness"},
            "trials": 4000,
            "explanation": f"It is all optimization error. {_ALONG_IS_NO_TEST}",
        },
        {
            "params": {"start": "spread"},
            "trials": 256,
            "explanation": "Within so short a horizon, y hardly leaves its start.",
        },
    ),
    remark="Theorem 7 stands: for ηT ≤ n, lemma20's 1/(ηT) is already the largest of its terms.",
)

LEMMA14_LARGE = Claim(
    "lemma14-large-horizon",
    source="Lemmas 14 and 15",
    construction="lemma14",
    rate="1/tau",
    bound="lower",
    on=SOME_REALIZABLE,
    conditions=f"ηT ≥ n, α ≤ 1 and {STEP_SIZES}",
    sweeps=(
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
            "eta",
            regime="large_horizon",
            toward="large",
            eta="2^-6:1:7",
            steps="2^16",
            n="16",
            full={"eta": "2^-10:1:11", "steps": "2^20"},
        ),
        Sweep(
            "n",
            regime="large_horizon",
            toward="small",
            n="8:256:6",
            steps="2^15",
            full={"n": "8:4096:10", "steps": "2^19"},
        ),
    ),
    cases=(
        {
            "params": {"start": "witness"},
            "trials": 4000,
            "expected": dict.fromkeys(("steps", "eta", "n"), "fails"),
            "headline": "The proof's start attains 1/(ηT) along ηT = 4n, but at fixed n it falls "
            "as (ηT)⁻³.",
            "explanation": "It begins in a copy whose sample holds each coordinate once. There the "
            "training risk is the population risk, and training removes all but about "
            f"n²/(ηT)³ of it. {_ALONG_IS_NO_TEST}",
        },
        {
            "params": {"start": "spread"},
            "trials": 256,
            "headline": "The same loss, started in every copy, attains 1/(ηT) everywhere.",
            "explanation": "About a third of the coordinates are in no sample, and no amount of "
            "training moves them.",
        },
    ),
    remark="Theorem 8, Ω(1/(ηT) + 1/n), stands either way: lemma20 gives its first term and "
    "lemma19 its second.",
)

_UNOBSERVED = "The risk is of order 1/n, whatever the horizon."

LEMMA19 = Claim(
    "lemma19",
    source="Lemma 19",
    construction="lemma19",
    rate="1/n",
    bound="lower",
    on=SOME_REALIZABLE,
    conditions=f"d of order n and {STEP_SIZES}",
    sweeps=(
        Sweep(
            "small_diagonal",
            regime="small_horizon",
            toward="large",
            n="16:4096:9",
            horizon="n/4",
            full={"n": "16:2^16:13"},
        ),
        Sweep(
            "large_diagonal",
            regime="large_horizon",
            toward="large",
            n="16:4096:9",
            horizon="16*n",
            full={"n": "16:2^16:13"},
        ),
        Sweep(
            "large_steps",
            regime="large_horizon",
            toward="large",
            steps="2^10:2^16:7",
            n="16",
            full={"steps": "2^10:2^20:11"},
        ),
    ),
    trials=512,
    headline=_UNOBSERVED,
)

_TOO_FLAT = "The risk is of order 1/(ηT), whatever n."

# The rate has no n in it, so in both regimes it is tested toward long horizons.
LEMMA20 = Claim(
    "lemma20",
    source="Lemma 20",
    construction="lemma20",
    rate="1/tau",
    bound="lower",
    on=SOME_REALIZABLE,
    conditions=STEP_SIZES,
    sweeps=tuple(
        sweep
        for name, regime, n, full_n in (
            ("small", "small_horizon", "2^16", "2^20"),
            ("large", "large_horizon", "16", "16"),
        )
        for sweep in (
            Sweep(
                f"{name}_steps",
                regime=regime,
                toward="large",
                steps="2^8:2^16:9",
                n=n,
                full={"steps": "2^8:2^20:13", "n": full_n},
            ),
            Sweep(
                f"{name}_eta",
                regime=regime,
                toward="large",
                eta="2^-6:1:7",
                steps="2^14",
                n=n,
                full={"eta": "2^-10:1:11", "steps": "2^18", "n": full_n},
            ),
        )
    ),
    trials=1,
    headline=_TOO_FLAT,
)

CLAIMS = (LEMMA12, LEMMA14_SMALL, LEMMA14_LARGE, LEMMA19, LEMMA20)
