"""One further flag keeps a cell on a fast executor, and gives the reference back end's numbers."""

from dataclasses import replace

import numpy as np
import pytest
from support import cells_of, label, make_cell, measures, outcomes, variant_cell

import scolab
from scolab.constructions.driver.cpu import CpuRuns
from scolab.runners.backends import cpu, dense, driver, tuned
from scolab.runners.core.measures import DISTANCE, GRADIENT_NORM

pytestmark = pytest.mark.xdist_group("variants")

FLAGS = [
    {"schedule": "1/sqrt(t)"},
    {"iterate": "suffix"},
    {"metric": "training_risk,population_risk,distance_to_minimiser"},
]
LINEAR = [{"momentum": 0.9}, {"radius": 0.5}, {"algorithm": "sgd", "batch": 2}]
ONE_PASS = {"algorithm": "sgd", "sampling": "one_pass"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            ("lattice", {"n": 16, "steps": steps} | each)
            for each in FLAGS + LINEAR
            for steps in (8, 2048)
        ),
        *((name, each) for each in FLAGS for name in ("amir", "koren", "bassily")),
        *((name, ONE_PASS | each) for each in FLAGS for name in ("shalev_shwartz", "feldman")),
        ("amir", {"coupled": True}),
        ("lemma19+lemma12", {"metric": "gradient_norm,distance_to_minimiser,training_risk"}),
    ],
    ids=label,
)
def test_no_dense_run_is_needed(name, options):
    cells = cells_of(name, **{"n": 64, "steps": 64, "eta": 0.1} | options)
    assert dense.GENERAL not in map(cpu.BACKEND.executor_for, cells)


def test_a_ball_on_lattice_needs_no_whole_minimiser():
    job = {"algorithm": "gd", "n": 100, "steps": 2**14, "trials": 2}
    plain, in_a_ball = (scolab.sweep("lattice", **job, radius=r).results for r in (None, 100))
    assert in_a_ball["excess_risk"][0] == plain["excess_risk"][0]
    assert in_a_ball["minimiser_beyond_ball"][0] == 0


def test_the_plan_counts_the_differences_that_a_gradient_s_norm_needs(scolab):
    job = "--n 19 -T 19 --algorithm sgd --sampling one_pass --metric gradient_norm --dry-run"
    ran = scolab(f"sweep --construction shalev_shwartz {job}")
    assert ran.status == 2
    assert "updates for" in ran.err
    assert "which gradient_norm needs" in ran.err


@pytest.mark.parametrize("params", [{}, {"m": 3, "levels": 2}, {"m": 7, "levels": 3}], ids=label)
@pytest.mark.parametrize(
    ("algorithm", "parts"),
    [
        ("gd", {"momentum": "0.9", "radius": "0.8", "schedule": "1/sqrt(t)"}),
        ("sgd", {"momentum": "0.9", "radius": "0.8", "batch": "2", "iterate": "suffix"}),
    ],
    ids=label,
)
def test_lattice_s_subsets_follow_the_literal_loss(algorithm, parts, params):
    cell = variant_cell("lattice", algorithm, parts, 0.5, 40, 5, 9, **params)
    cell = replace(cell, checkpoints=(3, 40), metrics=(DISTANCE,))
    assert cpu.BACKEND.executor_for(cell) is driver.RISKS
    found = outcomes(cell)
    np.testing.assert_allclose(found, outcomes(cell, "reference"), rtol=1e-9, atol=1e-14)
    assert np.array_equal(outcomes(replace(cell, first=4, trials=5)), found[4:5])


@pytest.mark.parametrize(("n", "d"), [(2, 3), (3, 3), (1, 1), (9, 2), (6, 7)])
def test_regression_s_eigenvectors_where_samples_repeat_or_span_the_minimiser(n, d):
    cell = make_cell("regression", "gd", 0.9, 300, n, 40, iterate="last", d=d)
    for each in (cell, replace(cell, metrics=(GRADIENT_NORM,))):
        np.testing.assert_allclose(
            outcomes(each), outcomes(each, "reference"), rtol=1e-8, atol=1e-14
        )


