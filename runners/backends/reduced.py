"""Run a cell in its construction's reduced form, wherever that is valid."""

from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np

from ...analysis.wording import listed
from ...constructions.core import reduced
from ...constructions.core.definition import Cost, Pause, Vector
from ...constructions.core.reduced import ReducedForm, ReducedRun
from ...constructions.core.streams import DATA, PICKS
from ..cells import ALGORITHM, METRIC, STABILITY, TRAJECTORY, Cell, pieces_of
from ..core.metric import Outcome
from .executor import Backend, Executor
from .kernels import kernels_of
from .scoring import needs_whole_output, score
from .task import Task, tasks_of

_SCORING_WORK = 4000  # of one output, in Python


def run_of(cell: Cell) -> ReducedRun:
    algorithm, t0 = cell.algorithm, cell.t0 if cell.conditional else None
    how = algorithm.name, cell.hyperparameters, algorithm.sampling, tuple(cell.windows)
    p = cell.stated_at
    schedule = algorithm.schedule_bounds(p) if algorithm.schedule else None

    def multipliers() -> Vector:
        return algorithm.etas(p, range(p.steps)) / p.eta

    return ReducedRun(cell.point, *how, bool(cell.coupled), t0, multipliers, schedule)


def _form_of(cell: Cell) -> ReducedForm:
    form = cell.problem.shortcuts.reduced_form
    assert form
    return form


def _obstacle(cell: Cell) -> str:
    if cell.algorithm.rule.version:
        return "does not cover an algorithm of your own"
    if cell.algorithm.rule.stochastic and cell.batch > 1:
        return "does not cover --batch"
    return needs_whole_output(cell) or _form_of(cell).obstacle(run_of(cell))


def reduced_caption(cells: list[Cell], backend: Backend) -> str:
    """Say which of these cells run in a reduced form on this back end."""
    pieces, said = pieces_of(cells), []
    is_reduced = [backend.executor_for(piece) is EXECUTOR for piece in pieces]
    dense: dict[str, set[int]] = {piece.problem.name: set() for piece in pieces}
    for piece in compress(pieces, np.logical_not(is_reduced)):
        dense[piece.problem.name].add(piece.point.n)
    for piece in compress(pieces, is_reduced):
        sizes = listed([str(n) for n in sorted(dense[piece.problem.name])] or [""])
        but = sizes and f", but for some runs at n = {sizes}"
        said += [
            f"{piece.problem.name} runs in its reduced form{but}.",
            _form_of(piece).caption(run_of(piece)),
        ]
    return " ".join(dict.fromkeys(filter(None, said)))


def _no_gradient(w: Vector) -> tuple[Vector, Vector]:
    raise AssertionError("a metric that reads the gradient does not run in a reduced form")


def rows_of(cell: Cell, found: Vector) -> Vector:
    """Score what a reduced form gave, with a row for each trial."""
    least, origin = cell.problem.stated("minimum_risk", cell.point), np.zeros(1)
    assert least is not None

    def outcome(own: list[float]) -> Outcome:
        excess, training = own[reduced.EXCESS], own[reduced.TRAINING_EXCESS]
        risks = least + excess, excess, least + training, training
        # The output is read only for its distance from the minimiser.
        w = np.array([own[reduced.SQUARED_NORM] ** 0.5])
        return Outcome(w, None, cell.point, origin, *risks, _no_gradient)

    rows = score(cell, ([*map(outcome, trial)] for trial in found.tolist()))
    if cell.coupled:
        rows = np.column_stack([rows, found[:, 0, reduced.PAIR :]])
    if cell.algorithm.rule.solves:  # the minimiser is in closed form, so no solve fails to converge
        rows = np.column_stack([rows, np.zeros(len(rows))])
    return rows


def _cost(cell: Cell) -> Cost:
    updates, memory = _form_of(cell).cost(run_of(cell))
    return Cost(updates + _SCORING_WORK * len(cell.windows), memory + 1024 * len(cell.windows))


def _run(cell: Cell, trials: range, pause: Pause) -> Vector:
    keys = (cell.keys_of(trials, purpose) for purpose in (DATA, PICKS))
    return rows_of(cell, kernels_of(cell.problem.name).reduced(run_of(cell), *keys, pause))


def _tasks(cell: Cell, threads: int) -> Iterator[Task]:
    return tasks_of(cell, partial(_run, cell), _cost(cell), threads)


EXECUTOR = Executor(
    name="its reduced form",
    supports=frozenset(
        {
            ALGORITHM,
            METRIC,
            STABILITY,
            TRAJECTORY,
            "hyper",
            "iterate",
            "suffix",
            "batch",
            "sampling",
            "schedule",
        }
    ),
    lacking=lambda cell: "" if cell.problem.shortcuts.reduced_form else "it has no reduced form",
    obstacle=_obstacle,
    cost=_cost,
    tasks=_tasks,
)
