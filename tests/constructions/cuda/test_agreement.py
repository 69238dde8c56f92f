"""The CUDA kernels against the CPU's. These run on a card, and in the simulator."""

import json
from concurrent.futures import CancelledError
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from support import INSTANCES, assert_same_trials, label, make_cell, outcomes

from scolab.constructions.core.streams import DATA, Stream, trial_key
from scolab.constructions.cpu import witness_search as on_cpu
from scolab.constructions.cuda import CONSTRUCTIONS
from scolab.constructions.cuda.card import Card, simulated
from scolab.runners.backends import BACKENDS
from scolab.runners.backends import cuda as cuda_backend
from scolab.runners.lab import Lab
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

pytestmark = pytest.mark.gpu
both_algorithms = pytest.mark.parametrize("algorithm", ["gd", "sgd"])
needs_a_card = pytest.mark.skipif(simulated(), reason="too large for the simulator")


@pytest.fixture
def kernels():
    """The modules, imported only where CUDA can run."""
    from scolab.constructions import cuda

    for name in CONSTRUCTIONS:
        import_module(f"{cuda.__name__}.{name}.kernels")
    return cuda


def assert_agrees(cell):
    on_device = outcomes(cell, "cuda")
    assert_same_trials(on_device, outcomes(cell))
    return on_device


def test_the_pieces_of_a_sum_share_their_picks():
    options = {
        "construction": "lemma14+lemma19",
        "algorithm": "sgd",
        "n": 3,
        "steps": 9,
        "trials": 3,
    }
    [cell] = make_plan(request_from(options | {"params": {"start": "spread", "copies": 2}})).cells
    for piece in cell.pieces:
        assert_agrees(piece)


@both_algorithms
@pytest.mark.parametrize("iterate", ["average", "last"])
@pytest.mark.parametrize(
    ("name", "params"), [each for each in INSTANCES if each[0] in CONSTRUCTIONS], ids=label
)
def test_every_instance(name, params, algorithm, iterate):
    trials = 2 if name == "lemma19" else 7  # 7 trials of 19 copies overflow a block by 5
    assert_agrees(make_cell(name, algorithm, 0.3, 11, 5, trials, iterate, **params))


@both_algorithms
@pytest.mark.parametrize(
    ("name", "n", "steps", "trials", "params"),
    [
        ("lemma14", 1, 2, 131, {}),
        ("lemma14", 37, 50, 5, {}),
        ("lemma14", 35, 9, 2, {"start": "spread", "copies": 3}),
        ("leak", 9, 30, 131, {"d": 5}),
        ("lattice", 2, 5, 131, {"m": 3, "levels": 1}),
        ("lattice", 4, 13, 35, {"m": 5, "levels": 2}),
        ("lattice", 5, 13, 3, {"m": 2**52, "levels": 5}),
        ("lattice", 7, 19, 5, {"m": 8, "levels": 5}),
        ("lattice", 11, 14, 2, {"m": 30, "levels": 4}),
        ("lattice", 37, 9, 3, {"m": 50, "levels": 2}),
        ("lemma19", 133, 135, 2, {"d": 300}),
        ("lemma19", 2101, 131, 1, {"d": 2**30}),
    ],
    ids=label,
)
def test_sizes_that_divide_no_block_or_group(name, n, steps, trials, params, algorithm):
    assert_agrees(make_cell(name, algorithm, 0.7, steps, n, trials, **params))


def test_a_sum_of_three_levels():
    assert_agrees(make_cell("lemma14", "sgd", 0.7, 5, 2, start="spread", copies=1031))


def test_the_main_job_s_longest_horizon():
    assert_agrees(make_cell("lemma14", "gd", 1.0, 2**16, 16, 9))


def test_a_class_too_rare_for_the_registers(kernels, monkeypatch):
    cell = make_cell("lemma14", "gd", 0.5, 9, 12, start="spread", copies=1)
    data = np.array([0] * 9 + [1, 1, 2])[:, None]
    counts = kernels.device.upload(np.bincount(data[:, 0], minlength=12).astype(np.int32)[:, None])
    drawn = kernels.draws.Sample(None, counts)
    monkeypatch.setattr(kernels.lemma14.gd, "draw_sample", lambda *args: drawn)
    monkeypatch.setattr(type(cell.problem), "draw_training_set", lambda *args: data)
    assert_same_trials(outcomes(cell, "cuda"), outcomes(cell, "reference"))


