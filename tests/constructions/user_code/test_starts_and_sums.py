"""A random start, and a fixed finite sum."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support import cells_of, least_squares, measures, outcomes

import scolab

SIZES = {"eta": 0.25, "steps": 8, "n": 4}


def from_random(**changes):
    def random_start(rng, data, p):
        return np.eye(p.d)[0] + rng.normal(size=p.d)

    unstated = {"start": None, "start_distance": None, "random_start": random_start}
    return least_squares(**unstated | changes)


def bowl(**changes):
    """It has no samples, so GD's last iterate is (1 − η)^T times the start."""
    described = {
        "loss": lambda w, z, p: w @ w / 2,
        "gradient": lambda w, z, p: w,
        "random_start": lambda rng, data, p: rng.normal(size=3),
        "minimiser": lambda p: np.zeros(3),
    }
    return scolab.Construction(**described | changes)


def finite_sum(**changes):
    """Its components are (w − z)²/2 for z = ±1, ±2, …, so that its minimiser is 0."""
    described = {
        "loss": lambda w, z, p: (w[0] - z) ** 2 / 2,
        "gradient": lambda w, z, p: w - z,
        "components": lambda p: np.arange(p.n) - (p.n - 1) / 2,
        "start": lambda data, p: np.ones(1),
        "minimiser": lambda p: np.zeros(1),
        "convex": True,
        "smoothness": 1.0,
    }
    return scolab.Construction(**described | changes)


def test_each_trial_of_a_loss_with_no_samples_has_its_own_start():
    [row] = scolab.sweep(bowl(), iterate="last", trials=4000, **SIZES).results.to_dict("records")
    expected = 3 / 2 * 0.75**16
    assert abs(row["excess_risk"] - expected) < 5 * row["stderr"]
    assert row["stderr"] == pytest.approx(expected * (2 / 3 / 4000) ** 0.5, rel=0.2)


@pytest.mark.parametrize("coupled", [False, True])
def test_the_kernels_start_where_the_reference_does(coupled):
    for cell in cells_of(from_random(), coupled, algorithm="gd,sgd", trials=5, **SIZES):
        found = outcomes(cell)
        np.testing.assert_allclose(found, outcomes(cell, "reference"), rtol=1e-9, atol=1e-14)
        assert np.array_equal(outcomes(replace(cell, first=3)), found[3:], equal_nan=True)


def test_a_start_has_a_stream_of_its_own():
    seen = scolab.Metric(name="seen", score=lambda trial: trial.data[0].sum())
    job = {"algorithm": "gd", "metric": seen, "trials": 9, "backend": "reference", **SIZES}
    fixed, random = (
        scolab.sweep(each, save_trials=True, **job).trials["seen"]
        for each in (least_squares(), from_random())
    )
    assert fixed.equals(random)


def test_the_runs_of_a_pair_share_their_start():
    still = from_random(gradient=lambda w, z, p: 0 * w)
    rows = scolab.stability(still, trials=9, backend="reference", **SIZES).results
    assert (rows["distance"] == 0).all()
    assert (rows["stderr"] > 0).all()


def test_the_parts_of_a_sum_draw_the_same_starts_apart_and_together():
    norm = scolab.Metric(name="norm", score=lambda trial: np.linalg.norm(trial.w))
    job = {"algorithm": "gd", "trials": 5, "backend": "reference", "save_trials": True, **SIZES}
    apart, together = (
        scolab.sweep([bowl(), "lemma20", bowl()], metric=metric, **job)
        for metric in ("excess_risk", ["excess_risk", norm])
    )
    np.testing.assert_allclose(apart.trials["excess_risk"], together.trials["excess_risk"])
    assert apart.trials["excess_risk"].nunique() == 5


def test_check_tells_a_random_start_from_one_that_uses_the_sample():
    def verdict(construction):
        table = scolab.check(construction, n=4).set_index("premise")
        return table.loc["start uses sample", "verdict"]

    leaning = from_random(random_start=lambda rng, data, p: data[0][0] * rng.normal())
    assert (verdict(from_random()), verdict(leaning)) == ("holds", "fails")


