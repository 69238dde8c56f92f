"""The costly studies on small grids, compared with closed forms.

The slow tests run them at their real size, and test their verdicts.
"""

import math

import numpy as np
import pytest

from scolab.analysis.figures.canvas import file_of
from scolab.runners.papers.homogeneous import (
    corollary1,
    corollary2,
    lemma3,
    schedules,
    schedules_digits,
    stability,
)
from scolab.runners.papers.smooth_sco.studies import anti_concentration, conjecture, overfitting
from scolab.runners.papers.smooth_sco.table1 import table1
from scolab.runners.verify.bench import Bench

pytestmark = pytest.mark.renders


@pytest.fixture
def run_small(bench):
    """Run a study, with the options that `changes` returns for each of its sweeps."""

    def run(study, changes):
        class SmallBench(Bench):
            def plan(self, construction, **options):
                return super().plan(construction, **options | changes(options))

        evidence = study.run(SmallBench(bench.lab))
        file_of(evidence.figure, "png", dpi=20)  # a bad formula or limit shows only when drawn
        return evidence

    return run


def measured(evidence, algorithm=""):
    return {c.name: c.measured.value for c in evidence.checks if c.algorithm == algorithm}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_lemma_3_s_exponents(run_small, monkeypatch):
    monkeypatch.setattr(lemma3, "half_decades", lambda bench: (1, 10_000, 20_000, 40_000))
    evidence = run_small(lemma3, lambda job: {"n": 100, "trials": 1, "params": {"H": 5}})
    assert measured(evidence, "example3") == pytest.approx(
        {
            "c*, H = 5: ‖w‖² in t": -1,
            "c*, H = 5: η in t": 0.5,
            "c₂ = 1, H = 5: ‖w‖² in t": -4,
            "c₂ = 1, H = 5: η in t": 5,
        },
        abs=0.02,
    )
    assert legend(evidence.figure.axes[0]) == ["H = 5: +0.50 (0.5)"]


def test_corollary_1_s_ratio(run_small):
    found = measured(run_small(corollary1, lambda job: {"trials": 1, "n": 100}))
    assert found["perceptron: least ρ"] == found["perceptron: largest ρ"] == 1
    assert (found["hinge: least ρ"], found["hinge: largest ρ"]) == (0, 1)
    assert 0 < found["logistic: least ρ"] < 1 < found["logistic: largest ρ"] < 1 + math.e


def test_a_hitting_time_is_interpolated_between_checkpoints():
    epochs = 2.0 ** np.arange(-3, 5.1, 0.5)
    assert corollary2.hitting_time(1 / epochs, np.log(3 / epochs)) == pytest.approx((3, 1 / 3))
    assert np.isnan(corollary2.hitting_time(1 / epochs, 1 / epochs)).all()


def test_corollary_2_s_training_loss_reaches_the_minimum_in_about_an_epoch(run_small):
    evidence = run_small(corollary2, lambda job: {"n": [50, 100, 200], "trials": 200})
    assert evidence.numbers["hitting_epochs"].between(0.3, 2.5).all()
    found = measured(evidence)
    assert found["u = 1: hitting time T_a in n"] == pytest.approx(1, abs=0.4)
    assert found["u = 1: excess risk at T_a, in n"] == pytest.approx(-1, abs=0.4)


def test_the_stability_study_s_distances_and_bound(run_small):
    evidence = run_small(stability, lambda job: {"trials": 100})
    drift = evidence.numbers.query("construction == 'lemma12'")
    exact = 128 * (1 - (1 - 1 / 256) ** 256) / drift["n"]
    assert list(drift["distance_exact"]) == pytest.approx(list(exact))
    assert [c.verdict for c in evidence.checks if c.name.startswith("lemma12")] == ["matches"] * 2
    convex = evidence.numbers.query("construction == 'pseudo_huber'")
    assert list(convex["bound"]) == pytest.approx(list(2 * convex["steps"] / 16 / 32))
    ratio = measured(evidence)["convex: largest distance/bound"]
    assert ratio == pytest.approx((convex["distance"] / convex["bound"]).max())
    assert 0.1 < ratio < 1


