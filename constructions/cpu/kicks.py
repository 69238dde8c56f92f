"""The reduced form that `amir` and `koren` share: a run keeps only the coordinates that it kicks.

They are numbered in the order of their first kicks, and their values are in units of η. A kick
goes to a coordinate whose bit is known in every sample drawn before it. In any other sample the bit
is still a coin, which is computed from the trial's key whenever it is needed.

On kicked coordinates GD sees n equal samples, so it runs as SGD on one sample that counts for n.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.definition import DENORMAL_FLOOR, Pause, Vector
from ..core.reduced import ReducedRun
from ..maths.kicks import THRESHOLD
from ..maths.masked_norm import masked_norm
from .compiler import Compiled, inlined, jitable
from .kernel import Indices, Keys
from .picks import every_pick

Counts: TypeAlias = NDArray[np.int64]

KEPT, POSITIVES, SEEN = range(3)  # in `Walk.counts`
POSITION, SQUARED_NORM = range(2)  # in `Walk.sums`
UNSEEN = -1
_SETTLED = -THRESHOLD - 1e-15  # from here to 0 a coordinate is neither pulled nor kicked again
_STEPS_PER_CALL = 2**11


class Setting(NamedTuple):
    n: int
    counts_for: int  # how many samples one index stands for
    soft: float
    squared_radius: float
    probability: float  # that a coin comes up 1
    bad: float  # the expected number of bad coordinates


class Walk(NamedTuple):
    """The state of one run."""

    key: np.uint64
    now: Vector
    total: Vector  # the sum of each coordinate's iterates, up to the one at which it last moved
    since: Counts  # the number of that iterate
    following: Counts  # a coordinate's own number, or a later one if it has settled
    positives: Counts
    held: Counts  # room for the coordinates whose bit is 1 in a step's sample
    older: Counts  # by sample: how many coordinates were kicked before it could steer a kick
    counts: Counts
    sums: Vector


def new_walk(key: np.uint64, samples: int, steps: int) -> Walk:
    now, total = np.zeros((2, steps))
    since, positives, held = np.zeros((3, steps), dtype=np.int64)
    following, older = np.arange(steps + 1, dtype=np.int64), np.full(samples, UNSEEN, np.int64)
    counts = np.zeros(3, dtype=np.int64)
    return Walk(key, now, total, since, following, positives, held, older, counts, np.zeros(2))


@inlined
def unsettled_from(following: Counts, index: int) -> int:
    """Return the first coordinate from `index` on that has not settled, and shorten the way."""
    while following[index] != index:
        following[index] = following[following[index]]
        index = following[index]
    return index


@inlined
def _move(walk: Walk, index: int, step: int, change: float) -> None:
    before = walk.now[index]
    walk.total[index] += before * (step + 1 - walk.since[index])
    walk.since[index], walk.now[index] = step + 1, before + change
    walk.sums[SQUARED_NORM] += change * (2 * before + change)
    if before + change > 0:
        walk.positives[walk.counts[POSITIVES]] = index
        walk.counts[POSITIVES] += 1
    elif before + change >= _SETTLED:
        walk.following[index] = index + 1


@inlined
def take_highest(walk: Walk) -> int:
    """Remove from the positives the one that is to be kicked, and return it."""
    positives, last, place = walk.positives, walk.counts[POSITIVES] - 1, 0
    for other in range(1, last + 1):
        lead = walk.now[positives[other]] - walk.now[positives[place]]
        if lead > 0 or (lead == 0 and positives[other] < positives[place]):
            place = other
    index, positives[place], walk.counts[POSITIVES] = positives[place], positives[last], last
    return int(index)


@inlined
def _pull(walk: Walk, held: int, soft: float, step: int, size: float) -> None:
    square = soft * soft
    for each in range(held):
        depth = min(0.0, walk.now[walk.held[each]] + THRESHOLD)
        square += depth * depth
    norm = math.sqrt(square)
    for each in range(held):
        index = walk.held[each]
        if walk.now[index] + THRESHOLD < 0:
            _move(walk, index, step, -size * (walk.now[index] + THRESHOLD) / norm)


@jitable
def _project(walk: Walk, squared_radius: float, step: int) -> None:
    now, total, since = walk.now, walk.total, walk.since
    factor = math.sqrt(squared_radius / walk.sums[SQUARED_NORM])
    for index in range(walk.counts[KEPT]):
        total[index] += now[index] * (step + 1 - since[index])
        since[index] = step + 1
        now[index] *= factor if abs(now[index]) > DENORMAL_FLOOR else 1.0
    walk.sums[SQUARED_NORM] = squared_radius


@inlined
def take_step(walk: Walk, setting: Setting, held: int, target: int, step: int, size: float) -> None:
    """Pull the first `held` coordinates of `walk.held`, kick any target, and project."""
    _pull(walk, held, setting.soft, step, size)
    if target >= 0:
        _move(walk, target, step, -size)
    if walk.sums[SQUARED_NORM] > setting.squared_radius:
        _project(walk, setting.squared_radius, step)


def outputs_of(
    run: ReducedRun, walks: Sequence[Walk], advance: Callable[[int, int], None], pause: Pause
) -> Iterator[Vector]:
    """Take the run's steps, and yield each window's outputs, by walk, as soon as it is complete."""
    starts, windows = {window.start for window in run.windows if window}, list(run.windows)
    pauses = range(0, windows[-1].stop, _STEPS_PER_CALL)
    sums_before = {0: np.zeros((len(walks), 0))}
    for start, stop in pairwise(sorted({*starts, *pauses, *(each.stop for each in windows)})):
        advance(start, stop)
        pause(stop / run.p.steps)
        if stop not in starts and stop != windows[0].stop:
            continue
        kept = slice(max(walk.counts[KEPT] for walk in walks))
        sums = np.array([w.total[kept] + w.now[kept] * (stop - w.since[kept]) for w in walks])
        if stop in starts:
            sums_before[stop] = sums.copy()
        if stop == windows[0].stop:
            if window := windows.pop(0):
                sums[:, : sums_before[window.start].shape[1]] -= sums_before[window.start]
            yield sums / len(window) if window else np.array([walk.now[kept] for walk in walks])


@dataclass(frozen=True, kw_only=True)
class KickKernel:
    """The reduced form of one instance, given by how its samples hold the kept coordinates."""

    # (walk, setting) -> whether one more coordinate has been lifted by all the samples so far
    finds_another: Callable[[Walk, Setting], bool]
    # (walk, setting, sample, coordinates kept) lists in `walk.held` those whose bit is 1, and
    # returns their number. It may leave out those that have settled.
    list_held: Callable[[Walk, Setting, int, int], int]
    # (key, setting, each sample's `older`, a number for each kept coordinate) -> each sample's sum
    # of those numbers over the coordinates whose bit is 1
    held_sums: Compiled

    @cached_property
    def advance(self) -> Compiled:
        finds_another, list_held = self.finds_another, self.list_held

        def advance(
            walk: Walk, setting: Setting, picks: Indices, sizes: Vector, start: int, stop: int
        ) -> None:
            counts = walk.counts
            for step in range(start, stop):
                if sizes[step] == 0:
                    continue
                # The kick and the pull are both decided before either moves anything.
                sample, kept, target = int(np.int64(picks[step])), counts[KEPT], -1
                if counts[POSITIVES]:
                    target = take_highest(walk)
                elif counts[SEEN] and finds_another(walk, setting):
                    target, counts[KEPT] = kept, kept + 1
                if walk.older[sample] == UNSEEN:
                    walk.older[sample] = counts[KEPT]
                    counts[SEEN] += setting.counts_for
                held = list_held(walk, setting, sample, kept)
                take_step(walk, setting, held, target, step, sizes[step])

        return Compiled(advance, f"{list_held.__module__.rpartition('.')[2]}_kicks")

    def norms(self, key: np.uint64, setting: Setting, older: Counts, output: Vector) -> Vector:
        """Return the loss's first term at an output, for each sample."""
        depths, soft = np.minimum(output + THRESHOLD, 0), setting.soft
        squares = self.held_sums(key, setting, older, np.square(depths))
        return np.asarray(squares / np.maximum(np.sqrt(soft * soft + squares) + soft, 1e-300))

    def scores(
        self, key: np.uint64, setting: Setting, older: Counts, output: Vector
    ) -> list[float]:
        """Return an output's population and training risks, and its squared norm."""
        depths, highest = np.minimum(output + THRESHOLD, 0), output.max(initial=0)
        older = np.where(older == UNSEEN, len(output), older)
        training = self.norms(key, setting, older, output).mean()
        population = masked_norm(depths, setting.probability, setting.soft)
        return [population + highest, training + highest, np.sum(np.square(output))]

    def reduced(
        self, run: ReducedRun, setting: Setting, data_keys: Keys, pick_keys: Keys, pause: Pause
    ) -> Vector:
        p, sizes, found = run.p, run.multipliers(), list[list[list[float]]]()
        for key, picks in zip(data_keys, every_pick(run, pick_keys), strict=True):
            walk = new_walk(key, p.n // setting.counts_for, p.steps)
            advance = partial(self.advance, walk, setting, picks, sizes)
            outputs = outputs_of(
                run, [walk], advance, lambda done: pause((len(found) + done) / len(data_keys))
            )
            found.append([self.scores(key, setting, walk.older, output) for [output] in outputs])
        return np.asarray(np.array(found) * [p.eta, p.eta, p.eta * p.eta])


def setting_of(run: ReducedRun, probability: float, bad: float) -> Setting:
    p = run.p
    counts_for = p.n if run.algorithm == "gd" else 1
    return Setting(p.n, counts_for, p.soft, 1 / (p.eta * p.eta), probability, float(bad))
