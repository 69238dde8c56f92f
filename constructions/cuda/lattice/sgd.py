"""SGD on lattice, over the subsets of n slots. A repeated value uses the first slot that holds it.

The pairs of one step are disjoint, so any number of threads can share them. Neighbouring threads
take neighbouring pairs of one trial, which is why the lane is the first axis of the state here.
"""

from typing import NamedTuple

import numpy as np
from numba import cuda

from ...core.definition import NOW, TOTAL, Point, Vector
from ...core.streams import DATA, PICKS, below, block, trial_key, word_of
from ...cpu.compiler import inlined
from ...maths import subsets
from ...maths.lattice_forms import WORD
from ...maths.lattice_groups import angles
from ...maths.subsets import (
    ACROSS,
    FIRST_PAIR,
    LEVEL,
    LOWER,
    LOWER_WIDTH,
    PAIR_STOP,
    UPPER,
    UPPER_WIDTH,
)
from .. import device
from ..device import Array, Job
from . import MANY_PAIRS, TERMS, footprint, pair_count, team_size

_BEFORE = -1  # the last column of `moves`: how many of a step's pairs the earlier moves hold
_FREE = 2**31 - 1
_ZERO, _ONE = np.uint64(0), np.uint64(1)


class _Sample(NamedTuple):
    """Each lane's samples, with a value named after the first sample that holds it.

    The names do not depend on the order in which threads ran.
    """

    names: Array  # by sample and lane
    counts: Array  # by name and lane: how many samples hold it; 0 for a name not in use


class _Tables(NamedTuple):
    """What all trials share."""

    moves: Array
    ranks: Array
    turns: Array  # by level: cos θ and sin θ


def _tables(p: Point) -> _Tables:
    blocks = subsets.blocks(p.n, p.levels)
    moves = blocks.moves  # unused rows are zero, so they come to lie past the last pair
    sizes = (moves[..., PAIR_STOP] - moves[..., FIRST_PAIR]) * moves[..., ACROSS]
    moves = np.dstack([moves, sizes.cumsum(axis=1) - sizes])
    turns = np.column_stack(angles(p.n, p.levels))
    return _Tables(device.upload(moves), device.upload(blocks.ranks), device.upload(turns))


@cuda.jit
def _draw(
    key: np.uint64, trials: Array, m: int, places: Array, owners: Array, earliest: Array
) -> None:
    """Give equal samples one place in a hash table. A value takes two words, and 64 bits."""
    n, lanes = places.shape
    thread = cuda.grid(1)
    lane, number = thread % lanes, thread // lanes
    if 4 * number >= n:
        return
    data_key, bound = trial_key(key, np.uint64(trials[lane]), DATA), np.uint64(WORD)
    high, low = block(data_key, _ZERO, np.uint64(number)), block(data_key, _ONE, np.uint64(number))
    for sample in range(4 * number, min(4 * number + 4, n)):
        drawn = below(word_of(high, sample), bound) * bound + below(word_of(low, sample), bound)
        value = np.int64(drawn) % m
        place = value % len(owners)
        while True:
            owner = cuda.atomic.cas(owners, (place, lane), -1, value)
            if owner < 0 or owner == value:
                break
            place = (place + 1) % len(owners)
        places[sample, lane] = place
        cuda.atomic.min(earliest, (place, lane), np.int32(sample))


@cuda.jit
def _name_slots(slots: Array, earliest: Array, counts: Array) -> None:
    n, lanes = slots.shape
    thread = cuda.grid(1)
    lane, sample = thread % lanes, thread // lanes
    if sample < n:
        name = np.int64(earliest[slots[sample, lane], lane])
        slots[sample, lane] = name
        cuda.atomic.add(counts, (name, lane), np.int32(1))


