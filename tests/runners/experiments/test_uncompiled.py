"""A small job on a user's construction runs in Python, and gives the compiled run's numbers."""

import math

import numpy as np
import pytest
from support import least_squares, run_python

import scolab

SMALL = {"n": "4,8", "steps": 16, "trials": 8}


@pytest.mark.parametrize("command", [scolab.sweep, scolab.stability])
def test_it_gives_the_same_table_to_round_off(command):
    in_python, compiled = (
        command(least_squares(), **SMALL, backend=b).results for b in (None, "cpu")
    )
    numbers = compiled.select_dtypes("number").columns
    np.testing.assert_allclose(in_python[numbers], compiled[numbers], rtol=1e-7, atol=1e-14)
    assert in_python.drop(columns=numbers).equals(compiled.drop(columns=numbers))


def test_an_overflow_that_python_raises_is_a_divergence():
    def gradient(w, z, p):
        return np.full(len(w), math.sinh(w[0] - z[1]))

    job = {"algorithm": "sgd", "eta": "0.01,4", "steps": 32, "n": 8, "trials": 4}
    in_python, compiled = (
        scolab.sweep(least_squares(gradient=gradient), **job, backend=b).results
        for b in (None, "cpu")
    )
    assert list(in_python["status"]) == list(compiled["status"]) == ["ok", "diverged"]


def test_code_that_does_not_compile_runs_in_python_unless_that_is_too_slow(capsys):
    def gradient(w, z, p):
        return (np.tensordot(z[0], w, 1) - z[1]) * z[0]

    job = {"algorithm": "sgd", "n": 4, "steps": 2000, "trials": 25}
    found = scolab.sweep(least_squares(gradient=gradient), **job).results
    said = capsys.readouterr().err
    assert "np.tensordot(z[0]" in said
    assert "runs uncompiled" in said
    expected = scolab.sweep(least_squares(), **job).results
    np.testing.assert_allclose(found["excess_risk"], expected["excess_risk"], rtol=1e-9)
    with pytest.raises(scolab.InputError, match=r"does not support numpy\.tensordot"):
        scolab.sweep(least_squares(gradient=gradient), **job | {"trials": 10**4})


PROGRAM = """
import sys, scolab
from scolab.runners.commands.new import TEMPLATE
scope = {}
exec(TEMPLATE.read_text(), scope)
for trials in (8, 8000):
    scolab.sweep(scope["construction"], n=4, steps=16, trials=trials)
    print("numba" in sys.modules)
"""


@pytest.mark.slow
def test_only_a_larger_job_loads_the_compiler():
    ran = run_python("-c", PROGRAM)
    assert ran.stdout.split() == ["False", "True"], ran.stderr
