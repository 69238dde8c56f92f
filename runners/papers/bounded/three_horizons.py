"""Follow the risk over the horizon at one n, on the instance of each class of losses."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, draw_means, log_log, styled
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Evidence
from ....analysis.wording import EXCESS
from ...verify.bench import Bench
from ...verify.checks import check_tolerance, exactly
from .statements import STATUS, TRIALS

_SIZE, _FULL_SIZE = 512, 2048
_TOLERANCE = 0.2  # under half the distance between two of the powers


class _Curve(NamedTuple):
    losses: str
    power: float  # of n, in the horizon at which it overfits
    latex: str
    beyond: int  # how many times that horizon it is followed, by when its risk is level
    options: dict[str, Any]


_CURVES = {
    "root_lattice": _Curve("Lipschitz", 1, "n", 2, {"eta": "1/sqrt(T)"}),
    "gate": _Curve("smooth", 1.5, "n^{1.5}", 16, {"eta": 0.5}),
    "lattice": _Curve("smooth and realizable", 2, "n^2", 16, {"eta": 1, "backend": "spectral"}),
}


def _swept(bench: Bench, name: str, n: int) -> pd.DataFrame:
    curve = _CURVES[name]
    horizons = 2.0 ** np.arange(4, math.log2(curve.beyond * n**curve.power) + 0.5)
    # A subgradient step must be as short as 1/τ, for the training risk to fall that far.
    steps = horizons**2 if name == "root_lattice" else horizons / curve.options["eta"]
    plan = bench.plan(name, algorithm="gd", n=n, steps=steps, trials=TRIALS, **curve.options)
    return measuring(bench.table(plan), EXCESS).assign(instance=name).sort_values("horizon")


def _halfway(rows: pd.DataFrame) -> float:
    """Return the horizon at which the risk has risen to half of its last value."""
    rising = rows.iloc[int(rows["y"].argmin()) :]
    heights, logs = np.maximum.accumulate(rising["y"].to_numpy()), np.log(rising["horizon"])
    return math.exp(np.interp(rows["y"].iloc[-1] / 2, heights, logs))


def _figure(rows: pd.DataFrame) -> Figure:
    n = int(rows["n"].iloc[0])
    title = (
        "On a bounded domain, GD overfits at a horizon of n, n^1.5 or n², by the class of losses."
    )
    note = (
        f"The average iterate, at n = {n}. {INTERVALS} At each horizon the instance is the one "
        f"that is made for it. {STATUS}"
    )
    with panel_grid(1, 1, title, note, gap=2.0) as (figure, [[axes]]):
        for name, own, style in styled(rows, "instance"):
            curve, colour = _CURVES[name], style["color"]
            joined = {**style, "linestyle": "-", "markersize": 3.5}
            draw_means(axes, own, "horizon", label=f"{curve.losses}: {name}", **joined)
            axes.axvline(n**curve.power, color=colour, linestyle=":")
            at = {"xy": (n**curve.power, 1.02), "xycoords": ("data", "axes fraction")}
            axes.annotate(f"${curve.latex}$", **at, color=colour, ha="center")
        log_log(
            axes, "", r"horizon $\eta T$", "excess risk", loc="upper left", bbox_to_anchor=(1, 1)
        )
    return figure


def run(bench: Bench) -> Evidence:
    n = _FULL_SIZE if bench.full else _SIZE
    tables = {name: _swept(bench, name, n) for name in _CURVES}
    checks = [
        check_tolerance(
            f"{name}: the power of n in the horizon of half its full risk",
            exactly(math.log(_halfway(rows), n)),
            _CURVES[name].power,
            _TOLERANCE,
            quantity="value",
        )
        for name, rows in tables.items()
    ]
    rows = pd.concat(tables.values(), ignore_index=True)
    meaning = "Smoothness delays overfitting from n to n^1.5, and realizability to n²."
    columns = ["instance", "eta", "steps", "n", "trials", EXCESS, "stderr"]
    return Evidence(checks, _figure(rows), rows[columns], meaning)
