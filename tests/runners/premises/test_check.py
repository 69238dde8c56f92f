"""`scolab check` passes every built-in, and catches a planted fault of each kind."""

import math
from functools import cache

import numpy as np
import pytest
from support import least_squares

import scolab as lab
from scolab.constructions import BUILT_IN

TRUE = least_squares()
WIDE = {"parameters": {"d": 200}}
POINT = {"eta": 0.5, "steps": 16, "n": 8}


def verdicts(construction, **where):
    return lab.check(construction, **POINT | where).set_index("premise")


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.slow
def test_every_built_in_passes(scolab, name):
    ran = scolab(f"check {name}")
    assert (ran.status, ran.err) == (0, "")
    unclaimed = {line.split()[0] for line in ran.out.splitlines() if "not claimed" in line}
    nonsmooth = BUILT_IN[name].construction.radius is not None
    assert unclaimed <= ({"smoothness", "realizability"} if nonsmooth else set())


def test_lemma14_is_one_plus_alpha_smooth_and_its_witness_looks_at_the_sample(scolab):
    table = lab.check("lemma14", eta=0.5, steps=16, n=3, params={"c": 2}).set_index("premise")
    assert list(table.loc["smoothness", "measured"]) == pytest.approx([1.25, 1.25], rel=1e-7)
    rows = table.loc["start uses sample"]
    assert {"witness" in row.params: row.measured for row in rows.itertuples()} == {
        True: True,
        False: False,
    }
    printed = scolab("check lemma14 --n 3 --set start=witness").out
    assert "against 1 + α" in printed
    assert "the start depends on the sample" in printed


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("changes", [{}, {"risk": None}], ids=["closed form", "estimated"])
def test_a_true_construction_passes_under_any_seed(changes, seed):
    found = verdicts(least_squares(**changes), seed=seed)["verdict"]
    assert set(found.drop("population risk" if changes else [])) == {"holds"}


@pytest.mark.parametrize(("stated", "verdict"), [(3.0, "holds"), (2.9, "fails")])
def test_a_stated_lipschitz_constant_is_tested(stated, verdict):
    cone = lab.Construction(
        loss=lambda w, z, p: 3 * np.linalg.norm(w - z),
        gradient=lambda w, z, p: 3 * (w - z) / np.linalg.norm(w - z),
        sample=lambda rng, count, p: rng.normal(size=(count, 5)),
        start=lambda data, p: np.ones(5),
        minimiser=lambda p: np.zeros(5),
        lipschitz=lambda p: stated,
    )
    found = verdicts(cone).loc["Lipschitz constant"]
    assert (found["verdict"], found["measured"]) == (verdict, pytest.approx(3))


def with_term(term, slope, **changes):
    """The true construction, with a function of w alone added to its loss and risk."""
    return least_squares(
        loss=lambda w, z, p: TRUE.loss(w, z, p) + term(w),
        gradient=lambda w, z, p: TRUE.gradient(w, z, p) + slope(w),
        risk=lambda w, p: TRUE.risk(w, p) + term(w),
        **changes,
    )


def on_last(w, value):
    return np.append(np.zeros(len(w) - 1), value)


def noisy_sample(rng, count, p):
    x, y = TRUE.sample(rng, count, p)
    return x, y + 0.05 * (rng.random(count) < 0.01)


def off_centre(p):
    return np.eye(p.d)[0] * 0.9


