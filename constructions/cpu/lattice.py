"""The kernels for lattice: GD on the groups of a pattern, and SGD on the training set's subsets."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.definition import NOW, TOTAL, Pause, Point, Vector
from ..lattice import WORD, sample
from ..maths import subsets
from ..maths.lattice_groups import Groups, Pattern, angles, groups_of, pattern_of
from ..maths.subsets import ACROSS, FIRST_PAIR, LEVEL, LOWER, PAIR_STOP, UPPER, Blocks
from .compiler import Compiled, inlined, jitable
from .draws import CompiledStream, fill, index_buffer
from .kernel import Indices, Kernel, Keys, TrialKernel
from .simd import aligned, borrowed, load, pair, store

_UPDATES_PER_CALL = 2**25
_NEGLIGIBLE = 1e-150  # the front of the climb is cut off here, short of the slow denormal numbers


def _descend(groups: Groups, eta: float, steps: int, a: Vector, total: Vector) -> None:
    lower, upper = groups.lower.astype(np.uint64), groups.upper.astype(np.uint64)
    falling, rising, rates = groups.falling, groups.rising, eta * groups.shares
    pulls = np.empty(len(lower))
    for _ in range(steps):
        for edge in range(len(lower)):
            pull = rates[edge] * (rising[edge] * a[upper[edge]] - falling[edge] * a[lower[edge]])
            pulls[edge] = 0.0 if abs(pull) < _NEGLIGIBLE else pull
        for group in range(len(a)):
            total[group] += a[group]
        for edge in range(len(lower)):
            a[upper[edge]] -= rising[edge] * pulls[edge]
        for edge in range(len(lower)):
            a[lower[edge]] += falling[edge] * pulls[edge]


_compiled_descend = Compiled(_descend, "lattice_descend")


@lru_cache(maxsize=4096)
def _result_of(pattern: Pattern, p: Point, last: bool) -> tuple[threading.Lock, list[float]]:
    """Return the place for a pattern's result, which the first thread that needs it fills."""
    return threading.Lock(), []


