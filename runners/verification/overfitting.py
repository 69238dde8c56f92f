"""The U-shaped curve beside the level one, and the best horizon at each n, found by simulation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...analysis.fits import NORMAL_95, Estimate, fit_slope, lowest_point
from ...analysis.scoreboard import Check, Evidence
from ...analysis.studies.horizons import NOT_REALIZABLE, REALIZABLE, overfitting_figure
from ...analysis.verdicts import judge
from .bench import Bench

_LONGEST_RUN = 2**24
_RISEN, _LEVEL = 2.0, 1.25  # times the least risk, at the longest horizon
_COLUMNS = [
    "setting",
    "algorithm",
    "n",
    "eta",
    "horizon",
    "trials",
    "excess_risk",
    "stderr",
    "exact",
]


def _doublings(last: float) -> list[int]:
    return [2**power for power in range(1, int(np.log2(last)) + 1)]


def _around_the_least(rows: pd.DataFrame) -> pd.DataFrame:
    least = int(np.clip(np.argmin(rows["excess_risk"]), 2, len(rows) - 3))
    return rows.iloc[least - 2 : least + 3]


def _vertex(rows: pd.DataFrame) -> dict[str, float]:
    horizon, risk = lowest_point(rows["horizon"], rows["excess_risk"], rows["stderr"])
    names = "horizon", "horizon_stderr", "excess_risk", "excess_risk_stderr"
    return dict(zip(names, (*horizon, *risk), strict=True)) | {"trials": rows["trials"].min()}


def _not_realizable(bench: Bench, n: int) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """A wide scan finds the valley, and a closer one its lowest point. SGD's own noise is of order
    η, so η = 1/√n keeps it from hiding the rest."""
    job = {"n": n, "eta": n**-0.5}
    horizons = _doublings(min(n, _LONGEST_RUN * n**-0.5))
    scan = bench.table(
        bench.plan("theorem5", **job, horizon=horizons, algorithm="gd,sgd", trials=256)
    )
    best: list[dict[str, object]] = []
    for algorithm, rows in scan.groupby("algorithm"):
        near = _vertex(_around_the_least(rows))["horizon"] * 2 ** np.linspace(-1.5, 1.5, 7)
        close = bench.table(
            bench.plan("theorem5", **job, horizon=near, algorithm=algorithm, trials=4000)
        )
        best.append({"setting": NOT_REALIZABLE, "algorithm": algorithm, "n": n, **_vertex(close)})
    return scan.assign(setting=NOT_REALIZABLE), best


def _realizable(bench: Bench, n: int) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    scan = bench.table(bench.plan("theorem8", n=n, horizon=_doublings(64 * n)[::-2], trials=48))
    least = scan.loc[scan.groupby("algorithm")["excess_risk"].idxmin()]
    least = least.assign(setting=REALIZABLE, excess_risk_stderr=least["stderr"])
    columns = [
        "setting",
        "algorithm",
        "n",
        "horizon",
        "excess_risk",
        "excess_risk_stderr",
        "trials",
    ]
    return scan.assign(setting=REALIZABLE), [dict(row) for _, row in least[columns].iterrows()]


def _slopes(best: pd.DataFrame) -> Iterator[Check]:
    for setting, column, name, predicted in (
        (NOT_REALIZABLE, "horizon", "the best horizon", 0.5),
        (NOT_REALIZABLE, "excess_risk", "the best risk", -0.5),
        (REALIZABLE, "excess_risk", "the best risk", -1.0),
    ):
        for algorithm, rows in best[best["setting"] == setting].groupby("algorithm"):
            slope = fit_slope(
                rows["n"], rows[column], rows[f"{column}_stderr"], rows["trials"]
            ).slope
            verdict, advice = judge(slope, predicted, "lower", None)
            yield Check(
                name=f"{setting}: slope of {name} in n",
                algorithm=str(algorithm).upper(),
                quantity="slope",
                predicted=predicted,
                measured=slope,
                verdict=verdict,
                expected="agrees",
                note=advice,
            )


def _rise(rows: pd.DataFrame) -> Estimate:
    last, least = rows.iloc[-1], rows.iloc[int(np.argmin(rows["excess_risk"]))]
    noise = np.hypot(*(row["stderr"] / row["excess_risk"] for row in (last, least)))
    return Estimate(
        *(
            last["excess_risk"]
            / least["excess_risk"]
            * np.exp(NORMAL_95 * noise * np.array([0, -1, 1]))
        )
    )


def _rises(curves: pd.DataFrame) -> Iterator[Check]:
    for (setting, algorithm), rows in curves.groupby(["setting", "algorithm"]):
        rises = [_rise(of_n) for _, of_n in rows.groupby("n")]
        overfits, level = all(r.low > _RISEN for r in rises), all(r.high < _LEVEL for r in rises)
        yield Check(
            name=f"{setting}: last risk over least, at the closest n",
            algorithm=str(algorithm).upper(),
            quantity="ratio",
            predicted=_LEVEL if setting == REALIZABLE else _RISEN,
            relation="≤" if setting == REALIZABLE else "≥",
            measured=max(rises) if setting == REALIZABLE else min(rises),
            verdict="overfits" if overfits else "levels off" if level else "inconclusive",
            expected="levels off" if setting == REALIZABLE else "overfits",
        )


def run(bench: Bench) -> Evidence:
    sizes = [2**power for power in range(8, 19 if bench.full else 15, 2)]
    found = [scan(bench, n) for scan in (_not_realizable, _realizable) for n in sizes]
    curves = pd.concat(scan for scan, _ in found)[_COLUMNS]
    best = pd.DataFrame(row for _, rows in found for row in rows)
    largest = best[(best["n"] == sizes[-1]) & (best["algorithm"] == "gd")].set_index("setting")
    horizon, risk = largest.loc[[NOT_REALIZABLE], ["horizon", "excess_risk"]].to_numpy()[0]
    level = largest.loc[[REALIZABLE], "excess_risk"].iloc[0]
    meaning = (
        f"At n = {sizes[-1]}, GD does best at ηT = {horizon / sizes[-1] ** 0.5:.2f}√n, with a "
        f"risk of {risk * sizes[-1] ** 0.5:.3f}/√n, and then gets worse. On the realizable sum it "
        f"levels off at {level * sizes[-1]:.3f}/n."
    )
    best_rows = best.rename(columns={"excess_risk_stderr": "stderr"}).assign(row="best")
    numbers = pd.concat([best_rows, curves.assign(row="scan")])[
        ["row", *_COLUMNS, "horizon_stderr"]
    ]
    return Evidence(
        [*_slopes(best), *_rises(curves)], overfitting_figure(curves, best), numbers, meaning
    )
