"""The general kernel: any variant of GD or SGD, on any construction's own gradient.

The kernels here are templates, which an `Oracle` binds to its own `loss` and `add_gradient`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from ..core.definition import Samples, Vector
from .compiler import inlined
from .simd import borrowed

loss: Any = None
add_gradient: Any = None

# A coordinate that decays below this becomes 0, to keep it from the slow denormal numbers.
_NEGLIGIBLE = 1e-290


class Runs(NamedTuple):
    """The state of several trials. Each array has a row for each trial."""

    iterates: Vector
    previous: Vector  # the previous iterate, for momentum
    totals: Vector  # the sum of the iterates that the output averages
    # Where each trial's samples begin in the data, then where the last end.
    firsts: NDArray[np.int64]
    weights: Vector  # under GD, how often each sample is in its training set


class Scratch(NamedTuple):
    w: Vector  # the iterate at which gradients are being taken
    seen: Vector  # the same memory, read-only
    grad: Vector  # the gradient's accumulator, all 0 between steps
    touched: NDArray[np.int64]


class Balls(NamedTuple):
    """The balls about 0 onto which an iterate is projected: one for each part, or none."""

    edges: NDArray[np.int64]  # where each part's coordinates begin, then where the last end
    radii: Vector


class Steps(NamedTuple):
    """Consecutive steps of an algorithm. Each vector has an entry for each step."""

    etas: Vector
    betas: Vector  # empty with no momentum
    sizes: NDArray[np.int64]  # the batch sizes; empty under GD
    picks: NDArray[np.uint32]  # the sample indices, a row for each trial
    nesterov: bool
    balls: Balls
    summed: bool  # whether these steps' iterates are in the output's average
    sparse: bool  # whether a step may visit only the coordinates that its gradients touched


def row(data: Samples, index: int) -> Any:
    """Return sample `index` of the data. Only kernels can call this, through the overload."""


@overload(row, strict=False, jit_options={"forceinline": True})
def _row(data: Any, index: Any) -> Any:
    if isinstance(data, types.Array):
        return lambda data, index: data[index]
    if len(data) == 1:
        return lambda data, index: (row(data[0], index),)
    return lambda data, index: (row(data[0], index),) + row(data[1:], index)  # noqa: RUF005


def number(value: Any) -> Any:
    """Return a loss as a scalar, even if it is an array of one. Only kernels can call this."""


@overload(number, strict=False, jit_options={"forceinline": True})
def _number(value: Any) -> Any:
    def only_item(value: Any) -> Any:
        if value.size != 1:
            raise ValueError("the loss is not one number")
        return value.sum()

    return only_item if isinstance(value, types.Array) else lambda value: value


@inlined
def flushed(value: float) -> float:
    return 0.0 if abs(value) < _NEGLIGIBLE else value


@inlined
def _mean(total: float, count: float) -> float:
    """Divide the sum once, which is exact on equal terms and lets a step land right on a kink."""
    return total if count == 1 else total / count


@inlined
def _momentum_step(w: Vector, previous: Vector, beta: float) -> None:
    for j in range(len(w)):
        w[j], previous[j] = w[j] + beta * (w[j] - previous[j]), w[j]


@inlined
def project(w: Vector, balls: Balls) -> None:
    for ball in range(len(balls.radii)):
        part, radius, square = w[balls.edges[ball] : balls.edges[ball + 1]], balls.radii[ball], 0.0
        for j in range(len(part)):
            square += part[j] * part[j]
        if square > radius * radius:
            factor = radius / math.sqrt(square) if square < math.inf else math.nan
            for j in range(len(part)):
                part[j] *= factor


def advance(runs: Runs, scratch: Scratch, data: Samples, p: Any, steps: Steps) -> None:
    """Take the given steps in every trial, updating `runs` in place."""
    runs, scratch, data, steps = borrowed((runs, scratch, data, steps))
    w, seen, grad, touched = scratch
    etas, betas, sizes, weights = steps.etas, steps.betas, steps.sizes, runs.weights
    full_batch, momentum, projected = len(sizes) == 0, len(betas) > 0, len(steps.balls.radii) > 0
    for trial in range(len(runs.iterates)):
        iterate, previous, total = runs.iterates[trial], runs.previous[trial], runs.totals[trial]
        first, picks, done = runs.firsts[trial], steps.picks[trial], 0
        for j in range(len(w)):
            w[j] = iterate[j]
            # As in the tuned kernels, a sparse update is added once for each later iterate.
            if steps.sparse and steps.summed:
                total[j] += len(etas) * w[j]
        for t in range(len(etas)):
            if steps.summed and not steps.sparse:
                for j in range(len(w)):
                    total[j] += w[j]
            if momentum and steps.nesterov:
                _momentum_step(w, previous, betas[t])
            size = runs.firsts[trial + 1] - first if full_batch else sizes[t]
            count, divisor = 0, float(p.n if full_batch else size)
            for each in range(size):
                index = first + (each if full_batch else np.int64(picks[done + each]))
                weight = weights[index] if full_batch else 1.0
                count = count if steps.sparse else 0
                count = add_gradient(seen, row(data, index), p, weight, grad, touched, count)
            done += size
            if steps.sparse:
                remaining = float(len(etas) - 1 - t) if steps.summed else 0.0
                for each in range(count):
                    moved = np.uint64(touched[each])  # unsigned, so never tested for wrapping
                    move, grad[moved] = etas[t] * _mean(grad[moved], divisor), 0.0
                    w[moved] = flushed(w[moved] - move)
                    total[moved] -= remaining * move
                continue
            if momentum and not steps.nesterov:
                _momentum_step(w, previous, betas[t])
            for j in range(len(w)):
                move, grad[j] = etas[t] * _mean(grad[j], divisor), 0.0
                w[j] = flushed(w[j] - move)
            if projected:
                project(w, steps.balls)
        for j in range(len(w)):
            iterate[j] = w[j]


def mean_losses(points: Vector, data: Samples, p: Any, spans: NDArray[np.int64]) -> Vector:
    """Return the mean loss at each row of `points`, over the samples in that row of `spans`."""
    points, data = borrowed((points, data))
    means = np.zeros(len(points))
    for each in range(len(points)):
        w, total = points[each], 0.0
        for index in range(spans[each, 0], spans[each, 1]):
            total += number(loss(w, row(data, index), p))
        means[each] = total / (spans[each, 1] - spans[each, 0])
    return means


def mean_gradient(w: Vector, data: Samples, p: Any, count: int, touched: Any) -> Vector:
    """Return the mean gradient at w over the `count` samples of the data."""
    grad = np.zeros(len(w))
    for index in range(count):
        add_gradient(w, row(data, index), p, 1.0, grad, touched, 0)
    for j in range(len(grad)):
        grad[j] /= count
    return grad


def gradient_sums(points: Vector, data: Samples, weights: Vector, p: Any, touched: Any) -> Vector:
    """Return the weighted sum of the samples' gradients at each row of `points`.

    An extra last row sums their absolute values at the last point. Kahan summation keeps the
    round-off from growing with n.
    """
    sums, dimension = np.zeros((len(points) + 1, points.shape[1])), points.shape[1]
    for each in range(len(points)):
        total, compensation, sums[-1] = sums[each], np.zeros(dimension), 0.0
        grad = np.zeros(dimension)
        for index in range(len(weights)):
            add_gradient(points[each], row(data, index), p, weights[index], grad, touched, 0)
            for j in range(dimension):
                term = grad[j] - compensation[j]
                sums[-1, j] += abs(grad[j])
                compensation[j] = (total[j] + term - total[j]) - term
                total[j], grad[j] = total[j] + term, 0.0
    return sums
