"""Sweeps on a real Dask cluster, on this machine's loopback."""

import itertools
import os
import socket
import sys
import threading

import numba
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from support import ROOT, least_squares, run_python

import scolab as lab
from scolab.runners.cli import main
from scolab.runners.commands.new import TEMPLATE
from scolab.runners.engine import cluster, store

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]


@pytest.fixture(scope="module")
def client():
    with cluster.connected(None, None, 2) as connected:
        yield connected._client


def assert_as_local(client, construction, run=lab.sweep, **job):
    local = run(construction, **job).results
    pd.testing.assert_frame_equal(
        run(construction, client=client, **job).results, local, check_exact=True
    )


def test_it_listens_only_on_loopback_with_one_thread_a_worker(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    hosts = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}
    assert list(client.nthreads().values()) == [1, 1]


def test_built_in_constructions_give_the_local_bits(client):
    assert_as_local(
        client, "lemma14+lemma12+lemma20", n=[4, 8], steps=64, trials=300, precision=0.03
    )
    assert_as_local(client, "radial", lab.stability, eta=0.1, n=[4, 8], steps=64, trials=30)
    assert_as_local(client, "leak", backend="spectral", trials=30)


def test_algorithms_and_metrics_give_the_local_bits(client, tmp_path):
    for kind in ("algorithm", "metric"):
        assert main(["new", str(tmp_path / f"own_{kind}.py"), "--kind", kind]) == 0
    algorithms = ["gd", "sgld", "erm", tmp_path / "own_algorithm.py"]
    metrics = [tmp_path / "own_metric.py", lab.Metric(score=lambda trial: trial.w[0])]
    job = {"n": 4, "steps": 16, "trials": 40, "quantile": 0.5}
    assert_as_local(client, "lemma19", algorithm=algorithms, metric=metrics, **job)


def test_trajectories_give_the_local_bits(client):
    job = {"n": 8, "steps": 64, "trials": 40, "momentum": [0, 0.5]}
    local, remote = (
        lab.trajectory("theorem8", **job, client=each).table for each in (None, client)
    )
    pd.testing.assert_frame_equal(remote, local, check_exact=True)


@pytest.mark.parametrize(
    ("line", "table"),
    [
        ("verify witness anti-concentration", "verdicts.csv"),
        ("schedules --construction radial --n 40 -T 16 --eta 0.1,1", "schedules.csv"),
    ],
)
def test_the_other_commands_give_the_local_bits(client, scolab, tmp_path, line, table):
    assert scolab(f"{line} --out local").status == 0
    assert scolab(f"{line} --out remote --scheduler {client.scheduler.address}").status == 0
    assert (tmp_path / "remote" / table).read_bytes() == (tmp_path / "local" / table).read_bytes()


