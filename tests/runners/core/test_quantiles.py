import numpy as np
import pytest
from scipy import stats

import scolab
from scolab.runners.core.quantiles import Quantile


@pytest.mark.parametrize("law", [stats.norm(), stats.pareto(0.7), stats.binom(6, 0.3)])
@pytest.mark.parametrize(("level", "trials"), [(0.9, 36), (0.9, 400), (0.5, 25), (0.01, 1000)])
def test_the_interval_covers_the_quantile_under_any_law(law, level, trials):
    quantile, truth = Quantile("m", level), law.ppf(level)
    draws = law.rvs((400, trials), random_state=0).astype(float)
    ends = np.array([[*quantile.columns(each, False).values()][2:] for each in draws])
    coverage = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
    assert coverage > 0.95 - 4 * np.sqrt(0.95 * 0.05 / 400)


def test_the_interval_is_the_narrowest_with_two_and_a_half_per_cent_on_each_side():
    value, _, low, high = Quantile("m", 0.9).columns(np.arange(200.0, 0, -1), False).values()
    below = stats.binom(200, 0.9)  # the number of trials under the true quantile
    assert value == 180
    assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
    assert below.sf(high - 1) <= 0.025 < below.sf(high - 2)


def test_a_sweep_fits_it_and_a_given_rate_is_about_it(sweep, scolab):
    """On lemma12 GD's risk is its mean times the square of a nearly normal number."""
    line = "lemma12 --algorithm gd --n 2^10:2^16:4 -T 8 --trials 8000 --quantile 0.9"
    ran = sweep(f"{line} --rate 1/n --bound upper --toward large")
    name = "excess_risk_quantile_0.9"
    ratios = ran.results[name] / ran.results["exact"]
    assert list(ratios) == pytest.approx([stats.chi2(1).ppf(0.9)] * 4, rel=0.12)
    assert list(ran.fits["metric"]) == [name, "excess_risk"]
    assert list(ran.fits["verdict"].fillna("")) == ["tight", ""]
    assert "0.9 quantile of the excess risk is O(1/n)" in ran.text
    assert scolab("plot out").status == scolab(f"plot out --metric {name}").status == 0
    assert "Took 32000 of 32000" in sweep(line.replace("0.9", "0.5")).err


def test_too_few_trials_are_refused_with_the_number_needed():
    with pytest.raises(scolab.InputError, match="needs at least 368 trials"):
        scolab.sweep("lemma12", quantile=0.99, trials=367)
    with pytest.raises(scolab.InputError, match="is for 90%"):
        scolab.sweep("lemma12", quantile=90)
    [row] = scolab.sweep("lemma20", algorithm="gd", steps=4, quantile=0.99).results.to_dict(
        "records"
    )
    assert row["excess_risk_quantile_0.99"] == row["excess_risk"]


def test_at_the_fewest_trials_it_is_fitted_and_drawn_with_its_own_interval():
    job = {"algorithm": "gd", "n": [64, 256, 1024], "steps": 8, "quantile": 0.9, "trials": 36}
    result = scolab.sweep("lemma12", **job, rate="1/n", bound="upper", progress=False)
    assert result.fits["points"][0] == 3
    panel = next(axes for axes in result.figure().axes if "quantile" in axes.get_ylabel())
    bars = np.array(panel.containers[0].lines[2][0].get_segments())[:, :, 1]
    ends = [f"excess_risk_quantile_0.9_{end}" for end in ("low", "high")]
    np.testing.assert_allclose(bars, result.results[ends])
