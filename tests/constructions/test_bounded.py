"""`root_lattice` and `gate`: the reduced forms, against the literal losses and known values."""

import math

import numpy as np
import pytest
from scipy.optimize import nnls

import scolab
from scolab.constructions import BUILT_IN, gate
from scolab.constructions.core.streams import Stream
from scolab.constructions.cpu.gate import ridge_minimiser
from scolab.constructions.maths.gate_groups import on_every_set
from scolab.constructions.maths.lattice_groups import pattern_of
from scolab.constructions.maths.root_lattice_groups import Reduced
from scolab.constructions.maths.subsets import members_of

METRICS = ["excess_risk", "gap", "distance_to_minimiser"]


def trials(name, backend, **options):
    result = scolab.sweep(name, backend=backend, save_trials=True, metric=METRICS, **options)
    assert ("reduced form" in " ".join(result.summary.split())) == (backend == "cpu")
    return result.trials[METRICS]


@pytest.mark.parametrize(
    ("name", "n", "eta", "params"),
    [
        ("root_lattice", 4, 0.1, {"levels": 2, "m": 8}),
        ("root_lattice", 5, 0.9, {"levels": 3, "m": 6}),  # the ball binds
        ("root_lattice", 4, 0.2, {"levels": 2, "m": 2}),  # no value is fresh
        ("gate", 4, 0.5, {"k": 2, "m": 9}),
        ("gate", 6, 0.5, {"k": 3, "m": 6}),
        ("gate", 2, 1, {"k": 1}),  # the ball binds
    ],
)
def test_the_reduced_form_is_gd_on_the_literal_loss(name, n, eta, params):
    job = {"n": n, "eta": eta, "steps": 24, "params": params, "trials": 6}
    job |= {"algorithm": "gd", "iterate": "average,last,suffix"}
    reduced, literal = (trials(name, backend, **job) for backend in ("cpu", "reference"))
    assert literal["excess_risk"].round(9).nunique() > 3, "no training set has a repeat"
    np.testing.assert_allclose(reduced, literal, atol=1e-7)


def test_a_trajectory_has_the_risks_of_shorter_runs():
    job = {"n": 64, "params": {"k": 4, "m": 10**15}, "iterate": "last", "trials": 2}
    table = scolab.trajectory("gate", steps=256, checkpoints=5, **job).table
    swept = scolab.sweep("gate", steps=table["step"].tolist(), **job).results
    np.testing.assert_allclose(table["excess_risk"], swept["excess_risk"], rtol=1e-10)


def fresh_losses(name, n, eta, steps, **params):
    """With so many values no sample repeats, and the population risk is a fresh sample's loss."""
    job = {"n": n, "eta": eta, "steps": steps, "params": params | {"m": 2**52}, "trials": 2}
    results = scolab.sweep(name, iterate="average,last", metric="population_risk", **job).results
    return results["population_risk"].tolist()


@pytest.mark.parametrize(
    ("name", "point", "params", "expected"),
    [
        ("root_lattice", (4, 0.1, 40), {"levels": 2}, [0.470151161, 0.541117698]),
        ("root_lattice", (6, 0.05, 100), {"levels": 3}, [0.392184087, 0.510202870]),
        ("gate", (6, 0.5, 30), {"k": 2}, [0.1071893, 0.2805958]),
    ],
)
def test_values_that_were_computed_apart_from_scolab(name, point, params, expected):
    assert fresh_losses(name, *point, **params) == pytest.approx(expected, abs=6e-8)


def test_the_constants_of_the_rates_that_were_computed_apart_from_scolab():
    on_the_lattice = np.array(fresh_losses("root_lattice", 1024, 2**-8, 2**16)) / (256 / 1024)
    assert on_the_lattice == pytest.approx([0.23, 0.30], abs=0.006)
    average, last = np.array(fresh_losses("gate", 2**14, 0.5, 2**17)) / (2**16 / 2**21)
    assert 0.0695 < average < 0.0765
    assert 0.1245 < last < 0.1295