def test_users_constructions_and_data_need_no_shared_files(client, tmp_path, monkeypatch):
    """The workers' folder is another, so they could find none of these names."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helper.py").write_text("def one():\n    return 1.0\n")
    edited = (
        "\nimport dataclasses, helper\nplain = construction\nconstruction = "
        "dataclasses.replace(plain, start=lambda data, p: plain.start(data, p) + helper.one())\n"
    )
    (tmp_path / "my.py").write_text(TEMPLATE.read_text("utf-8") + edited, "utf-8")
    (tmp_path / "my.csv").write_text("".join(f"{k},{k % 3},{k % 2}\n" for k in range(20)))
    job = {"n": 8, "steps": 16, "trials": 10}
    assert_as_local(client, "my.py", **job)
    assert_as_local(client, "network", params={"data": "my.csv"}, **job)
    assert_as_local(client, least_squares(), **job)
    assert not any(client.run(lambda: "support" in sys.modules).values())


def test_a_worker_may_die_in_mid_sweep_and_few_tasks_are_in_flight(client, monkeypatch):
    job = {"n": "16:256:5", "steps": 2**16, "trials": 8000, "algorithm": "sgd"}
    victim, add, in_flight = next(iter(client.run(os.getpid).values())), store.Store.add, []

    def adding(*args):
        in_flight.append(sum(state.status != "finished" for state in client.futures.values()))
        if len(in_flight) == 5:
            psutil.Process(victim).kill()
        add(*args)

    local = lab.sweep("lemma19", **job).results
    monkeypatch.setattr(store.Store, "add", adding)
    pd.testing.assert_frame_equal(
        lab.sweep("lemma19", client=client, **job).results, local, check_exact=True
    )
    assert len(in_flight) > 20
    assert max(in_flight) <= 2 * cluster.IN_FLIGHT_PER_THREAD
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_a_task_keeps_to_one_thread(client):
    def start(data, p):
        import threadpoolctl

        libraries = max(each["num_threads"] for each in threadpoolctl.threadpool_info())
        pool = threading.current_thread().name.rpartition("_")[2]
        return [libraries + (pool not in ("0", "MainThread")), 0, 0, 0, 0, 0]

    changed = least_squares(start=start, risk=lambda w, p: w[0], minimiser=None, minimum_risk=0)
    rows = lab.sweep(changed, n=4, steps=1, trials=200, client=client).results
    assert list(rows["excess_risk"]) == [1, 1]


def test_a_fault_on_a_worker_is_one_message(client):
    here = os.getpid()
    faulty = least_squares(start=lambda data, p: [1 / (os.getpid() == here)] * 6)
    with pytest.raises(lab.InputError, match=r"start failed .* ZeroDivisionError"):
        lab.sweep(faulty, n=4, steps=4, trials=4, client=client)


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_worker_of_another_version_is_named(client, monkeypatch, joins_late):
    ours = cluster.versions()
    monkeypatch.setattr(cluster, "versions", lambda: ours | {"scolab": "9.9"})
    if joins_late:
        monkeypatch.setattr(client, "run", lambda *args, **options: {})
    with pytest.raises(lab.InputError, match=r"has scolab 0\.1.*, and this machine 9\.9"):
        lab.sweep("lemma19", n=4, steps=4, client=client)


def test_the_command_line(client, sweep, tmp_path):
    job = "lemma19 --n 4,8 -T 16"
    expected = (sweep(job).folder / "results.csv").read_bytes()
    for number, where in enumerate([["--scheduler", client.scheduler.address], ["--workers", 2]]):
        command = ROOT / "runners/sweep.py", "--construction", *job.split(), *where, "--out", number
        ran = run_python(*command, cwd=tmp_path)
        assert (ran.returncode, ran.stderr.count("\n")) == (0, 1), ran.stderr
        assert (tmp_path / f"{number}/results.csv").read_bytes() == expected


def test_a_scheduler_that_does_not_answer(scolab, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:  # bound, so that the port is nobody else's, and not listening
        ours.bind(("127.0.0.1", 0))
        ran = scolab(
            f"sweep --construction rare -T 4 --scheduler 127.0.0.1:{ours.getsockname()[1]}"
        )
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "cannot reach a Dask scheduler" in ran.err


def test_an_adaptive_cluster_grows_from_no_workers(monkeypatch):
    monkeypatch.setattr(cluster, "_TASK_WORK", 1)  # for as many tasks as a longer job has
    job = {"n": "16:256:5", "steps": 2**16, "trials": 8000, "algorithm": "sgd"}
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 0, "threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(**where, **workers) as local, Client(local, set_as_default=False) as client:
        local.adapt(minimum=0, maximum=2, wait_count=10**6)  # so that it never shrinks again
        queued = []
        monkeypatch.setattr(
            store.Store, "commit_if_due", lambda self: queued.append(len(client.futures))
        )
        assert_as_local(client, "lemma19", **job)
        # One slow task, as when it compiles, could make even a short queue ask for a worker.
        assert max(queued) > 20
        client.wait_for_workers(2, timeout=120)
        assert len(client.nthreads()) == 2


def test_workers_follow_edits_to_helpers_however_they_are_imported(client, tmp_path):
    files = {
        "my.py": TEMPLATE.read_text("utf-8")
        .replace("lambda data, p: np.zeros(p.d)", "start")
        .replace(
            "import scolab",
            "import scolab, lib.near\ndef start(data, p):\n    from lib import far\n"
            "    return np.full(p.d, far.f() + lib.near.g())",
        ),
        "lib/near.py": "import lib, numba\n@numba.njit(cache=True)\ndef g(): return VALUE",
        "lib/far.py": "import numba\nfrom .near import g\n@numba.njit(cache=True)\n"
        "def f(): return g() * VALUE",
    }
    (tmp_path / "lib").mkdir()
    for value in ("1.0", "2.0"):
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace("VALUE", value), "utf-8")
        assert_as_local(client, tmp_path / "my.py", n=4, steps=4, trials=8)


def test_ctrl_c_stops_a_long_task_on_its_worker(client, monkeypatch):
    def interrupt(self):
        if any(client.processing().values()) and next(calls) > 8:
            raise KeyboardInterrupt

    calls = itertools.count()
    monkeypatch.setattr(store.Store, "commit_if_due", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lab.sweep("lemma19", n=16, steps=2**38, trials=1, algorithm="sgd", client=client)
    # Each worker has one thread, so it answers only once its task has stopped.
    for address in client.nthreads():
        assert client.submit(abs, -1, workers=[address], pure=False).result(timeout=120) == 1


def test_workers_follow_the_variable_behind_a_compiled_helper(client):
    scale = np.ones(1)
    compiled = numba.njit(lambda: scale[0])
    construction = least_squares(start=lambda data, p: np.full(6, compiled()))
    for value in (1.0, 2.0):
        scale[0] = value
        assert_as_local(client, construction, n=4, steps=4, trials=8)
