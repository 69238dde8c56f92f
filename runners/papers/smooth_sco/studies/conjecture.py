"""Test the conjectured O(1/n) excess risk at every horizon, on `leak`."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .....analysis.fits import Noise
from .....analysis.means import standard_error
from .....analysis.metrics import measuring
from .....analysis.reports.scoreboard import Check, Evidence
from .....analysis.wording import EXCESS
from .....constructions import leak
from ....experiments.trajectory import checkpoints
from ....verify.bench import Bench
from ....verify.checks import (
    check_exact,
    check_inequality,
    check_tolerance,
    exactly,
    mean_of,
    mean_of_points,
    slope_in,
)
from ..figures.conjecture import conjecture_figure

# The average iterate is still some 3% short of its limit at these horizons.
_NEAR = 0.2
_METHODS = {
    "GD, spectral": ({"backend": "spectral"}, range(4, 25, 4), range(4, 29, 2)),
    "GD, iterated": ({"algorithm": "gd"}, range(4, 10), range(4, 13)),
    "SGD, iterated": ({"algorithm": "sgd"}, range(4, 8), range(4, 10)),
}
_POLYNOMIAL_N, _HORIZONS_N = 256, 16
# The limit of the risk at d = 2^n, as n grows.
_LEVEL = leak.limit(leak.PROBLEM.point(1, 1, 30, d=2**30))


def _measured(bench: Bench, method: str, **job: Any) -> pd.DataFrame:
    plan = bench.plan("leak", eta=1, **_METHODS[method][0], **job)
    points = [cell.point for cell in plan.cells]
    known = {"d": [p.d for p in points], "limit": list(map(leak.limit, points)), "method": method}
    return measuring(bench.table(plan), EXCESS).assign(**known)


def _exponential(bench: Bench) -> tuple[pd.DataFrame, list[Check]]:
    tables, checks = [], []
    for method, (_, usual, wide) in _METHODS.items():
        sizes = wide if bench.full else usual
        rows = _measured(bench, method, n=sizes, steps="256*2^n", params={"d": "2^n"}, trials=600)
        tables.append(rows)
        slope = slope_in(rows, "n")
        mean = mean_of_points(*(rows[name].to_numpy() for name in ("y", "y_stderr", "trials")))
        shared = {"algorithm": method, "quantity": "slope"}
        checks += [
            check_inequality(
                "d = 2^n: risk in n", slope, "≤", -1, ("holds", "fails"), "fails", **shared
            ),
            check_tolerance(
                "d = 2^n: risk", mean, _LEVEL, _NEAR * _LEVEL, algorithm=method, quantity="value"
            ),
        ]
    job = {"n": [4, 12, 24], "steps": 10**12, "params": {"d": "2^n"}, "iterate": "last"}
    ends = _measured(bench, "GD, spectral", **job, trials=1000)
    title = "last iterate at T = 10^12, against the limit"
    checks.append(check_exact(title, ends["y"], ends["y_stderr"], ends["limit"], ends["trials"]))
    return pd.concat(tables), checks


def _polynomial(bench: Bench) -> tuple[pd.DataFrame, list[Check]]:
    def at(method: str, d: int, trials: int) -> pd.DataFrame:
        p = leak.PROBLEM.point(1, 1, _POLYNOMIAL_N, d=d)
        steps = round(64 * d / leak.inclusion_probability(p))
        return _measured(bench, method, n=p.n, steps=steps, params={"d": d}, trials=trials)

    powers = range(2, 27 if bench.full else 19, 4)
    rows = pd.concat(at("GD, spectral", 2**power, 1500) for power in powers)
    iterated = [at(method, d, 600) for method in list(_METHODS)[1:] for d in (4, 16)]
    y, stderr = (_POLYNOMIAL_N * rows[name].to_numpy() for name in ("y", "y_stderr"))
    design = np.vander(np.log(rows["d"]), 2)
    weights = np.linalg.pinv(design)
    slope = Noise(stderr, rows["trials"].to_numpy()).estimate(weights[0], y)
    line = pd.Series(design @ weights @ y)
    # E[K/(K + 1)²]/4 for a Poisson K, which is twice the level at d = 2^n.
    predicted = 2 * _LEVEL
    checks = [
        check_tolerance(
            "n = 256: n·risk per unit of ln d",
            slope,
            predicted,
            _NEAR * predicted,
            quantity="value",
        ),
        check_exact(
            "n = 256: n·risk, against a straight line",
            pd.Series(y),
            pd.Series(np.hypot(stderr, 0.002)),
            line,
            rows["trials"],
        ),
    ]
    return pd.concat([rows, *iterated]), checks


def _over_horizons(bench: Bench) -> tuple[pd.DataFrame, list[Check]]:
    job = {"eta": 1, "n": _HORIZONS_N, "steps": 2**28, "params": {"d": "2^4:2^16:4"}, "trials": 600}
    steps, tables = checkpoints(2**28, 29), []
    cells = [replace(c, checkpoints=steps) for c in bench.cells("leak", **job, backend="spectral")]
    for cell, found in zip(cells, bench.trials(cells, "spectral"), strict=True):
        risks, training = found[EXCESS], found["training_risk"].mean(axis=0)
        columns = {"y": risks.mean(axis=0), "y_stderr": standard_error(risks), "trials": len(risks)}
        where = {"n": _HORIZONS_N, "d": cell.point.d, "steps": steps, "method": "GD, spectral"}
        tables.append(pd.DataFrame({**where, **columns, "training_risk": training}))
    rows = pd.concat(tables)
    rows["upper_rate"] = 1 / rows["steps"] + 1 / _HORIZONS_N + rows["steps"] / _HORIZONS_N**2
    # Lemma 19's instance keeps this much at every horizon, in its unobserved coordinates.
    rows["lower_bound"] = floor = (1 - 1 / (2 * _HORIZONS_N)) ** _HORIZONS_N / (4 * _HORIZONS_N)
    last = rows[rows["steps"] == steps[-1]]
    of_upper = exactly((rows["y"] / rows["upper_rate"]).max(skipna=False))
    training_share = exactly((last["training_risk"] / last["y"]).max(skipna=False))
    # These two are of the last cell, which has the largest d.
    end, rise = mean_of(risks[:, -1]), mean_of(risks[:, -1] / risks.mean(axis=0).min())
    checks = [
        check_inequality("largest risk over the upper rate", of_upper, "≤", 1),
        check_inequality(
            "d = 2^16: last risk, against Lemma 19's", end, ">", floor, ("above", "below")
        ),
        check_inequality(
            "d = 2^16: last risk over the least", rise, ">", 2, ("overfits", "levels off")
        ),
        check_inequality(
            "largest last training risk over risk", training_share, "≤", 1e-6, ("vanishes", "stays")
        ),
    ]
    return rows, checks


def run(bench: Bench) -> Evidence:
    found = {"d = 2^n": _exponential, "polynomial d": _polynomial, "horizon": _over_horizons}
    tables, checks = zip(*(measure(bench) for measure in found.values()), strict=True)
    numbers = pd.concat(dict(zip(found, tables, strict=True)), names=["panel"]).reset_index(level=0)
    kept = ["panel", "method", "n", "d", "steps", "y", "y_stderr", "limit", "training_risk"]
    meaning = (
        "At d = 2^n the risk stays near 0.018 as n grows, under both GD and SGD, so the conjecture "
        "as reconstructed fails on this instance. At a polynomial d it exceeds 1/n only by ln d. "
        "The instance is scolab's own, and has not been peer-reviewed. The claims about "
        "lattice test one that exceeds 1/n by a power, at polynomial horizons."
    )
    named = numbers[kept].rename(columns={"y": EXCESS, "y_stderr": "stderr"})
    return Evidence(list(chain(*checks)), conjecture_figure(*tables), named, meaning)
