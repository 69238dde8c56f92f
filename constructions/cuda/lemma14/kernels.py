"""lemma14 on the device: which lanes run together, and the sum over a trial's copies."""

import numpy as np

from ...core.definition import Vector
from ...lemma14 import alpha
from .. import GROUP, device
from ..device import Job
from . import footprint, gd, sgd
from .witness_search import has_witness


def _batch(job: Job, copies: int, lanes: int) -> Vector:
    """Run trials that fit on the GPU at once, or one trial in slices of whole groups of copies.

    The groups are the first level of the summation tree, so slicing changes no bit of the sum.
    """
    run = gd.run if job.algorithm == "gd" else sgd.run
    p, rows = job.point, len(job.trials)
    sums = device.empty(2 * rows, device.groups(copies), 1)
    width = copies if copies <= lanes else max(lanes // GROUP, 1) * GROUP
    for first in range(0, copies, width):
        some = range(first, min(first + width, copies))
        squares = run(job.share(first / copies, len(some) / copies), some)
        device.sum_groups(squares.reshape(2 * rows, len(some), 1), sums, first // GROUP)
    population, training = device.download(device.total(sums)).reshape(2, rows)
    # Each copy ran from √α·x = 1.
    unit = alpha(p) / (2.0 * p.n * copies)
    return np.stack([unit * population, unit * (population - training)], axis=1)


def _iterate(job: Job, copies: int) -> Vector:
    lanes = device.lanes_that_fit(footprint(job.point, job.algorithm))
    batches = device.batches(job, max(1, lanes // copies))
    return np.concatenate([_batch(batch, copies, lanes) for batch in batches])


def simulate(job: Job) -> Vector:
    if job.point.start == "spread":
        return _iterate(job, job.point.copies)
    searching = 0.9 if job.point.witness == "search" else 0.0
    moving = has_witness(job.share(0.0, searching))
    out = np.zeros((len(job.trials), 2))
    if moving.any():
        # Under GD every witness takes the same path.
        trials = job.trials[moving][: 1 if job.algorithm == "gd" else None]
        out[moving] = _iterate(job.share(searching, 1 - searching)._replace(trials=trials), 1)
    return out
