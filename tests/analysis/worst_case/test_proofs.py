"""The certificate's checker and the instance's check accept what is true, and nothing else."""

import copy
from fractions import Fraction

import numpy as np
import pytest

import scolab
from scolab.analysis.worst_case import products
from scolab.analysis.worst_case.check_certificate import check, is_positive_semidefinite
from scolab.analysis.worst_case.coordinates import checked
from scolab.analysis.worst_case.decomposition import Whole
from scolab.analysis.worst_case.program import Program
from scolab.runners.ceiling.request import ceiling_request

PLAIN = {"steps": 4, "n": 3, "iterate": "last"}
PROJECTED = PLAIN | {"lipschitz": 1, "noise": 0.5, "projected": True, "momentum": 0.3}
LARGE = PLAIN | {"n": 1000, "noise": 1}


@pytest.fixture(
    scope="module", params=[PLAIN, PROJECTED, LARGE], ids=["plain", "projected", "large"]
)
def row(request):
    [found] = scolab.ceiling(certify=True, instance=True, **request.param).to_dict("records")
    return found | {"request": ceiling_request(request.param)}


def test_a_certificate_proves_the_ceiling(row):
    assert check(row["certificate"]).endswith(f"at most {row['certificate']['bound']}")
    assert row["certified"] == pytest.approx(row["ceiling"], rel=1e-8)


def scaled(text, factor):
    return str(Fraction(text) * Fraction(factor))


def largest(certificate):
    """The inequality between two steps that has the largest multiplier."""
    multipliers = certificate["multipliers"]
    between = (name for name in multipliers if name.startswith("convexity query"))
    return max(between, key=lambda name: Fraction(multipliers[name]))


@pytest.mark.parametrize(
    "tamper",
    [
        lambda c: c.update(bound=scaled(c["bound"], "0.999999")),
        lambda c: c.update(n=c["n"] - 1 if c["n"] < 9 else c["n"] // 2),
        lambda c: c.update(smoothness="1.01"),
        lambda c: c.update(smoothness="-1"),
        lambda c: c.update(noise="2"),
        lambda c: c.update(output=[scaled(k, "1.05") for k in c["output"]]),
        lambda c: c.update(noise=0),
        lambda c: c.update(eta="2"),
        lambda c: c.update(bound=float("inf")),
        lambda c: c["multipliers"].update(start=scaled(c["multipliers"]["start"], "0.999")),
        lambda c: c["multipliers"].pop(largest(c)),
        lambda c: c["multipliers"].update({"convexity query2 query2 0": "-1e-30"}),
        lambda c: c["multipliers"].update({"convexity query1 query2 1": "0"}),
        lambda c: c["multipliers"].update({"magic": "1"}),
        lambda c: c.update(multipliers={}),
    ],
)
def test_a_certificate_that_was_tampered_with_fails(row, tamper):
    tamper(certificate := copy.deepcopy(row["certificate"]))
    with pytest.raises(ValueError, match=r"bound|squares|cancel|negative|no |not "):
        check(certificate)


def test_a_step_that_subtracts_no_normal_vector_is_no_projection():
    multipliers = {"convexity minimiser output 0": "1", "radius iterate2": "2", "start": "2"}
    method = {"queries": [["0", "0"]], "iterates": [["-1000", "0"]], "output": ["-1000", "0"]}
    losses = {"smoothness": "1", "lipschitz": None, "noise": "0"}
    claim = {"n": 4, "bound": "4", "program": "whole", "multipliers": multipliers, "label": ""}
    with pytest.raises(ValueError, match="not a projection"):
        check(claim | method | losses)


def test_the_exact_test_of_a_matrix_agrees_with_its_eigenvalues():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(300):
        factor = rng.integers(-1, 2, (5, rng.integers(1, 6)))
        matrix = factor @ factor.T - np.diag(rng.random(5) < 0.15)
        form = {(str(a), str(b)): Fraction(int(v), 3) for (a, b), v in np.ndenumerate(matrix)}
        verdicts.append(is_positive_semidefinite(form))
        assert verdicts[-1] == (np.linalg.eigvalsh(matrix)[0] > -1e-9)
    assert 50 < sum(verdicts) < 250


def test_the_instance_holds_in_coordinates_and_a_changed_one_does_not(row):
    if row["n"] > 100:
        assert np.isnan(row["violation"])
        return
    request, instance = row["request"], row["instance"]
    [walk] = request.walks
    method = request.question(walk).method
    assert (row["population"], instance["values"]["output"]) == (7, pytest.approx(row["attained"]))
    assert row["violation"] < 1e-8
    worse = instance | {"values": instance["values"] | {"output": 1.001 * row["attained"]}}
    assert checked(worse, walk, method).violation > 1e-5
    assert checked(instance, walk.with_eta(1.01), method).violation > 1e-5


@pytest.mark.parametrize("speed", [0, 1e9])
def test_the_schur_complement_is_that_of_the_dense_matrices(speed, monkeypatch):
    monkeypatch.setattr(products, "_SPEED_OF_A_MULTIPLICATION", speed)
    request = ceiling_request(PROJECTED | {"steps": 2})
    program = Program(request.question(request.walks[0]), Whole()).semidefinite
    roots = np.random.default_rng(0).normal(size=(2, *program.identity.shape))
    first, second = roots @ roots.swapaxes(2, 3)
    dense = np.array([program.adjoint(unit) for unit in np.eye(len(program.constants))])
    literal = np.einsum("pbij,qbji->pq", dense @ first, dense @ second)
    np.testing.assert_allclose(program.schur_complement(*roots)[0], literal, atol=1e-9)
    np.testing.assert_allclose(program.forward(first), np.tensordot(dense, first, 3), atol=1e-9)
