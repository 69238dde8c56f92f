"""Inner products of known combinations of unknown vectors, as a linear map of their Gram blocks."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..means import Array

Indices = NDArray[np.intp]
# All pairings at once cost this many times less, for each one, than those that are needed alone.
_SPEED_OF_A_MULTIPLICATION = 40


class _Side(NamedTuple):
    """The distinct vectors on one side of a family's products, and each product's among them."""

    vectors: Indices
    places: Indices


class _Family(NamedTuple):
    span: slice
    weights: Array
    left: _Side
    right: _Side


@dataclass(frozen=True, eq=False)
class InnerProducts:
    """Product p is Σ weight·xᵀGy over the blocks G and the parts, for its two vectors x and y.

    The products of a family share their weights, and are listed together.
    """

    vectors: Array  # indexed by the block, the part, the vector and the block's basis
    left: Indices
    right: Indices
    family: Indices
    weights: Array  # indexed by the family, the block and the part

    def __call__(self, grams: Array) -> Array:
        every = self.vectors @ grams[:, None] @ self.vectors.swapaxes(2, 3)
        return np.asarray(np.tensordot(self.weights, every)[self.family, self.left, self.right])

    def with_only(self, products: Indices) -> "InnerProducts":
        used, family = np.unique(self.family[products], return_inverse=True)
        return InnerProducts(
            self.vectors, self.left[products], self.right[products], family, self.weights[used]
        )

    def adjoint(self, multipliers: Array) -> Array:
        """Return the blocks whose inner product with the Gram blocks is Σ multiplier·product."""
        count = self.vectors.shape[2]
        table = np.zeros((len(self.weights), count, count))
        table[self.family, self.left, self.right] = multipliers
        weighted = np.tensordot(self.weights, table, (0, 0))
        blocks = (self.vectors.swapaxes(2, 3) @ weighted @ self.vectors).sum(axis=1)
        return np.asarray((blocks + blocks.swapaxes(1, 2)) / 2)

    @cached_property
    def _families(self) -> list[_Family]:
        ends = np.searchsorted(self.family, np.arange(len(self.weights) + 1))
        spans = map(slice, ends, ends[1:])
        return [
            _Family(
                span,
                weights,
                *(_Side(*np.unique(k[span], return_inverse=True)) for k in (self.left, self.right)),
            )
            for span, weights in zip(spans, self.weights, strict=True)
        ]

    def couplings(self, first: Array, second: Array) -> Array:
        """Return tr(A·X·B·Y) for the matrices A and B of every two products.

        X and Y are given by square roots, with X = first·firstᵀ, which keeps the digits of their
        small eigenvalues.
        Each matrix has rank two, so an entry is a sum of products of two inner products. A general
        solver does not use that.
        """
        count, vectors = self.vectors.shape[2], self.vectors
        factored = (vectors @ root[:, None] for root in (first, second))
        inner = np.stack([each[:, :, None] @ each[:, None].swapaxes(3, 4) for each in factored])
        inner = np.ascontiguousarray(inner.reshape(2, -1, count, count).transpose(2, 3, 0, 1))
        found = np.empty((len(self.left), len(self.left)))
        for one, other in combinations_with_replacement(self._families, 2):
            weights = (one.weights[:, :, None] * other.weights[:, None]).ravel() / 4
            used = np.flatnonzero(weights)
            total = np.zeros((len(one.left.places), len(other.left.places)))
            for near, far in ((other.left, other.right), (other.right, other.left)):
                lefts = inner[one.left.vectors[:, None], near.vectors][..., used] * weights[used]
                rights = inner[one.right.vectors[:, None], far.vectors, ::-1][..., used]
                total += _paired(lefts, rights, (one.left, near, one.right, far))
            found[one.span, other.span], found[other.span, one.span] = total, total.T
        return found


def _paired(lefts: Array, rights: Array, sides: tuple[_Side, ...]) -> Array:
    """Return lefts[a, b]·rights[c, d], with a row for each (a, c) and a column for each (b, d)."""
    a, b, c, d = (side.places for side in sides)
    every = math.prod(len(side.vectors) for side in sides)
    if _SPEED_OF_A_MULTIPLICATION * len(a) * len(b) < every:
        return np.asarray(np.einsum("abij,abij->ab", lefts[a[:, None], b], rights[c[:, None], d]))
    return np.asarray(np.tensordot(lefts, rights, ((2, 3), (2, 3)))[a[:, None], b, c[:, None], d])
