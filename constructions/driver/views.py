"""What a sparse form sees as w. Each view gives `at`, `add` and `multiplicity` its own meaning."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba import types
from numba.extending import overload

from ..core import sparse
from ..core.definition import Real, Vector
from ..cpu.compiler import INLINED
from ..cpu.pipelines import CALLEE_OPTIONS
from .method import CHUNK, ITERATE, TOTAL, VELOCITY

_Function = TypeVar("_Function", bound=Callable[..., Any])

STRAYED = 3  # the entry of a lane's `norms` that is 1 once a user's gradient has left its slots
unsigned = np.uint64  # an unsigned index is never tested for wrapping


def on_any_device(
    function: _Function, on_the_cpu: Mapping[str, Any] = INLINED, **options: Any
) -> _Function:
    """Let kernels inline a plain function. On the CPU it is left for the kernel to optimise."""
    for target, own in (("generic", INLINED), ("cpu", CALLEE_OPTIONS | dict(on_the_cpu))):
        register = overload(function, strict=False, target=target, jit_options=own | options)
        register(lambda *kinds, **named: function)
    return function


class Traits(NamedTuple):
    """The constants of a kernel, which the compiler folds away."""

    sparse: bool  # whether a step touches only a few slots
    momentum: bool
    fields: int
    tracks_norms: bool


class Lane(NamedTuple):
    """One lane during one step."""

    state: Any
    multiplicities: Any  # by lane and slot
    norms: Any  # by lane: ITERATE², ITERATE·VELOCITY and VELOCITY², and then the flag STRAYED
    number: np.uint64
    chunk: float
    fade: float
    traits: Traits


def on_floats(function: _Function) -> _Function:
    """Let kernels call a function whose first argument is a float. wide.py has it for a vector."""

    def if_float(*kinds: Any) -> Any:
        return function if isinstance(kinds[0], types.Float) else None

    overload(function, strict=False, jit_options=INLINED)(if_float)
    return function


@on_any_device
def place(lane: Lane, field: int, slot: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the index in the state of a slot's field.

    A sparse step finds all of a slot's fields in one cache line. A dense one reads whole vectors.
    """
    if lane.traits.sparse:
        return (
            lane.number,
            unsigned(0),
            unsigned(lane.traits.fields) * unsigned(slot) + unsigned(field),
        )
    return lane.number, unsigned(field), unsigned(slot)


@on_floats
def faded(velocity: Real, age: Real, fade: float) -> Real:
    """Rescale a VELOCITY that was written `age` chunks ago."""
    return velocity * ((1.0 if age == 0 else 0.0) + (fade if age == 1 else 0.0))


@on_any_device
def velocity_of(lane: Lane, slot: int) -> Real:
    found = lane.state[place(lane, VELOCITY, slot)]
    if lane.traits.sparse:
        return faded(found, lane.chunk - lane.state[place(lane, CHUNK, slot)], lane.fade)
    return found


@on_any_device
def set_velocity(lane: Lane, slot: int, velocity: Real) -> None:
    lane.state[place(lane, VELOCITY, slot)] = velocity
    if lane.traits.sparse:
        lane.state[place(lane, CHUNK, slot)] = lane.chunk


@on_any_device
def value(lane: Lane, slot: int, lag: float) -> Real:
    """Return a slot's value in the iterate that has this lag."""
    found = lane.state[place(lane, ITERATE, slot)]
    return found - lag * velocity_of(lane, slot) if lane.traits.momentum else found


@on_any_device
def descend(lane: Lane, slot: int, amount: Real, effects: tuple[float, float, float]) -> None:
    """Subtract an amount from a slot, with its effects on ITERATE, TOTAL and VELOCITY."""
    state, norms, number, traits = lane.state, lane.norms, lane.number, lane.traits
    old, total = state[place(lane, ITERATE, slot)], state[place(lane, TOTAL, slot)]
    before = velocity_of(lane, slot) if traits.momentum else old
    state[place(lane, ITERATE, slot)] = new = old - effects[0] * amount
    state[place(lane, TOTAL, slot)] = total - effects[1] * amount
    if traits.tracks_norms:  # under SGD a gradient reaches only slots of multiplicity 1
        norms[number, 0] = norms[number, 0] + (new - old) * (new + old)
    if traits.momentum:
        after = before - effects[2] * amount
        set_velocity(lane, slot, after)
        if traits.tracks_norms:
            norms[number, 1] = norms[number, 1] + (new * after - old * before)
            norms[number, 2] = norms[number, 2] + (after - before) * (after + before)


@on_any_device
def collect(lane: Lane, slot: int, amount: Real) -> None:
    index = place(lane, lane.traits.fields - 1, slot)
    lane.state[index] = lane.state[index] + amount


@on_any_device
def taken_gradient(lane: Lane, slot: int) -> Real:
    """Return the gradient that a slot has collected, and clear it."""
    index = place(lane, lane.traits.fields - 1, slot)
    found = lane.state[index]
    lane.state[index] = 0.0
    return found


class Stepping(NamedTuple):
    """The view in which the gradient of one sample is applied at once."""

    lane: Lane
    slots: int
    lag: float
    effects: tuple[float, float, float]

    def at(self, slot: int) -> Real:
        return value(self.lane, slot, self.lag)

    def add(self, slot: int, derivative: Real) -> None:
        descend(self.lane, slot, derivative, self.effects)

    def multiplicity(self, slot: int) -> Real:
        return self.lane.multiplicities[self.lane.number, unsigned(slot)]


class Listing(NamedTuple):
    """The view in which a sample's gradient is added to its batch's, and its slots are listed."""

    lane: Lane
    slots: int
    lag: float
    touched: Any  # by lane: how many slots have been added to, then as many of them as fit

    def at(self, slot: int) -> Real:
        return value(self.lane, slot, self.lag)

    def add(self, slot: int, derivative: Real) -> None:
        touched, number = self.touched, self.lane.number
        touched[number, 0] = count = min(touched[number, 0] + 1, touched.shape[1] - 1)
        touched[number, unsigned(count)] = slot
        collect(self.lane, slot, derivative)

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
        collect(self.lane, slot, self.weight * derivative)

    def multiplicity(self, slot: int) -> Real:
        return self.lane.multiplicities[self.lane.number, unsigned(slot)]


class OneClass(NamedTuple):
    """The view of GD's gradient on one class of sampled coordinates.

    No other class reads its slot, so that moves at once. Only the shared slots wait for the sum.
    """

    lane: Lane
    slots: int
    lag: float
    weight: Real
    effects: tuple[float, float, float]
    shared: int
    reciprocals: Any  # of the multiplicities, by lane and slot

    def at(self, slot: int) -> Real:
        return value(self.lane, slot, self.lag)

    def add(self, slot: int, derivative: Real) -> None:
        if unsigned(slot) < unsigned(self.shared):
            collect(self.lane, slot, self.weight * derivative)
        else:
            share = self.weight * self.reciprocals[self.lane.number, unsigned(slot)]
            descend(self.lane, slot, share * derivative, self.effects)

    def multiplicity(self, slot: int) -> Real:
        return self.lane.multiplicities[self.lane.number, unsigned(slot)]


class Output(NamedTuple):
    """The view in which a lane's output is scored."""

    values: Vector
    multiplicities: Vector
    slots: int
    samples: Any  # for a `risk` that cannot be told from the slots alone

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
on_any_device(sparse.slots)
for _function in sparse.SCALAR_CODE:
    # A sum over all the slots vectorises only if it may be reordered.
    on_any_device(_function, fastmath={"contract", "reassoc"})
