"""How the lanes of a sparse form hold their coordinates and their training sets.

Under SGD a lane holds its n samples. Under GD it may hold fewer, each with a weight, so long as
their weighted loss is the training loss.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..maths.occupancy import merge_equal_counts, renumber_sampled
from .definition import Point, Vector

Compile: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]
SlotMap: TypeAlias = NDArray[np.intp]  # the slot of each coordinate, by lane


class Streams(Protocol):
    """The random streams of several trials' training sets, of which some `copies` are wanted."""

    keys: NDArray[np.uint64]
    copies: range

    def indices(self, bound: int, count: int, lanes: int = 1) -> NDArray[np.uint32]:
        """Return what `Stream.indices` gives each trial, from the first wanted copy on."""

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return a plain function, compiled."""


class Lanes(NamedTuple):
    """Some lanes' training sets and slots. The first axis of each array is the lane."""

    samples: NDArray[Any]  # under GD, integer samples must be the same in every lane
    weights: Vector  # of each sample in the training loss, or one for them all
    multiplicities: Vector  # of each slot


class LaneSize(NamedTuple):
    slots: int
    held_bytes: float  # of its samples and their weights
    draw_bytes: float  # the most that it takes beyond those while it is drawn
    draw_work: float  # the updates that it takes to draw, and to score an output on it
    gradient_work: float  # the updates for one sample under SGD, and for one step under GD
    shared_bytes: float = 0  # of the constants, which all lanes share


def equally_weighted(samples: NDArray[Any], multiplicities: Vector) -> Lanes:
    return Lanes(samples, np.full((len(samples), 1), 1 / samples.shape[1]), multiplicities)


class Coordinates(Protocol):
    """How some lanes' slots stand for whole vectors. The first axis of each array is the lane."""

    def in_slots(self, vectors: Vector) -> Vector:
        """Return the slots' values for a vector that they can hold."""

    def whole(self, outputs: Vector) -> Vector:
        """Return the vectors for several outputs of each lane."""


class BySlot(NamedTuple):
    """The coordinates of lanes in which each one has the value of a slot."""

    slot_of: SlotMap
    slots: int

    def in_slots(self, vectors: Vector) -> Vector:
        values = np.zeros((len(vectors), self.slots))
        np.put_along_axis(values, self.slot_of, vectors, axis=1)
        return values

    def whole(self, outputs: Vector) -> Vector:
        return np.take_along_axis(outputs, self.slot_of[:, None], axis=2)


class Unchanged:
    """The coordinates of lanes in which each one has a slot of its own."""

    def in_slots(self, vectors: Vector) -> Vector:
        return vectors

    def whole(self, outputs: Vector) -> Vector:
        return outputs


class Layout(ABC):
    # Whether a sample's gradient touches only a few of many slots.
    touches_few = False
    # If not, its lanes have only what training can reach, and may differ in shape between blocks.
    holds_whole_vectors = True

    @property
    def shared_slots(self) -> int | None:
        """How many first slots GD's samples share, if each sample has one other slot to itself."""
        return None

    @abstractmethod
    def size(self, p: Point, full_batch: bool) -> LaneSize:
        """Return the size of one lane. The shapes of `Lanes` depend on nothing else."""

    @abstractmethod
    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        """Draw the training sets that the construction's sampler would, trial by trial."""

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        """Hold these training sets, which have a row for each lane, if it `holds_whole_vectors`."""
        raise NotImplementedError


def mean_sample(data: NDArray[Any]) -> tuple[Vector, Vector]:
    """Replace each training set by its mean, which is valid if the loss is linear in the sample."""
    return data.mean(axis=1, keepdims=True), np.ones((len(data), 1))


@dataclass(frozen=True, kw_only=True)
class EveryCoordinate(Layout):
    """Each coordinate has a slot of its own."""

    sample: Callable[[Any, int, Point], NDArray[Any]]  # the sampler, which here gets `Streams`
    dimension: Callable[[Point], int] = lambda p: 1
    # Turns training sets into the samples and the weights that GD uses.
    summary: Callable[[NDArray[Any]], tuple[Vector, Vector]] = mean_sample
    summary_work: Callable[[Point], float] = lambda p: 0  # the updates that this takes
    summary_bytes: Callable[[Point], float] = lambda p: 16
    gd_step_work: Callable[[Point], float] = lambda p: 1

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        dimension = self.dimension(p)
        numbers = p.n * dimension
        if full_batch:
            work = 4 * numbers + self.summary_work(p)
            return LaneSize(
                dimension, self.summary_bytes(p), 32 * numbers, work, self.gd_step_work(p)
            )
        return LaneSize(dimension, 8 * numbers, 20 * numbers, 4 * numbers, 1 + dimension)

    def _lanes(self, data: NDArray[Any], p: Point, full_batch: bool) -> Lanes:
        ones = np.ones((len(data), self.dimension(p)))
        return Lanes(*self.summary(data), ones) if full_batch else equally_weighted(data, ones)

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        return self._lanes(self.sample(streams, p.n, p), p, full_batch)

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        return self._lanes(data, p, full_batch), Unchanged()