def _draw_slots(job: Job, trials: Array) -> _Sample:
    n, lanes = job.point.n, len(trials)
    slots, counts = device.empty(n, lanes, dtype=np.int32), device.full(0, n, lanes, dtype=np.int32)
    owners = device.full(-1, 2 * n, lanes, dtype=np.int64)
    earliest = device.full(_FREE, 2 * n, lanes, dtype=np.int32)
    arguments = job.key, trials, job.point.m, slots, owners, earliest
    device.launch(_draw, (n + 3) // 4 * lanes, *arguments)
    device.launch(_name_slots, n * lanes, slots, earliest, counts)
    return _Sample(slots, counts)


@cuda.jit
def _begin(w: Array, steps: int) -> None:
    lane = cuda.grid(1)
    if lane < len(w):
        w[lane, 0, NOW], w[lane, 0, TOTAL] = 1.0, steps


@inlined
def _locate(moves: Array, ranks: Array, slot: int, pair: int) -> tuple[int, int, int]:
    """Return the coordinates of a slot's pair of this number, and the size of its smaller set."""
    half = 1 if 2 * slot >= len(ranks) else 0
    move, past = 0, moves.shape[1]
    while past - move > 1:
        middle = (move + past) >> 1
        if moves[half, middle, _BEFORE] <= pair:
            move = middle
        else:
            past = middle
    pair -= moves[half, move, _BEFORE]
    first = moves[half, move, FIRST_PAIR]
    # Pairs are numbered along the matrices' rows, as they lie in memory.
    per_row = moves[half, move, PAIR_STOP] - first if half else moves[half, move, ACROSS]
    row = pair // per_row
    column = pair - row * per_row
    entry = first + (column if half else row)
    small, large = np.int64(ranks[slot, entry, 0]), np.int64(ranks[slot, entry, 1])
    lower_width, upper_width = moves[half, move, LOWER_WIDTH], moves[half, move, UPPER_WIDTH]
    lower = row * lower_width + small if half else small * lower_width + column
    upper = row * upper_width + large if half else large * upper_width + column
    return (
        moves[half, move, LOWER] + lower,
        moves[half, move, UPPER] + upper,
        moves[half, move, LEVEL],
    )


@inlined
def _shrink(
    w: Array, lane: int, where: tuple[int, int, int], turns: Array, eta: float, remaining: float
) -> None:
    lower, upper, level = where
    cos, sin = turns[level, 0], turns[level, 1]
    small, large = w[lane, lower, NOW], w[lane, upper, NOW]
    pull = eta * (cos * large - sin * small)
    w[lane, lower, NOW], w[lane, upper, NOW] = small + sin * pull, large - cos * pull
    w[lane, lower, TOTAL] += sin * (remaining * pull)
    w[lane, upper, TOTAL] -= cos * (remaining * pull)


@inlined
def _picked(pick_key: np.uint64, slots: Array, lane: int, t: int) -> int:
    word = word_of(block(pick_key, _ZERO, np.uint64(t // 4)), t)
    return int(slots[below(word, np.uint64(len(slots))), lane])


@cuda.jit
def _by_team(
    key: np.uint64,
    trials: Array,
    slots: Array,
    moves: Array,
    ranks: Array,
    turns: Array,
    w: Array,
    eta: float,
    steps: int,
    pairs: int,
    team: int,
    t0: int,
    t1: int,
) -> None:
    """Take steps t₀ to t₁ with `team` threads for each trial, all in one block."""
    thread = cuda.grid(1)
    # Threads past the last trial move nothing, but must still reach every barrier.
    lane = min(thread // team, len(trials) - 1)
    first = thread % team if thread // team == lane else pairs
    pick_key = trial_key(key, np.uint64(trials[lane]), PICKS)
    for t in range(t0, t1):
        slot = _picked(pick_key, slots, lane, t)
        for pair in range(first, pairs, team):
            _shrink(w, lane, _locate(moves, ranks, slot, pair), turns, eta, float(steps - t - 1))
        cuda.syncthreads()


@cuda.jit
def _pick(key: np.uint64, trials: Array, slots: Array, t0: int, picked: Array) -> None:
    count, lanes = picked.shape
    thread = cuda.grid(1)
    lane, t = thread % lanes, thread // lanes
    if t < count:
        pick_key = trial_key(key, np.uint64(trials[lane]), PICKS)
        picked[t, lane] = _picked(pick_key, slots, lane, t0 + t)


@cuda.jit
def _by_pair(
    picked: Array,
    moves: Array,
    ranks: Array,
    turns: Array,
    w: Array,
    eta: float,
    pairs: int,
    row: int,
    remaining: float,
) -> None:
    """Take one step with a thread for each pair, so that a lone trial spreads over the card."""
    thread = cuda.grid(1)
    lane = thread // pairs
    if lane < len(w):
        where = _locate(moves, ranks, picked[row, lane], thread - lane * pairs)
        _shrink(w, lane, where, turns, eta, remaining)


@cuda.jit
def _score(
    counts: Array,
    moves: Array,
    ranks: Array,
    turns: Array,
    w: Array,
    pairs: int,
    column: int,
    sums: Array,
    first: int,
    stop: int,
) -> None:
    """Count the distinct values, and sum twice the loss of a fresh one, of them, and of samples."""
    n, groups, thread = len(counts), sums.shape[1], first + cuda.grid(1)
    lane, group = thread // groups, thread % groups
    if thread >= stop:
        return
    distinct, fresh, seen, training = 0.0, 0.0, 0.0, 0.0
    for term in range(group, n * pairs, groups):
        slot, pair = term // pairs, term % pairs
        lower, upper, level = _locate(moves, ranks, slot, pair)
        falling = turns[level, 1] * w[lane, lower, column]
        fresh += falling * falling / (n - level)  # a set is the smaller one of n − |A| pairs
        if counts[slot, lane]:
            residual = turns[level, 0] * w[lane, upper, column] - falling
            distinct += 1.0 if pair == 0 else 0.0
            seen += residual * residual
            training += counts[slot, lane] * residual * residual
    sums[0, group, lane], sums[1, group, lane] = distinct, fresh
    sums[2, group, lane], sums[3, group, lane] = seen, training


def _train(job: Job, trials: Array, slots: Array, tables: _Tables, w: Array) -> None:
    p, lanes, pairs = job.point, len(job.trials), pair_count(job.point)
    if pairs < MANY_PAIRS:
        team = team_size(pairs)
        arguments = job.picks_key, trials, slots, *tables, w, p.eta, p.steps, pairs, team
        for span in device.spans(job, lanes * team, -(-pairs // team)):
            device.launch(_by_team, lanes * team, *arguments, *span)
        return
    picked = device.empty(p.n, lanes, dtype=np.int32)  # the slots of the next n steps
    for t in range(p.steps):
        if (row := t % p.n) == 0:
            device.launch(_pick, p.n * lanes, job.picks_key, trials, slots, t, picked)
        remaining = float(p.steps - t - 1)
        device.launch(_by_pair, lanes * pairs, picked, *tables, w, p.eta, pairs, row, remaining)
        job.pause((t + 1) / p.steps)


def _batch(job: Job, tables: _Tables) -> Vector:
    p, lanes, trials = job.point, len(job.trials), device.upload(job.trials)
    slots, counts = _draw_slots(job, trials)
    w = device.full(0, lanes, subsets.count(p.n, p.levels), 2)
    device.launch(_begin, lanes, w, p.steps)
    _train(job, trials, slots, tables, w)
    (column, scale), pairs = job.output, pair_count(p)
    groups = -(-p.n * pairs // TERMS)
    sums = device.empty(4, groups, lanes)
    # Scoring visits the pairs of all n slots, so it is as much work as n steps.
    per_launch = device.card().launch_updates // TERMS
    for first in range(0, groups * lanes, per_launch):
        stop = min(first + per_launch, groups * lanes)
        device.launch(_score, stop - first, counts, *tables, w, pairs, column, sums, first, stop)
        job.pause(1.0)
    distinct, fresh, seen, training = device.download(device.total(sums))[:, 0]
    risk = ((p.m - distinct) * fresh + seen) / p.m
    return np.stack([scale**2 * risk / 2, scale**2 * training / (2 * p.n)], axis=1)


def simulate(job: Job) -> Vector:
    size, tables = device.lanes_that_fit(footprint(job.point, "sgd")), _tables(job.point)
    return np.concatenate([_batch(batch, tables) for batch in device.batches(job, size)])
