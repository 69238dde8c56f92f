"""Plain GD and SGD, on a tuned kernel or the driver, against the reference and themselves."""

from dataclasses import replace

import numpy as np
import pytest
from support import (
    INSTANCES,
    assert_mean_is,
    assert_same_trials,
    label,
    make_cell,
    outcomes,
    peak_memory,
    variant_cell,
)

from scolab.constructions.core.streams import DATA, Stream, trial_key
from scolab.constructions.cpu import lemma14_spread, witness_search
from scolab.constructions.cpu.draws import BUFFER
from scolab.constructions.maths import witness
from scolab.runners.backends import cpu, kernels, tuned

every_instance = pytest.mark.parametrize(("name", "params"), INSTANCES, ids=label)
both_algorithms = pytest.mark.parametrize("algorithm", ["gd", "sgd"])


@every_instance
@both_algorithms
@pytest.mark.parametrize("iterate", ["average", "last"])
@pytest.mark.parametrize(("eta", "steps", "n"), [(0.3, 21, 5), (0.7, 2, 1)])
def test_kernels_match_the_reference(name, params, algorithm, iterate, eta, steps, n):
    """By default lemma14 has 27 copies at n = 5, and the reference all 162 dimensions."""
    n = max(n, 2) if name == "lattice" else n
    cell = make_cell(name, algorithm, eta, steps, n, 19, iterate, **params)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lemma12", {}),
        ("lemma19", {}),
        ("lemma19", {"d": 40}),
        ("lemma19", {"d": 1100}),
        ("lemma14", {}),
        ("lemma14", {"start": "spread", "copies": 3}),
    ],
    ids=label,
)
@pytest.mark.parametrize(("algorithm", "steps"), [("gd", 3), ("sgd", 1031)])
def test_kernels_match_the_reference_past_one_buffer(name, params, algorithm, steps):
    cell = make_cell(name, algorithm, 0.9, steps, 523, 5, **params)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize("iterate", ["average", "last"])
def test_gd_steps_the_classes_beyond_its_registers(iterate):
    cell = make_cell("lemma14", "gd", 0.9, 5, 200, 20, iterate, start="spread", copies=9)
    streams = map(Stream, cell.keys_of(range(cell.trials), DATA))
    copies = np.hstack([stream.indices(200, 200, lanes=9) for stream in streams]).T
    assert max(np.bincount(copy).max() for copy in copies) >= lemma14_spread._COMMON
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@every_instance
@both_algorithms
def test_a_run_cut_at_any_step_gives_the_same_bits(name, params, algorithm, monkeypatch):
    cell = make_cell(name, algorithm, 0.01, 1500, 5, 19, **params)
    whole = outcomes(cell)
    monkeypatch.setattr(tuned, "_STEPS_PER_CALL", 703)
    assert np.array_equal(outcomes(cell), whole)


@every_instance
@both_algorithms
def test_threads_and_other_trials_change_no_bit(name, params, algorithm):
    cell = make_cell(name, algorithm, 0.5, 300, 5, 101, **params)
    serial = outcomes(cell, threads=1)
    assert np.array_equal(outcomes(cell, threads=2), serial)
    assert np.array_equal(outcomes(replace(cell, trials=7), threads=3), serial[:7])


@both_algorithms
def test_one_trial_of_many_copies_is_shared_among_threads(algorithm, monkeypatch):
    cell = make_cell("lemma14", algorithm, 0.5, 1000, 8, start="spread", copies=30_001)
    assert len(list(cpu.BACKEND.tasks(cell, 2))) > 2
    shared = outcomes(cell, threads=2)
    assert np.array_equal(outcomes(cell, threads=1), shared)
    monkeypatch.setattr(tuned, "_TASK_WORK", 2**40)
    assert_same_trials(outcomes(cell), shared)


@both_algorithms
@pytest.mark.parametrize(
    ("name", "steps", "params"),
    [
        ("lemma12", 10**7, {}),
        ("lemma19", 100, {"d": 2**30}),
        ("lemma14", 100, {"start": "spread", "copies": 10**5}),
    ],
)
def test_memory_grows_with_neither_steps_nor_dimension(name, steps, params, algorithm):
    assert peak_memory(make_cell(name, algorithm, 0.5, steps, 16, **params)) < 200_000


