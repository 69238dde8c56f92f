"""A user's own formula, fitted to tables that were made from it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, t

import scolab

LAW, TRUTH = "E + A/n^a + B/d^b", np.array([1.7, 400, 0.34, 410, 0.28])


def scaling_law(noise, seed=0):
    n, d = np.array([*product(np.geomspace(1e7, 1e10, 6), np.geomspace(1e8, 1e11, 6))]).T
    errors = np.random.default_rng(seed).normal(0, noise, len(n))
    loss = TRUTH[0] + TRUTH[1] / n ** TRUTH[2] + TRUTH[3] / d ** TRUTH[4]
    return pd.DataFrame({"n": n, "d": d, "risk": loss * np.exp(errors)})


def test_an_outlier_is_named_and_does_not_move_the_fit():
    rows = scaling_law(1e-4)
    rows.loc[0, "risk"] *= 3
    found = scolab.discover(rows, "n,d", model=LAW)
    assert list(found.model["unknown"]) == ["E", "A", "a", "B", "b"]
    np.testing.assert_allclose(found.model["value"], TRUTH, rtol=0.03)
    assert "outliers: n = 1e+07, d = 1e+08" in " ".join(found.summary.split())
    assert found.terms is None


def test_the_interval_of_a_pure_power_is_the_textbook_one():
    n = np.geomspace(4, 4096, 12)
    risk = 3 / n * np.exp(0.05 * np.cos(2.4 * np.arange(12)))
    fit = scolab.discover(pd.DataFrame({"n": n, "risk": risk}), "n", model="C*n^p").model.iloc[1]
    line = linregress(np.log(n), np.log(risk))
    ends = line.slope + t.ppf([0.025, 0.5, 0.975], 10) * line.stderr
    np.testing.assert_allclose(fit[["low", "value", "high"]].astype(float), ends, atol=2e-4)


def test_unknowns_that_only_matter_together_have_no_interval():
    found = scolab.discover(scaling_law(0.01), "n,d", model="E + A*C/n^a + B/d^b")
    assert list(found.model["unknown"][np.isinf(found.model["high"])]) == ["A", "C"]
    assert "cannot determine A and C" in " ".join(found.summary.split())


def test_a_formula_with_no_linear_unknown_is_fitted():
    rows = scaling_law(0).assign(risk=lambda r: ((9e13 / r["n"]) ** 0.8 + 5e13 / r["d"]) ** 0.1)
    found = scolab.discover(rows, "n,d", model="((Nc/N)^p + Dc/D)^q")
    np.testing.assert_allclose(found.model["value"], [9e13, 0.8, 5e13, 0.1], rtol=0.01)


@pytest.mark.slow
def test_the_intervals_cover():
    fits = (scolab.discover(scaling_law(0.01, seed), "n,d", model=LAW).model for seed in range(40))
    assert np.mean([(fit["low"] < TRUTH) & (fit["high"] > TRUTH) for fit in fits]) > 0.85


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("A/n^a", "does not use d"),
        ("1/n + 1/d", "no unknown"),
        ("A/n^a +", "does not use d"),
        ("A n + d", "cannot read"),
        ("-A^2*n*d", "positive at every point"),
    ],
)
def test_a_bad_formula_is_refused(model, message):
    with pytest.raises(scolab.InputError, match=message):
        scolab.discover(scaling_law(0.01), "n,d", model=model)
