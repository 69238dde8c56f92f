"""The batches and launches on described cards. No kernel runs, so the sizes can be real ones."""

import inspect
from concurrent.futures import CancelledError
from types import SimpleNamespace

import numpy as np
import pytest
from support import label, make_cell

from scolab.constructions.cuda.card import Card
from scolab.runners.backends import cuda as backend
from scolab.runners.engine.batches import cut, trial_work
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

H100 = Card(threads=132 * 2048, free_bytes=80e9)
SMALL = Card(threads=14 * 1024, free_bytes=3e9)
both_cards = pytest.mark.parametrize("card", [H100, SMALL], ids=["H100", "small"])


@pytest.fixture
def sizes(monkeypatch):
    """Return the trials in each batch of a cell, on a described card."""

    def on(card, cell, gaps=None, workers=1):
        monkeypatch.setattr(backend, "_card", card)
        gaps, work = gaps or [cell.numbers], trial_work(cell, backend.BACKEND)
        batches = list(cut([cell], [gaps], [work], backend.BACKEND, workers))
        assert sum(len(batch.trials) for batch in batches) == sum(map(len, gaps))
        return [len(batch.trials) for batch in batches]

    return on


def planned(**options):
    return make_plan(request_from(options)).cells


def leak(d, steps=2**20):
    return make_cell("leak", "sgd", 1.0, steps, 12, 10**6, d=d)


@both_cards
def test_each_cell_of_the_main_job_is_one_batch(sizes, card):
    for cell in planned(construction="lemma14", regime="large_horizon"):
        assert sizes(card, cell) == [cell.trials]


@both_cards
def test_the_main_job_fills_the_card_if_it_has_the_trials(sizes, card):
    for cell in planned(construction="lemma14", regime="large_horizon", trials=10**6):
        copies = 16 if cell.point.start == "spread" else 1
        assert sizes(card, cell)[0] * copies >= card.threads


@both_cards
@pytest.mark.parametrize("steps", [2**20, 2**24])
@pytest.mark.parametrize("d", [64, 2048])
def test_leak_s_sgd_fills_the_card_at_any_horizon(sizes, card, d, steps):
    assert sizes(card, leak(d, steps))[0] == card.threads


@both_cards
def test_a_batch_that_cannot_fill_the_threads_takes_nearly_half_the_memory(sizes, card):
    trial_bytes = 2**16 * (12 + 24)
    assert 0.4 < sizes(card, leak(2**16))[0] * trial_bytes / card.free_bytes < 0.5


@both_cards
@pytest.mark.parametrize(
    ("name", "n", "params"),
    [
        ("lemma14", 64, {"start": "spread", "copies": 10**6}),
        ("lemma14", 25, {"witness": "search"}),
        ("lattice", 24, {"levels": 12}),
    ],
    ids=label,
)
def test_a_kill_loses_few_trials_where_few_fill_the_card(sizes, card, name, n, params):
    assert max(sizes(card, make_cell(name, "sgd", 0.5, 2**14, n, 1000, **params))) <= 20


def test_the_lanes_that_the_architecture_page_gives(sizes):
    spread = make_cell("lemma14", "sgd", 1.0, 2**16, 16, 10**6, start="spread", copies=16)
    assert [16 * sizes(card, spread)[0] for card in (H100, SMALL)] == [270_336, 516_096]
    assert [sizes(card, leak(4096))[0] for card in (H100, SMALL)] == [219_503, 8_213]


def test_a_sum_s_batch_is_that_of_its_widest_part(sizes):
    params = {"start": "spread", "copies": 2048}
    options = {"algorithm": "sgd", "n": 8, "steps": 2**20, "trials": 300, "params": params}
    [cell] = planned(construction="lemma14+lemma19", **options)
    assert sizes(H100, cell) == [132, 132, 36]


def test_trials_that_are_added_run_as_wide_as_the_first(sizes):
    assert sizes(H100, leak(4096), [range(1000, 16_000)]) == [15_000]
    assert sizes(SMALL, leak(64), [range(1000, 16_000)]) == [SMALL.threads, 664]


def test_a_lone_cell_is_shared_among_a_cluster_s_cards(sizes):
    assert sizes(H100, leak(2048), workers=4) == [250_000] * 4


def test_the_host_s_memory_bounds_a_batch_of_large_patterns(sizes):
    cell = make_cell("lattice", "gd", 1.0, 2**24, 400, 10**5, m=400, levels=12)
    assert 2**28 < sizes(H100, cell)[0] * backend._footprint(cell).lane_bytes <= 2**29