@dataclass(frozen=True, kw_only=True)
class NoSamples(Layout):
    """The loss is deterministic, so the driver runs GD on one dummy sample, whatever n is."""

    dimension: int

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        return LaneSize(self.dimension, 16, 0, 0, 4 * self.dimension)

    def _lanes(self, count: int) -> Lanes:
        return Lanes(np.zeros((count, 1)), np.ones((count, 1)), np.ones((count, self.dimension)))

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        return self._lanes(len(streams.keys))

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        return self._lanes(len(data)), Unchanged()


@dataclass(frozen=True, kw_only=True)
class SampledCoordinates(Layout):
    """After some `shared` coordinates come `count` that are all alike, and a sample is one of them.

    Under GD those that occur in equally many samples move as one. Under SGD only those that occur
    in none do, which keeps the memory within O(n) however many there are.
    """

    count: Callable[[Point], int]
    shared: int = 0
    # Whether the samples are 0, …, n − 1 in every trial, and not drawn uniformly.
    in_order: Callable[[Point], bool] = lambda p: False

    touches_few = True

    @property
    def shared_slots(self) -> int:
        return self.shared

    def _are_many(self, p: Point) -> bool:
        return self.count(p) > 2 * p.n

    def _own_slots(self, p: Point, full_batch: bool) -> int:
        if full_batch:  # different counts sum to at most n
            return 2 if self.in_order(p) else 1 + min(math.isqrt(2 * p.n), self.count(p))
        return 1 + p.n if self._are_many(p) else self.count(p)

    def size(self, p: Point, full_batch: bool) -> LaneSize:
        slots = self.shared + self._own_slots(p, full_batch)
        if full_batch and self.in_order(p):
            return LaneSize(slots, 16, 0, 0, 1)
        table = 24 * p.n if self._are_many(p) else 0
        if full_batch:
            return LaneSize(slots, 12 * slots, 20 * p.n + table, 6 * p.n, 4)
        return LaneSize(slots, 4 * p.n, 4 * p.n + table, 6 * p.n, 2)

    def _lanes(
        self, indices: NDArray[np.uint32], p: Point, full_batch: bool, compiled: Compile
    ) -> Lanes:
        """Make the lanes, and replace each index by its slot's number among those not shared."""
        count, bound = self.count(p), self.count(p)
        all_slots = np.ones((len(indices), self.shared + self._own_slots(p, full_batch)))
        multiplicities = np.zeros((len(indices), self._own_slots(p, full_batch)))
        if self._are_many(p):
            sampled, bound = compiled(renumber_sampled)(indices), 1 + p.n
        if full_batch:
            weights = np.zeros_like(multiplicities)
            compiled(merge_equal_counts)(indices, bound, multiplicities, weights)
            multiplicities[:, 0] = count - multiplicities.sum(axis=1)
            all_slots[:, self.shared :] = multiplicities
            return Lanes(self._class_numbers(weights), weights[:, 1:], all_slots)
        if self._are_many(p):
            all_slots[:, self.shared :] = np.arange(bound) <= sampled[:, None]
            all_slots[:, self.shared] = count - sampled
        return equally_weighted(indices, all_slots)

    @staticmethod
    def _class_numbers(by_class: Vector) -> NDArray[np.uint32]:
        """Return GD's samples: one for each class but that of the coordinates in no sample."""
        return np.tile(np.arange(1, by_class.shape[1], dtype=np.uint32), (len(by_class), 1))

    def draw(self, streams: Streams, p: Point, full_batch: bool) -> Lanes:
        lanes = len(streams.keys) * len(streams.copies)
        if self.in_order(p) and full_batch:  # one class holds all, so n need not fit in memory
            multiplicities = np.tile([1.0] * self.shared + [self.count(p) - p.n, p.n], (lanes, 1))
            return Lanes(np.ones((lanes, 1), np.uint32), np.ones((lanes, 1)), multiplicities)
        if self.in_order(p):
            indices = np.tile(np.arange(p.n, dtype=np.uint32), (lanes, 1))
        else:
            drawn = streams.indices(self.count(p), p.n, len(streams.copies))
            indices = np.ascontiguousarray(drawn.transpose(0, 2, 1)).reshape(lanes, p.n)
        return self._lanes(indices, p, full_batch, streams.compiled)

    def hold(
        self, data: NDArray[Any], p: Point, full_batch: bool, compiled: Compile
    ) -> tuple[Lanes, Coordinates]:
        indices = data.astype(np.uint32, order="C")
        any_order = SampledCoordinates(count=self.count, shared=self.shared)
        lanes = any_order._lanes(indices, p, full_batch, compiled)
        if not (full_batch or self._are_many(p)):
            return lanes, Unchanged()
        slots = np.full((len(data), self.shared + self.count(p)), self.shared)
        slots[:, : self.shared] = np.arange(self.shared)
        np.put_along_axis(slots, self.shared + data, self.shared + indices, axis=1)
        return lanes, BySlot(slots, lanes.multiplicities.shape[1])
