"""SGD on lemma14's copies, a thread for each."""

import numpy as np
from numba import cuda

from ...core.definition import NOW, TOTAL
from ...core.streams import PICKS, below, block, trial_key, word_of
from ...lemma14 import alpha, step
from .. import GROUP, device
from ..device import Array, Job
from ..draws import draw_sample

_ZERO = np.uint64(0)


@cuda.jit
def _sgd(
    key: np.uint64,
    trials: Array,
    names: Array,
    witness: bool,
    targets: Array,
    y: Array,
    eta: float,
    drag: float,
    steps: int,
    t0: int,
    t1: int,
) -> None:
    lane = cuda.grid(1)
    if lane >= len(targets):
        return
    trial = trials[lane // (len(targets) // len(trials))]
    pick_key, n, target = trial_key(key, np.uint64(trial), PICKS), np.uint64(len(y)), targets[lane]
    for number in range(t0 // 4, (t1 + 3) // 4):
        words = block(pick_key, _ZERO, np.uint64(number))
        for t in range(max(4 * number, t0), min(4 * number + 4, t1)):
            pick = np.int64(below(word_of(words, t), n))
            entry = y[pick if witness else names[pick, lane], lane]
            left = float(steps - t - 1)
            entry[NOW], entry[TOTAL], residual = step(target, entry[NOW], entry[TOTAL], eta, left)
            target -= drag * residual
    targets[lane] = target


@cuda.jit
def _sum_outputs(y: Array, column: int, sums: Array) -> None:
    n, lanes, _ = y.shape
    thread = cuda.grid(1)
    lane, group = thread % lanes, thread // lanes
    if group * GROUP < n:
        moved = 0.0
        for name in range(group * GROUP, min((group + 1) * GROUP, n)):
            moved += y[name, lane, column]
        sums[0, group, lane] = moved


@cuda.jit
def _score(
    y: Array,
    counts: Array,
    witness: bool,
    moved: Array,
    alpha: float,
    column: int,
    scale: float,
    sums: Array,
) -> None:
    n, lanes, _ = y.shape
    thread = cuda.grid(1)
    lane, group = thread % lanes, thread // lanes
    if group * GROUP >= n:
        return
    target = 1.0 - alpha * scale * moved[0, 0, lane]
    population, training = 0.0, 0.0
    # There are as many unused names as coordinates in no sample, so they represent those.
    for name in range(group * GROUP, min((group + 1) * GROUP, n)):
        residual = target - scale * y[name, lane, column]
        population += residual * residual
        if not witness:
            training += counts[name, lane] * residual * residual
    sums[0, group, lane] = population
    sums[1, group, lane] = population if witness else training


def run(job: Job, copies: range) -> Array:
    """Run SGD, and return each lane's squared residuals summed over the coordinates and over the
    samples, with shape (2, 1, lanes)."""
    p, lanes, trials = job.point, len(job.trials) * len(copies), device.upload(job.trials)
    witness = p.start == "witness"
    if witness:  # its sample i holds coordinate i, so there is nothing to draw or store
        names = counts = device.empty(1, 1, dtype=np.int32)
    else:
        names, counts = draw_sample(job.key, trials, copies, p.n, p.n)
    targets, y = device.full(1, lanes), device.full(0, p.n, lanes, 2)
    state = job.picks_key, trials, names, witness, targets, y
    for span in device.spans(job, lanes):
        device.launch(_sgd, lanes, *state, p.eta, p.eta * alpha(p), p.steps, *span)

    groups = device.groups(p.n)
    moved, sums = device.empty(1, groups, lanes), device.empty(2, groups, lanes)
    device.launch(_sum_outputs, groups * lanes, y, job.output[0], moved)
    arguments = y, counts, witness, device.total(moved), alpha(p), *job.output, sums
    device.launch(_score, groups * lanes, *arguments)
    return device.total(sums)