FAULTS = {
    "a gradient 1% too large": (
        "gradient",
        least_squares(gradient=lambda w, z, p: 1.01 * TRUE.gradient(w, z, p)),
    ),
    "one coordinate of 200 left out": (
        "gradient",
        least_squares(gradient=lambda w, z, p: np.append(TRUE.gradient(w, z, p)[:-1], 0), **WIDE),
    ),
    "a slight dent in one direction of 200": (
        "convexity",
        with_term(lambda w: -1e-4 * w[-1] ** 2, lambda w: on_last(w, -2e-4 * w[-1]), **WIDE),
    ),
    "a smoothness 1% too small": ("smoothness", least_squares(smoothness=0.99, **WIDE)),
    "a kink": (
        "smoothness",
        with_term(lambda w: abs(w[-1]), lambda w: on_last(w, np.sign(w[-1])), smoothness=1e4),
    ),
    "rare label noise": ("realizability", least_squares(sample=noisy_sample)),
    "a loss that flattens while its gradient does not": (
        "weak growth",
        least_squares(loss=lambda w, z, p: np.tanh(TRUE.loss(w, z, p))),
    ),
    "a risk 10% too large": (
        "population risk",
        least_squares(risk=lambda w, p: 1.1 * TRUE.risk(w, p)),
    ),
    "a wrong minimiser": ("minimiser", least_squares(minimiser=off_centre)),
    "a wrong minimiser, by sampling": ("minimiser", least_squares(minimiser=off_centre, risk=None)),
    "a minimum too high": ("minimiser", least_squares(minimiser=None, minimum_risk=0.08)),
    "a minimum that is not the minimiser's": ("minimiser", least_squares(minimum_risk=-1)),
    "the same, by sampling": ("minimiser", least_squares(minimum_risk=1, risk=None)),
    "a gradient wrong on one sample in 500": (
        "gradient",
        least_squares(
            sample=lambda rng, count, p: 1.0 * (rng.random(count) < 0.002),
            loss=lambda w, z, p: w @ w / 2,
            gradient=lambda w, z, p: (1 + z) * w,
            start=lambda data, p: np.ones(p.d),
        ),
    ),
    "a start too far": ("start distance", least_squares(start_distance=0.999)),
    "a start that peeks": (
        "start uses sample",
        least_squares(start=lambda data, p: 1e-6 * data[0][0]),
    ),
}


@cache
def verdicts_on(fault):
    return verdicts(FAULTS[fault][1])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught_with_its_point(fault):
    premise, construction = FAULTS[fault]
    row = verdicts_on(fault).loc[premise]
    assert row["verdict"] == "fails"
    assert row["w"].shape == (construction.parameters["d"],)


def test_the_offending_points_really_offend():
    fault = "a slight dent in one direction of 200"
    construction, row = FAULTS[fault][1], verdicts_on(fault).loc["convexity"]
    ends = [construction.loss(w, row["z"], None) for w in (row["w"], row["other_w"])]
    assert construction.loss((row["w"] + row["other_w"]) / 2, row["z"], None) > np.mean(ends)


def test_a_subgradient_passes_at_a_kink():
    table = verdicts_on("a kink")
    assert set(table.loc[["gradient", "convexity", "minimiser"], "verdict"]) == {"holds"}


AWKWARD = {
    "an event too rare to be drawn": {
        "sample": lambda rng, count, p: 1.0 * (rng.random(count) < 1e-6),
        "loss": lambda w, z, p: z * (w[0] - 1) ** 2 / 2,
        "gradient": lambda w, z, p: z * (w - 1),
        "risk": lambda w, p: 1e-6 * (w[0] - 1) ** 2 / 2,
    },
    "a loss with a domain": {
        "loss": lambda w, z, p: w[0] - math.log(w[0]),
        "gradient": lambda w, z, p: 1 - 1 / w,
    },
    "a square written out": {
        "loss": lambda w, z, p: w @ w / 2 - 30 * w[0] + 450,
        "gradient": lambda w, z, p: w - 30,
        "start": lambda data, p: [29.9],
        "minimiser": lambda p: [30],
        "smoothness": 1,
    },
}


@pytest.mark.parametrize("case", AWKWARD)
def test_there_is_no_false_alarm(case):
    usual = {"start": lambda data, p: [2], "minimiser": lambda p: [1]}
    construction = lab.Construction(**usual | AWKWARD[case], convex=True, realizable=True)
    assert "fails" not in set(verdicts(construction)["verdict"])


def test_what_is_not_claimed_is_measured_and_never_fails():
    table = verdicts(least_squares(smoothness=None, realizable=None, sample=noisy_sample))
    assert set(table.loc[["smoothness", "realizability"], "verdict"]) == {"not claimed"}
    assert table.loc["smoothness", "measured"] == pytest.approx(1)
    assert table.loc["realizability", "measured"] is False


def test_a_failure_exits_with_1_and_shows_the_point(scolab, tmp_path):
    scolab("new my.py")
    file = tmp_path / "my.py"
    file.write_text(file.read_text("utf-8").replace("return w - z", "return w + z"), "utf-8")
    ran = scolab("check my.py --n 4")
    assert ran.status == 1
    assert all(text in ran.out for text in ("Gradient fails at", "w =", "z =", "Failed: gradient"))


@pytest.mark.parametrize(
    ("line", "message"),
    [("check", "NAME|FILE.py"), ("check lemma19 --n 1e6", "too large"), ("check no.py", "no file")],
)
def test_bad_input(scolab, line, message):
    ran = scolab(line)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
