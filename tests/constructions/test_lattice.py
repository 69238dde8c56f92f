"""lattice: its literal loss, its reductions, and each inequality of its proof."""

import json
import math
from itertools import combinations, product

import numpy as np
import pytest
from support import assert_mean_is, assert_same_trials, label, make_cell, outcomes

import scolab
from scolab.constructions import BUILT_IN
from scolab.constructions.core.streams import Stream
from scolab.constructions.maths import lattice_groups

LATTICE = BUILT_IN["lattice"]
# (η, T, n, K, m), then GD's average and last iterate, then SGD's; computed apart from this project.
VALUES = [
    ((0.7, 23, 4, 2, 5), (0.0226481070220, 0.0205169034296, 0.0233735761984, 0.0205912051497)),
    ((0.5, 100, 3, 1, 9), (0.0272926605541, 0.0255452677884, 0.0273116363761, 0.0255452677887)),
    ((1, 256, 16, 2, 256), (0.00971469, 0.00955082)),
    ((1, 16384, 64, 32, 4096), (0.0162387, 0.0199324)),
]


def point(eta, steps, n, levels, m):
    return LATTICE.point(eta, steps, n, levels=levels, m=m)


def psi_squared(levels):
    return np.append(1, np.diff(np.sqrt(np.arange(levels + 1) / levels)))


def angles(n, levels):
    j, squares = np.arange(levels), psi_squared(levels)
    return np.arctan(np.sqrt((j + 1) / (n - j) * squares[1:] / squares[:-1]))


def hessians(n, levels, m):
    """Each value's Hessian, from the definition, with the sets by size and then colexicographic."""
    sets = (each for size in range(levels + 1) for each in combinations(range(m), size))
    order = sorted(sets, key=lambda each: (len(each), each[::-1]))
    index, theta = {frozenset(each): k for k, each in enumerate(order)}, angles(n, levels)
    found = np.zeros((m, len(index), len(index)))
    for z, each in product(range(m), index):
        if z not in each and len(each) < levels:
            row = np.zeros(len(index))
            row[index[each | {z}]] = np.cos(theta[len(each)])
            row[index[each]] = -np.sin(theta[len(each)])
            found[z] += np.outer(row, row)
    return found


@pytest.mark.parametrize(("n", "levels", "m"), [(4, 2, 5), (5, 4, 6), (3, 3, 3), (2, 1, 1)])
def test_the_literal_loss_is_the_definition_and_a_projection(n, levels, m):
    p, each = point(1, 1, n, levels, m), hessians(n, levels, m)
    w = np.random.default_rng(0).normal(size=len(each[0]))
    for z, hessian in enumerate(each):
        np.testing.assert_allclose(hessian @ hessian, hessian, atol=1e-14)
        np.testing.assert_allclose(LATTICE.gradient(w, z, p), hessian @ w, atol=1e-14)
        assert LATTICE.loss(w, z, p) == pytest.approx(w @ hessian @ w / 2)
    assert LATTICE.risk(w, p) == pytest.approx(w @ each.mean(axis=0) @ w / 2)


def by_enumeration(eta, steps, n, levels, m):
    """The four expected risks over every training set, SGD's by its second moments."""
    each, found = hessians(n, levels, m), np.zeros(4)
    population, size = each.mean(axis=0), len(each[0])
    for data in product(range(m), repeat=n):
        if list(data) != sorted(data):
            continue
        ways = math.factorial(n) / math.prod(math.factorial(data.count(z)) for z in set(data))
        moves = np.eye(size) - eta * each[list(data)]
        mean = moves.mean(axis=0)
        w, total = np.eye(size)[0], np.zeros(size)
        square, mixed, total_square = np.outer(w, w), *np.zeros((2, size, size))
        for _ in range(steps):
            total, w = total + w, mean @ w
            total_square = total_square + mixed + mixed.T + square
            mixed, square = (mixed + square) @ mean, (moves @ square @ moves).mean(axis=0)
        outputs = np.outer(total, total) / steps**2, np.outer(w, w), total_square / steps**2, square
        found += ways / m**n * np.array([np.sum(population * each) / 2 for each in outputs])
    return found


