"""Run a full-batch algorithm on gradients that are handed to it, with no problem behind them."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from ...analysis.worst_case.coefficients import Map
from ...constructions.core.definition import Point, Vector
from ...errors import InputError
from ..core.variant import Variant


def _refuse(what: str) -> NoReturn:
    raise InputError(f"it {what}, and only steps along the training risk's gradient are covered.")


@dataclass(frozen=True)
class _FullBatchStep:
    """The `step` of an update, which offers only the mean gradient."""

    t: int
    eta: float
    size: int
    oracle: Map

    def gradient(self, w: Vector, i: int | None = None, /) -> Vector:
        return self.oracle(w) if i is None else self.gradients(w)

    def gradients(self, w: Vector, /) -> Vector:
        _refuse("takes the gradients of single samples")

    def loss(self, w: Vector, i: int | None = None, /) -> float:
        _refuse("looks at the loss, so it is not linear")

    def normal(self, count: int, /) -> Vector:
        _refuse("draws noise")

    uniform = normal


@dataclass(frozen=True)
class VariantWalk:
    """An algorithm at one point. `step_sizes`, if given, replace η times its schedule."""

    algorithm: Variant
    point: Point
    step_sizes: tuple[float, ...] = ()

    def with_eta(self, eta: float) -> "VariantWalk":
        return replace(self, point=replace(self.point, eta=float(eta)))

    def with_step_sizes(self, sizes: Vector) -> "VariantWalk":
        return replace(self, step_sizes=tuple(sizes.tolist()))

    def __call__(self, start: Vector, gradient: Map, project: Map, /) -> Vector:
        algorithm, p, steps = self.algorithm, self.point, range(self.point.steps)
        h, etas = algorithm.hyperparameters_at(p), self.step_sizes or algorithm.etas(p, steps)
        iterates, state = [start, start], algorithm.rule.first_state(start, h)
        for done, eta, beta in zip(steps, etas, algorithm.betas(p, steps), strict=True):
            step = _FullBatchStep(done + 1, float(eta), p.n, gradient)
            moved, state = algorithm.stepped(iterates[-1], iterates[-2], beta, state, step, h)
            iterates.append(project(moved))
        count = algorithm.averaged(p, p.steps)
        return np.asarray(np.mean(iterates[-1 - count : -1], axis=0)) if count else iterates[-1]
