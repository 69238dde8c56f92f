"""The nonsmooth instances as they are written: their risks, their ties and their minimisers."""

from itertools import product

import numpy as np
import pytest
from support import assert_mean_is, cells_of, make_cell, outcomes

import scolab
from scolab.constructions import BUILT_IN, feldman
from scolab.constructions.maths.masked_norm import masked_norm
from scolab.runners.backends import reference
from scolab.runners.backends.reduced import EXECUTOR
from scolab.runners.core.rule import FOLDER

SMALL = {
    "amir": {"soft": 1},
    "koren": {"p": 0.5},
    "bassily": {},
    "shalev_shwartz": {},
    "feldman": {},
    "zhang": {"mu": 0.5},
}


@pytest.mark.parametrize(("probability", "offset"), [(0.5, 0), (0.5, 0.3), (1e-4, 2), (0.1, 1e-6)])
@pytest.mark.parametrize("spread", [0, 1, 8])
def test_the_masked_norm_is_the_mean_over_every_mask(probability, offset, spread):
    u = np.exp(spread * np.random.default_rng(0).normal(size=11))
    masks = np.array(list(product([0, 1], repeat=len(u))))
    chances = np.where(masks, probability, 1 - probability).prod(axis=1)
    squares = (masks @ u**2)[1:]
    mean = chances[1:] @ (squares / (np.sqrt(offset**2 + squares) + offset))
    assert masked_norm(u, probability, offset) == pytest.approx(mean, rel=1e-10)


@pytest.mark.parametrize(
    ("name", "params", "chance"),
    [
        ("amir", {"bad": 2, "soft": 0.5}, 0.5),
        ("koren", {"p": 0.45}, 0.45),
        ("shalev_shwartz", {}, 0.5),
        ("feldman", {"bits": 3, "p": 0.3}, 0.3),
    ],
)
def test_the_risk_is_the_mean_loss_over_every_sample(name, params, chance):
    problem = BUILT_IN[name]
    p = problem.point(0.25, 1, 2, **params)
    size = problem.size(p)
    every = np.array(list(product([False, True], repeat=size.sample)))
    chances = np.where(every, chance, 1 - chance).prod(axis=1)
    w = np.random.default_rng(1).normal(size=size.dimension)
    if name == "feldman":  # so that several words are above 1/2
        w = 0.9 * feldman.word(1, 3) + 0.8 * feldman.word(6, 3) + 0.7 * feldman.word(3, 3)
    mean = chances @ [problem.loss(w, z, p) for z in every]
    assert problem.risk(w, p) == pytest.approx(mean, rel=1e-11)
    assert mean > problem.least_risk(p) + 0.01


@pytest.mark.parametrize("iterate", ["average", "last"])
def test_amir_s_closed_form_is_gd_s_mean_over_every_training_set(iterate):
    cell = make_cell("amir", "gd", 0.3, 5, 2, bad=1)
    risks = []
    for bits in product([False, True], repeat=8):
        path = np.array(list(reference.iterates(cell, 0, np.reshape(bits, (2, 4)))))
        risks.append(
            cell.problem.risk(path[-1] if iterate == "last" else path[:-1].mean(0), cell.point)
        )
    exact = cell.problem.construction.exact(cell.point, "gd", iterate)
    assert np.mean(risks) == pytest.approx(exact, abs=1e-8)


def bassily_s_distance(**options):
    job = {"eta": 2**-6, "steps": 256, "n": 16, "algorithm": "gd", "params": {"drift": 0}}
    [cell] = cells_of("bassily", coupled=True, **job, **options)
    return cell, outcomes(cell)[0, cell.measures.index("squared_distance")] ** 0.5 / 2**-6


def test_the_compiled_code_breaks_ties_as_the_instance_says():
    """Kicking at a maximum of 0 too would give 0.58, and sharing a kick among ties 0.06."""
    reduced, found = bassily_s_distance()
    dense, found_dense = bassily_s_distance(radius=1)
    assert EXECUTOR.accepts(reduced)
    assert not EXECUTOR.accepts(dense)
    assert [found, found_dense] == pytest.approx([8.58, 8.58], abs=0.005)


