"""The steps of GD and SGD on some lanes. The CPU and the GPU both run this code."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from numba import types
from numba.extending import overload

from ..core.definition import Real
from ..core.sparse import SparseForm
from ..cpu.compiler import INLINED, inlined
from .method import ITERATE, TOTAL, VELOCITY, Method
from .table import DECAY, GRADIENT_LAG, NEXT_LAG, ON_ITERATE, ON_TOTAL, ON_VELOCITY, RATE, SUMMED
from .views import (
    Collecting,
    Lane,
    Stepping,
    descend,
    place,
    taken_gradient,
    unsigned,
    value,
)

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Group(NamedTuple):
    """The lanes that one thread steps in turn. The first axis of each array is the lane."""

    state: Any  # see `views.place`
    norms: Any
    samples: Any
    weights: Any
    multiplicities: Any
    reciprocals: Any  # under GD, of the multiplicities, or 0 for a slot that stands for nothing
    slots: Any  # how many are in use
    weighted: Any  # how many samples are in use under GD
    trials: Any  # the lane's row of the sample indices


class Steps(NamedTuple):
    """Consecutive steps."""

    table: Any
    sizes: Any  # of the minibatches
    picks: Any  # the sample indices by trial, one batch after another
    constants: Any  # the sparse form's
    radius: float
    copies: int  # how many consecutive lanes are projected as one vector


def _on_floats(function: _Function) -> _Function:
    """Let kernels call a function on a float. wide.py adds its form for a vector."""

    def if_float(first: Any, second: Any) -> Any:
        return function if isinstance(first, types.Float) else None

    overload(function, strict=False, jit_options=INLINED)(if_float)
    return function


@_on_floats
def exceeds(square: Real, limit: float) -> bool:
    """Test whether a squared norm is above the limit, or is no number."""
    return not square <= limit


@_on_floats
def overshoot(square: Real, radius: float) -> Real:
    """Return the fraction of a vector of this squared norm that a projection takes away."""
    if square <= radius * radius:
        return 0.0
    return 1.0 - radius / math.sqrt(square) if square < math.inf else math.nan


@inlined
def _other_lane(lane: Lane, number: int, tracks_norms: bool) -> Lane:
    state, multiplicities, norms, _, sparse, momentum, _ = lane
    return Lane(state, multiplicities, norms, unsigned(number), sparse, momentum, tracks_norms)


@inlined
def _begin_chunk(lane: Lane, slots: int, table: Any, t: int) -> None:
    state, decay, summed = lane.state, table[t, DECAY], table[t, SUMMED]
    on_iterate, on_total = table[t, ON_ITERATE], table[t, ON_TOTAL]
    for slot in range(slots):
        w = state[place(lane, ITERATE, slot)]
        total = state[place(lane, TOTAL, slot)] + summed * w
        if lane.momentum:
            velocity = decay * state[place(lane, VELOCITY, slot)]
            state[place(lane, VELOCITY, slot)] = velocity
            state[place(lane, ITERATE, slot)] = w + on_iterate * velocity
            total = total + on_total * velocity
        state[place(lane, TOTAL, slot)] = total


@inlined
def _measure_norms(lane: Lane, slots: int) -> None:
    square, product, velocity_square = 0.0, 0.0, 0.0
    for slot in range(slots):
        count, w = lane.multiplicities[lane.number, slot], lane.state[place(lane, ITERATE, slot)]
        square += count * w * w
        if lane.momentum:
            velocity = lane.state[place(lane, VELOCITY, slot)]
            product += count * w * velocity
            velocity_square += count * velocity * velocity
    norms, number = lane.norms, lane.number
    norms[number, 0], norms[number, 1], norms[number, 2] = square, product, velocity_square


@inlined
def _seems_inside(norms: Any, first: int, steps: Steps, lag: float) -> bool:
    """Test by the tracked norms whether the vector that begins at this lane is in the ball."""
    square = 0.0
    for number in range(first, first + steps.copies):
        square += norms[number, 0] - lag * (2.0 * norms[number, 1] - lag * norms[number, 2])
    return square <= steps.radius * steps.radius


@inlined
def _project(like: Lane, first: int, slots: Any, steps: Steps, t: int) -> None:
    """Project the vector that begins at lane `first`. That is a move like any other, along −w."""
    table, lag = steps.table, steps.table[t, NEXT_LAG]
    square = 0.0 * like.multiplicities[first, 0]  # a zero that is wide if the lanes are
    for number in range(first, first + steps.copies):
        lane = _other_lane(like, number, False)
        for slot in range(slots[number]):
            w = value(lane, slot, lag)
            square = square + lane.multiplicities[number, slot] * w * w
    if not exceeds(square, steps.radius * steps.radius):
        return
    fraction = overshoot(square, steps.radius)
    effects = table[t, ON_ITERATE], table[t, ON_TOTAL], table[t, ON_VELOCITY]
    for number in range(first, first + steps.copies):
        lane = _other_lane(like, number, False)
        for slot in range(slots[number]):
            descend(lane, slot, fraction * value(lane, slot, lag), effects)


def steps_sparsely(form: SparseForm, method: Method) -> bool:
    """Return whether a step touches only a few of a lane's slots."""
    return form.layout.touches_few and not method.full_batch