@np.errstate(all="ignore")  # a divergence is reported by its status
def _gd(p: Point, data_key: np.uint64, last: bool, pause: Pause) -> list[float]:
    pattern = pattern_of(sample(CompiledStream(data_key), p.n, p))
    lock, result = _result_of(pattern, p, last)
    with lock:
        if not result:
            groups = groups_of(pattern, p.n, p.m, p.levels)
            a, total = np.eye(1, len(groups.limit))[0], np.zeros(len(groups.limit))
            at_once = max(1, _UPDATES_PER_CALL // len(groups.lower))
            for done in range(0, p.steps, at_once):
                pause(0.0)
                _compiled_descend(groups, p.eta, min(at_once, p.steps - done), a, total)
            output = a if last else total / p.steps
            risk, training, _ = groups.risks(output, output)
            result += risk, risk - training
    return result


class SgdState(NamedTuple):
    """The subsets of n slots. A repeated value uses its first slot, and its others stay at 0."""

    eta: float
    steps: int
    n: int
    m: int
    blocks: Blocks
    cos: Vector
    sin: Vector
    high: Indices  # the two indices that make each sample
    low: Indices
    slots: Indices  # each sample's slot
    w: Vector  # by subset: NOW and TOTAL


def _allocate(p: Point) -> SgdState:
    blocks, buffers = subsets.blocks(p.n, p.levels), (index_buffer(p.n) for _ in range(3))
    shape = p.eta, p.steps, p.n, p.m, blocks, *angles(p.n, p.levels)
    return SgdState(*shape, next(buffers), next(buffers), next(buffers), aligned(2 * blocks.size))


@jitable
def _begin(state: SgdState, keys: Keys, part: int) -> None:
    n, slots = state.n, state.slots
    fill(state.high, keys[0], 0, 0, n, WORD)
    fill(state.low, keys[0], 1, 0, n, WORD)
    values = (state.high[:n].astype(np.int64) * WORD + state.low[:n]) % state.m
    first = -1
    for index in np.argsort(values, kind="mergesort"):
        first = first if first >= 0 and values[first] == values[index] else index
        slots[index] = first
    state.w[:] = 0.0
    state.w[NOW], state.w[TOTAL] = 1.0, state.steps


@inlined
def _shrink(
    w: Vector, lower: int, upper: int, cos: float, sin: float, down: Vector, up: Vector
) -> None:
    """Step on one pair. `down` and `up` turn its residual into moves of (NOW, TOTAL)."""
    below, above = np.uint64(lower), np.uint64(upper)  # unsigned, so never tested for wrapping
    residual = cos * w[above] - sin * w[below]
    both = pair(residual, residual)
    store(w, below, load(w, below) + both * down)
    store(w, above, load(w, above) - both * up)


@jitable
def _sgd(state: SgdState, picks: Indices, count: int, remaining: int) -> None:
    state, picks = borrowed((state, picks))
    w, blocks = state.w, state.blocks
    for t in range(count):
        slot = state.slots[picks[0, t]]
        half, weights = int(slot >= blocks.first_half), state.eta * pair(1.0, remaining - t)
        for index in range(blocks.move_counts[half]):
            move = blocks.moves[half, index]
            cos, sin = state.cos[move[LEVEL]], state.sin[move[LEVEL]]
            down, up = sin * weights, cos * weights
            ranks = blocks.ranks[slot, move[FIRST_PAIR] : move[PAIR_STOP]]
            lower, lower_width = 2 * move[LOWER], 2 * move[LOWER + 1]
            upper, upper_width = 2 * move[UPPER], 2 * move[UPPER + 1]
            if half:  # columns are paired, and the loops' order keeps to one row at a time
                for row in range(move[ACROSS]):
                    a, b = lower + row * lower_width, upper + row * upper_width
                    for k in range(len(ranks)):
                        _shrink(w, a + 2 * ranks[k, 0], b + 2 * ranks[k, 1], cos, sin, down, up)
            else:
                for k in range(len(ranks)):
                    a, b = lower + ranks[k, 0] * lower_width, upper + ranks[k, 1] * upper_width
                    for column in range(move[ACROSS]):
                        _shrink(w, a + 2 * column, b + 2 * column, cos, sin, down, up)


@jitable
def _twice_the_loss(state: SgdState, w: Vector, slot: int) -> float:
    blocks, total = state.blocks, 0.0
    half = int(slot >= blocks.first_half)
    for move in blocks.moves[half, : blocks.move_counts[half]]:
        cos, sin = state.cos[move[LEVEL]], state.sin[move[LEVEL]]
        for small, large in blocks.ranks[slot, move[FIRST_PAIR] : move[PAIR_STOP]]:
            for k in range(move[ACROSS]):
                below = k * move[LOWER + 1] + small if half else small * move[LOWER + 1] + k
                above = k * move[UPPER + 1] + large if half else large * move[UPPER + 1] + k
                total += (cos * w[move[UPPER] + above] - sin * w[move[LOWER] + below]) ** 2
    return total


@jitable
def _finish(state: SgdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    w, counts = state.w[column::2], np.bincount(state.slots[: state.n])
    fresh = seen = training = 0.0  # twice the loss: of a fresh value, and summed over the others
    for begin, end, level in state.blocks.matrices:
        for index in range(begin, end if level < len(state.sin) else begin):
            fresh += (state.sin[level] * w[index]) ** 2
    for slot in np.flatnonzero(counts):
        own = _twice_the_loss(state, w, int(slot))
        seen, training = seen + own, training + counts[slot] * own / state.n
    risk = ((state.m - np.count_nonzero(counts)) * fresh + seen) / state.m
    return scale**2 * risk / 2, scale**2 * (risk - training) / 2


_SGD = Kernel(allocate=_allocate, begin=_begin, advance=_sgd, finish=_finish, stochastic=True)


def kernel(p: Point, algorithm: str) -> Kernel | TrialKernel:
    return TrialKernel(_gd) if algorithm == "gd" else _SGD
