"""Divergence is exponential growth along the run, and a minimiser outside the ball is named."""

import numpy as np
import pandas as pd
import pytest
from support import least_squares

import scolab
from scolab.runners.cli import main
from scolab.runners.engine.store import Store


def shifted_mean(scale=1.0, mean=3.0, **changes):
    """A 1-smooth quadratic that states no smoothness. A plain step is stable up to η = 2."""
    described = {
        "loss": _half_square,
        "gradient": _residual,
        "sample": lambda rng, count, p: scale * (mean + rng.normal(size=(count, 4))),
        "start": lambda data, p: np.zeros(4),
        "risk": lambda w, p: np.sum((w - scale * mean) ** 2) / 2,
        "minimiser": lambda p: np.full(4, scale * mean),
    }
    return scolab.Construction(**described | changes)


def _half_square(w, z, p):
    return np.sum((w - z) ** 2) / 2


def _residual(w, z, p):
    return w - z


def results(construction, **job):
    return scolab.sweep(construction, **{"n": 8, "trials": 40, "progress": False} | job).results


def statuses(construction, **job):
    return set(results(construction, **job)["status"])


NESTEROV = {"momentum": 0.9, "momentum_kind": "nesterov"}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("iterate", ["last", "average", "suffix"])
def test_an_unstable_momentum_is_caught_while_its_risk_is_still_small(backend, iterate):
    job = {"eta": 1.5, "steps": [10, 20, 40], "iterate": iterate, "backend": backend}
    assert statuses(shifted_mean(), **job, **NESTEROV) == {"diverged"}


@pytest.mark.parametrize(
    ("kind", "limit"),
    [({}, 2), ({"momentum": 0.5}, 3), (NESTEROV, 2 * 1.9 / 2.8)],
    ids=["plain", "heavy ball", "Nesterov"],
)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_status_changes_at_the_true_limit_of_stability_at_any_scale(kind, limit, scale):
    job = {"steps": [100, 101, 333], **kind}
    assert statuses(shifted_mean(scale), eta=1.03 * limit, **job) == {"diverged"}
    assert statuses(shifted_mean(scale), eta=np.array([0.01, 0.5, 0.99]) * limit, **job) == {"ok"}


@pytest.mark.parametrize("backend", ["cpu", "reference", "spectral"])
def test_an_average_does_not_hide_it(backend):
    job = {"eta": 2.02, "steps": 100, "algorithm": "gd", "backend": backend, "trials": 4}
    [row] = results(shifted_mean(quadratic=True), **job).itertuples()
    assert row.excess_risk < 1  # the start's is 18
    assert row.status == "diverged"


def test_a_swing_that_does_not_widen_is_not_divergence():
    job = {"eta": [1.9999, 2], "steps": range(3, 42), "algorithm": "gd", "iterate": "last"}
    assert statuses(shifted_mean(), **job, trials=100) == {"ok"}


def test_a_blow_up_that_a_schedule_ends_counts_while_it_is_in_the_output():
    job = {"eta": 20, "schedule": "1/sqrt(t)", "steps": 2000, "iterate": ["average", "last"]}
    by_iterate = results(shifted_mean(), **job).groupby("iterate")["status"].agg(set)
    assert dict(by_iterate) == {"average": {"diverged"}, "last": {"ok"}}


def test_a_blow_up_that_a_schedule_is_slowing_is_caught():
    job = {"eta": 8, "schedule": "1/sqrt(t)", "steps": [8, 12, 16, 24], "iterate": "last"}
    assert statuses(shifted_mean(), **job) == {"diverged"}
    assert statuses(shifted_mean(), eta=20, schedule="1/t", steps=[8, 16]) == {"diverged"}


def test_a_slow_direction_does_not_hide_a_stiff_one():
    valley = scolab.Construction(
        loss=lambda w, z, p: (0.001 * w[0] ** 2 + w[1] ** 2) / 2,
        gradient=lambda w, z, p: np.array([0.001 * w[0], w[1]]),
        start=lambda data, p: np.array([100.0, 1e-3]),
        minimiser=lambda p: np.zeros(2),
    )
    assert statuses(valley, eta=2.1, steps=[60, 80, 100], trials=1) == {"diverged"}
    assert statuses(valley, eta=1.99, steps=[60, 80, 100], trials=1) == {"ok"}