@pytest.mark.parametrize(
    ("name", "n", "params"),
    [
        ("root_lattice", 4, {"levels": 2}),
        ("root_lattice", 6, {"levels": 3, "m": 7}),
        ("root_lattice", 6, {"levels": 2, "m": 3}),
        ("gate", 2, {"k": 1}),
        ("gate", 7, {"k": 1}),
        ("gate", 4, {"k": 2}),
        ("gate", 6, {"k": 3, "m": 8}),
        ("gate", 4, {"k": 2, "m": 70}),  # the closed form
    ],
)
def test_no_point_of_the_ball_has_a_lower_risk_than_the_minimum(name, n, params):
    problem = BUILT_IN[name]
    p = problem.point(0.5, 8, n, **params)
    best, least, radius = (
        problem.minimiser(p),
        *(problem.stated(k, p) for k in ("minimum_risk", "radius")),
    )
    slope = np.mean([problem.gradient(best, z, p) for z in range(p.m)], axis=0)
    assert np.linalg.norm(best) <= radius * (1 + 1e-12)
    assert problem.risk(best, p) == pytest.approx(least, abs=1e-10)
    # By convexity, this is the most by which the risk can fall within the ball.
    assert min(slope @ best + radius * np.linalg.norm(slope), abs(least)) < 1e-6


@pytest.mark.parametrize(("n", "m", "k"), [(4, 6, 1), (4, 6, 2), (6, 7, 3)])
def test_the_projection_on_the_polyhedron_meets_its_conditions_of_optimality(n, m, k):
    p, members = BUILT_IN["gate"].point(0.5, 8, n, m=m, k=k), members_of(m, k)
    size, height = m + len(members), math.comb(n, k) ** -0.5
    gates = np.hstack([-height * n**0.5 * np.eye(m)[members].sum(axis=1), np.eye(len(members))])
    normals = np.vstack([np.eye(size), -np.eye(m, size), gates])
    offsets = np.r_[np.zeros(size), np.full(m, -(n**-0.5)), np.full(len(gates), height * (1 - k))]
    for w in np.random.default_rng(0).normal(0.2, 0.4, (40, size)):
        nearest = gate.nearest_in_the_polyhedron(w, p)
        slacks = normals @ nearest - offsets
        tight = normals[slacks < 1e-9]
        assert slacks.min() > -1e-12
        np.testing.assert_allclose(nnls(tight.T, nearest - w)[0] @ tight, nearest - w, atol=1e-9)


@pytest.mark.parametrize("ridge", [0, 0.05, 2])
def test_root_lattice_s_erm_is_the_minimiser_of_the_literal_loss(ridge):
    problem, rng = BUILT_IN["root_lattice"], np.random.default_rng(0)
    p = problem.point(0.5, 8, 5, m=6, levels=2)
    for seed in range(4):
        data = problem.sample(Stream(np.uint64(seed)), p.n, p)

        def objective(w, data=data):
            return np.mean([problem.loss(w, z, p) for z in data]) + ridge * (w @ w) / 2

        best = problem.ridge_minimiser(data, ridge, p)
        moves = [*(1e-3 * rng.normal(size=(20, len(best)))), 1e-3 * best, -1e-3 * best]
        assert min(objective(best + move) for move in moves) > objective(best) - 1e-10
    job = {"n": 5, "params": {"m": 6, "levels": 2}, "algorithm": "erm", "hyper": {"ridge": ridge}}
    reduced, literal = (trials("root_lattice", k, trials=6, **job) for k in ("cpu", "reference"))
    np.testing.assert_allclose(reduced, literal, atol=1e-7)


@pytest.mark.parametrize("ridge", [0, 0.02, 0.3])
@pytest.mark.parametrize(("n", "m", "k"), [(6, 7, 3), (5, 8, 2), (3, 4, 1)])
def test_gate_s_erm_has_no_gradient_on_the_literal_loss(n, m, k, ridge):
    problem = BUILT_IN["gate"]
    p = problem.point(0.5, 8, n, m=m, k=k)
    for seed in range(3):
        data = problem.sample(Stream(np.uint64(seed)), p.n, p)
        best = problem.ridge_minimiser(data, ridge, p)
        slope = np.mean([problem.gradient(best, z, p) for z in data], axis=0) + ridge * best
        assert np.abs(slope).max() < 1e-12


