"""A gradient's last expression is fused with the step, and gives the bits that it would alone."""

import numpy as np
import pytest
from support import cells_of, least_squares, outcomes

import scolab
from scolab.constructions.cpu import oracles
from scolab.constructions.cpu.formulas import Formula
from scolab.constructions.cpu.general_compiler import GeneralCompiler
from scolab.runners.backends import preflight


def cell_of(gradient, algorithm="sgd", d=11, **changes):
    described = least_squares(
        gradient=gradient,
        sample=lambda rng, count, p: (rng.normal(size=(count, d)) / 4, rng.normal(size=count)),
        parameters={"d": d},
        **changes,
    )
    [cell] = cells_of(described, algorithm=algorithm, n=5, steps=24, eta=0.1, trials=3)
    return cell


def is_fused(cell):
    _, few = preflight.try_out(cell)
    kernel = GeneralCompiler(cell.problem, cell.point).kernel(few)
    # A kernel that is read from the cache leaves its gradient uncompiled.
    arguments = np.ones(cell.point.d), (few[0][0], few[1][0]), kernel.point
    kernel.oracle.gradient.compile(tuple(map(kernel.oracle.gradient.typeof_pyval, arguments)))
    return isinstance(kernel.oracle.gradient.nopython_signatures[-1].return_type, Formula)


def every_operation(w, z, p):
    """Its `w[:1]` is broadcast, and is the first entry that a step overwrites."""
    x, y = z
    return -(y - x @ w) * x + w / p.n - 0.25 * (1 - w[:1]) * -x


def through_a_helper(w, z, p):
    return every_operation(w, z, p)


@pytest.mark.parametrize("fixed", [True, False], ids=["fixed shape", "any shape"])
@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_fusing_changes_no_bit(algorithm, fixed, monkeypatch):
    monkeypatch.setattr(oracles.Oracle, "is_worth_fixing", lambda *_: fixed)
    fused, unfused = (cell_of(each, algorithm) for each in (every_operation, through_a_helper))
    assert (is_fused(fused), is_fused(unfused)) == (True, False)
    np.testing.assert_array_equal(outcomes(fused), outcomes(unfused))
    np.testing.assert_allclose(outcomes(fused)[:, :2], outcomes(fused, "reference")[:, :2])


def test_the_loss_may_call_a_fused_gradient():
    cell = cell_of(every_operation, d=1, loss=lambda w, z, p: every_operation(w, z, p)[0] ** 2)
    assert is_fused(cell)
    np.testing.assert_allclose(outcomes(cell)[:, :2], outcomes(cell, "reference")[:, :2])


def two_returns(w, z, p):
    if z[1] > 0:
        return w - z[0]
    return 2 * w


@pytest.mark.parametrize(
    "gradient",
    [
        two_returns,
        lambda w, z, p: w - z[0] if z[1] > 0 else 2 * w,
        lambda w, z, p: w[::-1] - z[0],
        lambda w, z, p: w**3 + (w > 0) - z[0],
    ],
    ids=["two returns", "a choice", "a stride", "other operators"],
)
def test_other_forms_give_what_python_does(gradient):
    cell = cell_of(gradient)
    np.testing.assert_allclose(outcomes(cell)[:, :2], outcomes(cell, "reference")[:, :2])


def shortened(w, z, p):
    length = len(w) if w[0] < 6 else 1 + (z[1] > 0)
    return w[:length] - 10


def mismatched(w, z, p):
    return w - 10 + 0 * z[0][: len(w) - (w[0] > 6)]


@pytest.mark.parametrize(("gradient", "message"), [(shortened, "shape"), (mismatched, "broadcast")])
def test_operands_of_the_wrong_length_are_an_error_in_mid_run(gradient, message):
    cell = cell_of(gradient)
    assert is_fused(cell)
    with pytest.raises(scolab.InputError, match=message):
        outcomes(cell)
