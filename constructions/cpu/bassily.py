"""The reduced form of `bassily`, in O(1) a step, on the training sets and indices of a dense run.

Once a sample ±1 has lifted x, every step on a sample 0 kicks a coordinate of its own. So an output
is known from each step's kick, and from the share of that step's move that reaches the output.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bassily import LIFT
from ..core.definition import Pause, Vector
from ..core.reduced import ReducedRun
from .compiler import Compiled, jitable
from .draws import SPARE, fill
from .kernel import Indices, Keys
from .kicks import Counts
from .picks import every_pick

_SPECIAL, _SIGN, _KICK, _SHRINK = range(4)  # what is recorded of each step


class _Setting(NamedTuple):
    etas: Vector
    steps: int
    n: int
    drift: float
    stochastic: bool
    on_own_pair: bool
    avoiding: int  # the first steps, which do not draw the sample ±1


@jitable
def _take_steps(setting: _Setting, record: Vector) -> None:
    """Record each step's kick, and the factor by which the projection then shrinks the iterate."""
    lifted, kicks, y = False, 0.0, 0.0
    for step in range(setting.steps):
        eta = setting.etas[step]
        kick = eta * (1 - record[step, _SPECIAL]) if lifted else 0.0
        lifted |= eta * record[step, _SPECIAL] > 0
        kicks, y = kicks + kick * kick, y + eta * setting.drift * record[step, _SIGN]
        shrink = 1 / math.sqrt(kicks + y * y) if kicks + y * y > 1 else 1.0
        kicks, y = kicks * shrink * shrink, y * shrink
        record[step, _KICK], record[step, _SHRINK] = kick, shrink


@jitable
def _output(setting: _Setting, record: Vector, start: int, stop: int) -> tuple[float, ...]:
    """Return M(x), Σx, y and the squared norm of the output that averages this window."""
    share, lift, depth, y, square = 0.0 if start < stop else 1.0, 0.0, 0.0, 0.0, 0.0
    for step in range(stop - 1, -1, -1):
        share = share * record[step, _SHRINK] if share > 1e-100 else 0.0  # or it turns denormal
        kick = share * record[step, _KICK]
        lift += share * setting.etas[step] * LIFT * record[step, _SPECIAL]
        y += share * setting.etas[step] * setting.drift * record[step, _SIGN]
        depth, square = depth + kick, square + kick * kick
        if step >= start:
            share += 1 / (stop - start)
    return lift, setting.steps * lift - depth, y, square + y * y


def _run(setting: _Setting, windows: Counts, keys: Keys, picks: Indices, out: Vector) -> None:
    """Write each output's two risks, its squared norm, and f(w, 0) − f(w, 1)."""
    n, record = setting.n, np.zeros((setting.steps, 4))
    data = np.full(n + SPARE, 2, dtype=np.uint32)  # as drawn: 0 is +1, 1 is −1, and the rest are 0
    data[0], plus, minus = 0, 1 / n, 0.0
    for trial in range(len(keys)):
        if not setting.on_own_pair:
            fill(data, keys[trial], 0, 0, n, 2 * n)
            plus, minus = np.sum(data[:n] == 0) / n, np.sum(data[:n] == 1) / n
        for step in range(setting.steps):
            drawn = data[picks[trial, step]] if step >= setting.avoiding else 2
            up, down = (
                (1.0 * (drawn == 0), 1.0 * (drawn == 1)) if setting.stochastic else (plus, minus)
            )
            record[step, _SPECIAL], record[step, _SIGN] = up + down, up - down
        _take_steps(setting, record)
        for window in range(len(windows)):
            highest, total, y, square = _output(
                setting, record, windows[window, 0], windows[window, 1]
            )
            tilt, along_y = LIFT * total, setting.drift * y
            row = out[trial, window]
            row[0] = (1 - 1 / n) * highest - tilt / n
            row[1] = (1 - plus - minus) * highest - (plus + minus) * tilt - (plus - minus) * along_y
            row[2], row[3] = square, highest + tilt + along_y


_compiled = Compiled(_run, "bassily")


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    p, picks, etas = run.p, every_pick(run, pick_keys), run.p.eta * run.multipliers()
    windows = np.array([(each.start, each.stop) for each in run.windows], dtype=np.int64)

    def found(avoiding: int) -> Vector:
        out = np.zeros((len(picks), len(windows), 4))
        how = run.algorithm == "sgd", run.coupled, avoiding
        _compiled(_Setting(etas, p.steps, p.n, p.drift, *how), windows, data_keys, picks, out)
        return out

    first = found(0)
    if not run.coupled:
        return first[..., :3]
    # On S′ nothing moves, so a distance is a norm, and the implied gap is half the last column.
    conditional = np.full_like(first, np.nan) if run.t0 is None else found(run.t0)
    pairs = (each[..., 2:] * [1, 0.5] for each in (first, conditional))
    return np.concatenate([first[..., :3], *pairs], axis=2)
