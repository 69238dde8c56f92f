"""The workloads in NumPy, vectorised over trials and copies, with the kernels' sparse updates."""

from collections.abc import Iterator
from functools import partial

import lattice_tables
import numpy as np
from numpy.typing import NDArray
from workloads import Side, stream_keys

from scolab.constructions.core.definition import Point, Vector
from scolab.constructions.core.streams import Words, below, block
from scolab.constructions.maths.lattice_forms import WORD
from scolab.runners.cells import Cell

_STEPS_AT_ONCE = 32  # keeps the generator's temporaries in the cache


def _draw(keys: Words, lanes: Words, first: int, count: int, bound: int) -> NDArray[np.intp]:
    """The first axis is the draw; keys and lanes broadcast into the others."""
    numbers = np.arange(first // 4, (first + count) // 4, dtype=np.uint64)
    words = np.stack(block(keys, lanes, numbers.reshape(-1, *[1] * keys.ndim)), axis=1)
    indices: NDArray[np.intp] = below(words, np.uint64(bound)).view(np.intp)
    return indices.reshape(count, *indices.shape[2:])


def _data(keys: Words, lanes: Words, n: int, bound: int) -> NDArray[np.intp]:
    return _draw(keys, lanes, 0, n, bound)


def _picked(table: NDArray[np.generic], keys: Words, p: Point) -> Iterator[tuple[int, Words]]:
    """For each step: the iterates to come, and each trial's entry of table[sample, trial]."""
    rows = table.reshape(-1, *table.shape[2:])
    trials = np.arange(len(keys))
    for first in range(0, p.steps, _STEPS_AT_ONCE):
        picks = _draw(keys, np.uint64(0), first, _STEPS_AT_ONCE, p.n)
        for step, entries in enumerate(rows.take(picks * len(keys) + trials, axis=0), first):
            yield p.steps - step - 1, entries


def _lemma12_sgd(p: Point, data_keys: Words, pick_keys: Words) -> Vector:
    pushes = p.eta * (1.0 - 2.0 * _data(data_keys, np.uint64(0), p.n, 2))
    w, total = np.zeros((2, len(data_keys)))
    for _, push in _picked(pushes, pick_keys, p):
        total += w
        w *= 1 - 1 / p.steps
        w += push
    return np.asarray((total / p.steps) ** 2 / (2 * p.tau))


def _lemma19_sgd(p: Point, data_keys: Words, pick_keys: Words) -> Vector:
    trials = len(data_keys)
    places = _data(data_keys, np.uint64(0), p.n, p.d) + p.d * np.arange(trials)
    # A coordinate and its sum of iterates, side by side, as one complex number.
    state = np.full(trials * p.d, complex(1, p.steps))
    for remaining, place in _picked(places, pick_keys, p):
        held = state.take(place)
        state[place] = held - held.real * (p.eta * complex(1, remaining))
    output = state.imag.reshape(trials, -1) / p.steps
    return np.asarray(np.sum(output**2, axis=1) / (2 * p.d**2))


def _lemma14_data(p: Point, data_keys: Words) -> NDArray[np.intp]:
    """By sample, trial and copy: a place among the coordinates of all copies of all trials."""
    data = _data(data_keys[:, None], np.arange(p.copies, dtype=np.uint64), p.n, p.n)
    return np.asarray(data + p.n * np.arange(data[0].size).reshape(data[0].shape))


def _lemma14_sgd(p: Point, data_keys: Words, pick_keys: Words) -> Vector:
    alpha, places = p.c / p.tau, _lemma14_data(p, data_keys)
    state, target = np.zeros(places.size, dtype=complex), np.ones(places.shape[1:])
    for remaining, place in _picked(places, pick_keys, p):
        held = state.take(place)
        residual = target - held.real
        state[place] = held + residual * (p.eta * complex(1, remaining))
        target -= p.eta * alpha * residual
    y = state.imag.reshape(*target.shape, p.n) / p.steps
    residuals = 1 - alpha * y.sum(axis=2, keepdims=True) - y
    return np.asarray(alpha / 2 * np.mean(residuals**2, axis=(1, 2)))


def count_classes(p: Point, data_keys: Words) -> Vector:
    """By count, trial and copy: how many coordinates that many samples hold."""
    places = _lemma14_data(p, data_keys)
    counts = np.bincount(places.ravel(), minlength=places.size).reshape(*places.shape[1:], p.n)
    return np.array([np.sum(counts == c, axis=2) for c in range(counts.max() + 1)], dtype=float)


def _lemma14_gd(p: Point, data_keys: Words, pick_keys: Words) -> Vector:
    alpha, members = p.c / p.tau, count_classes(p, data_keys)
    rates = p.eta / p.n * np.arange(1, len(members))[:, None, None]
    y, total, move = np.zeros((3, *members[1:].shape))
    target, drags = np.ones(members.shape[1:]), alpha * members[1:]
    for remaining in range(p.steps - 1, -1, -1):
        np.subtract(target, y, out=move)
        move *= rates
        y += move
        target -= np.einsum("ctk,ctk->tk", drags, move)
        move *= remaining
        total += move
    output = np.concatenate([np.zeros((1, *target.shape)), total / p.steps])
    residuals = 1 - alpha * np.sum(members * output, axis=0) - output
    return np.asarray(alpha / (2 * p.n) * np.sum(members * residuals**2, axis=0).mean(axis=1))


def _lattice_sgd(p: Point, data_keys: Words, pick_keys: Words) -> Vector:
    """One trial at a time: a step is long enough to vectorise, and the state stays in the cache."""
    high, low = (_data(data_keys, np.uint64(lane), p.n, WORD) for lane in range(2))
    picks, risks = _draw(pick_keys, np.uint64(0), 0, p.steps, p.n), []
    down, up, charges = lattice_tables.factors(p)
    for values, own_picks in zip(((high * WORD + low) % p.m).T, picks.T, strict=True):
        distinct, slots = np.unique(values, return_inverse=True)
        lower, upper, pair_levels, levels = lattice_tables.tables(len(distinct), p.levels)
        falling, rising = down[pair_levels], up[pair_levels]
        w, total = np.eye(1, len(levels))[0], np.zeros(len(levels))
        for slot in slots[own_picks].tolist():
            total += w  # dense, which is faster than a second pair of scatters
            small, large = w.take(lower[slot]), w.take(upper[slot])
            difference = large - small
            small += falling * difference
            large -= rising * difference
            w[lower[slot]], w[upper[slot]] = small, large
        seen = np.sum((total[upper] - total[lower]) ** 2 * charges[pair_levels])
        fresh = np.sum(total**2 * charges[levels])
        risks.append(((p.m - len(distinct)) * fresh + seen) / (p.m * p.steps**2))
    return np.array(risks)


_RUNS = {
    ("lattice", "sgd"): _lattice_sgd,
    ("lemma12", "sgd"): _lemma12_sgd,
    ("lemma19", "sgd"): _lemma19_sgd,
    ("lemma14", "sgd"): _lemma14_sgd,
    ("lemma14", "gd"): _lemma14_gd,
}


def side(job: Cell) -> Side:
    return partial(_RUNS[job.problem.name, job.algorithm.name], job.point, *stream_keys(job))
