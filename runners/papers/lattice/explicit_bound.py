"""Test the proof's lower bound with its constants, on the instances that the proof covers."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, draw_means, log_log, styled
from ....analysis.means import Estimate, margin_of
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS
from ....constructions.core.definition import Point
from ...cells import Cell
from ...verify.bench import Bench
from ...verify.checks import check_inequality
from .measuring import ITERATES, STATUS, risks_table
from .statements import NAME

HORIZON_PER_LEVEL = 96  # in units of n
_MANY, _ONE = "K/(384(n + 1))", "1/(32(n + 1))"
# Each algorithm's back end, and its sizes n by default and under --full.
_METHODS = {
    "gd": ("spectral", (2, 3, 8, 1024), (2, 3, 4, 5, 8, 16, 64, 256, 1024, 4096, 2**14)),
    "sgd": ("cpu", (2, 3, 8), (2, 3, 4, 5, 8, 12)),
}
_STEP_SIZES, _TRIALS = (1, 0.25), 40


def proved_bound(p: Point) -> float | None:
    """Return the proof's lower bound on the expected excess risk, or None where it gives none."""
    if p.m != p.n**2 or p.eta > 1:
        return None
    if p.levels == 1:
        return 1 / (32 * (p.n + 1))
    covered = 2 * p.levels <= p.n and p.tau >= HORIZON_PER_LEVEL * p.n * p.levels
    return float(p.levels / (384 * (p.n + 1))) if covered else None


def _horizons_and_levels(n: int) -> Iterator[tuple[int, int]]:
    """Yield the corners of what the proof covers at this n, and some points between them."""
    for horizon in (1, n, HORIZON_PER_LEVEL * n):
        yield horizon, 1
    for levels in sorted(k for k in {2, n // 16, n // 2} if 2 <= k <= n // 2):
        for longer in (1, 16):
            yield longer * HORIZON_PER_LEVEL * n * levels, levels


def _cells(bench: Bench, algorithm: str) -> Iterator[Cell]:
    backend, usual, wide = _METHODS[algorithm]
    job = {"algorithm": algorithm, "backend": backend, "iterate": ITERATES, "trials": _TRIALS}
    for n in wide if bench.full else usual:
        # The risk depends on η almost only through ηT, so by default the steps take turns.
        points = _horizons_and_levels(n)
        pairs = product(points, _STEP_SIZES) if bench.full else zip(points, cycle(_STEP_SIZES))
        for (horizon, levels), eta in pairs:
            yield from bench.cells(
                NAME, eta=eta, n=n, horizon=horizon, params={"levels": levels}, **job
            )


def _measured(bench: Bench, algorithm: str) -> pd.DataFrame:
    cells = list(_cells(bench, algorithm))
    risks = [found[EXCESS] for found in bench.trials(cells, _METHODS[algorithm][0])]
    bounds = np.array([proved_bound(cell.point) for cell in cells], dtype=float)
    return risks_table(cells, risks).assign(bound=bounds)


def _check(rows: pd.DataFrame, name: str, algorithm: str) -> Check:
    """Judge the point whose interval reaches lowest, so that the verdict holds for them all."""
    ratios, stderrs = (
        rows[each].to_numpy() / rows["bound"].to_numpy() for each in (EXCESS, "stderr")
    )
    worst = np.argmin(ratios - margin_of(stderrs, _TRIALS))  # or one that is not a number
    least = Estimate.of_mean(ratios[worst], stderrs[worst], _TRIALS)
    return check_inequality(
        name, least, "≥", 1, algorithm=algorithm, note=f"the least of {len(rows)} points"
    )


def _figure(rows: pd.DataFrame) -> Figure:
    title = "Every measured risk lies above the bound that the proof gives."
    note = f"{INTERVALS} They are at m = n², and at η = 1 and 1/4. {STATUS}"
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, iterate in zip(panels, ITERATES, strict=True):
            for algorithm, own, style in styled(rows[rows["iterate"] == iterate], "algorithm"):
                draw_means(axes, own, "bound", EXCESS, "stderr", label=algorithm, **style)
            ends = [rows["bound"].min(), rows["bound"].max()]
            axes.plot(ends, ends, "k--", label="the bound")
            log_log(axes, f"{iterate} iterate", "proved bound", "excess risk", loc="lower right")
    return figure


def run(bench: Bench) -> Evidence:
    rows = pd.concat((_measured(bench, name) for name in _METHODS), ignore_index=True)
    formulas = pd.Series(np.where(rows["levels"] == 1, _ONE, _MANY))
    checks = [
        _check(own, f"{iterate} iterate: least risk over {formula}", str(algorithm))
        for (formula, iterate, algorithm), own in rows.groupby([formulas, "iterate", "algorithm"])
    ]
    meaning = "The proof's bound holds with its constants, under GD and SGD, for both iterates."
    return Evidence(checks, _figure(rows), rows, meaning)
