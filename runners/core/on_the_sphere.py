"""The metrics that a homogeneous model adds, and the outcome that they score."""

import math
from dataclasses import dataclass
from operator import attrgetter

from .measures import Measure, find_measure
from .metric import Outcome


@dataclass(slots=True)
class SphereOutcome(Outcome):
    _accuracy: float
    _training_accuracy: float
    # A norm or a step may be too small for a float, so their logarithms are kept.
    _log10_norm: float
    _log10_nominal_step: float
    _log10_effective_step: float
    _least_rho: float
    _largest_rho: float


def _finite(value: float) -> float:
    return value if math.isfinite(value) else math.nan


_RECORDED = "accuracy training_accuracy log10_norm log10_nominal_step log10_effective_step"
ON_THE_SPHERE = (
    find_measure("training_risk"),
    find_measure("population_risk"),
    # The minimiser's gap has mean 0, and shares most of the noise of the output's.
    Measure("paired_gap", lambda outcome: outcome.excess_risk - outcome._training_excess),
    *(Measure(name, attrgetter(f"_{name}")) for name in _RECORDED.split()),
    Measure("least_rho", lambda outcome: _finite(outcome._least_rho)),
    Measure("largest_rho", lambda outcome: _finite(outcome._largest_rho)),
)
