"""Follow GD and one pass of SGD on `amir` as n grows, with the same steps and step size."""

import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, SIZE, draw_means, log_log, slope_text, styled
from ....analysis.fits import TOLERANCE
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS, origins
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, slope_in

# At soft = 0 the average of one pass depends on γ₂, so the average is shown on the variant.
_PANELS = {"last": 0, "average": 1}
_INSTANCES = (("amir at soft = 0", "printed"), ("amir at soft = 1", "variant"))
_ALGORITHMS = {"GD": {"algorithm": "gd"}, "SGD": {"algorithm": "sgd", "sampling": "one_pass"}}
_COLUMNS = ["iterate", "soft", "algorithm", "n", "eta", "trials", "y", "y_stderr"]


def _measured(bench: Bench, iterate: str, algorithm: str) -> pd.DataFrame:
    grid = {"n": "2^8:2^16:9" if bench.full else "2^8:2^14:7", "steps": "n", "eta": "1/sqrt(n)"}
    soft, trials = _PANELS[iterate], 100 if iterate == "last" and algorithm == "SGD" else 32
    job = {"iterate": iterate, "params": {"soft": soft}, "trials": trials}
    table = bench.table(bench.plan("amir", **grid, **job, **_ALGORITHMS[algorithm]))
    return measuring(table, EXCESS).assign(algorithm=algorithm, soft=soft).sort_values("n")


def _check(iterate: str, algorithm: str, rows: pd.DataFrame) -> Check:
    name, slope = f"{iterate} iterate: slope in n", slope_in(rows, "n")
    if algorithm == "GD":
        return check_tolerance(name, slope, 0, algorithm="GD")
    limit = TOLERANCE - 0.5
    return check_inequality(name, slope, "≤", limit, algorithm="one pass", quantity="slope")


def _figure(rows: pd.DataFrame) -> Figure:
    title = "More samples do not help GD, while one pass of SGD generalizes."
    note = f"T = n and η = 1/√n. {INTERVALS} {origins(_INSTANCES)}"
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, (iterate, soft) in zip(panels, _PANELS.items(), strict=True):
            for name, own, style in styled(rows[rows["iterate"] == iterate], "algorithm"):
                slope = slope_text(slope_in(own, "n").value)
                label = f"{'one pass of SGD' if name == 'SGD' else name}, slope {slope}"
                draw_means(axes, own, "n", **style, linestyle="-", label=label)
            axes.plot(own["n"], own["n"] ** -0.5, ":", color="0.3", label=r"$1/\sqrt{n}$")
            log_log(axes, f"{iterate} iterate, soft = {soft}", SIZE, "excess risk", room=0.2)
    return figure


def run(bench: Bench) -> Evidence:
    found = {
        (iterate, algorithm): _measured(bench, iterate, algorithm)
        for iterate in _PANELS
        for algorithm in _ALGORITHMS
    }
    rows = pd.concat(found.values(), ignore_index=True)[_COLUMNS]
    meaning = (
        "Both kick a new coordinate at each step. GD's lands where no training sample pulls it "
        "back. One pass keeps meeting fresh samples, and half of those pull."
    )
    checks = [_check(*key, own) for key, own in found.items()]
    numbers = rows.rename(columns={"y": EXCESS, "y_stderr": "stderr"})
    return Evidence(checks, _figure(rows), numbers, meaning, _INSTANCES)
