"""GD's variants on `Pulls`. Coordinates that occur in equally many samples move as one class."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.definition import Point, Vector
from ..compiler import jitable
from ..simd import WIDTH, aligned, load, store
from .loop import NOW, OUTPUT, Plan, Steps, VariantKernel, rates_of
from .pulls import Pulls, Tally, allocate_tally, by_columns, draw, risks

_SHARE, _MEMBERS, _ROWS = 2, 3, 4


class State(NamedTuple):
    form: Pulls
    live: NDArray[np.int64]  # how many columns are in use
    targets: Vector  # one row
    # For each class, rows NOW, OUTPUT, a member's _SHARE of the samples, and its _MEMBERS.
    classes: Vector
    used: NDArray[np.int64]  # by column: how many classes it has. The others have no members
    members: NDArray[np.uint32]  # of one column, by count; all 0 between draws
    tally: Tally


@jitable
def _clear(state: State) -> None:
    state.targets[:] = state.form.target
    state.classes[: _ROWS * state.used.max()] = 0.0
    state.used[:] = 0


@jitable
def _begin_column(state: State, column: int, key: np.uint64, copy: int) -> None:
    form, classes, members, counts = state.form, state.classes, state.members, state.tally.counts
    largest = 0
    for slot in range(draw(state.tally, form, key, copy)):
        members[counts[slot]] += 1
        largest = max(largest, counts[slot])
    for count in range(1, largest + 1):
        if members[count]:
            row = _ROWS * state.used[column]
            classes[row + NOW, column] = classes[row + OUTPUT, column] = form.start
            classes[row + _SHARE, column] = count / form.n
            classes[row + _MEMBERS, column] = members[count]
            state.used[column] += 1
    members[: largest + 1] = 0


@jitable
def _advance(state: State, steps: Steps) -> None:
    classes, target = state.classes, load(state.targets, 0)
    rows = _ROWS * state.used.max()
    for t in range(len(steps.sizes)):
        rate, output_rate = rates_of(steps, t, 1.0)
        total = 0.0 * target
        for row in range(0, rows, _ROWS):
            y = load(classes, row + NOW)
            pull = load(classes, row + _SHARE) * (target - y)
            store(classes, row + NOW, y + rate * pull)
            store(classes, row + OUTPUT, load(classes, row + OUTPUT) + output_rate * pull)
            total = total + load(classes, row + _MEMBERS) * pull
        target = target - (state.form.alpha * rate) * total
    store(state.targets, 0, target)


@jitable
def _finish_column(state: State, column: int) -> tuple[float, float]:
    form, own = state.form, state.classes[: _ROWS * state.used[column], column]
    target, unmoved, population, training = form.target, float(form.coordinates), 0.0, 0.0
    for row in range(0, len(own), _ROWS):
        target -= form.alpha * own[row + _MEMBERS] * (own[row + OUTPUT] - form.start)
        unmoved -= own[row + _MEMBERS]
    for row in range(0, len(own), _ROWS):
        squares = own[row + _MEMBERS] * np.square(target - own[row + OUTPUT])
        population += squares
        training += form.n * own[row + _SHARE] * squares
    return risks(form, target, unmoved, population, training)


def gd_kernel(form_at: Callable[[Point], Pulls], of_one_trial: bool) -> VariantKernel:
    def allocate(p: Point, plan: Plan) -> State:
        form, live, used = form_at(p), np.zeros(1, dtype=np.int64), np.zeros(WIDTH, dtype=np.int64)
        classes = aligned(_ROWS * math.isqrt(2 * p.n), WIDTH)  # distinct counts sum to at most n
        members = np.zeros(p.n + 1, dtype=np.uint32)
        return State(form, live, aligned(1, WIDTH), classes, used, members, allocate_tally(form))

    name = "gd_on_copies" if of_one_trial else "gd_on_trials"
    layout = by_columns(name, WIDTH, of_one_trial, _begin_column, _finish_column, _clear)
    return VariantKernel(allocate=allocate, advance=_advance, stochastic=False, **layout)
