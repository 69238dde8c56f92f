"""Run a cell in its construction's reduced form, wherever that is valid."""

import numpy as np

from ...analysis.wording import listed
from ...constructions.core import reduced
from ...constructions.core.definition import Vector
from ...constructions.core.reduced import ReducedForm, ReducedRun
from ..cells import Cell, pieces_of
from ..core.measures import Measure
from ..core.metric import Outcome
from .scoring import score

_KNOWN = {"population_risk", "excess_risk", "training_risk"}


def run_of(cell: Cell) -> ReducedRun:
    algorithm, t0 = cell.algorithm, cell.t0 if cell.conditional else None
    how = algorithm.name, cell.hyperparameters, algorithm.sampling, tuple(cell.windows)
    return ReducedRun(cell.point, *how, bool(cell.coupled), t0)


def _needs_no_output(metric: Measure) -> bool:
    """A user's metric is not examined, since it may hand the trial to any other code."""
    known = set(metric.score.__code__.co_names) <= _KNOWN or metric.name == "distance_to_minimiser"
    return known and not metric.version


def _obstacle(cell: Cell, form: ReducedForm) -> str:
    algorithm = cell.algorithm
    if algorithm.rule.version:
        return "does not cover an algorithm of your own"
    for part in ("schedule", "momentum", "radius"):
        if getattr(algorithm, part):
            return f"does not cover --{part}"
    if algorithm.rule.stochastic and cell.batch > 1:
        return "does not cover --batch"
    for metric in cell.metrics:
        if not _needs_no_output(metric):
            return f"does not give the whole output, which {metric.name} needs"
    return form.obstacle(run_of(cell))


def reduced_form_of(cell: Cell) -> ReducedForm | None:
    """Return the construction's reduced form, if it has one that is valid for this cell."""
    form = cell.problem.shortcuts.reduced_form
    return form if form and not _obstacle(cell, form) else None


def why_not_reduced(cell: Cell) -> str:
    """Return a sentence on what keeps a construction's reduced form from this cell, if anything."""
    form = cell.problem.shortcuts.reduced_form
    obstacle = _obstacle(cell, form) if form else ""
    return f"Its reduced form {obstacle}." if obstacle else ""


def reduced_caption(cells: list[Cell]) -> str:
    """Say which of these cells run in a reduced form on the CPU back end."""
    said, pieces = [], pieces_of(cells)
    forms = [(piece, reduced_form_of(piece)) for piece in pieces]
    dense: dict[str, set[int]] = {piece.problem.name: set() for piece in pieces}
    for piece in (piece for piece, form in forms if not form):
        dense[piece.problem.name].add(piece.point.n)
    for piece, form in forms:
        if form:
            sizes = listed([str(n) for n in sorted(dense[piece.problem.name])] or [""])
            but = sizes and f", but for some runs at n = {sizes}"
            said += [
                f"{piece.problem.name} runs in its reduced form{but}.",
                form.caption(run_of(piece)),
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
