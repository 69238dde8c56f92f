"""What is computed for all the points of a curve at once is what each point would give alone."""

import numpy as np
import pytest

from scolab.analysis.bounds import Rate
from scolab.analysis.fits import Noise
from scolab.analysis.judging.floors import SINGLE_PRECISION, round_off_floor
from scolab.analysis.judging.terms import Terms


@pytest.mark.parametrize("kind", ["independent", "correlated", "measured"])
def test_a_changed_sum_has_the_noise_of_its_whole_weights(kind):
    rng = np.random.default_rng(0)
    matrix = np.corrcoef(rng.normal(size=(6, 20))) if kind == "measured" else None
    noise = Noise(rng.uniform(size=6), np.arange(3.0, 9), kind != "independent", matrix)
    weights, changes = rng.normal(size=6), rng.normal(size=(5, 2))
    places = np.arange(5)[:, None] + [0, 1]
    found = np.transpose(noise.of_sums(weights, places, changes))
    for place, change, own in zip(places, changes, found, strict=True):
        whole = weights + np.bincount(place, change, minlength=6)
        unchanged = noise.of_sums(whole, place[None], np.zeros((1, 2)))
        assert own == pytest.approx(np.ravel(unchanged))


def test_the_constants_of_a_sum_are_found_on_a_long_curve():
    n = np.arange(1.0, 50_000)
    terms = Terms.of(Rate.parse("1/n + 1/sqrt(n)"), {"n": n})
    first, second = terms.fitted(np.log(30 / n + 2 / np.sqrt(n)))
    assert np.exp(first - second) == pytest.approx(15, rel=1e-4)


def test_a_floor_is_found_far_along_a_long_curve():
    x = np.arange(1.0, 50_000)
    said, _ = round_off_floor(x, np.minimum(x, 40_000) ** -3, "n", SINGLE_PRECISION, None)
    assert said.startswith("from n = 40000 on")
