"""Closed forms against independent values and against enumeration; simulation against both."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from support import INSTANCES, assert_mean_is, label, make_cell, outcomes, reference_values

from scolab.constructions import BUILT_IN

REFERENCE = list(reference_values())
WITH_CLOSED_FORM = [
    (name, params)
    for name, params in INSTANCES
    if "start" not in params and name not in ("hinge", "regression", "leak")
]


def exact(cell):
    return cell.problem.exact(cell.point, cell.algorithm.name, cell.algorithm.iterate)


@pytest.mark.parametrize(("cell", "value"), [row for row in REFERENCE if exact(row[0])], ids=str)
def test_closed_forms_match_the_reference_values(cell, value):
    assert exact(cell) == pytest.approx(value, rel=1e-9, abs=0)


def test_only_the_spread_start_lacks_a_closed_form():
    assert {cell.point.start for cell, _ in REFERENCE if exact(cell) is None} == {"spread"}


@pytest.mark.parametrize(("cell", "value"), REFERENCE, ids=str)
def test_simulated_means_match_the_reference_values(cell, value):
    trials = 8000 if cell.point.steps > 1000 else 40_000
    assert_mean_is(outcomes(replace(cell, trials=trials))[:, 0], value)


@pytest.mark.parametrize(
    ("name", "params", "algorithm"),
    [(*each, "gd") for each in WITH_CLOSED_FORM]
    + [(*each, "sgd") for each in WITH_CLOSED_FORM if each[0] != "lattice"],
    ids=label,
)
@pytest.mark.slow
def test_simulated_last_iterates_match_the_closed_forms(name, params, algorithm):
    cell = make_cell(name, algorithm, 0.3, 21, 4, trials=100_000, iterate="last", **params)
    assert_mean_is(outcomes(cell)[:, 0], exact(cell))


def enumerated(problem, p, samples, algorithm):
    """The mean excess risk of both iterates over every dataset and every sequence of picks."""
    everything = [slice(None)] * p.steps
    sequences = list(product(range(p.n), repeat=p.steps)) if algorithm == "sgd" else [everything]
    risks = []
    for data, picks in product(map(np.array, product(samples, repeat=p.n)), sequences):
        path = [problem.start(data, p)]
        for pick in picks:
            batch = data[pick] if algorithm == "gd" else [data[pick]]
            slope = np.mean([problem.gradient(path[-1], z, p) for z in batch], axis=0)
            path.append(path[-1] - p.eta * slope)
        risks.append([problem.risk(np.mean(path[:-1], axis=0), p), problem.risk(path[-1], p)])
    return np.mean(risks, axis=0)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
@pytest.mark.parametrize(("eta", "steps"), [(0.3, 4), (1.0, 3), (1.7, 2), (1.0, 1)])
@pytest.mark.parametrize(
    ("name", "n", "params", "samples"),
    [
        ("lemma12", 3, {}, [-1.0, 1.0]),
        ("lemma20", 1, {}, [0]),
        ("lemma19", 3, {"d": 3}, range(3)),
        ("lemma19", 2, {"d": 1}, range(1)),
        ("lemma14", 3, {"copies": 1, "c": 0.7}, [[0], [1], [2]]),
        ("lemma14", 2, {}, list(product(range(2), repeat=2))),
        ("lemma14", 1, {}, [[0]]),
    ],
)
def test_closed_forms_match_enumeration(name, n, params, samples, eta, steps, algorithm):
    problem = BUILT_IN[name]
    p = problem.point(eta, steps, n, **params)
    closed = [problem.exact(p, algorithm, iterate) for iterate in ("average", "last")]
    np.testing.assert_allclose(closed, enumerated(problem, p, samples, algorithm), 1e-12, 1e-30)


def test_the_spread_start_s_reference_value_matches_enumeration():
    cell, value = next(
        (cell, value)
        for cell, value in REFERENCE
        if exact(cell) is None and (cell.algorithm.name, cell.point.n) == ("gd", 4)
    )
    p = cell.problem.point(cell.point.eta, cell.point.steps, 4, start="spread", copies=1)
    average, _ = enumerated(cell.problem, p, [[0], [1], [2], [3]], "gd")
    assert average == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_closed_forms_reach_their_limits_at_the_longest_horizon(algorithm):
    steps, n = 2**40, 64
    tau = steps / 2
    limits = {
        "lemma12": np.exp(-2) / 2 * tau / n,
        "lemma20": (1 - np.exp(-1)) ** 2 / (2 * tau),
        "lemma19": (1 - 1 / (2 * n)) ** n / (4 * n),
        # SGD's own noise multiplies the witness's risk by 1 + η(1 − 1/n)/(2 − η).
        "lemma14": (1 - np.exp(-1)) * n**2 / (2 * tau**3) * (1 + (algorithm == "sgd") * 63 / 192),
    }
    for name, limit in limits.items():
        assert exact(make_cell(name, algorithm, 0.5, steps, n)) == pytest.approx(limit, 1e-6, 0)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_section_5_reaches_its_limits(algorithm):
    hinge = make_cell("hinge", algorithm, 0.5, 600, 4, trials=100_000, iterate="last")
    assert_mean_is(outcomes(hinge)[:, 0], 1 / (5 * 6 * 7))
    regression = make_cell("regression", algorithm, 0.5, 8000, 16, trials=300, iterate="last")
    assert_mean_is(outcomes(regression)[:, 0], 1 / (8 * 16))
