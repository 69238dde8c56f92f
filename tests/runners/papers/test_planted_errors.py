"""Every kind of check in `scolab verify` turns red when an error is planted beneath it.

test_verify.py plants those for a counted event and for a curve that should level off.
"""

import numpy as np
import pandas as pd
import pytest

from scolab.analysis.reports.scoreboard import Chapter, Evidence
from scolab.constructions import example3, lemma12
from scolab.constructions.core.problem import Problem
from scolab.runners.backends import tuned
from scolab.runners.backends.general import GeneralRunner
from scolab.runners.papers.homogeneous import gap_bounds
from scolab.runners.papers.smooth_sco.studies import phase_diagram
from scolab.runners.verify import checks


@pytest.fixture
def plant(monkeypatch):
    """Pass what a function returns through `change`, which also gets its arguments."""

    def planting(owner, name, change):
        true = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: change(true(*args), *args))

    return planting


@pytest.fixture
def contradicted(scolab, tmp_path):
    """Verify a claim, and give the checks that it contradicts."""

    def run(claim):
        assert scolab(f"verify {claim} --out out").status == 1
        table = pd.read_csv(tmp_path / "out/verdicts.csv").query("outcome == 'contradicted'")
        return dict(zip(table["check"], table["verdict"], strict=True))

    return run


def test_a_slope_and_a_ratio(plant, contradicted):
    plant(Problem, "exact", lambda *_: None)
    plant(tuned, "_run", lambda risks, cell, *_: risks / cell.point.steps)
    assert {"fails", "unbounded"} <= set(contradicted("smooth-sco/theorem5").values())


@pytest.mark.slow
def test_an_inequality(plant, contradicted):
    plant(Problem, "gradient", lambda gradient, *_: (1 + 1e-9) * gradient)
    assert contradicted("lemma1")["inner product: largest error"] == "fails"


@pytest.mark.parametrize(
    ("factor", "red"),
    [
        (lambda norm: norm**0.5, {"perceptron: largest ρ", "hinge: largest ρ"}),
        (lambda norm: abs(norm - 1) < 1e-12, {"perceptron: least ρ", "logistic: least ρ"}),
    ],
    ids=["another degree", "no gradient off the sphere"],
)
@pytest.mark.slow
def test_rho(plant, contradicted, factor, red):
    plant(Problem, "gradient", lambda gradient, _, w, *__: factor(np.linalg.norm(w)) * gradient)
    assert red <= contradicted("corollary1").keys()


def test_a_value_within_a_tolerance(plant, contradicted):
    plant(example3, "pl_constant", lambda constant, p: 1.001 * constant)
    assert contradicted("homogeneous/theorem2") == {"PL constant μ": "differs"}


@pytest.mark.slow
def test_an_assumption_on_the_loss(plant, contradicted):
    plant(gap_bounds, "estimates", lambda found, cell: found | {"estimated_kink": np.ones(1)})
    red = contradicted("gap-bounds")
    assert red["Theorem 4: points at T = 20n with an unmet assumption"] == "unmet"
    assert red["Proposition 3: points at T = 20n with an unmet assumption"] == "unmet"


def test_a_premise(plant, contradicted):
    plant(Problem, "gradient", lambda gradient, *_: 1.5 * gradient)
    plant(Problem, "loss", lambda loss, _, w, *__: loss - 0.3 * w @ w)
    red = contradicted("premises")
    assert {"lemma14: convex (1 for yes)", "lemma14: realizable (1 for yes)"} <= red.keys()
    assert {"lemma14: smoothness, against 1 + α", "rare: ‖∇f‖² over its bound"} <= red.keys()


@pytest.mark.parametrize("factor", [1.2, np.nan])
@pytest.mark.slow
def test_a_path(plant, contradicted, factor):
    def spoiled(outputs, *_):
        outputs.points[:, 9] *= factor
        return outputs

    plant(GeneralRunner, "outputs", spoiled)
    assert contradicted("witness-paths")["x after the last step, at ηT = n/4"] == "differs"
    assert contradicted("one-dimension")["rare: largest growth in a step"] == "grows"


@pytest.mark.slow
def test_a_largest_term(plant, contradicted):
    plant(tuned, "_run", lambda risks, cell, *_: risks * (cell.problem is not lemma12.PROBLEM))
    assert contradicted("phase-diagram") == {
        "not realizable: cells with the right largest term": "differs"
    }


@pytest.mark.parametrize(
    ("means", "stderr", "verdict"),
    [
        ([1.0, 2.01], 0.01, "matches"),
        ([1.0, 2.06], 0.01, "differs"),
        ([1.0, np.nan], 0.01, "differs"),
        ([0.0, 0.0], 1.0, "inconclusive"),
    ],
)
def test_an_exact_value(means, stderr, verdict):
    columns = map(pd.Series, (means, [stderr] * 2, [1.0, 2.0], [100] * 2))
    assert checks.check_exact("", *columns).verdict == verdict


def test_a_check_of_nothing_does_not_pass():
    cells = pd.DataFrame({"dominant": ["lemma12"], "exact_dominant": [""]})
    assert phase_diagram._check("", cells).outcome == "inconclusive"
    assert Chapter(None, Evidence([], None, None, ""), "").outcome == "inconclusive"
