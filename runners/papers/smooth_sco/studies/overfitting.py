"""Simulate the U-shaped and the level risk curves, and find the best horizon at each n."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .....analysis.fits import Noise, fit_slope
from .....analysis.means import Estimate
from .....analysis.reports.scoreboard import Check, Evidence
from .....analysis.verdicts import compare_slope
from ....verify.bench import Bench
from ..figures.horizons import NOT_REALIZABLE, REALIZABLE, overfitting_figure

_LEVEL_SUM = "theorem8"
_LONGEST_RUN = 2**24
_RISEN, _LEVEL = 2.0, 1.5  # ratios of risks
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
_BEST_COLUMNS = [
    "setting",
    "algorithm",
    "n",
    "horizon",
    "excess_risk",
    "excess_risk_stderr",
    "trials",
]


def _doublings(last: float) -> list[int]:
    return [2**power for power in range(1, int(np.log2(last)) + 1)]


def _not_realizable(bench: Bench, n: int) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """Scan the horizons for the figure, and search for the best one.

    SGD's own noise is of order η, so η = 1/√n keeps it from hiding the other terms.
    """
    job, longest = {"n": n, "eta": n**-0.5, "algorithm": "gd,sgd"}, min(n, _LONGEST_RUN * n**-0.5)
    scan = bench.table(bench.plan("theorem5", **job, horizon=_doublings(longest), trials=256))
    search = bench.plan("theorem5", **job, best={"horizon": (2, longest / 4)}, trials=4000)
    errors = {"stderr": "excess_risk_stderr", "best_horizon_stderr": "horizon_stderr"}
    best = bench.table(search).assign(setting=NOT_REALIZABLE).rename(columns=errors)
    rows = best[[*_BEST_COLUMNS, "horizon_stderr"]].iterrows()
    return scan.assign(setting=NOT_REALIZABLE), [dict(row) for _, row in rows]


def _realizable(bench: Bench, n: int, longest: int) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """Scan the same horizons at every n, since along ηT ∝ n a risk of 1/(ηT) would pass for 1/n."""
    scan = bench.table(bench.plan(_LEVEL_SUM, n=n, horizon=_doublings(longest)[::-2], trials=48))
    least = scan.loc[scan.groupby("algorithm")["excess_risk"].idxmin()]
    least = least.assign(setting=REALIZABLE, excess_risk_stderr=least["stderr"])
    return scan.assign(setting=REALIZABLE), [
        dict(row) for _, row in least[_BEST_COLUMNS].iterrows()
    ]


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
            verdict, _, advice = compare_slope(slope, predicted)
            yield Check(
                name=f"{setting}: slope of {name} in n",
                algorithm=str(algorithm).upper(),
                quantity="slope",
                predicted=predicted,
                measured=slope,
                verdict=verdict,
                expected="agrees",
                note=advice,
                metric=column,
                setting=setting,
            )


def _ratio(above: "pd.Series[float]", below: "pd.Series[float]") -> Estimate:
    risks, stderrs, trials = (
        np.array([above[name], below[name]]) for name in ("excess_risk", "stderr", "trials")
    )
    log_ratio = Noise(stderrs / risks, trials).estimate(np.array([1.0, -1.0]), np.log(risks))
    return Estimate(*np.exp(log_ratio))


def _ends(curves: pd.DataFrame) -> Iterator[Check]:
    """Check how each curve ends. A level one is neither above its minimum nor still falling."""
    for (setting, algorithm), rows in curves.groupby(["setting", "algorithm"]):
        by_n = [of_n for _, of_n in rows.groupby("n")]
        rises = [_ratio(c.iloc[-1], c.iloc[int(np.argmin(c["excess_risk"]))]) for c in by_n]
        falls = [_ratio(curve.iloc[-2], curve.iloc[-1]) for curve in by_n]
        found = {
            "overfits": all(rise.low > _RISEN for rise in rises),
            "still falls": any(fall.low > _LEVEL for fall in falls),
            "levels off": all(change.high < _LEVEL for change in (*rises, *falls)),
        }
        level = setting == REALIZABLE
        yield Check(
            name=f"{setting}: {'rise or fall' if level else 'rise'} at the end, for the worst n",
            algorithm=str(algorithm).upper(),
            quantity="ratio",
            predicted=_LEVEL if level else _RISEN,
            relation="≤" if level else "≥",
            measured=max(*rises, *falls) if level else min(rises),
            verdict=next((word for word, holds in found.items() if holds), "inconclusive"),
            expected="levels off" if level else "overfits",
            setting=str(setting),
        )


def run(bench: Bench) -> Evidence:
    sizes = [2**power for power in range(8, 19 if bench.full else 15, 2)]
    found = [_not_realizable(bench, n) for n in sizes]
    found += [_realizable(bench, n, 32 * sizes[-1]) for n in sizes]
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
        [*_slopes(best), *_ends(curves)], overfitting_figure(curves, best), numbers, meaning
    )
