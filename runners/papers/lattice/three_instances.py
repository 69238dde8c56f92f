"""Follow n·risk over the horizon on lemma19, `leak` and `lattice`, beside the bounds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.bounds import Rate
from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, draw_means, log_log, styled
from ....analysis.fits import TOLERANCE
from ....analysis.means import standard_error
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, exactly, slope_in
from ..smooth_sco.theorems import UPPER_BOUNDS
from .measuring import STATUS
from .rates import TRIALS
from .statements import NAME

_POWER, _FULL_POWER = 14, 18  # of 2, in n
_SETTLED = 512  # the ηT/n from which the slopes are fitted, as in the claims' sweeps
_LEAK_TRIALS = 200
_COLUMNS = ["instance", "n", "steps", "d", "trials", "y", "y_stderr"]


def _swept(bench: Bench, name: str, n: int, steps: list[int]) -> pd.DataFrame:
    plan = bench.plan(name, eta=1, n=n, steps=steps, backend="spectral", trials=TRIALS)
    return measuring(bench.table(plan), EXCESS).assign(instance=name)


def _leak(bench: Bench, n: int, steps: list[int]) -> pd.DataFrame:
    """Give `leak` its worst dimension at each horizon, as `lattice` has its own levels at each."""
    sizes = [2**power for power in range(1, n.bit_length() + 3, 2)]
    job = {"eta": 1, "n": n, "steps": steps[-1], "params": {"d": sizes}, "trials": _LEAK_TRIALS}
    cells = bench.cells("leak", **job, backend="spectral")
    cells = [replace(cell, checkpoints=tuple(steps)) for cell in cells]
    rows = pd.concat(
        (
            pd.DataFrame(
                {"steps": steps, "d": cell.point.d, "y": found[EXCESS].mean(axis=0)}
                | {"y_stderr": standard_error(found[EXCESS])}
            )
            for cell, found in zip(cells, bench.trials(cells, "spectral"), strict=True)
        ),
        ignore_index=True,
    )
    worst = rows.loc[rows.groupby("steps")["y"].idxmax()]
    return worst.assign(instance="leak", n=n, trials=_LEAK_TRIALS)


def _checks(rows: pd.DataFrame) -> list[Check]:
    settled = dict(iter(rows[rows["steps"] >= _SETTLED * rows["n"]].groupby("instance")))
    slopes = {name: slope_in(own, "steps") for name, own in settled.items()}
    of_upper = exactly((rows["y"] / rows["upper_rate"]).max(skipna=False))
    return [
        check_tolerance("lemma19: slope in T", slopes["lemma19"], 0),
        # A logarithm has no slope of its own, so it is only told apart from lattice's growth.
        check_inequality("leak: slope in T", slopes["leak"], "≤", 0.5, quantity="slope"),
        check_tolerance("lattice: slope in T", slopes[NAME], 1),
        check_inequality(
            "lattice: slope in T, against the conjecture's",
            slopes[NAME],
            ">",
            TOLERANCE,
            ("overfits", "levels off"),
            quantity="slope",
        ),
        check_inequality("largest risk over the upper rate", of_upper, "≤", 1),
    ]


def _figure(rows: pd.DataFrame) -> Figure:
    n = int(rows["n"].iloc[0])
    title = "Long training overfits: lattice grows at the upper bound's rate."
    note = (
        f"GD's average iterate, at η = 1 and n = {n}. {INTERVALS} At each horizon leak has the "
        "worst of d = 2, 8, 32, … The upper bound and the conjectured level are drawn with "
        f"constant 1. {STATUS}"
    )
    scaled = rows.assign(**{name: n * rows[name] for name in ("y", "y_stderr", "upper_rate")})
    scaled["x"] = rows["steps"] / n
    with panel_grid(1, 1, title, note, gap=1.5) as (figure, [[axes]]):

        def label(text: str, height: float, color: str) -> None:
            at = {"xy": (1.02, height), "xycoords": ("axes fraction", "data")}
            axes.annotate(text, **at, color=color, va="center")

        for name, own, style in styled(scaled, "instance"):
            joined: dict[str, Any] = {**style, "linestyle": "-", "markersize": 3}
            draw_means(axes, own, "x", **joined)
            # lemma19 ends just under leak, so its label moves down to make room.
            label(name, own["y"].iloc[-1] * (0.75 if name == "lemma19" else 1), style["color"])
        axes.plot(own["x"], own["upper_rate"], "k--")
        label(r"upper bound, $\eta T/n^2$", own["upper_rate"].iloc[-1], "black")
        axes.plot(own["x"], np.ones(len(own)), ":", color="0.3")
        label("conjectured level, $1/n$", 1.1, "0.3")
        log_log(axes, "", r"horizon per sample, $\eta T/n$", r"$n$ · excess risk")
    return figure


def run(bench: Bench) -> Evidence:
    power = _FULL_POWER if bench.full else _POWER
    n = 2**power
    steps = [n * 2**doublings for doublings in range(power + 1)]
    tables = (
        _swept(bench, NAME, n, steps),
        _leak(bench, n, steps),
        _swept(bench, "lemma19", n, steps),
    )
    rows = pd.concat(tables, ignore_index=True)[_COLUMNS]
    upper = Rate.parse(UPPER_BOUNDS["gd"][1], ())
    rows["upper_rate"] = [upper(1.0, each, n, {}) for each in rows["steps"]]
    meaning = (
        "The conjecture would keep n·risk bounded, as it is on lemma19. On leak it creeps up, and "
        "on lattice it grows in proportion to the horizon, as the upper bound does."
    )
    numbers = rows.rename(columns={"y": EXCESS, "y_stderr": "stderr"})
    return Evidence(_checks(rows), _figure(rows), numbers, meaning)
