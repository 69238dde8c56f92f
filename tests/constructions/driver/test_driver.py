"""The driver, against the reference back end and the general kernel."""

from dataclasses import replace

import numpy as np
import pytest
from support import (
    ROOT,
    SPARSE_INSTANCES,
    assert_same_trials,
    cells_of,
    label,
    measures,
    outcomes,
    peak_memory,
    run_python,
    variant_cell,
)

from scolab.analysis.expressions import parse_expression
from scolab.constructions import BUILT_IN
from scolab.constructions.core.streams import Stream
from scolab.constructions.cpu.batches import SCHEMES, Picker, Sampling
from scolab.constructions.driver.cpu import CpuRuns
from scolab.constructions.driver.method import ITERATE
from scolab.runners.backends import cpu, driver, driver_cost
from scolab.runners.backends.general import GeneralRunner
from scolab.runners.core.measures import DISTANCE, GRADIENT_NORM

pytestmark = pytest.mark.xdist_group("variants")  # test_algorithms.py needs the same kernels

SPREAD = {"start": "spread", "copies": 19, "c": 3}
every_instance = pytest.mark.parametrize(("name", "params"), SPARSE_INSTANCES, ids=label)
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
HEAVY_BALL = {"momentum": "0.6", "radius": "0.7"}
NESTEROV = {"momentum": "(t - 1)/(t + 2)", "momentum_kind": "nesterov", "radius": "0.7"}
# Between them these take both sides of each branch for which a kernel is compiled.
every_path = pytest.mark.parametrize(
    ("algorithm", "parts"),
    [
        ("sgd", {"sampling": "shuffle_once", **SCHEDULED}),
        ("sgd", {"sampling": "reshuffle", "batch": "3", "schedule": "1/sqrt(t)", **HEAVY_BALL}),
        ("gd", {"schedule": "1/sqrt(t)", "iterate": "last"}),
        ("gd", NESTEROV),
    ],
    ids=label,
)


def is_driven(cell):
    return cpu.BACKEND.executor_for(cell) in (driver.RISKS, driver.OUTPUTS)


def cell_of(*arguments, **params):
    cell = variant_cell(*arguments, **params)
    assert is_driven(cell)
    return cell


def on_the_general_kernel(cell):
    return GeneralRunner(cell).run(cell.numbers, lambda done: None)


def from_whole_outputs(cell):
    return np.vstack([task.run(lambda done: None) for task in driver.OUTPUTS.tasks(cell, 1)])


@every_instance
@every_path
def test_each_way_to_run_a_sparse_form_matches_the_reference(name, params, algorithm, parts):
    n = 3 if params.get("copies") == 9 else 5
    cell = cell_of(name, algorithm, parts, 0.3, 37, n, 19, **params)
    expected = outcomes(cell, "reference")
    assert cpu.BACKEND.executor_for(cell) is driver.RISKS
    for found in (outcomes(cell), from_whole_outputs(cell)):
        assert_same_trials(found, expected)
        np.testing.assert_allclose(found[:, 2:], expected[:, 2:], rtol=1e-8, atol=1e-14)
    assert_same_trials(on_the_general_kernel(cell), expected)


class Recording:
    """A view of a whole vector that notes each read and each addition."""

    def __init__(self, w):
        self.w, self.slots, self.added = w, len(w), []

    def at(self, slot):
        assert slot not in self.added, "it reads a slot that it has added to"
        return self.w[slot]

    def add(self, slot, derivative):
        self.added.append(slot)

    def multiplicity(self, slot):
        return 1.0


