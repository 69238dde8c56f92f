"""Estimate the general kernel's cost, in units of about a nanosecond, without importing Numba."""

from ...constructions.core.built_in import Size
from ...constructions.core.definition import Cost
from ..cells import Cell
from ..core.rule import GD, SGD
from .preflight import size_of

STEPS_PER_CALL = 2**14
_PYTHON_PER_TRIAL = 30_000
# Guesses for an algorithm other than GD and SGD, whose code is not examined.
_ARRAYS_OF_AN_UPDATE, _VECTORS_OF_AN_ALGORITHM, _SOLVER_GRADIENTS = 40, 24, 200


def _stepped_size(cell: Cell) -> Size:
    moving_size = cell.problem.shortcuts.moving_size
    return moving_size(cell.point) if moving_size and cell.moving_part_only else size_of(cell)


def has_sparse_steps(cell: Cell) -> bool:
    """Return whether a step needs to visit only the coordinates that its gradients touch."""
    algorithm, lists_them = cell.algorithm, cell.problem.shortcuts.add_gradient
    if not lists_them or algorithm.rule is not SGD or algorithm.momentum or algorithm.radius:
        return False
    dimension, sample = _stepped_size(cell)
    return 4 * sample * cell.batch < dimension


def gradients_taken(cell: Cell) -> int:
    """Return about how many times one run takes the gradient of a batch."""
    return _SOLVER_GRADIENTS if cell.algorithm.rule.solves else cell.point.steps


def _gradient_work(cell: Cell) -> float:
    if cell.problem.sphere:
        return cell.problem.sphere.step_work(cell.point)
    dimension, sample = _stepped_size(cell)
    return 4 * sample if cell.problem.shortcuts.add_gradient else 8 + (dimension + sample) / 4


def step_work(cell: Cell, rows: int) -> float:
    rule, gradients = cell.algorithm.rule, rows * _gradient_work(cell)
    if not rule.is_gradient_step:
        overhead = _PYTHON_PER_TRIAL if rule.solves else _ARRAYS_OF_AN_UPDATE
        return gradients + (20 if rule.noisy else 2) * _stepped_size(cell).dimension + overhead
    sparse = has_sparse_steps(cell) or (cell.problem.sphere and rows == 1)
    return gradients + (0 if sparse else _stepped_size(cell).dimension / 2) + 4


def trial_cost(cell: Cell) -> Cost:
    p, rule, (dimension, sample) = cell.point, cell.algorithm.rule, size_of(cell)
    rows = 1 if cell.problem.deterministic and rule is GD else cell.batch
    scored, outputs = p.n + 2 * cell.tested, len(cell.windows)
    once = _PYTHON_PER_TRIAL + scored * (_gradient_work(cell) + 20 * sample) + 8 * dimension
    picks = rows * (4 * min(p.steps, STEPS_PER_CALL // rows + 1) + 16) if rule.stochastic else 0
    vectors = 4 + 4 * outputs + (0 if rule.is_gradient_step else _VECTORS_OF_AN_ALGORITHM)
    memory = 8 * vectors * dimension + scored * (16 + 32 * sample) + picks
    work = cell.runs * gradients_taken(cell) * step_work(cell, rows) + outputs * once
    return Cost(work, memory * (1 + bool(cell.coupled)))
