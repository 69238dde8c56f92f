"""The kernel for any algorithm's `update`, and the `step` that an update sees when compiled.

runners/core/step.py has the same step in Python. `advance` and the two calls of the oracle are
templates, as in `oracles`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic, models, overload_method, register_model
from numpy.typing import NDArray

from ..core.definition import Samples, Vector
from ..core.streams import block, uniform_of
from .arena import mark, release
from .general import Balls, number, project, row, side_by_side, unsigned
from .pipelines import CALLEE_OPTIONS, by_type, callee
from .reductions import packed
from .shapes import read_only
from .simd import borrowed
from .vectors import add_multiple, assign, assign_iterate

update: Any = None
loss: Any = None
add_gradient: Any = None
fixed: Any = None


class Runs(NamedTuple):
    """The state of several trials. Each array has a row for each trial."""

    iterates: Vector
    totals: Vector  # the sum of the iterates that the output averages
    states: tuple[Vector, ...]  # the algorithm's own
    noise_keys: NDArray[np.uint64]


class Steps(NamedTuple):
    """Consecutive steps of an algorithm."""

    first: int  # counted from 0
    etas: Vector
    sizes: NDArray[np.int64]  # the batch sizes; empty if every batch is the whole training set
    picks: NDArray[np.uint32]  # the sample indices, a row for each trial
    n: int
    balls: Balls
    summed: bool  # whether these steps' iterates are in the output's average


class Step(NamedTuple):
    t: int
    eta: float
    size: int  # of the batch
    # An update reaches the rest only through the methods below.
    dimension: int
    sample_loss: Any
    add_sample_gradient: Any
    point: Any
    data: Samples
    offset: int  # where the trial's samples begin in the data
    indices: NDArray[np.uint32]
    noise_key: np.uint64
    blocks_drawn: NDArray[np.uint64]


class _StepType(types.NamedTuple):
    """A step's own type. Methods given to Numba's named tuples would hide other tuples' fields."""


register_model(_StepType)(models.TupleModel)


@intrinsic
def _with_methods(typing_context: Any, step: Any) -> Any:
    def same_value(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, signature.return_type, args[0])
        return args[0]

    return _StepType(step.types, Step)(step), same_value


def call_loss(w: Vector, z: Any, p: Any) -> Any:
    return number(loss(w, z, p))


def call_add_gradient(w: Vector, z: Any, p: Any, grad: Vector) -> None:
    add_gradient(w, z, p, 1.0, grad)


def _method(function: Callable[..., Any]) -> None:
    """Make a function a method of `Step` in compiled code."""
    register = overload_method(
        _StepType, function.__name__, strict=False, jit_options=CALLEE_OPTIONS
    )
    if function.__code__.co_argcount == 3:  # it may be given a sample's number
        register(lambda step, argument, i=None: function)
    else:
        register(lambda step, argument: function)


@callee
def _checked(step: Step, w: Vector) -> Any:
    if len(w) != step.dimension:  # a built-in's oracle checks no bounds
        raise ValueError("the vector does not have the iterate's length")
    return read_only(packed(w))


@by_type
def _chosen(step: Any, i: Any) -> Any:
    """Return the batch's indices, or only the i-th of them if i is given."""

    def one(step: Any, i: Any) -> Any:
        if not 0 <= i < step.size:
            raise IndexError("the batch has no sample of this number")
        return step.indices[i : i + 1]

    if isinstance(i, types.NoneType | types.Omitted):
        return lambda step, i: step.indices
    return one if isinstance(i, types.Integer) else None


@callee
def _sample(step: Step, index: int) -> Any:
    return row(step.data, unsigned(step.offset + index))


@callee
def _uniforms(step: Step, count: int) -> Vector:
    """Draw at least `count` uniform numbers, two from each block of the lane numbered t."""
    found = np.empty(count + count % 2)
    for index in range(0, len(found), 2):
        a, b, c, d = block(step.noise_key, np.uint64(step.t), step.blocks_drawn[0])
        found[index], found[index + 1] = uniform_of(a, b), uniform_of(c, d)
        step.blocks_drawn[0] += np.uint64(1)
    return found


