"""The reduced form of `amir` for two runs whose training sets differ in one sample.

The runs kick different coordinates, so both number them in one list of *candidates*. A candidate is
0 in all the common samples that were drawn before it was listed. Its bits in the two samples that
differ, and in later ones, are coins. Each run goes along the list, and kicks the next one that
is 0 in all that it has drawn. The runs step together, so that neither lists one too late.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from .amir_coins import coin, finds_another, list_held
from .compiler import Compiled, inlined
from .kernel import Indices, Keys
from .kicks import (
    KEPT,
    POSITIVES,
    SEEN,
    UNSEEN,
    Counts,
    KickKernel,
    Setting,
    Walk,
    new_walk,
    outputs_of,
    take_highest,
    take_step,
)
from .picks import every_pick


class _Candidates(NamedTuple):
    scan: Walk  # it counts them and the common samples drawn, and has the place of the last
    drawn: Counts  # those samples, in the order of their first draws
    progress: Counts  # how many are in that list, and whether the replaced one has been drawn
    replaced: int  # the second run draws the last sample of `older` in its place


@inlined
def _is_zero_in_all_drawn(candidates: _Candidates, own: int, index: int) -> bool:
    key, older = candidates.scan.key, candidates.scan.older
    for place in range(candidates.progress[0] - 1, -1, -1):
        if older[candidates.drawn[place]] <= index:
            break
        if coin(key, candidates.drawn[place], index):
            return False
    return not (candidates.progress[1] and coin(key, own, index))


@inlined
def _target(walk: Walk, candidates: _Candidates, setting: Setting, own: int) -> int:
    """Return the coordinate that a run kicks, or −1. `own` is the sample that only it has."""
    if walk.counts[POSITIVES]:
        return take_highest(walk)
    scan = candidates.scan
    while candidates.progress.any():
        index = walk.counts[KEPT]
        if index == scan.counts[KEPT]:
            if not finds_another(scan, setting):
                break
            if index == len(walk.now):
                raise OverflowError("the runs need more candidates than there is room for")
            scan.counts[KEPT] += 1
        walk.counts[KEPT] += 1
        if _is_zero_in_all_drawn(candidates, own, index):
            return int(index)
        walk.following[index] = index + 1  # it stays at 0, as a settled coordinate does
    return -1


@Compiled
def _advance(
    walks: tuple[Walk, Walk],
    candidates: _Candidates,
    setting: Setting,
    picks: Indices,
    sizes: Vector,
    start: int,
    stop: int,
) -> None:
    scan, drawn, progress, replaced = candidates
    owns, kept, targets = (
        (replaced, len(scan.older) - 1),
        np.zeros(2, np.int64),
        np.zeros(2, np.int64),
    )
    for step in range(start, stop):
        if sizes[step] == 0:
            continue
        for side in range(2):
            kept[side] = walks[side].counts[KEPT]
            targets[side] = _target(walks[side], candidates, setting, owns[side])
        sample = int(np.int64(picks[step]))
        if sample == replaced:
            progress[1] = 1
        elif scan.older[sample] == UNSEEN:
            scan.older[sample], drawn[progress[0]] = scan.counts[KEPT], sample
            progress[0] += 1
            scan.counts[SEEN] += 1
        for side in range(2):
            walk = walks[side]
            held = list_held(
                walk, setting, owns[side] if sample == replaced else sample, kept[side]
            )
            take_step(walk, setting, held, targets[side], step, sizes[step])


def _outputs(
    run: ReducedRun, setting: Setting, key: np.uint64, picks: Indices, replaced: int, pause: Pause
) -> tuple[Vector, Counts]:
    """Return the two runs' outputs, and each sample's `older`.

    Under GD the replaced sample is the only one, and the n − 1 common ones count as drawn.
    """
    samples, steps = run.p.n // setting.counts_for, run.p.steps
    # A run needs two new candidates for a kick on average. More have a probability below 1e-30.
    room = 4 * steps + 40 * math.isqrt(steps) + 200
    scan = new_walk(key, samples + 1, 0)
    scan.counts[SEEN], scan.older[[replaced, -1]] = setting.counts_for - 1, room
    walks = tuple(new_walk(key, 0, room)._replace(older=scan.older) for _ in range(2))
    candidates = _Candidates(scan, np.zeros(samples, np.int64), np.zeros(2, np.int64), replaced)
    advance = partial(_advance, walks, candidates, setting, picks, run.multipliers())
    [outputs] = outputs_of(run, walks, advance, pause)
    return outputs, np.minimum(scan.older, outputs.shape[1])


def pairs(
    kernel: KickKernel,
    run: ReducedRun,
    setting: Setting,
    data_keys: Keys,
    pick_keys: Keys,
    pause: Pause,
) -> Vector:
    samples, eta = run.p.n // setting.counts_for, run.p.eta
    replaced = (pick_keys % np.uint64(samples)).astype(np.int64)
    picks = [every_pick(run, pick_keys)]
    picks += [] if run.t0 is None else [every_pick(run, pick_keys, replaced)]
    found = np.full((len(data_keys), 7), np.nan)
    for trial, (key, own) in enumerate(zip(data_keys, replaced.tolist(), strict=True)):
        for kind, each in enumerate(picks):
            (first, second), older = _outputs(
                run, setting, key, each[trial], own, lambda done: pause(0.0)
            )
            pause((trial + (kind + 1) / len(picks)) / len(data_keys))
            if kind == 0:
                found[trial, :3] = kernel.scores(key, setting, older[:-1], first)
            swapped = older * np.isin(np.arange(len(older)), (own, samples))
            change = np.subtract(*(kernel.norms(key, setting, swapped, w) for w in (first, second)))
            square, implied_gap = np.sum((first - second) ** 2), (change[-1] - change[own]) / 2
            found[trial, 3 + 2 * kind : 5 + 2 * kind] = square, implied_gap
    return np.asarray(found * eta ** np.array([1, 1, 2, 2, 1, 2, 1]))[:, None]
