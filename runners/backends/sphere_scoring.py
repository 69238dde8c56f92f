"""Work out the outcomes of a homogeneous model, which is scored at its weights' direction."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Samples, Vector
from ..cells import Cell
from ..core.on_the_sphere import SphereOutcome
from .scoring import gradient_is_unknown

_MARGINS_AT_ONCE = 2**20


class Record(NamedTuple):
    """What a run on the sphere records in addition to its direction. Only GD and SGD know all."""

    log_norm: Any
    log_norm_before: Any = math.nan  # before the last step
    least_rho: Any = math.nan
    largest_rho: Any = math.nan


def directions(weights: Vector) -> Vector:
    """Replace each weight vector, along the last axis, by its direction and its `Record`."""
    norms = np.linalg.norm(weights, axis=-1)
    record = np.stack(np.broadcast_arrays(*Record(np.log(norms))), axis=-1)
    return np.concatenate([weights / norms[..., None], record], axis=-1)


def _loss_and_accuracy(cell: Cell, rows: Vector, data: Samples) -> tuple[Vector, Vector]:
    """Return each direction's mean loss and accuracy. A zero or diverged prediction is an error."""
    sphere, p, found = cell.problem.sphere, cell.point, []
    assert sphere
    at_once = max(1, _MARGINS_AT_ONCE // samples.size(data))
    for first in range(0, len(rows), at_once):
        margins = sphere.margins(rows[first : first + at_once], data, p)
        found.append([sphere.loss(p).of(margins).mean(axis=1), (margins > 0).mean(axis=1)])
    losses, accuracies = np.concatenate(found, axis=1)
    return losses, np.where(cell.problem.deterministic, np.nan, accuracies)


def _tangent_gradients(cell: Cell, v: Vector) -> tuple[Vector, Vector]:
    if cell.problem.estimated:
        raise gradient_is_unknown()
    grad = cell.problem.risk_gradient(v, cell.point)
    tangent = np.asarray(grad - (grad @ v) * v)
    return tangent, tangent


def outcomes_on_the_sphere(
    cell: Cell, sets: Sequence[Samples], held_out: Sequence[Samples], outputs: Vector
) -> Iterator[list[SphereOutcome]]:
    sphere, p, algorithm = cell.problem.sphere, cell.point, cell.algorithm
    assert sphere
    least, best = sphere.least(p), sphere.best(p) if sphere.best else None
    given = np.log10(algorithm.etas_at(p, [window.stop for window in cell.windows]))
    gradient, count = partial(_tangent_gradients, cell), len(Record._fields)
    for data, test, found in zip(sets, held_out, samples.read_only(outputs), strict=True):
        rows, record = found[:, :-count], Record(*found[:, -count:].T)
        if sphere.population and best is not None:
            excess, accuracy = sphere.population(rows, p)
            losses, accuracies = _loss_and_accuracy(cell, np.vstack([rows, best]), data)
            training, fitting, unfitted = losses[:-1], accuracies[:-1], losses[:-1] - losses[-1]
        else:
            excess, accuracy = _loss_and_accuracy(cell, rows, test)
            training, fitting = _loss_and_accuracy(cell, rows, data)
            unfitted = np.full(len(rows), np.nan)
        if cell.problem.deterministic:  # the difference of two risks would be round-off
            training, unfitted = least + excess, excess
        ratio = (p.H - 2) * record.log_norm_before / math.log(10)
        steps = (given - ratio, given) if algorithm.effective else (given, given + ratio)
        risks = np.transpose([least + excess, excess, training, unfitted]).tolist()
        more = np.transpose(
            [accuracy, fitting, record.log_norm / math.log(10), *steps, *record[2:]]
        )
        yield [
            SphereOutcome(v, data, p, best, risk, over, own, own_over, gradient, *rest)
            for v, (risk, over, own, own_over), rest in zip(rows, risks, more.tolist(), strict=True)
        ]
