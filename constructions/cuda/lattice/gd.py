"""GD on lattice. The host reduces each pattern of repeats to its groups, and a block steps them."""

import numpy as np
from numba import cuda

from ...core.definition import NOW, TOTAL, Vector
from ...core.streams import DATA, trial_key
from ...cpu.draws import CompiledStream
from ...maths.lattice_forms import sample
from ...maths.lattice_groups import Pattern, groups_of, pattern_of
from .. import BLOCK, device
from ..device import Array, Job
from . import footprint


@cuda.jit
def _descend(
    bounds: Array,
    ends: Array,
    factors: Array,
    rates: Array,
    touching: Array,
    firsts: Array,
    a: Array,
    pulls: Array,
    count: int,
) -> None:
    """Take `count` steps. A group gathers its edges' pulls, so no sum depends on thread order."""
    lane, me = cuda.blockIdx.x, cuda.threadIdx.x
    for _ in range(count):
        for edge in range(bounds[lane, 0] + me, bounds[lane + 1, 0], BLOCK):
            below, above = a[NOW, ends[edge, 0]], a[NOW, ends[edge, 1]]
            pulls[edge] = rates[edge] * (factors[edge, 0] * below + factors[edge, 1] * above)
        cuda.syncthreads()
        for group in range(bounds[lane, 1] + me, bounds[lane + 1, 1], BLOCK):
            now = a[NOW, group]
            a[TOTAL, group] += now
            for index in range(firsts[group], firsts[group + 1]):
                edge, end = touching[index] >> 1, touching[index] & 1
                now -= factors[edge, end] * pulls[edge]
            a[NOW, group] = now
        cuda.syncthreads()


def _batch(job: Job, patterns: list[Pattern]) -> Vector:
    """Join the patterns' graphs into one, and return a row for each pattern."""
    p, graphs = job.point, []
    for pattern in patterns:
        job.pause(0.0)
        graphs.append(groups_of(pattern, p.n, p.m, p.levels))
    sizes = np.array([(0, 0), *((len(each.lower), len(each.limit)) for each in graphs)])
    bounds = sizes.cumsum(axis=0)  # where each pattern's edges and groups begin
    ends = np.vstack([np.column_stack([each.lower, each.upper]) for each in graphs])
    ends = ends + np.repeat(bounds[:-1, 1], sizes[1:, 0])[:, None]
    factors = np.vstack([np.column_stack([-each.falling, each.rising]) for each in graphs])
    rates = p.eta * np.concatenate([each.shares for each in graphs])
    touching = np.argsort(ends.ravel(), kind="stable")  # the edges' ends, group by group
    firsts = np.searchsorted(ends.ravel()[touching], np.arange(bounds[-1, 1] + 1))
    start = np.zeros((2, bounds[-1, 1]))
    start[NOW, bounds[:-1, 1]] = 1.0
    tables = [device.upload(each) for each in (bounds, ends, factors, rates, touching, firsts)]
    a, pulls, threads = device.upload(start), device.empty(len(rates)), BLOCK * len(graphs)
    for t0, t1 in device.spans(job, threads, 3 * -(-int(sizes.max()) // BLOCK)):
        device.launch(_descend, threads, *tables, a, pulls, t1 - t0)
    column, scale = job.output
    outputs = np.split(scale * device.download(a)[column], bounds[1:-1, 1])
    return np.array([each.risks(v, v)[:2] for each, v in zip(graphs, outputs, strict=True)])


def simulate(job: Job) -> Vector:
    p, stream = job.point, CompiledStream(job.key)
    numbers: dict[Pattern, int] = {}
    of_trial = []
    for key in trial_key(job.key, job.trials.astype(np.uint64), DATA):
        job.pause(0.0)
        pattern = pattern_of(sample(stream.restarted(key), p.n, p))
        of_trial.append(numbers.setdefault(pattern, len(numbers)))
    patterns, size = list(numbers), device.lanes_that_fit(footprint(p, "gd"))
    batches = device.batches(job._replace(trials=np.arange(len(patterns))), size)
    found = [_batch(batch, [patterns[number] for number in batch.trials]) for batch in batches]
    return np.concatenate(found)[of_trial]
