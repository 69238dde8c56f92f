"""Read a method's coefficients by running it, and refuse one that is not linear."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...errors import InputError
from ..means import Array
from .question import LinearMethod

Map = Callable[[Array], Array]
_SCALES, _DIMENSION = (1.0, 1e-6, 1e6), 3  # of the random runs


class Walk(Protocol):
    """Run a method from a start, given the training risk's gradient and the projection."""

    def __call__(self, start: Array, gradient: Map, project: Map, /) -> Array: ...


class _Run(NamedTuple):
    queries: list[Array]  # one for each call
    iterates: list[Array]
    output: Array

    @property
    def points(self) -> Array:
        return np.array([*self.queries, *self.iterates, self.output])


@np.errstate(all="ignore")
def run_on(walk: Walk, start: Array, gradients: Array, normals: Array) -> _Run:
    """Answer the calls with these gradients and normal vectors in turn, and then with zeros."""
    queries: list[Array] = []
    iterates: list[Array] = []

    def gradient(point: Array) -> Array:
        queries.append(np.array(point, dtype=np.float64))
        return np.array(
            gradients[len(queries) - 1] if len(queries) <= len(gradients) else 0 * start
        )

    def project(point: Array) -> Array:
        iterates.append(point - (normals[len(iterates)] if len(iterates) < len(normals) else 0))
        return iterates[-1].copy()

    return _Run(queries, iterates, walk(start.copy(), gradient, project))


def _on_unit_vectors(walk: Walk) -> tuple[_Run, int]:
    """Give the start, each gradient and each normal vector a coordinate of its own."""
    none = np.zeros((0, _DIMENSION))
    first = run_on(walk, np.ones(_DIMENSION), none, none)
    calls = len(first.queries)
    units = np.eye(1 + calls + len(first.iterates))
    return run_on(walk, units[0], units[1 : 1 + calls], units[1 + calls :]), calls


@np.errstate(all="ignore")
def require_linear(walk: Walk) -> None:
    """Raise InputError unless the method does on random vectors what its coefficients say."""
    run, calls = _on_unit_vectors(walk)
    rng, table = np.random.default_rng(0), run.points
    for scale in _SCALES:
        vectors = scale * rng.normal(size=(len(table.T), _DIMENSION))
        points = run_on(walk, vectors[0], vectors[1 : 1 + calls], vectors[1 + calls :]).points
        room = 1e-10 * np.abs(table) @ np.abs(vectors)
        if points.shape != room.shape or not (np.abs(points - table @ vectors) <= room).all():
            raise InputError(
                "it is not linear: its points are no fixed combination of the start and the "
                "gradients. A step that is normalised, clipped or adaptive is not covered."
            )
    if not np.allclose(table[:, 0], 1, rtol=0, atol=1e-9):
        raise InputError(
            "its steps depend on where the origin lies, as under weight decay. The worst case is "
            "over every place of the minimiser, so only steps along gradients are covered."
        )


def coefficients_of(walk: Walk, projected: bool) -> LinearMethod:
    """Return a linear method's table, without the gradients on which its output does not depend."""
    run, calls = _on_unit_vectors(walk)
    table = run.points[:, 1:]
    table[:, calls:] *= projected
    # A second call at one point gets the same gradient.
    firsts = list(range(calls))
    for call in range(calls):
        firsts[call] = int((table[: call + 1] == table[call]).all(axis=1).argmax())
        if firsts[call] != call:
            table[:, firsts[call]] += table[:, call]
            table[:, call] = 0
    needed = table[-1] != 0
    for _ in table:
        needed |= table[:-1][needed].any(axis=0)
    kept = table[:-1][needed][:, needed]
    places, count = np.where(needed, needed.cumsum() - 1, -1), needed[:calls].sum()
    return LinearMethod(
        kept[:count], table[-1, needed], kept[count:], tuple(places[firsts].tolist())
    )