@pytest.fixture
def described(monkeypatch):
    """Put a described card in place of the device, and record what the host asks of it."""
    from scolab.constructions.cuda import device

    def install(card):
        seen = SimpleNamespace(launches=[], bytes=0)

        def upload(values):
            seen.bytes += values.nbytes
            return values

        def launch(kernel, threads, *args):
            function = kernel.py_func
            name = f"{function.__module__.partition('.cuda.')[2]}.{function.__name__}"
            named = dict(zip(inspect.signature(function).parameters, args, strict=True))
            seen.launches.append((name, SimpleNamespace(threads=threads, **named)))

        def empty(*shape, dtype=np.float64, order="C"):
            return upload(np.broadcast_to(np.ones(1, dtype), shape))  # this takes no memory

        for name, stand_in in [("empty", empty), ("upload", upload), ("launch", launch)]:
            monkeypatch.setattr(device, name, stand_in)
        monkeypatch.setattr(device, "download", np.asarray)
        monkeypatch.setattr(device, "write", lambda array, first, values: None)
        monkeypatch.setattr(device, "free_bytes", lambda: card.free_bytes)
        monkeypatch.setattr(device, "card", lambda: card)
        monkeypatch.setattr(backend, "_card", None)
        return seen

    return install


# The updates in a launch of each kernel whose threads loop over steps, pairs or copies.
UPDATES = {
    "driver._step": lambda a: a.state[..., 0, 0, :].size * (a.t1 - a.t0),
    "lemma14._scan": lambda a: len(a.trials) * (a.stop - a.start),
    "lattice.gd._descend": lambda a: (len(a.rates) + a.a.shape[1]) * a.count,
    "lattice.sgd._by_team": lambda a: len(a.w) * a.pairs * (a.t1 - a.t0),
    "lattice.sgd._by_pair": lambda a: len(a.w) * a.pairs,
    "lattice.sgd._score": lambda a: a.threads * len(a.counts) * a.pairs / a.sums.shape[1],
}


@pytest.mark.gpu
@both_cards
@pytest.mark.parametrize(
    ("name", "kernel", "algorithm", "n", "steps", "params"),
    [
        ("lemma14", "driver._step", "sgd", 64, 2**13, {"start": "spread"}),
        ("lemma14", "driver._step", "gd", 16, 2**13, {"start": "spread"}),
        ("lemma14", "lemma14._scan", "sgd", 16, 2**12, {"witness": "search"}),
        ("leak", "driver._step", "sgd", 4, 512, {"d": 32}),
        ("lattice", "lattice.gd._descend", "gd", 400, 2**12, {"m": 400, "levels": 6}),
        ("lattice", "lattice.sgd._by_team", "sgd", 16, 2**10, {"levels": 8}),
        ("lattice", "lattice.sgd._by_pair", "sgd", 20, 8, {"levels": 10}),
        ("lattice", "lattice.sgd._score", "sgd", 2000, 8, {"levels": 2}),
    ],
    ids=label,
)
def test_a_full_batch_fits_and_its_launches_are_short(
    described, card, name, kernel, algorithm, n, steps, params
):
    def cell(trials):
        return make_cell(name, algorithm, 0.5, steps, n, trials, **params)

    seen, paused_after = described(card), set()
    backend.BACKEND.prepare([cell(1)])
    assert backend._card == card
    [task] = backend.BACKEND.tasks(cell(backend.BACKEND.lanes(cell(1))), 1)
    task.run(lambda done: paused_after.add(len(seen.launches) - 1))
    assert kernel in dict(seen.launches)
    assert seen.bytes < 0.55 * card.free_bytes
    for index, (launched, arguments) in enumerate(seen.launches):
        if launched in UPDATES:
            assert UPDATES[launched](arguments) <= 2**12 * card.threads, launched
            assert index in paused_after, launched


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "params"), [("leak", {"d": 2**20}), ("lattice", {})], ids=label)
def test_the_host_s_share_of_a_wide_batch_can_be_cancelled(described, name, params):
    seen, pauses = described(H100), []
    [task] = backend.BACKEND.tasks(make_cell(name, "gd", 0.5, 16, 30, 10**5, **params), 1)

    def pause(done):
        pauses.append(done)
        if len(pauses) == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        task.run(pause)
    assert not seen.launches
