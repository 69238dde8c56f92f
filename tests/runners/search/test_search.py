import json
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from support import least_squares

import scolab as lab
from scolab.constructions import BUILT_IN
from scolab.runners.search.minimise import Effort, minimise

PARABOLA = lab.Construction(
    name="parabola",
    loss=lambda w, z, p: p.a * w[0] ** 2 / 2,
    gradient=lambda w, z, p: p.a * w,
    start=lambda data, p: np.ones(1),
    minimiser=lambda p: np.zeros(1),
    parameters={"a": 1.0},
)


def run(construction, **options):
    return lab.sweep(construction, progress=False, **options)


class Value(NamedTuple):
    value: float


def minimum_of(function, dimension=1):
    def evaluate(position, roughly):
        yield []
        return Value(function(*position))

    search = minimise(evaluate, dimension, 1, Effort(16, 1e6))
    try:
        next(search)
        while True:
            search.send([])
    except StopIteration as stop:
        return stop.value[0][0]


def test_the_deepest_valley_wins_although_the_scan_prefers_another():
    def two_valleys(x):
        return math.inf if x > 0.9 else min(1 + (x - 0.25) ** 2, 0.5 + 33 * abs(x - 0.69))

    assert min(range(25), key=lambda k: two_valleys(k / 24)) == 6
    assert minimum_of(two_valleys) == pytest.approx([0.69], abs=1e-5)


def test_a_slanted_valley_is_followed():
    found = minimum_of(lambda x, y: 30 * (x - 2 * y + 0.1) ** 2 + (x + y - 0.8) ** 2, 2)
    assert found == pytest.approx([0.5, 0.3], abs=1e-3)


def test_the_worst_curvature_is_the_known_one():
    job = {"eta": 0.5, "steps": [16, 64, 256, 1024], "iterate": "last"}
    result = run(
        PARABOLA, **job, worst={"a": "1e-4:1"}, rate="1/tau", bound="lower", toward="large"
    )
    table, worst = result.results, 1 / (0.5 * (2 * np.array(job["steps"]) + 1))
    assert [json.loads(each)["a"] for each in table["params"]] == pytest.approx(worst, rel=1e-4)
    assert list(table["worst_a"]) == pytest.approx(worst, rel=1e-4)
    risks = worst / 2 * (1 - 0.5 * worst) ** (2 * table["steps"])
    assert list(table["excess_risk"]) == pytest.approx(list(risks), rel=1e-8)
    assert table["at_edge"].isna().all()
    assert list(result.fits["metric"]) == ["excess_risk", "worst_a"]
    assert list(result.fits["slope"]) == pytest.approx([-1, -1], abs=0.01)
    assert list(result.fits["verdict"]) == ["tight", ""]
    assert list(result.fits["params"]) == ['{"a": "worst"}'] * 2


@pytest.mark.slow
def test_with_both_it_is_the_least_of_the_worst_cases():
    """A long step overshoots at a = 1, and a short one is slow at the worst a within."""

    def worst_case(eta):
        return max(a / 2 * (1 - eta * a) ** 16 for a in (1, 1 / (17 * eta)))

    expected = minimize_scalar(worst_case, bounds=(1, 2), options={"xatol": 1e-9})
    ranges = {"best": {"eta": "1/T:3"}, "worst": {"a": (1e-4, 1)}}
    [row] = run(PARABOLA, steps=8, iterate="last", **ranges).results.itertuples()
    assert row.eta == row.best_eta == pytest.approx(expected.x, rel=1e-3)
    assert row.excess_risk == pytest.approx(expected.fun, rel=1e-3)


def exact_risk(eta, steps, n):
    parts = BUILT_IN["lemma12"], BUILT_IN["lemma20"]
    return sum(part.exact(part.point(eta, steps, n), "gd", "average") for part in parts)


@pytest.mark.slow
def test_the_reported_risk_is_unbiased_and_the_optimum_s_error_is_its_spread():
    job = {"algorithm": "gd", "n": 64, "steps": 64, "best": {"eta": "1/T:1"}, "trials": 40}
    table = pd.concat(run("theorem5", **job, seed=seed).results for seed in range(150))
    ratios = table["excess_risk"] / table["exact"]
    assert abs(ratios.mean() - 1) < 4 * ratios.sem() < 0.05
    # On the search's own trials, a sample that overfits little would get both a long step and a
    # low risk.
    assert abs(np.corrcoef(table["eta"], ratios)[0, 1]) < 0.35
    assert table["best_eta_stderr"].mean() == pytest.approx(table["eta"].std(), rel=0.35)


