"""The sparse form of a user's construction, which has only a gradient for the driver to step."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from . import samples
from .built_in import Size
from .definition import Point, Samples
from .layouts import (
    Compile,
    Coordinates,
    Lanes,
    LaneSize,
    Layout,
    SampledCoordinates,
    Streams,
    Unchanged,
    equally_weighted,
)
from .problem import Problem
from .sparse import SparseForm
from .sparse_gradient import is_coordinate, reads_first
from .streams import Stream


def as_one_array(data: Samples) -> NDArray[Any]:
    """Return a set of samples as an array. That of a tuple has records, with a field a column."""
    if not isinstance(data, tuple):
        return np.asarray(data)
    columns = samples.columns(data)
    kind = np.dtype([("", each.dtype, each.shape[1:]) for each in columns], align=True)
    records = np.zeros(samples.size(data), kind)
    for name, column in zip(kind.names or (), columns, strict=True):
        records[name] = column
    return records


def _not_offered(*arguments: object) -> NoReturn:
    raise NotImplementedError("The construction's own functions draw, start and score.")


@dataclass(frozen=True)
class _AsDrawn(Layout):
    """Each coordinate has a slot of its own, and GD takes the gradient of each sample."""

    whole: Size
    deterministic: bool

    touches_few = True

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        (dimension, sample), n = self.whole, 1 if self.deterministic else p.n
        work = n * (1 + sample) + dimension / 2 if full_batch else 2 + sample
        return LaneSize(dimension, 8 * n * (sample + full_batch), 8 * n * sample, n * sample, work)

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        _not_offered()

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        lanes = equally_weighted(
            data[:, :1] if self.deterministic else data, np.ones((len(data), self.whole.dimension))
        )
        if full_batch:
            lanes = lanes._replace(weights=np.tile(lanes.weights, lanes.samples.shape[1]))
        return lanes, Unchanged()


class _Interchangeable(SampledCoordinates):
    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        if not (data.ndim == 2 and is_coordinate(data, self.count(p))):  # no kernel checks it
            raise InputError(
                f"with interchangeable_from={self.shared}, each sample at {p} must be one whole "
                f"number from 0 to {self.count(p) - 1}. Fix sample, or leave that out."
            )
        return super().hold(data, p, full_batch, compiled)


@lru_cache(maxsize=256)
def users_form(problem: Problem, p: Point, size: Size) -> SparseForm:
    """Return the form at one point. driver/users_gradient.py makes it ready to compile."""
    gradient, first = (
        problem.construction.sparse_gradient,
        problem.construction.interchangeable_from,
    )
    assert gradient
    form = SparseForm(
        loss=_not_offered,
        gradient=gradient,
        risk=_not_offered,
        constants=_not_offered,
        start=_not_offered,
        layout=_AsDrawn(size, problem.deterministic),
        vectorises=False,
        reads_first=reads_first(
            problem, samples.row(problem.sample(Stream(np.uint64(0)), 3, p), 0), p
        ),
    )
    if first is None:
        return form
    layout = _Interchangeable(count=lambda p: max(1, size.dimension - first), shared=int(first))
    return replace(form, layout=layout, vectorises=True)