@pytest.mark.parametrize(("setting", "values"), VALUES[:2])
def test_enumeration_gives_the_known_values_and_every_kernel_their_mean(setting, values):
    np.testing.assert_allclose(by_enumeration(*setting), values, rtol=1e-11)
    eta, steps, n, levels, m = setting
    for (name, iterate), value in zip(
        product(("gd", "sgd"), ("average", "last")), values, strict=True
    ):
        cell = make_cell("lattice", name, eta, steps, n, 4000, iterate, levels=levels, m=m)
        assert_mean_is(outcomes(cell)[:, 0], value)


@pytest.mark.parametrize(("setting", "values"), VALUES)
def test_the_sum_over_patterns_gives_the_known_values(setting, values):
    found = [LATTICE.exact(point(*setting), "gd", iterate) for iterate in ("average", "last")]
    assert found == pytest.approx(values[:2], rel=1e-10 if len(values) == 4 else 4e-6)


@pytest.mark.parametrize("setting", [(1.9, 7, 5, 3, 4), (0.3, 1, 6, 2, 2), (1, 40, 3, 3, 3)])
def test_the_sum_over_patterns_is_the_sum_over_training_sets(setting):
    found = [LATTICE.exact(point(*setting), "gd", iterate) for iterate in ("average", "last")]
    assert found == pytest.approx(by_enumeration(*setting)[:2], rel=1e-10, abs=1e-16)


@pytest.mark.parametrize(
    "params", [{"n": 7, "m": 8, "levels": 5}, {"n": 6, "m": 6, "levels": 6}, {"n": 2}], ids=label
)
@pytest.mark.parametrize(
    ("name", "iterate"), [("gd", "average"), ("sgd", "average"), ("sgd", "last")]
)
def test_the_reductions_are_the_literal_runs(name, iterate, params):
    cell = make_cell("lattice", name, 0.7, 12, trials=4, iterate=iterate, **params)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@pytest.mark.parametrize("iterate", ["average", "last"])
@pytest.mark.parametrize(
    ("eta", "steps", "n", "params"),
    [(1, 2**17, 400, {}), (2, 9, 30, {"m": 20, "levels": 6}), (1e-4, 50, 64, {"levels": 64})],
    ids=label,
)
def test_lanczos_steps_give_the_iterated_risks(eta, steps, n, params, iterate):
    cell = make_cell("lattice", "gd", eta, steps, n, 12, iterate, **params)
    np.testing.assert_allclose(outcomes(cell, "spectral"), outcomes(cell), rtol=1e-8, atol=1e-13)


def test_at_a_vast_horizon_it_ends_at_the_limit():
    n, levels = 5000, 2048
    risks = lattice_groups.Spectral(((1, n),), point(1, 1, n, levels, n * n))
    [[risk, training, square]] = risks.risks(1, [2**40], True)
    fresh = np.sum(np.sin(angles(n, levels)) ** 2 * psi_squared(levels)[:-1]) / 8
    assert (risk, square) == pytest.approx(((1 - 1 / n) * fresh, 1 / 2), rel=1e-9)
    assert training < 1e-30


def test_samples_repeat_as_they_should_beyond_32_bits():
    p = LATTICE.point(1, 1, 2**17)
    draws = (LATTICE.sample(Stream(np.uint64(key)), p.n, p) for key in range(60))
    repeats, largest = zip(*((p.n - len(np.unique(d)), d.max()) for d in draws), strict=True)
    assert 8 <= sum(repeats) <= 60  # about Poisson(30), where 32 bits would give 120
    assert 0.99 * p.m < max(largest) < p.m


