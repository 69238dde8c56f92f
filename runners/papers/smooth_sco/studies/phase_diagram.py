"""Measure GD's risk over (n, ηT), and test that the closed forms predict its largest term."""

import json

import numpy as np
import pandas as pd

from .....analysis.means import Estimate
from .....analysis.reports.scoreboard import Check, Evidence
from .....analysis.verdicts import INCONCLUSIVE
from ....engine.rows import exact_risks
from ....verify.bench import Bench
from ..figures.horizons import NOT_REALIZABLE, REALIZABLE, phase_figure

_CLEAR_LEAD = 2.0  # noise cannot swap two terms whose ratio exceeds this


def _cells(bench: Bench, construction: str) -> pd.DataFrame:
    sizes, horizons = (16, 19) if bench.full else (12, 15)
    grid = {"n": 2 ** np.arange(4, sizes + 1), "horizon": 2 ** np.arange(1, horizons + 1)}
    plan = bench.plan(construction, **grid, algorithm="gd", trials=400)
    table = bench.table(plan)
    measured = pd.DataFrame([json.loads(parts) for parts in table["parts"]])
    exact = pd.DataFrame([exact_risks(cell) for cell in plan.cells], columns=measured.columns)
    *_, second, first = np.sort(exact, axis=1).T
    return table[["n", "horizon", "excess_risk", "stderr", "exact"]].assign(
        dominant=measured.idxmax(axis=1),
        exact_dominant=exact.idxmax(axis=1).where(first > _CLEAR_LEAD * second, ""),
    )


def _check(setting: object, cells: pd.DataFrame) -> Check:
    clear = cells[cells["exact_dominant"] != ""]
    correct = int((clear["dominant"] == clear["exact_dominant"]).sum())
    verdict = "matches" if correct == len(clear) else "differs"
    return Check(
        name=f"{setting}: cells with the right largest term",
        algorithm="GD",
        quantity="count",
        predicted=len(clear),
        measured=Estimate(correct, correct, correct),
        verdict=verdict if len(clear) else INCONCLUSIVE,
        expected="matches",
        note="of those in which the closed forms give one term twice any other",
    )


def run(bench: Bench) -> Evidence:
    sums = {NOT_REALIZABLE: "theorem5", REALIZABLE: "theorem8"}
    cells = pd.concat(
        (_cells(bench, name).assign(setting=setting) for setting, name in sums.items()),
        ignore_index=True,
    )
    meaning = (
        "Without realizability, overfitting takes over near ηT = √n, long before the regime "
        "boundary. With it, the unobserved coordinates take over near ηT = n"
    )
    meaning += "." if "lemma14" in set(cells["dominant"]) else ", and lemma14 never dominates."
    return Evidence(
        [_check(*each) for each in cells.groupby("setting")], phase_figure(cells), cells, meaning
    )
