"""What the instances on subsets share under GD: a trial depends only on its pattern of repeats."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

import numpy as np

from ..core.definition import Pause, Point, Vector
from ..core.reduced import ReducedRun
from ..maths.lattice_forms import sample
from ..maths.lattice_groups import Pattern, pattern_of
from .draws import CompiledStream
from .kernel import Keys

Windows = tuple[range, ...]
NEGLIGIBLE = 1e-150  # a smaller residual is taken as 0, since denormal numbers are slow
_UPDATES_PER_CALL = 2**25


@lru_cache(maxsize=4096)
def _place_for(key: Hashable) -> tuple[threading.Lock, list[Vector]]:
    """Return the place for a result, which the first thread that needs it fills."""
    return threading.Lock(), []


def once_a_pattern(
    p: Point, data_key: np.uint64, job: Hashable, compute: Callable[[Pattern], Vector]
) -> Vector:
    """Draw a training set, and return the job's result on its pattern, which is computed once."""
    pattern = pattern_of(sample(CompiledStream(data_key), p.n, p))
    lock, result = _place_for((job, p, pattern))
    with lock:
        if not result:
            result.append(compute(pattern))
    return result[0]


def on_each_trial(
    name: str, run: ReducedRun, data_keys: Keys, scored: Callable[[Pattern, Windows], Vector]
) -> Vector:
    """Score each trial's windows. One run serves both the average and the last iterate."""
    steps, job = run.p.steps, (name, run.algorithm, run.h)
    windows: Windows = (range(steps), range(steps, steps))
    if run.algorithm == "erm" or not {*map(_ends, run.windows)} <= {*map(_ends, windows)}:
        windows = run.windows
    ends = tuple(map(_ends, windows))
    wanted = [ends.index(_ends(each)) for each in run.windows]

    def compute(pattern: Pattern) -> Vector:
        return scored(pattern, windows)

    return np.array([once_a_pattern(run.p, key, (job, ends), compute)[wanted] for key in data_keys])


def _ends(window: range) -> tuple[int, int]:
    """Tell windows apart. As ranges, all the empty ones would be equal."""
    return window.start, window.stop


def outputs_of(
    descend: Callable[[int, Vector, Vector], None],
    start: Vector,
    windows: Sequence[range],
    pause: Pause,
) -> list[Vector]:
    """Return each window's output. `descend(steps, w, total)` adds up the iterates too."""
    w, total, done = start.copy(), np.zeros(len(start)), 0
    reached, at_once = {}, max(1, _UPDATES_PER_CALL // len(start))
    for stop in sorted({end for window in windows for end in (window.start, window.stop)}):
        while done < stop:
            pause(0.0)
            descend(steps := min(at_once, stop - done), w, total)
            done += steps
        reached[stop] = w.copy(), total.copy()
    return [
        (reached[each.stop][1] - reached[each.start][1]) / len(each)
        if each
        else reached[each.stop][0]
        for each in windows
    ]