@pytest.mark.parametrize("scale", [1e-9, 1.0])
@pytest.mark.slow
def test_bounded_swings_about_a_kink_are_not_divergence(scale):
    median = shifted_mean(
        scale,
        mean=0.0,
        loss=lambda w, z, p: np.sum(np.abs(w - z)),
        gradient=lambda w, z, p: np.sign(w - z) + 1e-7,
    )
    job = {"eta": [0.1, 1], "steps": [8, 20, 51, 200], "momentum": [0, 0.9], "n": 16}
    assert statuses(median, **job, trials=1000) == {"ok"}


def test_sgd_that_blows_up_in_a_few_of_its_trials_has_diverged():
    def gaussian(rng, count, p):
        x = rng.normal(size=(count, p.d))
        return x, x[:, 0]

    problem = least_squares(sample=gaussian, smoothness=None)
    job = {"algorithm": "sgd", "n": 64, "steps": 200, "trials": 300, "iterate": "last"}
    assert statuses(problem, eta=0.4, **job) == {"diverged"}
    assert statuses(problem, eta=0.02, **job) == {"ok"}


@pytest.mark.parametrize(
    ("flags", "power"),
    [({}, 2), ({"schedule": "t"}, 4), ({"momentum": "(t-1)/(t+2)"}, 4), ({"schedule": "t^2"}, 6)],
)
def test_a_risk_that_grows_as_a_power_of_t_is_not_divergence(flags, power):
    """The training loss is linear, so the iterates drift for ever, and the risk is their square."""
    drift = shifted_mean(
        1e9, mean=0.0, loss=lambda w, z, p: np.sum(w * w) / 2, gradient=lambda w, z, p: -z
    )
    table = results(drift, steps=[8, 13, 64, 512, 4096], iterate="last", trials=500, **flags)
    assert set(table["status"]) == {"ok"}
    last = table.query("algorithm == 'gd'")["excess_risk"].to_numpy()[-2:]
    assert np.log(last[1] / last[0]) / np.log(8) == pytest.approx(power, abs=0.2)


def test_noise_about_the_minimiser_is_not_divergence():
    heavy = shifted_mean(mean=0.0, sample=lambda rng, count, p: rng.standard_t(3, (count, 4)))
    job = {"eta": [0.001, 1.9], "steps": [5, 8, 20, 100], "momentum": [0, 0.95], "n": 200}
    assert statuses(heavy, **job, algorithm="sgd", trials=1000) == {"ok"}


def test_the_escape_from_a_saddle_is_not_divergence():
    well = scolab.Construction(
        loss=lambda w, z, p: np.sum((w * w - 1) ** 2) / 4,
        gradient=lambda w, z, p: w * (w * w - 1),
        start=lambda data, p: [1e-12],
        minimiser=lambda p: [1.0],
    )
    assert statuses(well, eta=0.25, steps=[20, 80, 120, 130], trials=1) == {"ok"}


def test_a_diverging_part_of_a_sum_is_caught():
    assert statuses([shifted_mean(), "lemma12"], eta=2.2, steps=40) == {"diverged"}


def test_a_trajectory_and_coupled_runs_are_judged_too():
    job = {"eta": 1.5, "steps": 40, "n": 8, "trials": 20, "progress": False, **NESTEROV}
    table = scolab.trajectory(shifted_mean(), **job, iterate="last").table
    assert set(table.query("step == 1")["status"]) == {"ok"}
    assert set(table.query("step > 10")["status"]) == {"diverged"}
    assert set(scolab.stability(shifted_mean(), **job).results["status"]) == {"diverged"}


def test_the_record_of_growth_is_stored_and_stays_out_of_the_tables(tmp_path):
    job = {"eta": 2.2, "steps": 40, "n": 8, "trials": 20, "store": tmp_path, "save_trials": True}
    first, again = (scolab.sweep(shifted_mean(), **job, progress=False) for _ in range(2))
    assert list(again.results["status"]) == list(first.results["status"]) == ["diverged"] * 2
    assert not [name for name in (*first.results, *first.trials) if "growth" in name]
    with Store.opened(tmp_path) as store:
        assert [facts["columns"][-1] for _, facts in store.cells()] == ["ran_away"] * 2


BALL = {"n": [8, 16, 32], "horizon": "4*n", "algorithm": "gd", "trials": 2000, "progress": False}
CLAIM = {"rate": "1/n", "bound": "upper", "toward": "large"}


def said(result):
    return " ".join(result.summary.split())


