"""The spectral back end: GD on a quadratic, with each sampled training set's output taken from an
eigendecomposition. It is used only where it is asked for."""

from collections.abc import Iterator, Sequence
from functools import partial

from ...analysis.wording import SPECTRAL
from ...constructions.core.definition import Cost
from ..cells import METRIC, STABILITY, TRAJECTORY, Cell
from ..core.rule import GD
from . import dense, preflight
from .executor import Backend, Executor
from .task import Task, tasks_of

_PYTHON_PER_TRIAL = 400_000


def _not_quadratic(cell: Cell) -> str:
    for part in cell.problem.parts:
        if not part.construction.quadratic or part.construction.radius is not None:
            fix = "" if part.built_in else ". If it is, and has no radius, give it quadratic=True"
            return (
                f"the spectral back end needs a quadratic loss, and {part.name} does not declare "
                f"one{fix}"
            )
    return ""


def _not_gd(cell: Cell) -> str:
    return "" if cell.algorithm.rule is GD else "does not cover SGD"


def _reduced_cost(cell: Cell) -> Cost:
    p, shortcuts = cell.point, cell.problem.shortcuts
    assert shortcuts.quadratic_cost
    search = shortcuts.sparse_form.search_work(p) if shortcuts.sparse_form else 0
    work, memory = shortcuts.quadratic_cost(p, len(cell.windows))
    return Cost(_PYTHON_PER_TRIAL + search + work, memory)


def _reduced_tasks(cell: Cell, threads: int) -> Iterator[Task]:
    from .spectral_runs import run_reduced

    return tasks_of(cell, partial(run_reduced, cell), _reduced_cost(cell), threads)


def _dense_cost(cell: Cell) -> Cost:
    p, outputs, (dimension, sample) = cell.point, len(cell.windows), preflight.size_of(cell)
    work = dimension * (dimension**2 + p.n * (40 + dimension + sample))
    memory = 48 * dimension * (dimension + outputs) + (p.n + 2 * cell.tested) * (16 + 32 * sample)
    return Cost(cell.runs * (_PYTHON_PER_TRIAL + work), memory)


def _dense_tasks(cell: Cell, threads: int) -> Iterator[Task]:
    from .spectral_runs import DenseRunner

    return tasks_of(cell, DenseRunner(cell).run, _dense_cost(cell), threads)


def _prepare(cells: Sequence[Cell]) -> None:
    dense.prepare(cells)
    for cell in preflight.one_cell_per_user_point(cells):
        from .spectral_runs import DenseRunner

        DenseRunner(cell).run(range(1), lambda done: None)


# It decomposes a built-in's reduced problem, which does not give the whole output.
REDUCED = Executor(
    name="its reduced quadratic",
    supports=frozenset({TRAJECTORY, "iterate"}),
    lacking=lambda cell: "" if cell.problem.shortcuts.quadratic else "it has no reduced quadratic",
    obstacle=_not_gd,
    cost=_reduced_cost,
    tasks=_reduced_tasks,
)
_DENSE = Executor(
    name="the spectral back end, which runs plain GD,",
    supports=REDUCED.supports | {METRIC, STABILITY},
    lacking=_not_quadratic,
    obstacle=_not_gd,
    cost=_dense_cost,
    tasks=_dense_tasks,
)
BACKEND = Backend(
    name="spectral",
    executors=(REDUCED, _DENSE),
    largest_work=1e14,
    parallel=True,
    only_algorithm=GD.name,
    method=SPECTRAL,
    prepare=_prepare,
)
