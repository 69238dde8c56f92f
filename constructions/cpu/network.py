"""The network's forward and backward passes on one example.

The backward pass updates the weights as it goes, and skips the rows of inactive units, so no
gradient is ever stored.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Point, Vector
from ..maths.architecture import LEAK, LEAKY_RELU, LINEAR, PLAIN, POOL, RELU, ROW, TANH
from ..network import network_at
from .compiler import inlined, summing
from .simd import WIDTH, aligned, load_run, store
from .sphere import SphereKernel, dot, power


class Model(NamedTuple):
    """The network's layout and work arrays. Each two-dimensional array has a row for each layer."""

    layers: NDArray[np.int64]  # the fields of each `Layer`
    active: NDArray[np.int64]  # the rows that the current layer updates
    relu_power: float
    values: Vector  # the layer's input; an extra last row holds the output
    seen: Vector  # the activated input, followed by a 1 for the bias
    slopes: Vector  # the activation's derivatives
    products: Vector  # the inner product of each row of weights with `seen`
    squares: Vector  # the squared norm of each row of weights, in a normalized layer
    back: Vector  # the derivative of the network's output in the layer's input


def _allocate(p: Point) -> Model:
    network = network_at(p)
    widest = max(max(layer.inputs + 1, layer.outputs) for layer in network.layers)
    tables: Any = [aligned(len(network.layers) + 1, -(-widest // 8) * 8) for _ in range(6)]
    layers, active = np.array(network.layers, dtype=np.int64), np.zeros(widest, dtype=np.int64)
    return Model(layers, active, float(network.power), *tables)


@inlined
def _activate(kind: int, exponent: float, a: Vector, seen: Vector, derivatives: Vector) -> None:
    if kind in (RELU, LEAKY_RELU, LINEAR) and (kind != RELU or exponent == 1):
        below = 0.0 if kind == RELU else LEAK if kind == LEAKY_RELU else 1.0
        for index in range(len(a)):
            derivative = 1.0 if a[index] > 0 else below
            seen[index], derivatives[index] = a[index] * derivative, derivative
        return
    for index in range(len(a)):
        if kind == RELU:
            lower = power(a[index], exponent - 1) if a[index] > 0 else 0.0
            seen[index], derivatives[index] = a[index] * lower, exponent * lower
        elif kind == TANH:
            t = math.tanh(a[index])
            seen[index], derivatives[index] = t, 1 - t * t
        else:
            t = math.tanh(a[index] / 2)
            seen[index], derivatives[index] = (1 + t) / 2, (1 - t * t) / 4


@summing
def _multiply(weights: Vector, a: Vector, out: Vector) -> None:
    """Multiply the weights by `a` into `out`, four rows at a time to share the loads of `a`."""
    width, whole = len(a), len(out) // 4 * 4
    for row in range(0, whole, 4):
        w0, w1 = weights[row * width :], weights[(row + 1) * width :]
        w2, w3 = weights[(row + 2) * width :], weights[(row + 3) * width :]
        t0 = t1 = t2 = t3 = 0.0
        for index in range(width):
            t0 += w0[index] * a[index]
            t1 += w1[index] * a[index]
            t2 += w2[index] * a[index]
            t3 += w3[index] * a[index]
        out[row], out[row + 1], out[row + 2], out[row + 3] = t0, t1, t2, t3
    for row in range(whole, len(out)):
        out[row] = dot(a, weights[row * width :])


@inlined
def _add(target: Vector, factor: float, a: Vector) -> None:
    for index in range(len(a)):
        target[index] += factor * a[index]


@inlined
def _largest(a: Vector, first: int, count: int) -> int:
    best = first
    for index in range(first + 1, first + count):
        best = index if a[index] > a[best] else best
    return best


@inlined
def _forward(model: Model, u: Vector, x: Vector, square: float) -> float:
    first = model.values[0]
    for index in range(len(x)):
        first[index] = x[index]
    for k in range(len(model.layers)):
        kind, inputs, outputs, bias, residual, activation, offset = model.layers[k]
        a, z = model.values[k, :inputs], model.values[k + 1]
        if kind == POOL:
            for row in range(outputs):
                z[row] = a[_largest(a, row * (inputs // outputs), inputs // outputs)]
            continue
        width, products, squares = inputs + bias, model.products[k, :outputs], model.squares[k]
        exponent = model.relu_power if kind == PLAIN else 1.0
        _activate(activation, exponent, a, model.seen[k], model.slopes[k])
        model.seen[k, inputs] = 1.0
        _multiply(u[offset:], model.seen[k, :width], products)
        if kind == PLAIN:
            for row in range(outputs):
                z[row] = products[row]
            continue
        for row in range(outputs):
            weights = u[offset + row * width : offset + (row + 1) * width]
            squares[row] = dot(weights, weights)
        total_square = squares[:outputs].sum()
        for row in range(outputs):
            z[row] = products[row] / math.sqrt(squares[row] if kind == ROW else total_square)
            z[row] += a[row] if residual else 0.0
    return float(model.values[len(model.layers), 0])


@inlined
def _update_plain(model: Model, k: int, u: Vector, target: Vector) -> float:
    """Update an unnormalized layer: each row moves by its unit's derivative times `seen`."""
    _, inputs, outputs, bias, _, _, offset = model.layers[k]
    width, after, back, active = inputs + bias, model.back[k + 1], model.back[k], model.active
    seen, count = model.seen[k, :width], 0
    for row in range(outputs):  # with no branch, which would be mispredicted half the time
        active[count] = row
        count += after[row] != 0
    whole = width // WIDTH * WIDTH
    for index in range(0, whole, WIDTH):
        a, total = load_run(seen, index), load_run(back, index)
        for row in active[:count]:
            at, across = offset + row * width + index, after[np.uint64(row)]
            total = total + across * load_run(u, at)
            store(target, at, load_run(target, at) + across * a)
        store(back, index, total)
    for row in active[: count * (whole < width)]:
        first = offset + row * width
        if k:
            _add(back[whole:], after[row], u[first + whole : first + width])
        _add(target[first + whole :], after[row], seen[whole:])
    after = after[:outputs]
    return dot(after, after) * dot(seen, seen) + 2 * dot(after, model.products[k])


@inlined
def _update_normalized(model: Model, k: int, u: Vector, target: Vector) -> float:
    """Update a normalized layer: each row moves by across·seen − shrink·row."""
    kind, inputs, outputs, bias, _, _, offset = model.layers[k]
    width, products, squares = inputs + bias, model.products[k], model.squares[k, :outputs]
    after, seen = model.back[k + 1, :outputs], model.seen[k, :width]
    length, total_square, growth = dot(seen, seen), squares.sum(), 0.0
    shared = dot(after, products) / total_square**1.5
    for row in range(outputs):
        across = after[row] / math.sqrt(squares[row] if kind == ROW else total_square)
        shrink = across * products[row] / squares[row] if kind == ROW else shared
        first = offset + row * width
        _add(model.back[k], across, u[first : first + inputs])
        _add(target[first:], -shrink, u[first : first + width])
        _add(target[first:], across, seen)
        growth += (
            shrink * (shrink * squares[row] - 2 * across * products[row])
            + np.square(across) * length
        )
    return growth


@inlined
def _backward(
    model: Model, u: Vector, target: Vector, x: Vector, square: float, factor: float
) -> float:
    growth, model.back[len(model.layers), 0] = 0.0, factor
    for k in range(len(model.layers) - 1, -1, -1):
        kind, inputs, outputs, bias, residual, _, _ = model.layers[k]
        after, back, derivatives = model.back[k + 1, :outputs], model.back[k], model.slopes[k]
        for index in range(inputs + bias):
            back[index] = 0.0
        if kind == POOL:
            group = inputs // outputs
            for row in range(outputs):
                back[_largest(model.values[k], row * group, group)] = after[row]
            continue
        if kind == PLAIN:
            growth += _update_plain(model, k, u, target)
        else:
            growth += _update_normalized(model, k, u, target)
        for index in range(inputs if k else 0):
            back[index] *= derivatives[index]
        if residual:
            _add(back, 1.0, after)
    return growth


KERNEL = SphereKernel(allocate=_allocate, forward=_forward, backward=_backward)
