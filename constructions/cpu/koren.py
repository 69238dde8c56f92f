"""The reduced form of `koren`. A kicked coordinate is 1 in every sample drawn before its kick.

Its coins rarely come up 1, so sample j draws the gaps between those that do, on lane j + 1.
"""

import math

import numpy as np

from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from ..core.streams import block, uniform_of
from .compiler import Compiled, inlined
from .kernel import Keys
from .kicks import Counts, KickKernel, Setting, Walk, setting_of, unsettled_from


@inlined
def finds_another(walk: Walk, setting: Setting) -> bool:
    return True  # the form is chosen only where running out is negligible


@inlined
def _list_ones(key: np.uint64, probability: float, sample: int, below: int, out: Counts) -> int:
    """List the coordinates below `below` whose coin is 1 in this sample. Return their number."""
    count, index = 0, -1.0
    while True:
        words = block(key, np.uint64(sample + 1), np.uint64(count))
        index += (
            np.floor(math.log1p(-uniform_of(words[0], words[1])) / math.log1p(-probability)) + 1
        )
        if index >= below:
            return count
        out[count] = int(index)
        count += 1


@inlined
def list_held(walk: Walk, setting: Setting, sample: int, kept: int) -> int:
    older = min(walk.older[sample], kept)
    count = _list_ones(walk.key, setting.probability, sample, older, walk.held)
    index = unsettled_from(walk.following, older)
    while index < kept:
        walk.held[count] = index
        count, index = count + 1, unsettled_from(walk.following, index + 1)
    return count


def _held_sums(key: np.uint64, setting: Setting, older: Counts, numbers: Vector) -> Vector:
    sums, tails = np.zeros(len(older)), np.zeros(len(numbers) + 1)
    ones = np.zeros(len(numbers), dtype=np.int64)
    for index in range(len(numbers) - 1, -1, -1):
        tails[index] = tails[index + 1] + numbers[index]
    for sample in range(len(older)):
        sums[sample] = tails[older[sample]]
        for each in range(_list_ones(key, setting.probability, sample, older[sample], ones)):
            sums[sample] += numbers[ones[each]]
    return sums


KERNEL = KickKernel(
    finds_another=finds_another, list_held=list_held, held_sums=Compiled(_held_sums, "koren_sums")
)


def setting(run: ReducedRun) -> Setting:
    return setting_of(run, run.p.p, 2 * run.p.steps)


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    return KERNEL.reduced(run, setting(run), data_keys, pick_keys, pause)
