"""The kernels for lattice: GD on the groups of a pattern, and SGD on the training set's subsets."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..core.definition import NOW, TOTAL, Pause, Point, Vector
from ..lattice import fills_cube
from ..maths import subsets
from ..maths.lattice_groups import Groups, Pattern, groups_of
from ..maths.subsets import (
    ACROSS,
    FIRST_PAIR,
    LEVEL,
    LOWER,
    LOWER_WIDTH,
    OWN,
    PAIR_STOP,
    UPPER,
    UPPER_WIDTH,
    Blocks,
)
from . import lattice_cube
from .compiler import Compiled, inlined, jitable
from .kernel import Indices, Kernel, Keys, TrialKernel
from .lattice_slots import draw_slots, level_factors, sgd_risks
from .patterns import NEGLIGIBLE, once_a_pattern, outputs_of
from .simd import WIDTH, aligned, borrowed, load, load_run, pair, store

_RUN = WIDTH // 2  # the subsets in one vector
_ROWS = 4


def _descend(groups: Groups, eta: float, steps: int, a: Vector, total: Vector) -> None:
    lower, upper = groups.lower.astype(np.uint64), groups.upper.astype(np.uint64)
    falling, rising, rates = groups.falling, groups.rising, eta * groups.shares
    pulls = np.empty(len(lower))
    for _ in range(steps):
        for edge in range(len(lower)):
            pull = rates[edge] * (rising[edge] * a[upper[edge]] - falling[edge] * a[lower[edge]])
            pulls[edge] = 0.0 if abs(pull) < NEGLIGIBLE else pull
        for group in range(len(a)):
            total[group] += a[group]
        for edge in range(len(lower)):
            a[upper[edge]] -= rising[edge] * pulls[edge]
        for edge in range(len(lower)):
            a[lower[edge]] += falling[edge] * pulls[edge]


_compiled_descend = Compiled(_descend, "lattice_descend")


@np.errstate(all="ignore")  # a divergence is reported by its status
def _gd(p: Point, data_key: np.uint64, last: bool, pause: Pause) -> list[float]:
    def risks(pattern: Pattern) -> Vector:
        groups, window = groups_of(pattern, p.n, p.m, p.levels), range(last * p.steps, p.steps)
        descend, start = partial(_compiled_descend, groups, p.eta), np.eye(1, len(groups.limit))[0]
        [output] = outputs_of(descend, start, [window], pause)
        return groups.risks(output, output)[:2]

    return list(once_a_pattern(p, data_key, (__name__, last), risks))


class SgdState(NamedTuple):
    """The subsets of n slots, of which the distinct values take the first ones in each half.

    They are held in the units of `level_factors`.
    """

    eta: float
    steps: int
    n: int
    m: int
    blocks: Blocks
    moves: NDArray[np.int64]  # those of `blocks`, cut down to the slots in use
    shares: Vector  # by level: sin²θ and cos²θ, the two ends' shares of a step
    charges: Vector  # by level: the squared residual of a difference of 1
    masks: Vector  # two rows, which mark the places of NOW and of TOTAL in a run of subsets
    slots: Indices  # each sample's slot
    w: Vector  # by subset: NOW and TOTAL


def _allocate(p: Point) -> SgdState:
    blocks, (shares, charges) = subsets.blocks(p.n, p.levels), level_factors(p)
    tables = blocks, blocks.moves.copy(), shares, charges, np.tile(np.eye(2), _RUN)
    shape = p.eta, p.steps, p.n, p.m, *tables
    return SgdState(*shape, np.empty(p.n, dtype=np.uint32), aligned(2 * blocks.size))


_choose = jitable(subsets.choose)


@jitable
def _begin(state: SgdState, keys: Keys, part: int) -> None:
    slots, blocks = state.slots, state.blocks
    distinct = draw_slots(slots, keys[0], state.m)
    for index, slot in enumerate(slots):
        slots[index] = slot // 2 + slot % 2 * blocks.first_half
    # The subsets of a half's first slots have the first ranks, so each repeat saves its share.
    used = (distinct + 1) // 2, distinct // 2
    for half in range(2):
        for move in state.moves[half, : blocks.move_counts[half]]:
            move[PAIR_STOP] = move[FIRST_PAIR] + _choose(used[half] - 1, move[OWN])
            move[ACROSS] = _choose(used[1 - half], move[LEVEL] - move[OWN])
    state.w[:] = 0.0
    state.w[NOW], state.w[TOTAL] = 1.0, state.steps


@intrinsic
def _nows(typing_context: Any, vector: Any) -> Any:
    """Return a vector of subsets with each one's NOW copied over its TOTAL."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [place // 2 * 2 + NOW for place in range(vector.width)]
        return builder.shuffle_vector(
            *args, *args, ir.VectorType(ir.IntType(32), len(order))(order)
        )

    return vector(vector), generate


