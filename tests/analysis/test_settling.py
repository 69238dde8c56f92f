"""A bound is about a limit: verdicts on curves that bend, and on those that do not."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from scolab.analysis.bounds import TypedClaim
from scolab.analysis.curves import Curve
from scolab.analysis.fits import fit_scattered

DATA = ROOT / "tests/data/verdicts"


def doublings(first, last):
    return 2.0 ** np.arange(np.log2(first), np.log2(last) + 0.5)


def curve(x, y, rate, side, toward="large", noise=1e-5, axis="n", provenance="table"):
    """`noise` is each point's relative standard error, or None for single values."""
    points = pd.DataFrame({"x": x, "y": y, "y_stderr": y * (noise or np.nan), "y_exact": np.nan})
    rest = {"trials": 1000, "status": "ok", "eta": 1.0, "steps": 1, "n": 1}
    rest |= {"params": [json.dumps({"x": each}) for each in x]}
    return Curve(
        points=points.assign(**rest | {axis: x}),
        axis=axis,
        sweep="",
        fixed="",
        params={},
        regime="",
        provenance=provenance,
        bound=TypedClaim(rate, side).parsed(["x"]),
        toward=toward,
        scatter=noise is None,
    )


# Each obeys its bound in the limit, and breaks it by its fitted slope.
UNSETTLED = {
    "1 − 1/n": (lambda n: 1 - 1 / n, (4, 64), "1", "upper", "large"),
    "1 + 8/n": (lambda n: 1 + 8 / n, (4, 64), "1", "lower", "large"),
    "a lower-order term": (lambda n: 1 / n + 10 / n**2, (8, 256), "1/x", "lower", "large"),
    "one that still leads": (lambda n: 1 / n + 100 / n**2, (4, 64), "1/x", "lower", "large"),
    "on four points": (lambda n: 1 / (n + 100), (8, 64), "1/x", "upper", "large"),
    "one that is close": (lambda n: 1 / n + 5 / n**1.5, (16, 4096), "1/x", "lower", "large"),
    "one taken away": (lambda n: n**-0.5 - 1.5 / n, (4, 512), "x^-0.5", "upper", "large"),
    "toward 0": (lambda n: n + 20 * n**2, (2**-8, 1), "x", "lower", "small"),
    "toward 0, upper": (lambda n: n / (1 + 20 * n), (2**-7, 1), "x", "upper", "small"),
    "a corner": (lambda n: np.maximum(1 / n, 64 / n**2), (4, 128), "1/x", "lower", "large"),
}


@pytest.mark.parametrize("noise", [1e-5, 0.01, None])
@pytest.mark.parametrize("name", UNSETTLED)
def test_a_curve_that_is_nearing_the_claim_does_not_fail(name, noise):
    function, ends, *claim = UNSETTLED[name]
    x = doublings(*ends)
    word, _, advice = curve(x, function(x), *claim, noise, axis="x").verdict
    assert word in ("tight", "holds", "inconclusive")
    assert word == "tight" or "extend this grid to" in advice


def as_advised(x, advice):
    """The grid with the further point that the advice names, and doublings up to it."""
    end = float(re.search(r"extend this grid to \w+ = ([\d.e-]+\d)", advice)[1])
    return doublings(min(x[0], end), max(x[-1], end))


@pytest.mark.parametrize("name", UNSETTLED)
def test_the_grid_that_it_names_does_settle_it(name):
    function, ends, *claim = UNSETTLED[name]
    x = doublings(*ends)
    if advice := curve(x, function(x), *claim, axis="x").verdict.advice:
        x = as_advised(x, advice)
    assert curve(x, function(x), *claim, axis="x").verdict.word == "tight"


@pytest.mark.parametrize("first", [2**4, 2**12, 2**30])
def test_no_advice_leads_a_logarithm_to_pass(first):
    x, advised = doublings(first, 16 * first), 0
    while (found := curve(x, np.log(x) / x, "1/n", "upper", noise=0.1).verdict).word != "fails":
        assert found.word == "inconclusive"
        x, advised = as_advised(x, found.advice), advised + 1
        assert advised < 8
    assert advised > 0


