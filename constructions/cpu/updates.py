"""The kernel for any algorithm's `update`, and the `step` that an update sees when compiled.

runners/core/step.py has the same step in Python. `advance` and the two calls of the oracle are
templates, as in `oracles`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic, models, overload, overload_method, register_model
from numpy.typing import NDArray

from ..core.definition import Samples, Vector
from ..core.streams import block, uniform_of
from .compiler import inlined
from .general import Balls, flushed, number, project, row
from .simd import borrowed

update: Any = None
loss: Any = None
add_gradient: Any = None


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
    # An update reaches the rest only through the methods below.
    dimension: int
    sample_loss: Any
    add_sample_gradient: Any
    point: Any
    data: Samples
    offset: int  # where the trial's samples begin in the data
    indices: NDArray[np.uint32]
    touched: NDArray[np.int64]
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


def call_add_gradient(w: Vector, z: Any, p: Any, grad: Vector, touched: Any) -> None:
    add_gradient(w, z, p, 1.0, grad, touched, 0)


def _method(function: Callable[[Any, Any], Any]) -> None:
    """Make a function a method of `Step` in compiled code."""
    options = {"error_model": "numpy", "forceinline": True}

    register = overload_method(_StepType, function.__name__, strict=False, jit_options=options)
    register(lambda step, argument: function)


@inlined
def _checked(step: Step, w: Vector) -> Vector:
    if len(w) != step.dimension:  # a built-in's oracle checks no bounds
        raise ValueError("the vector does not have the iterate's length")
    return np.ascontiguousarray(w)


@inlined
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
    def loss(step: Any, argument: Vector) -> Any:
        w, total = _checked(step, argument), 0.0
        for index in step.indices:
            total += step.sample_loss(w, row(step.data, step.offset + index), step.point)
        return total / len(step.indices)

    @_method
    def gradient(step: Any, argument: Vector) -> Vector:
        w, grad = _checked(step, argument), np.zeros(step.dimension)
        for index in step.indices:
            z = row(step.data, step.offset + index)
            step.add_sample_gradient(w, z, step.point, grad, step.touched)
        for j in range(len(grad) if len(step.indices) > 1 else 0):
            grad[j] /= len(step.indices)
        return grad

    @_method
    def gradients(step: Any, argument: Vector) -> Vector:
        w, grads = _checked(step, argument), np.zeros((len(step.indices), step.dimension))
        for each, index in enumerate(step.indices):
            z = row(step.data, step.offset + index)
            step.add_sample_gradient(w, z, step.point, grads[each], step.touched)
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


def _loaded(states: Any, trial: int) -> Any:
    """Return a copy of one trial's state. Only kernels can call this, through the overload."""


@overload(_loaded, strict=False)
def _loaded_by_type(states: Any, trial: Any) -> Any:
    if len(states) == 0:
        return lambda states, trial: ()
    return lambda states, trial: (1.0 * states[0][trial],) + _loaded(states[1:], trial)  # noqa: RUF005


def _store(states: Any, trial: int, state: Any) -> None:
    """Write one trial's state back. Only kernels can call this, through the overload."""


@overload(_store, strict=False)
def _store_by_type(states: Any, trial: Any, state: Any) -> Any:
    def first_and_others(states: Any, trial: Any, state: Any) -> None:
        states[0][trial] = state[0]
        _store(states[1:], trial, state[1:])

    return first_and_others if len(states) else lambda states, trial, state: None


def advance(runs: Runs, data: Samples, p: Any, h: Any, steps: Steps, scratch: Any) -> None:
    """Take the given steps in every trial, updating `runs` in place."""
    data, p, steps, (in_order, touched, blocks_drawn) = borrowed((data, p, steps, scratch))
    dimension = runs.iterates.shape[1]
    for trial in range(len(runs.iterates)):
        w, state = runs.iterates[trial].copy(), _loaded(runs.states, trial)
        total, indices, done = runs.totals[trial], in_order, 0
        for t in range(len(steps.etas)):
            for j in range(dimension if steps.summed else 0):
                total[j] += w[j]
            if len(steps.sizes):
                indices = steps.picks[trial, done : done + steps.sizes[t]]
                done += steps.sizes[t]
            blocks_drawn[0] = 0
            step = Step(
                steps.first + t + 1,
                steps.etas[t],
                dimension,
                call_loss,
                call_add_gradient,
                p,
                data,
                trial * steps.n,
                indices,
                touched,
                runs.noise_keys[trial],
                blocks_drawn,
            )
            moved, state = update(w, state, _with_methods(step), h)
            if len(moved) != dimension:
                raise ValueError("the update changes the iterate's length")
            w = np.empty(dimension)  # a new array, as the state may hold the old ones
            for j in range(dimension):
                w[j] = flushed(moved[j])
            project(w, steps.balls)
        for j in range(dimension):
            runs.iterates[trial, j] = w[j]
        _store(runs.states, trial, state)
