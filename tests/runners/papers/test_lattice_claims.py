"""The claims about `lattice`: its slopes, its studies, and the sweeps that it has by default."""

from dataclasses import replace

import pandas as pd
import pytest

from scolab.analysis.worst_case.answer import Answer
from scolab.constructions.lattice import PROBLEM
from scolab.runners.experiments.sweep import Experiment
from scolab.runners.lab import Lab
from scolab.runners.papers.lattice import explicit_bound, sgd_against_gd, under_ceiling
from scolab.runners.verify import rates
from scolab.runners.verify.bench import Bench
from scolab.runners.verify.selection import select

# The slopes of the average and the last iterate with no repeated sample, worked out apart from this
# code, and the slope that the conjectured 1/n would give.
SLOPES = {
    "slope in n at ηT = n^2, η = 1": (-0.024, -0.006, -1),
    "slope in T at η = 1, n = 16384": (0.974, 0.994, 0),
    "slope in η at T = 268435456, n = 16384": (0.974, 0.994, 0),
    "slope in n at η = 1, T = 268435456": (-1.974, -1.994, -1),
}
VERDICTS = {
    "long-horizon": "tight",
    "long-horizon-upper": "tight",
    "three-instances": "agrees holds overfits",
    "explicit-bound": "holds",
    "sgd-against-gd": "holds",
    "under-ceiling": "holds",
}
STATUS = "scolab's own, not peer-reviewed, and not known to be new"


@pytest.fixture(scope="module")
def slopes():
    """The checks of the lower and the upper bound, by side, name and algorithm."""
    targets = select(["lattice/long-horizon", "lattice/long-horizon-upper"]).targets
    with Lab.opened() as lab:
        return {
            (claim.bound.side, check.name, check.algorithm): check
            for claim, target in targets.items()
            for check in rates.evidence(target.runs, lab).checks
        }


@pytest.mark.xdist_group("lattice")  # so that only one worker sweeps it
@pytest.mark.parametrize("name", SLOPES)
@pytest.mark.parametrize(
    ("side", "algorithm"), [("lower", "GD"), ("lower", "GD, last iterate"), ("upper", "GD")]
)
def test_a_slope_is_that_of_the_upper_bound(slopes, side, algorithm, name):
    check, (*truths, rival) = slopes[side, name, algorithm], SLOPES[name]
    slope, truth = check.measured, truths["last" in algorithm]
    assert check.verdict == "tight"
    # Repeats move a slope by up to 0.006, and its standard error is about 0.002.
    assert slope.value == pytest.approx(truth, abs=0.02)
    assert min(abs(end - rival) for end in (slope.low, slope.high)) > 0.9
    # Steady under other seeds: the interval is over four standard errors from the edge.
    assert abs(slope.value - check.predicted) + (slope.high - slope.low) / 2 * (1 + 4 / 1.96) < 0.05


@pytest.mark.parametrize(
    ("eta", "steps", "n", "params", "bound"),
    [
        (1, 1, 7, {"levels": 1}, 1 / 256),
        (0.5, 2 * 96 * 8 * 4, 8, {"levels": 4}, 4 / (384 * 9)),
        (1, 96 * 8 * 4 - 1, 8, {"levels": 4}, None),
        (1, 10**6, 8, {"levels": 5}, None),
        (1.5, 10**6, 8, {"levels": 1}, None),
        (1, 10**6, 8, {"levels": 2, "m": 65}, None),
        (1, 2**28, 2**14, {}, None),  # the default levels are more than it covers
    ],
)
def test_what_the_proof_covers(eta, steps, n, params, bound):
    assert explicit_bound.proved_bound(PROBLEM.point(eta, steps, n, **params)) == bound


def test_the_explicit_bound_holds_and_a_smaller_risk_would_break_it(bench, monkeypatch):
    small = {name: (backend, (2, 4), ()) for name, (backend, *_) in explicit_bound._METHODS.items()}
    monkeypatch.setattr(explicit_bound, "_METHODS", small)
    assert [check.verdict for check in explicit_bound.run(bench).checks] == ["holds"] * 8
    true = Bench.trials

    def smaller(*args):
        return [{"excess_risk": found["excess_risk"] / 100} for found in true(*args)]

    monkeypatch.setattr(Bench, "trials", smaller)
    assert [check.verdict for check in explicit_bound.run(bench).checks] == ["fails"] * 8


def test_sgd_is_no_better_than_gd_and_the_reverse_fails(bench, monkeypatch):
    monkeypatch.setattr(sgd_against_gd, "_TRIALS", {4: 4000})
    evidence = sgd_against_gd.run(bench)
    assert [check.verdict for check in evidence.checks] == ["holds"] * 4
    # Only shared training sets make the difference so much steadier than either risk.
    longest = evidence.numbers.query("steps == 64")
    assert (longest["added_stderr"] < longest["stderr"] / longest["gd_excess_risk"] / 5).all()
    true, other = Bench.cells, {"gd": "sgd", "sgd": "gd"}
    monkeypatch.setattr(
        Bench,
        "cells",
        lambda *args, algorithm, **job: true(*args, algorithm=other[algorithm], **job),
    )
    assert [check.verdict for check in sgd_against_gd.run(bench).checks] == ["fails"] * 4


