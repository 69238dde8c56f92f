"""The claims of Section 5: two kinds of realizable problem on which long training is safe."""

from dataclasses import replace

from ....analysis.bounds import Bound, Rate
from ...claims import LARGE, Case, CheckedClaim, CheckedSweep
from .statements import AUTHORS, INVERSE_N, REALIZABLE, bound, lower_bound


def _in_one_dimension(name: str) -> Bound:
    return bound(
        name,
        f"{AUTHORS}, Lemmas 9 and 10",
        "upper",
        INVERSE_N,
        "ηT ≥ n and ",
        f"{REALIZABLE} in one dimension",
    )


_REGRESSION = "realizable linear regression with bounded features"
_OVERPARAMETERIZED = CheckedSweep(
    "overparameterized",
    LARGE,
    "n",
    "large",
    {"n": "8:64:4", "horizon": "64*n", "d": "2*n"},
    full={"n": "4:320:7"},
    trials=500,
)

CLAIMS = (
    CheckedClaim(
        construction="rare",
        bound=_in_one_dimension("lemma9-rare"),
        sweeps=(
            CheckedSweep(
                "diagonal",
                LARGE,
                "n",
                "large",
                {"n": "16:512:6", "horizon": "64*n"},
                full={"n": "16:8192:10"},
            ),
            CheckedSweep(
                "steps",
                LARGE,
                "steps",
                "large",
                {"steps": "2^10:2^15:6", "n": "16"},
                full={"steps": "2^10:2^19:10"},
            ),
        ),
        cases=(
            Case(
                trials=8000,
                headlines={LARGE: "The risk is of order 1/n at every long horizon."},
                explanations={
                    LARGE: "A third of the training sets lack the rare sample, and never move."
                },
            ),
        ),
    ),
    CheckedClaim(
        construction="hinge",
        bound=_in_one_dimension("lemma9-hinge"),
        sweeps=(
            CheckedSweep(
                "diagonal",
                LARGE,
                "n",
                "large",
                {"n": "8:128:5", "horizon": "64*n"},
                full={"n": "8:2048:9"},
            ),
        ),
        cases=(
            Case(
                trials=1000,
                not_tight={"diagonal": "loose"},
                headlines={LARGE: "The risk falls nearly as 1/n³, far under the bound."},
                explanations={
                    LARGE: "Training stops at the smallest sample, which is of size 1/n."
                },
            ),
        ),
    ),
    CheckedClaim(
        construction="regression",
        # Up to n = 64 the logarithms cancel the whole decay, so a slope against them tests nothing.
        bound=replace(
            bound(
                "lemma11",
                f"{AUTHORS}, Lemma 11, after Srebro, Sridharan and Tewari",
                "upper",
                INVERSE_N,
                "ηT ≥ n and ",
                _REGRESSION,
            ),
            up_to=Rate.parse("log(n)^3"),
        ),
        sweeps=(
            _OVERPARAMETERIZED,
            CheckedSweep(
                "underparameterized",
                LARGE,
                "n",
                "large",
                {"n": "32:512:5", "horizon": "256*n", "d": "8"},
                full={"n": "32:8192:9"},
            ),
        ),
        cases=(
            Case(
                trials=100,
                not_tight={"underparameterized": "loose"},
                headlines={LARGE: "The risk is of order 1/n at d = 2n, and far less at a fixed d."},
                explanations={LARGE: "Neither instance shows the bound's logarithms."},
            ),
        ),
    ),
    CheckedClaim(
        construction="regression",
        bound=lower_bound(
            "lemma11-lower", "beside Lemma 11", INVERSE_N, "d = 2n, ηT ≥ n and ", _REGRESSION
        ),
        sweeps=(_OVERPARAMETERIZED,),
        cases=(
            Case(
                trials=100,
                headlines={
                    LARGE: "The risk is near 1/(8n), as the samples span half the dimensions."
                },
            ),
        ),
    ),
)
