"""The command line, from flags to files."""

import errno
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import EXACT_FLOATS, ROOT, make_cell, outcomes, run_python

from scolab.constructions import BUILT_IN


def test_the_main_job(tmp_path):
    (tmp_path / "analysis.py").write_text("raise SystemExit('a user file was imported')")
    job = "--construction", "lemma14", "--regime", "large_horizon"
    ran = run_python(ROOT / "runners/sweep.py", *job, cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert ran.returncode == 0, ran.stderr
    assert "|" not in ran.stderr  # no progress bar off a terminal
    text = " ".join(ran.stdout.split())
    for said in (
        "attains 1/(ηT) along ηT = 4n, but at fixed n it falls as (ηT)⁻³",
        "attains 1/(ηT) everywhere",
        "Theorem 8, Ω(1/(ηT) + 1/n), stands",
        "reconstructed from the paper's prose",
        "a different problem at each point",
    ):
        assert said in text

    folder = tmp_path / "results/lemma14-large_horizon"
    record = json.loads((folder / "run.json").read_text())
    assert sorted(os.listdir(folder)) == sorted([*record["files"], "run.json", "store.sqlite"])
    assert record["files"] == ["results.csv", "fits.csv", "rates.png", "rates.pdf", "figure.json"]
    assert record["command"] == "scolab sweep " + " ".join(job)
    assert (record["seed"], record["backend"], record["format_version"]) == (0, "cpu", 1)
    assert {"scolab", "numba", "python"} <= record["versions"].keys()

    fits = pd.read_csv(folder / "fits.csv")
    assert fits.groupby(["provenance", "verdict"]).size().to_dict() == {
        ("own", "tight"): 8,
        ("reconstructed", "fails"): 6,
        ("reconstructed", "tight"): 2,
    }
    for fit in fits.itertuples():
        assert f"{fit.slope:+.3f} [{fit.slope_low:+.3f}, {fit.slope_high:+.3f}]" in text
    params = set(pd.read_csv(folder / "results.csv")["params"])
    assert '{"c": 1.0, "copies": 417, "start": "witness", "witness": "search"}' in params
    assert '{"c": 1.0, "copies": "auto", "start": "witness", "witness": "law"}' in params


def test_the_tables_have_their_columns_and_floats_round_trip(sweep):
    ran = sweep("lemma12 --n 4,8,16 -T 50 --trials 30 --seed 7 --save-trials")
    assert ",".join(ran.results) == (
        "construction,params,algorithm,algorithm_params,backend,iterate,eta,steps,n,seed,trials,"
        "excess_risk,stderr,exact,gap,status,test_samples,parts,gap_stderr,excess_risk_skewness,gap_skewness"
    )
    assert ",".join(ran.fits) == (
        "claim,provenance,construction,params,algorithm,iterate,regime,sweep,metric,axis,slope,"
        "slope_low,slope_high,predicted,ratio_min,ratio_max,verdict,points,local_slopes,straight,note,"
        "algorithm_params,backend,reason"
    )
    risks, gaps, *_ = outcomes(make_cell("lemma12", "sgd", 0.5, 50, 8, 30, seed=7)).T
    [row] = ran.results.query("n == 8 and algorithm == 'sgd'").itertuples()
    assert (row.excess_risk, row.gap) == (risks.mean(), gaps.mean())
    assert row.stderr == pytest.approx(risks.std(ddof=1) / np.sqrt(30))
    trials = pd.read_csv(ran.folder / "trials.csv", converters=EXACT_FLOATS)
    assert np.array_equal(trials.query("n == 8 and algorithm == 'sgd'")["excess_risk"], risks)
    ratios = ran.results.query("algorithm == 'gd'").eval("excess_risk / (eta * steps / n)")
    assert list(ran.fits.loc[0, ["ratio_min", "ratio_max"]]) == pytest.approx(
        [min(ratios), max(ratios)]
    )


def test_a_rerun_replaces_its_own_files_and_no_others(sweep):
    first = sweep("lemma20 -T 8 --save-trials")
    (first.folder / "notes.txt").write_text("mine")
    assert list(sweep("lemma20 -T 9").results["steps"]) == [9, 9]
    assert not (first.folder / "trials.csv").exists()
    assert (first.folder / "notes.txt").read_text() == "mine"


def test_a_full_disk_keeps_the_old_files_and_shows_the_numbers(sweep, scolab, monkeypatch):
    folder = sweep("lemma20 -T 8").folder

    def files():
        return {file: file.read_bytes() for file in folder.iterdir() if file.suffix != ".sqlite"}

    before = files()

    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", full)
    ran = scolab("sweep --construction lemma20 -T 9 --out out")
    assert (ran.status, "excess risk" in ran.out, "No space" in ran.err) == (2, True, True)
    assert files() == before


def test_a_cell_depends_on_neither_threads_nor_other_cells(sweep):
    alone = sweep("lemma19 --n 16 --threads 1").results
    among = sweep("lemma19 --n 8,16 --eta 0.5,1 --set d=2*n --threads 2").results
    pd.testing.assert_frame_equal(
        among.query("n == 16 and eta == 0.5").reset_index(drop=True), alone, check_exact=True
    )


def test_the_reference_back_end_gives_the_same_table(sweep):
    job = "K-Copies --n 3 -T 12 --trials 9 --set start=witness,spread"
    tuned, literal = sweep(job).results, sweep(f"{job} --backend Reference").results
    assert list(literal["backend"]) == ["reference"] * 4
    np.testing.assert_allclose(literal["excess_risk"], tuned["excess_risk"], rtol=1e-10)


def test_the_sgd_lemmas_run_sgd_unless_told(sweep):
    assert list(sweep("LEMMA13 --n 4").results["algorithm"]) == ["sgd"]
    assert list(sweep("lemma15 --n 4 --algorithm GD").results["algorithm"]) == ["gd"]


@pytest.mark.parametrize(("grid", "rows", "fits"), [("--n 4", 2, 0), ("--n 4,8", 4, 2)])
def test_a_sweep_too_short_to_fit_writes_its_table(sweep, grid, rows, fits):
    ran = sweep(f"lemma19 {grid}")
    assert (len(ran.results), len(ran.fits)) == (rows, fits)
    assert ran.fits["slope"].isna().all()
    assert f"{ran.results['excess_risk'][0]:.6g}" in ran.out


def test_one_trial_has_no_standard_error_and_no_verdict(sweep):
    ran = sweep("lemma19 --n 16:64:3 --trials 1")
    assert ran.results["stderr"].isna().all()
    assert set(ran.fits["verdict"]) == {"inconclusive"}


def test_an_own_grid_is_fitted_along_each_axis_and_only_agrees_or_differs(sweep):
    fits = sweep("lemma14 --n 8:32:3 --horizon 64*n,128*n,256*n --trials 20000").fits
    counts = fits.groupby(["axis", "verdict"]).size().to_dict()
    assert counts == {("n", "agrees"): 6, ("steps", "differs"): 6}


def test_a_parameter_can_be_the_axis(sweep):
    fits = sweep("lemma19 --n 8 --set d=2^10:2^14:3").fits
    assert list(fits["axis"]) == ["d", "d"]
    np.testing.assert_allclose(fits["slope"], -1, atol=0.01)


def test_a_line_across_the_boundary_is_held_against_each_side_s_claim(sweep):
    fits = sweep("lemma15 --n 64 --horizon 16:256:5").fits
    assert list(fits["regime"]) == ["small_horizon", "large_horizon"]
    assert (list(fits["predicted"]), list(fits["points"])) == ([1, -1], [3, 3])


def test_a_regime_sets_the_default_horizon(sweep):
    assert set(sweep("lemma20 --regime small-horizon --n 40").results["steps"]) == {20}


@pytest.mark.parametrize(
    ("job", "statuses"),
    [
        (
            "lemma20 -T 100 --eta 0.001,0.01,1,1.5",
            ["outside_conditions", "ok", "ok", "outside_conditions"],
        ),
        ("lemma20 -T 49 --eta 1/T", ["ok"]),
        ("lemma20 --eta 0.3 --horizon 1", ["ok"]),
        ("lemma20 --regime large_horizon --eta 0.3 --horizon n --n 16,32", ["ok", "ok"]),
        ("lemma20 -T 20,2000,20000 --eta 2.1", ["diverged"] * 3),
        ("lemma15 --n 4 --eta 3", ["diverged"]),
        ("lemma15 --n 4 --eta 0.01 --set c=20", ["outside_conditions"]),
        ("lemma20 --regime large_horizon --n 8 --horizon 4,8", ["outside_regime", "ok"]),
        ("lemma15 --n 40 --set copies=2", ["zero"]),
        ("lemma15 --n 4 -T 20,2000 --iterate last", ["ok", "roundoff"]),
    ],
)
def test_statuses(sweep, job, statuses):
    assert list(sweep(f"{job} --algorithm sgd").results["status"]) == statuses


def test_marked_cells_are_left_out_of_the_fit(sweep):
    marked = sweep("lemma20 --eta 0.25,0.5,1,1.5,3")
    assert "left out: 1 outside_conditions, 1 diverged" in marked.text
    assert list(marked.fits["slope"]) == list(sweep("lemma20 --eta 0.25,0.5,1").fits["slope"])


def test_the_last_iterate_gets_slopes_but_no_verdict(sweep):
    ran = sweep("lemma20 --regime large_horizon --iterate last")
    np.testing.assert_allclose(ran.fits["slope"], -1, atol=0.01)
    assert ran.fits[["claim", "verdict"]].isna().all().all()
    assert "The risk is of order" not in ran.text


def test_an_explanation_is_withheld_from_results_that_it_does_not_fit(sweep):
    ran = sweep("lemma15 --regime large_horizon --set start=witness --trials 8")
    assert set(ran.fits["provenance"]) == {"reconstructed"}
    assert "inconclusive" in ran.text
    assert "attains" not in ran.text


def test_a_mean_that_rests_on_rare_samples_gets_a_caution_and_no_verdict(sweep):
    ran = sweep("lemma19 --n 64 --set d=4 -T 2^14:2^18:3 --algorithm gd")
    assert "The farthest is GD at η = 0.5, T = 262144, n = 64" in ran.text
    assert list(ran.fits["verdict"]) == ["inconclusive"]


def test_a_changed_instance_is_not_put_down_to_the_paper(sweep):
    assert set(sweep("lemma19 --n 4:16:3 --set d=8").fits["provenance"]) == {"own"}
    assert set(sweep("lemma15 --n 4:16:3 --set k=auto").fits["provenance"]) == {"reconstructed"}
    few = sweep("lemma15 --n 4:16:3 --set k=2")
    assert (set(few.fits["provenance"]), "raise copies" in few.text) == ({"own"}, True)


def test_lines_too_short_to_fit_are_dropped_where_longer_ones_show_their_cells(sweep):
    ran = sweep("lemma15 --n 16:64:3 --horizon n/4,4*n,n**1.5 --trials 50")
    assert (list(ran.fits["axis"]), len(ran.results)) == (["n"] * 3, 8)


def test_list(scolab):
    overview, details = scolab("list --verbose").out, scolab("list k-copies").out
    by_paper = scolab("list").out
    assert len(by_paper.splitlines()) <= 24
    assert all(name in by_paper for name in BUILT_IN)
    assert "smooth-sco/conjecture" in scolab("list smooth-sco").out
    assert "koren/underfits" in scolab("list nonsmooth").out
    for word in ("lemma13", "lemma20", "copies", "large_horizon", "smooth-sco/lemma19", "Ω(ηT/n²)"):
        assert word in overview
    for word in ("√α·x_j − y_j(z_j)", "witness start", "spread start", "1 + α", "reconstructed"):
        assert word in details


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.slow
def test_a_terminal_shows_progress_and_ctrl_c_stops_a_long_trial(tmp_path):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    job = "--construction lemma20 -T 1e11 --algorithm gd"
    with subprocess.Popen(
        [sys.executable, ROOT / "runners/sweep.py", *job.split()],
        cwd=tmp_path,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        shown = b""
        while b" 1%|" not in shown:
            shown += os.read(ours, 1024)
        process.send_signal(signal.SIGINT)
        status = process.wait(60)
    os.close(ours)
    assert status == 130
