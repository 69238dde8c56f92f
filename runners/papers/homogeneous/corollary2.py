"""Test Corollary 2: when the mean training loss reaches the minimum loss, and what follows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ....analysis.fits import slope_of
from ....analysis.gap_bounds import theorem1
from ....analysis.means import standard_error
from ....analysis.reports.scoreboard import Check, Evidence
from ....constructions import radial
from ....constructions.core.definition import Vector
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, resampled
from .figures.gaps import hitting_figure
from .settings import MET, check_vanishes, papers_step

_EPOCHS = 2.0 ** np.arange(-3, 5.1, 0.5)
_PLATEAU = _EPOCHS >= 8


def hitting_time(excess: Vector, unfitted: Vector) -> tuple[float, float]:
    """Return the epoch at which the training loss first falls to e_1's, and the excess risk there.

    `unfitted` is the training loss minus e_1's.
    """
    after = int(np.argmax(unfitted <= 0))
    if after == 0:
        return np.nan, np.nan
    pair = slice(after - 1, after + 1)
    share = unfitted[after - 1] / (unfitted[after - 1] - unfitted[after])
    epochs, risk = (np.exp(np.interp(share, [0, 1], np.log(a[pair]))) for a in (_EPOCHS, excess))
    return float(epochs), float(risk)


def _measured(bench: Bench, u: int) -> tuple[list[Check], pd.DataFrame]:
    grid = {"n": "100:32000:7" if bench.full else "100:3200:6", "steps": "32*n"}
    cells = [
        replace(cell, checkpoints=tuple(round(epochs * cell.point.n) for epochs in _EPOCHS))
        for cell in bench.cells("radial", **grid, **papers_step(), params={"u": u}, trials=400 // u)
    ]
    n = np.array([cell.point.n for cell in cells])
    # Subtracting e_1's training loss has the same mean as subtracting the minimum loss, with less
    # noise.
    sets = [np.stack([f["excess_risk"], f["unfitted"]], axis=1) for f in bench.trials(cells)]

    def statistics(*means: Vector) -> Vector:
        epochs, risks = np.transpose([hitting_time(*each) for each in means])
        gaps = [slope_of(_EPOCHS[_PLATEAU], np.subtract(*each)[_PLATEAU]) for each in means]
        depth = max(-each[1].min() * size for each, size in zip(means, n, strict=True))
        return np.array(
            [slope_of(n, epochs * n), slope_of(n, risks), np.mean(gaps), depth, *epochs]
        )

    time, risk, plateau, depth, *epochs = resampled(statistics, sets, bench.seed)
    checks = [check_vanishes(f"u = {u}: excess risk at T_a, in n", risk)]
    if u == 1:  # with a kink the premise is T_a = o(n)
        dip = "u = 1: n times the training loss's dip below lo"
        checks += [
            check_tolerance("u = 1: hitting time T_a in n", time, 1, 0.25),
            check_inequality(
                "u = 1: premise, T_a/n at the largest n", epochs[-1], "<", 0.5, MET, "unmet"
            ),
            check_tolerance("u = 1: gap in T, from 8 to 32 epochs", plateau, 0),
            check_inequality(dip, depth, "≤", 4, ("plateau", "falls on")),
        ]
    else:
        p = cells[0].point
        m1 = theorem1(n=p.n, steps=p.steps, **radial.constants(p)._asdict()).constants["m1"]
        title = "u = 2: premise, T_a in n under 1 + 1/m₁"
        checks.append(check_inequality(title, time, "<", 1 + 1 / m1, MET, quantity="slope"))
    curves = []
    for size, trials, estimate in zip(n, sets, epochs, strict=True):
        (excess, unfitted), (excess_error, _) = trials.mean(0), standard_error(trials)
        columns = {"excess_risk": excess, "stderr": excess_error, "training_less_lo": unfitted}
        there = {"hitting_epochs": estimate.value, "risk_there": hitting_time(excess, unfitted)[1]}
        curves.append(pd.DataFrame({"n": size, "epochs": _EPOCHS, **columns, **there}))
    return checks, pd.concat(curves).assign(u=u)


def run(bench: Bench) -> Evidence:
    (kinked, first), (smooth, second) = _measured(bench, 1), _measured(bench, 2)
    meaning = (
        "The training loss reaches the minimum loss within two epochs, and the excess risk there "
        "vanishes as n grows. Both losses then level off. The premise on the hitting time is met "
        "by the smooth loss, u = 2. At u = 1 the kink makes it T_a = o(n), which is unmet, yet the "
        "conclusion holds."
    )
    numbers = pd.concat([first, second])
    return Evidence(kinked + smooth, hitting_figure(numbers), numbers, meaning)
