"""Compare ERM with ridge and with one pass of SGD on `shalev_shwartz`, as n grows."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, SIZE, draw_means, log_log, styled
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS, origins
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, exactly, slope_in

_INSTANCES = (("shalev_shwartz", "restated"),)
_ERM, _RIDGE, _SGD = "ERM", "ridge, λ = 1/√n", "SGD"
_ALGORITHMS: dict[str, dict[str, Any]] = {
    _ERM: {"algorithm": "erm", "trials": 2000},
    _RIDGE: {"algorithm": "erm", "hyper": {"ridge": "1/sqrt(n)"}, "trials": 2000},
    _SGD: {"algorithm": "sgd", "sampling": "one_pass", "iterate": "last", "trials": 32},
}
_LOWEST_SHOWN = 1e-5
_COLUMNS = ["algorithm", "n", "trials", "y", "y_stderr"]


def _measured(bench: Bench, name: str) -> pd.DataFrame:
    sizes = [2, 3, 4, 6, 8, 12, *(2**power for power in range(5, 19 if bench.full else 13))]
    plan = bench.plan("shalev_shwartz", n=sizes, steps="n", eta="1/sqrt(n)", **_ALGORITHMS[name])
    return measuring(bench.table(plan), EXCESS).assign(algorithm=name).sort_values("n")


def _checks(found: dict[str, pd.DataFrame]) -> list[Check]:
    level = slope_in(found[_ERM].query("n >= 8"), "n")
    checks = [check_tolerance("slope in n, from n = 8", level, 0, algorithm=_ERM)]
    for name, label in ((_RIDGE, "ridge"), (_SGD, "one pass")):
        largest = exactly((found[name]["y"] * found[name]["n"] ** 0.5).max(skipna=False))
        checks.append(check_inequality("largest √n·risk", largest, "≤", 1, algorithm=label))
    return checks


def _figure(rows: pd.DataFrame) -> Figure:
    title = "The only empirical minimiser fails, while ridge and one pass of SGD succeed."
    note = (
        f"SGD's last iterate, at η = 1/√n. {INTERVALS} Ridge's risk falls as 1/4^n, and leaves the "
        "scale. From n = 32, SGD is its limit as the dimension 2·2^n grows. "
        f"{origins(_INSTANCES)}"
    )
    with panel_grid(1, 2, title, note) as (figure, [[linear, logarithmic]]):
        for name, own, style in styled(rows, "algorithm"):
            label = "one pass of SGD" if name == _SGD else name
            draw_means(linear, own, "n", **style, linestyle="-", label=label)
            draw_means(logarithmic, own[own["y"] > _LOWEST_SHOWN], "n", **style, linestyle="-")
        linear.set(xscale="log", xlabel=SIZE, ylabel="excess risk", title="on a linear scale")
        linear.minorticks_off()
        linear.legend(loc="center right")
        logarithmic.plot(own["n"], own["n"] ** -0.5, ":", color="0.3", label=r"$1/\sqrt{n}$")
        log_log(logarithmic, "on a logarithmic scale", SIZE, "excess risk", loc="lower right")
    return figure


def run(bench: Bench) -> Evidence:
    found = {name: _measured(bench, name) for name in _ALGORITHMS}
    rows = pd.concat(found.values(), ignore_index=True)[_COLUMNS]
    meaning = (
        "A tiny slope draws ERM to the coordinates that no training sample holds. A ridge "
        "outweighs that slope, and SGD would need about 4^n steps to follow it."
    )
    numbers = rows.rename(columns={"y": EXCESS, "y_stderr": "stderr"})
    return Evidence(_checks(found), _figure(rows), numbers, meaning, _INSTANCES)