@pytest.mark.parametrize("noise", [1e-5, None])
@pytest.mark.parametrize(
    ("function", "rate", "side"),
    [
        (lambda n: n**-3, "1/n", "lower"),
        (lambda n: n**-1.1, "1/n", "lower"),
        (lambda n: n**-0.5, "1/n", "upper"),
        (lambda n: n**-2 + 10 * n**-3, "1/n", "lower"),  # it settles, but on another slope
        (lambda n: n**-1.3 * (1 + 10 / n), "1/n", "lower"),
        (lambda n: np.exp(-n / 100), "1/n", "lower"),
        (lambda n: 1 / n + 0.01, "1/n", "upper"),  # it moves away
    ],
)
def test_a_curve_that_keeps_its_distance_fails(function, rate, side, noise):
    x = doublings(16, 4096)
    assert curve(x, function(x), rate, side, noise=noise).verdict.word == "fails"


def verdicts_under_noise(function, x, noise, stated, *claim):
    rng = np.random.default_rng(0)
    noisy = (function(x) * np.exp(rng.normal(0, noise, len(x))) for _ in range(100))
    found = [curve(x, y, *claim, noise=noise if stated else None).verdict.word for y in noisy]
    return pd.Series(found).value_counts(normalize=True)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.slow
def test_noise_seldom_saves_a_straight_curve_or_fails_a_bent_one(stated):
    straight = verdicts_under_noise(
        lambda n: n**-2, doublings(16, 1024), 0.03, stated, "1/n", "lower"
    )
    assert straight["fails"] > 0.93
    bent = verdicts_under_noise(lambda n: 1 - 1 / n, doublings(2, 64), 0.02, stated, "1", "upper")
    assert bent.get("fails", 0) < 0.07


@pytest.mark.slow
def test_noise_seldom_unsettles_a_tight_curve():
    tight = verdicts_under_noise(lambda n: 1 / n, doublings(16, 4096), 0.03, True, "1/n", "upper")
    assert tight["tight"] > 0.98


def test_a_step_size_has_no_limit_beyond_1():
    eta = doublings(2**-6, 1)
    turning = {"rate": "1/eta", "side": "lower", "axis": "eta"}
    assert curve(eta, eta**-3 + 0.5 / eta, **turning).verdict.word == "fails"
    assert curve(eta / 64, eta**-3 + 0.5 / eta, **turning).verdict.word == "inconclusive"
    assert curve(eta, 1 / eta + 0.1 / eta**2, **turning).verdict.word == "tight"


def test_a_sample_size_has_no_limit_below_1():
    n = doublings(8, 256)
    assert curve(n, 1 - 0.4 / n, "1", "lower", "small").verdict.word == "tight"
    assert curve(n, n**0.5, "1", "lower", "small").verdict.word == "fails"


def test_a_rise_that_has_hardly_begun_is_not_extrapolated():
    x = doublings(4, 1024)
    assert curve(x, 1 + x / 20_000, "1", "upper").verdict.word == "inconclusive"
    assert curve(x, 1 + x / 20_000, "1", "lower").verdict.word == "holds"


def test_an_end_that_breaks_the_bound_is_not_loose():
    x = doublings(4, 4096)
    word, reason, _ = curve(x, 1 / x + 1e-3, "n^-0.5", "upper").verdict
    assert (word, "grows as n^" in reason) == ("fails", True)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.slow
def test_an_end_that_has_passed_the_claim_does_not_hold(stated):
    x = doublings(8, 1024)
    found = verdicts_under_noise(lambda n: n**-2 + 1e-5, x, 0.03, stated, "1/n", "upper")
    assert found.get("inconclusive", 0) + found.get("fails", 0) > 0.97


def test_a_hump_that_is_passing_does_not_fail():
    x = doublings(8, 1024)
    found = curve(x, 0.01 / x + np.exp(-x / 50), "1/n", "lower", noise=None)
    assert found.verdict.word in ("inconclusive", "holds")


