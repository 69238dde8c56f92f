"""Slope regression: every declared sweep is simulated as a user would run it."""

import functools

import numpy as np
import pytest

from scolab.analysis.fits import slope_of
from scolab.runners.options import request_from
from scolab.runners.plan import make_plan
from scolab.runners.results import measure
from scolab.runners.sections import sections_of
from scolab.runners.smooth_sco import CLAIMS

# The slopes of the expected risk (GD, SGD), worked out apart from this code.
TRUE_SLOPES = {
    "lemma12": {
        "small_steps": (1.000, 0.995),
        "small_n": (-1.000, -0.01),
        "large_steps": (1.000, 0.990),
        "large_eta": (1.000, 1.000),
        "large_n": (-1.000, -0.992),
    },
    "lemma14-large-horizon witness": {
        "diagonal": (-1.000, -0.997),
        "steps": (-2.99, -2.99),
        "eta": (-2.99, -2.86),
        "n": (1.99, 2.00),
    },
    "lemma14-large-horizon spread": {
        "diagonal": (-0.99, -0.99),
        "steps": (-0.995, -0.995),
        "eta": (-0.996, -0.996),
        "n": (0.01, 0.01),
    },
    "lemma14-small-horizon witness": {
        "diagonal": (-1.01, -1.01),
        "steps": (-1.02, -1.02),
        "eta": (-1.03, -1.01),
        "n": (0.01, 0.01),
    },
    # To first order in ηT/n, the risk is a constant over ηT.
    "lemma14-small-horizon spread": {
        "diagonal": (-1, -1),
        "steps": (-1, -1),
        "eta": (-1, -1),
        "n": (0, 0),
    },
    "lemma19": {
        "small_diagonal": (-1.001, -1.001),
        "large_diagonal": (-0.999, -0.999),
        "large_steps": (0, 0),
    },
    "lemma20": dict.fromkeys(
        ("small_steps", "small_eta", "large_steps", "large_eta"), (-1.003,) * 2
    ),
}
DECLARED = {
    (" ".join([claim.bound.name.split("/")[1], *case.settings.values()]), sweep.name): (claim, case)
    for claim in CLAIMS
    for case in claim.cases
    for sweep in claim.sweeps
}


@functools.cache
def simulated(construction):
    plan = make_plan(request_from({"construction": construction}))
    return list(zip(plan.groups, sections_of(plan, measure(plan).table), strict=True))


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
@pytest.mark.parametrize(("instance", "sweep"), DECLARED)
def test_declared_sweep(instance, sweep, algorithm):
    claim, case = DECLARED[instance, sweep]
    [curve] = [
        curve
        for group, section in simulated(claim.construction)
        for curve in section.curves
        if group.case is case and (curve.sweep, curve.algorithm) == (sweep, algorithm)
    ]
    points, slope = curve.points, curve.fit.slope
    truth = TRUE_SLOPES[instance][sweep][algorithm == "sgd"]
    assert set(points["status"]) == {"ok"}
    assert curve.verdict.word == case.expected(sweep, algorithm)
    assert slope.value == pytest.approx(truth, abs=0.035)  # a rival exponent is at least 1 away

    margin = (slope.high - slope.low) / 2
    if curve.verdict.word == "tight":
        # Steady under other seeds: the interval is over four standard errors from the edge.
        assert abs(truth - curve.predicted) + margin * (1 + 4 / 1.96) < 0.05
    if points["exact"].notna().all():
        assert slope_of(points["x"], points["exact"]) == pytest.approx(truth, abs=0.006)
        error = np.abs(points["excess_risk"] - points["exact"])
        assert np.all(error <= 5 * points["stderr"] + 1e-9 * points["exact"])
