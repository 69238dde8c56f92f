import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from support import INSTANCES_SLOW_ON_LATTICE, cells_of, label, least_squares, outcomes

import scolab
from scolab.constructions.core.streams import DATA
from scolab.runners.backends.dense import every_output


@pytest.mark.parametrize(("name", "params"), INSTANCES_SLOW_ON_LATTICE, ids=label)
def test_a_built_in_s_own_minimiser_is_where_gd_ends(name, params):
    job = {"params": params, "n": 4, "eta": 0.2, "steps": 16, "trials": 4, "iterate": "last"}
    gd, erm = cells_of(name, algorithm="gd,erm", **job)
    p, problem = gd.point, gd.problem
    for trial, [found] in enumerate(every_output(erm)):
        data = problem.draw_training_set(gd.stream(trial, DATA), p)
        w = problem.start(data, p)
        if problem.construction.quadratic:  # GD's limit is the minimiser nearest to the start
            points = np.vstack([w, w + np.eye(len(w))])
            slope, *moved = (np.mean([problem.gradient(v, z, p) for z in data], 0) for v in points)
            w = w - np.linalg.pinv(np.array(moved) - slope, 1e-10) @ slope
        else:
            w = np.array([data.min()])
        np.testing.assert_allclose(found, w, atol=1e-9)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_scipy_finds_the_same_minimiser(backend):
    [cell] = cells_of("regression", algorithm="erm", n=6, trials=5)
    without = replace(cell.problem.construction, empirical_minimiser=None)
    by_scipy = replace(cell, problem=replace(cell.problem, construction=without))
    np.testing.assert_allclose(outcomes(by_scipy, backend), outcomes(cell), atol=1e-9)


@pytest.mark.parametrize(("ridge", "radius"), [("1/sqrt(n)", None), (0, 0.3), (0.05, 0.3)])
def test_ridge_and_ball_against_linear_algebra(ridge, radius):
    job = {"hyper": {"ridge": ridge}, "radius": radius, "n": 16, "trials": 3}
    [cell] = cells_of(least_squares(), algorithm="erm", **job)
    for trial, [w] in enumerate(every_output(cell)):
        x, y = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)
        weight = 0.25
        if radius:  # the multiplier that makes w stationary must also reproduce it
            assert np.linalg.norm(w) == pytest.approx(radius)
            weight = -(x.T @ (x @ w - y) / 16) @ w / radius**2
        expected = np.linalg.solve(x.T @ x / 16 + weight * np.eye(6), x.T @ y / 16)
        np.testing.assert_allclose(w, expected, atol=1e-6)
    assert not outcomes(cell)[:, cell.measures.index("unconverged")].any()


def test_it_needs_no_step_and_says_which_minimiser_it_found(sweep):
    ran = sweep("lemma19 --algorithm erm --n 16:256:3 --hyper ridge=0,1e-3 --trials 200")
    own = ran.results[ran.results["algorithm_params"] == '{"ridge": 0.0}']
    unseen = (1 - 1 / (2 * own["n"])) ** own["n"]
    assert list(own["excess_risk"]) == pytest.approx(list(unseen / (4 * own["n"])), rel=0.03)
    assert own["method"].str.contains("construction's own").all()
    assert ran.results.drop(own.index)["method"].str.contains("SciPy").all()
    assert "construction's own minimiser" in ran.text


def test_a_solve_that_does_not_converge_is_marked_and_not_fitted():
    absolute = least_squares(
        loss=lambda w, z, p: abs(np.sum(z[0] * w) - z[1] - 0.3),
        gradient=lambda w, z, p: np.sign(np.sum(z[0] * w) - z[1] - 0.3) * z[0],
    )
    job = {"algorithm": "erm", "n": [20, 30, 40], "trials": 2, "backend": "reference"}
    result = scolab.sweep(absolute, **job, progress=False)
    assert set(result.results["status"]) == {"unconverged"}
    assert result.fits["slope"].isna().all()
    assert "did not converge" in result.summary