class _Methods:
    """The methods of a compiled step. A class holds them to keep their names from the globals."""

    @_method
    def loss(step: Any, argument: Vector, i: int | None = None) -> Any:
        w, total, indices = _checked(step, argument), 0.0, _chosen(step, i)
        used = mark()
        for index in indices:
            total += step.sample_loss(w, _sample(step, index), step.point)
            release(used)
        return total / len(indices)

    @_method
    def gradient(step: Any, argument: Vector, i: int | None = None) -> Vector:
        w, grad, indices = _checked(step, argument), np.zeros(step.dimension), _chosen(step, i)
        used = mark()
        for index in indices:
            step.add_sample_gradient(w, _sample(step, index), step.point, grad)
            release(used)
        for j in range(len(grad) if len(indices) > 1 else 0):
            grad[j] /= len(indices)
        return grad

    @_method
    def gradients(step: Any, argument: Vector) -> Vector:
        w, grads = _checked(step, argument), np.zeros((len(step.indices), step.dimension))
        used = mark()
        for each, index in enumerate(step.indices):
            step.add_sample_gradient(w, _sample(step, index), step.point, grads[each])
            release(used)
        return grads

    @_method
    def uniform(step: Any, argument: int) -> Vector:
        return _uniforms(step, argument)[:argument]

    @_method
    def normal(step: Any, argument: int) -> Vector:
        found = _uniforms(step, argument)
        for index in range(0, len(found), 2):  # the transform of Box and Muller
            radius = math.sqrt(-2 * math.log(1 - found[index]))
            angle = 2 * math.pi * found[index + 1]
            found[index], found[index + 1] = radius * math.cos(angle), radius * math.sin(angle)
        return found[:argument]


@by_type
def _rows(tables: Any, index: Any) -> Any:
    """Return one row of each table, as a view or a number."""
    return (lambda tables, index: row(tables, index)) if len(tables) else lambda tables, index: ()


@by_type
def _store(tables: Any, index: Any, values: Any) -> Any:
    """Copy each value into its table, at this row."""

    def number_first(tables: Any, index: Any, values: Any) -> None:
        tables[0][index] = values[0]
        _store(tables[1:], index, values[1:])

    def array_first(tables: Any, index: Any, values: Any) -> None:
        if values[0].shape != tables[0].shape[1:]:
            raise ValueError("the update changes the shape of its state")
        assign(tables[0][index], packed(values[0]))
        _store(tables[1:], index, values[1:])

    if len(tables) != len(values):
        return None
    if len(tables) == 0:
        return lambda tables, index, values: None
    return number_first if tables[0].ndim == 1 else array_first


def advance(runs: Runs, data: Samples, p: Any, h: Any, steps: Steps, scratch: Any) -> None:
    """Take the given steps in every trial, updating `runs` in place.

    An update may return any array that it was given, so a trial reads one of its two rows of
    `turns`, and its results are copied to the other. No array of its own then outlives the step.
    """
    turns, in_order, blocks_drawn = borrowed(scratch)
    iterates, totals, states, data, turns = fixed((*runs[:3], data, turns))
    p, steps, dimension, used = borrowed(p), borrowed(steps), iterates.shape[1], mark()
    for first in range(0, len(iterates), side_by_side(dimension)):
        trials, done = range(first, min(first + side_by_side(dimension), len(iterates))), 0
        for trial in trials:
            _store(turns, unsigned(2 * (trial - first)), (iterates[trial], *_rows(states, trial)))
        for t in range(len(steps.etas)):
            size = steps.sizes[t] if len(steps.sizes) else 0
            for trial in trials:
                now = unsigned(2 * (trial - first) + t % 2)
                w, state, following = turns[0][now], _rows(turns[1:], now), now ^ unsigned(1)
                if steps.summed:
                    add_multiple(totals[trial], 1.0, w)
                blocks_drawn[0] = 0
                step = Step(
                    steps.first + t + 1,
                    steps.etas[t],
                    size or steps.n,
                    dimension,
                    call_loss,
                    call_add_gradient,
                    p,
                    data,
                    trial * steps.n,
                    steps.picks[trial, done : done + size] if size else in_order,
                    runs.noise_keys[trial],
                    blocks_drawn,
                )
                moved, new_state = update(w, state, _with_methods(step), h)
                if moved.shape != w.shape:
                    raise ValueError("the update changes the iterate's length")
                assign_iterate(turns[0][following], packed(moved))
                _store(turns[1:], following, new_state)
                release(used)
                project(turns[0][following], steps.balls)
            done += size
        for trial in trials:
            now = unsigned(2 * (trial - first) + len(steps.etas) % 2)
            assign(iterates[trial], turns[0][now])
            _store(states, trial, _rows(turns[1:], now))
