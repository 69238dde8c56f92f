"""Rates discovered in tables whose true rate is known."""

import runpy
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import scolab
from scolab.analysis.discovery.soft_maximum import SoftMaximum

BENCHMARK = runpy.run_path(ROOT / "benchmarks/discovery.py")
SIDE = 4.0 ** np.arange(1, 7)


def table(risk, noise=0.01, seed=0, **axes):
    axes = axes or {"n": SIDE, "d": SIDE}
    rows = pd.DataFrame(product(*axes.values()), columns=list(axes))
    errors = np.random.default_rng(seed).normal(0, noise, len(rows))
    return rows.assign(risk=risk(**rows) * np.exp(errors))


def said(found):
    return " ".join(found.summary.split())


def test_the_jacobian_of_a_soft_maximum_is_its_derivative():
    rng = np.random.default_rng(0)
    form = SoftMaximum(rng.normal(size=(3, 4)), rng.random((3, 4)) < 0.7, np.ones(4), 0.6)
    features, steps = rng.normal(size=(9, 4)), 1e-6 * np.eye(form.size)
    [logs], [jacobian] = form.linearised(features, form.parameters[None])
    moved = [form.with_parameters(form.parameters + step).logs(features) for step in steps]
    np.testing.assert_allclose((np.array(moved) - logs).T / 1e-6, jacobian, atol=1e-4)
    literal = np.sum(np.exp(features @ form.powers.T) ** (1 / 0.6), axis=1) ** 0.6
    np.testing.assert_allclose(np.exp(logs), literal)


@pytest.mark.parametrize(
    ("risk", "rate"),
    [
        (lambda n, d: 3 * d / n, "d/n"),
        (lambda n, d: 1 / n + 2 / np.sqrt(d), "1/n + 1/sqrt(d)"),
        (lambda n, d: np.maximum(1 / n, 2 / d), "1/n + 1/d"),
        (lambda n, d: 1 / n ** (2 / 3) + 1 / (d + 0.5), "1/n^(2/3) + 1/d"),
        (lambda n, d: np.log(n) / n + 3 / d, "log(n)/n + 1/d"),
        (lambda n, d: 1 / n + 1 / d + 1e-6 * n * np.sqrt(d), "1/n + 1/d + n*sqrt(d)"),
    ],
)
def test_a_rate_is_found_with_simple_exponents(risk, rate):
    assert scolab.discover(table(risk, noise=0.003), "n,d").rate == rate


def test_exact_data_give_the_coefficients_and_an_exponent_that_is_not_simple():
    found = scolab.discover(table(lambda n, d: 2 / n**0.41 + 5 / d, noise=0), "n,d")
    assert found.rate == "1/n^0.41 + 1/d"
    np.testing.assert_allclose(found.terms["coefficient"], [2, 5], rtol=1e-3)
    np.testing.assert_allclose(found.terms[["n", "d"]], [[-0.41, 0], [0, -1]], atol=1e-3)
    assert found.terms["n_simple"].isna().tolist() == [True, False]
    assert "no simple fraction" in said(found)
    rows = found.residuals
    assert ((rows["ruling_term"] == "1/d") == (5 / rows["d"] > 2 / rows["n"] ** 0.41)).all()


def test_a_variable_that_tends_to_zero_has_the_logarithm_of_its_reciprocal():
    rows = table(lambda eta: eta * np.log(1 / eta), noise=0.001, eta=np.geomspace(1e-5, 0.2, 12))
    assert scolab.discover(rows, "eta").rate == "eta*log(1/eta)"


def test_the_rate_can_be_pasted_into_a_fit_whatever_the_columns_are_called():
    rows = table(lambda n, d: 1 / n + 1 / d).set_axis(["Train size", "lambda", "loss"], axis=1)
    rate = scolab.discover(rows, ["Train size", "lambda"], y="loss").rate
    assert rate == "1/train_size + 1/column_2"
    claim = {"rate": rate, "bound": "upper", "toward": "large"}
    fits = scolab.fit(rows, x="Train size", y="loss", by="lambda", **claim)
    assert set(fits["verdict"]) <= {"tight", "holds"}


def test_the_order_of_the_rows_does_not_matter():
    rows = table(lambda n, d: 1 / n + 1 / d, noise=0.05)
    one, other = (scolab.discover(each, "n,d").terms for each in (rows, rows[::-1]))
    pd.testing.assert_frame_equal(one, other, atol=1e-6)


