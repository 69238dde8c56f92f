"""The homogeneous paper's claims, and its bounds as functions."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from support import cells_of

import scolab
from scolab import extras
from scolab.constructions import BUILT_IN, example3, radial
from scolab.homogeneous import corollary1, proposition3, theorem1, theorem4
from scolab.runners.papers.homogeneous import lemma1
from scolab.runners.verify.selection import select

VERDICTS = {
    "lemma1": {"holds"},
    "lemma3": {"agrees"},
    "theorem2": {"agrees", "logarithmic", "differs", "unmet"},
    "gap-bounds": {"vanishes", "holds", "vacuous", "met", "unmet"},
    "corollary1": {"met", "unmet"},
    "corollary2": {"agrees", "vanishes", "plateau", "met", "unmet"},
    "schedules": {"reproduces", "does not reproduce"},
    "schedules-digits": {"reproduces", "does not reproduce"},
    "stability": {"matches", "holds", "vanishes"},
}
SMOOTH = radial.constants(BUILT_IN["radial"].point(1, 1, 1, u=2))._asdict()


@pytest.mark.parametrize("name", VERDICTS)
def test_a_claim_s_verdicts(verified_homogeneous, name):
    checks = verified_homogeneous.verdicts.query(f"claim == 'homogeneous/{name}'")
    assert list(checks["verdict"]) == list(checks["expected"])
    assert set(checks["verdict"]) == VERDICTS[name]


def test_the_report_is_of_this_paper_alone(verified_homogeneous):
    ran = verified_homogeneous
    assert (ran.status, ran.verdicts["claim"].nunique()) == (0, len(VERDICTS))
    listed = json.loads((ran.folder / "run.json").read_text())["files"]
    assert {file.name for file in ran.folder.iterdir()} == {"run.json", "store.sqlite", *listed}
    assert "reconstructed" not in ran.out
    assert (ran.folder / "sources.bib").read_text().count("@") == 2
    assert "(U+" not in (ran.folder / "scoreboard.tex").read_text("utf-8")


def test_the_measured_exponents(verified_homogeneous):
    measured = verified_homogeneous.verdicts.set_index(["check", "algorithm"])["measured"]
    steps = [
        measured[f"{c}, H = {H}: η in t", "example3"] for c in ("c*", "c₂ = 1") for H in (3, 4, 5)
    ]
    assert steps == pytest.approx([-0.5, 0, 0.5, 1, 3, 5], abs=0.02)
    assert measured["gap in n, at T = 20n", "u = 1"] == pytest.approx(-1.07, abs=0.11)
    assert measured["gap in n, at T = 20n", "u = 2"] == pytest.approx(-0.77, abs=0.11)
    hits = pd.read_csv(verified_homogeneous.folder / "corollary2.csv")["hitting_epochs"]
    assert hits.between(0.3, 2.5).all()


def test_lemma_1_fails_with_a_wrong_degree():
    [cell] = cells_of("radial", eta=1e-3, steps=50, n=8)
    assert np.min(list(lemma1.errors(cell, 4))) > 1e-7


def test_a_claim_that_lacks_its_extra_is_skipped_aloud(monkeypatch, scolab):
    monkeypatch.setitem(extras._MODULES, "digits", ("no_such_module",))
    chosen = select(["figure2"])
    assert [target.stem for target in chosen.targets.values()] == ["corollary2", "schedules"]
    assert "digits extra" in chosen.skipped[0]
    for line in ("verify schedules-digits", "schedules --set data=digits"):
        assert 'pip install ".[digits]"' in scolab(line).err


def test_a_trajectory_records_both_steps_and_estimates_the_constants():
    ran = scolab.trajectory("example3", eta=0.01, schedule="1/t", steps=1000)
    end = ran.table.iloc[-1]
    assert end["log10_nominal_step"] == pytest.approx(-5)
    assert end["log10_effective_step"] == pytest.approx(-5 + end["log10_norm"], abs=1e-4)
    known = example3.constants(example3.PROBLEM.point(1, 1, 1))
    for name in ("largest_loss", "lipschitz", "smoothness"):
        assert getattr(known, name) / 3 < end[f"estimated_{name}"] <= getattr(known, name)
    assert end["estimated_kink"] == 0
    assert "These constants are estimates" in ran.summary
    kinked = scolab.trajectory("radial", n=500, steps=1000, trials=2).table.iloc[-1]
    assert kinked["estimated_kink"] == pytest.approx(0.5, abs=1e-3)
    assert len(ran.figure().axes) == 6


def test_the_theorems_constants():
    stated = example3.constants(example3.PROBLEM.point(1, 1, 1))._asdict()
    bound = theorem1(n=100, steps=10, **stated)
    assert bound.constants["m1"] == pytest.approx(33.94, abs=0.01)
    assert bound.unmet == ("losses of at most 1, which the proof presumes",)
    assert theorem1(n=1, steps=1, **SMOOTH).constants["m1"] == pytest.approx(300)
    doubled = corollary1(n=1, steps=1, **SMOOTH, k1=2, k2=3).constants
    assert (doubled["m1"], doubled["m2"]) == pytest.approx((1600, 400))


def test_each_bound_is_the_least_of_its_proof_s_last_display():
    n, steps = 10**6, 5000
    mild = {"degree": 3, "least_loss": 0.9, "largest_loss": 1.0, "smoothness": 0.5}
    first, fourth = (
        theorem1(n=n, steps=steps, lipschitz=2, **mild),
        theorem4(n=n, steps=steps, **mild),
    )

    def least(function, start):
        logs = minimize(lambda x: np.log(function(*np.exp(x))), np.log(start), method="Nelder-Mead")
        return pytest.approx(math.exp(logs.fun), rel=1e-5)

    m1, m2 = first.constants.values()
    assert first.value == least(lambda t0: t0 / n + 2 * m2 / (n * m1) * (steps / t0) ** m1, [steps])
    m1, m2 = fourth.constants.values()
    assert (m1, m2) == pytest.approx((8 / 0.9 + 2 / 2.7, 16 * math.e / 2.7**2))
    k = math.e / (m1 + 1) * (1 + steps / n) / n * m2
    assert fourth.value == least(
        lambda t0, zeta: k / 2 * zeta * (steps / t0) ** m1 / t0 + 0.5 / zeta + t0 / n, [steps, 1e3]
    )
    third = proposition3(n=n, steps=steps, eta=3, lipschitz=2, smoothness=0.5, convex=False)
    assert third.value == least(
        lambda t0: (t0 + 2 * 4 / 0.5 * (steps / t0) ** 1.5) / (n - 1), [steps]
    )
    assert not any([first.vacuous, first.unmet, fourth.vacuous, third.vacuous])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"steps": 2000}, "vacuous"),
        ({"least_loss": 0}, "gap ≤ inf; vacuous"),
        ({"degree": 2}, "unmet: a degree above 2"),
        ({"c2": 0.25}, "unmet: c2 ≥ 1"),
        ({"kink": 0.5}, "unmet: a (kink|smooth loss)"),
        ({"least_training_loss": 0.01}, "unmet: a training loss"),
    ],
)
def test_a_bound_says_what_is_wrong(change, said):
    given = {"n": 100, "steps": 10, **SMOOTH}
    assert "unmet" not in str(theorem1(**given))
    assert re.search(said, str(theorem1(**given | change)))
    del given["lipschitz"]
    assert re.search(said, str(theorem4(**given | change)))


def test_proposition_3_and_bad_constants():
    given = {"n": 10, "steps": 3, "lipschitz": 2, "smoothness": 1, "convex": True}
    bound = proposition3(eta=[1, 3, 1], largest_loss=4, **given)
    assert (bound.value, bound.vacuous, len(bound.unmet)) == (pytest.approx(4), True, 1)
    with pytest.raises(scolab.InputError, match="list of 3"):
        proposition3(eta=[1, 1], **given)
    with pytest.raises(scolab.InputError, match="lipschitz must be"):
        theorem1(n=1, steps=1, **SMOOTH | {"lipschitz": -1})
