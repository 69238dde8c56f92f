"""The steps of GD and SGD on some lanes. The CPU and the GPU both run this code."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ..core.definition import Real
from ..core.sparse import SparseForm
from .method import ITERATE, TOTAL, Method
from .table import (
    A_CHUNK,
    A_SPAN,
    BEGINS,
    CHUNK_NUMBER,
    FADE,
    GRADIENT_LAG,
    NEXT_LAG,
    ON_ITERATE,
    ON_TOTAL,
    ON_VELOCITY,
    RATE,
    SUMMED,
)
from .views import (
    Collecting,
    Lane,
    Listing,
    OneClass,
    Stepping,
    Traits,
    descend,
    on_any_device,
    on_floats,
    place,
    set_velocity,
    taken_gradient,
    unsigned,
    value,
    velocity_of,
)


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
    touched: Any  # see `views.Listing`


class Steps(NamedTuple):
    """Consecutive steps."""

    table: Any
    sizes: Any  # of the minibatches
    picks: Any  # the sample indices by trial, one batch after another
    constants: Any  # the sparse form's
    radius: float
    copies: int  # how many consecutive lanes are projected as one vector


@on_floats
def exceeds(square: Real, limit: float) -> bool:
    """Test whether a squared norm is above the limit, or is no number."""
    return not square <= limit


@on_floats
def overshoot(square: Real, radius: float) -> Real:
    """Return the fraction of a vector of this squared norm that a projection takes away."""
    if square <= radius * radius:
        return 0.0
    return 1.0 - radius / math.sqrt(square) if square < math.inf else math.nan


@on_any_device
def _lane(group: Group, number: int, table: Any, t: int, traits: Traits) -> Lane:
    chunk, fade = table[t, CHUNK_NUMBER], table[t, FADE]
    return Lane(
        group.state, group.multiplicities, group.norms, unsigned(number), chunk, fade, traits
    )


@on_any_device
def _other_lane(lane: Lane, number: int) -> Lane:
    state, multiplicities, norms, _, chunk, fade, traits = lane
    return Lane(state, multiplicities, norms, unsigned(number), chunk, fade, traits)


@on_any_device
def _begin_span(lane: Lane, slots: int, table: Any, t: int) -> None:
    state, summed = lane.state, table[t, SUMMED]
    on_iterate, on_total = table[t, ON_ITERATE], table[t, ON_TOTAL]
    for slot in range(slots):
        w = state[place(lane, ITERATE, slot)]
        total = state[place(lane, TOTAL, slot)] + summed * w
        if lane.traits.momentum:
            velocity = (1.0 if lane.traits.sparse else lane.fade) * velocity_of(lane, slot)
            set_velocity(lane, slot, velocity)
            state[place(lane, ITERATE, slot)] = w + on_iterate * velocity
            total = total + on_total * velocity
        state[place(lane, TOTAL, slot)] = total


@on_any_device
def _measure_norms(lane: Lane, slots: int) -> None:
    square, product, velocity_square = 0.0, 0.0, 0.0
    for slot in range(slots):
        count, w = lane.multiplicities[lane.number, slot], lane.state[place(lane, ITERATE, slot)]
        square += count * w * w
        if lane.traits.momentum:
            velocity = velocity_of(lane, slot)
            product += count * w * velocity
            velocity_square += count * velocity * velocity
    norms, number = lane.norms, lane.number
    norms[number, 0], norms[number, 1], norms[number, 2] = square, product, velocity_square


@on_any_device
def _seems_inside(norms: Any, first: int, steps: Steps, lag: float) -> bool:
    """Test by the tracked norms whether the vector that begins at this lane is in the ball."""
    square = 0.0
    for number in range(first, first + steps.copies):
        square += norms[number, 0] - lag * (2.0 * norms[number, 1] - lag * norms[number, 2])
    return square <= steps.radius * steps.radius


@on_any_device
def _project(like: Lane, first: int, slots: Any, steps: Steps, t: int) -> None:
    """Project the vector that begins at lane `first`. That is a move like any other, along −w."""
    table, lag = steps.table, steps.table[t, NEXT_LAG]
    square = 0.0 * like.multiplicities[first, 0]  # a zero that is wide if the lanes are
    for number in range(first, first + steps.copies):
        lane = _other_lane(like, number)
        for slot in range(slots[number]):
            w = value(lane, slot, lag)
            square = square + lane.multiplicities[number, slot] * w * w
    if not exceeds(square, steps.radius * steps.radius):
        return
    fraction = overshoot(square, steps.radius)
    effects = table[t, ON_ITERATE], table[t, ON_TOTAL], table[t, ON_VELOCITY]
    for number in range(first, first + steps.copies):
        lane = _other_lane(like, number)
        for slot in range(slots[number]):
            descend(lane, slot, fraction * value(lane, slot, lag), effects)


def _step_of(form: SparseForm, method: Method) -> Callable[..., None]:
    """Return the function that takes step t in one lane, on the sample indices in `batch`."""
    gradient, sparse, shared = form.gradient, method.sparse, form.layout.shared_slots
    shared = shared if form.reads_first else None

    def on_all_samples(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number, slots, reciprocals = lane.number, group.slots[lane.number], group.reciprocals
        for k in range(group.weighted[number]):
            z, weight = group.samples[number, unsigned(k)], group.weights[number, unsigned(k)]
            if shared is None:
                gradient(Collecting(lane, slots, lag, weight), z, steps.constants)
            else:
                w = OneClass(lane, slots, lag, weight, effects, shared, reciprocals)
                gradient(w, z, steps.constants)
        # A slot's coordinates share its derivative.
        for slot in range(slots if shared is None else shared):
            amount = taken_gradient(lane, slot) * reciprocals[number, unsigned(slot)]
            descend(lane, slot, amount, effects)

    def on_one_sample(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number = lane.number
        z = group.samples[number, steps.picks[group.trials[number], unsigned(batch[0])]]
        gradient(Stepping(lane, group.slots[number], lag, effects), z, steps.constants)

    def on_a_minibatch(
        lane: Lane, group: Group, steps: Steps, lag: float, effects: Any, batch: tuple[int, int]
    ) -> None:
        number, slots, trial = lane.number, group.slots[lane.number], group.trials[lane.number]
        touched = group.touched
        touched[number, 0] = 0
        for k in range(batch[0], batch[1]):
            z = group.samples[number, steps.picks[trial, unsigned(k)]]
            if sparse:
                gradient(Listing(lane, slots, lag, touched), z, steps.constants)
            else:
                gradient(Collecting(lane, slots, lag, 1.0), z, steps.constants)
        if sparse and touched[number, 0] < touched.shape[1] - 1:
            for place_in_list in range(1, touched[number, 0] + 1):
                listed = touched[number, unsigned(place_in_list)]
                descend(lane, listed, taken_gradient(lane, listed), effects)
        else:
            for slot in range(slots):
                descend(lane, slot, taken_gradient(lane, slot), effects)

    step = on_all_samples if method.full_batch else on_one_sample
    step = on_a_minibatch if method.minibatch else step
    # Cached code is linked by its functions' names.
    step.__qualname__ = f"step_{form.name}_{method.name}"
    return on_any_device(step)


@cache
def advance_of(form: SparseForm, method: Method) -> Callable[[Group, int, int, Steps], None]:
    """Return the function that takes some steps in the lanes from `first` to `stop`."""
    step, fields, has_copies = _step_of(form, method), method.fields, form.copies is not None
    _, minibatch, momentum, projected, sparse = method
    # Where a step is sparse, the norm is tracked so that a projection costs nothing until it acts.
    tracks_norms = projected and sparse

    def advance(group: Group, first: int, stop: int, steps: Steps) -> None:
        table, slots, norms, batch = steps.table, group.slots, group.norms, (0, 0)
        copies = steps.copies if has_copies else 1  # as a constant, it removes several loops
        steps = Steps(table, steps.sizes, steps.picks, steps.constants, steps.radius, copies)
        for t in range(len(table)):
            like = _lane(group, first, table, t, Traits(sparse, momentum, fields, False))
            stepped = _lane(group, first, table, t, Traits(sparse, momentum, fields, tracks_norms))
            if table[t, BEGINS] == A_SPAN:
                for number in range(first, stop):
                    _begin_span(_other_lane(like, number), slots[number], table, t)
                    if tracks_norms:
                        _measure_norms(_other_lane(like, number), slots[number])
            if tracks_norms and table[t, BEGINS] == A_CHUNK:
                for number in range(first, stop):
                    norms[number, 1] = norms[number, 1] * like.fade
                    norms[number, 2] = norms[number, 2] * like.fade * like.fade
            rate, lag = table[t, RATE], table[t, GRADIENT_LAG]
            effects = (
                rate * table[t, ON_ITERATE],
                rate * table[t, ON_TOTAL],
                rate * table[t, ON_VELOCITY],
            )
            batch = batch[1], batch[1] + (steps.sizes[t] if minibatch else 1)
            for number in range(first, stop):
                step(_other_lane(stepped, number), group, steps, lag, effects, batch)
            if tracks_norms:
                for vector in range(first, stop, copies):
                    if not _seems_inside(norms, vector, steps, table[t, NEXT_LAG]):
                        _project(like, vector, slots, steps, t)
                        for number in range(vector, vector + copies):
                            _measure_norms(_other_lane(like, number), slots[number])
            elif projected:
                for vector in range(first, stop, copies):
                    _project(like, vector, slots, steps, t)

    advance.__qualname__ = f"advance_{form.name}_{method.name}"
    return on_any_device(advance)
