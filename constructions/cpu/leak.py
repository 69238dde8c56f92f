"""CPU kernels for leak.

A class is the set of coordinates that occur in equally many samples. GD steps the classes of
several trials side by side, and SGD steps all d coordinates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import leak
from ..core.definition import NOW, TOTAL, Point, Vector
from ..core.streams import below, block, word_of
from ..leak import risks, step
from ..maths.occupancy import draw_classes
from .compiler import inlined, jitable, summing
from .kernel import Indices, Kernel, Keys
from .simd import WIDTH, aligned, load, store

# If no coordinate is unseen, all decay. Flushing them between buffers of steps avoids denormals.
_NEGLIGIBLE = 1e-140


class State(NamedTuple):
    eta: float
    steps: int
    n: int
    d: int
    chance: float
    chances: Vector
    drawn: NDArray[np.int64]  # the sizes of one trial's classes
    sizes: Vector  # by class and lane
    x: Vector  # NOW and TOTAL, by lane
    y_sum: Vector  # under SGD, the one number Σy
    y: Vector  # NOW and TOTAL: by class and lane under GD, and in one row under SGD
    data: NDArray[np.uint8]  # under SGD, by sample and coordinate


def _allocate(p: Point, stochastic: bool) -> State:
    chances = leak.chances(p)
    classes = len(chances)
    sizes = np.zeros(classes, dtype=np.int64), aligned(classes, WIDTH)
    y = aligned(2, 1, p.d) if stochastic else aligned(2, classes, WIDTH)
    data = np.zeros((p.n, p.d * stochastic), dtype=np.uint8)
    return State(
        p.eta,
        p.steps,
        p.n,
        p.d,
        leak.inclusion_probability(p),
        chances,
        *sizes,
        aligned(2, WIDTH),
        np.zeros(1),
        y,
        data,
    )


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    state.x[NOW], state.x[TOTAL], state.y[:], state.sizes[:] = 1.0, 0.0, 0.0, 0.0
    for lane in range(len(keys)):
        draw_classes(keys[lane], state.d, state.chances, state.drawn)
        for count in range(len(state.drawn)):
            state.sizes[count, lane] = state.drawn[count]


@jitable
def _begin_with_samples(state: State, keys: Keys, part: int) -> None:
    _begin(state, keys, part)
    index, state.y_sum[0] = 0, 0.0
    for count in range(len(state.drawn)):
        for _ in range(state.drawn[count]):
            wanted = count
            for first in range(0, state.n, 4):
                words = block(keys[0], np.uint64(index + 1), np.uint64(first // 4))
                for sample in range(first, min(first + 4, state.n)):
                    drawn = below(word_of(words, sample), np.uint64(state.n - sample))
                    state.data[sample, index] = taken = int(np.int64(drawn) < wanted)
                    wanted -= taken
            index += 1


@inlined
def flush(table: Vector) -> None:
    for row in range(table.shape[0]):
        for index in range(table.shape[1]):
            if abs(table[row, index]) < _NEGLIGIBLE:
                table[row, index] = 0.0


@jitable
def _gd(state: State, picks: Indices, count: int, remaining: int) -> None:
    sizes, now, totals = state.sizes, state.y[NOW], state.y[TOTAL]
    used = len(sizes)
    while not sizes[used - 1].any():
        used -= 1
    x, total = load(state.x, NOW), load(state.x, TOTAL)
    to_pull, unit_rate, residual = state.eta / (2 * (state.d + 1)), state.eta / (2 * state.n), x
    for multiplicity in range(used):
        residual = residual - load(sizes, multiplicity) * load(now, multiplicity)
    for _ in range(count):
        pull = to_pull * residual
        x, total = x - pull, total + x
        residual = x
        for multiplicity in range(used):
            y, summed = step(
                load(now, multiplicity), load(totals, multiplicity), unit_rate * multiplicity, pull
            )
            store(now, multiplicity, y)
            store(totals, multiplicity, summed)
            residual = residual - load(sizes, multiplicity) * y
    store(state.x, NOW, x)
    store(state.x, TOTAL, total)
    flush(state.x[:1])
    flush(now)


@summing
def _sweep(now: Vector, totals: Vector, z: NDArray[np.uint8], rate: float, pull: float) -> float:
    """Step every coordinate of y, and return their new sum."""
    y_sum = 0.0
    for index in range(len(now)):
        y = now[index]
        totals[index] += y
        now[index] = y = y + (pull - rate * z[index] * y)
        y_sum += y
    return y_sum


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    now, totals, x = state.y[NOW, 0], state.y[TOTAL, 0], state.x
    to_pull = state.eta / (2 * (state.d + 1))
    for t in range(count):
        pull = to_pull * (x[NOW, 0] - state.y_sum[0])
        x[NOW, 0], x[TOTAL, 0] = x[NOW, 0] - pull, x[TOTAL, 0] + x[NOW, 0]
        state.y_sum[0] = _sweep(now, totals, state.data[picks[0, t]], state.eta / 2, pull)
    flush(x[:1])
    flush(state.y[NOW])
    flush(state.y_sum.reshape(1, 1))


@jitable
def _finish_classes(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    residual, squares, weighted = scale * state.x[column, lane], 0.0, 0.0
    for multiplicity in range(len(state.sizes)):
        size, y = state.sizes[multiplicity, lane], scale * state.y[column, multiplicity, lane]
        if size:
            residual, squares = residual - size * y, squares + size * y * y
            weighted += size * y * y * multiplicity / state.n
    return risks(state.d, state.chance, residual, squares, weighted)


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    residual, squares, weighted, index = scale * state.x[column, 0], 0.0, 0.0, 0
    for multiplicity in range(len(state.drawn)):
        for _ in range(state.drawn[multiplicity]):
            y = scale * state.y[column, 0, index]
            residual, squares, index = residual - y, squares + y * y, index + 1
            weighted += y * y * multiplicity / state.n
    return risks(state.d, state.chance, residual, squares, weighted)


_KERNELS = {
    "gd": Kernel(
        allocate=lambda p: _allocate(p, False),
        begin=_begin,
        advance=_gd,
        finish=_finish_classes,
        stochastic=False,
        lanes=WIDTH,
    ),
    "sgd": Kernel(
        allocate=lambda p: _allocate(p, True),
        begin=_begin_with_samples,
        advance=_sgd,
        finish=_finish,
        stochastic=True,
    ),
}


def kernel(p: Point, algorithm: str) -> Kernel:
    return _KERNELS[algorithm]