def test_ridge_is_stable_as_one_over_n():
    """The minimiser is −z̄/(λ + 1/τ), and the replaced sample moves z̄ by 2/n half the time."""
    job = {"n": 10, "eta": 1, "steps": 4, "hyper": {"ridge": 0.75}, "trials": 50}
    result = scolab.stability("lemma12", algorithm="erm", **job, save_trials=True, progress=False)
    assert set(result.trials["distance"].round(7)) == {0, 0.2}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("sweep --construction radial", "has nothing to find"),
        ("trajectory --construction lemma12", "has no steps to follow"),
        ("sweep --construction theorem8 --radius 1", "cannot project a sum"),
        ("sweep --construction lemma12 --schedule 1/t", "--schedule has no effect here"),
        ("sweep --construction lemma12 --hyper ridge=-1", "must lie in [0, inf)"),
    ],
)
def test_what_a_solver_cannot_do(scolab, line, said):
    ran = scolab(f"{line} --algorithm erm")
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_risk_and_a_distance_at_the_solver_s_round_off_are_not_fitted():
    job = {"algorithm": "erm", "hyper": {"ridge": "1/n"}, "n": [8, 16, 32], "trials": 3}
    for name in ("hinge", "lemma19"):
        result = scolab.sweep(name, **job, metric="excess_risk,distance_to_minimiser")
        assert set(result.results["status"]) <= {"roundoff", "zero"}
        assert result.fits["slope"].isna().all()


def test_no_minimiser_and_an_unresolved_ridge_are_unconverged():
    logistic = least_squares(
        loss=lambda w, z, p: np.logaddexp(0, -z[1] * np.sum(z[0] * w)),
        gradient=lambda w, z, p: -z[1] * z[0] * np.exp(-np.logaddexp(0, z[1] * np.sum(z[0] * w))),
    )
    job = {"algorithm": "erm", "n": 8, "trials": 2, "backend": "reference"}
    table = scolab.sweep(logistic, **job, hyper={"ridge": [0, 0.01]}).results
    assert list(table["unconverged"]) == [1, 0]
    assert scolab.sweep("lemma19", **job, hyper={"ridge": 1e-30}).results["unconverged"][0] == 1


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_the_minimum_is_reached_whatever_the_features_scales(scale):
    scales = np.r_[scale, np.ones(19)]

    def sample(rng, count, p):
        x = rng.normal(size=(count, 20)) * scales
        return x, x.sum(axis=1) + 0.1 * rng.normal(size=count)

    def rows(**own):
        badly_scaled = least_squares(
            sample=sample,
            risk=lambda w, p: (np.sum((scales * (w - 1)) ** 2) + 0.01) / 2,
            minimiser=lambda p: np.ones(20),
            parameters={"d": 20},
            **dict.fromkeys(("smoothness", "realizable", "start_distance")),
            **own,
        )
        return scolab.sweep(badly_scaled, algorithm="erm", n=[64, 256], trials=4).results

    found = rows()
    exact = rows(empirical_minimiser=lambda d, p: np.linalg.lstsq(d[0] / scales, d[1])[0] / scales)
    ok = found.status == "ok"
    assert ok.all() or scale > 1e6
    np.testing.assert_allclose(found.excess_risk[ok], exact.excess_risk[ok], rtol=1e-2)


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_the_minimum_over_a_ball_is_reached_whatever_the_features_scales(scale):
    scales, radius = np.r_[scale, np.ones(5)], 1.5

    def sample(rng, count, p):
        x = rng.normal(size=(count, 6)) * scales
        return x, x.sum(axis=1) + 0.1 * rng.normal(size=count)

    badly_scaled = least_squares(
        sample=sample, **dict.fromkeys(("smoothness", "realizable", "start_distance"))
    )
    [cell] = cells_of(badly_scaled, algorithm="erm", n=32, radius=radius, trials=3)
    unconverged = outcomes(cell)[:, cell.measures.index("unconverged")]
    assert not unconverged.any() or scale > 1e6
    for trial, [w] in enumerate(every_output(cell)):
        x, y = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)

        def ridged(weight, x=x, y=y):
            rows = np.vstack([x, np.sqrt(weight) * np.eye(6)]) / scales
            return np.linalg.lstsq(rows, np.r_[y, np.zeros(6)])[0] / scales

        best = ridged(brentq(lambda weight: np.linalg.norm(ridged(weight)) - radius, 0, 1e3))
        losses = [np.sum((x @ v - y) ** 2) for v in (w, best)]
        assert unconverged[trial] or losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.parametrize(
    ("construction", "options", "named"),
    [
        ("regression", {}, False),
        ("shalev_shwartz", {}, False),
        (least_squares(), {}, False),
        ("lemma12", {}, True),
        ("amir", {"steps": 4}, True),
        (least_squares(start=lambda data, p: np.full(6, p.tau)), {}, True),
        ("regression", {"hyper": {"ridge": "1/T"}}, True),
        ("regression", {"params": {"d": "T/64"}}, True),
        ("regression", {"rate": "1/tau + 1/n", "bound": "upper"}, True),
        ("regression", {"steps": [8, 16]}, True),
    ],
)
def test_eta_and_t_are_named_only_where_something_uses_them(construction, options, named):
    job = {"algorithm": "erm", "n": [4, 5, 6], "trials": 2, "backend": "reference"}
    result = scolab.sweep(construction, **job | options, progress=False)
    assert ("η = " in result.summary) == named
    assert bool(re.search(r"^ *η +T +n", result.summary, re.MULTILINE)) == named
    assert result.fits["sweep"].str.contains("η").any() == named