@pytest.mark.parametrize(
    ("study", "models"), [(schedules, 3), (schedules_digits, 2)], ids=["synthetic", "digits"]
)
def test_schedules_are_compared_at_their_best_steps(study, models, bench, monkeypatch):
    if study is schedules_digits:
        pytest.importorskip("sklearn")
    true, small = schedules.comparison, {"steps": 100, "trials": 2, "n": 64, "eta": [0.01, 1]}
    monkeypatch.setattr(schedules, "comparison", lambda job, line: true(job | small, line))
    evidence = study.run(bench)
    best = evidence.numbers.groupby(["model", "schedule"])["training_accuracy"].max().unstack()
    assert (len(best), len(evidence.figure.axes)) == (models, 3 * models)
    found = measured(evidence)
    for model, (effective, inverse, root) in best.iterrows():
        assert found[f"{model}: 1/√t less 1/t"] == pytest.approx(root - inverse)
        assert found[f"{model}: 1/(t‖w‖) less 1/√t"] == pytest.approx(effective - root)
    assert any(found.values())


def test_anti_concentration_s_frequencies(run_small):
    evidence = run_small(anti_concentration, lambda job: {"n": [4, 16], "trials": 1000})
    assert [(c.algorithm, c.verdict) for c in evidence.checks] == [
        (name, "matches") for name in ("", "GD", "SGD")
    ]
    # The mean is at most −1/(2√n) if fewer than half of these few signs are positive.
    chances = [(1 - math.comb(n, n // 2) / 2**n) / 2 for n in (4, 16)]
    event = evidence.numbers.query("algorithm == ''")
    assert list(event["measured"]) == pytest.approx(chances, abs=0.06)


def test_leak_s_risk_does_not_fall_as_the_conjecture_says(run_small):
    def changes(job):
        if job["steps"] == "256*2^n":
            return {"n": [2, 3, 5], "trials": 300}
        return {"trials": 2 if "algorithm" in job else 40}

    evidence = run_small(conjecture, changes)
    slopes = [c for c in evidence.checks if c.name == "d = 2^n: risk in n"]
    assert [check.verdict for check in slopes] == ["fails"] * 3
    # The level is E[K/(K + 1)²]/8, for K ~ Poisson(1).
    level = sum(k / (k + 1) ** 2 / math.factorial(k) for k in range(20)) / math.e / 8
    predicted = {check.name: check.predicted for check in evidence.checks}
    assert predicted["d = 2^n: risk"] == pytest.approx(level, rel=1e-3)
    found = measured(evidence)
    assert found["largest last training risk over risk"] < 1e-6
    assert found["d = 2^16: last risk over the least"] > 2


def test_the_best_horizon_grows_as_the_root_of_n(run_small):
    def changes(job):
        if "eta" in job:
            return {"trials": 16}
        return {"trials": 6, "horizon": [8, 32]}

    evidence = run_small(overfitting, changes)
    found = measured(evidence, "GD")
    assert found["not realizable: slope of the best horizon in n"] == pytest.approx(0.5, abs=0.2)
    assert found["not realizable: slope of the best risk in n"] == pytest.approx(-0.5, abs=0.2)
    # At these short horizons the realizable risk is all optimization error, whatever n is.
    ends = [c.verdict for c in evidence.checks if c.name.startswith("realizable: rise or fall")]
    assert ends == ["still falls"] * 2


def test_table_1_derives_its_last_columns_from_the_rates():
    rows = [row for row in table1([]).rows if row[0].endswith(", GD")]
    assert {entry for row in rows for entry in row[2:4]} == {"not run"}
    assert [row[4:] for row in rows] == [
        ["1/√n", "not ruled out"],
        ["1/√n", "yes"],
        ["1/n", "not ruled out"],
        ["1/n", "n/a"],
        ["1/n", "not shown"],
        ["1/n", "not ruled out"],  # scolab's own rows, which are set apart
        ["1/n", "yes"],
    ]
