"""SGD on lattice where at least half of all the subsets of the training set are small enough.

Every subset is then held, and those beyond K stay 0. The first few slots number the entries of a
*line*, which is a vector of NOW and one of TOTAL. The others, the outer slots, number the lines.

A few consecutive steps use only a few slots, so they mix only subsets that agree in all the others.
Each such *face* of the cube takes all those steps, in their order, while it is at hand: a large one
in the L1 cache, and within it a small one in registers. Every subset gets the same arithmetic
wherever a run is cut.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.definition import NOW, TOTAL, Point, Vector
from .compiler import inlined, jitable
from .draws import BUFFER
from .kernel import Indices, Kernel, Keys
from .lattice_slots import draw_slots, level_factors, sgd_risks
from .simd import (
    REGISTER,
    aligned,
    borrowed,
    flipped,
    load_register,
    multiply_add,
    registers,
    store,
)

_WIDE = REGISTER == 8  # AVX-512's registers are twice as wide as AVX2's, and twice as many
_INNER = 3 if _WIDE else 2  # the slots within a line
_SMALL = 3 if _WIDE else 2  # the outer slots of a face in registers
_LARGE = 8  # and of one in the cache
_CORNERS = 2**_SMALL  # the lines of a small face
_LINE = 2 * REGISTER
# Where a size's factors lie, after the rates along each inner slot, and how long they are in all.
_DOWN, _UP, _CHARGE, _FACTORS = range(_INNER * REGISTER, (_INNER + 4) * REGISTER, REGISTER)
_SPAN = 512 // _LINE  # the lines in 4 kB, after which the L1 cache's sets repeat
_PASSES = 16  # the most passes over a large face in one visit


class State(NamedTuple):
    steps: int
    n: int
    m: int
    factors: Vector  # by the size of a line's smallest subset
    sizes: NDArray[np.uint8]  # by line: that size
    places: Indices  # by line: where it lies in w
    slots: Indices  # each sample's slot
    lines: Indices  # how many are in use, which each repeat in the training set halves
    bits: NDArray[np.int64]  # by step: its slot's bit
    axes: Indices  # by step: the rank of its slot among those of its small face
    passes: NDArray[np.int64]  # by pass: where its steps end, then its other corners' offsets
    faces: Indices  # by pass, then small face: its offset in w, and in the factors
    w: Vector  # in the units of `level_factors`


def _allocate(p: Point) -> State:
    sizes, places = np.zeros(1, dtype=np.uint8), np.zeros(1, dtype=np.uint32)
    for slot in range(p.n - _INNER):
        # Strides of powers of two would crowd a face into a few of the cache's sets, so each one
        # that spans them all is padded to a remainder of its own.
        stride = int(places[-1]) + 1
        stride += (23 * slot - stride) % _SPAN if stride >= _SPAN else 0
        sizes, places = np.append(sizes, sizes + 1), np.append(places, places + stride)
    shares, charges = level_factors(p)
    down, up, charges = (np.pad(each, (0, p.n)) for each in (*(p.eta * shares.T), charges))
    levels = np.arange(p.n - _INNER + 1)[:, None] + sizes[:REGISTER].astype(np.int64)
    inner = [
        np.where(np.arange(REGISTER) >> k & 1, up[levels - 1], down[levels]) for k in range(_INNER)
    ]
    factors = aligned(len(levels) * _FACTORS)
    factors[:] = np.hstack([*inner, down[levels], -up[levels], charges[levels]]).ravel()
    slots, lines, axes = (np.zeros(count, dtype=np.uint32) for count in (p.n, 1, BUFFER))
    bits, passes = np.zeros(BUFFER, dtype=np.int64), np.zeros((_PASSES, _CORNERS), dtype=np.int64)
    faces = np.zeros((_PASSES, 2 << _LARGE - _SMALL), dtype=np.uint32)
    w = aligned(_LINE * (int(places[-1]) + 1))
    arrays = factors, sizes, _LINE * places, slots, lines, bits, axes, passes, faces, w
    return State(p.steps, p.n, p.m, *arrays)


@jitable
def _begin(state: State, keys: Keys, part: int) -> None:
    distinct = draw_slots(state.slots, keys[0], state.m)
    state.lines[0] = lines = 1 << max(distinct - _INNER, _SMALL)
    state.w[: state.places[lines - 1] + _LINE] = 0.0
    state.w[NOW * REGISTER] = 1.0


@inlined
def _next_subset(subset: int, bits: int) -> int:
    return (subset - bits) & bits


@jitable
def _face(state: State, start: int, stop: int, among: int, slots: int) -> tuple[int, int]:
    """Return where the steps from `start` leave a face of so many outer `slots`, and its bits.

    Steps that need fewer slots are given more from the bits of `among`.
    """
    bits, sizes, face, end = state.bits, state.sizes, 0, start
    while end < stop and sizes[face | bits[end] >> _INNER] <= slots:
        face, end = face | bits[end] >> _INNER, end + 1
    for slot in range(sizes[-1]):
        if sizes[face] < slots:
            face |= among & 1 << slot
    return end, face


@jitable
def _plan(state: State, start: int, stop: int, large: int) -> int:
    """Cut the steps on a large face into passes over its small faces, and count those passes."""
    sizes, places, made = state.sizes, state.places, 0
    while start < stop and made < _PASSES:
        end, small = _face(state, start, stop, large, _SMALL)
        for t in range(start, end):
            earlier = (small << _INNER | REGISTER - 1) & (state.bits[t] - 1)
            state.axes[t] = sizes[earlier >> _INNER] + sizes[earlier % REGISTER]
        state.passes[made, 0], line = end, 0
        for corner in range(1, _CORNERS):
            line = _next_subset(line, small)
            state.passes[made, corner] = places[line]
        line = 0
        for face in range(1 << sizes[large & ~small]):
            state.faces[made, 2 * face] = places[line]
            state.faces[made, 2 * face + 1] = _FACTORS * sizes[line]
            line = _next_subset(line, large & ~small)
        start, made = end, made + 1
    return made


@inlined
def _size(corner: int) -> int:
    return (corner & 1) + (corner >> 1 & 1) + (corner >> 2)


@inlined
def _step_across(now: Any, factors: Vector, row: np.int64, bit: int) -> None:
    """Take a step that pairs whole lines of a small face."""
    for corner in range(_CORNERS):
        if not corner & bit:
            first, lower, upper = row + _FACTORS * _size(corner), now[corner], now[corner | bit]
            now[corner] = multiply_add(load_register(factors, first + _DOWN), upper - lower, lower)
            now[corner | bit] = multiply_add(
                load_register(factors, first + _UP), upper - lower, upper
            )


@inlined
def _partners(line: Any, slot: int | np.int64) -> Any:
    if _WIDE and slot == 2:
        return flipped(line, 4)
    return flipped(line, 2) if slot else flipped(line, 1)


@inlined
def _step_within(now: Any, factors: Vector, row: np.int64, slot: int) -> None:
    """Take a step that pairs the entries of each line."""
    for corner in range(_CORNERS):
        rates, line = (
            load_register(factors, row + _FACTORS * _size(corner) + REGISTER * slot),
            now[corner],
        )
        now[corner] = multiply_add(rates, _partners(line, slot) - line, line)


@inlined
def _step(now: Any, factors: Vector, row: np.int64, axis: int) -> None:
    """Step a small face. A register cannot be indexed, so each axis has code of its own."""
    if axis >= _INNER:
        if _WIDE and axis == _INNER + 2:
            _step_across(now, factors, row, 4)
        elif axis == _INNER + 1:
            _step_across(now, factors, row, 2)
        else:
            _step_across(now, factors, row, 1)
    elif _WIDE and axis == 2:
        _step_within(now, factors, row, 2)
    elif axis == 1:
        _step_within(now, factors, row, 1)
    else:
        _step_within(now, factors, row, 0)


@inlined
def _pass(w: Vector, factors: Vector, faces: Indices, corners: Any, axes: Any) -> None:
    """Take a few steps on each small face in turn."""
    now, total = registers(_CORNERS, load_register(w, 0)), registers(_CORNERS, load_register(w, 0))
    shifts = registers(_CORNERS, np.int64(0))
    for corner in range(_CORNERS):
        shifts[corner] = corners[corner] if corner else 0
    for face in range(len(faces) // 2):
        place, row = np.int64(faces[np.uint64(2 * face)]), np.int64(faces[np.uint64(2 * face + 1)])
        for corner in range(_CORNERS):
            now[corner] = load_register(w, place + shifts[corner] + NOW * REGISTER)
            total[corner] = load_register(w, place + shifts[corner] + TOTAL * REGISTER)
        for t in range(len(axes)):
            for corner in range(_CORNERS):
                total[corner] = total[corner] + now[corner]
            _step(now, factors, row, axes[np.uint64(t)])
        for corner in range(_CORNERS):
            store(w, place + shifts[corner] + NOW * REGISTER, now[corner])
            store(w, place + shifts[corner] + TOTAL * REGISTER, total[corner])


@jitable
def _sgd(state: State, picks: Indices, count: int, remaining: int) -> None:
    state = borrowed(state)
    for t in range(count):
        state.bits[t] = 1 << state.slots[picks[0, t]]
    start, everything, sizes = 0, state.lines[0] - 1, state.sizes
    while start < count:
        stop, large = _face(state, start, count, everything, _LARGE)
        passes, origin = _plan(state, start, stop, large), 0
        for _ in range(1 << sizes[everything & ~large]):
            w, factors = state.w[state.places[origin] :], state.factors[_FACTORS * sizes[origin] :]
            stop = start
            for number in range(passes):
                first, stop = stop, state.passes[number, 0]
                faces = state.faces[number, : 2 << sizes[large] - _SMALL]
                corners, axes = state.passes[number], state.axes[first:stop]
                # Half of all narrow passes are one of these two, whose constants leave no branch.
                if not _WIDE and len(axes) == 2 and axes[0] == 2 and axes[1] == 3:
                    _pass(w, factors, faces, corners, (2, 3))
                elif not _WIDE and len(axes) == 2 and axes[0] == 3 and axes[1] == 2:
                    _pass(w, factors, faces, corners, (3, 2))
                else:
                    _pass(w, factors, faces, corners, axes)
            origin = _next_subset(origin, everything & ~large)
        start = stop


@jitable
def _twice_the_loss(state: State, column: int, slot: np.int64) -> float:
    """Return it for the value in a slot, or for a fresh value if `slot` is negative."""
    w, squares, bit = state.w[REGISTER * column :], np.zeros(REGISTER), 0 if slot < 0 else 1 << slot
    for line in range(state.lines[0]):
        if not line & bit >> _INNER:
            difference = load_register(w, state.places[line])
            if slot >= _INNER:
                difference = difference - load_register(w, state.places[line | bit >> _INNER])
            elif slot >= 0:
                difference = difference - _partners(difference, slot)
            charges = load_register(state.factors, _FACTORS * state.sizes[line] + _CHARGE)
            store(squares, 0, load_register(squares, 0) + charges * difference * difference)
    total = 0.0
    for entry in range(REGISTER):
        total += 0.0 if entry & bit else squares[entry]
    return total


@jitable
def _finish(state: State, lane: int, column: int, scale: float) -> tuple[float, float]:
    own = np.zeros(state.n)
    for slot in range(state.sizes[state.lines[0] - 1] + _INNER):
        own[slot] = _twice_the_loss(state, column, np.int64(slot))
    return sgd_risks(state.slots, state.m, _twice_the_loss(state, column, np.int64(-1)), own, scale)


KERNEL = Kernel(allocate=_allocate, begin=_begin, advance=_sgd, finish=_finish, stochastic=True)
