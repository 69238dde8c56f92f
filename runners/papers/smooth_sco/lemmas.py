"""The claims of the lemmas, each on its own instance."""

from ....analysis.bounds import Rate
from ...claims import LARGE, SMALL, Case, CheckedClaim, CheckedSweep
from .statements import ANY, INVERSE_N, lower_bound

_INVERSE_HORIZON = Rate.parse("1/tau")

LEMMA12 = CheckedClaim(
    construction="lemma12",
    bound=lower_bound("lemma12", "Lemmas 12 and 13", Rate.parse("tau/n"), on=ANY),
    sweeps=(
        CheckedSweep(
            "small_steps",
            SMALL,
            "steps",
            "small",
            {"steps": "2^12:2^17:6", "eta": "2^-12", "n": "64"},
            full={"steps": "2^14:2^23:10", "eta": "2^-14", "n": "1024"},
        ),
        CheckedSweep(
            "small_n",
            SMALL,
            "n",
            "large",
            {"n": "2^10:2^16:7", "steps": "64"},
            full={"n": "2^10:2^20:11"},
        ),
        CheckedSweep(
            "large_steps",
            LARGE,
            "steps",
            "large",
            {"steps": "2^11:2^16:6", "n": "64"},
            full={"steps": "2^11:2^20:10"},
        ),
        CheckedSweep(
            "large_eta",
            LARGE,
            "eta",
            "large",
            {"eta": "2^-6:1:7", "steps": "2^14", "n": "64"},
            full={"eta": "2^-10:1:11", "steps": "2^18"},
        ),
        CheckedSweep(
            "large_n",
            LARGE,
            "n",
            "small",
            {"n": "16:1024:7", "steps": "2^15"},
            full={"n": "16:2^14:11", "steps": "2^19"},
        ),
    ),
    cases=(
        Case(
            trials=8000,
            not_tight={"small_n/sgd": "loose"},
            headlines={
                SMALL: "The risk is of order ηT/n, and under SGD no less than of order η.",
                LARGE: "The risk grows as ηT/n: for each horizon, some problem overfits.",
            },
            explanations={
                SMALL: "SGD's own noise adds about 0.084·η, which does not fall with n and "
                "dominates when T is far below n.",
            },
        ),
    ),
)

_ALONG_IS_NO_TEST = (
    "Along a line ηT ∝ n the rates 1/(ηT), 1/n and ηT/n² have the same slope, so only the other "
    "sweeps tell them apart."
)

LEMMA14_SMALL = CheckedClaim(
    construction="lemma14",
    bound=lower_bound(
        "lemma14-small-horizon",
        "Lemmas 14 and 15",
        Rate.parse("tau/n^2"),
        "ηT ≤ n, α ≤ 1 and ",
    ),
    sweeps=(
        CheckedSweep(
            "diagonal",
            SMALL,
            "n",
            "large",
            {"n": "32:2048:7", "horizon": "n/4"},
            full={"n": "32:2^15:11"},
        ),
        CheckedSweep(
            "steps",
            SMALL,
            "steps",
            "small",
            {"steps": "2^4:2^9:6", "n": "4096"},
            full={"steps": "2^4:2^13:10", "n": "2^16"},
        ),
        CheckedSweep(
            "eta",
            SMALL,
            "eta",
            "small",
            {"eta": "2^-5:1:6", "steps": "2^9", "n": "4096"},
            full={"eta": "2^-9:1:10", "steps": "2^13", "n": "2^16"},
        ),
        CheckedSweep(
            "n", SMALL, "n", "large", {"n": "2^9:2^14:6", "steps": "32"}, full={"n": "2^9:2^18:10"}
        ),
    ),
    cases=tuple(
        Case(
            settings={"start": start},
            trials=trials,
            not_tight=dict.fromkeys(("steps", "eta", "n"), "loose"),
            headlines={SMALL: "The risk is of order 1/(ηT), far above ηT/n² unless ηT is near n."},
            explanations={SMALL: explanation},
        )
        for start, trials, explanation in (
            ("witness", 4000, f"It is all optimization error. {_ALONG_IS_NO_TEST}"),
            ("spread", 256, "Within so short a horizon, y hardly leaves its start."),
        )
    ),
    remark="Theorem 7 stands: for ηT ≤ n, lemma20's 1/(ηT) is already the largest of its terms.",
)