@pytest.mark.parametrize("searched", ["T=2:4096", "horizon=1:n"])
def test_the_best_horizon_is_found_stored_and_drawn_again(sweep, scolab, searched):
    line = f"theorem5 --algorithm gd --eta 0.25 --n 256:4096:3 --trials 2000 --best {searched}"
    ran = sweep(line)
    for row in ran.results.itertuples():
        least = min(exact_risk(0.25, steps, row.n) for steps in range(64, 700, 8))
        assert exact_risk(0.25, row.steps, row.n) < 1.01 * least
    assert list(ran.fits["slope"]) == pytest.approx([-0.5, 0.5], abs=0.1)
    assert "The search used other trials" in ran.text
    took, _, asked = sweep(line).err.split()[1:4]
    assert took == asked

    [first, *_] = ran.results.itertuples()
    plain = run("theorem5", algorithm="gd", eta=0.25, n=256, steps=first.steps, trials=2000)
    assert plain.results["excess_risk"][0] == first.excess_risk
    assert scolab("plot out").status == 0
    assert scolab("merge out --out merged").status == 0
    merged = pd.read_csv(ran.folder.with_name("merged") / "results.csv")
    assert list(lab.fit(merged, axis="n", metric=ran.fits["metric"][1])["slope"]) == pytest.approx(
        [ran.fits["slope"][1]]
    )


def test_a_hyperparameter_is_searched_only_where_it_exists():
    """ERM on lemma12 only loses by fitting its sample, so the largest ridge is best."""
    job = {"n": [4, 8, 16], "steps": 4, "trials": 4, "best": {"ridge": "1/n:n"}}
    result = run("lemma12", algorithm="gd,erm", **job)
    table = result.results[result.results["algorithm"] == "erm"]
    assert list(table["algorithm_params"]) == [f'{{"ridge": {n}.0}}' for n in (4, 8, 16)]
    assert set(table["at_edge"]) == {"ridge"}
    assert "best ridge is at the edge of its range in 3 of 6" in " ".join(result.summary.split())
    assert list(result.fits["algorithm"]) == ["gd", "erm", "erm"]
    again = lab.fit(table, axis="n", metric="best_ridge")
    assert list(again["slope"]) == pytest.approx([1])


def test_a_table_with_best_steps_is_fitted_as_the_sweep_was():
    result = run("theorem5", algorithm="gd,sgd", n=[16, 32, 64], steps=32, best={"eta": "1/T:1"})
    again = lab.fit(result.results, axis="n")
    assert list(again["slope"]) == pytest.approx(list(result.fits["slope"][:2]))


def test_under_a_default_horizon_the_search_keeps_t_and_the_rows_their_order():
    table = run(least_squares(), algorithm="gd", best={"eta": "1/T:1.95"}, trials=2).results
    assert list(table["n"]) == list(table["steps"] // 8) == [8, 16, 32, 64, 128]


@pytest.mark.parametrize("ends", ["log(T/16):6", "-1/T:T/16"])
def test_a_formula_that_is_not_positive_gives_a_linear_range(ends):
    result = run(PARABOLA, eta=0.1, steps=16, iterate="last", worst={"a": ends})
    assert result.results["worst_a"][0] == pytest.approx(1 / 3.3, rel=1e-3)
    assert "a=0.303" in result.summary


def test_a_verified_claim_says_that_its_search_ended_at_the_edge():
    sweep = lab.Sweep("steps", steps=[256, 512, 1024], worst={"eta": "0.4:0.5"})
    options = {"construction": PARABOLA, "algorithm": "gd", "worst": {"a": "0.1:1"}}
    claim = lab.Claim("fast", **options, rate="1/T^2", bound="upper", sweeps=[sweep])
    result = lab.verify(lab.Paper(citation={"authors": ["AUTHOR"], "title": "T"}, claims=[claim]))
    assert result.as_expected
    assert "worst a, worst η" in result.summary
    assert "at the edge of its range at 3 of 3 points" in " ".join(result.summary.split())


def test_a_whole_parameter_stays_whole():
    table = run("lemma19", algorithm="gd", n=8, steps=512, worst={"d": "1:8*n"}).results
    exact = {d: (1 - 1 / d) ** 8 / (2 * d) for d in range(1, 65)}
    assert exact[json.loads(table["params"][0])["d"]] > 0.95 * max(exact.values())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--best eta=0.1", "LOW:HIGH"),
        ("--best eta=0.1:1:5", "LOW:HIGH"),
        ("--best eta=1:0.1", "is empty"),
        ("--best eta=0:1", "--best eta=0:1: η must be positive"),
        ("--best n=4:8", "unknown setting to search"),
        ("--best eta=0.1:1 --eta 1", "Leave one out"),
        ("--best T=4:64 --horizon 8", "Leave one out"),
        ("--best T=4:1e15", "T must be a whole number from 1"),
        ("--best eta=1/T:1 --horizon 4*n", "give T by --steps"),
        ("--best eta=0.1:1 --horizon 8,16,32", "Sweep --steps"),
        ("--worst d=1:8 --worst d=2:9", "given twice"),
        ("--algorithm adam --best beta1=0:1", "must lie in [0, 1)"),
        ("--algorithm sam --best rho=0:1 --hyper rho=1", "given twice"),
    ],
)
def test_a_bad_range_gets_one_message_before_any_work(scolab, tmp_path, flags, said):
    ran = scolab(f"sweep --construction lemma19 {flags}")
    assert (ran.status, said in ran.err) == (2, True), ran.err
    assert not (tmp_path / "results").exists()