@pytest.mark.parametrize("least", [1e-12, 1e-15])
def test_the_round_off_of_a_finite_difference_rises_again(least):
    h = np.geomspace(least, 0.1, round(-np.log10(least)))
    error = np.abs((np.sin(1 + h) - np.sin(1 - h)) / (2 * h) - np.cos(1))
    word, reason, _ = curve(h, error, "n^2", "upper", "small", None).verdict
    assert (word, "round-off floor" in reason) == ("inconclusive", True)


def test_slack_that_is_closing_is_not_loose():
    x = doublings(4, 256)
    word, reason, _ = curve(x, 1 / x + 10 / x**2, "1/n", "upper").verdict
    assert (word, "settles at 1.0" in reason) == ("tight", True)
    assert curve(x, 1 / x + 1000 / x**2, "1/n", "upper").verdict.word == "holds"
    assert curve(x, x**-2, "1/n", "upper").verdict.word == "loose"


@pytest.mark.parametrize("points", [4, 5, 6, 10, 200])
def test_single_values_show_a_bend_and_scatter_seldom_passes_for_one(points):
    x, rng = np.geomspace(4, 1024, points), np.random.default_rng(0)
    assert not fit_scattered(x, 1 / x + 0.02).straight
    assert not fit_scattered(x, np.maximum(x**-2, 1e-4)).straight
    assert fit_scattered(x, np.round(x**-0.5, 4)).straight
    scattered = [fit_scattered(x, np.exp(rng.normal(0, 0.05, points)) / x) for _ in range(600)]
    assert np.mean([fit.straight for fit in scattered]) > 0.88


@pytest.mark.parametrize("noise", [1e-3, None])
@pytest.mark.parametrize(
    "floored",
    [
        lambda y, rng: np.maximum(y, 1.1e-16),
        lambda y, rng: y + 1e-16 * rng.uniform(1, 8, len(y)),
        lambda y, rng: y + 6e-8 * rng.uniform(1, 3, len(y)),
        lambda y, rng: np.maximum(y, 2.2e-16)[:7],
    ],
    ids=["level", "ragged", "single precision", "one point"],
)
def test_a_round_off_floor_is_named_and_does_not_fail(floored, noise):
    x = doublings(2, 4096)
    y = floored(x**-8, np.random.default_rng(0))
    falling = curve(x[: len(y)], y, "n^-8", "upper", noise=noise)
    rising = curve(1 / x[: len(y)][::-1], y[::-1], "n^8", "upper", "small", noise)
    for found in (falling, rising):
        assert (found.verdict.word, found.fit.straight) == ("inconclusive", False)
        assert "round-off floor" in found.verdict.reason


def test_small_values_and_high_floors_are_not_round_off():
    x = doublings(2, 4096)
    assert curve(x, x**-8, "n^-8", "upper").verdict.word == "tight"
    assert curve(x, x**-8 + 1e-4, "n^-8", "upper").verdict.word == "fails"
    assert curve(x, x**-8 + 1e-8, "n^-8", "upper", provenance="user").verdict.word == "fails"
    assert curve(x, x**-8 + 1e-16, "n^-8", "upper", provenance="own").verdict.word == "fails"


@pytest.mark.parametrize(
    ("flags", "verdict", "straight", "said"),
    [
        ("converging.csv --y distance --rate 1", "tight", False, "distance/rate settles at"),
        ("safe-side.csv --y risk --rate 1/n", "holds", True, "[-1.137, -1.003]"),
        ("round-off-floor.csv --y err --rate n**-8", "inconclusive", False, "a slope of -8.00"),
    ],
)
def test_the_command(scolab, tmp_path, flags, verdict, straight, said):
    ran = scolab(f"fit {DATA}/{flags} --x n --bound upper --toward large --out out")
    [row] = pd.read_csv(tmp_path / "out/fits.csv").itertuples()
    assert (row.verdict, row.straight) == (verdict, straight)
    assert said in " ".join(ran.out.split())
    assert ("times the trials" in ran.out) == (verdict == "holds")
