"""The CUDA kernels against the CPU's. These run on a card, and in the simulator."""

import json
from concurrent.futures import CancelledError
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from support import (
    INSTANCES,
    SPARSE_INSTANCES,
    assert_same_trials,
    cells_of,
    label,
    make_cell,
    outcomes,
    sparse_example,
    sparse_hinge,
    variant_cell,
)

import scolab
from scolab.constructions.cpu import witness_search as on_cpu
from scolab.constructions.cpu.batches import SCHEMES, Picker, Sampling
from scolab.constructions.cuda.card import Card, simulated
from scolab.runners.backends import BACKENDS, driver_cost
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

    for name in ("driver", "lemma14", "lattice.kernels"):
        import_module(f"{cuda.__name__}.{name}")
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
@pytest.mark.parametrize(("name", "params"), INSTANCES, ids=label)
def test_every_instance(name, params, algorithm, iterate):
    cell = make_cell(name, algorithm, 0.3, 11, 5, 7, iterate, **params)
    assert_same_trials(outcomes(cell, "cuda"), outcomes(cell, "reference"))


SCHEDULED = {"schedule": "1/sqrt(t)", "iterate": "suffix"}
EVERYTHING = {"batch": "2", "sampling": "reshuffle", "momentum": "0.6", "radius": "0.7"} | SCHEDULED
NESTEROV = {"momentum": "(t - 1)/(t + 2)", "momentum_kind": "nesterov", "radius": "0.7"}


@pytest.mark.parametrize(("algorithm", "parts"), [("sgd", EVERYTHING), ("gd", NESTEROV)], ids=label)
@pytest.mark.parametrize(("name", "params"), SPARSE_INSTANCES, ids=label)
def test_variants_match_the_reference(name, params, algorithm, parts):
    cell = variant_cell(name, algorithm, parts, 0.3, 33, 3, 3, **params)
    found, expected = outcomes(cell, "cuda"), outcomes(cell, "reference")
    assert_same_trials(found, expected)
    np.testing.assert_allclose(found[:, 2:], expected[:, 2:], rtol=1e-8, atol=1e-14)


@both_algorithms
@pytest.mark.parametrize("protocol", ["stability", "trajectory"])
def test_pairs_trajectories_and_metrics_match_the_reference(algorithm, protocol):
    options = {"algorithm": algorithm, "eta": 0.5, "steps": 9, "n": 4, "trials": 3}
    options |= {"params": {"start": "spread", "copies": 2}, "metric": "gradient_norm"}
    if protocol == "stability":
        [cell] = cells_of("lemma14", coupled=True, t0=4, **options)
    else:
        cell = replace(*cells_of("lemma14", momentum=0.5, **options), checkpoints=(1, 4, 9))
    expected = outcomes(cell, "reference")
    np.testing.assert_allclose(outcomes(cell, "cuda"), expected, rtol=1e-9, atol=1e-14)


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


def test_a_trial_s_copies_may_span_several_blocks(monkeypatch):
    monkeypatch.setattr(cuda_backend, "_BLOCK_BYTES", 2**14)
    cell = make_cell("lemma14", "sgd", 0.7, 5, 2, 2, start="spread", copies=103)
    assert cuda_backend._footprint(cell).least_lanes < 103
    assert_agrees(cell)


@needs_a_card
def test_the_main_job_s_longest_horizon():
    assert_agrees(make_cell("lemma14", "gd", 1.0, 2**16, 16, 9))


def test_a_run_of_several_tables(monkeypatch):
    monkeypatch.setattr(driver_cost, "SAMPLES_PER_TABLE", 14)
    assert_agrees(variant_cell("lemma19", "sgd", EVERYTHING, 0.3, 100, 7, 2))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("n", "batch"), [(2, 1), (7, 3), (101, 1)])