@pytest.mark.parametrize(
    ("n", "levels"), [(2, 1), (3, 1), (4, 2), (9, 4), (50, 1), (50, 7), (50, 25), (1000, 500)]
)
def test_each_inequality_of_the_proof(n, levels):
    j, psi, theta = np.arange(levels), np.sqrt(psi_squared(levels)), angles(n, levels)
    sin, cos, slack = np.sin(theta), np.cos(theta), 1 + 1e-12
    assert (sin**2 <= slack * levels / (n + 1)).all()
    assert (slack * cos**2 >= (n - j) / (n + 1)).all()
    assert cos.min() ** 2 >= 1 / 2

    residuals = np.zeros((levels, levels + 1))
    residuals[j, j], residuals[j, j + 1] = -sin * np.sqrt(n - j), cos * np.sqrt(j + 1)
    values, axes = np.linalg.eigh(residuals.T @ residuals / n)
    assert values[1] > 1e-9
    assert values[-1] <= slack
    limit = axes[0, 0] * axes[:, 0]
    np.testing.assert_allclose(limit, psi / 2, atol=1e-10)

    def fresh(a):
        return np.sum((sin * a[:-1]) ** 2)

    assert fresh(limit) >= levels / (12 * (n + 1))
    resistance = np.sum(axes[0, 1:] ** 2 / values[1:])
    flows, conductances = 1 - np.cumsum(psi**2)[:-1] / 2, (j + 1) * (cos * psi[1:]) ** 2 / n
    assert resistance == pytest.approx(np.sum(flows**2 / conductances))
    assert resistance <= 2 * n * levels

    for eta, factor in product((1, 0.01), (1, 30)):
        steps = math.ceil(factor * 96 * n * levels / eta)
        rates = eta * values[1:]
        for shares in ((1 - rates) ** steps, (1 - (1 - rates) ** steps) / (rates * steps)):
            assert (shares**2 <= slack / (rates * steps)).all()
            away = axes[:, 1:] @ (shares * axes[0, 1:])
            assert away @ away <= resistance / (eta * steps)
            assert fresh(away) <= fresh(limit) / 4
            assert fresh(limit + away) / 2 >= levels / (96 * (n + 1))
    assert np.prod(1 - np.arange(n) / n**2) >= 1 / 2


@pytest.mark.parametrize(("n", "horizon"), list(product((2, 3, 10, 200), (1, 95, 96, 191, 1e5))))
def test_the_theorem_as_the_docs_state_it(n, horizon):
    steps = int(horizon * n)
    levels = max(1, min(steps // (96 * n), n // 2))
    bound = levels / (384 * (n + 1)) if steps >= 96 * n else 1 / (32 * (n + 1))
    assert bound >= min(1, steps / n**2) / 110592
    for iterate in ("average", "last"):
        assert LATTICE.exact(point(1, steps, n, levels, n * n), "gd", iterate) >= bound


def test_it_passes_its_check_above_the_first_level_and_a_trajectory_has_its_caveat(scolab):
    assert scolab("check lattice --n 4 -T 12 --set levels=3 --set m=5").status == 0
    line = "trajectory --construction lattice --n 200 -T 1e5 --trials 3 --checkpoints 8"
    refusal = scolab(line).err
    assert "It would fit with n = 23" in refusal
    assert "does not cover" not in refusal  # a plain run is too large as well
    assert "not known to be new" in " ".join(scolab(f"{line} --backend spectral").out.split())


def test_the_default_levels():
    found = (LATTICE.point(0.1, steps, 30).levels for steps in (1, 2400, 2401, 7200, 10**9))
    assert list(found) == [1, 1, 2, 3, 15]


@pytest.mark.parametrize(
    ("job", "name"),
    [
        ({"algorithm": "sgd", "n": 64, "steps": 2**14}, "n"),
        ({"algorithm": "sgd", "n": 64, "steps": 2**14}, "levels"),
        ({"algorithm": "adam", "n": 16, "steps": 1024}, "levels"),
    ],
    ids=label,
)
def test_a_size_that_does_not_fit_is_refused_with_the_largest_that_does(scolab, job, name):
    def dry_run(**changes):
        given = job | {"eta": 1, "trials": 1} | changes
        flags = (f"--set {k}={v}" if k == "levels" else f"--{k} {v}" for k, v in given.items())
        return scolab(f"sweep --construction lattice --dry-run {' '.join(flags)}")

    advice = dry_run().err.partition("It would fit with")[2]
    largest = int(advice.partition(f" {name} = ")[2].split()[0].rstrip("."))
    assert [dry_run(**{name: largest + more}).status for more in (0, 1)] == [0, 2]


def test_a_long_sweep_runs_on_the_spectral_back_end():
    job = {"backend": "spectral", "eta": 1, "n": 30_000, "steps": 6e8, "trials": 50}
    [row] = scolab.sweep("lattice", **job, progress=False).results.itertuples()
    assert json.loads(row.params) == {"levels": 2500, "m": 9e8}
    assert row.excess_risk == pytest.approx(0.004 * 6e8 / 9e8, rel=0.1)
    assert row.stderr > 0  # the training sets differ in their repeats
