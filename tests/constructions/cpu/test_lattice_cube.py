"""lattice's SGD on the whole cube, against the reference and the kernel of the small subsets."""

import numpy as np
import pytest
from support import assert_same_trials, label, make_cell, outcomes, run_python

from scolab.constructions.cpu import lattice, lattice_cube
from scolab.runners.backends import cpu, kernels, tuned

both_iterates = pytest.mark.parametrize("iterate", ["average", "last"])


def cube_cell(steps, n, iterate="average", **params):
    cell = make_cell("lattice", "sgd", 0.7, steps, n, 4, iterate, **params)
    assert kernels.kernel_for(cell) is lattice_cube.KERNEL
    return cell


@both_iterates
def test_the_cube_is_the_literal_run(iterate):
    cell = cube_cell(20, 8, iterate, m=9, levels=4)
    assert_same_trials(outcomes(cell), outcomes(cell, "reference"))


@both_iterates
@pytest.mark.parametrize(
    "params",
    [{"n": 13, "levels": 6}, {"n": 10, "levels": 10, "m": 10**6}, {"n": 8, "levels": 4, "m": 4}],
    ids=label,
)
def test_the_two_kernels_agree(iterate, params, monkeypatch):
    """The first has many large faces, the second one, and the third fewer values than a face."""
    cell = cube_cell(600, iterate=iterate, **params)
    on_the_cube = outcomes(cell)
    monkeypatch.setattr(lattice, "fills_cube", lambda p: False)
    assert_same_trials(on_the_cube, outcomes(cell))


def test_a_run_cut_at_any_step_gives_the_same_bits(monkeypatch):
    cell = cube_cell(100, 13, levels=6)
    whole = outcomes(cell)
    monkeypatch.setattr(tuned, "_STEPS_PER_CALL", 7)
    assert np.array_equal(outcomes(cell), whole)


@pytest.mark.slow
def test_the_narrow_registers_of_other_processors_pass_too():
    """The lines, the faces and the generator's vectors are all smaller without AVX-512."""
    # On the lowest versions, the libraries that conftest imports warn of each other's deprecations.
    options = ("-m", "not slow", "-W", "ignore::DeprecationWarning")
    ran = run_python("-m", "pytest", *options, __file__, NUMBA_CPU_NAME="generic")
    assert ran.returncode == 0, ran.stdout


def test_the_memory_estimate_covers_the_cube():
    cell = cube_cell(2, 19, levels=9)
    state = lattice_cube.KERNEL.allocate(cell.point)
    assert sum(np.asarray(each).nbytes for each in state) <= cpu.BACKEND.cost(cell).memory
