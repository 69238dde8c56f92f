"""What a sparse form sees as w. Each view gives `at`, `add` and `multiplicity` its own meaning."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from ..core import sparse
from ..core.definition import Real, Vector
from ..cpu.compiler import INLINED, inlined
from .method import GRADIENT, ITERATE, TOTAL, VELOCITY

unsigned = np.uint64  # an unsigned index is never tested for wrapping


class Lane(NamedTuple):
    """One lane during one step. The flags are constants, which the compiler folds away."""

    state: Any
    multiplicities: Any  # by lane and slot
    norms: Any  # by lane: the inner products ITERATE², ITERATE·VELOCITY and VELOCITY²
    number: np.uint64
    sparse: bool  # whether a step touches only a few slots
    momentum: bool
    tracks_norms: bool


@inlined
def place(lane: Lane, field: int, slot: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the index in the state of a slot's field.

    A sparse step finds all of a slot's fields in one cache line. A dense one reads whole vectors.
    """
    if lane.sparse:
        return lane.number, unsigned(slot), unsigned(field)
    return lane.number, unsigned(field), unsigned(slot)


@inlined
def value(lane: Lane, slot: int, lag: float) -> Real:
    """Return a slot's value in the iterate that has this lag."""
    found = lane.state[place(lane, ITERATE, slot)]
    if lane.momentum:
        return found - lag * lane.state[place(lane, VELOCITY, slot)]
    return found


@inlined
def descend(lane: Lane, slot: int, amount: Real, effects: tuple[float, float, float]) -> None:
    """Subtract an amount from a slot, with its effects on ITERATE, TOTAL and VELOCITY."""
    state, norms, number = lane.state, lane.norms, lane.number
    old, total = state[place(lane, ITERATE, slot)], state[place(lane, TOTAL, slot)]
    state[place(lane, ITERATE, slot)] = new = old - effects[0] * amount
    state[place(lane, TOTAL, slot)] = total - effects[1] * amount
    if lane.tracks_norms:  # under SGD a gradient reaches only slots of multiplicity 1
        norms[number, 0] = norms[number, 0] + (new - old) * (new + old)
    if lane.momentum:
        before = state[place(lane, VELOCITY, slot)]
        state[place(lane, VELOCITY, slot)] = after = before - effects[2] * amount
        if lane.tracks_norms:
            norms[number, 1] = norms[number, 1] + (new * after - old * before)
            norms[number, 2] = norms[number, 2] + (after - before) * (after + before)


@inlined
def taken_gradient(lane: Lane, slot: int) -> Real:
    """Return the gradient that a slot has collected, and clear it."""
    found = lane.state[place(lane, GRADIENT, slot)]
    lane.state[place(lane, GRADIENT, slot)] = 0.0
    return found


class Stepping(NamedTuple):
    """The view in which the gradient of one sample is applied at once."""

    lane: Lane
    slots: int
    lag: float
    effects: tuple[float, float, float]
    applies_collected: bool  # whether to apply the slot's collected gradient in place of this one

    def at(self, slot: int) -> Real:
        return value(self.lane, slot, self.lag)

    def add(self, slot: int, derivative: Real) -> None:
        amount = taken_gradient(self.lane, slot) if self.applies_collected else derivative
        descend(self.lane, slot, amount, self.effects)

    def multiplicity(self, slot: int) -> Real:
        return self.lane.multiplicities[self.lane.number, unsigned(slot)]


class Collecting(NamedTuple):
    """The view in which a sample's weighted gradient is added to its batch's."""

    lane: Lane
    slots: int
    lag: float
    weight: Real

    def at(self, slot: int) -> Real:
        return value(self.lane, slot, self.lag)

    def add(self, slot: int, derivative: Real) -> None:
        state, index = self.lane.state, place(self.lane, GRADIENT, slot)
        state[index] = state[index] + self.weight * derivative

    def multiplicity(self, slot: int) -> Real:
        return self.lane.multiplicities[self.lane.number, unsigned(slot)]


class Output(NamedTuple):
    """The view in which a lane's output is scored."""

    values: Vector
    multiplicities: Vector
    slots: int

    def at(self, slot: int) -> Real:
        return self.values[unsigned(slot)]

    def multiplicity(self, slot: int) -> Real:
        return self.multiplicities[unsigned(slot)]


class Dense(NamedTuple):
    """The view of one copy in a whole vector, for the algorithms that the driver does not run."""

    w: Vector
    gradient: Any  # a vector like w, to which `weight` times the gradient is added
    weight: float
    first: int
    slots: int

    def at(self, slot: int) -> Real:
        return self.w[unsigned(self.first + slot)]

    def add(self, slot: int, derivative: Real) -> None:
        self.gradient[unsigned(self.first + slot)] += self.weight * derivative

    def multiplicity(self, slot: int) -> Real:
        return 1.0


def _compile_as_method(function: Callable[..., Any]) -> None:
    """Have compiled code call the view's own method of this name, as Python does."""

    def method_of(*types: Any) -> Any:
        return getattr(types[0].instance_class, function.__name__)

    overload(function, strict=False, jit_options=INLINED)(method_of)


for _accessor in (sparse.at, sparse.add, sparse.multiplicity):
    _compile_as_method(_accessor)
inlined(sparse.slots)
for _function in sparse.SCALAR_CODE:
    # A sum over all the slots vectorises only if it may be reordered.
    register_jitable(**INLINED | {"fastmath": {"contract", "reassoc"}})(_function)
