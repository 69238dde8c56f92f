"""What an algorithm sees in Python: a step of an update, or the training set of a solver.

constructions/cpu/updates.py has the same step for compiled code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from ...constructions.core.definition import Point, Samples, Vector
from ...constructions.core.streams import block, uniform_of


class _Losses(Protocol):
    def loss(self, w: Vector, z: Any, p: Point) -> float: ...

    def gradient(self, w: Vector, z: Any, p: Point) -> Vector: ...


class Noise:
    """An algorithm's own random numbers: the lane of a trial's stream that belongs to one step."""

    def __init__(self, key: np.uint64, lane: int) -> None:
        self._key, self._lane, self._blocks_drawn = key, np.uint64(lane), 0

    def _uniform_pairs(self, count: int) -> tuple[Vector, Vector]:
        """Draw at least `count` numbers, two from each block."""
        first = self._blocks_drawn
        self._blocks_drawn += (count + 1) // 2
        numbers = np.arange(first, self._blocks_drawn, dtype=np.uint64)
        a, b, c, d = block(self._key, self._lane, numbers)
        return uniform_of(a, b), uniform_of(c, d)

    def uniform(self, count: int, /) -> Vector:
        return np.column_stack(self._uniform_pairs(count)).ravel()[:count]

    def normal(self, count: int, /) -> Vector:
        first, second = self._uniform_pairs(count)  # for the transform of Box and Muller
        radius, angle = np.sqrt(-2 * np.log(1 - first)), 2 * np.pi * second
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).ravel()[:count]


class Step(Noise):
    def __init__(
        self, t: int, eta: float, problem: _Losses, p: Point, batch: Sequence[Any], key: np.uint64
    ) -> None:
        super().__init__(key, t)
        self.t, self.eta, self._problem, self._p, self._batch = t, eta, problem, p, batch
        self.size = len(batch)

    def _chosen(self, i: int | None) -> Sequence[Any]:
        if i is None:
            return self._batch
        if isinstance(i, bool) or not isinstance(i, Integral):
            raise TypeError(f"a sample's number in the batch must be an integer, not {i!r}")
        if not 0 <= i < self.size:
            raise IndexError(f"the batch has the samples 0 to {self.size - 1}, and not {i}")
        return [self._batch[i]]

    def loss(self, w: Vector, i: int | None = None, /) -> float:
        chosen = self._chosen(i)
        return sum(self._problem.loss(w, z, self._p) for z in chosen) / len(chosen)

    def gradient(self, w: Vector, i: int | None = None, /) -> Vector:
        chosen = self._chosen(i)
        return np.asarray(sum(self._problem.gradient(w, z, self._p) for z in chosen) / len(chosen))

    def gradients(self, w: Vector, /) -> Vector:
        return np.array([self._problem.gradient(w, z, self._p) for z in self._batch])


@dataclass(frozen=True)
class Training:
    data: Samples
    p: Point
    start: Vector
    radius: float  # of the ball that the output must lie in, which is infinite for none
    loss: Callable[[Vector], float]
    gradient: Callable[[Vector], Vector]
    normal: Callable[[int], Vector]
    uniform: Callable[[int], Vector]
    ridge_minimiser: Callable[[float], Vector | None]

    @property
    def minimiser(self) -> Vector | None:
        return self.ridge_minimiser(0.0)
