"""Each variant of GD and SGD: against the reference back end, and against an identity."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support import (
    assert_mean_is,
    assert_same_trials,
    label,
    least_squares,
    outcomes,
)

from scolab.constructions.core.streams import DATA, PICKS, Stream
from scolab.runners import catalogue
from scolab.runners.backends import reference, stretches
from scolab.runners.cells import Cell
from scolab.runners.core.rule import find_rule
from scolab.runners.planning.request import request_from
from scolab.runners.planning.variants import variants

pytestmark = pytest.mark.xdist_group("variants")  # test_driver.py needs the same kernels

USERS = least_squares()
# The driver's sparse and dense steps, and the general kernel. test_driver.py has every instance.
ONE_OF_EACH_KIND = [
    ("lemma14", {"start": "spread", "copies": 19, "c": 3}),
    ("leak", {"d": 21}),
    pytest.param("lattice", {}, marks=pytest.mark.slow),
    (USERS, {}),
]
EVERYTHING = {
    "batch": "3",
    "sampling": "reshuffle",
    "schedule": "1/sqrt(t)",
    "momentum": "0.7*t/T",
    "momentum_kind": "nesterov",
    "radius": "0.8",
    "iterate": "suffix",
}
VARIANTS = [
    ("sgd", {"batch": "4"}),
    ("sgd", {"sampling": "reshuffle"}),
    ("sgd", {"sampling": "reshuffle", "batch": "2", "iterate": "last"}),
    ("sgd", {"sampling": "shuffle_once", "batch": "n/2"}),
    ("sgd", {"schedule": "1/t", "iterate": "suffix", "suffix": "0.3"}),
    ("sgd", {"momentum": "0.5"}),
    ("sgd", {"radius": "0.3"}),
    ("sgd", EVERYTHING),
    ("gd", {"schedule": "(1 + cos(pi*t/T))/2"}),
    ("gd", {"momentum": "0.3", "radius": "0.9", "iterate": "last"}),
    ("gd", {"momentum": "(t-1)/(t+2)", "momentum_kind": "nesterov", "iterate": "suffix"}),
]


def cell_of(source, name, parts, eta=0.4, steps=23, n=7, trials=9, **params):
    problem = catalogue.find(source).problem
    [algorithm] = variants(find_rule(name), parts)
    return Cell(problem, problem.point(eta, steps, n, **params), algorithm, trials)


@pytest.mark.parametrize(("name", "parts"), VARIANTS, ids=label)
@pytest.mark.parametrize(("source", "params"), ONE_OF_EACH_KIND, ids=label)
def test_a_variant_matches_the_reference(source, params, name, parts):
    cell = cell_of(source, name, parts, **params)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize("source", ["lemma12", "lemma19", USERS])
@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({"sampling": "one_pass"}, 300),
        ({"sampling": "one_pass", "batch": "7"}, 43),
        ({"sampling": "reshuffle"}, 700),
        ({"batch": "301", "iterate": "last"}, 3),
    ],
    ids=label,
)
def test_it_matches_past_one_vector_of_draws(source, parts, steps):
    cell = cell_of(source, "sgd", parts, eta=0.05, steps=steps, n=300, trials=3)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize("name", ["gd", "sgd"])
@pytest.mark.parametrize("iterate", ["average", "last"])
@pytest.mark.parametrize("changes", [{}, {"risk": None}], ids=["closed form", "estimated"])
def test_a_user_s_construction_matches_under_plain_descent(name, iterate, changes):
    cell = replace(cell_of(least_squares(**changes), name, {"iterate": iterate}), test_samples=50)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


IDENTITIES = {
    "a full batch, reshuffled, is GD": ("sgd", {"batch": "n", "sampling": "reshuffle"}, "gd"),
    "a full batch, shuffled once, is GD": ("sgd", {"batch": "n", "sampling": "shuffle_once"}, "gd"),
    # A literal 0 or 1 is dropped as it is read, so these formulas take the variant's own path.
    "a batch of one is SGD": ("sgd", {"batch": "n/n"}, "sgd"),
    "zero momentum is none": ("sgd", {"momentum": "0*t"}, "sgd"),
    "zero Nesterov is none": ("gd", {"momentum": "0*t", "momentum_kind": "nesterov"}, "gd"),
    "a schedule of 1 is constant": ("sgd", {"schedule": "t/t"}, "sgd"),
    "a vast ball is no constraint": ("sgd", {"radius": "1e9"}, "sgd"),
    "the whole suffix is the average": ("gd", {"iterate": "suffix", "suffix": "1"}, "gd"),
}


@pytest.mark.parametrize("identity", IDENTITIES)
@pytest.mark.parametrize(("source", "params"), ONE_OF_EACH_KIND, ids=label)
def test_identity(source, params, identity):
    name, parts, same_as = IDENTITIES[identity]
    variant, plain = (
        cell_of(source, *each, n=4, **params) for each in ((name, parts), (same_as, {}))
    )
    assert variant.algorithm.settings
    assert_same_trials(outcomes(variant), outcomes(plain))


def test_one_pass_on_lemma12_has_the_risk_of_independent_steps():
    eta, steps = 0.4, 16
    cell = cell_of("lemma12", "sgd", {"sampling": "one_pass", "iterate": "last"}, eta, steps, 16)
    variance = eta**2 * np.sum((1 - 1 / steps) ** (2 * np.arange(steps)))
    assert_mean_is(outcomes(replace(cell, trials=8000))[:, 0], variance / (2 * eta * steps))


@pytest.mark.parametrize("kind", ["heavy_ball", "nesterov"])
def test_momentum_and_schedule_follow_the_velocity_form(kind):
    parts = {"momentum": "0.8", "momentum_kind": kind, "schedule": "1/sqrt(t)", "iterate": "last"}
    cell = cell_of("lemma20", "gd", parts, trials=1)
    curvature = np.array([1, 1 / cell.point.tau])
    w, velocity = np.ones(2), np.zeros(2)
    for t in range(1, 24):
        at = w + 0.8 * velocity if kind == "nesterov" else w
        velocity = 0.8 * velocity - 0.4 / t**0.5 * curvature * at
        w = w + velocity
    assert outcomes(cell)[0, 0] == pytest.approx(curvature @ w**2 / 2, rel=1e-12)


def test_the_suffix_average_is_of_the_last_iterates_up_to_w_t():
    cell = cell_of("lemma20", "gd", {"iterate": "suffix", "suffix": "0.3"}, steps=10, trials=1)
    curvature = np.array([1, 1 / 4])
    w = np.mean([(1 - 0.4 * curvature) ** t for t in (7, 8, 9)], axis=0)
    assert outcomes(cell)[0, 0] == pytest.approx(curvature @ w**2 / 2, rel=1e-12)


def test_projection_keeps_every_iterate_in_the_ball_and_some_on_it():
    cell = cell_of("lemma12", "sgd", {"radius": "0.5", "momentum": "0.9"})
    data = cell.problem.draw_training_set(cell.stream(0, DATA), cell.point)
    norms = [abs(w[0]) for w in reference.iterates(cell, 0, data)]
    assert max(norms) == pytest.approx(0.5, rel=1e-15)


@pytest.mark.parametrize(("sampling", "orders"), [("reshuffle", 3), ("shuffle_once", 1)])
def test_an_epoch_takes_each_sample_once(sampling, orders):
    cell = cell_of("lemma12", "sgd", {"sampling": sampling, "batch": "4"}, n=10)
    batches = reference._batches(cell, cell.stream(0, PICKS))
    epochs = [[next(batches) for _ in range(3)] for _ in range(3)]
    assert all([len(batch) for batch in epoch] == [4, 4, 2] for epoch in epochs)
    flat = {tuple(index for batch in epoch for index in batch) for epoch in epochs}
    assert len(flat) == orders
    assert all(sorted(order) == list(range(10)) for order in flat)


def test_every_order_is_equally_likely():
    stream = Stream(np.uint64(1))
    counts = Counter(tuple(stream.epoch_order(3, epoch)) for epoch in range(3000))
    assert len(counts) == 6
    assert all(abs(count - 500) < 5 * (500 * 5 / 6) ** 0.5 for count in counts.values())


@pytest.mark.parametrize("source", ["lemma19", USERS])
@pytest.mark.parametrize(("name", "parts"), VARIANTS, ids=label)
def test_threads_and_other_trials_change_no_bit(source, name, parts):
    cell = cell_of(source, name, parts, trials=41)
    together = outcomes(cell, threads=1)
    assert np.array_equal(outcomes(cell, threads=2), together)
    assert np.array_equal(outcomes(replace(cell, trials=1)), together[:1])


@pytest.mark.parametrize("source", ["lemma19", USERS])
@pytest.mark.parametrize(("name", "parts"), VARIANTS, ids=label)
def test_a_run_may_be_cut_at_any_step(source, name, parts, monkeypatch):
    cell = cell_of(source, name, parts)
    whole = outcomes(cell)
    monkeypatch.setattr(stretches, "STEPS_PER_CALL", 3)
    assert_same_trials(outcomes(cell), whole)


def test_lists_combine_and_idle_parts_are_dropped():
    lists = {"batch": "1,8", "momentum": "0,0.9", "momentum_kind": "heavy-ball,Nesterov"}
    found = [
        (each.name, each.params)
        for each in request_from(
            {"construction": "lemma12", "algorithm": "sgd,gd", **lists}
        ).algorithms
    ]
    momenta = [{}, {"momentum": 0.9}, {"momentum": 0.9, "momentum_kind": "nesterov"}]
    batches = [("gd", {}), ("sgd", {}), ("sgd", {"batch": 8})]
    assert found == [(name, batch | momentum) for name, batch in batches for momentum in momenta]
