"""Say which setting keeps a cell from a faster way to run it, and what that costs."""

from collections.abc import Iterable
from dataclasses import replace

from ...errors import InputError
from ..backends.executor import Backend
from ..cells import Cell, pieces_of
from ..core.rule import GD, SGD
from ..core.variant import Variant

_NOTABLE = 5  # a factor in the work


def plain_run(cell: Cell) -> Cell:
    """Return the cell under plain GD or SGD, or under its solver, with no further metric."""
    rule = cell.algorithm.rule
    plain = Variant(SGD if rule.stochastic else GD, sampling=cell.algorithm.sampling)
    algorithm = replace(cell.algorithm, radius=None) if rule.solves else plain
    return replace(cell, algorithm=algorithm, metrics=(), coupled=None, checkpoints=())


def _factor(cell: Cell, backend: Backend) -> float:
    """Estimate a cell's work over that of its plain runs on as many gradients."""
    try:
        plain = sum(backend.cost(piece).updates for piece in plain_run(cell).pieces)
    except InputError:
        return 1.0
    gradients = cell.runs * (cell.batch if cell.algorithm.rule.stochastic else 1)
    return backend.cost(cell).updates / (gradients * plain)


def _reason(cell: Cell, backend: Backend) -> str:
    if len(cell.parts) > 1 and cell.metrics:
        return f"its parts cannot run apart under --metric {cell.metrics[-1].name}"
    if len(cell.parts) > 1:
        return f"its parts cannot run apart under {cell.algorithm.name}"
    return backend.why_not_faster(cell)


def slowdown(cell: Cell, backend: Backend) -> str:
    """Return a sentence on why this piece of a cell runs the slower way, if it does."""
    if not (reason := _reason(cell, backend)):
        return ""
    if (factor := _factor(cell, backend)) < _NOTABLE:
        return f"{reason[0].upper()}{reason[1:]}."
    amount = f"about {float(f'{factor:.1g}'):,.0f}" if factor < 1e9 else "over a billion"
    return f"{cell.problem.name} takes {amount} times the work of a plain run, since {reason}."


def worst_slowdown(cells: Iterable[Cell], backend: Backend) -> str:
    """Return that sentence for the costliest piece of these cells, if it is notably slowed."""
    piece = max(pieces_of(cells), key=lambda each: each.trials * backend.cost(each).updates)
    return slowdown(piece, backend) if _factor(piece, backend) >= _NOTABLE else ""
