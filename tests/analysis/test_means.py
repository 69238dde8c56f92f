"""Standard errors and intervals: one formula for each, whichever way the trials arrive."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT

import scolab
from scolab.analysis.means import Moments

UP = {"bound": "upper", "toward": "large"}


def test_moments_join_and_agree_with_scipy():
    values = np.random.default_rng(0).lognormal(size=100)
    whole = Moments.of(values)
    assert (whole.stderr, whole.skewness) == pytest.approx((stats.sem(values), stats.skew(values)))
    first = Moments.of(values[:7])
    from_a_row = Moments.of_summary(7, first.mean, first.stderr, first.skewness)
    assert from_a_row.joined(Moments.of(values[7:])) == pytest.approx(whole)
    groups = Moments.of_groups(pd.Series(values), np.arange(100) >= 7)
    assert [each[False] for each in groups] == pytest.approx(list(first))


def test_a_row_has_the_skewness_of_its_trials_beyond_one_block():
    ran = scolab.sweep("lemma12", algorithm="gd", n=4, steps=4, trials=20_000, save_trials=True)
    [row] = ran.results.itertuples()
    assert row.excess_risk_skewness == pytest.approx(stats.skew(ran.trials.excess_risk))
    assert row.stderr == pytest.approx(stats.sem(ran.trials.excess_risk))


def half_widths(figure):
    [bars] = figure.axes[0].containers
    return np.array([np.ptp(segment[:, 1]) / 2 for segment in bars[2][0].get_segments()])


def test_three_trials_get_student_s_bars_from_replicates_or_from_their_summary():
    table = pd.read_csv(ROOT / "tests/data/verdicts/three-seeds.csv")
    summary = table.groupby("n")["risk"].agg(["mean", "sem", "count"]).reset_index()
    forms = (table, "risk"), (summary, "mean")
    for rows, y in forms:
        widths = half_widths(scolab.plot(rows, x="n", y=y))
        np.testing.assert_allclose(widths / summary["sem"], 4.3027, rtol=1e-4)
    fits = [scolab.fit(rows, x="n", y=y)[["slope_low", "slope_high"]] for rows, y in forms]
    pd.testing.assert_frame_equal(*fits)


def test_a_count_that_is_the_axis_or_no_whole_number_is_not_read_as_trials():
    table = pd.DataFrame({"count": [2, 4, 8], "risk": [1, 0.5, 0.25], "se": [0.01, 0.005, 0.0025]})
    [row] = scolab.fit(table, x="count", y="risk").itertuples()
    assert row.slope_high - row.slope == pytest.approx(1.96 * 0.01 / 2**0.5 / np.log(2), rel=1e-3)
    with pytest.raises(scolab.InputError, match="whole number"):
        scolab.fit(table.assign(n=[1, 2, 3], count=2.5), x="n", y="risk", stderr="se")


def test_a_cell_lost_in_noise_is_drawn_where_it_lies_and_the_advice_works():
    job = {"algorithm": "sgd", "n": "64:256:3", "steps": 8, "metric": "gap", "rate": "1/n", **UP}
    ran = scolab.sweep("regression", params={"d": 2}, **job, trials=40)
    noisy = ran.results[ran.results.gap.between(0, 3 * ran.results.gap_stderr)]
    assert len(noisy)
    marks = [line for line in ran.figure().axes[0].lines if line.get_marker() == "3"]
    assert {*noisy.gap} <= {y for line in marks for y in line.get_ydata()}
    factor = int(ran.fits.note[0].partition("run about ")[2].partition(" times")[0])
    assert (
        "standard errors of 0"
        not in scolab.sweep("regression", params={"d": 2}, **job, trials=40 * factor).fits.note[0]
    )


MEAN = {
    "loss": lambda w, z, p: (w[0] - z) ** 2 / 2,
    "gradient": lambda w, z, p: w - z,
    "start": lambda data, p: np.zeros(1),
    "minimiser": lambda p: np.zeros(1),
    "risk": lambda w, p: w[0] ** 2 / 2,
}


@pytest.mark.slow
def test_heavy_tails_withhold_the_verdict_and_a_quantile_gets_one():
    mean = scolab.Construction(**MEAN, sample=lambda rng, n, p: rng.lognormal(0, 2, n) - np.exp(2))
    job = {"algorithm": "gd", "n": "8:128:5", "eta": 1, "steps": 1, "iterate": "last", **UP}
    fits = pd.concat(scolab.sweep(mean, **job, rate="1/n", seed=seed).fits for seed in range(30))
    assert set(fits.verdict) == {"inconclusive"}
    assert fits.note.str.contains("a few trials dominate the mean.*--quantile").mean() > 0.9
    assert ((fits.slope_low <= -1) & (fits.slope_high >= -1)).sum() >= 27
    assert scolab.sweep(mean, **job, rate="1/n^2", quantile=0.5).fits.verdict[0] == "fails"


def _ridgeless_sample(rng, count, p):
    x = rng.normal(size=(count, p.d))
    return x, x[:, 0] + 0.5 * rng.normal(size=count)


@pytest.mark.slow
def test_an_infinite_mean_and_a_double_descent_get_no_verdict():
    ridgeless = scolab.Construction(
        loss=lambda w, z, p: (w @ z[0] - z[1]) ** 2 / 2,
        gradient=lambda w, z, p: (w @ z[0] - z[1]) * z[0],
        sample=_ridgeless_sample,
        start=lambda data, p: np.zeros(p.d),
        risk=lambda w, p: (w @ w - 2 * w[0] + 1.25) / 2,
        minimiser=lambda p: np.eye(p.d)[0],
        empirical_minimiser=lambda data, p: np.linalg.lstsq(*data, rcond=None)[0],
        parameters={"d": 20},
    )
    job = {"algorithm": "erm", "trials": 500, **UP}
    for seed in range(3):
        ran = scolab.sweep(ridgeless, **job, n="4:32:4", params={"d": "n+1"}, rate="n^2", seed=seed)
        assert ran.fits.verdict[0] == "inconclusive"
    sizes = [4, 8, 12, 16, 18, 19, 20, 21, 22, 24, 30, 40, 80]
    ran = scolab.sweep(ridgeless, **job, n=20, params={"d": sizes}, rate="d/n")
    assert ran.fits.verdict[0] == "inconclusive"


def test_the_gradient_s_norm_has_no_bias_from_its_test_samples():
    isotropic = scolab.Construction(
        loss=lambda w, z, p: (w @ z) ** 2 / 2,
        gradient=lambda w, z, p: (w @ z) * z,
        sample=lambda rng, count, p: rng.normal(size=(count, p.d)),
        start=lambda data, p: np.full(p.d, 1 / p.d),
        minimiser=lambda p: np.zeros(p.d),
        parameters={"d": lambda p: 4 * p.n},
    )
    job = {"algorithm": "sgd", "eta": 1e-5, "steps": 2, "backend": "reference", "trials": 12}
    job |= {"metric": "gradient_norm,distance_to_minimiser", "test_samples": 256}
    rows = scolab.sweep(isotropic, n=[8, 32, 128], **job).results
    # The population gradient is w − w*. One estimate's norm would be 1.7 times that at d = 512.
    np.testing.assert_allclose(rows.gradient_norm, rows.distance_to_minimiser, rtol=0.2)
    too_few = scolab.sweep(isotropic, n=128, **job | {"test_samples": 4, "trials": 30})
    assert "raise --test-samples" in too_few.summary
