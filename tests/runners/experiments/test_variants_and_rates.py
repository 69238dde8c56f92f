"""What a sweep says of variants, and of a rate that the user gives."""

import json

import pandas as pd
import pytest

GRID = "lemma20 -T 2^8:2^12:5"


def test_a_claim_and_a_closed_form_are_only_for_their_own_algorithm(sweep):
    ran = sweep(f"{GRID} --algorithm gd --momentum 0,0.5 --iterate average,last")
    fits = ran.fits.set_index(["algorithm_params", "iterate"])
    assert fits["verdict"].dropna().to_dict() == {("{}", "average"): "agrees"}
    assert fits["predicted"].notna().sum() == fits["claim"].notna().sum() == 1
    has_exact = ran.results.groupby("algorithm_params")["exact"].count().to_dict()
    assert has_exact == {"{}": 10, '{"momentum": 0.5}': 0}
    assert "stated for the average iterate of plain GD and SGD, so the others get no" in ran.text
    assert 'add --rate "1/tau" --bound lower' in ran.text
    assert "GD, heavy ball 0.5, last iterate" in ran.text


def test_the_paper_s_headline_is_not_shown_over_a_variant(sweep):
    job = "lemma20 --regime large_horizon --algorithm gd"
    assert "whatever n" in sweep(job).text
    assert "whatever n" not in sweep(f"{job} --schedule constant,1/t").text


def test_variants_share_their_datasets(sweep):
    ran = sweep("lemma12 --n 8 -T 16 --batch n --sampling reshuffle --trials 20 --save-trials")
    trials = pd.read_csv(ran.folder / "trials.csv")
    gd, full_batch = (rows["excess_risk"] for _, rows in trials.groupby("algorithm"))
    assert gd.nunique() > 2
    assert list(full_batch) == pytest.approx(list(gd), abs=1e-14)
    assert json.loads(trials["algorithm_params"].iloc[-1]) == {
        "batch": "n",
        "sampling": "reshuffle",
    }


@pytest.mark.parametrize(
    ("flags", "predicted", "verdict"),
    [
        ("--rate 1/(eta*T) --bound lower --toward large", -1, "tight"),
        ("--rate 1/T^2 --bound lower --toward large", -2, "loose"),
        ("--rate 1/T^2 --bound upper --toward large", -2, "fails"),
        ("--rate 1/T^2 --bound lower --toward small", -2, "fails"),
        ("--rate 1/√T --bound upper --toward n=small,T=large", -0.5, "loose"),
        ("--rate 1/T^2 --bound lower", -2, "differs"),
        ("--toward large", -1, "tight"),
    ],
)
def test_a_rate_and_a_direction_give_verdicts(sweep, flags, predicted, verdict):
    fits = sweep(f"{GRID} {flags}").fits
    assert (set(fits["predicted"]), set(fits["verdict"])) == ({predicted}, {verdict})


def test_a_user_s_rate_covers_every_variant_any_step_size_and_the_parameters(sweep):
    job = "lemma19 --n 4 --eta 1.5 -T 8 --set d=2^10:2^14:3 --algorithm sgd --batch 1,2"
    ran = sweep(f"{job} --rate 1/d --bound upper --toward d=large --trials 50")
    assert list(ran.fits["verdict"]) == ["tight", "tight"]
    assert set(ran.results["status"]) == {"ok"}


def test_a_user_s_rate_takes_the_declared_sweeps_directions(sweep):
    ran = sweep("lemma20 --regime large_horizon --rate 1/sqrt(tau) --bound lower")
    assert set(ran.fits["verdict"]) == {"fails"}
    assert "Lemma 20" not in ran.text


@pytest.mark.parametrize(
    ("flags", "status"),
    [("--eta 1.9 --momentum 0.9 --momentum-kind nesterov", "diverged"), ("--momentum 0.99", "ok")],
)
def test_momentum_may_overshoot_but_not_run_away(sweep, flags, status):
    assert set(sweep(f"lemma20 -T 300 --iterate last {flags}").results["status"]) == {status}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--batch 0", "--batch: it must be from 1"),
        ("--batch 2.5", "whole number"),
        ("--batch 100 --sampling reshuffle", "cannot be drawn without replacement from n = 64"),
        ("--sampling one-pass", "--steps n"),
        ("--sampling reshufle", "Did you mean 'reshuffle'?"),
        ("--algorithm gd --batch 4", "--batch has no effect"),
        ("--momentum-kind nesterov", "give --momentum 0.9"),
        ("--nesterov", "--momentum 0.9 --momentum-kind nesterov"),
        ("--suffix 0.5", "give --iterate suffix"),
        ("--iterate suffix --suffix 2", "at most 1"),
        ("--momentum 1", "below 1"),
        ("--momentum 0,9", "decimal point"),
        ("--schedule 1/(t-5)", "at t = 1"),
        ("--schedule 1-2*t/T", "not negative"),
        ("--schedule eta/sqrt(t)", "would count η twice"),
        ("--radius -1", "above 0"),
        ("--batch 1,2,3,4 --momentum 0,0.1,0.2", "more than 12 algorithms"),
        ("--algorithm sam --backend cuda", "does not cover sam"),
        ("--rate 1/n", "--bound lower or upper"),
        ("--bound lower", "needs the rate"),
        ("--rate 1/m --bound lower", "arithmetic in eta, T, n, tau, d"),
        ("--rate 1-n --bound lower", "must be positive"),
        ("--toward big", "unknown direction"),
        ("--toward m=large", "unknown axis"),
        ("--test-samples 10", "closed form"),
    ],
)
def test_bad_input_is_refused_before_any_work(scolab, tmp_path, flags, message):
    ran = scolab(f"sweep --construction lemma19 --n 64 {flags}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not list(tmp_path.iterdir())


def test_a_variant_takes_a_range(sweep, scolab):
    ran = sweep("lemma19 --algorithm sgd -T 8 --trials 2 --batch 2:8:3 --backend reference")
    assert [json.loads(each)["batch"] for each in ran.results["algorithm_params"]] == [2, 4, 8]
    assert "up to 32 levels" in scolab("sweep --construction lemma19 --quantile 0.1:0.9:99").err
