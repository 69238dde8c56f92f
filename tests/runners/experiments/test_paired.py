"""A paired sweep runs its points on the same draws, and its intervals allow for that."""

import numpy as np
import pandas as pd
import pytest

import scolab

JOB = {"algorithm": "gd", "n": 16, "steps": "256:4096:5", "trials": 60}
UP = {"bound": "upper", "toward": "large"}


def width(fits):
    return (fits.slope_high - fits.slope_low)[0]


def test_the_points_share_their_training_sets():
    # On lemma12, GD's risk is a function of T times one of the training set.
    trials = scolab.sweep("lemma12", **JOB, paired=True, save_trials=True).trials
    risks = trials.pivot(index="trial", columns="steps", values="excess_risk")
    assert risks.corr().to_numpy().min() > 0.999
    apart = scolab.sweep("lemma12", **JOB, save_trials=True).trials
    assert apart.pivot(index="trial", columns="steps", values="excess_risk").corr()[256][512] < 0.6


def test_pairing_finds_a_logarithm_that_the_noise_would_hide():
    apart, paired = (
        scolab.sweep("lemma12", **JOB, rate="T/log(T)", **UP, paired=each) for each in (False, True)
    )
    assert (apart.fits.verdict[0], paired.fits.verdict[0]) == ("inconclusive", "fails")
    assert "by a logarithm" in paired.fits.reason[0]
    assert width(paired.fits) < width(apart.fits) / 20


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"quantile": 0.5, "rate": "1", "bound": "upper"}])
def test_the_paired_interval_matches_the_spread_over_seeds(more):
    job = {"algorithm": "sgd", "n": "8:64:4", "steps": 64, "trials": 100, "paired": True, **more}
    fits = pd.concat(scolab.sweep("lemma19", **job, seed=seed).fits[:1] for seed in range(80))
    covered = (fits.slope_low <= fits.slope.mean()) & (fits.slope.mean() <= fits.slope_high)
    assert covered.mean() > 0.86
    assert (fits.slope_high - fits.slope).mean() < 4.5 * fits.slope.std()


def test_a_paired_sweep_is_stored_redrawn_and_merged_apart(scolab, tmp_path):
    line = "sweep --construction lemma12 --algorithm gd --n 16 -T 256:4096:5 --trials 60"
    claim = "--rate T/log(T) --bound upper --toward large"
    assert scolab(f"{line} --out apart").status == 0
    plain = pd.read_csv(tmp_path / "apart/results.csv")
    assert "from the store" not in scolab(f"{line} {claim} --paired --out apart").err
    paired = pd.read_csv(tmp_path / "apart/results.csv")
    assert paired.paired.all()
    assert not np.isin(paired.excess_risk, plain.excess_risk).any()
    assert scolab("plot apart --format svg").status == 0
    assert "fails" in (tmp_path / "apart/plot/rates.svg").read_text("utf-8")
    assert scolab("merge apart --out all").status == 0
    assert scolab("fit all/results.csv --x steps --y excess_risk --out fit").status == 0
    fits = pd.read_csv(tmp_path / "fit/fits.csv")
    assert sorted(fits.sweep.str.endswith("paired runs")) == [False, True]
    assert list(fits.points) == [5, 5]


def _active(w, steps):
    """The largest of Harvey, Liaw, Plan and Randhawa's linear pieces, and its index."""
    best, index, total = -np.inf, 0, 0.0
    for i in range(steps + 1):
        value = total - (w[i] if i < steps else 0.0)
        if value > best + 1e-13:
            best, index = value, i
        if i < steps:
            total += w[i] / (2 * (steps - i))
    return best, index


def _loss(w, z, p):
    return _active(w, p.T)[0] + w @ w / 2 + 0.5 * z * w[p.T]


def _gradient(w, z, p):
    index, gradient = _active(w, p.T)[1], w.copy()
    for j in range(index):
        gradient[j] += 1 / (2 * (p.T - j))
    if index < p.T:
        gradient[index] -= 1.0
    gradient[p.T] += 0.5 * z
    return gradient


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_last_iterate_s_logarithm(seed):
    """The last iterate's risk is of order log T/T, and the suffix average's of order 1/T."""
    instance = scolab.Construction(
        loss=_loss,
        gradient=_gradient,
        sample=lambda rng, count, p: rng.choice([-1.0, 1.0], size=count),
        start=lambda data, p: np.zeros(p.T + 1),
        risk=lambda w, p: _loss(w, 0.0, p),
        minimiser=lambda p: np.zeros(p.T + 1),
    )
    job = {"algorithm": "sgd", "sampling": "one_pass", "eta": 1, "schedule": "1/t", "n": "T"}
    job |= {"steps": "2^5:2^10:6", "iterate": "last,suffix", "quantile": 0.9, "trials": 100}
    results = scolab.sweep(instance, **job, seed=seed).results

    def verdict(iterate, rate, bound, up_to=None):
        rows, metric = results[results.iterate == iterate], "excess_risk_quantile_0.9"
        claim = {"rate": rate, "bound": bound, "up_to": up_to, "toward": "large"}
        return scolab.fit(rows, axis="steps", metric=metric, **claim).verdict[0]

    true = [("last", "log(T)/T", "upper"), ("last", "log(T)/T", "lower")]
    true += [("last", "1/T", "upper", "log(T)"), ("suffix", "1/T", "upper")]
    assert "fails" not in [verdict(*claim) for claim in true]
    for claim in [("last", "1/T", "upper"), ("suffix", "log(T)/T", "lower")]:
        assert verdict(*claim) in ("fails", "inconclusive")