def test_a_minimiser_outside_the_ball_is_named_and_withholds_that_verdict(tmp_path):
    result = scolab.sweep(shifted_mean(), radius=[1, 10], **BALL, **CLAIM)
    assert "the minimiser, of norm 6, lies outside the ball of radius 1." in said(result)
    outside, inside = result.fits.itertuples()
    assert (outside.verdict, "outside the projection ball" in outside.note) == (
        "inconclusive",
        True,
    )
    assert inside.slope == pytest.approx(-1, abs=0.25)
    assert "ball" not in inside.note
    result.save(tmp_path)
    table = tmp_path / "results.csv"
    assert list(pd.read_csv(table)["minimiser_beyond_ball"]) == [5, 0] * 3
    claim = "--x n --y excess_risk --rate 1/n --bound upper --toward large"
    for more in ("", "--by algorithm_params"):
        assert main(f"fit {table} {claim} {more} --out {tmp_path / 'fit'}".split()) == 0
        assert pd.read_csv(tmp_path / "fit/fits.csv")["note"][0].startswith(outside.note)


@pytest.mark.parametrize("run", [scolab.sweep, scolab.trajectory, scolab.stability])
def test_every_command_says_so_at_a_single_point(run):
    job = {"n": 8, "steps": 8, "trials": 4, "progress": False}
    assert "outside the ball" in said(run(shifted_mean(), radius=5.9, **job))
    assert "ball" not in said(run(shifted_mean(), radius=6, **job))


def test_with_no_minimiser_it_says_that_it_cannot_tell():
    unknown = shifted_mean(minimiser=None, minimum_risk=0.0)
    assert "may not attain" in said(scolab.sweep(unknown, radius=1, **BALL))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    "job",
    [
        {"eta": 10, "steps": [1, 2, 3]},
        {"eta": 20, "steps": [4, 5, 6], "schedule": "1/t"},
        {"eta": 30, "steps": [2, 3], "iterate": "average"},
        {"eta": 10, "steps": [1, 2], "algorithm": "sgld"},
    ],
    ids=["constant", "schedule", "average", "update"],
)
def test_a_very_short_run_that_has_exploded_is_not_ok(job, backend):
    job = {"iterate": "last", "trials": 3, "backend": backend} | job
    assert statuses(shifted_mean(), **job) == {"diverged"}


def test_a_very_short_run_whose_loss_rises_by_noise_or_at_a_kink_is_ok():
    job = {"steps": [1, 2, 3, 8], "iterate": "last"}
    assert statuses(shifted_mean(mean=0.0), algorithm="sgd", eta=1.9, **job) == {"ok"}
    assert statuses(shifted_mean(mean=0.0), algorithm="adam", eta=100, **job) == {"ok"}
    kinked = shifted_mean(
        mean=0.0,
        loss=lambda w, z, p: np.sum(np.abs(w - z)),
        gradient=lambda w, z, p: np.sign(w - z),
    )
    assert statuses(kinked, eta=1000, **job) <= {"ok", "zero"}


def test_one_unstable_sample_at_a_time_is_seen_in_three_steps():
    """The training loss has curvature about 1/100, but each sample's has 1."""
    wide = least_squares(parameters={"d": 100}, smoothness=None, realizable=None)
    job = {"algorithm": "sgd", "n": 400, "steps": 3, "iterate": "last", "trials": 16}
    assert statuses(wide, eta=100, **job) == {"diverged"}
    assert statuses(wide, eta=1, **job) == {"ok"}


@pytest.mark.parametrize(
    ("name", "job", "unstable"),
    [
        ("zhang", {"params": {"mu": 1}}, {"eta": 50}),
        ("zhang", {"params": {"mu": 1}, "algorithm": "gd", "backend": "spectral"}, {"eta": 50}),
        ("lemma12", {"eta": 1, "schedule": "1.5*T"}, {"schedule": "50*T"}),
    ],
)
def test_a_built_in_that_is_not_realizable_is_watched_beyond_2_over_l(name, job, unstable):
    job = {"steps": [1, 3, 20], "iterate": "last", "eta": 1} | job
    assert statuses(name, **job) == {"ok"}
    assert statuses(name, **job | unstable) == {"diverged"}


def test_a_short_run_that_has_yet_to_leave_a_saddle_is_ok():
    double_well = scolab.Construction(
        loss=lambda w, z, p: (w[0] ** 2 - 1) ** 2 / 4 + 1e-3 * z * w[0],
        gradient=lambda w, z, p: w * (w * w - 1) + 1e-3 * z,
        sample=lambda rng, count, p: rng.normal(size=count),
        start=lambda data, p: np.zeros(1),
        risk=lambda w, p: (w[0] ** 2 - 1) ** 2 / 4,
        minimum_risk=0,
    )
    job = {"algorithm": "sgd", "n": 16, "trials": 16, "backend": "reference"}
    assert statuses(double_well, eta=[0.1, 0.2, 0.3], steps=[16, 24, 32], **job) == {"ok"}
