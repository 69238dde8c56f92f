"""Test Theorem 2 on Example 3: polynomial versus logarithmic convergence."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ....analysis.reports.scoreboard import Check, Evidence
from ....constructions import example3
from ....constructions.core.definition import Point
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, exactly
from .figures.dynamics import separation_figure
from .settings import MET, half_decades, late_slopes

_PRINTED_PL_CONSTANT = 19.7
# Each entry has η, the schedule, its offset, the kind of step, and the slope that theory predicts.
_SCHEDULES = {
    "effective 1/(6(t + 50))": (1 / 6, "1/(t+50)", 50, "effective", -1.0),
    "effective 2/(3(t + 50))": (2 / 3, "1/(t+50)", 50, "effective", -4.0),
    "nominal 0.05": (0.05, "1", 0, "nominal", -2.0),
    "nominal 1/√(20(t + 20))": (20**-0.5, "1/sqrt(t+20)", 20, "nominal", -1.0),
    "nominal 1/(t + 20)": (1.0, "1/(t+20)", 20, "nominal", None),
}


def _constants(p: Point) -> list[Check]:
    """Find the constants by a search over the circle, and compare them with the example's."""
    problem, angles = example3.PROBLEM, np.linspace(0, np.pi / 2, 2001)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    losses = np.array([problem.loss(v, 0, p) for v in circle])
    grads = np.array([problem.gradient(v, 0, p) for v in circle])
    nudges = 1e-5 * np.eye(2)
    hessians = [
        [(problem.gradient(v + h, 0, p) - problem.gradient(v - h, 0, p)) / 2e-5 for h in nudges]
        for v in circle[::20]
    ]
    squares, stated = np.sum(grads**2, axis=1), example3.constants(p)
    pl = float(np.min(squares[1:] / (2 * (losses[1:] - losses[0]))))
    found = {
        "least loss": (losses.min(), stated.least_loss),
        "largest loss": (losses.max(), stated.largest_loss),
        "L": (np.sqrt(squares.max()), stated.lipschitz),
        "β": (np.linalg.eigvalsh(hessians).max(), stated.smoothness),
        "PL constant μ": (pl, example3.pl_constant(p)),
    }
    checks = [
        check_tolerance(name, exactly(value), known, 1e-3, quantity="value")
        for name, (value, known) in found.items()
    ]
    needed = 4 * stated.degree**2 * stated.largest_loss
    return [
        *checks,
        check_tolerance(
            "μ as printed", exactly(pl), _PRINTED_PL_CONSTANT, 0.05, "differs", quantity="value"
        ),
        check_inequality(
            "the premise on μ, at its weakest", exactly(pl), ">", needed, MET, "unmet"
        ),
    ]


def run(bench: Bench) -> Evidence:
    checks, curves, steps = [], [], half_decades(bench)
    t = np.array(steps)
    for name, (eta, schedule, offset, kind, predicted) in _SCHEDULES.items():
        [cell] = bench.cells("example3", eta=eta, schedule=schedule, step_kind=kind, steps=t[-1])
        [found] = bench.trials([replace(cell, checkpoints=steps)])
        excess = found["excess_risk"]
        slope = exactly(late_slopes(t, np.log10(excess), offset)[0])
        curves.append(
            pd.DataFrame({"schedule": name, "t": t, "excess": excess[0], "slope": slope.value})
        )
        if predicted is not None:
            checks.append(check_tolerance(f"{name}: excess loss in t", slope, predicted))
        else:
            x, y = np.log(t[t >= 1e4] + offset), excess[0, t >= 1e4] ** -0.5
            bend = np.abs(np.polyval(np.polyfit(x, y, 1), x) - y).max() / np.ptp(y)
            words = "logarithmic", "not logarithmic"
            title = f"{name}: 1/√excess off a line in log t"
            checks.append(check_inequality(title, exactly(bend), "≤", 0.01, words))
    stated = -example3.pl_constant(cell.point) / 6
    title = "effective 1/(6(t + 50)): against the example's −cμ"
    checks.append(check_tolerance(title, checks[0].measured, stated, expected="differs"))
    meaning = (
        "The separation is real: the excess loss falls as a power of t under a nominal 1/√t, and "
        "as 1/log²t under a nominal 1/t. But the example does not meet the theorem's premise, and "
        "under an effective c/t its rate is t^(−6c), not the stated t^(−cμ)."
    )
    numbers = pd.concat(curves)
    return Evidence(checks + _constants(cell.point), separation_figure(numbers), numbers, meaning)