LEMMA14_LARGE = CheckedClaim(
    construction="lemma14",
    bound=lower_bound(
        "lemma14-large-horizon", "Lemmas 14 and 15", _INVERSE_HORIZON, "ηT ≥ n, α ≤ 1 and "
    ),
    sweeps=(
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
            "eta",
            LARGE,
            "eta",
            "large",
            {"eta": "2^-6:1:7", "steps": "2^16", "n": "16"},
            full={"eta": "2^-10:1:11", "steps": "2^20"},
        ),
        CheckedSweep(
            "n",
            LARGE,
            "n",
            "small",
            {"n": "8:256:6", "steps": "2^15"},
            full={"n": "8:4096:10", "steps": "2^19"},
        ),
    ),
    cases=(
        Case(
            settings={"start": "witness"},
            trials=4000,
            not_tight=dict.fromkeys(("steps", "eta", "n"), "fails"),
            headlines={
                LARGE: "The proof's start attains 1/(ηT) along ηT = 4n, but at fixed n it falls "
                "as (ηT)⁻³."
            },
            explanations={
                LARGE: "It begins in a copy whose sample holds each coordinate once. There the "
                "training risk is the population risk, and training removes all but about "
                f"n²/(ηT)³ of it. {_ALONG_IS_NO_TEST}"
            },
        ),
        Case(
            settings={"start": "spread"},
            trials=256,
            headlines={LARGE: "The same loss, started in every copy, attains 1/(ηT) everywhere."},
            explanations={
                LARGE: "About a third of the coordinates are in no sample, and no amount of "
                "training moves them."
            },
        ),
    ),
    remark="Theorem 8, Ω(1/(ηT) + 1/n), stands either way: lemma20 gives its first term and "
    "lemma19 its second.",
)

_UNOBSERVED = "The risk is of order 1/n, whatever the horizon."

LEMMA19 = CheckedClaim(
    construction="lemma19",
    bound=lower_bound("lemma19", "Lemma 19", INVERSE_N, "d of order n and "),
    sweeps=(
        CheckedSweep(
            "small_diagonal",
            SMALL,
            "n",
            "large",
            {"n": "16:4096:9", "horizon": "n/4"},
            full={"n": "16:2^16:13"},
        ),
        CheckedSweep(
            "large_diagonal",
            LARGE,
            "n",
            "large",
            {"n": "16:4096:9", "horizon": "16*n"},
            full={"n": "16:2^16:13"},
        ),
        CheckedSweep(
            "large_steps",
            LARGE,
            "steps",
            "large",
            {"steps": "2^10:2^16:7", "n": "16"},
            full={"steps": "2^10:2^20:11"},
        ),
    ),
    cases=(Case(trials=512, headlines={SMALL: _UNOBSERVED, LARGE: _UNOBSERVED}),),
)

_TOO_FLAT = "The risk is of order 1/(ηT), whatever n."

# The rate has no n in it, so in both regimes it is tested toward long horizons.
LEMMA20 = CheckedClaim(
    construction="lemma20",
    bound=lower_bound("lemma20", "Lemma 20", _INVERSE_HORIZON),
    sweeps=tuple(
        sweep
        for name, regime, n, full_n in (
            ("small", SMALL, "2^16", "2^20"),
            ("large", LARGE, "16", "16"),
        )
        for sweep in (
            CheckedSweep(
                f"{name}_steps",
                regime,
                "steps",
                "large",
                {"steps": "2^8:2^16:9", "n": n},
                full={"steps": "2^8:2^20:13", "n": full_n},
            ),
            CheckedSweep(
                f"{name}_eta",
                regime,
                "eta",
                "large",
                {"eta": "2^-6:1:7", "steps": "2^14", "n": n},
                full={"eta": "2^-10:1:11", "steps": "2^18", "n": full_n},
            ),
        )
    ),
    cases=(Case(trials=1, headlines={SMALL: _TOO_FLAT, LARGE: _TOO_FLAT}),),
)

CLAIMS = (LEMMA12, LEMMA14_SMALL, LEMMA14_LARGE, LEMMA19, LEMMA20)