@pytest.mark.slow
def test_a_sample_without_sgd_s_rare_slow_runs_is_no_contradiction(bench):
    evidence = sgd_against_gd.run(replace(bench, seed=3))
    rows = evidence.numbers
    assert (rows["added"] < -5 * rows["added_stderr"]).any()
    assert {check.verdict for check in evidence.checks} == {"holds"}


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "holds"), (0.1, "fails"), (float("nan"), "inconclusive")]
)
def test_the_ceiling_is_compared_with_the_risk(bench, monkeypatch, factor, verdict):
    true = Answer.columns.fget

    def scaled(answer):
        return true(answer) | {"ceiling": factor * true(answer)["ceiling"]}

    monkeypatch.setattr(Answer, "columns", property(scaled))
    monkeypatch.setattr(under_ceiling, "_FULL_STEPS", (1, 4))
    monkeypatch.setattr(under_ceiling, "_FULL_SIZES", (3,))
    [check] = under_ceiling.run(replace(bench, full=True)).checks
    assert check.verdict == verdict


@pytest.mark.parametrize(
    ("options", "backend", "algorithms", "largest_n"),
    [
        ({}, "spectral", ["gd"], 2**19),
        ({"regime": "large_horizon"}, "spectral", ["gd"], 2**19),
        ({"construction": "subset_lattice", "iterate": "last"}, "spectral", ["gd"], 2**19),
        ({"algorithm": ["gd"], "trials": 4}, "spectral", ["gd"], 2**19),
        ({"backend": "spectral"}, "spectral", ["gd"], 2**19),
        ({"backend": "cpu"}, "cpu", ["gd", "sgd"], 16),
        ({"algorithm": "sgd"}, "cpu", ["sgd"], 16),
        ({"params": {"levels": 2}}, "cpu", ["gd", "sgd"], 16),
        ({"steps": "64:256:3"}, "cpu", ["gd", "sgd"], 16),
    ],
)
def test_a_sweep_takes_the_declared_back_end_only_for_the_declared_grids(
    options, backend, algorithms, largest_n
):
    job = Experiment.checked({"construction": "lattice", "dry_run": True} | options, "")
    assert job.record["backend"] == backend
    assert [each.name for each in job.plan.request.algorithms] == algorithms
    assert max(cell.point.n for cell in job.plan.cells) == largest_n


@pytest.mark.slow
def test_the_default_sweep_names_its_back_end_and_is_tight(sweep):
    ran = sweep("lattice --regime large_horizon")
    assert set(ran.fits["verdict"]) == {"tight"}
    assert "Spectral back end" in ran.text
    assert "not known to be new" in ran.text


def test_a_small_grid_runs_gd_and_sgd_and_contradicts_no_claim(sweep):
    ran = sweep("lattice --n 16 -T 128:1024:4 --eta 1 --trials 8")
    assert set(ran.results["backend"]) == {"cpu"}
    assert set(ran.results["algorithm"]) == {"gd", "sgd"}
    assert "fails" not in set(ran.fits["verdict"])


@pytest.mark.parametrize("name", ["lattice", "lemma19", "leak"])
def test_the_listing_gives_each_instance_its_own_caveat(scolab, name):
    text = " ".join(scolab(f"list {name}").out.split())
    assert ("The instance lattice and its lower bound" in text) == (name == "lattice")
    assert ("losses and rates are reconstructed" in text) == (name != "lattice")


@pytest.mark.parametrize("name", VERDICTS)
def test_a_claim_s_verdicts(verified_lattice, name):
    checks = verified_lattice.verdicts.query(f"claim == 'lattice/{name}'")
    assert " ".join(sorted(set(checks["verdict"]))) == VERDICTS[name]
    assert verified_lattice.status == 0


def test_the_report_says_whose_result_it_is(verified_lattice):
    folder = verified_lattice.folder
    assert STATUS in " ".join(verified_lattice.out.split())
    assert "Preprint" not in (folder / "report.html").read_text("utf-8")
    assert "Not peer-reviewed" in (folder / "sources.bib").read_text("utf-8")
    own = (folder / "table1.md").read_text("utf-8").partition("on lattice: ")[2]
    rows = [line.split(" | ") for line in own.splitlines() if ", GD |" in line]
    assert [[round(float(slope.split()[0])) for slope in row[2:4]] for row in rows] == [[1, -2]] * 2
    assert STATUS in own


def test_the_figure_s_instances_end_in_order(verified_lattice):
    rows = pd.read_csv(verified_lattice.folder / "three-instances.csv")
    last = rows[rows["steps"] == rows["n"] ** 2].sort_values("excess_risk")
    assert list(last["instance"]) == ["lemma19", "leak", "lattice"]