def test_gate_s_reduced_erm_has_the_risks_of_the_literal_loss():
    job = {"n": 5, "params": {"k": 2, "m": 7}, "algorithm": "erm", "hyper": {"ridge": 0.05}}
    reduced, literal = (trials("gate", k, trials=4, **job) for k in ("cpu", "reference"))
    np.testing.assert_allclose(reduced, literal, atol=1e-7)


@pytest.mark.parametrize("ridge", [0, 0.02])
def test_where_the_ball_binds_gate_s_erm_has_a_gradient_that_points_to_the_centre(ridge):
    problem, data = BUILT_IN["gate"], np.array([0, 3])
    p = problem.point(0.5, 8, 2, k=1)
    best = on_every_set(data, ridge_minimiser(pattern_of(data), ridge, 2.0, p), p)
    slope = np.mean([problem.gradient(best, z, p) for z in data], axis=0) + ridge * best
    assert np.linalg.norm(slope) > 1e-3
    np.testing.assert_allclose(best, -2 * slope / np.linalg.norm(slope), atol=1e-9)


@pytest.mark.parametrize(("n", "k"), [(256, 16), (2**20, 3000)])
def test_gate_s_erm_with_a_gate_half_open_solves_its_linear_conditions(n, k):
    ridge, tie = 1 / (k * n**0.5), (k + 1) * (n - k) / (n * (n + 1))
    # The unknowns are u, v, s and the multiplier of the gate, on which the nearest point lies.
    conditions = [
        [ridge, 0, 0, k],
        [0, tie + ridge, -tie, -1],
        [0, -tie, tie + ridge, 0],
        [-k, 1, 0, 1 + k**2],
    ]
    _, v, _, push = np.linalg.solve(conditions, [n**-0.5, 0, 0, 1 - k])
    assert 0.3 < v < 0.7
    job = {"n": n, "params": {"k": k, "m": 2**52}, "hyper": {"ridge": ridge}, "trials": 2}
    results = scolab.sweep("gate", algorithm="erm", metric="population_risk", **job).results
    fresh_loss = (1 + k**2) * push**2 / 2 + (k + 1) * v**2 / (2 * (n + 1))
    assert results["population_risk"].iloc[0] == pytest.approx(fresh_loss, rel=1e-3)


def test_root_lattice_s_erm_stops_where_round_off_takes_over(monkeypatch):
    from scipy.sparse import linalg

    solve, solves = linalg.spsolve, []
    monkeypatch.setattr(linalg, "spsolve", lambda *given: solves.append(1) or solve(*given))
    p = BUILT_IN["root_lattice"].point(0.1, 10, 256, levels=32)
    Reduced(((1, 254), (2, 1)), p).minimiser(0.03)  # the repeated sample's residual tends to 0
    assert 10 < len(solves) < 200


@pytest.mark.slow
@pytest.mark.parametrize(("name", "size"), [("root_lattice", "levels"), ("gate", "k")])
def test_sgd_and_ridge_erm_agree_with_the_reference(name, size):
    algorithms = [
        {"name": "sgd", "sampling": "replacement,reshuffle"},
        {"name": "erm", "ridge": 0.1},
    ]
    job = {"n": 4, "eta": 0.2, "steps": 24, "params": {size: 2, "m": 7}, "algorithm": algorithms}
    compiled, literal = (
        scolab.sweep(name, backend=backend, trials=3, **job).results
        for backend in ("cpu", "reference")
    )
    assert list(compiled["status"]) == ["ok"] * 3
    np.testing.assert_allclose(compiled["excess_risk"], literal["excess_risk"], rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gate --n 4 --set k=3", "k ≤ n/2"),
        ("gate --n 4096 --algorithm sgd", "covers only GD"),
        ("gate --n 1048576 --algorithm erm --set k=100000 --hyper ridge=1e-8", "round-off"),
        ("root_lattice --n 4096 --schedule 1/t", "--schedule"),
        ("root_lattice --n 4 --set levels=5", "levels at most"),
    ],
)
def test_what_cannot_run_is_refused_with_the_reason(scolab, line, message):
    ran = scolab(f"sweep --construction {line}")
    assert ran.status == 2
    assert message in " ".join(ran.err.split())
