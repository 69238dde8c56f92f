"""The reduced form of `amir`, for one run or for a pair."""

from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from ..maths.bad_coordinates import mean_count
from .amir_coins import finds_another, held_sums, list_held
from .amir_pairs import pairs
from .kernel import Keys
from .kicks import (
    KickKernel,
    Setting,
    setting_of,
)

KERNEL = KickKernel(finds_another=finds_another, list_held=list_held, held_sums=held_sums)


def setting(run: ReducedRun) -> Setting:
    return setting_of(run, 0.5, mean_count(run.p.bad, run.p.n))


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    if run.coupled:
        return pairs(KERNEL, run, setting(run), data_keys, pick_keys, pause)
    return KERNEL.reduced(run, setting(run), data_keys, pick_keys, pause)
