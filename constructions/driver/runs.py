"""What the CPU and the GPU have in common: the runs that they hold, and how lanes interleave."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Pause, Vector
from ..core.layouts import Lanes
from ..core.sparse import SparseForm
from ..cpu.batches import Batches, Sampling
from ..cpu.compiler import Compiled
from ..cpu.simd import aligned
from .method import ITERATE, Method
from .steps import Group


class Setup(NamedTuple):
    """What all the lanes of a cell share."""

    form: SparseForm
    method: Method
    constants: Any
    sampling: Sampling
    radius: float
    copies: int  # how many consecutive lanes are projected as one vector
    step_work: float  # the updates in one step of one lane


class Block(NamedTuple):
    """The lanes that the host prepares at once: equally many copies of each of some trials."""

    lanes: Lanes
    starts: Vector  # by lane and slot
    keys: NDArray[np.uint64]  # each trial's RNG key for its sample indices
    avoided: NDArray[np.int64] | None = None  # the sample that it may not draw in its first steps


class Runs(ABC):
    """The runs of some blocks of lanes, on one device."""

    @abstractmethod
    def __init__(self, setup: Setup, blocks: Iterable[Block], sizes: list[int]) -> None:
        """Take the blocks one at a time. They have `sizes` lanes."""

    @abstractmethod
    def advance(self, table: Vector, batches: Batches | None, pause: Pause) -> None:
        """Take the table's steps, on these minibatches under SGD."""

    @abstractmethod
    def field(self, block: int, field: int) -> Vector:
        """Return a block's ITERATE or TOTAL after the steps so far, by lane and slot."""

    @abstractmethod
    def strayed(self, block: int) -> bool:
        """Tell whether a user's gradient has asked for a slot that a block's lanes do not have."""

    @abstractmethod
    def lanes(self, block: int) -> Lanes:
        """Return a block's lanes as they were given."""


@Compiled
def count_used(rows: Vector) -> NDArray[np.int64]:
    """Return the length of each row of multiplicities or weights, up to its last that is not 0."""
    counts = np.empty(len(rows), dtype=np.int64)
    for row in range(len(rows)):
        counts[row] = rows.shape[1]
        while counts[row] and not rows[row, counts[row] - 1]:
            counts[row] -= 1
    return counts


def field_of(state: Vector, setup: Setup, field: int) -> Vector:
    """Return a view of one field of a state, by lane and slot."""
    return state[:, 0, field :: setup.method.fields] if setup.method.sparse else state[:, field]


def group_of(block: Block, setup: Setup) -> Group:
    """Return a block's lanes at the start of their runs."""
    samples, weights, multiplicities = map(np.ascontiguousarray, block.lanes)
    (count, slots), method = block.starts.shape, setup.method
    shape = (1, slots * method.fields) if method.sparse else (method.fields, slots)
    state = aligned(count, *shape)
    field_of(state, setup, ITERATE)[:] = block.starts
    reciprocals = np.ones((count, 1))  # under SGD, only slots of multiplicity 1 get a gradient
    if method.full_batch:
        reciprocals = 1 / np.where(multiplicities > 0, multiplicities, np.inf)
    return Group(
        state=state,
        norms=np.zeros((count, 4)),
        samples=samples,
        weights=weights,
        multiplicities=multiplicities,
        reciprocals=reciprocals,
        slots=count_used(multiplicities),
        weighted=count_used(weights),
        trials=np.arange(count, dtype=np.uint32) // np.uint32(count // len(block.keys)),
        touched=np.zeros(
            (count, 2 + (slots if method.sparse and method.minibatch else 0)), np.uint32
        ),
    )


def interleaved(array: NDArray[Any], copies: int, width: int) -> NDArray[Any]:
    """Lay `width` lanes side by side, along a new last axis, and pad with the last lane.

    The `copies` lanes that are projected together stay consecutive along the first axis.
    """
    vectors = array.reshape(len(array) // copies, copies, *array.shape[1:])
    rows = -(-len(vectors) // width)
    padded = vectors[np.minimum(np.arange(rows * width), len(vectors) - 1)]
    found = aligned(rows, *vectors.shape[1:], width, dtype=array.dtype)
    found[:] = np.moveaxis(padded.reshape(rows, width, *vectors.shape[1:]), 1, -1)
    return found.reshape(rows * copies, *array.shape[1:], width)


def separated(array: NDArray[Any], copies: int, lanes: int) -> NDArray[Any]:
    """Undo `interleaved`, for an array that had this many lanes."""
    rows, width, inner = len(array) // copies, array.shape[-1], array.shape[1:-1]
    moved = np.moveaxis(array.reshape(rows, copies, *inner, width), -1, 1)
    return np.ascontiguousarray(moved.reshape(rows * width * copies, *inner)[:lanes])
