"""Split each random vector into orthogonal blocks, so that an inner product is a weighted sum.

Every vector belongs to one loss i. In each block it has two parts, one that is free of sample i
and one that is not. Each is a combination of the block's basis, whose Gram matrix is unknown.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..means import Array
from .question import MINIMISER, OUTPUT, START, Question

GRADIENT, OWN_GRADIENT, NORMAL, POSITION = "gradient", "own gradient", "normal", "position"
Name = tuple[str, str]  # a kind of vector, and its point


@dataclass(frozen=True, eq=False)
class Block:
    """The parts of one order of Hoeffding's decomposition."""

    question: Question
    order: int

    def _has_gradient(self, point: str, kind: str) -> bool:
        _, losses, _ = self.question
        if point == MINIMISER:  # its mean is 0, unless the minimiser lies on the domain's edge
            is_there = kind == OWN_GRADIENT or len(self.question.method.iterates) > 0
            return losses.noise > 0 and is_there and self.order == (kind == OWN_GRADIENT)
        return 0 <= self.order - (kind == OWN_GRADIENT) <= self._rests[point]

    @cached_property
    def _rests(self) -> dict[str, int]:
        return self.question.rests

    @cached_property
    def basis(self) -> list[Name]:
        kinds = GRADIENT, OWN_GRADIENT
        gradients = [(k, p) for k in kinds for p in self._rests if self._has_gradient(p, k)]
        iterates = self.question.method.iterate_names if self.order <= self.question.n else []
        normals = [(NORMAL, point) for point in iterates]
        return [(POSITION, START)] * (self.order == 0) + gradients + normals

    def multiplicity(self, kind: str) -> float:
        """Return about how many times a basis vector of this kind counts in a squared norm."""
        return float(math.comb(self.question.n, self.order - (kind == OWN_GRADIENT)))

    def weights(self, overlap: int) -> tuple[float, float]:
        """Return the weight of each part, for two points that share so many other samples."""
        with_the_loss = math.comb(overlap, self.order - 1) if self.order else 0
        return float(math.comb(overlap, self.order)), float(with_the_loss)

    def units(self, kind: str, points: Sequence[str]) -> Array:
        """Return each of these basis vectors, or 0 where the block has none."""
        rows = [[name == (kind, point) for name in self.basis] for point in points]
        return np.array(rows, dtype=np.float64).reshape(len(points), len(self.basis))

    def gradients(self, points: Sequence[str]) -> tuple[Array, Array]:
        return self.units(GRADIENT, points), self.units(OWN_GRADIENT, points)

    def mean_gradients(self, points: Sequence[str]) -> Array:
        without, own = self.gradients(points)
        return without + (own - without) * (self.order / self.question.n)

    @property
    def moves(self) -> Array:
        """The vectors that the method's coefficients multiply."""
        method = self.question.method
        normals = self.units(NORMAL, method.iterate_names)
        return np.vstack([self.mean_gradients(method.query_names), normals])

    def of_a_run(self, vectors: Array, has_the_loss: bool) -> tuple[Array, Array]:
        """Split vectors that are symmetric in a training set, with or without sample i in it."""
        return vectors, vectors * has_the_loss


class Shared(Block):
    """Among n + 1 samples, what all runs and losses share of the orders beyond the first."""

    def _has_gradient(self, point: str, kind: str) -> bool:
        return self._rests[point] > 0 and kind == GRADIENT

    def multiplicity(self, kind: str) -> float:
        return 1.0

    def weights(self, overlap: int) -> tuple[float, float]:
        return float(overlap > 0), 0.0

    def mean_gradients(self, points: Sequence[str]) -> Array:
        return self.gradients(points)[0]


class Labelled(Shared):
    """The rest of those orders: a term for the run and one for the loss, each summing to 0.

    A run is named by the sample that it leaves out. A part is here the piece of a term that is
    orthogonal to the terms of label i, or the piece that is not.
    """

    def _has_gradient(self, point: str, kind: str) -> bool:
        return self._rests[point] > 0 and (point != OUTPUT or kind == OWN_GRADIENT)

    def weights(self, overlap: int) -> tuple[float, float]:
        n = self.question.n
        return ((overlap >= n - 1) * (1 + 1 / n) - (n + 1) / n**2, 1.0) if overlap else (0.0, 0.0)

    def gradients(self, points: Sequence[str]) -> tuple[Array, Array]:
        of_run, of_loss = super().gradients(points)
        return of_run, of_loss - of_run / self.question.n

    def mean_gradients(self, points: Sequence[str]) -> Array:
        of_run, of_loss = super().gradients(points)
        return of_run - of_loss / self.question.n

    def of_a_run(self, vectors: Array, has_the_loss: bool) -> tuple[Array, Array]:
        return (vectors, -vectors / self.question.n) if has_the_loss else (0 * vectors, vectors)


@dataclass(frozen=True)
class Whole:
    """Every order and every overlap, which gives the worst case itself."""

    name = "whole"
    # Iterates are compared with each other as if they were outputs, or else as queries.
    iterates_have_the_loss = False

    def blocks(self, question: Question) -> list[Block]:
        return [Block(question, order) for order in range(question.n + 2)]

    def overlaps(self, first: int, second: int, n: int) -> Sequence[int]:
        """Return the overlaps at which two points with these rests are compared, largest last."""
        return range(min(first, second) + 1)


class LeaveOneOut(Whole):
    """Only the overlap 0, and those that occur among n + 1 samples. That gives an upper bound."""

    name = "leave-one-out"
    iterates_have_the_loss = True

    def blocks(self, question: Question) -> list[Block]:
        return [Block(question, 0), Block(question, 1), Shared(question, 2), Labelled(question, 2)]

    def overlaps(self, first: int, second: int, n: int) -> Sequence[int]:
        return [0, *range(max(first + second - n, 1), min(first, second) + 1)]


class EndOrders(Whole):
    """Only the two lowest orders and the two highest. That gives a lower bound.

    Up to n − 2, every inequality is then linear in the overlap, so the ends of that range suffice.
    """

    name = "end orders"

    def blocks(self, question: Question) -> list[Block]:
        return [Block(question, order) for order in sorted({0, 1, question.n, question.n + 1})]

    def overlaps(self, first: int, second: int, n: int) -> Sequence[int]:
        return [0, *range(max(n - 2, 1), min(first, second) + 1)]


class Optimization(Whole):
    """Only order 0, in which nothing depends on the sample: the worst case of optimization."""

    name = "optimization"

    def blocks(self, question: Question) -> list[Block]:
        return [Block(question, 0)]

    def overlaps(self, first: int, second: int, n: int) -> Sequence[int]:
        return [min(first, second)]
