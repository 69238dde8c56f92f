"""The semidefinite program of a question, in the arrays that the solver takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from ..means import Array
from .decomposition import GRADIENT, NORMAL, POSITION, Block, Name, Whole
from .inequalities import MEAN_AT_MINIMISER, OFFSET, PULL, Inequality, Product, inequalities
from .products import InnerProducts
from .question import MINIMISER, OUTPUT, START, Question
from .solver import Semidefinite, Solution

_CURVATURES = np.linspace(0, 1, 5)


def _parts(block: Block, kept: Whole) -> dict[Name, Array]:
    """Return the two parts, in one block, of every vector that an inequality may name."""
    method, losses, _ = block.question
    queries, iterates = method.query_names, method.iterate_names
    [start], normals, moves = (
        block.units(POSITION, [START]),
        block.units(NORMAL, iterates),
        block.moves,
    )
    found: dict[Name, Array] = {}

    def add(kind: str, points: Sequence[str], parts: Sequence[Array]) -> None:
        found.update(zip(((kind, point) for point in points), np.stack(parts, 1), strict=True))

    for points, positions, has_the_loss in (
        (queries, start + method.queries @ moves, True),
        ([OUTPUT], start + method.output[None] @ moves, False),
        ([MINIMISER], 0 * start[None], False),
    ):
        gradients = np.array(block.gradients(points))
        add(GRADIENT, points, list(gradients))
        add(
            PULL,
            points,
            list(gradients / losses.smoothness - block.of_a_run(positions, has_the_loss)),
        )
    offsets = method.iterates @ moves
    for kind, points, vectors in (
        (POSITION, [*iterates, START, MINIMISER], np.vstack([start + offsets, start, 0 * start])),
        (OFFSET, iterates, offsets),
        (NORMAL, iterates, normals),
        (MEAN_AT_MINIMISER[0], [MINIMISER], block.units(GRADIENT, [MINIMISER])),
    ):
        add(kind, points, block.of_a_run(vectors, kept.iterates_have_the_loss))
    return found


@np.errstate(all="ignore")  # an unstable method may overflow, and its solve then fails
def _sizes(question: Question) -> tuple[dict[str, float], dict[str, float]]:
    """Estimate each point's distance from w* and its gradient's norm, from some quadratics."""
    method, (smoothness, lipschitz, noise), _ = question
    steepest = smoothness if smoothness < math.inf else lipschitz
    slopes, distances = np.zeros((len(method.output), len(_CURVATURES))), []
    for index, row in enumerate([*method.queries, method.output]):
        positions = np.clip(1 + row @ slopes, -1, 1) if len(method.iterates) else 1 + row @ slopes
        distances.append(max(1.0, np.abs(positions).max()))
        slopes[index : index + 1] = np.clip(
            steepest * _CURVATURES * positions, -lipschitz, lipschitz
        )
    reach = dict(zip(question.rests, [*distances, 0.0], strict=True))
    return reach, {k: min(steepest * far + noise, lipschitz) for k, far in reach.items()}


@dataclass(frozen=True, eq=False)
class Program:
    """Each unknown is in units of its expected size, so that the solver meets numbers near 1."""

    question: Question
    kept: Whole

    @cached_property
    def inequalities(self) -> list[Inequality]:
        return inequalities(self.question, self.kept)

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.kept.blocks(self.question) if block.basis]

    @cached_property
    def points(self) -> list[str]:
        """The points whose values are unknown. At the minimiser the value is 0."""
        return [point for point in self.question.rests if point != MINIMISER]

    @cached_property
    def units(self) -> list[Array]:
        """For each block, the unit in which each vector of its basis is measured."""
        norms = _sizes(self.question)[1]
        return [
            np.array(
                [
                    norms.get(point, 1.0) / block.multiplicity(kind) ** 0.5
                    for kind, point in block.basis
                ]
            )
            for block in self.blocks
        ]

    @cached_property
    @np.errstate(all="ignore")
    def value_units(self) -> Array:
        reach, norms = _sizes(self.question)
        return np.array([reach[point] * norms[point] for point in self.points])

    @cached_property
    def _products(self) -> dict[Product, int]:
        used = {each for row in self.inequalities for weight, each in row.products if weight}
        ordered = sorted(used, key=lambda each: (each.overlap, each.left[0], each.right[0], each))
        return {each: index for index, each in enumerate(ordered)}

    @cached_property
    def _vectors(self) -> dict[Name, int]:
        names = dict.fromkeys(name for each in self._products for name in each[:2])
        return {name: index for index, name in enumerate(names)}

    @np.errstate(all="ignore")
    def coordinates(self, question: Question) -> Array:
        """Return the vectors of this question, or of one whose method's coefficients differ."""
        side = max(map(len, self.units))
        found = np.zeros((len(self.blocks), 2, len(self._vectors), side))
        for own, block, units in zip(found, self.blocks, self.units, strict=True):
            parts = _parts(type(block)(question, block.order), self.kept)
            own[:, :, : len(units)] = np.stack([parts[name] for name in self._vectors], 1) * units
        return found

    def grams_of(self, solution: Solution) -> list[Array]:
        """Return a solution's Gram blocks in the units of the problem itself."""
        pairs = zip(solution.grams, self.units, strict=True)
        return [gram[: len(own), : len(own)] * np.outer(own, own) for gram, own in pairs]

    @cached_property
    @np.errstate(all="ignore")
    def semidefinite(self) -> Semidefinite:
        rows, products, vectors = self.inequalities, self._products, self._vectors
        families = {(each.overlap, each.left[0], each.right[0]): None for each in products}
        numbers = {family: index for index, family in enumerate(families)}
        inner = InnerProducts(
            vectors=self.coordinates(self.question),
            left=np.array([vectors[each.left] for each in products]),
            right=np.array([vectors[each.right] for each in products]),
            family=np.array([numbers[k.overlap, k.left[0], k.right[0]] for k in products]),
            weights=np.array([[block.weights(k) for block in self.blocks] for k, _, _ in families]),
        )
        entries = [
            (w, k, products[each]) for k, row in enumerate(rows) for w, each in row.products if w
        ]
        weights, *places = zip(*entries, strict=True)
        values = np.array([[row.values.get(point, 0.0) for point in self.points] for row in rows])
        return Semidefinite(
            products=inner,
            sides=np.array([len(block.basis) for block in self.blocks]),
            mixing=coo_array((weights, tuple(places)), (len(rows), len(products))).tocsr(),
            values=values * self.value_units,
            constants=np.array([row.constant for row in rows]),
            objective=self.value_units * [point == OUTPUT for point in self.points],
        )