@pytest.mark.parametrize("dimension", [7, 15, 2**30])
def test_the_samples_are_the_cpu_s_exactly(kernels, dimension):
    key, trials, copies = np.uint64(99), np.array([4, 2**33]), range(3, 6)
    drawn = kernels.draws.draw_sample(key, kernels.device.upload(trials), copies, 7, dimension)
    names, counts = map(kernels.device.download, drawn)
    streams = [Stream(trial_key(key, np.uint64(trial), DATA)) for trial in trials]
    data = np.hstack([stream.indices(dimension, 7, 6)[:, 3:] for stream in streams])
    for lane, column in enumerate(data.T.tolist()):
        expected = [column.index(coordinate) for coordinate in column]
        assert names[:, lane].tolist() == expected
        assert counts[:, lane].tolist() == np.bincount(expected, minlength=7).tolist()


def test_lemma19_s_two_sgd_kernels_give_the_same_bits(kernels, monkeypatch):
    cell = make_cell("lemma19", "sgd", 0.1, 141, 29, 2)
    by_window = assert_agrees(cell)
    monkeypatch.setattr(kernels.lemma19.kernels, "_MANY_TRIALS", 0)
    monkeypatch.setattr(kernels.device, "_STEPS_PER_LAUNCH", 47)
    assert np.array_equal(outcomes(cell, "cuda"), by_window)
    assert_agrees(make_cell("lemma19", "sgd", 0.1, 6, 3, 131))


@pytest.mark.parametrize("iterate", ["average", "last"])
def test_lattice_s_two_sgd_kernels_agree(kernels, iterate, monkeypatch):
    cell = make_cell("lattice", "sgd", 0.7, 17, 7, 3, iterate, m=8, levels=5)
    by_team = assert_agrees(cell)
    monkeypatch.setattr(kernels.lattice.sgd, "MANY_PAIRS", 1)
    assert_same_trials(outcomes(cell, "cuda"), by_team)


def test_lattice_with_more_groups_than_a_block_has_threads():
    assert_agrees(make_cell("lattice", "gd", 0.9, 21, 40, 2, m=40, levels=9))


@pytest.mark.parametrize(("algorithm", "many_pairs"), [("gd", 1), ("sgd", 1), ("sgd", 2**15)])
def test_lattice_can_be_cancelled(kernels, algorithm, many_pairs, monkeypatch):
    monkeypatch.setattr(kernels.device, "_STEPS_PER_LAUNCH", 5)
    monkeypatch.setattr(kernels.lattice.sgd, "MANY_PAIRS", many_pairs)
    [task] = BACKENDS["cuda"].tasks(make_cell("lattice", algorithm, 0.5, 10**9, 4), 1)

    def pause(done):
        if done:
            raise CancelledError

    with pytest.raises(CancelledError):
        task.run(pause)


@pytest.mark.parametrize(("n", "levels"), [(2, 1), (41, 1), (13, 2), (6, 6), (9, 4)])
def test_lattice_allocates_no_more_than_it_declares(kernels, n, levels, monkeypatch):
    cell, allocated = make_cell("lattice", "sgd", 0.5, 2, n, levels=levels), []

    def counted(allocate):
        def allocating(*args, **keywords):
            array = allocate(*args, **keywords)
            allocated.append(array.size * array.dtype.itemsize)
            return array

        return allocating

    for name in ("empty", "upload"):
        monkeypatch.setattr(kernels.device, name, counted(getattr(kernels.device, name)))
    monkeypatch.setattr(kernels.lattice.sgd, "MANY_PAIRS", 1)
    outcomes(cell, "cuda")
    assert 0 < sum(allocated) <= kernels.lattice.footprint(cell.point, "sgd").least_bytes


@both_algorithms
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lemma14", {"start": "spread", "copies": 70}),
        ("lemma14", {}),
        ("lemma19", {}),
        ("leak", {"d": 5}),
        ("lattice", {"m": 3, "levels": 2}),
    ],
    ids=label,
)
def test_little_memory_and_short_launches_change_no_bit(
    kernels, name, params, algorithm, monkeypatch
):
    cell = make_cell(name, algorithm, 0.5, 10, 3, 3, **params)
    whole = assert_agrees(cell)
    least = getattr(kernels, name).footprint(cell.point, algorithm).least_bytes
    monkeypatch.setattr(kernels.device, "free_bytes", lambda: 1.2 * least)
    monkeypatch.setattr(kernels.device, "_STEPS_PER_LAUNCH", 3)
    assert np.array_equal(outcomes(cell, "cuda"), whole)