def test_gd_on_a_finite_sum_needs_one_trial_and_has_no_gap():
    job = {"algorithm": "gd", "iterate": "last", "metric": "gradient_norm", **SIZES}
    [row] = scolab.sweep(finite_sum(), **job).results.to_dict("records")
    assert (row["trials"], row["stderr"], row["gap"], row["test_samples"]) == (1, 0, 0, 0)
    assert row["excess_risk"] == pytest.approx(0.75**16 / 2)
    assert row["gradient_norm"] == pytest.approx(0.75**8)


@pytest.mark.parametrize("sampling", ["reshuffle", "shuffle_once"])
def test_shuffling_a_finite_sum_has_the_mean_over_all_its_orders(sampling):
    def risk_after(order):
        w = 1.0
        for z in order:
            w -= 0.25 * (w - z)
        return w * w / 2

    orders = list(itertools.permutations([-1.5, -0.5, 0.5, 1.5]))
    pairs = (
        itertools.product(orders, repeat=2) if sampling == "reshuffle" else [(o, o) for o in orders]
    )
    job = {"algorithm": "sgd", "iterate": "last", "sampling": sampling, "trials": 20_000, **SIZES}
    [cell] = cells_of(finite_sum(), **job)
    risks = measures(cell)["excess_risk"]
    expected = np.mean([risk_after(first + second) for first, second in pairs])
    assert abs(risks.mean() - expected) < 5 * risks.std() / 20_000**0.5 < 0.05 * expected


def test_a_finite_sum_may_be_part_of_a_direct_sum():
    job = {"algorithm": "gd", "iterate": "last", "backend": "reference", **SIZES}
    norm = scolab.Metric(name="norm", score=lambda trial: np.linalg.norm(trial.w))
    alone = scolab.sweep("lemma20", **job).results["excess_risk"][0] + 0.75**16 / 2
    for metric in ("excess_risk", norm):
        rows = scolab.sweep([finite_sum(), "lemma20"], metric=metric, **job).results
        assert (rows["trials"][0], rows["excess_risk"][0]) == (1, pytest.approx(alone))


def test_check_tests_a_finite_sum_s_minimiser_and_risk():
    def failing(**changes):
        table = scolab.check(finite_sum(**changes), n=4)
        return set(table.loc[table["verdict"] == "fails", "premise"])

    assert failing() == set()
    assert failing(minimiser=lambda p: np.full(1, 0.01)) == {"minimiser"}
    assert failing(risk=lambda w, p: w[0] ** 2 / 2) == {"population risk"}


def test_a_table_of_fixed_length_runs_at_that_n():
    table = finite_sum(components=lambda p: [-1.0, 0.0, 1.0])
    assert len(scolab.sweep(table, n=3, steps=4, trials=2, backend="reference").results) == 2
    with pytest.raises(scolab.InputError, match=r"must return n = 4 samples.*give that as n"):
        scolab.sweep(table, **SIZES)


FAULTS = {
    "either start=": lambda: bowl(start=lambda data, p: np.ones(3)),
    "give either": lambda: bowl(random_start=None),
    "called as random_start": lambda: bowl(random_start=lambda data, p: np.ones(3)),
    "draw only from its rng": lambda: bowl(random_start=lambda rng, data, p: np.random.rand(3)),
    "Give random_start": lambda: bowl(random_start=None, start=lambda data, p: np.random.rand(3)),
    "in place of sample": lambda: finite_sum(sample=lambda rng, count, p: rng.random(count)),
    "other samples each time": lambda: finite_sum(components=lambda p: np.random.rand(p.n)),
    "give components=": lambda: finite_sum(
        components=None, sample=lambda rng, count, p: np.resize([1.0, -1.0], count)
    ),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_fault_gets_one_message(said):
    with pytest.raises(scolab.InputError, match=said):
        scolab.sweep(FAULTS[said](), **SIZES)


def test_a_finite_sum_has_no_neighbour():
    with pytest.raises(scolab.InputError, match="no fresh sample"):
        scolab.stability(finite_sum(), **SIZES)
