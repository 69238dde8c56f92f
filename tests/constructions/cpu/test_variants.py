"""The built-ins' kernels for variants, against the reference back end and the general kernel."""

from dataclasses import replace

import numpy as np
import pytest
from support import (
    INSTANCES,
    ROOT,
    assert_same_trials,
    cells_of,
    label,
    make_cell,
    measures,
    outcomes,
    peak_memory,
    run_python,
)

from scolab.constructions import BUILT_IN
from scolab.constructions.core.streams import Stream
from scolab.constructions.cpu import batches
from scolab.constructions.cpu.draws import BUFFER, SPARE
from scolab.runners.backends import cpu, tuned
from scolab.runners.backends.general import GeneralRunner
from scolab.runners.planning.variants import variants

pytestmark = pytest.mark.xdist_group("variants")  # test_algorithms.py needs the same kernels

SPREAD = {"start": "spread", "copies": 19, "c": 3}
every_instance = pytest.mark.parametrize(
    ("name", "params"),
    [each for each in INSTANCES if BUILT_IN[each[0]].shortcuts.variant_cost],
    ids=label,
)
every_layout = pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in ("lemma12", "lemma19", "lemma20", "rare", "hinge")),
        ("lemma14", {"witness": "law"}),
        ("lemma14", SPREAD),
        ("regression", {"d": 9}),
        ("leak", {"d": 5}),
    ],
    ids=label,
)
SCHEDULED = {"schedule": "(2 + cos(t))/3", "iterate": "suffix", "suffix": "0.3"}
every_path = pytest.mark.parametrize(
    ("algorithm", "parts"),
    [
        ("sgd", {"sampling": "reshuffle", **SCHEDULED}),
        ("sgd", {"sampling": "reshuffle", "batch": "3", "schedule": "1/sqrt(t)"}),
        ("sgd", {"sampling": "shuffle_once", "iterate": "last"}),
        ("sgd", {"batch": "5"}),
        ("gd", SCHEDULED),
    ],
    ids=label,
)


def has_variant_kernel(cell):
    return cpu.BACKEND.executor_for(cell) in (tuned.VARIANTS, tuned.SHUFFLES)


def cell_of(name, algorithm, parts, eta, steps, n, trials, **params):
    plain = make_cell(name, algorithm, eta, steps, n, trials, **params)
    [variant] = variants(plain.algorithm.rule, parts)
    cell = replace(plain, algorithm=variant)
    assert has_variant_kernel(cell)
    return cell


def on_the_general_kernel(cell):
    return GeneralRunner(cell).run(cell.numbers, lambda done: None)


@every_instance
@every_path
def test_both_kernels_match_the_reference(name, params, algorithm, parts):
    n = 3 if params.get("copies") == 9 else 5
    cell = cell_of(name, algorithm, parts, 0.3, 21, n, 19, **params)
    expected = outcomes(cell, "reference")
    assert_same_trials(outcomes(cell), expected)
    assert_same_trials(on_the_general_kernel(cell), expected)


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({"sampling": "reshuffle"}, 600),
        ({"sampling": "shuffle_once", "iterate": "last"}, 21),
        ({"sampling": "one_pass"}, 4),
    ],
    ids=label,
)
@pytest.mark.parametrize("n", [4, 8])
@pytest.mark.slow
def test_lattice_s_tuned_steps_follow_any_order(parts, steps, n, monkeypatch):
    cell = cell_of("lattice", "sgd", parts, 0.3, steps, n, 3, m=n + 2, levels=n // 2)
    whole = outcomes(cell)
    assert_same_trials(whole, outcomes(cell, "reference"))
    monkeypatch.setattr(tuned, "_STEPS_PER_CALL", 3)
    assert np.array_equal(outcomes(cell), whole)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lattice", {"batch": 2, "sampling": "reshuffle"}),
        ("lattice", {"schedule": "1/t"}),
        ("lattice", {"iterate": "suffix"}),
        ("lemma19", {"batch": 2, "momentum": 0.5}),
        ("lemma19", {"batch": 2, "radius": 1}),
        ("lemma19", {"batch": 2, "metric": "gradient_norm"}),
    ],
    ids=label,
)
def test_what_they_cannot_run_is_left_to_the_general_kernel(name, options):
    [cell] = cells_of(name, algorithm="sgd", eta=0.5, steps=8, n=3, **options)
    assert not has_variant_kernel(cell)


@every_path
def test_a_trajectory_ends_where_they_do(algorithm, parts):
    cell = cell_of("lemma19", algorithm, parts, 0.1, 40, 7, 5)
    along, final = measures(replace(cell, checkpoints=(9, 40))), measures(cell)
    for name in ("excess_risk", "gap"):
        np.testing.assert_allclose(along[name][:, -1], final[name], rtol=1e-10)


def test_the_parts_of_a_sum_share_its_picks_and_its_formulas():
    options = {"sampling": "reshuffle", "batch": "n/2", "schedule": "1 - t/(2*T)", "trials": 5}
    cells = cells_of("lemma19+rare", algorithm="sgd", eta=0.5, steps=21, n=6, **options)
    assert [has_variant_kernel(cell) for cell in cells] == [True, True]
    for cell in cells:
        assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@every_layout
@every_path
@pytest.mark.parametrize("n", [7, 523])
def test_they_match_past_one_buffer_and_one_set_of_epochs(name, params, algorithm, parts, n):
    cell = cell_of(name, algorithm, parts, 0.02, 1100, n, 5, **params)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


@every_layout
@pytest.mark.parametrize("sampling", ["replacement", "reshuffle", "one_pass"])
def test_a_batch_may_exceed_the_buffer(name, params, sampling):
    parts = {"batch": "600", "sampling": sampling}
    cell = cell_of(name, "sgd", parts, 0.9, 3, 1500, 5, **params)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


