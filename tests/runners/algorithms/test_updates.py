"""The built-in updates against their equations, and their kernel against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from support import INSTANCES, assert_mean_is, cells_of, label, measures, outcomes

import scolab
from scolab.constructions import BUILT_IN
from scolab.constructions.core.streams import DATA
from scolab.runners.backends.dense import every_output

UPDATES = ("adam", "adagrad", "sam", "dp_sgd", "sgld")
ETA, BATCH, N = 0.3, 3, 12


def adam(w, batches):
    m = v = 0
    for t, gradients in enumerate(batches, start=1):
        g = gradients(w).mean(axis=0)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        w = w - ETA * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return w


def adagrad(w, batches):
    seen = []
    for gradients in batches:
        seen.append(gradients(w).mean(axis=0))
        w = w - ETA * seen[-1] / (np.linalg.norm(seen, axis=0) + 1e-10)
    return w


def sam(w, batches):
    for gradients in batches:
        g = gradients(w).mean(axis=0)
        w = w - ETA * gradients(w + 0.4 * g / np.linalg.norm(g)).mean(axis=0)
    return w


def dp_sgd(w, batches):
    for gradients in batches:
        norms = np.linalg.norm(gradients(w), axis=1)
        w = w - ETA * (gradients(w) * (0.3 / np.maximum(norms, 0.3))[:, None]).mean(axis=0)
    return w


@pytest.mark.parametrize(
    ("equations", "hyper"),
    [(adam, {}), (adagrad, {}), (sam, {"rho": 0.4}), (dp_sgd, {"clip": 0.3, "noise": 0})],
)
@pytest.mark.parametrize(
    "name", ["regression", pytest.param("regression+lemma12", marks=pytest.mark.slow)]
)
def test_an_update_follows_its_equations(name, equations, hyper):
    """On a direct sum, the norms are those of the whole gradient."""
    one_pass = {"sampling": "one_pass", "batch": BATCH, "steps": N // BATCH, "iterate": "last"}
    job = {"algorithm": equations.__name__, "hyper": hyper, "eta": ETA, "n": N, "trials": 1}
    [cell] = cells_of(name, **job, **one_pass)
    data = cell.problem.draw_training_set(cell.stream(0, DATA), cell.point)
    x, signs = data if "+" in name else (data, None)
    d = x.shape[1]

    def batch(rows):
        def gradients(w):
            of_regression = (x[rows] @ w[:d] - x[rows, 0])[:, None] * x[rows]
            if signs is None:
                return of_regression
            return np.column_stack([of_regression, w[d] / cell.point.tau + signs[rows]])

        return gradients

    batches = [batch(slice(first, first + BATCH)) for first in range(0, N, BATCH)]
    expected = equations(np.zeros(d + ("+" in name)), batches)
    np.testing.assert_allclose(every_output(cell)[0, 0], expected, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize(
    ("name", "hyper", "variance"),
    [
        ("sgld", {"beta": 3}, 2 * ETA / 3),
        ("dp_sgd", {"clip": 100, "noise": 0.02}, (ETA * 100 * 0.02 / 2) ** 2),
    ],
)
@pytest.mark.slow
def test_the_noise_has_its_variance_and_is_fresh_in_each_step(name, hyper, variance):
    job = {"eta": ETA, "steps": 9, "n": 2, "batch": 2, "iterate": "last", "trials": 20_000}
    [cell] = cells_of("lemma20", algorithm=name, hyper=hyper, **job)
    expected = 0
    for curvature in (1, 1 / cell.point.tau):
        kept = (1 - ETA * curvature) ** 2
        expected += curvature / 2 * (kept**9 + variance * (1 - kept**9) / (1 - kept))
    assert_mean_is(measures(cell)["excess_risk"], expected)


def test_noise_gives_a_deterministic_loss_trials_and_an_error():
    table = scolab.sweep("lemma20", algorithm="sgd,sgld", steps=8, n=2, progress=False).results
    assert list(table["trials"]) == [1, 1000]
    assert list(table["stderr"] > 0) == [False, True]


def assert_kernel_is_literal(source, **options):
    job = {"eta": 0.2, "steps": 23, "n": 5, "trials": 6} | options
    [cell] = cells_of(source, **job)
    width = len(cell.measures)
    found, literal = (outcomes(cell, backend)[:, :width] for backend in ("cpu", "reference"))
    assert (literal[:, 0] > 0).any()
    np.testing.assert_allclose(found, literal, rtol=1e-7, atol=1e-12)
    np.testing.assert_array_equal(found, outcomes(cell, threads=1)[:, :width])


@pytest.mark.slow  # each pair compiles a kernel
@pytest.mark.parametrize(
    ("algorithm", "name", "params"),
    [
        (algorithm, name, params)
        for algorithm in UPDATES
        for name, params in INSTANCES
        if algorithm in ("adam", "sgld") or name in ("regression", "lemma14")
    ],
    ids=label,
)
def test_every_built_in_gives_the_literal_answer(algorithm, name, params):
    """An instance sees only whether an update adds noise, so it runs one of each kind. An update
    sees only gradients, so it runs on a dense instance and a sparse one."""
    if params.get("witness") == "law" and algorithm in ("dp_sgd", "sgld"):
        with pytest.raises(scolab.InputError, match=r"may move them\. Use --set start=spread"):
            cells_of(name, params=params, algorithm=algorithm, n=5)
    else:
        # On regression two gradients can cancel, and a tiny eps would blow up their round-off.
        hyper = {"eps": 0.05} if name == "regression" and algorithm in ("adam", "adagrad") else {}
        assert_kernel_is_literal(name, params=params, algorithm=algorithm, batch=2, hyper=hyper)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "adam", "batch": 2, "sampling": "reshuffle", "iterate": "suffix"},
        {"algorithm": "adam", "schedule": "1/sqrt(t)", "radius": 0.6, "iterate": "last"},
        {"algorithm": "sgld", "coupled": True, "params": {"start": "spread", "copies": 2}},
        {"algorithm": "sgld"},  # its noise moves the copies that Adam leaves out
    ],
    ids=label,
)
def test_the_shared_settings_apply(options):
    assert_kernel_is_literal("lemma14", **options)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("radial", {"u": 2}),
        pytest.param("example3", {}, marks=pytest.mark.slow),
        pytest.param("network", {"loss": "logistic"}, marks=pytest.mark.slow),
    ],
    ids=label,
)
def test_a_homogeneous_model_runs_any_update(name, params):
    assert_kernel_is_literal(name, params=params, algorithm="sam", eta=0.02)


@pytest.mark.parametrize("settings", [{}, {"radius": 0.5}], ids=label)
def test_a_sum_that_runs_whole_has_the_training_sets_and_balls_of_its_parts(settings):
    job = {"n": 6, "steps": 30, "trials": 5, "progress": False, **settings}
    both = ["sgd", {"name": "sam", "rho": 0}]
    by_parts, whole = scolab.sweep("regression+lemma12", algorithm=both, **job).results.itertuples()
    assert whole.excess_risk == pytest.approx(by_parts.excess_risk, rel=1e-10)
    assert whole.gap == pytest.approx(by_parts.gap, rel=1e-10)


def test_leak_s_coordinates_are_exchangeable_for_an_algorithm_that_tells_them_apart():
    [cell] = cells_of("leak", algorithm="sgd", n=6, steps=1, params={"d": 8})
    draw = BUILT_IN["leak"].draw_training_set
    counts = [draw(s, cell.point).sum(axis=0) for s in cell.streams(range(4000), DATA)]
    for coordinate in (0, -1):
        assert_mean_is(np.array(counts)[:, coordinate], 6 * (1 - 8 ** (-1 / 6)))


def test_a_trajectory_ends_at_the_sweep_s_result():
    [cell] = cells_of("regression", algorithm="adam", n=4, steps=40, trials=3)
    along = measures(replace(cell, checkpoints=(1, 7, 40)))["excess_risk"]
    np.testing.assert_allclose(along[:, -1], measures(cell)["excess_risk"], rtol=1e-12)
