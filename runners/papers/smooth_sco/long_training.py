"""The claims of Section 5: two kinds of realizable problem on which long training is safe."""

from ...paper import Claim, Sweep
from .statements import EVERY_REALIZABLE, STEP_SIZES

_ONE_DIMENSION = f"{EVERY_REALIZABLE} in one dimension"
_REGRESSION = "realizable linear regression with bounded features"
_OVERPARAMETERIZED = Sweep(
    "overparameterized",
    regime="large_horizon",
    toward="large",
    n="8:64:4",
    horizon="64*n",
    params={"d": "2*n"},
    full={"n": "4:320:7"},
    trials=500,
)

CLAIMS = (
    Claim(
        "lemma9-rare",
        source="Lemmas 9 and 10",
        construction="rare",
        rate="1/n",
        bound="upper",
        on=_ONE_DIMENSION,
        conditions=f"ηT ≥ n and {STEP_SIZES}",
        sweeps=(
            Sweep(
                "diagonal",
                regime="large_horizon",
                toward="large",
                n="16:512:6",
                horizon="64*n",
                full={"n": "16:8192:10"},
            ),
            Sweep(
                "steps",
                regime="large_horizon",
                toward="large",
                steps="2^10:2^15:6",
                n="16",
                full={"steps": "2^10:2^19:10"},
            ),
        ),
        trials=8000,
        headline="The risk is of order 1/n at every long horizon.",
        explanation="A third of the training sets lack the rare sample, and never move.",
    ),
    Claim(
        "lemma9-hinge",
        source="Lemmas 9 and 10",
        construction="hinge",
        rate="1/n",
        bound="upper",
        on=_ONE_DIMENSION,
        conditions=f"ηT ≥ n and {STEP_SIZES}",
        sweeps=(
            Sweep(
                "diagonal",
                regime="large_horizon",
                toward="large",
                n="8:128:5",
                horizon="64*n",
                full={"n": "8:2048:9"},
            ),
        ),
        trials=1000,
        expected={"diagonal": "loose"},
        headline="The risk falls nearly as 1/n³, far under the bound.",
        explanation="Training stops at the smallest sample, which is of size 1/n.",
    ),
    Claim(
        "lemma11",
        source="Lemma 11, after Srebro, Sridharan and Tewari",
        construction="regression",
        rate="1/n",
        bound="upper",
        # Up to n = 64 the logarithms cancel the whole decay, so a slope against them tests nothing.
        up_to="log(n)^3",
        on=f"every {_REGRESSION}",
        conditions=f"ηT ≥ n and {STEP_SIZES}",
        sweeps=(
            _OVERPARAMETERIZED,
            Sweep(
                "underparameterized",
                regime="large_horizon",
                toward="large",
                n="32:2048:7",
                horizon="256*n",
                params={"d": "8"},
                full={"n": "32:2^15:11"},
            ),
        ),
        trials=100,
        expected={"underparameterized": "loose"},
        headline="The risk is of order 1/n at d = 2n, and far less at a fixed d.",
        explanation="Neither instance shows the bound's logarithms.",
    ),
    Claim(
        "lemma11-lower",
        source="beside Lemma 11",
        construction="regression",
        rate="1/n",
        bound="lower",
        on=f"some {_REGRESSION}",
        conditions=f"d = 2n, ηT ≥ n and {STEP_SIZES}",
        sweeps=(_OVERPARAMETERIZED,),
        trials=100,
        headline="The risk is near 1/(8n), as the samples span half the dimensions.",
    ),
)