@pytest.mark.parametrize("name", ["lemma19", "rare"])
def test_idle_lanes_take_no_index_from_an_earlier_trial_s_shuffle(name):
    """The last step begins an epoch, which leaves the generator's raw words among the picks."""
    cell = cell_of(name, "sgd", {"sampling": "reshuffle"}, 0.01, BUFFER + 1, 8, 5)
    assert_same_trials(outcomes(cell, threads=1), outcomes(cell, "reference"))


def test_a_batch_too_large_to_keep_runs_on_the_general_kernel(monkeypatch):
    cell = cell_of("lemma19", "sgd", {"batch": "5"}, 0.3, 21, 20, 9)
    kept = outcomes(cell)
    monkeypatch.setattr(tuned, "LARGEST_KEPT_BATCH", 4)
    assert not has_variant_kernel(cell)
    assert_same_trials(outcomes(cell), kept)


def test_gd_holds_as_many_classes_as_a_sample_can_give():
    cell = cell_of("lemma19", "gd", SCHEDULED, 0.9, 40, 2000, 19, d=60)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_coordinates_that_share_a_hash_stay_apart(algorithm):
    cell = cell_of("lemma19", algorithm, SCHEDULED, 0.9, 200, 64, 19, d=1000)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


def test_memory_does_not_grow_with_lemma19_s_dimension():
    assert peak_memory(cell_of("lemma19", "sgd", {"batch": "2"}, 0.5, 8, 8, 4, d=2**30)) < 200_000


def test_a_suffix_average_keeps_its_digits_far_below_the_start():
    parts = {"sampling": "reshuffle", "iterate": "suffix"}
    cell = cell_of("lemma19", "sgd", parts, 0.5, 600, 40, 3, d=2)
    expected = outcomes(cell, "reference")[:, 0]
    assert 0 < expected.min() <= expected.max() < 1e-50
    np.testing.assert_allclose(outcomes(cell)[:, 0], expected, rtol=1e-9)


@every_layout
@every_path
def test_cuts_threads_and_other_trials_change_no_bit(name, params, algorithm, parts, monkeypatch):
    cell = cell_of(name, algorithm, parts, 0.01, 1407, 11, 37, **params)
    whole = outcomes(cell, threads=1)
    assert np.array_equal(outcomes(cell, threads=2), whole)
    assert np.array_equal(outcomes(replace(cell, first=3, trials=9)), whole[3:9])
    monkeypatch.setattr(tuned, "_STEPS_PER_CALL", 703)  # which leaves a last call of one step
    assert np.array_equal(outcomes(cell), whole)


@every_layout
@every_path
def test_the_memory_estimate_covers_the_state(name, params, algorithm, parts):
    for steps, n in ((4, 100_000), (100_000, 8)):
        cell = cell_of(name, algorithm, parts, 0.5, steps, n, 4, **params)
        assert peak_memory(cell) <= cpu.BACKEND.cost(cell).memory + 100_000


@pytest.mark.parametrize(
    ("name", "params"), [("lemma19", {}), ("lemma14", SPREAD), ("leak", {})], ids=label
)
@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
@pytest.mark.parametrize(("eta", "diverges"), [(0.5, False), (40, True)])
def test_an_unstable_schedule_is_reported(name, params, algorithm, eta, diverges):
    cell = cell_of(name, algorithm, {"schedule": "(2 + cos(t))/3"}, eta, 2000, 4, 6, **params)
    assert set(measures(cell)["ran_away"]) == {diverges}


@every_layout
@every_path
def test_an_unstable_run_grows_as_the_reference_s_does(name, params, algorithm, parts):
    cell = cell_of(name, algorithm, parts, 40, 12, 4, 5, **params)
    found, expected = outcomes(cell), outcomes(cell, "reference")
    np.testing.assert_allclose(found[:, 0], expected[:, 0], rtol=1e-8)


@pytest.mark.parametrize("sampling", ["reshuffle", "shuffle_once"])
@pytest.mark.parametrize(("n", "batch"), [(1, 1), (6, 4), (96, 1), (97, 97), (260, 7)])
def test_the_picks_are_the_stream_s_epochs_in_turn(sampling, n, batch):
    key, epochs, scheme = np.uint64(7), 70, batches.SCHEMES[sampling]
    steps, found = epochs * -(-n // batch), []
    orders = np.zeros((1, batches.order_length(scheme, n, batch, steps)), dtype=np.uint32)
    for first in range(0, steps, 37):
        sizes = np.zeros(min(37, steps - first), dtype=np.int64)
        picks = np.zeros((1, len(sizes) * batch + SPARE), dtype=np.uint32)
        batches.choose(np.array([key]), orders, scheme, n, batch, first, picks, sizes)
        found += picks[0, : sizes.sum()].tolist()
    numbers = range(epochs) if sampling == "reshuffle" else [0] * epochs
    assert found == [index for epoch in numbers for index in Stream(key).epoch_order(n, epoch)]


LOADED = """
from scolab.runners.backends.tuned import variant_kernel
from support import cells_of, outcomes
for name in ("lemma19", "rare"):
    [cell] = cells_of(name, algorithm="sgd", batch=2, eta=0.5, steps=4, n=4, trials=2)
    outcomes(cell)
    print(len(variant_kernel(cell)._kernel.run._dispatcher.stats.cache_hits))
"""


def test_another_process_finds_them_in_the_cache():
    for name in ("lemma19", "rare"):
        outcomes(cell_of(name, "sgd", {"batch": "2"}, 0.5, 4, 4, 2))
    ran = run_python("-c", LOADED, cwd=ROOT / "tests")
    assert ran.stdout.split() == ["1", "1"], ran.stderr
