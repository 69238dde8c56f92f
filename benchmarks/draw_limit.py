"""The limit of an SGD kernel: drawing its indices, and doing nothing with them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from workloads import Side, stream_keys

from scolab.constructions.core.definition import Vector
from scolab.constructions.cpu.compiler import Compiled
from scolab.constructions.cpu.draws import BUFFER, fill, index_buffer
from scolab.runners.cells import Cell
from scolab.runners.engine.threads import available_cores


def _draw(
    keys: NDArray[np.uint64], lanes: int, count: int, bound: int, buffer: NDArray[np.uint32]
) -> Vector:
    """Draw `count` indices in each lane of each key, and sum the last of each key's lanes."""
    last = np.zeros(len(keys))
    for trial in range(len(keys)):
        for lane in range(lanes):
            for first in range(0, count, BUFFER):
                fill(buffer, keys[trial], lane, first, min(BUFFER, count - first), bound)
            last[trial] += buffer[(count - 1) % BUFFER]
    return last


# The cache's names do not cover this file.
_compiled_draw = Compiled(_draw, cache=False)


def side(job: Cell) -> Side:
    """Draw each training set and each step's index once. It gives each trial's last index."""
    p, threads = job.point, available_cores()
    lanes = 2 if job.problem.name == "lattice" else getattr(p, "copies", 1)
    shares = [np.array_split(keys, threads) for keys in stream_keys(job)]

    def one_share(data_keys: NDArray[np.uint64], pick_keys: NDArray[np.uint64]) -> Vector:
        buffer = index_buffer(BUFFER)
        _compiled_draw(data_keys, lanes, p.n, p.n, buffer)  # any bound takes the same time
        return np.asarray(_compiled_draw(pick_keys, 1, p.steps, p.n, buffer))

    def run() -> Vector:
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(one_share, *shares)))

    run()  # to compile it
    return run
