"""Test Theorems 1 and 3 with their constants, on every training set that has no repeat."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import log_log, styled
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS
from ....constructions.core.definition import Point
from ....constructions.core.streams import DATA
from ...cells import Cell
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly
from .statements import ITERATES, STATUS, TRIALS

# Theorem 1 says something from K = 50 on, and Theorem 3 once k exceeds 128/√n.
_LEVELS, _FULL_LEVELS = ((100, 50), (128, 64), (256, 64)), ((256, 128), (1024, 64), (512, 256))
_GATES, _FULL_GATES = ((64, 32), (1024, 8), (1024, 512), (2**14, 64)), ((2**20, 1), (2**20, 512))
_JOB = {"metric": "excess_risk,training_risk", "trials": TRIALS}


def fit_needed(p: Point) -> float:
    """Return the training risk below which Theorem 1 applies."""
    return 1 / math.sqrt(128 * p.n * p.levels)


def proved_bound(cell: Cell) -> float:
    p = cell.point
    if cell.problem.name == "gate":
        return float(p.k / (64 * (p.n + 1)) - 2 / p.n**1.5)
    return 0.43 * math.sqrt(p.levels / (p.n + 1)) - 3 / math.sqrt(p.n)


def _cells(bench: Bench) -> Iterator[Cell]:
    for n, levels in _LEVELS + _FULL_LEVELS * bench.full:
        at = {"n": n, "params": {"levels": levels}, **_JOB}
        yield from bench.cells("root_lattice", steps=128 * n * levels, eta="1/sqrt(T)", **at)
        ridges = {"ridge": [0, 2 / math.sqrt(128 * n * levels)]}
        yield from bench.cells("root_lattice", steps=1, algorithm="erm", hyper=ridges, **at)
    for n, k in _GATES + _FULL_GATES * bench.full:
        at = {"n": n, "params": {"k": k}, "iterate": ITERATES, **_JOB}
        yield from bench.cells("gate", horizon=8 * k * math.sqrt(n), eta=0.5, **at)


def _has_no_repeat(cell: Cell, trial: int) -> bool:
    data = cell.problem.draw_training_set(cell.stream(trial, DATA), cell.point)
    return len(np.unique(data)) == cell.point.n


def _rows(bench: Bench) -> Iterator[dict[str, object]]:
    cells = list(_cells(bench))
    for cell, found in zip(cells, bench.trials(cells), strict=True):
        p, is_gate = cell.point, cell.problem.name == "gate"
        covered = [_has_no_repeat(cell, trial) for trial in cell.numbers]
        method = "ERM" if cell.algorithm.rule.solves else f"GD, {cell.algorithm.iterate} iterate"
        yield (
            {"theorem": 3 if is_gate else 1, "method": method, "steps": p.steps, "n": p.n}
            | dict(p.params)
            | {"sets": sum(covered), "bound": proved_bound(cell)}
            | {"least_risk": pd.Series(found[EXCESS][covered]).min()}
            | {
                "fit": np.nan
                if is_gate
                else pd.Series(found["training_risk"][covered]).max() / fit_needed(p)
            }
        )


def _checks(theorem: object, method: object, rows: pd.DataFrame) -> Iterator[Check]:
    name, note = f"Theorem {theorem}, {method}", f"the worst of {len(rows)} points"
    if theorem == 1:
        fit = exactly(rows["fit"].max(skipna=False))
        yield check_inequality(f"{name}: largest training risk over ε", fit, "≤", 1, note=note)
    least = exactly((rows["least_risk"] / rows["bound"]).min(skipna=False))
    yield check_inequality(f"{name}: least risk over the bound", least, "≥", 1, note=note)


def _figure(rows: pd.DataFrame) -> Figure:
    title = "On every training set with no repeat, the risk lies above the proved bound."
    note = f"Each marker is the least risk at one point. {STATUS}"
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, (theorem, own) in zip(panels, rows.groupby("theorem"), strict=True):
            for method, points, style in styled(own, "method"):
                axes.plot(
                    points["bound"], points["least_risk"], label=method, linestyle="", **style
                )
            ends = [own["bound"].min(), own["bound"].max()]
            axes.plot(ends, ends, "k--", label="the bound")
            log_log(axes, f"Theorem {theorem}", "proved bound", "excess risk", loc="lower right")
    return figure


def run(bench: Bench) -> Evidence:
    rows = pd.DataFrame(_rows(bench))
    groups = rows.groupby(["theorem", "method"], sort=False)
    checks = [each for (theorem, method), own in groups for each in _checks(theorem, method, own)]
    meaning = "Both bounds hold with their constants, and Theorem 1 for ERM with a ridge too."
    return Evidence(checks, _figure(rows), rows, meaning)
