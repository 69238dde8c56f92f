"""The general kernel: any variant of GD or SGD, on any construction's own gradient.

The kernels here are templates, which an `Oracle` binds to its own functions. `fixed` is
bound to `shapes.fixing`. They return nothing, so that they can have an `arena`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from ..core.definition import Samples, Vector
from .arena import mark, release
from .formulas import Formula
from .pipelines import by_type, callee
from .reductions import packed
from .shapes import read_only
from .simd import borrowed
from .vectors import add_multiple, move, sum_of_products

loss: Any = None
add_gradient: Any = None
gradient: Any = None
fixed: Any = None

_COORDINATES_SIDE_BY_SIDE, _MOST_SIDE_BY_SIDE = 128, 8

unsigned = np.uint64  # an unsigned index is never tested for wrapping


class Runs(NamedTuple):
    """The state of several trials. Each array has a row for each trial."""

    iterates: Vector
    previous: Vector  # the previous iterate, for momentum
    totals: Vector  # the sum of the iterates that the output averages
    # Where each trial's samples begin in the data, then where the last end.
    firsts: NDArray[np.int64]
    weights: Vector  # under GD, how often each sample is in its training set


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


@by_type
def row(data: Any, index: Any) -> Any:
    """Return sample `index` of the data."""
    if isinstance(data, types.Array):
        return lambda data, index: data[index]
    if len(data) == 1:
        return lambda data, index: (row(data[0], index),)
    return lambda data, index: (row(data[0], index),) + row(data[1:], index)  # noqa: RUF005


@by_type
def number(value: Any) -> Any:
    """Return a loss as a scalar, even if it is an array of one."""

    def only_item(value: Any) -> Any:
        if value.size != 1:
            raise ValueError("the loss is not one number")
        return value.sum()

    return only_item if isinstance(value, types.Array) else lambda value: value


@by_type
def dense(found: Any, dimension: Any) -> Any:
    """Return a gradient as contiguous floats. So if it overlaps the iterate, it is the iterate."""

    def of_array(found: Any, dimension: int) -> Vector:
        vector: Vector = packed(found)
        if vector.ndim != 1 or len(vector) != dimension:
            raise ValueError("the gradient does not have w's shape")
        return vector

    # A formula's operands are contiguous, and are checked where it is read.
    return (lambda found, dimension: found) if isinstance(found, Formula) else of_array


@callee
def side_by_side(dimension: int) -> int:
    """Return how many trials take turns, which hides the latency of each one's chain of steps."""
    return max(1, min(_COORDINATES_SIDE_BY_SIDE // max(dimension, 1), _MOST_SIDE_BY_SIDE))


@callee
def _mean(total: float, count: float) -> float:
    """Divide the sum once, which is exact on equal terms and lets a step land right on a kink."""
    return total if count == 1 else total / count


@callee
def _descend(w: Vector, eta: float, found: Any) -> None:
    """In the kernel itself, LLVM could merge a formula's products and sums, and change its bits."""
    move(w, -eta, dense(found, len(w)))


@callee
def _momentum_step(w: Vector, previous: Vector, beta: float) -> None:
    for j in range(len(w)):
        w[j], previous[j] = w[j] + beta * (w[j] - previous[j]), w[j]


@callee
def project(w: Vector, balls: Balls) -> None:
    for ball in range(len(balls.radii)):
        part, radius = w[balls.edges[ball] : balls.edges[ball + 1]], balls.radii[ball]
        square = sum_of_products(part, part)
        if square > radius * radius:
            factor = radius / math.sqrt(square) if square < math.inf else math.nan
            for j in range(len(part)):
                part[j] *= factor


def advance_singly(runs: Runs, data: Samples, p: Any, steps: Steps) -> None:
    """Do what `advance` does, where each step is along one sample's plain `gradient` alone."""
    iterates, totals, data = fixed((runs.iterates, runs.totals, data))
    firsts, steps = borrowed((runs.firsts, steps))
    (trials, dimension), used = iterates.shape, mark()
    together = side_by_side(dimension)
    for group in range(0, trials, together):
        for t in range(len(steps.etas)):
            for each in range(group, min(group + together, trials)):
                trial = unsigned(each)
                w = iterates[trial]
                z = row(data, unsigned(firsts[trial] + steps.picks[trial, unsigned(t)]))
                if steps.summed:
                    add_multiple(totals[trial], 1.0, w)
                _descend(w, steps.etas[unsigned(t)], gradient(read_only(w), z, p))
                release(used)
                project(w, steps.balls)


def advance(runs: Runs, data: Samples, p: Any, steps: Steps) -> None:
    """Take the given steps in every trial, updating `runs` in place."""
    iterates, totals, data = fixed((runs.iterates, runs.totals, data))
    runs, steps = borrowed((runs, steps))
    etas, betas, sizes, weights = steps.etas, steps.betas, steps.sizes, runs.weights
    full_batch, momentum, projected = len(sizes) == 0, len(betas) > 0, len(steps.balls.radii) > 0
    dimension = iterates.shape[1]
    grad = np.zeros(dimension)
    used = mark()
    for trial in range(len(iterates)):
        w, previous, total = iterates[trial], runs.previous[trial], totals[trial]
        first, picks, done = runs.firsts[trial], steps.picks[trial], 0
        for t in range(len(etas)):
            if steps.summed:
                add_multiple(total, 1.0, w)
            if momentum and steps.nesterov:
                _momentum_step(w, previous, betas[t])
            size = runs.firsts[trial + 1] - first if full_batch else sizes[t]
            divisor = float(p.n if full_batch else size)
            for each in range(size):
                index = unsigned(first + (each if full_batch else picks[unsigned(done + each)]))
                weight = weights[index] if full_batch else 1.0
                z = row(data, index)
                add_gradient(read_only(w), z, p, weight, grad)
                release(used)
            done += size
            if momentum and not steps.nesterov:
                _momentum_step(w, previous, betas[t])
            for j in range(dimension if divisor != 1 else 0):
                grad[j] = _mean(grad[j], divisor)
            move(w, -etas[t], grad)
            for j in range(dimension):
                grad[j] = 0.0
            if projected:
                project(w, steps.balls)


def mean_losses(points: Vector, data: Samples, p: Any, spans: Any, means: Vector) -> None:
    """Write the mean loss at each row of `points`, over the samples in that row of `spans`."""
    points, data = borrowed((points, data))
    used = mark()
    for each in range(len(points)):
        w, total = points[each], 0.0
        for index in range(spans[each, 0], spans[each, 1]):
            total += number(loss(w, row(data, index), p))
            release(used)
        means[each] = total / (spans[each, 1] - spans[each, 0])


def sum_gradients(w: Vector, data: Samples, p: Any, count: int, grad: Vector) -> None:
    """Add the gradients at w of the `count` samples of the data to `grad`."""
    w, data, grad = borrowed((w, data, grad))
    used = mark()
    for index in range(count):
        add_gradient(w, row(data, index), p, 1.0, grad)
        release(used)


def gradient_sums(points: Vector, data: Samples, weights: Vector, p: Any, sums: Vector) -> None:
    """Add the weighted sum of the samples' gradients at each row of `points` to that of `sums`.

    An extra last row sums their absolute values at the last point. Kahan summation keeps the
    round-off from growing with n.
    """
    points, data, sums = borrowed((points, data, sums))
    dimension, used = points.shape[1], mark()
    for each in range(len(points)):
        release(used)
        total, compensation, sums[-1] = sums[each], np.zeros(dimension), 0.0
        grad = np.zeros(dimension)
        kept = mark()
        for index in range(len(weights)):
            add_gradient(points[each], row(data, index), p, weights[index], grad)
            release(kept)
            for j in range(dimension):
                term = grad[j] - compensation[j]
                sums[-1, j] += abs(grad[j])
                compensation[j] = (total[j] + term - total[j]) - term
                total[j], grad[j] = total[j] + term, 0.0
