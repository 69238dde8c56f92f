"""Measure Corollary 1's ratio ρ from the network's own gradients during training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ....analysis.reports.scoreboard import Evidence
from ....constructions.core import samples
from ....constructions.core.definition import Samples, Vector
from ....constructions.core.homogeneous import sphere_of
from ....constructions.core.streams import DATA
from ...backends.dense import every_output
from ...backends.sphere_scoring import Record
from ...cells import Cell
from ...experiments.trajectory import checkpoints
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly
from .figures.gaps import ratio_figure
from .settings import MET

# The upper bound on ρ. On the sphere |Φ| ≤ 1, so the logistic derivative exceeds 1/(1 + e).
_LARGEST = {"perceptron": 1.0, "hinge": 1.0, "logistic": 1 + np.e}
_RANKS = 8  # samples at each checkpoint, evenly spread from the least margin to the largest
_DIGITS = 10  # further digits of ρ are round-off


def _ratios(cell: Cell, direction: Vector, norm: float, data: Samples) -> Iterator[float]:
    """Yield ρ = ‖∇f(w)‖/(‖w‖^(H−1)·‖∇f(w/‖w‖)‖) for samples with a range of margins.

    This holds because the output's gradient has degree H − 1. A sample with no gradient at either
    point has no ρ.
    """
    problem, p = cell.problem, cell.point
    order = np.argsort(sphere_of(problem).margins(direction[None], data, p)[0])
    for index in order[np.linspace(0, len(order) - 1, _RANKS).astype(int)]:
        here, on_the_sphere = (
            np.linalg.norm(problem.gradient(scale * direction, samples.row(data, index), p))
            for scale in (norm, 1.0)
        )
        if here or on_the_sphere:
            yield float(here / (norm ** (p.H - 1) * on_the_sphere))


@np.errstate(divide="ignore")
def _extremes(cell: Cell) -> tuple[Vector, Vector]:
    """Return the least and the largest ρ over all the trials, up to each checkpoint."""
    found: list[list[float]] = [[] for _ in cell.checkpoints]
    for trial, outputs in enumerate(every_output(cell)):
        data = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)
        for ratios, output in zip(found, outputs, strict=True):
            direction, record = np.split(output, [-len(Record._fields)])
            ratios += _ratios(cell, direction, float(np.exp(Record(*record).log_norm)), data)
    least = np.minimum.accumulate([np.min(ratios, initial=np.inf) for ratios in found])
    largest = np.maximum.accumulate([np.max(ratios, initial=-np.inf) for ratios in found])
    measured = least <= largest
    low, high = np.where(measured, np.round([least, largest], _DIGITS), np.nan)
    return low, high


def run(bench: Bench) -> Evidence:
    steps, checks, curves = checkpoints(200_000 if bench.full else 20_000, 20), [], []
    for loss, largest in _LARGEST.items():
        job = {"eta": 1, "schedule": "1/sqrt(t+20)", "n": 1200, "steps": steps[-1], "trials": 8}
        [cell] = bench.cells("network", **job, params={"loss": loss})
        low, high = _extremes(replace(cell, checkpoints=steps))
        curves.append(pd.DataFrame({"loss": loss, "t": steps, "least": low, "largest": high}))
        expected = "unmet" if loss == "hinge" else "met"
        checks += [
            check_inequality(f"{loss}: largest ρ", exactly(high[-1]), "≤", largest, MET),
            check_inequality(f"{loss}: least ρ", exactly(low[-1]), ">", 0, MET, expected),
        ]
    meaning = (
        "ρ is 1 for the paper's loss, and positive and bounded for the logistic loss. For the "
        "hinge it is 0 once a margin passes 1, so the corollary's ρ > 0 is unmet."
    )
    numbers = pd.concat(curves)
    return Evidence(checks, ratio_figure(numbers), numbers, meaning)
