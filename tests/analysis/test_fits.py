import math

import numpy as np
import pytest

from scolab.analysis.fits import fit_slope
from scolab.analysis.means import Estimate
from scolab.analysis.verdicts import compare_slope

X = 2.0 ** np.arange(4, 10)


def test_a_deterministic_curve_has_the_least_squares_slope_and_no_interval():
    risks = 1 / X + 1e-3
    slope = fit_slope(X, risks, 0 * X, [1] * 6).slope
    assert slope.low == slope.value == slope.high
    assert slope.value == pytest.approx(np.polyfit(np.log(X), np.log(risks), 1)[0])


NOISES = {
    "chi-square, as in lemma12": lambda rng, size: rng.normal(size=size) ** 2,
    "all or nothing, as with the witness": lambda rng, size: rng.random(size) < 0.63,
    "slight": lambda rng, size: 1 + 0.05 * rng.normal(size=size),
}


@pytest.mark.parametrize(("noise", "trials"), [*((noise, 300) for noise in NOISES), ("slight", 5)])
@pytest.mark.slow
def test_the_interval_covers_the_truth_95_times_in_100(noise, trials):
    rng, repeats = np.random.default_rng(0), 3000
    risks = NOISES[noise](rng, (repeats, 6, trials)) / X[:, None]
    stderrs = risks.std(axis=2, ddof=1) / math.sqrt(trials)
    fits = [fit_slope(X, *row, [trials] * 6) for row in zip(risks.mean(2), stderrs, strict=True)]
    covered = np.mean([fit.slope.low <= -1 <= fit.slope.high for fit in fits])
    assert covered == pytest.approx(0.95, abs=0.02)  # five standard errors
    assert np.mean([fit.straight for fit in fits]) > 0.94


def test_a_bend_is_flagged_unless_noise_could_explain_it():
    bent = 1 / X + 0.01
    fit = fit_slope(X, bent, 0.001 * bent, [1000] * 6)
    assert not fit.straight
    np.testing.assert_allclose(fit.local_slopes, np.diff(np.log2(bent)))
    assert fit_slope(X, bent, 0.5 * bent, [1000] * 6).straight


@pytest.mark.parametrize(
    ("slope", "word"),
    [(-0.945, "inconclusive"), (-1.03, "agrees"), (-3, "differs"), (0, "differs")],
)
def test_a_slope_with_no_direction(slope, word):
    assert compare_slope(Estimate(slope, slope - 0.01, slope + 0.01), -1).word == word


def test_an_inconclusive_verdict_says_what_would_settle_it():
    assert "about 16 times the trials" in compare_slope(Estimate(0, -0.1, 0.1), 0).advice
    unknown = fit_slope(X, 1 / X, [math.nan] * 6, [1] * 6).slope
    assert "--trials" in compare_slope(unknown, -1).advice
