"""`scolab trajectory`."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support import least_squares

import scolab as lab

QUANTITIES = ["excess_risk", "training_risk", "gap", "distance", "training_excess"]
SOURCES = ["lemma12", "lemma14", "lemma19", "theorem8", least_squares(), least_squares(risk=None)]
JOB = {"eta": 0.4, "steps": 50, "n": 4, "trials": 7, "iterate": "average,last,suffix"}


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_it_matches_the_reference_and_ends_where_a_sweep_does(source):
    job = JOB | ({"test_samples": 20} if source is SOURCES[-1] else {})
    fast, slow = (
        lab.trajectory(source, **job, checkpoints=9, backend=name).table
        for name in ("cpu", "reference")
    )
    np.testing.assert_allclose(fast[QUANTITIES], slow[QUANTITIES], rtol=1e-9, atol=1e-14)
    swept = lab.sweep(source, **job).results
    columns = ["excess_risk", "gap"]
    np.testing.assert_allclose(
        fast.query("step == 50")[columns], swept[columns], rtol=1e-9, atol=1e-14
    )


def test_every_step_of_a_deterministic_run_has_its_closed_form():
    table = lab.trajectory("lemma20", steps=1000, algorithm="gd", iterate="last").table
    steep, flat = 0.5 ** table["step"], 0.999 ** table["step"]
    assert list(table["step"].iloc[[0, -1]]) == [1, 1000]
    np.testing.assert_allclose(table["excess_risk"], steep**2 / 2 + flat**2 / 1000, rtol=1e-10)
    np.testing.assert_allclose(table["distance"], np.hypot(steep, flat), rtol=1e-10)
    assert table["gap"].abs().max() < 1e-15


def test_the_bands_hold_the_middle_of_the_trials():
    job = {"n": 16, "steps": 32, "algorithm": "sgd", "trials": 200}
    last = lab.trajectory("lemma12", **job).table.iloc[-1]
    risks = lab.sweep("lemma12", **job, save_trials=True).trials["excess_risk"]
    assert risks.between(last["excess_risk_low"], last["excess_risk_high"]).sum() == 160


@pytest.mark.parametrize(
    ("job", "source"),
    [
        ("lemma12 --n 16 -T 1024", "overfitting"),
        ("lemma20", "slow or noisy optimization"),
        ("lemma14 --n 16 --horizon 64*n", "slow or noisy optimization"),
        ("lemma19 --n 16 --horizon 64*n", "too few samples, without overfitting"),
        ("theorem5 --n 4096 --horizon 48", "slow or noisy optimization"),
        ("theorem5 --n 64 --horizon 1024", "overfitting"),
        ("lemma19 --n 16 --eta 3 --algorithm sgd", "the iterates ran away"),
    ],
)
def test_it_names_the_source_of_the_risk(scolab, tmp_path, job, source):
    ran = scolab(f"trajectory --out out --construction {job}")
    assert ran.status == 0
    assert ran.out.count(f"Source of the risk: {source}") == ran.out.count("Source of") > 0
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["files"] == ["trajectory.csv", "trajectory.png", "trajectory.pdf"]
    assert set(QUANTITIES) < set(pd.read_csv(tmp_path / "out/trajectory.csv"))


def test_memory_does_not_grow_with_the_steps():
    def peak(steps):
        tracemalloc.start()
        lab.trajectory("lemma19", steps=steps, n=8, trials=1, sampling="reshuffle", threads=1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(10)
    assert peak(2**22) < 1.5 * peak(2**17)


@pytest.mark.renders
def test_with_no_minimiser_the_distance_is_unknown():
    result = lab.trajectory(least_squares(minimiser=None, minimum_risk=0), steps=8, trials=3)
    assert result.table["distance"].isna().all()
    assert result.figure()._repr_png_()


def test_it_does_not_replace_a_sweep_s_results(scolab, sweep):
    folder = sweep("lemma20 -T 8").folder
    ran = scolab("trajectory --construction lemma20 --out out")
    assert ran.status == 2
    assert "`scolab sweep`, which would be lost" in ran.err
    assert (folder / "results.csv").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("lemma19 --n 1:64:7", "room for 6"),
        ("lemma19 --checkpoints 1", "from 2"),
        ("lattice --backend cuda", "cover trajectories"),
    ],
)
def test_bad_input(scolab, flags, message):
    ran = scolab(f"trajectory --construction {flags}")
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