@pytest.mark.parametrize("name", ["amir", "koren", "bassily"])
def test_the_compiled_kick_goes_to_the_lowest_of_the_tied_coordinates(name):
    """Rounding cannot decide it: the tied coordinates have had the same updates."""
    job = {"eta": 0.125, "steps": 6, "n": 2, "algorithm": "gd", "iterate": "last", "trials": 40}
    seen = []

    def record(trial):
        seen.append((trial.w.copy(), np.array(trial.data)))
        return 0.0

    scolab.sweep(name, params=SMALL[name], metric=scolab.Metric(score=record), threads=1, **job)
    kicks = 0
    for w, data in seen:
        if name == "bassily":
            tied = np.arange(6) if np.count_nonzero(data) == 1 else np.arange(0)
            w = w[:-1]
        else:
            tied = np.flatnonzero(data.all(axis=0) if name == "koren" else ~data.any(axis=0))
        kicked = np.flatnonzero(w < -1e-6)
        if name != "koren" or len(tied) >= 5:
            assert list(kicked) == list(tied[: len(kicked)])
            kicks += len(kicked)
    assert kicks > 20


def test_the_subgradient_is_zero_at_a_kink_and_otherwise_the_first_word():
    problem = BUILT_IN["feldman"]
    p, held = problem.point(0.5, 1, 2, bits=2), np.ones(4, dtype=bool)
    first, second = (
        feldman.word(1, 2),
        feldman.word(2, 2),
    )  # their entries are ±1/4, so ties are exact
    assert not problem.gradient(first / 2, held, p).any()
    assert list(problem.gradient(first + second, held, p)) == list(first)
    problem = BUILT_IN["shalev_shwartz"]
    gradient = problem.gradient(np.zeros(8), np.ones(8, dtype=bool), problem.point(0.5, 1, 2))
    assert list(gradient) == [-1 / 64] * 8


@pytest.mark.parametrize(
    "bits",
    [*range(1, 21), *(pytest.param(k, marks=pytest.mark.slow) for k in range(21, 27))],
)
def test_feldman_s_words_have_inner_products_below_one_half(bits):
    """The code is linear, so the products with the word of 0 are all that there are."""
    products = feldman.inner_products(feldman.word(0, bits), bits)
    assert products[0] == pytest.approx(1)
    assert products[1:].max() < 0.5 - 1 / (8 * bits)
    for message in np.random.default_rng(bits).integers(2**bits, size=5):
        direct = feldman.word(int(message), bits) @ feldman.word(0, bits)
        assert products[message] == pytest.approx(direct, abs=1e-12)


@pytest.mark.parametrize("ridge", [0, 0.01, 0.5])
@pytest.mark.parametrize("name", [name for name in SMALL if name != "zhang"])
def test_no_point_beats_the_named_minimiser(name, ridge):
    problem, rng = BUILT_IN[name], np.random.default_rng(0)
    p = problem.point(0.25, 4, 3, **SMALL[name])
    for seed in range(6):
        data = problem.sample(make_cell(name, "gd", 1, 1, 3).stream(seed, np.uint64(0)), 3, p)

        def objective(w, data=data):
            return np.mean([problem.loss(w, z, p) for z in data]) + ridge * (w @ w) / 2

        best = problem.ridge_minimiser(data, ridge, p)
        for scale in np.repeat([1e-4, 1e-2, 1], 20):
            step = rng.normal(size=len(best)) * (rng.random(len(best)) < rng.random())
            for other in (best + scale * step, best * (1 + scale * rng.normal())):
                inside = other / max(1, np.linalg.norm(other))
                assert objective(inside) >= objective(best) - 1e-8


@pytest.mark.parametrize("iterate", ["average", "last"])
@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
@pytest.mark.slow
def test_zhang_s_risk_is_exact(algorithm, iterate):
    cell = make_cell("zhang", algorithm, 0.3, 12, 4, 20_000, iterate, mu=0.5)
    exact = cell.problem.construction.exact(cell.point, algorithm, iterate)
    assert_mean_is(outcomes(cell)[:, 0], float(exact))


def test_erm_says_soon_that_zhang_s_linear_loss_has_no_minimiser():
    [row] = scolab.sweep("zhang", algorithm="erm", n=5, steps=4, trials=50).results.itertuples()
    assert (row.status, row.unconverged) == ("unconverged", 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_every_algorithm_runs_the_literal_loss_as_the_reference_does(name):
    """Each update compiles a kernel, so only one instance runs them all."""
    job = {"eta": 0.125, "steps": 6, "n": 3, "trials": 6, "params": SMALL[name], "radius": 1}
    algorithms = ",".join(FOLDER.names) if name == "bassily" else "gd,sgd,erm,adam"
    for cell in cells_of(name, algorithm=algorithms, **job):
        assert not EXECUTOR.accepts(cell)
        found = outcomes(cell)
        assert np.isfinite(found).all()
        # Adam divides by the size of the gradient, which at the start is the tilt's.
        np.testing.assert_allclose(found, outcomes(cell, "reference"), rtol=1e-6, atol=1e-9)
