"""Every formula may use the parameters and the hyperparameters, which may use each other."""

import json
import math

import numpy as np
import pytest
from support import cells_of, least_squares, outcomes

import scolab
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

PARAMETERS = {"k": 3, "d": lambda p: 2 * p.n, "mu": 0.5, "late": lambda p: p.T // 2}
PROBLEM = least_squares(parameters=PARAMETERS)


def _update(w, state, step, h):
    return w - step.eta * step.gradient(w), state


LOCAL = scolab.Algorithm(
    name="local", update=_update, hyperparameters={"M": 4, "K": lambda h: 2 * h.M, "mu": 9.0}
)


def only_cell(**options):
    [cell] = cells_of(PROBLEM, **{"n": 8, "algorithm": "gd"} | options)
    return cell


def test_the_grid_may_use_defaults_and_given_values_in_any_order():
    cell = only_cell(steps="k*n", eta="n/sqrt(d*T)", params={"mu": "sqrt(d)/n"})
    assert (cell.point.T, cell.point.eta) == (24, 8 / math.sqrt(16 * 24))
    assert dict(cell.point.params) == {"k": 3, "d": 16, "mu": 0.5, "late": 12}
    p = only_cell(n="d/3", horizon="k", eta="mu", params={"k": "d/mu", "d": 10, "mu": 0.25}).point
    assert (p.n, p.k, p.T, p.late) == (3, 40, 160, 80)


def test_a_formula_for_an_integer_is_rounded_before_another_reads_it():
    p = only_cell(steps="10*d", params={"d": "n/3"}).point
    assert (p.d, p.T) == (3, 30)


def test_a_sum_s_parameters_go_by_their_numbered_names():
    cells = cells_of("lemma19+regression", algorithm="gd", n=4, steps="d_1*d_2", params={"d_2": 3})
    assert {cell.point.T for cell in cells} == {24}


def test_hyperparameters_are_used_everywhere_and_a_shared_name_is_the_parameter():
    options = {"steps": "K*n", "batch": "M", "radius": "K", "schedule": "1/(t + M)", "eta": "mu"}
    cell = only_cell(algorithm=LOCAL, hyper={"M": "d/8", "mu": "K"}, **options)
    assert dict(cell.hyperparameters.params) == {"M": 2, "K": 4, "mu": 4.0}
    assert (cell.point.T, cell.batch, cell.radius, cell.point.eta) == (32, 2, 4, 0.5)
    np.testing.assert_allclose(cell.algorithm.etas(cell.point, range(2)), [0.5 / 3, 0.5 / 4])


def test_it_runs_what_the_numbers_would():
    job = {"algorithm": LOCAL, "trials": 3, "hyper": {"M": 2}}
    by_formula = only_cell(steps="k*n", batch="M", **job)
    by_number = only_cell(steps=24, batch=2, **job)
    assert np.array_equal(outcomes(by_formula, "reference"), outcomes(by_number, "reference"))


def test_along_a_hyperparameter_each_cell_has_its_own_point():
    options = {"construction": PROBLEM, "algorithm": LOCAL, "n": 8, "steps": "64/M"}
    plan = make_plan(request_from(options | {"hyper": {"M": "1,2,4"}}))
    [line] = (line for group in plan.groups for line in group.lines)
    assert (line.axis, [cell.point.T for cell in line.cells]) == ("M", [64, 32, 16])


def test_a_search_moves_what_depends_on_its_setting():
    job = {"algorithm": LOCAL, "n": 4, "steps": "4*M", "trials": 2, "backend": "reference"}
    [row] = scolab.sweep(PROBLEM, best={"M": "1:k"}, **job).results.to_dict("records")
    assert (json.loads(row["hyperparameters"])["M"], row["steps"]) == (3, 12)


def test_a_trajectory_and_a_pair_of_runs_take_them():
    job = {"algorithm": LOCAL, "n": 4, "steps": "k*M", "trials": 2, "backend": "reference"}
    assert set(scolab.trajectory(PROBLEM, hyper={"M": "1,2"}, **job).table["steps"]) == {3, 6}
    assert list(scolab.stability(PROBLEM, t0="M", **job).results["t0"]) == [4]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"steps": "k*n", "params": {"k": "T"}}, "--steps and --set k depend on each other"),
        ({"params": {"k": "d", "d": "k"}}, "--set k and --set d depend on each other"),
        ({"steps": "2*late"}, "--steps uses late, which in turn depends on it"),
        ({"n": "d", "steps": 4}, "--n uses d, which in turn depends on it"),
        ({"algorithm": LOCAL, "hyper": {"M": "K"}}, "--hyper M uses K, which in turn depends"),
        ({"algorithm": LOCAL, "hyper": {"M": "T"}, "steps": "M"}, "--steps and --hyper M depend"),
        ({"algorithm": ["gd", LOCAL], "steps": "M"}, "--steps uses M, which gd lacks"),
        ({"algorithm": ["sgd", LOCAL], "batch": "M"}, "--batch uses M, which sgd lacks"),
        ({"params": {"k": "k + 1"}}, "uses k, which in turn depends on it"),
    ],
)
def test_a_circle_or_a_missing_name_gets_a_message(options, said):
    with pytest.raises(scolab.InputError, match=said):
        only_cell(**options)


def test_a_parameter_with_no_number_is_named():
    with pytest.raises(scolab.InputError, match="--steps needs copies as a number"):
        cells_of("lemma14", n=40, steps="copies")
