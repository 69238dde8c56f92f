"""Compare SGD with GD on the same training sets, at the sizes where SGD fits."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, STEPS, draw_means, styled
from ....analysis.means import standard_error
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly, mean_of_points
from .measuring import ITERATES, STATUS, risks_table
from .statements import NAME

# The trials at each n. A step of SGD costs about 2^n at the longest horizon.
_TRIALS, _FULL_TRIALS = {4: 4000, 8: 4000}, {4: 16000, 8: 16000, 12: 4000, 16: 1000}
_MOST_STANDARD_ERRORS = 5


def _paired(bench: Bench, n: int, trials: int) -> pd.DataFrame:
    """Return GD's rows, with the share of its risk that SGD adds on the same training sets."""
    job = {"eta": 1, "n": n, "steps": f"{n}:{4 * n * n}:4", "iterate": ITERATES, "trials": trials}
    gd, sgd = (bench.cells(NAME, algorithm=name, **job) for name in ("gd", "sgd"))
    of_gd, of_sgd = bench.risks(gd), bench.risks(sgd)
    added = [(noisy - full) / full.mean() for full, noisy in zip(of_gd, of_sgd, strict=True)]
    return risks_table(gd, of_gd).assign(
        sgd_excess_risk=[each.mean() for each in of_sgd],
        added=[each.mean() for each in added],
        added_stderr=[float(standard_error(each)) for each in added],
    )


def _checks(rows: pd.DataFrame, iterate: str) -> list[Check]:
    """Require a clear excess over all points, since at one it may be smaller than its noise."""
    added, stderrs = rows["added"].to_numpy(), rows["added_stderr"].to_numpy()
    mean = mean_of_points(added, stderrs, rows["trials"].to_numpy())
    # Near the limit, SGD's mean rests on rare runs that lag far behind, and a sample without them
    # has too small a standard error. One such run would move the mean by about 1/trials of itself.
    least = exactly(np.min(added / np.hypot(stderrs, 1 / rows["trials"].to_numpy())))
    return [
        check_inequality(f"{iterate} iterate: mean of (SGD − GD)/GD", mean, "≥", 0),
        check_inequality(
            f"{iterate} iterate: least SGD − GD, in standard errors",
            least,
            "≥",
            -_MOST_STANDARD_ERRORS,
            note=f"the least of {len(rows)} points",
        ),
    ]


def _figure(rows: pd.DataFrame) -> Figure:
    title = "On the same training sets, SGD's risk is no smaller than GD's."
    note = f"{INTERVALS} They are paired, at η = 1 and the default levels. {STATUS}"
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, iterate in zip(panels, ITERATES, strict=True):
            for n, own, style in styled(rows[rows["iterate"] == iterate], "n"):
                draw_means(axes, own, "steps", "added", label=f"$n = {n}$", **style)
            axes.axhline(0, color="k", linestyle="--")
            axes.set(xscale="log", title=f"{iterate} iterate", xlabel=STEPS)
            axes.set_ylabel("(SGD − GD)/GD, in excess risk")
            axes.legend()
    return figure


def run(bench: Bench) -> Evidence:
    sizes = _FULL_TRIALS if bench.full else _TRIALS
    rows = pd.concat((_paired(bench, *each) for each in sizes.items()), ignore_index=True)
    checks = [c for name in ITERATES for c in _checks(rows[rows["iterate"] == name], name)]
    numbers = rows.drop(columns="algorithm").rename(columns={EXCESS: f"gd_{EXCESS}"})
    meaning = "SGD's noise only adds to the risk, so the lower bound on GD holds for SGD too."
    return Evidence(checks, _figure(rows), numbers, meaning)
