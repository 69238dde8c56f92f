"""Each reduced form against its literal loss: path by path where it can be, and else in law."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import cells_of, label, outcomes

import scolab
from scolab.constructions.core.streams import DATA, PICKS
from scolab.constructions.cpu import amir, koren
from scolab.constructions.cpu.kicks import KEPT, UNSEEN, new_walk
from scolab.constructions.cpu.picks import every_pick
from scolab.runners.backends import reference
from scolab.runners.backends.reduced import EXECUTOR, run_of
from scolab.runners.backends.runner import Trial

SCHEMES = "replacement,reshuffle,shuffle_once"
OUTPUTS = "average,last,suffix"
# It is 0 at the first step and at every third one, and rises and falls between them.
STOP_AND_GO = "ceil(t - 1 - 3*floor((t - 1)/3))*(2 + cos(t))/6"
each_schedule = pytest.mark.parametrize(
    "schedule", ["constant", STOP_AND_GO], ids=["", "scheduled"]
)


def dense(cell):
    """Return the same cell on the literal loss. A ball that it has already changes nothing else."""
    [ball] = cells_of("amir", algorithm="gd", radius=1, n=2, steps=2)
    literal = replace(cell, algorithm=replace(cell.algorithm, radius=ball.algorithm.radius))
    assert EXECUTOR.accepts(cell)
    assert not EXECUTOR.accepts(literal)
    return literal


@pytest.mark.parametrize("coupled", [False, True])
@pytest.mark.parametrize("eta", [0.05, 0.4], ids=["slack", "projected"])
@each_schedule
def test_bassily_path_by_path(eta, coupled, schedule):
    job = {"eta": eta, "steps": 30, "n": 4, "trials": 10, "params": {"drift": 0.7}}
    job["schedule"] = schedule
    for cell in cells_of("bassily", coupled, sampling=SCHEMES, iterate=OUTPUTS, **job):
        found = outcomes(cell)
        assert EXECUTOR.accepts(cell)
        assert abs(found[:, 1]).max() > 0.005
        np.testing.assert_allclose(found, outcomes(cell, "reference"), rtol=1e-9, atol=1e-14)


def coins_of(module, cell, trial):
    """Return a training set with just the coordinates that a reduced trial kicks, and its coins."""
    run, numbers = run_of(cell), range(trial, trial + 1)
    [key], [picks] = cell.keys_of(numbers, DATA), every_pick(run, cell.keys_of(numbers, PICKS))
    setting = module.setting(run)
    walk = new_walk(key, cell.point.n // setting.counts_for, cell.point.steps)
    module.KERNEL.advance(walk, setting, picks, run.multipliers(), 0, cell.point.steps)
    kept = walk.counts[KEPT]
    older = np.where(walk.older == UNSEEN, kept, walk.older)
    columns = [module.KERNEL.held_sums(key, setting, older, unit) for unit in np.eye(kept)]
    return np.repeat(np.transpose(columns) > 0, setting.counts_for, axis=0)


@pytest.mark.parametrize("eta", [0.05, 0.3], ids=["slack", "projected"])
@pytest.mark.parametrize(
    ("module", "params"),
    [(amir, {"soft": 1}), (amir, {"soft": 3}), (koren, {}), (koren, {"p": 0.3})],
    ids=label,
)
@each_schedule
def test_the_kicks_path_by_path(module, params, eta, schedule):
    """The literal loss runs on the coordinates that the reduced form kept, at any n."""
    name = module.__name__.rpartition(".")[2]
    job = {"eta": eta, "steps": 150, "n": 40, "trials": 2, "algorithm": "gd,sgd", "params": params}
    for cell in cells_of(name, sampling=SCHEMES, iterate=OUTPUTS, schedule=schedule, **job):
        assert EXECUTOR.accepts(cell)
        problem, p, [window] = cell.problem, cell.point, cell.windows
        for trial, (excess, _, training_risk, _) in enumerate(outcomes(cell)):
            data = coins_of(module, cell, trial)
            start = Trial(data, np.zeros(data.shape[1]))
            path = np.array([w for w, _ in reference.walk(cell, trial, start)])
            w = path[window].mean(axis=0) if window else path[-1]
            training = np.mean([problem.loss(w, z, p) for z in data])
            assert [excess, training_risk] == pytest.approx(
                [problem.risk(w, p), training], abs=1e-8
            )
            assert max(excess, training) > 1e-5


def assert_same_means(one, other, bias=0.0):
    """Allow both risks five standard errors, which must resolve a tenth of the larger."""
    one, other = (np.array([rows[:, 0], rows[:, 0] - rows[:, 1]]) for rows in (one, other))
    stderrs, means = np.hypot(stats.sem(one, axis=1), stats.sem(other, axis=1)), other.mean(axis=1)
    assert 5 * stderrs.max() < 0.1 * means.max()
    assert (abs(one.mean(axis=1) - means) <= 5 * stderrs + bias * abs(means) + 1e-8).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("amir", {"algorithm": "gd", "params": {"bad": 3}}),
        ("amir", {"algorithm": "sgd", "sampling": "replacement,reshuffle"}),
        ("amir", {"algorithm": "sgd", "sampling": "reshuffle", "params": {"bad": 2, "soft": 1}}),
        ("amir", {"algorithm": "sgd", "sampling": "one_pass", "n": 6, "steps": 6}),
        ("koren", {"sampling": "replacement,reshuffle", "params": {"p": 0.4}, "n": 3}),
        ("amir", {"schedule": "1/sqrt(t)", "sampling": "reshuffle"}),
        ("amir", {"schedule": "1 - t/(2*T)", "algorithm": "gd", "params": {"bad": 3}}),
    ],
    ids=label,
)
def test_the_kicks_in_law(name, options):
    job = {"eta": 0.125, "steps": 32, "n": 4, "trials": 4000, "iterate": "average,last"} | options
    for cell in cells_of(name, **job):
        assert_same_means(outcomes(cell), outcomes(dense(cell)), bias=0.002)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "gd", "iterate": "average"},
        {"algorithm": "gd", "n": 1, "eta": 0.3, "schedule": STOP_AND_GO},
        *(
            pytest.param(options, marks=pytest.mark.slow)
            for options in (
                {"algorithm": "gd", "params": {"bad": 3}},
                {"algorithm": "sgd", "iterate": "suffix"},
                {"algorithm": "sgd", "params": {"soft": 1}, "eta": 0.3},
                {"algorithm": "sgd", "sampling": "reshuffle", "schedule": "1/sqrt(t)"},
                {"algorithm": "sgd", "sampling": "one_pass", "n": 7, "steps": 7},
            )
        ),
    ],
    ids=label,
)
def test_amir_s_pairs_in_law(options):
    trials = 500 if options["algorithm"] == "gd" else 4000
    job = {"eta": 0.125, "steps": 32, "n": 4, "trials": trials, "iterate": "last"} | options
    [cell] = cells_of("amir", True, **job)
    columns = slice(8 if cell.conditional else 6)
    found, literal = (outcomes(each)[:, columns] for each in (cell, dense(cell)))
    stderrs, means = np.hypot(stats.sem(found), stats.sem(literal)), literal.mean(axis=0)
    assert 5 * stderrs[4] < 0.2 * means[4]  # the squared distance is resolved
    assert (abs(found.mean(axis=0) - means) <= 5 * stderrs + 0.002 * abs(means) + 1e-8).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("shalev_shwartz", {"n": 4}),
        ("shalev_shwartz", {"n": 3, "hyper": {"ridge": 0.1}, "params": {"bad": 1.3}}),
        ("feldman", {"n": 4}),
        ("feldman", {"n": 12, "params": {"bits": 3}}),
    ],
    ids=label,
)
@pytest.mark.slow
def test_erm_in_law(name, options):
    [cell] = cells_of(name, trials=6000, **options)
    found, literal = outcomes(cell), outcomes(dense(cell))
    assert_same_means(found, literal)
    assert abs(literal[:100, :1] - found[:, 0]).min(axis=1).max() < 1e-11  # the same values occur


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["constant", "1/sqrt(t)"])
def test_shalev_shwartz_s_one_pass_is_the_dense_run_s_limit(schedule):
    """At d = 2^20 a dense run differs by a share of about 1/1000."""
    job = {"eta": 0.5, "steps": 7, "n": 8, "trials": 2, "params": {"bad": 2**12}}
    job["schedule"] = schedule
    for cell in cells_of(
        "shalev_shwartz", algorithm="sgd", sampling="one_pass", iterate=OUTPUTS, **job
    ):
        found, literal = outcomes(cell), outcomes(dense(cell))
        np.testing.assert_allclose(found[:, 0], literal[:, 0], rtol=0.01)
        np.testing.assert_allclose(found[:, 0] - found[:, 1], literal[:, 0] - literal[:, 1], 0.01)


def test_gd_and_sgd_never_leave_feldman_s_start():
    for cell in cells_of("feldman", algorithm="gd,sgd", n=4, trials=5):
        assert not outcomes(cell)[:, :2].any()
        assert not outcomes(cell, "reference")[:, :2].any()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("amir --algorithm adam", "covers only GD and SGD"),
        ("amir --algorithm sgd --batch 2", "does not cover --batch"),
        ("amir --metric gradient_norm", "gradient_norm needs"),
        ("amir --backend reference", "use --backend cpu"),
        ("koren --momentum 0.5", "does not cover --momentum"),
        ("shalev_shwartz --algorithm gd", "covers only ERM, and SGD for one pass"),
        ("feldman --algorithm adam", "covers only ERM, GD and SGD"),
    ],
)
def test_a_dense_run_that_is_too_large_is_refused_with_the_largest_n(scolab, flags, cause):
    line = f"sweep --construction {flags} --eta 0.1 -T 8 --trials 2 --dry-run --n"
    ran = scolab(f"{line} 1000")
    assert (ran.status, ran.err.count("\n"), cause in ran.err) == (2, 1, True), ran.err
    largest = int(re.search(r"would fit with n = (\d+)", ran.err)[1])
    assert [scolab(f"{line} {n}").status for n in (largest, largest + 1)] == [0, 2]


def test_stability_on_bassily_uses_its_own_pair_and_says_so(scolab):
    ran = scolab("stability --construction bassily --trials 20")
    assert "bassily's own fixed pair" in " ".join(ran.out.split())


def test_a_trajectory_in_the_reduced_form_is_the_sweep_at_each_checkpoint():
    job = {"algorithm": "gd", "eta": 2**-5, "n": 500, "params": {"bad": 5000}, "trials": 2}
    table = scolab.trajectory("amir", steps=200, **job).table
    table = table[table["step"] > 1]
    swept = scolab.sweep("amir", steps=list(table["step"]), **job).results
    assert list(table["excess_risk"]) == pytest.approx(list(swept["exact"]), rel=1e-6)


def test_the_distance_to_the_minimiser_is_known_at_any_n():
    job = {"algorithm": "gd", "eta": 2**-5, "steps": 101, "iterate": "last", "trials": 2}
    rows = scolab.sweep("amir", n=10**6, metric="distance_to_minimiser", **job).results
    assert rows["distance_to_minimiser"][0] == pytest.approx(10 * 2**-5)


def test_the_listing_says_what_each_claim_is_about(scolab):
    said = " ".join(scolab("list koren").out.split() + scolab("list bassily").out.split())
    assert "training risk is Ω(η·√n)" in said
    assert "distance is O(η·√T + ηT/n), under GD" in said
