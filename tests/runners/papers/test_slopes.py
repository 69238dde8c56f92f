"""Slope regression: every declared sweep is simulated as a user would run it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from scolab.analysis.fits import slope_of
from scolab.runners.experiments.sections import sections_of
from scolab.runners.experiments.sweep import measure_plan
from scolab.runners.lab import Lab
from scolab.runners.papers import CLAIMS
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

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
    "lemma9-rare": {"diagonal": (-0.99, -0.99), "steps": (0, 0)},
    "lemma9-hinge": {"diagonal": (-2.7, -2.7)},
    "lemma11": {"overparameterized": (-1, -1), "underparameterized": (-2.3, -2.3)},
    "lemma11-lower": {"overparameterized": (-1, -1)},
}
# A sum has the exponents of its dominant term, and a closed form for the finer ones.
DOMINANT = {
    "theorem5": {"small_steps": -1, "large_steps": 1, "large_n": -1},
    "theorem6": {"small_steps": -1, "large_steps": 1, "large_n": -1},
    "theorem7": {"diagonal": -1, "steps": -1},
    "theorem8": {"diagonal": -1, "steps": 0, "n": -1},
}
DECLARED = {
    " ".join([claim.bound.name.split("/")[1], *case.settings.values(), sweep.name, algorithm]): (
        claim,
        case,
        sweep,
        algorithm,
    )
    for claim in CLAIMS
    if claim.declared and claim.construction != "lattice"  # test_lattice_claims.py has its sweeps
    for case in claim.cases
    for sweep in claim.sweeps
    for algorithm in claim.algorithms
}
# The first paper's instances, but for lemma14, which the quick test of the main job sweeps.
CORE = ("lemma12", "lemma19", "lemma20")


@cache
def sections_on(construction):
    """Each group of the declared sweeps on a construction, with its curves."""
    plan = make_plan(request_from({"construction": construction}))
    with Lab.opened() as lab:
        stored, rows = measure_plan(lab, plan)
        return list(zip(plan.groups, sections_of(plan, pd.DataFrame(rows), stored), strict=True))


def marks_of(claim):
    group = pytest.mark.xdist_group(claim.construction)  # so that only one worker sweeps it
    return [group] if claim.construction in CORE else [group, pytest.mark.slow]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=marks_of(claim)) for name, (claim, *_) in DECLARED.items()]
)
def test_declared_sweep(name):
    claim, case, sweep, algorithm = DECLARED[name]
    [curve] = [
        curve
        for group, section in sections_on(claim.construction)
        for curve in section.curves
        if group.claim is claim
        and group.case is case
        and (curve.sweep, curve.algorithm) == (sweep.name, algorithm)
    ]
    points, slope = curve.points, curve.fit.slope
    assert set(points["status"]) == {"ok"}
    assert curve.verdict.word in case.expected(sweep, algorithm).split(" or ")
    exact = slope_of(points["x"], points["exact"])
    if points["exact"].notna().all():
        error = np.abs(points["excess_risk"] - points["exact"])
        assert np.all(error <= 5 * points["stderr"] + 1e-9 * points["exact"])
    if sweep.crossover:
        return

    if claim.construction in DOMINANT:
        truth = exact
        assert truth == pytest.approx(DOMINANT[claim.construction][sweep.name], abs=0.03)
    else:
        truth = TRUE_SLOPES[name.rsplit(" ", 2)[0]][sweep.name][algorithm == "sgd"]
        assert np.isnan(exact) or exact == pytest.approx(truth, abs=0.006)
    # A rival exponent is at least 1 away. Two of the slopes are known only to one decimal.
    assert slope.value == pytest.approx(truth, abs=0.3 if truth in (-2.7, -2.3) else 0.035)
    if curve.verdict.word == "tight":
        # Steady under other seeds: the interval is over four standard errors from the edge.
        assert abs(truth - curve.predicted) + (slope.high - slope.low) / 2 * (1 + 4 / 1.96) < 0.05
