"""SGD's variants on `Pulls`. A step touches one coordinate of each column for each sample."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.definition import Point, Vector
from ..compiler import inlined, jitable, summing
from ..simd import aligned, load, pair, registers, store
from .loop import NOW, OUTPUT, Plan, Steps, VariantKernel, named
from .pulls import Pulls, Tally, allocate_tally, by_columns, draw, most_slots, risks

_COPIES, _TRIALS = 8, 4  # the columns of a state, if they are of one trial and if they are not


class State(NamedTuple):
    form: Pulls
    live: NDArray[np.int64]  # how many columns are in use
    targets: Vector  # by column, stored twice to load as a pair
    y: Vector  # by column, then slot: NOW and OUTPUT
    used: NDArray[np.int64]  # by column: how many of its slots are
    places: NDArray[np.uint32]  # by sample and column: where in y its coordinate lies
    residuals: Vector  # by sample of a batch, then column
    tally: Tally


@jitable
def _clear(state: State) -> None:
    state.targets[:] = state.form.target
    state.y[:] = state.form.start


@jitable
def _begin_column(state: State, column: int, key: np.uint64, copy: int) -> None:
    state.used[column] = draw(state.tally, state.form, key, copy)
    slots, places, columns = state.tally.slots, state.places, len(state.used)
    first = column * (len(state.y) // columns)
    for sample in range(state.form.n):
        places[np.uint64(sample * columns + column)] = first + 2 * slots[sample]


@summing
def _finish_column(state: State, column: int) -> tuple[float, float]:
    form, y, places, columns = state.form, state.y, state.places, len(state.used)
    first, used = column * (len(y) // columns) + OUTPUT, state.used[column]
    moved, population, training = 0.0, 0.0, 0.0
    for slot in range(used if form.alpha else 0):
        moved += y[np.uint64(first + 2 * slot)] - form.start
    target = form.target - form.alpha * moved
    for slot in range(used):
        population += np.square(target - y[np.uint64(first + 2 * slot)])
    for sample in range(form.n):
        training += np.square(
            target - y[np.uint64(places[np.uint64(sample * columns + column)] + OUTPUT)]
        )
    return risks(form, target, form.coordinates - used, population, training)


def sgd_kernel(form_at: Callable[[Point], Pulls], of_one_trial: bool) -> VariantKernel:
    name, columns = ("sgd_on_copies", _COPIES) if of_one_trial else ("sgd_on_trials", _TRIALS)

    def allocate(p: Point, plan: Plan) -> State:
        form = form_at(p)
        live, used = np.zeros(1, dtype=np.int64), np.zeros(columns, dtype=np.int64)
        targets, y = aligned(2 * columns), aligned(2 * columns * most_slots(form))
        # An idle column needs valid places too, in its own part of y.
        places = np.tile(np.arange(0, len(y), len(y) // columns, dtype=np.uint32), p.n)
        residuals = aligned(plan.batch * columns)
        return State(form, live, targets, y, used, places, residuals, allocate_tally(form))

    @inlined
    @named(name)
    def locate(offsets: NDArray[np.uint64], state: State, steps: Steps, position: int) -> None:
        """Find each column's coordinate, before any is written: a store may delay later loads."""
        for column in range(columns):
            sample = steps.picks[0 if of_one_trial else column, np.uint64(position)]
            offsets[column] = state.places[np.uint64(sample * columns + column)]

    @jitable
    @named(name)
    def singly(state: State, steps: Steps) -> None:
        y, alpha = state.y, state.form.alpha
        targets, offsets = registers(columns, pair(0.0, 0.0)), registers(columns, np.uint64(0))
        for column in range(columns):
            targets[column] = load(state.targets, 2 * column)
        for t in range(len(steps.sizes)):
            locate(offsets, state, steps, t)
            rates, drag = load(steps.rates, 2 * t), alpha * steps.rates[np.uint64(2 * t + NOW)]
            for column in range(columns):
                residual = targets[column] - y[offsets[column]]
                store(y, offsets[column], load(y, offsets[column]) + rates * residual)
                targets[column] = targets[column] - drag * residual
        for column in range(columns):
            store(state.targets, 2 * column, targets[column])

    @jitable
    @named(name)
    def in_batches(state: State, steps: Steps) -> None:
        y, residuals, alpha, done = state.y, state.residuals, state.form.alpha, 0
        targets, sums = registers(columns, 0.0), registers(columns, 0.0)
        offsets = registers(columns, np.uint64(0))
        for column in range(columns):
            targets[column] = state.targets[2 * column]
        for t, size in enumerate(steps.sizes):
            for column in range(columns):
                sums[column] = 0.0
            for each in range(size):
                locate(offsets, state, steps, done + each)
                for column in range(columns):
                    residual = targets[column] - y[offsets[column]]
                    residuals[np.uint64(each * columns + column)] = residual
                    sums[column] += residual
            rates, drag = load(steps.rates, 2 * t), alpha * steps.rates[np.uint64(2 * t + NOW)]
            for each in range(size):
                locate(offsets, state, steps, done + each)
                for column in range(columns):
                    move = rates * residuals[np.uint64(each * columns + column)]
                    store(y, offsets[column], load(y, offsets[column]) + move)
            for column in range(columns):
                targets[column] -= drag * sums[column]
            done += size
        for column in range(columns):
            store(state.targets, 2 * column, pair(targets[column], targets[column]))

    @jitable
    @named(name)
    def advance(state: State, steps: Steps) -> None:
        if steps.single:
            singly(state, steps)
        else:
            in_batches(state, steps)

    layout = by_columns(name, columns, of_one_trial, _begin_column, _finish_column, _clear)
    return VariantKernel(allocate=allocate, advance=advance, stochastic=True, **layout)
