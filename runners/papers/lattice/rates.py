"""The rate ηT/n² at long horizons, as a lower bound and as the published upper bound.

Only the spectral back end reaches these sizes, so the sweeps run GD alone. Each keeps ηT between
512n and n²: below that range the 1/n term bends the curve, and above it the levels run out.
"""

from ....constructions.core.definition import Point
from ...paper import Claim, Sweep
from ..smooth_sco.statements import EVERY_REALIZABLE, SOME_REALIZABLE, STEP_SIZES
from ..smooth_sco.theorems import UPPER_BOUNDS
from .statements import NAME

# Trials differ only in their few repeated samples, and so by about 2%.
TRIALS = 32

SWEEPS = (
    Sweep(
        "diagonal",
        regime="large_horizon",
        toward="large",
        n="2^9:2^14:6",
        horizon="n^2",
        eta="1",
        full={"n": "2^9:2^18:10"},
    ),
    Sweep(
        "steps",
        regime="large_horizon",
        toward="large",
        steps="2^23:2^28:6",
        eta="1",
        n="2^14",
        full={"steps": "2^27:2^36:10", "n": "2^18"},
    ),
    Sweep(
        "eta",
        regime="large_horizon",
        toward="large",
        eta="2^-5:1:6",
        steps="2^28",
        n="2^14",
        full={"eta": "2^-9:1:10", "steps": "2^36", "n": "2^18"},
    ),
    Sweep(
        "n",
        regime="large_horizon",
        toward="small",
        n="2^14:2^19:6",
        eta="1",
        steps="2^28",
        # This ends at ηT = 205n. To end at 512n, a trial would have to hold 5e7 samples.
        full={"n": "2^16:320*2^16:7", "steps": "2^32", "trials": 16},
    ),
)
_UPPER_SOURCE, _UPPER_RATE = UPPER_BOUNDS["gd"]


def _before_the_plateau(p: Point) -> bool:
    """Test ηT ≤ n² to within half a step, as the boundary may need a fractional T."""
    return p.tau <= p.n**2 + p.eta / 2


LOWER = Claim(
    "long-horizon",
    construction=NAME,
    backend="spectral",
    iterate="average,last",
    rate="tau/n^2",
    bound="lower",
    on=SOME_REALIZABLE,
    conditions="n ≤ ηT ≤ n² and η ≤ 1",
    where=_before_the_plateau,
    sweeps=SWEEPS,
    trials=TRIALS,
    headline="Long training overfits: the risk grows as ηT/n².",
    explanation="Training climbs one level of subsets in a horizon of about n, and a fresh sample "
    "charges level j about j/n.",
    remark="The conjectured O(1/n) would give the slopes 0 in T and in η, and −1 in n.",
)
UPPER = Claim(
    "long-horizon-upper",
    source=_UPPER_SOURCE,
    construction=NAME,
    algorithm="gd",
    backend="spectral",
    rate=_UPPER_RATE,
    bound="upper",
    on=EVERY_REALIZABLE,
    conditions=STEP_SIZES,
    sweeps=SWEEPS,
    trials=TRIALS,
    headline="The published upper bound is attained, for n ≤ ηT ≤ n².",
    remark="SGD does no better than GD here, so its upper bound is attained too.",
)