@every_instance
@both_algorithms
def test_the_memory_estimate_covers_the_state(name, params, algorithm):
    cell = make_cell(name, algorithm, 0.5, 4, 300 if name == "regression" else 100_000, 4, **params)
    assert peak_memory(cell) <= cpu.BACKEND.cost(cell).memory + 100_000


def test_a_decayed_coordinate_is_never_denormal():
    cell = make_cell("lemma19", "sgd", 0.5, 20_000, 16, d=2)
    kernel = kernels.kernel_for(cell)
    state, orders = kernel.allocate(cell.point), np.zeros((1, 0), dtype=np.uint32)
    fixed = state, orders, 0, (cell.data_key, cell.data_key), np.arange(1), (0, 1)
    smallest = 1.0
    for start in range(0, 20_000, 20):
        kernel.loop()(*fixed, start, start + 20, False, np.zeros((1, 2)))
        smallest = min(smallest, np.abs(state.w[state.w != 0]).min())
    assert np.finfo(float).tiny < smallest < 1e-190


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({"sampling": "reshuffle"}, BUFFER + 1),
        ({"sampling": "shuffle_once", "iterate": "last"}, 21),
        ({"sampling": "one_pass"}, 4),
    ],
    ids=label,
)
@pytest.mark.parametrize(
    ("name", "n", "params"),
    [
        ("lemma12", 8, {}),
        ("lemma19", 8, {}),
        ("lemma14", 8, {"start": "spread", "copies": 3}),
        ("lemma14", 8, {"witness": "law"}),
        pytest.param("lattice", 4, {"m": 6, "levels": 2}, marks=pytest.mark.slow),
        pytest.param("lattice", 8, {"m": 10, "levels": 4}, marks=pytest.mark.slow),
    ],
    ids=label,
)
def test_tuned_steps_follow_any_order(name, n, params, parts, steps, monkeypatch):
    """The last step after a full buffer begins an epoch, which leaves raw words for idle lanes."""
    cell = variant_cell(name, "sgd", parts, 0.05, steps, n, 3 if "m" in params else 5, **params)
    assert cpu.BACKEND.executor_for(cell) is tuned.EXECUTOR
    whole = outcomes(cell, threads=1)
    assert_same_trials(whole, outcomes(cell, "reference"))
    monkeypatch.setattr(tuned, "_STEPS_PER_CALL", 3)
    assert np.array_equal(outcomes(cell), whole)


def test_the_witness_keeps_its_digits_at_a_long_horizon():
    cell = make_cell("lemma14", "gd", 0.5, 10**8, 1)
    exact = cell.problem.exact(cell.point, "gd", "average")
    assert outcomes(cell)[0, 0] == pytest.approx(exact, rel=1e-6, abs=0)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 9, 10])
def test_the_search_finds_the_first_permutation(n, monkeypatch):
    monkeypatch.setattr(witness_search, "_COPIES_PER_CALL", 1500)
    cell = make_cell("lemma14", "gd", 0.5, 1, n)
    expected = []
    for trial in range(20):
        data = Stream(trial_key(cell.data_key, np.uint64(trial), DATA)).indices(
            n, n, cell.point.copies
        )
        expected.append(next((k for k, row in enumerate(data.T) if len(set(row)) == n), -1))
    p, trials = cell.point, np.arange(20)
    found = witness_search.first_witness(
        p, cell.data_key, trials, lambda done: None, range(p.copies)
    )
    assert found.tolist() == expected


@pytest.mark.parametrize("method", ["search", "law"])
@pytest.mark.parametrize(("n", "copies"), [(3, 1), (6, 200), (9, 1068)])
def test_witnesses_come_as_often_as_lemma_17_says(method, n, copies):
    cell = make_cell("lemma14", "gd", 0.5, 1, n, 20_000, copies=copies, witness=method)
    assert_mean_is(1.0 * (outcomes(cell)[:, 0] > 0), witness.probability(cell.point))