@every_instance
def test_a_gradient_reads_a_slot_before_it_adds_to_it(name, params):
    problem, rng = BUILT_IN[name], np.random.default_rng(0)
    form, p = problem.shortcuts.sparse_form, problem.point(0.5, 8, 3, **params)
    for z in problem.sample(Stream(np.uint64(0)), 8, p):
        entry, copies = (z[0], len(z)) if form.copies else (z, 1)
        views = [Recording(rng.normal(size=problem.size(p).dimension // copies)) for _ in range(8)]
        for w in views:
            form.gradient(w, entry, form.constants(p))
            assert w.added


@pytest.mark.parametrize("momentum", ["1e-9", "1e-200", "0.1", "0.999", "(1 + cos(pi*t))/4"])
@pytest.mark.parametrize("kind", ["heavy_ball", "nesterov"])
@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_any_momentum_is_carried_across_chunks_and_tables(algorithm, kind, momentum, monkeypatch):
    monkeypatch.setattr(driver_cost, "SAMPLES_PER_TABLE", 400)
    parts = {"momentum": momentum, "momentum_kind": kind, "radius": "0.9"}
    parts |= {"batch": "2"} if algorithm == "sgd" else {}
    cell = cell_of("lemma14", algorithm, parts, 0.05, 1500, 6, 3, start="spread", copies=3)
    # With hardly any damping, the last digit of the radius alone changes the risk by 3e-11.
    np.testing.assert_allclose(outcomes(cell)[:, 0], on_the_general_kernel(cell)[:, 0], rtol=1e-9)


@pytest.mark.parametrize(("name", "params"), [("lemma19", {"d": 99}), ("lemma14", SPREAD)])
@pytest.mark.parametrize("parts", [{}, {"momentum": "0.9"}], ids=label)
def test_a_tracked_norm_projects_at_the_same_steps(name, params, parts):
    """Beyond η = 2 most steps leave the ball, and the others come back inside."""
    parts = parts | {"radius": "1", "schedule": "1 + cos(t/3)"}
    cell = cell_of(name, "sgd", parts, 1.3, 200, 7, 5, **params)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize(("radius", "driven"), [("1e-3", True), ("1e-12", False)])
def test_a_ball_far_smaller_than_a_step_keeps_its_digits(radius, driven):
    cell = variant_cell("lemma12", "sgd", {"radius": radius}, 1.0, 500, 7, 3)
    assert is_driven(cell) == driven
    np.testing.assert_allclose(outcomes(cell), outcomes(cell, "reference"), rtol=1e-9)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_a_decayed_coordinate_is_never_denormal(algorithm, monkeypatch):
    seen, advance = [], CpuRuns.advance

    def recording(runs, *arguments):
        advance(runs, *arguments)
        seen.extend(np.abs(runs.field(0, ITERATE)).ravel())

    monkeypatch.setattr(CpuRuns, "advance", recording)
    monkeypatch.setattr(driver_cost, "SAMPLES_PER_TABLE", 20)
    outcomes(cell_of("lemma19", algorithm, {"schedule": "t/t"}, 0.3, 9000, 16, 1, d=2), threads=1)
    assert np.finfo(float).tiny <= min(filter(None, seen)) < 1e-290


def test_the_processor_s_mode_is_restored():
    cell = cell_of("lemma19", "sgd", {"schedule": "t/t"}, 0.3, 4, 4, 1)
    next(driver.RISKS.tasks(cell, 1)).run(lambda done: None)
    assert np.float64(1e-308) / 4 > 0


@pytest.mark.parametrize("name", sorted({name for name, _ in SPARSE_INSTANCES}))
@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_it_runs_every_setting_of_a_smooth_built_in(name, algorithm):
    options = {"schedule": "1/t", "momentum": 0.5, "radius": 1, "metric": "gradient_norm"}
    [cell] = cells_of(name, name != "lemma20", algorithm=algorithm, steps=8, n=3, **options)
    assert is_driven(cell)
    assert is_driven(replace(cell, coupled=None, checkpoints=(1, 8)))


@every_instance
@every_path
def test_trajectories_metrics_and_pairs_match_the_reference(name, params, algorithm, parts):
    cell = cell_of(name, algorithm, parts, 0.3, 12, 3, 7, **params)
    cell = replace(cell, metrics=(GRADIENT_NORM, DISTANCE))
    cells = [replace(cell, checkpoints=(1, 5, 12))]
    if params.get("witness") != "law":  # it draws no real samples to replace
        sampling = replace(cell.algorithm, sampling="replacement")  # so that conditional pairs run
        cells.append(replace(cell, algorithm=sampling, coupled=parse_expression("4")))
    for each in cells:
        found, expected = outcomes(each), outcomes(each, "reference")
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-13)


@every_path
def test_a_trajectory_ends_where_they_do(algorithm, parts):
    cell = cell_of("lemma19", algorithm, parts, 0.1, 40, 7, 5)
    along, final = measures(replace(cell, checkpoints=(9, 40))), measures(cell)
    for name in ("excess_risk", "gap"):
        np.testing.assert_allclose(along[name][:, -1], final[name], rtol=1e-10)


def test_the_parts_of_a_sum_share_its_picks_and_its_formulas():
    options = {"sampling": "reshuffle", "batch": "n/2", "schedule": "1 - t/(2*T)", "trials": 5}
    cells = cells_of("lemma19+rare", algorithm="sgd", eta=0.5, steps=21, n=6, **options)
    assert [is_driven(cell) for cell in cells] == [True, True]
    for cell in cells:
        assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@every_layout
@every_path
@pytest.mark.parametrize("n", [7, 523])
def test_they_match_past_one_buffer_and_one_set_of_epochs(name, params, algorithm, parts, n):
    eta = 2e-5 if parts == NESTEROV else 0.02  # or it would overshoot hinge's samples, to risk 0
    cell = cell_of(name, algorithm, parts, eta, 1100, n, 5, **params)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


@every_layout
@pytest.mark.parametrize("sampling", ["replacement", "reshuffle", "one_pass"])
def test_a_batch_may_be_large(name, params, sampling):
    parts = {"batch": "600", "sampling": sampling, **HEAVY_BALL}
    cell = cell_of(name, "sgd", parts, 0.9, 3, 1500, 5, **params)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


def test_gd_holds_as_many_classes_as_a_sample_can_give():
    cell = cell_of("lemma19", "gd", SCHEDULED, 0.9, 40, 2000, 19, d=60)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_coordinates_that_share_a_hash_stay_apart(algorithm):
    cell = cell_of("lemma19", algorithm, SCHEDULED, 0.9, 200, 64, 19, d=1000)
    assert_same_trials(outcomes(cell), on_the_general_kernel(cell))


def test_memory_does_not_grow_with_lemma19_s_dimension():
    for parts in (SCHEDULED, {"batch": "2", **HEAVY_BALL}):
        assert peak_memory(cell_of("lemma19", "sgd", parts, 0.5, 64, 8, 4, d=2**30)) < 200_000


def test_a_suffix_average_keeps_its_digits_far_below_the_start():
    parts = {"sampling": "reshuffle", "iterate": "suffix"}
    cell = cell_of("lemma19", "sgd", parts, 0.5, 600, 40, 3, d=2)
    expected = outcomes(cell, "reference")[:, 0]
    assert 0 < expected.min() <= expected.max() < 1e-50
    np.testing.assert_allclose(outcomes(cell)[:, 0], expected, rtol=1e-9)


@every_layout
@every_path
def test_threads_and_other_trials_change_no_bit(name, params, algorithm, parts, monkeypatch):
    cell = cell_of(name, algorithm, parts, 0.01, 1407, 11, 37, **params)
    whole = outcomes(cell, threads=1)
    assert np.array_equal(outcomes(cell, threads=2), whole)
    assert np.array_equal(outcomes(replace(cell, first=3, trials=9)), whole[3:9])
    monkeypatch.setattr(driver_cost, "SAMPLES_PER_TABLE", 703)  # a last table then has one step
    assert_same_trials(outcomes(cell), whole)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_one_trial_s_copies_are_shared_among_threads_in_bounded_memory(algorithm):
    cell = cell_of("lemma14", algorithm, SCHEDULED, 0.5, 50, 8, 1, start="spread", copies=100_001)
    assert len(list(cpu.BACKEND.tasks(cell, 2))) > 2
    shared = outcomes(cell, threads=2)
    assert np.array_equal(outcomes(cell, threads=1), shared)
    assert_same_trials(shared, from_whole_outputs(cell))
    assert peak_memory(cell) < 2**24


@every_layout
@every_path
def test_the_memory_estimate_covers_the_state(name, params, algorithm, parts):
    for steps, n in ((40, 20_000), (20_000, 8)):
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
    np.testing.assert_allclose(found[:, 0], expected[:, 0], rtol=1e-8, atol=1e-28)


@pytest.mark.parametrize("sampling", ["reshuffle", "shuffle_once"])
@pytest.mark.parametrize(("n", "batch"), [(1, 1), (6, 4), (96, 1), (97, 97), (260, 7)])
def test_the_picks_are_the_stream_s_epochs_in_turn(sampling, n, batch):
    key, epochs = np.uint64(7), 70
    steps, found = range(epochs * -(-n // batch)), []
    scheme = Sampling(SCHEMES[sampling], n, batch, len(steps))
    picker = Picker(scheme, np.array([key]))
    for first in steps[::37]:
        batches = scheme.batches(steps[first : first + 37])
        found += picker.picks(batches)[0, : batches.sizes.sum()].tolist()
    numbers = range(epochs) if sampling == "reshuffle" else [0] * epochs
    assert found == [index for epoch in numbers for index in Stream(key).epoch_order(n, epoch)]


LOADED = """
from scolab.constructions.driver import cpu, method
from support import cells_of, outcomes
for name in ("lemma19", "rare"):
    [cell] = cells_of(name, algorithm="gd", schedule="1/t", eta=0.5, steps=4, n=4, trials=2)
    outcomes(cell)
    kernel = cpu.kernel_of(cell.problem.shortcuts.sparse_form, method.Method(True, *[False] * 4))
    print(len(kernel._dispatcher.stats.cache_hits))
"""


def test_another_process_finds_its_kernels_in_the_cache():
    for name in ("lemma19", "rare"):
        outcomes(cell_of(name, "gd", SCHEDULED, 0.5, 4, 4, 2))
    ran = run_python("-c", LOADED, cwd=ROOT / "tests")
    assert ran.stdout.split() == ["1", "1"], ran.stderr