@inlined
def _shrink(w: Vector, lower: int, upper: int, down: Vector, up: Vector) -> None:
    """Step on one pair. `down` and `up` turn its difference into moves of (NOW, TOTAL)."""
    below, above = load(w, lower), load(w, upper)
    difference = _nows(above - below)
    store(w, lower, below + difference * down)
    store(w, upper, above - difference * up)


@inlined
def _shrink_run(w: Vector, lower: int, upper: int, down: Vector, up: Vector) -> None:
    below, above = load_run(w, lower), load_run(w, upper)
    difference = _nows(above - below)
    store(w, lower, below + difference * down)
    store(w, upper, above - difference * up)


@jitable
def _sgd(state: SgdState, picks: Indices, count: int, remaining: int) -> None:
    state, picks = borrowed((state, picks))
    w, blocks = state.w, state.blocks
    for t in range(count):
        slot, later = state.slots[picks[0, t]], float(remaining - t)
        half, weights = int(slot >= blocks.first_half), state.eta * pair(1.0, later)
        wide = state.eta * (load(state.masks, NOW) + later * load(state.masks, TOTAL))
        for index in range(blocks.move_counts[half]):
            move = state.moves[half, index]
            falling, rising = state.shares[move[LEVEL], 0], state.shares[move[LEVEL], 1]
            down, up, across = falling * weights, rising * weights, move[ACROSS]
            ranks = blocks.ranks[slot, move[FIRST_PAIR] : move[PAIR_STOP]]
            lower, lower_width = 2 * move[LOWER], 2 * move[LOWER_WIDTH]
            upper, upper_width = 2 * move[UPPER], 2 * move[UPPER_WIDTH]
            if half:  # columns are paired, and a few rows share each reading of their ranks
                whole = across - across % _ROWS
                for first in range(0, whole, _ROWS):
                    for k in range(len(ranks)):
                        a = lower + first * lower_width + 2 * ranks[k, 0]
                        b = upper + first * upper_width + 2 * ranks[k, 1]
                        for row in range(_ROWS):
                            _shrink(w, a + row * lower_width, b + row * upper_width, down, up)
                for row in range(whole, across):
                    a, b = lower + row * lower_width, upper + row * upper_width
                    for k in range(len(ranks)):
                        _shrink(w, a + 2 * ranks[k, 0], b + 2 * ranks[k, 1], down, up)
            else:
                whole, wide_down, wide_up = across - across % _RUN, falling * wide, rising * wide
                for k in range(len(ranks)):
                    a, b = lower + ranks[k, 0] * lower_width, upper + ranks[k, 1] * upper_width
                    for column in range(0, whole, _RUN):
                        _shrink_run(w, a + 2 * column, b + 2 * column, wide_down, wide_up)
                    for column in range(whole, across):
                        _shrink(w, a + 2 * column, b + 2 * column, down, up)


@jitable
def _twice_the_loss(state: SgdState, w: Vector, slot: int) -> float:
    blocks, total = state.blocks, 0.0
    half = int(slot >= blocks.first_half)
    for move in state.moves[half, : blocks.move_counts[half]]:
        squares = 0.0
        for entry in range(move[FIRST_PAIR], move[PAIR_STOP]):
            small, large = blocks.ranks[slot, entry, 0], blocks.ranks[slot, entry, 1]
            for k in range(move[ACROSS]):
                below = k * move[LOWER_WIDTH] + small if half else small * move[LOWER_WIDTH] + k
                above = k * move[UPPER_WIDTH] + large if half else large * move[UPPER_WIDTH] + k
                squares += np.square(w[move[UPPER] + above] - w[move[LOWER] + below])
        total += state.charges[move[LEVEL]] * squares
    return total


@jitable
def _finish(state: SgdState, lane: int, column: int, scale: float) -> tuple[float, float]:
    state = borrowed(state)
    w, fresh, own = state.w[column::2], 0.0, np.zeros(state.n)
    for begin, end, level in state.blocks.matrices:
        for index in range(begin, end if level < len(state.charges) else begin):
            fresh += state.charges[level] * np.square(w[index])
    used = np.zeros(state.n, dtype=np.bool_)
    for slot in state.slots:
        if not used[slot]:
            used[slot], own[slot] = True, _twice_the_loss(state, w, slot)
    return sgd_risks(state.slots, state.m, fresh, own, scale)


_SGD = Kernel(allocate=_allocate, begin=_begin, advance=_sgd, finish=_finish, stochastic=True)


def kernel(p: Point, algorithm: str) -> Kernel | TrialKernel:
    if algorithm == "gd":
        return TrialKernel(_gd)
    return lattice_cube.KERNEL if fills_cube(p) else _SGD
