from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import INSTANCES, cells_of, label, least_squares, measures

import scolab
from scolab.constructions import BUILT_IN
from scolab.constructions.core.built_in import Shortcuts

BOTH = "distance_to_minimiser,gradient_norm"
FILE = "import scolab\n\nmetric = scolab.Metric(score=lambda trial: trial.data.mean() ** 2)\n"


@pytest.mark.parametrize(("name", "params"), INSTANCES, ids=label)
def test_a_built_in_s_population_gradient_is_that_of_its_risk(name, params):
    problem = BUILT_IN[name]
    p = problem.point(0.5, 6, 3, **params)
    by_differences = replace(problem, shortcuts=Shortcuts())
    for w in np.random.default_rng(0).normal(0.6, size=(6, problem.size(p).dimension)):
        expected = by_differences.risk_gradient(w, p)
        np.testing.assert_allclose(problem.risk_gradient(w, p), expected, atol=1e-8)


@pytest.mark.parametrize("backend", ["cpu", "reference", "spectral"])
def test_they_follow_from_an_isotropic_risk_and_change_no_trial(backend):
    job = {"algorithm": "gd", "n": 5, "steps": 9, "trials": 4, "progress": False}
    plain = scolab.sweep("lemma19", **job, save_trials=True).trials
    found = scolab.sweep("lemma19", **job, metric=BOTH, backend=backend, save_trials=True).trials
    distance = np.sqrt(20 * plain["excess_risk"])
    np.testing.assert_allclose(found["distance_to_minimiser"], distance, rtol=1e-9)
    np.testing.assert_allclose(found["gradient_norm"], distance / 10, rtol=1e-9)


def test_on_a_sum_a_metric_sees_the_whole_output():
    job = {"algorithm": "gd", "n": 4, "steps": 9, "trials": 5}
    by_parts = cells_of("lemma12+lemma20", metric=BOTH, **job)
    norm = scolab.Metric(name="norm", score=lambda trial: np.linalg.norm(trial.w))
    [whole] = cells_of("lemma12+lemma20", metric=[*BOTH.split(","), norm], **job)
    parts, joined, found = [*map(measures, by_parts)], measures(by_parts[0].whole), measures(whole)
    np.testing.assert_allclose(found["norm"], found["distance_to_minimiser"])
    for name in BOTH.split(","):
        np.testing.assert_allclose(found[name], np.hypot(*(each[name] for each in parts)))
        np.testing.assert_allclose(found[name], joined[name])


def test_an_estimated_gradient_has_no_floor_of_noise():
    job = {"metric": "gradient_norm", "algorithm": "gd", "n": 64, "steps": 300, "trials": 8}
    job |= {"iterate": "last", "backend": "cpu"}
    [exact], [estimated] = (cells_of(least_squares(**c), **job) for c in ({}, {"risk": None}))
    truth = measures(exact)["gradient_norm"]
    assert truth.max() < 1e-5
    np.testing.assert_allclose(measures(estimated)["gradient_norm"], truth, rtol=0.2)


@pytest.mark.parametrize("metric", BOTH.split(","))
def test_a_metric_that_cannot_be_known_is_refused(metric):
    construction = least_squares(risk=None, minimiser=None, minimum_risk=0.0)
    with pytest.raises(scolab.InputError, match=f"{metric}: .*minimiser="):
        scolab.sweep(construction, metric=metric, backend="reference", progress=False)


@pytest.mark.slow
def test_a_user_s_metric_gets_a_column_a_slope_and_a_verdict(sweep, tmp_path):
    (tmp_path / "drift.py").write_text(FILE, "utf-8")
    line = "lemma12 --algorithm gd --n 4:256:4 -T 2 --trials 8000 --metric drift.py"
    ran = sweep(f"{line} --rate 1/n --bound lower --toward large")
    assert (
        abs(ran.results["drift"] - 1 / ran.results["n"]) < 5 * ran.results["drift_stderr"]
    ).all()
    assert list(zip(ran.fits["metric"], ran.fits["verdict"], strict=True)) == [("drift", "tight")]
    (tmp_path / "drift.py").write_text(FILE.replace("** 2", "* 0 + trial.p.n"), "utf-8")
    assert list(sweep(line).results["drift"]) == [4, 16, 64, 256]


def test_a_gradient_by_differences_is_right_near_zero():
    problem = replace(BUILT_IN["lemma12"], shortcuts=Shortcuts())
    shifted = replace(problem.construction, risk=lambda w, p: 1 + w[0] ** 2 / 2)
    found = replace(problem, construction=shifted).risk_gradient(np.array([3e-7]), None)
    assert found == pytest.approx([3e-7], rel=1e-3)


def test_an_infinite_metric_is_no_divergence():
    infinite = scolab.Metric(score=lambda trial: np.inf)
    summary = scolab.sweep("lemma20", steps=4, metric=infinite, progress=False).summary
    assert ("undefined" in summary, "diverged" in summary) == (True, False)


def test_a_trajectory_shows_it():
    first = scolab.Metric(name="first", score=lambda trial: trial.w[0])
    job = {"algorithm": "gd", "iterate": "last", "steps": 8, "progress": False}
    result = scolab.trajectory("lemma20", metric=first, **job)
    pd.testing.assert_series_equal(
        result.table["first"], 0.5 ** result.table["step"].rename("first")
    )
    assert "first" in [axes.get_ylabel() for axes in result.figure().axes]


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("mine", "trial.data", "trial.samples", "line 3"),
        ("mine", "trial.data.mean() ** 2", "trial.data", "must return one number"),
        ("mine", "trial.data.mean() ** 2", "trial.w.fill(0)", "changes one of its arguments"),
        ("mine", "trial:", "w, data, p:", "called as score(trial)"),
        ("stderr", "", "", "'stderr' is reserved"),
    ],
)
def test_an_error_gets_one_message_before_any_work(scolab, tmp_path, name, old, new, said):
    (tmp_path / f"{name}.py").write_text(FILE.replace(old, new), "utf-8")
    ran = scolab(f"sweep --construction lemma12 --n 4 --metric {name}.py")
    assert (ran.status, said in ran.err) == (2, True), ran.err
    assert not (tmp_path / "results").exists()
