"""Estimate the general kernel's cost, in units of about a nanosecond, without importing Numba."""

from ...constructions.core.built_in import Size
from ...constructions.core.definition import Cost
from ..cells import Cell
from ..core.measures import GRADIENT_NORM
from ..core.rule import GD
from .preflight import size_of

STEPS_PER_CALL = 2**14
_PYTHON_PER_TRIAL, _PYTHON_PER_CALL = 30_000, 5_000
# Guesses for an algorithm other than GD and SGD, whose code is not examined.
_ARRAYS_OF_AN_UPDATE, _VECTORS_OF_AN_ALGORITHM, _SOLVER_GRADIENTS = 40, 24, 200


def stepped_size(cell: Cell) -> Size:
    moving_size = cell.problem.shortcuts.moving_size
    return moving_size(cell.point) if moving_size and cell.moving_part_only else size_of(cell)


def gradients_taken(cell: Cell) -> int:
    """Return about how many times one run takes the gradient of a batch."""
    return _SOLVER_GRADIENTS if cell.algorithm.rule.solves else cell.point.steps


def _gradient_work(cell: Cell) -> float:
    if (work := cell.problem.gradient_work(cell.point)) is not None:
        return work
    dimension, sample = stepped_size(cell)
    return 4 * sample if cell.problem.shortcuts.whole_sparse_form else 8 + (dimension + sample) / 4


def step_work(cell: Cell, rows: int) -> float:
    rule, gradients = cell.algorithm.rule, rows * _gradient_work(cell)
    if not rule.is_gradient_step:
        overhead = _PYTHON_PER_TRIAL if rule.solves else _ARRAYS_OF_AN_UPDATE
        return gradients + (20 if rule.noisy else 2) * stepped_size(cell).dimension + overhead
    # A problem that knows its gradient's cost has a kernel that moves w as it takes one gradient.
    fused = rows == 1 and cell.problem.gradient_work(cell.point) is not None
    return gradients + (0 if fused else stepped_size(cell).dimension / 2) + 4


def _risk_gradient_work(part: Cell) -> float:
    """Return the work of the population gradient, if a metric is known to need that."""
    problem = part.problem
    if GRADIENT_NORM not in part.metrics or problem.shortcuts.risk_gradient:
        return 0
    if problem.is_finite_sum:  # its gradient is the mean of n, in Python
        return part.point.n * (_PYTHON_PER_CALL + _gradient_work(part))
    dimension = stepped_size(part).dimension if problem.construction.risk else 0
    return 2 * dimension * (_PYTHON_PER_CALL + 2 * dimension)


def scoring_cost(cell: Cell) -> Cost:
    """Return the cost of drawing a trial in Python, and of holding and scoring its outputs."""
    (dimension, sample), outputs = size_of(cell), len(cell.windows)
    scored = cell.point.n + 2 * cell.tested
    # A loss with a sparse gradient reads few coordinates too, unless it is written otherwise.
    is_sparse = len(cell.parts) == 1 and cell.problem.construction.sparse_gradient
    loss = 8 if is_sparse else _gradient_work(cell)
    once = _PYTHON_PER_TRIAL + scored * (loss + 20 * sample) + 8 * dimension
    once += sum(map(_risk_gradient_work, cell.parts))
    return Cost(outputs * once, 32 * (1 + outputs) * dimension + scored * (16 + 32 * sample))


def trial_cost(cell: Cell) -> Cost:
    p, rule, scoring = cell.point, cell.algorithm.rule, scoring_cost(cell)
    rows = 1 if cell.problem.deterministic and rule is GD else cell.batch
    picks = rows * (4 * min(p.steps, STEPS_PER_CALL // rows + 1) + 16) if rule.stochastic else 0
    vectors = 0 if rule.is_gradient_step else _VECTORS_OF_AN_ALGORITHM
    memory = scoring.memory + 8 * vectors * size_of(cell).dimension + picks
    work = scoring.updates + cell.runs * gradients_taken(cell) * step_work(cell, rows)
    return Cost(work, memory * (1 + bool(cell.coupled)))