@both_algorithms
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lemma14", {"start": "spread", "copies": 2}),
        ("lemma14", {"witness": "search"}),
        ("lemma19", {}),
        ("leak", {"d": 5}),
        ("lattice", {"m": 3, "levels": 2}),
    ],
    ids=label,
)
def test_the_stored_trials_do_not_depend_on_the_card(kernels, name, params, algorithm, monkeypatch):
    cell, tiny = make_cell(name, algorithm, 0.5, 5, 3, 5, **params), Card(4, 2**20)
    whole = assert_agrees(cell)
    monkeypatch.setattr(cuda_backend, "_card", tiny)
    monkeypatch.setattr(kernels.device, "card", lambda: tiny)
    monkeypatch.setattr(Card, "launch_updates", 256 if name == "lattice" else 8)
    backend = replace(BACKENDS["cuda"], batch_work=1)
    with Lab.opened() as lab:
        lab.measure([replace(cell, trials=1)], backend)  # as a first round of --precision does
        [stored] = lab.measure([cell], backend)
        assert len(list(lab.store.batches(stored.name))) > 1
        assert np.array_equal(stored.values("excess_risk"), whole[:, 0])


def test_leak_s_classes_are_drawn_alike_in_every_call_on_the_host():
    assert_agrees(make_cell("leak", "gd", 0.7, 3, 4, 515, d=9))


def test_a_run_reports_between_launches_and_can_be_cancelled(kernels, monkeypatch):
    monkeypatch.setattr(kernels.device, "_STEPS_PER_LAUNCH", 5)
    cell = make_cell("lemma14", "sgd", 0.5, 10**9, 3, start="spread", copies=2)
    [task] = BACKENDS["cuda"].tasks(cell, 1)
    reports = []

    def pause(done):
        reports.append(done)
        if len(reports) == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        task.run(pause)
    assert reports == pytest.approx([5e-9, 10e-9, 15e-9])


def search_both_ways(kernels, n, trials, copies):
    cell = make_cell("lemma14", "gd", 0.5, 1, n, witness="search")
    numbers, pause = np.arange(trials), lambda done: None
    job = kernels.device.Job(cell.point, "gd", False, cell.data_key, cell.picks_key, numbers, pause)
    expected = on_cpu.first_witness(cell.point, cell.data_key, numbers, pause, copies)
    assert kernels.lemma14.witness_search.first_witness(job, copies).tolist() == expected.tolist()
    return expected


@pytest.mark.parametrize(("n", "first"), [(1, 0), (5, 0), (6, 0), (6, 2**32 - 40), (6, 2**40)])
def test_the_search_finds_the_cpu_s_witness_past_copy_two_to_the_32(kernels, n, first, monkeypatch):
    monkeypatch.setattr(Card, "launch_updates", 700)
    found = search_both_ways(kernels, n, 21, range(first, first + 131))
    assert found.max() >= first + (40 if n == 6 else 0)


def test_a_sweep_records_its_back_end_device_and_method(sweep):
    ran = sweep("lemma15 --backend cuda --n 3 -T 5 --trials 4 --set witness=search,law")
    device = json.loads((ran.folder / "run.json").read_text())["device"]
    assert ("simulator" in device) == simulated()
    assert f"Running on {device}" in ran.err
    assert list(ran.results["backend"]) == ["cuda", "cuda"]
    assert {json.loads(params)["witness"] for params in ran.results["params"]} == {"search", "law"}


def test_a_card_too_small_is_refused_before_any_work(kernels, scolab, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels.device, "free_bytes", lambda: 2**20)
    ran = scolab("sweep --construction lemma19 --backend cuda --n 4,1e6")
    assert (ran.status, "GiB free" in ran.err) == (2, True)
    assert not list(tmp_path.iterdir())


@needs_a_card
@both_algorithms
@pytest.mark.parametrize(
    ("name", "n", "steps", "trials", "params"),
    [
        ("lemma14", 64, 1000, 1, {"start": "spread", "copies": 1_000_003}),
        ("lemma14", 16, 500, 1_000_003, {"start": "spread", "copies": 1}),
        ("lemma14", 1000, 100_001, 1001, {}),
        ("lattice", 6, 101, 100_003, {"levels": 3}),
        ("lattice", 16, 2049, 101, {"levels": 8}),
        ("lattice", 24, 301, 3, {"levels": 12}),
        ("lattice", 1001, 10_001, 11, {"levels": 2}),
        ("lemma19", 1000, 100_001, 1001, {}),
        ("lemma19", 10, 100, 1_000_003, {}),
        ("lemma19", 1_000_003, 3_000_001, 2, {"d": 10**8}),
    ],
    ids=label,
)
def test_at_full_size(name, n, steps, trials, params, algorithm):
    cell = make_cell(name, algorithm, 0.5, steps, n, trials, **params)
    assert np.array_equal(assert_agrees(cell), outcomes(cell, "cuda"))


@needs_a_card
def test_a_search_of_more_than_two_to_the_32_copies(kernels):
    search_both_ways(kernels, 27, 1, range(2**32 + 2**30))
