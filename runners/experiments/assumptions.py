"""Estimate the constants of the homogeneous paper's assumptions, along one run.

Each is a supremum over the sphere and all samples, so an estimate from a run is a lower bound.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Vector
from ...constructions.core.homogeneous import HomogeneousModel
from ...constructions.core.streams import DATA
from ..backends.dense import every_output
from ..cells import Cell

_NAMES = ("largest_loss", "lipschitz", "smoothness", "kink")
_SAMPLES = 3  # the worst samples tried, and as many of the most narrowly misclassified
_DIFFERENCE_STEP, _REACH, _HALVINGS = 1e-6, 0.05, 14
_SMOOTH_ENOUGH = 1e-3  # a jump below this fraction of the largest gradient counts as curvature


class _Sample:
    def __init__(self, cell: Cell, z: Any, v: Vector) -> None:
        self._cell, self._z, self._v = cell, z, v
        self.grad = self._grad_along(v, 0.0)

    def _grad_along(self, direction: Vector, length: float) -> Vector:
        w = self._v + length * direction
        return self._cell.problem.gradient(w / np.linalg.norm(w), self._z, self._cell.point)

    def _tangent(self, direction: Vector) -> Vector:
        across = direction - (direction @ self._v) * self._v
        return np.asarray(across / (np.linalg.norm(across) or 1.0))

    def curvature(self) -> float:
        """Estimate the curvature on the flatter side, as the other side may have a kink."""
        direction, found = self.grad, 0.0
        for _ in range(2):
            unit = self._tangent(direction)
            changes = (
                self._grad_along(unit, side * _DIFFERENCE_STEP) - self.grad for side in (1, -1)
            )
            direction = min(changes, key=lambda change: float(change @ change))
            found = max(found, float(np.linalg.norm(direction)) / _DIFFERENCE_STEP)
        return found

    def jump(self) -> float:
        """Estimate the gradient's jump, as the change that survives bisecting a downhill path."""
        unit = self._tangent(-self.grad)
        ends = [(0.0, self.grad), (_REACH, self._grad_along(unit, _REACH))]
        for _ in range(_HALVINGS):
            length = (ends[0][0] + ends[1][0]) / 2
            middle = self._grad_along(unit, length)
            ends[int(np.argmin([np.linalg.norm(middle - g) for _, g in ends]))] = length, middle
        return float(np.linalg.norm(ends[0][1] - ends[1][1]))


def estimates(cell: Cell) -> dict[str, Vector]:
    """Estimate each constant by its largest value up to each checkpoint of the first trial.

    Only a homogeneous model has these constants, so any other problem gets no columns.
    """
    if not isinstance(cell.problem, HomogeneousModel):
        return {}
    sphere, p = cell.problem.sphere, cell.point
    data = cell.problem.draw_training_set(cell.stream(0, DATA), p)
    directions = every_output(replace(cell, trials=1))[0, :, : cell.problem.size(p).dimension]
    found = np.full((len(directions), len(_NAMES)), np.nan)
    for row, v in zip(found, directions, strict=True):
        if not np.isfinite(v).all():
            break
        margins = sphere.margins(v[None], data, p)[0]
        order, wrong = np.argsort(margins), int(np.sum(margins < 0))
        chosen = {*order[:_SAMPLES], *order[max(0, wrong - _SAMPLES) : wrong]}
        each = [_Sample(cell, samples.row(data, index), v) for index in chosen]
        steepest = max(float(np.linalg.norm(sample.grad)) for sample in each)
        jump = max(sample.jump() for sample in each)
        kink = jump / 2 if jump > _SMOOTH_ENOUGH * steepest else 0.0
        row[:] = sphere.loss(p).of(margins).max(), steepest, max(s.curvature() for s in each), kink
    largest = np.maximum.accumulate(found).T
    return {f"estimated_{name}": values for name, values in zip(_NAMES, largest, strict=True)}
