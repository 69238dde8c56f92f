"""The nonsmooth classics against values and slopes that were worked out apart from this code."""

import pytest

import scolab

BASSILY = {"eta": 2**-6, "steps": 256, "n": 16}
SOFT = {"algorithm": "sgd", "sampling": "reshuffle", "params": {"soft": 1}, "trials": 200}


def assert_near(rows, column, wanted, known_to=0.0):
    """Allow five standard errors, of this run and of the value, which must resolve 2% of it."""
    stderr = rows["stderr" if column == "excess_risk" else f"{column}_stderr"].fillna(0)
    for found, error, value in zip(rows[column], stderr, wanted, strict=True):
        assert error < 0.02 * value
        assert abs(found - value) <= 5 * (error + known_to) + 1e-8 * value


@pytest.mark.parametrize(
    ("name", "options", "column", "wanted"),
    [
        ("bassily", BASSILY | {"algorithm": "gd"}, "distance", (0.183012739185, 0.342369776563)),
        (
            "bassily",
            BASSILY | {"algorithm": "sgd", "trials": 20_000},
            "squared_distance",
            (0.032901624219, 0.121093750245),
        ),
        (
            "zhang",
            {"eta": 0.1, "steps": 50, "n": 8, "algorithm": "gd", "params": {"mu": 0.5}},
            "distance",
            (0.315388995055, 0.461527512362),
        ),
    ],
)
def test_the_distances(name, options, column, wanted):
    rows = scolab.stability(name, iterate="average,last", **options).results
    assert_near(rows, column, wanted)
    if column == "distance":
        assert list(rows["distance_exact"]) == pytest.approx(wanted, rel=1e-10)


@pytest.mark.parametrize(
    ("point", "options", "wanted"),
    [
        ((1 / 32, 1024, 64), {"trials": 2}, (0.407261754827, 0.706674991652)),
        ((0.3, 5, 2), {"params": {"bad": 1}, "trials": 4000}, (0.072336672177, 0.134639370846)),
    ],
)
def test_gd_on_amir(point, options, wanted):
    where = dict(zip(("eta", "steps", "n"), point, strict=True))
    rows = scolab.sweep("amir", algorithm="gd", iterate="average,last", **where, **options).results
    assert_near(rows, "excess_risk", wanted)
    assert list(rows["exact"]) == pytest.approx(wanted, rel=1e-10)


def test_the_second_epoch_on_amir():
    rows = scolab.sweep("amir", eta=1 / 32, steps=512, n=256, iterate="average,last", **SOFT)
    assert_near(rows.results, "excess_risk", (0.07606, 0.32428), known_to=5e-5)


def test_one_pass_on_koren():
    job = {"sampling": "one_pass", "iterate": "average,last", "metric": "training_risk"}
    rows = scolab.sweep("koren", eta=1 / 16, steps=256, n=256, **job).results
    assert_near(rows, "training_risk", (0.18347, 0.60582), known_to=7e-5)


@pytest.mark.parametrize(
    ("name", "options", "wanted"),
    [
        ("shalev_shwartz", {"n": 6}, 0.513062272763),
        ("shalev_shwartz", {"n": 6, "hyper": {"ridge": "1/sqrt(n)"}}, 0.000115731619),
        ("shalev_shwartz", {"n": 5000}, 0.511914),
        ("feldman", {"n": 12}, 0.158041367639),
        ("feldman", {"n": 256, "params": {"bits": 12}}, 0.010104881601),
    ],
)
def test_erm(name, options, wanted):
    assert_near(scolab.sweep(name, trials=40_000, **options).results, "excess_risk", [wanted])


# The true slope of each of a claim's curves, by sweep and then by algorithm or iterate.
TRUE_SLOPES = {
    "bassily/gd-unstable": [0.505, 1.0, -0.999],
    "bassily/sgd-unstable": [0.485, 1.46],
    "amir/gd-overfits": [0.506, 0.006, 0.007],
    "amir/gd-best-step": [-0.270],
    "amir/one-pass-generalizes": [-0.78, -0.51],
    "amir/one-pass-best-step": [-0.525],
    "vansover_hager/second-epoch": [0.078, 0.023, 0.032, 0.014],
    "koren/underfits": [0.031],
    "koren/yet-generalizes": [-1.49, -1.50],
    "shalev_shwartz/unique-erm": [0.0],
    "shalev_shwartz/yet-learnable": [-1.002, -0.5],
    "feldman/some-erm": [0.0, -0.986, 0.992],
    "zhang/convex-stability": [1.003, 1.003],
    "zhang/strongly-convex-stability": [-1.0, -1.0],
}


@pytest.mark.parametrize("claim", TRUE_SLOPES)
def test_the_slopes(verified_nonsmooth, claim):
    """A rival exponent is at least 1/4 away."""
    checks = verified_nonsmooth.verdicts.query("claim == @claim")
    for check, truth in zip(checks.itertuples(), TRUE_SLOPES[claim], strict=True):
        allowed = 0.01 + 1.25 * (check.high - check.low)  # five standard errors
        assert abs(check.measured - truth) < allowed < 0.2


def test_every_claim_is_as_expected_and_says_where_its_instance_is_from(verified_nonsmooth):
    verdicts = verified_nonsmooth.verdicts
    assert (verified_nonsmooth.status, set(verdicts["outcome"])) == (0, {"as expected"})
    for paper, words in {
        "zhang": "printed in a paper",
        "shalev_shwartz": "only as another paper restates it",
        "feldman": "restates it, and in part scolab's own variant",
        "bassily": "restates it, and in part scolab's own variant",
        "koren": "scolab's own variant",
        "vansover_hager": "scolab's own variant",
    }.items():
        said = verdicts.loc[verdicts["claim"].str.startswith(paper), "instance"]
        assert {words in each for each in said} == {True}