@pytest.mark.parametrize(
    ("name", "parts", "eta", "projects"),
    [
        ("lemma19", {"radius": "1"}, 2.0, False),
        ("lemma19", {"radius": "0.5"}, 2.0, False),
        ("lemma19", {"radius": "1"}, 2.1, True),
        ("lemma19", {"radius": "1", "schedule": "1 + floor(t/T)"}, 1.5, True),
        ("lemma19", {"radius": "1", "momentum": "0.9"}, 1.0, True),
        ("regression", {"radius": "2"}, 2.0, False),
        ("regression", {"radius": "0.5"}, 1.0, True),
        ("lemma12", {"radius": "9"}, 1.0, True),
    ],
    ids=label,
)
def test_steps_are_projected_unless_none_can_leave_the_ball(name, parts, eta, projects):
    cell = variant_cell(name, "sgd", parts, eta, 30, 3, 9)
    assert cell.steps_can_leave_ball == projects
    np.testing.assert_allclose(
        outcomes(cell)[:, :4], outcomes(cell, "reference")[:, :4], atol=1e-13
    )


def test_a_ball_that_cannot_act_keeps_the_tuned_kernel():
    assert tuned.EXECUTOR.accepts(variant_cell("lemma19", "sgd", {"radius": "1"}, 0.5, 30, 3, 9))


@pytest.mark.parametrize("beta", [0.1, 0.9])
def test_momentum_goes_unwatched_only_where_its_mean_square_is_bounded(beta):
    def at(eta, **more):
        cell = variant_cell(
            "lemma19", "sgd", {"momentum": str(beta), **more}, eta, 2000, 2, 64, d=1
        )
        return replace(cell, checkpoints=tuple(range(1, 2001, 7)))

    safe = at(0.999 * (1 - beta), iterate="last")
    assert not safe.watched
    assert outcomes(safe)[..., 0].mean(axis=0).max() <= 0.5
    assert at(1.01 * (1 - beta)).watched
    assert at(0.5 * (1 - beta), sampling="reshuffle").watched


@pytest.mark.parametrize("name", ["lemma19", "lattice"])
@pytest.mark.parametrize(("eta", "status"), [(40, "diverged"), (0.5, "ok")])
def test_a_short_run_under_momentum_is_judged_without_whole_vectors(name, eta, status):
    found = scolab.sweep(name, eta=eta, steps=4, n=4, momentum=0.9, radius=1e30, trials=20)
    assert set(found.results["status"]) == {status}


def test_gd_runs_each_distinct_training_set_once(monkeypatch):
    lanes, made = [], CpuRuns.__init__

    def counting(runs, setup, blocks, sizes):
        lanes.extend(sizes)
        made(runs, setup, blocks, sizes)

    monkeypatch.setattr(CpuRuns, "__init__", counting)
    risks = outcomes(make_cell("rare", "gd", 0.5, 2**16, 8, 2000), threads=1)[:, 0]
    assert sum(lanes) == len(set(risks)) < 10


def test_the_risks_come_from_the_plain_run_s_trials_with_all_their_digits(sweep):
    job = "lemma19 --n 4 -T 400 --iterate last --trials 8"
    assert "training_risk" not in sweep(job).results
    ran = sweep(f"{job} --metric training_risk,population_risk")
    assert "Took 16 of 16 trials from the store" in ran.err
    expected = sweep(f"{job} --metric training_risk --backend reference").results["training_risk"]
    assert 0 < expected.max() < 1e-40
    np.testing.assert_allclose(ran.results["training_risk"], expected, rtol=1e-9)
    np.testing.assert_array_equal(ran.results["population_risk"], ran.results["excess_risk"])


def test_the_norms_of_a_sum_s_parts_are_those_of_the_whole():
    options = {"metric": "gradient_norm,distance_to_minimiser", "n": 4, "steps": 9, "trials": 5}
    [part, _] = cells_of("lemma19+regression", algorithm="sgd", **options)
    whole = dense._runner(part.whole).run(part.numbers, lambda done: None)
    found = measures(part.whole)
    for name in ("gradient_norm", "distance_to_minimiser"):
        np.testing.assert_allclose(found[name], whole[:, part.measures.index(name)], rtol=1e-10)


def test_the_plan_names_the_flag_that_forces_a_dense_run_and_its_cost(scolab):
    job = "sweep --construction amir --algorithm gd --n 10 -T 256 --dry-run"
    assert "times the work" not in scolab(f"{job} --schedule 1/t").out
    said = " ".join(scolab(f"{job} --momentum 0.5").out.split())
    assert "times the work of a plain run, since its reduced form does not cover --momentum" in said
