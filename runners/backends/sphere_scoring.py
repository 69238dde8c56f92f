"""Work out the outcomes of a homogeneous model, which is scored at its weights' direction."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.homogeneous import sphere_of
from ...constructions.core.sphere import slope_at
from ..cells import Cell
from ..core.metric import Outcome
from .growth import GrowthWatch
from .scoring import Losses, Scoring, Walk, gradient_is_unknown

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
    sphere, p, found = sphere_of(cell.problem), cell.point, []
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


def _rho_values(cell: Cell, w: Vector, batch: list[Any]) -> Iterator[float]:
    """Yield Corollary 1's ratio ρ for each sample at which it is defined."""
    sphere, p = sphere_of(cell.problem), cell.point
    for z in batch:
        one = samples.set_of_one(z)
        margins = sphere.margins(np.array([w, w / np.linalg.norm(w)]), one, p)[:, 0]
        here, on_the_sphere = (slope_at(sphere.loss(p), margin) for margin in margins)
        if on_the_sphere:
            yield here / on_the_sphere


def _finite(values: Vector) -> Vector:
    return np.where(np.isfinite(values), values, np.nan)


def _norms_and_steps(cell: Cell, record: Record, log10_etas: Vector) -> dict[str, Vector]:
    """Return the measures that a run's record gives. `log10_etas` has each output's last step."""
    ratio = (cell.point.H - 2) * record.log_norm_before / math.log(10)
    effective = cell.algorithm.effective
    return {
        "log10_norm": record.log_norm / math.log(10),
        "log10_nominal_step": log10_etas - ratio if effective else log10_etas,
        "log10_effective_step": log10_etas if effective else log10_etas + ratio,
        "least_rho": _finite(record.least_rho),
        "largest_rho": _finite(record.largest_rho),
    }


class SphereScoring(Scoring):
    """An output is the direction of the weights, followed by its run's `Record`."""

    @property
    def held_out(self) -> int:
        return self.cell.tested

    def outputs_at(self, weights: Vector) -> Vector:
        return directions(weights)

    def outputs_along(self, steps: Walk, watch: GrowthWatch | None, pause: Pause) -> Vector:
        if self.cell.algorithm.rule.is_gradient_step:
            return self._directions(steps, pause)
        return directions(super().outputs_along(steps, watch, pause))

    def _directions(self, steps: Walk, pause: Pause) -> Vector:
        """Return each output's direction and record. The raw weights underflow in long runs."""
        ends, outputs = {window.stop for window in self.cell.windows}, []
        (before, _), least, largest = next(steps), np.inf, -np.inf
        for t, (w, batch) in enumerate(steps, start=1):
            for rho in _rho_values(self.cell, before, batch):
                least, largest = min(least, rho), max(largest, rho)
            if t in ends:
                norm = np.linalg.norm(w)
                record = Record(np.log(norm), np.log(np.linalg.norm(before)), least, largest)
                outputs.append([*w / norm, *record])
            before = w
            pause(t / self.cell.point.steps)
        return np.array(outputs)

    def outcomes(
        self,
        numbers: range,
        sets: Sequence[Samples],
        held_out: Sequence[Samples],
        outputs: Vector,
        losses: Losses,
    ) -> Iterator[list[Outcome]]:
        cell, sphere, p = self.cell, sphere_of(self.cell.problem), self.cell.point
        least, best = sphere.least(p), sphere.best(p) if sphere.best else None
        log10_etas = np.log10(cell.algorithm.etas_at(p, [window.stop for window in cell.windows]))
        gradient, count = partial(_tangent_gradients, cell), len(Record._fields)
        for data, test, found in zip(sets, held_out, samples.read_only(outputs), strict=True):
            rows, record = found[:, :-count], Record(*found[:, -count:].T)
            if sphere.population and best is not None:
                excess, accuracy = sphere.population(rows, p)
                means, accuracies = _loss_and_accuracy(cell, np.vstack([rows, best]), data)
                training, fitting, unfitted = means[:-1], accuracies[:-1], means[:-1] - means[-1]
            else:
                excess, accuracy = _loss_and_accuracy(cell, rows, test)
                training, fitting = _loss_and_accuracy(cell, rows, data)
                unfitted = np.full(len(rows), np.nan)
            if cell.problem.deterministic:  # the difference of two risks would be round-off
                training, unfitted = least + excess, excess
            measures = {
                # The minimiser's gap has mean 0, and shares most of the noise of the output's.
                "paired_gap": excess - unfitted,
                "accuracy": accuracy,
                "training_accuracy": fitting,
                **_norms_and_steps(cell, record, log10_etas),
            }
            risks = np.transpose([least + excess, excess, training, unfitted]).tolist()
            values = np.transpose(list(measures.values())).tolist()
            named = (dict(zip(measures, row, strict=True)) for row in values)
            yield [
                Outcome(v, data, p, best, risk, over, own, own_over, gradient, rest)
                for v, (risk, over, own, own_over), rest in zip(rows, risks, named, strict=True)
            ]
