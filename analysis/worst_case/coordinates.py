"""Check a worst instance in coordinates, with no use of the program that found it.

The population has m values, and each subset of them has its own axes. The gradients are written out
from the Gram blocks, and the points come from running the method on them, on every training set.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..means import Array
from .coefficients import Walk, run_on
from .question import MINIMISER, OUTPUT, START, LinearMethod

_MOST_WORK, _MOST_NUMBERS = 5e10, 3e7
_ROUNDOFF = 1e-11


class Checked(NamedTuple):
    population: int
    inequalities: int
    violation: float  # the most by which any of them fails


def _factor(gram: Array) -> Array:
    """Return vectors with these inner products, in as few coordinates as they need."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > _ROUNDOFF * values.max()
    return np.asarray(vectors[:, kept] * np.sqrt(values[kept]))


@dataclass(frozen=True, eq=False)
class _Space:
    instance: Mapping[str, Any]
    factors: Sequence[Array]
    population: int

    @cached_property
    def _subsets(self) -> list[NDArray[np.bool_]]:
        """For each block, a row for each subset of its order, which marks the members."""
        values = np.arange(self.population)
        return [
            np.array([np.isin(values, each) for each in combinations(values, block["order"])])
            for block in self.instance["blocks"]
        ]

    def vectors(
        self, kind: str, points: Sequence[str], within: Sequence[int], loss: int | None = None
    ) -> Array:
        """Write out a vector at each point, on the axes of the subsets of `within`."""
        outside, pieces = ~np.isin(np.arange(self.population), within), []
        for block, factor, subsets in zip(
            self.instance["blocks"], self.factors, self._subsets, strict=True
        ):
            named, zero = dict(zip(block["basis"], factor, strict=True)), 0 * factor[0]
            inside = subsets[:, outside].sum(axis=1) == 0
            has_loss = np.zeros_like(inside) if loss is None else subsets[:, loss]
            plain, own = (
                np.array([named.get(f"{k} at {p}", zero) for p in points]).reshape(-1, 1, len(zero))
                for k in (kind, f"own {kind}")
            )
            piece = np.where(has_loss[:, None], own, plain) * inside[:, None]
            pieces.append(piece.reshape(len(points), len(subsets) * len(zero)))
        return np.hstack(pieces)


class _Training(NamedTuple):
    """The method's points on one training set."""

    queries: Array
    iterates: Array
    normals: Array
    output: Array


def _trained(space: _Space, walk: Walk, method: LinearMethod, samples: Sequence[int]) -> _Training:
    [start], names = space.vectors("position", [START], []), method.query_names
    means = np.mean([space.vectors("gradient", names, samples, i) for i in samples], axis=0)
    normals = space.vectors("normal", method.iterate_names, samples)
    run = run_on(walk, start, np.vstack([means, 0 * start])[list(method.calls)], normals)
    queries = [run.queries[method.calls.index(k)] for k in range(len(names))]
    iterates = np.reshape(run.iterates[: len(normals)], (-1, len(start)))
    return _Training(np.reshape(queries, (-1, len(start))), iterates, normals, run.output)


def _slacks_of_a_loss(
    space: _Space, runs: Mapping[tuple[int, ...], _Training], method: LinearMethod, loss: int
) -> Iterator[Array]:
    instance = space.instance
    positions, gradients, names = (
        [],
        [space.vectors("gradient", [MINIMISER], [loss], loss)],
        [MINIMISER],
    )
    positions.append(0 * gradients[0])
    for samples, run in runs.items():
        points = method.query_names if loss in samples else [OUTPUT]
        positions.append(run.queries if loss in samples else run.output[None])
        gradients.append(space.vectors("gradient", points, [*samples, loss], loss))
        names += points
    w, g = np.vstack(positions), np.vstack(gradients)
    f = np.array([instance["values"].get(name, 0.0) for name in names])
    squares, along = (g**2).sum(axis=1), w @ g.T
    distances = squares[:, None] + squares - 2 * g @ g.T
    yield (
        f[:, None]
        - f
        - along
        + along.diagonal()
        - distances / (2 * (instance["smoothness"] or math.inf))
    )
    if instance["lipschitz"] is not None:
        yield instance["lipschitz"] ** 2 - squares
    if instance["noise"] is not None:
        yield instance["noise"] ** 2 - squares[:1]


def _slacks_of_the_domain(space: _Space, runs: Sequence[_Training]) -> Iterator[Array]:
    start = space.vectors("position", [START], [])
    yield 1 - (start**2).sum(axis=1)
    iterates, normals = np.vstack([r.iterates for r in runs]), np.vstack([r.normals for r in runs])
    if len(iterates):
        domain = np.vstack([iterates, start, 0 * start])
        yield 1 - ((iterates - start) ** 2).sum(axis=1)
        yield (normals * iterates).sum(axis=1)[:, None] - normals @ domain.T
        yield space.vectors("gradient", [MINIMISER], []) @ domain.T


def checked(instance: Mapping[str, Any], walk: Walk, method: LinearMethod) -> Checked | None:
    """Check the largest affordable population, up to the 2n + 1 that shows every overlap."""
    n, blocks = instance["n"], instance["blocks"]
    factors = [_factor(np.array(block["gram"])) for block in blocks]

    def is_affordable(m: int) -> bool:
        dimension = sum(
            math.comb(m, b["order"]) * len(f.T) for b, f in zip(blocks, factors, strict=True)
        )
        points = math.comb(m, n) * len(method.rows)
        return (
            m * points**2 * dimension <= _MOST_WORK
            and points * max(dimension, points) <= _MOST_NUMBERS
        )

    population = n
    while population <= 2 * n and is_affordable(population + 1):
        population += 1
    if population == n:
        return None
    space = _Space(instance, factors, population)
    runs = {
        each: _trained(space, walk, method, each) for each in combinations(range(population), n)
    }
    count, violation = 0, 0.0
    of_losses = (_slacks_of_a_loss(space, runs, method, loss) for loss in range(population))
    for group in (_slacks_of_the_domain(space, list(runs.values())), *of_losses):
        for slacks in group:
            count, violation = count + slacks.size, max(violation, -float(slacks.min()))
    return Checked(population, count, violation)