def test_beside_sgd_it_shares_the_panel_and_has_no_steps_in_its_rows():
    job = {"n": [4, 5, 6], "trials": 2, "steps": 8, "rate": "1/n", "bound": "upper"}
    result = scolab.sweep("regression", algorithm="erm,sgd", **job, progress=False)
    rows = [line for line in result.summary.splitlines() if line.endswith(" ok")]
    assert [row.split()[:2] for row in rows] == [["0.5", "8"], ["-", "-"]] * 3
    assert [axes.get_title("left") for axes in result.figure().axes] == ["η = 0.5, T = 8"]


@pytest.mark.parametrize(("d", "factor"), [(8, 1e4), (8, 1e6), (8, 1e8), (80, 1e6)])
def test_the_minimum_is_reached_where_the_features_share_a_large_factor(d, factor):
    def sample(rng, count, p):
        x = rng.normal(size=(count, d)) + factor * rng.normal(size=(count, 1))
        return x, x @ np.linspace(-1, 2, d) + 0.1 * rng.normal(size=count)

    unstated = dict.fromkeys(("smoothness", "realizable", "start_distance"))
    shared = least_squares(sample=sample, parameters={"d": d}, **unstated)
    [cell] = cells_of(shared, algorithm="erm", n=4 * d, trials=4)
    unconverged = outcomes(cell)[:, cell.measures.index("unconverged")]
    assert not unconverged.any() or factor > 1e6
    for trial, [w] in enumerate(every_output(cell)):
        x, y = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)
        losses = [np.sum((x @ v - y) ** 2) for v in (w, np.linalg.lstsq(x, y)[0])]
        assert unconverged[trial] or losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.parametrize("n", [4, 40])
def test_of_many_minimisers_it_keeps_the_nearest_to_the_start(n):
    def sample(rng, count, p):
        return rng.normal(size=(count, 3)).repeat(2, axis=1), rng.normal(size=count)

    twice = least_squares(sample=sample, **dict.fromkeys(("smoothness", "realizable")))
    [cell] = cells_of(twice, algorithm="erm", n=n, trials=20)
    assert not outcomes(cell)[:, cell.measures.index("unconverged")].any()
    for trial, [w] in enumerate(every_output(cell)):
        data = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)
        np.testing.assert_allclose(w, np.linalg.lstsq(*data)[0], atol=1e-5)