def _step_of(form: SparseForm, method: Method) -> Callable[..., None]:
    """Return the function that takes step t in one lane, on the sample indices in `batch`."""
    gradient, sparse = form.gradient, steps_sparsely(form, method)

    def on_all_samples(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number = lane.number
        for k in range(group.weighted[number]):
            w = Collecting(lane, group.slots[number], lag, group.weights[number, unsigned(k)])
            gradient(w, group.samples[number, unsigned(k)], steps.constants)
        for slot in range(group.slots[number]):  # its coordinates share a slot's derivative
            amount = taken_gradient(lane, slot) * group.reciprocals[number, unsigned(slot)]
            descend(lane, slot, amount, effects)

    def on_one_sample(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number = lane.number
        z = group.samples[number, steps.picks[group.trials[number], unsigned(batch[0])]]
        gradient(Stepping(lane, group.slots[number], lag, effects, False), z, steps.constants)

    def on_a_minibatch(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number, slots, trial = lane.number, group.slots[lane.number], group.trials[lane.number]
        for k in range(batch[0], batch[1]):
            z = group.samples[number, steps.picks[trial, unsigned(k)]]
            gradient(Collecting(lane, slots, lag, 1.0), z, steps.constants)
        if sparse:  # the gradients are taken again, only to find their slots
            for k in range(batch[0], batch[1]):
                z = group.samples[number, steps.picks[trial, unsigned(k)]]
                gradient(Stepping(lane, slots, lag, effects, True), z, steps.constants)
        else:
            for slot in range(slots):
                descend(lane, slot, taken_gradient(lane, slot), effects)

    step = on_all_samples if method.full_batch else on_one_sample
    step = on_a_minibatch if method.minibatch else step
    # Cached code is linked by its functions' names.
    step.__qualname__ = f"step_{form.name}_{method.name}"
    return inlined(step)


@cache
def advance_of(form: SparseForm, method: Method) -> Callable[[Group, int, int, Steps], None]:
    """Return the function that takes some steps in the lanes from `first` to `stop`."""
    step, sparse = _step_of(form, method), steps_sparsely(form, method)
    _, minibatch, momentum, projected = method
    # Where a step is sparse, the norm is tracked so that a projection costs nothing until it acts.
    tracks_norms = projected and sparse

    def advance(group: Group, first: int, stop: int, steps: Steps) -> None:
        table, slots, batch = steps.table, group.slots, (0, 0)
        like = Lane(
            group.state, group.multiplicities, group.norms, unsigned(0), sparse, momentum, False
        )
        for t in range(len(table)):
            if table[t, DECAY] >= 0:
                for number in range(first, stop):
                    _begin_chunk(_other_lane(like, number, False), slots[number], table, t)
                    if tracks_norms:
                        _measure_norms(_other_lane(like, number, False), slots[number])
            rate, lag = table[t, RATE], table[t, GRADIENT_LAG]
            effects = (
                rate * table[t, ON_ITERATE],
                rate * table[t, ON_TOTAL],
                rate * table[t, ON_VELOCITY],
            )
            batch = batch[1], batch[1] + (steps.sizes[t] if minibatch else 1)
            for number in range(first, stop):
                step(_other_lane(like, number, tracks_norms), group, steps, lag, effects, batch)
            if tracks_norms:
                for vector in range(first, stop, steps.copies):
                    if not _seems_inside(group.norms, vector, steps, table[t, NEXT_LAG]):
                        _project(like, vector, slots, steps, t)
                        for number in range(vector, vector + steps.copies):
                            _measure_norms(_other_lane(like, number, False), slots[number])
            elif projected:
                for vector in range(first, stop, steps.copies):
                    _project(like, vector, slots, steps, t)

    advance.__qualname__ = f"advance_{form.name}_{method.name}"
    return inlined(advance)
