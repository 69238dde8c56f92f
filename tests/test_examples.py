"""The examples run, use only the public interface, and give what theory says."""

import ast
import runpy

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import scolab as lab

EXAMPLES = ROOT / "examples"
every_example = pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.py")), ids=lambda f: f.stem)


@every_example
def test_it_uses_only_the_public_interface(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        assert not isinstance(node, ast.ImportFrom)
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= {"numpy", "scolab"}
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "scolab":
            assert node.attr in lab.__all__


@every_example
@pytest.mark.slow
def test_it_passes_its_check(file):
    verdicts = lab.check(file)["verdict"]
    assert "fails" not in set(verdicts)
    # With no minimiser, fewer premises can be tested.
    assert (verdicts == "holds").sum() >= (8 if "minimiser=" in file.read_text("utf-8") else 6)


def slopes_of(example):
    result = lab.verify(EXAMPLES / example, progress=False)
    assert result.as_expected
    return list(result.verdicts["measured"])


@pytest.mark.slow
def test_on_separable_data_the_training_risk_is_one_over_the_margin_squared_and_t():
    in_steps, in_margin, in_n = slopes_of("separable_logistic.py")
    assert (in_steps, in_margin) == pytest.approx((-1, -2), abs=0.1)
    assert -1.6 < in_n < -0.9


@pytest.mark.slow
def test_shuffling_a_finite_sum_about_doubles_the_slope():
    replacement, once, reshuffled = slopes_of("reshuffling.py")
    assert replacement == pytest.approx(-0.9, abs=0.1)  # the step's logarithm gives 0.1
    assert once == pytest.approx(-1.76, abs=0.1)
    assert reshuffled < once - 0.15


@pytest.mark.slow
def test_two_layers_from_a_random_start_fit_their_sample_at_any_width():
    assert slopes_of("two_layers.py") == pytest.approx([-1, 0], abs=0.2)


def test_huber_attains_the_worst_case():
    result = lab.sweep(EXAMPLES / "huber.py", eta=[0.1, 0.5, 1], steps="1:4096:7")
    table = result.results
    worst = 1 / (4 * table["eta"] * table["steps"] + 2)
    np.testing.assert_allclose(table["excess_risk"], worst, rtol=0, atol=1e-12)
    np.testing.assert_allclose(table["excess_risk"], worst, rtol=1e-9)
    assert list(lab.sweep(EXAMPLES / "huber.py").fits["verdict"]) == ["tight"]


def test_gd_and_momentum_stay_above_nesterov_s_bound(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(EXAMPLES / "nesterov_chain.py", run_name="__main__")["result"]
    table = result.results
    d = 2 * table["steps"] + 1
    square = d * (2 * d + 1) / (6 * (d + 1))
    ratio = table["excess_risk"] / (3 * square / (32 * (table["steps"] + 1) ** 2))
    assert len(table) == 21
    assert 1 < ratio.min() < 4
    assert list(result.fits["verdict"]) == ["loose", "loose", "tight"]
    assert (tmp_path / "results/nesterov_chain/rates.pdf").exists()


@pytest.mark.slow
def test_logistic_regression_tends_to_the_likelihood_estimate_s_d_over_2n():
    options = {"n": [128, 256, 512], "test_samples": 4096, "trials": 600}
    result = lab.sweep(EXAMPLES / "logistic.py", **options)
    assert result.fits["slope"][0] == pytest.approx(-1, abs=0.3)
    assert result.results["excess_risk"].iloc[-1] == pytest.approx(3 / (2 * 512), rel=0.25)


@pytest.mark.slow
def test_suffix_averaging_removes_the_logarithm(scolab, tmp_path):
    assert scolab(f"verify {EXAMPLES / 'suffix_averaging.py'} --out out").status == 0
    last, average, kinked, suffix = (
        pd.read_csv(tmp_path / f"out/suffix_averaging-theorem{number}.csv").eval("excess_risk * n")
        for number in (1, 2, 4, 5)
    )
    assert list(last) == pytest.approx([1 / 6] * 7, rel=0.1)
    assert list(average) == pytest.approx([1 / 3] * 7, rel=0.12)
    # T times the risk gains the same amount whenever T is multiplied by 4, or else nothing.
    gains = np.diff(kinked)
    assert gains.min() > 0.5 * gains.max() > 1
    assert np.ptp(suffix) < 0.1 * gains.min()


def test_the_toml_example_runs(scolab, tmp_path):
    assert scolab(f"run {EXAMPLES / 'sampling.toml'}").status == 0
    fits = pd.read_csv(tmp_path / "results/sampling/fits.csv")
    assert list(fits["verdict"]) == ["tight"] * 3
