"""Coupled runs on neighbouring samples."""

import numpy as np
import pytest
from support import cells_of, label, least_squares, measures, outcomes

import scolab
from scolab.constructions import BUILT_IN

WITNESS = {"start": "witness", "witness": "search"}


@pytest.mark.parametrize(
    ("construction", "options"),
    [
        *(
            (name, {})
            for name, problem in BUILT_IN.items()
            if not (problem.deterministic or name in ("amir", "koren", "feldman"))
        ),
        # At soft = 0 round-off decides some ties. The radius keeps it from its reduced form.
        ("amir", {"params": {"soft": 1}, "radius": 0.9}),
        ("koren", {"params": {"p": 0.5}}),
        ("lemma14", {"params": WITNESS, "n": 3}),
        ("lemma19", {"batch": 2, "sampling": "replacement,reshuffle", "momentum": 0.3}),
        ("lemma19+lemma12+lemma20", {}),
        (least_squares(), {}),
    ],
    ids=label,
)
def test_the_kernels_make_the_reference_s_pairs(construction, options):
    job = {"n": 4, "steps": 21, "eta": 0.1, "trials": 12, "algorithm": "gd,sgd"} | options
    for cell in cells_of(construction, coupled=True, **job):
        found = outcomes(cell)
        assert found[:, cell.measures.index("squared_distance")].any() != cell.problem.deterministic
        np.testing.assert_allclose(found, outcomes(cell, "reference"), rtol=1e-8, atol=1e-13)


@pytest.mark.slow
def test_lemma12_s_distance_is_exact():
    rows = scolab.stability("lemma12", n=[8, 50], steps=200, iterate="last", trials=20_000).results
    expected = 100 * (1 - (1 - 1 / 200) ** 200) / rows["n"]
    assert list(rows["distance_exact"]) == pytest.approx(list(expected))
    assert (abs(rows["distance"] - expected) < 5 * rows["distance_stderr"]).all()
    assert (rows["distance_stderr"] < 0.01 * expected).all()
    # The sample is drawn only in the last T − t₀ steps, and then as often as ever.
    [sgd] = rows.query("algorithm == 'sgd' and n == 50").itertuples()
    later = 100 * (1 - (1 - 1 / 200) ** 150) / 50
    assert sgd.t0 == 50
    assert abs(sgd.conditional_distance - later) < 5 * sgd.conditional_distance_stderr < 0.06
    assert rows.query("algorithm == 'gd'")["conditional_distance"].isna().all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lemma19", {}),
        ("lemma12+lemma19", {"algorithm": "sgd", "sampling": "one_pass", "steps": 3}),
        ("lemma14", {}),
        ("radial", {"eta": 0.1}),
    ],
    ids=label,
)
@pytest.mark.slow
def test_the_implied_gap_is_the_gap(name, options):
    rows = scolab.stability(name, **{"n": 6, "steps": 40, "trials": 8000} | options).results
    noise = np.hypot(rows["gap_stderr"], rows["implied_gap_stderr"])
    assert (abs(rows["gap"] - rows["implied_gap"]) < 5 * noise).all()
    assert (rows["gap"] > 8 * noise).all()


def test_a_pair_that_never_draws_the_sample_ends_together():
    [cell] = cells_of("radial", coupled=True, n=5, steps=30, t0="T", trials=50)
    found = measures(cell)
    assert found["distance"].any()
    assert not found["conditional_distance"].any()


def pulled(neighbours):
    """Under GD at η = 1, the last iterate is the mean of the samples' second entries."""
    return scolab.Construction(
        loss=lambda w, z, p: (w[0] - z[1]) ** 2 / 2,
        gradient=lambda w, z, p: w - z[1],
        sample=lambda rng, count, p: (rng.normal(size=(count, 2)), rng.normal(size=count)),
        start=lambda data, p: np.zeros(1),
        risk=lambda w, p: (w[0] ** 2 + 1) / 2,
        minimiser=lambda p: np.zeros(1),
        exact=lambda p, algorithm, iterate: 1 / (2 * p.n),
        neighbours=neighbours,
    )


def with_label(p, index, label):
    return np.zeros((p.n, 2)), [label * (each == index) for each in range(p.n)]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_user_s_own_pair_is_used_and_named(backend):
    mine = pulled(lambda p: (with_label(p, 2, 0), with_label(p, 2, 100)))
    job = {"n": [4, 5, 10], "steps": 6, "eta": 1, "iterate": "last", "backend": backend}
    result = scolab.stability(mine, algorithm="gd", **job)
    assert list(result.results["distance"]) == pytest.approx([25, 20, 10])
    assert set(result.results["trials"]) == {1}
    assert result.results["exact"].isna().all()
    assert "own fixed pair" in " ".join(str(result).split())
    assert "implied_gap" not in set(result.fits["metric"])
    # SGD ends on its last sample, which a conditional pair may not draw here.
    rows = scolab.stability(mine, algorithm="sgd", t0="T", trials=60, **job).results
    assert rows["distance"].any()
    assert not rows["conditional_distance"].any()


@pytest.mark.parametrize(
    ("neighbours", "message"),
    [
        (lambda p: None, "is its `return` missing"),
        (lambda p: (with_label(p, 0, 1), with_label(p, 0, 1)), "they differ in 0"),
        (lambda p: (with_label(p, 0, 1), with_label(p, 1, 1)), "they differ in 2"),
        (lambda p: (np.zeros(p.n), np.eye(p.n)[0]), "in the form that sample returns"),
        (lambda p: (np.zeros(p.n + 1), np.zeros(p.n)), "two training sets of n = 4 samples"),
        (lambda p: (with_label(p, 0, 0), with_label(p, 0, np.random.rand())), "another pair"),
    ],
)
def test_a_faulty_pair_is_refused(neighbours, message):
    with pytest.raises(scolab.InputError, match=message):
        scolab.stability(pulled(neighbours), n=4, steps=6, backend="reference")


def test_the_command_judges_a_rate_and_writes_its_files(scolab, tmp_path):
    line = "stability --construction lemma12 -T 256 --n 8:256:6 --trials 2000 --rate"
    ran = scolab(f"{line} 1/n --bound upper --toward large")
    assert "the distance is O(1/n)" in ran.out
    assert "tight on every sweep" in ran.out
    assert (tmp_path / "results/lemma12-stability/rates.pdf").exists()
    assert "fails on every sweep" in scolab(f"{line} 1/n^2 --bound upper --toward large").out


def test_a_table_is_fitted_on_another_metric():
    result = scolab.sweep("lemma12", n="8:256:6", steps=256, metric="gap", trials=4000)
    assert set(result.fits["metric"]) == {"gap"}
    assert list(result.fits["slope"]) == pytest.approx([-1, -1], abs=0.1)
    assert list(scolab.fit(result.results, axis="n", metric="gap")["slope"]) == list(
        result.fits["slope"]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lemma20", "no samples to replace"),
        ("lemma14 --set start=witness", "no real samples"),
        ("rare --t0 2*T", "from 0 to T"),
        ("rare --t0 soon", "--t0"),
        ("rare --metric conditional_distance", "--algorithm sgd"),
        ("lattice --backend cuda", "does not cover stability"),
    ],
)
def test_bad_input(scolab, line, message):
    ran = scolab(f"stability --construction {line}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