def test_replicates_are_averaged_and_other_rows_are_counted():
    runs = [table(lambda n, d: d / n, 0.1, seed).assign(seed=seed) for seed in range(3)]
    rows = pd.concat([*runs, pd.DataFrame({"n": [0, 4], "d": [4, 7], "risk": [1, -1]})])
    found = scolab.discover(rows, "n,d")
    means = pd.concat(runs).groupby(["n", "d"])["risk"].mean()
    np.testing.assert_allclose(found.residuals["measured"], means)
    assert "1 row with n ≤ 0" in said(found)
    assert "1 row with a mean risk ≤ 0" in said(found)


def test_each_group_gets_its_own_rate():
    rows = [table(lambda n, d, k=k: d / n**k).assign(method=f"m{k}") for k in (1, 2)]
    with pytest.raises(scolab.InputError, match="differ in 'method'"):
        scolab.discover(pd.concat(rows), "n,d")
    assert scolab.discover(pd.concat(rows), "n,d", by="method").rates == {
        "m1": "d/n",
        "m2": "d/n^2",
    }


def test_variables_that_move_together_get_no_finite_interval():
    rows = table(lambda n: 1 / n, n=SIDE).assign(d=lambda rows: 3 * rows["n"] ** 2)
    found = scolab.discover(rows, "n,d")
    assert "d moves together with n, in proportion to n²" in said(found)
    assert np.isinf(found.terms[["n_low", "n_high", "d_low", "d_high"]]).all(axis=None)


def test_a_term_that_rules_nowhere_is_named_with_the_way_to_its_region():
    found = scolab.discover(table(lambda n, d: 1 / n + 3e-8 * d, noise=0.001), "n,d")
    assert found.rate == "1/n + d"
    assert list(found.terms["points_ruled"]) == [36, 0]
    assert "The term d rules nowhere" in said(found)
    assert " up to " in said(found)


@pytest.mark.parametrize("row", [0, 14, 35])
def test_a_lone_wrong_point_is_named_and_changes_nothing(row):
    rows = table(lambda n, d: 1 / np.sqrt(n) + 1 / d)
    rows.loc[row, "risk"] *= 10
    found = scolab.discover(rows, "n,d")
    assert found.rate == "1/sqrt(n) + 1/d"
    assert f"n = {rows['n'][row]:g}, d = {rows['d'][row]:g} is left out" in said(found)


def test_a_few_points_with_a_trend_are_not_called_constant():
    rows = table(lambda n: np.sqrt(n + 20), n=SIDE[1:])
    assert scolab.discover(rows, "n").terms["n"].item() == pytest.approx(0.45, abs=0.05)


def test_an_exponential_is_given_no_rate():
    rows = table(lambda n: np.exp(-n / 20), n=np.geomspace(4, 512, 8))
    found = scolab.discover(rows.assign(stderr=rows["risk"] / 100), "n")
    assert "follows no rate" in said(found)


def test_a_variable_that_is_only_in_a_logarithm_is_not_called_absent():
    found = scolab.discover(table(lambda n, d: np.sqrt(np.log(d) / n), noise=0.002), "n,d")
    assert found.rate == "sqrt(log(d))/sqrt(n)"
    assert "Any term" not in said(found)


def test_a_peak_is_said_not_to_fit():
    rows = table(lambda n, d: np.minimum(n / d, d / n)).assign(stderr=lambda r: r["risk"] / 100)
    assert "far from the fit, more than their noise" in said(scolab.discover(rows, "n,d"))


@pytest.mark.slow
@pytest.mark.parametrize("family", ["sum", "max", "corrected"])
def test_the_intervals_cover_and_still_tell_half_powers_apart(family):
    scores = BENCHMARK["scores"](family, 0.02, 45, seed=1)
    assert scores["covered"] >= 0.9
    assert scores["right"] >= 0.8
    assert scores["margin"] < 0.15


@pytest.mark.slow
def test_pure_noise_gets_no_term():
    assert BENCHMARK["terms_in_noise"](90, seed=1) <= 3


def test_noise_is_said_to_be_a_constant():
    found = scolab.discover(table(lambda n, d: 0 * n + 2, noise=0.2), "n,d")
    assert "no term beyond a constant" in said(found)
    assert found.terms["coefficient"].item() == pytest.approx(2, rel=0.15)