def test_the_sample_indices_are_the_cpu_s_exactly(kernels, scheme, n, batch):
    epochs = 1 if scheme == "one_pass" else 3
    steps, keys = range(epochs * -(-n // batch)), np.array([4, 2**63 + 5], dtype=np.uint64)
    sampling = Sampling(SCHEMES[scheme], n, batch, len(steps), t0=5)
    avoided = np.array([0, n - 1]) if scheme == "replacement" else None
    on_the_host = Picker(sampling, keys, avoided)
    on_the_card = kernels.picks.DevicePicker(sampling, keys, avoided, 5 * batch)
    for first in steps[::5]:
        batches = sampling.batches(steps[first : first + 5])
        found, expected = (
            kernels.device.download(on_the_card.picks(batches)),
            on_the_host.picks(batches),
        )
        assert np.array_equal(found[:, : batches.total], expected[:, : batches.total])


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


@pytest.mark.parametrize(
    ("name", "algorithm", "parts", "n", "params"),
    [
        *(
            ("lattice", "sgd", {}, n, {"levels": levels})
            for n, levels in [(2, 1), (41, 1), (13, 2), (6, 6), (9, 4)]
        ),
        *(
            (name, algorithm, parts, 400, params)
            for name, params in [
                ("lemma14", {"start": "spread", "copies": 3}),
                ("lemma19", {"d": 9999}),
                ("hinge", {}),
                ("regression", {"d": 30}),
                ("leak", {}),
            ]
            for algorithm, parts in [("sgd", EVERYTHING), ("gd", NESTEROV)]
        ),
    ],
    ids=label,
)
def test_no_more_is_allocated_than_is_declared(
    kernels, name, algorithm, parts, n, params, monkeypatch
):
    cell, allocated = variant_cell(name, algorithm, parts, 0.5, 2, n, 1, **params), []
    monkeypatch.setattr(type(cell), "watched", False)  # or so short a run would be repeated

    def counted(allocate):
        def allocating(*args, **keywords):
            array = allocate(*args, **keywords)
            allocated.append(array.size * array.dtype.itemsize)
            return array

        return allocating

    for call in ("empty", "upload"):
        monkeypatch.setattr(kernels.device, call, counted(getattr(kernels.device, call)))
    monkeypatch.setattr(kernels.lattice.sgd, "MANY_PAIRS", 1)
    outcomes(cell, "cuda")
    assert 0 < sum(allocated) <= cuda_backend._footprint(cell).least_bytes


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
    least = cuda_backend._footprint(cell).least_bytes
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


def test_a_run_reports_between_launches_and_can_be_cancelled(kernels, monkeypatch):
    monkeypatch.setattr(kernels.device, "_STEPS_PER_LAUNCH", 10)  # a step counts as two updates
    cell = make_cell("lemma14", "sgd", 0.5, 10**9, 3, start="spread", copies=2)
    [task] = BACKENDS["cuda"].tasks(cell, 1)
    reports = []

    def pause(done):
        reports.extend([done] if done else [])
        if len(reports) == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        task.run(pause)
    assert reports == pytest.approx([5e-9, 10e-9, 15e-9])


def search_both_ways(kernels, n, trials, copies):
    cell = make_cell("lemma14", "gd", 0.5, 1, n, witness="search")
    numbers, pause = np.arange(trials), lambda done: None
    arguments = cell.point, cell.data_key, numbers, pause, copies
    expected = on_cpu.first_witness(*arguments)
    assert kernels.lemma14.first_witness(*arguments).tolist() == expected.tolist()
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


@pytest.mark.parametrize("construction", [sparse_example, sparse_hinge])
@pytest.mark.parametrize("options", [{}, {"momentum": 0.5, "radius": 0.8}], ids=label)
def test_a_user_s_sparse_gradient(construction, options):
    job = {"eta": 0.3, "steps": 35, "n": 4, "trials": 3, **options}
    on_cuda, literal = (
        scolab.sweep(construction(), backend=name, **job).results for name in ("cuda", "reference")
    )
    np.testing.assert_allclose(
        on_cuda[["excess_risk", "gap"]], literal[["excess_risk", "gap"]], 1e-10
    )
