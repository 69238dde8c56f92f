"""The spectral back end: GD on a quadratic, with each sampled training set's output taken from an
eigendecomposition. It is used only where it is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...constructions.core.definition import Cost
from ...errors import InputError
from ..cells import Cell
from ..core.rule import GD
from . import cpu, preflight
from .task import Backend, Task

_PYTHON_PER_TRIAL = 400_000


def has_own_quadratic(cell: Cell) -> bool:
    """Test if the reduced problem applies. Coupled runs and metrics need the whole output."""
    return bool(cell.problem.shortcuts.quadratic) and not (cell.coupled or cell.metrics)


def _check(cell: Cell) -> None:
    algorithm = cell.algorithm
    for part in cell.problem.parts:
        if not part.construction.quadratic or part.construction.radius is not None:
            fix = "" if part.built_in else " If it is, and has no radius, give it quadratic=True."
            raise InputError(
                f"the spectral back end needs a quadratic loss, and {part.name} does not declare "
                f"one.{fix} Use --backend cpu."
            )
    if algorithm.rule is not GD or not algorithm.plain:
        raise InputError(
            "the spectral back end runs plain GD, with the average or the last iterate. For SGD "
            "and other variants, use --backend cpu."
        )


def _cost(cell: Cell) -> Cost:
    _check(cell)
    p, shortcuts, outputs = cell.point, cell.problem.shortcuts, len(cell.windows)
    if shortcuts.quadratic_cost and shortcuts.tuned_cost and has_own_quadratic(cell):
        drawing = shortcuts.tuned_cost(replace(p, steps=1), GD.name).updates
        work, memory = shortcuts.quadratic_cost(p, outputs)
        return Cost(_PYTHON_PER_TRIAL + drawing + work, memory)
    dimension, sample = preflight.size_of(cell)
    work = dimension * (dimension**2 + p.n * (40 + dimension + sample))
    memory = 48 * dimension * (dimension + outputs) + (p.n + 2 * cell.tested) * (16 + 32 * sample)
    return Cost(cell.runs * (_PYTHON_PER_TRIAL + work), memory)


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    from .spectral_runs import DenseRunner, run_reduced

    if has_own_quadratic(cell):
        return cpu.tasks_of(cell, lambda *args: run_reduced(cell, *args), _cost(cell), threads)
    return cpu.tasks_of(cell, DenseRunner(cell).run, _cost(cell), threads)


def _prepare(cells: Sequence[Cell]) -> None:
    cpu.BACKEND.prepare(cells)
    for cell in preflight.one_cell_per_user_point(cells):
        from .spectral_runs import DenseRunner

        DenseRunner(cell).run(range(1), lambda done: None)


BACKEND = Backend(
    name="spectral",
    cost=_cost,
    largest_work=1e14,
    tasks=_tasks,
    parallel=True,
    only_algorithm=GD.name,
    prepare=_prepare,
)
