"""The verdicts' error rates and the intervals' coverage, on the benchmark's known curves."""

from collections import Counter

import numpy as np
import pytest
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def known(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return __import__("known_limits")


@pytest.mark.parametrize("kind", ["exact", "noisy"])
def test_most_verdicts_are_right_and_almost_none_is_wrong(known, kind):
    rng = np.random.default_rng(0)
    families = [*known.FAMILIES, known.SUMS] * 12
    cases = (known.drawn(family, rng.choice(known.NOISES[kind]), rng) for family in families)
    counts = Counter(map(known.outcome, cases))
    # About 90% of noisy curves are right, with a standard error here of 2%.
    assert counts["right"] >= 0.82 * len(families)
    assert counts["wrong"] <= (5 if kind == "noisy" else 1)


def test_measured_curves_get_no_wrong_verdict(known):
    counts = Counter(map(known.outcome, known.measured(seed=0)))
    assert counts["right"] >= 38
    assert counts["wrong"] <= 1


@pytest.mark.parametrize(
    ("law", "trials"),
    [
        ("normal", 5),
        ("χ², one degree", 30),
        ("lognormal, σ = 1", 100),
        ("lognormal, σ = 2", 1000),
        ("lognormal, σ = 3", 100),
    ],
)
@pytest.mark.usefixtures("known")
def test_intervals_cover_or_say_that_they_cannot(law, trials):
    found = __import__("interval_coverage").coverage(law, trials, 600, np.random.default_rng(0))
    assert found["slope"] > 0.915  # 95% less four standard errors
    assert found["bars"] > 0.93
    if law.startswith(("normal", "χ²")):
        assert found["heavy"] < 0.02
