"""Estimate the cost of a cell on a built-in's kernel for variants."""

from dataclasses import replace

from ...constructions.core.definition import Cost
from ..cells import Cell
from ..core.rule import SGD

# A kernel for variants keeps a whole batch's indices and residuals for each of its columns.
LARGEST_KEPT_BATCH, _BYTES_A_KEPT_SAMPLE = 2**16, 80
_SCHEDULED_STEPS = 2**21  # the most step sizes that one call of such a kernel is given
_BYTES_A_SCHEDULED_STEP, _BYTES_A_SHUFFLED_SAMPLE = 24, 16


def variant_cost(cell: Cell) -> Cost:
    """Return a trial's cost on that kernel, where a step costs about as much as its samples."""
    p, algorithm, shortcuts = cell.point, cell.algorithm, cell.problem.shortcuts
    cost_at = shortcuts.variant_cost or shortcuts.tuned_cost
    assert cost_at
    batch = cell.batch if algorithm.rule is SGD and not cell.problem.deterministic else 1
    updates, memory = cost_at(replace(p, steps=p.steps * batch), algorithm.name)
    orders = 0 if algorithm.sampling == "replacement" else _BYTES_A_SHUFFLED_SAMPLE * p.n
    etas = _BYTES_A_SCHEDULED_STEP * min(p.steps, _SCHEDULED_STEPS) if algorithm.schedule else 0
    return Cost(updates, memory + _BYTES_A_KEPT_SAMPLE * batch + orders + etas)
