"""Plot the risk of `leak` beside the conjectured O(1/n)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .....analysis.figures.canvas import panel_grid
from .....analysis.figures.series import INTERVALS, SIZE, draw_means, log_log, styled


def conjecture_figure(
    exponential: pd.DataFrame, polynomial: pd.DataFrame, horizons: pd.DataFrame
) -> Figure:
    title = (
        "Conjecture: a realizable problem's excess risk is O(1/n) at every horizon. leak's is not."
    )
    note = (
        f"{INTERVALS} The average iterate, at η = 1. The upper bound 1/τ + 1/n + τ/n² is drawn "
        "with constant 1. The lower one is Lemma 19's 0.15/n. It is about the worst instance, "
        "and this one passes it only at a large d, once τ nears d/p. The instance is scolab's "
        "own, and has not been peer-reviewed."
    )
    with panel_grid(1, 3, title, note, gap=0.1) as (figure, [(flat, line, over_time)]):
        for method, rows, style in styled(exponential, "method"):
            draw_means(flat, rows, "n", label=method, **style)
        limits = exponential.drop_duplicates("n").sort_values("n")
        n, level = limits["n"], limits["limit"]
        flat.plot(n, level, color="0.4", label=f"limit, {level.iloc[-1]:.4f}")
        flat.plot(n, level.iloc[0] * n.iloc[0] / n, "k--", label=r"conjecture $\propto 1/n$")
        log_log(flat, "$d = 2^n$, $T = 256d$", SIZE, "excess risk", 0.2)

        size = polynomial["n"].iloc[0]
        scaled = polynomial[["y", "y_stderr", "limit"]] * size
        scaled = scaled.assign(
            log=np.log(polynomial["d"]), method=polynomial["method"], trials=polynomial["trials"]
        )
        for method, rows, style in styled(scaled, "method"):
            draw_means(line, rows, "log", label=method, **style)
        line.plot(*scaled.sort_values("log")[["log", "limit"]].T.values, color="0.4", label="limit")
        line.set(title=f"$n = {size}$, $T = 64d/p$", xlabel=r"$\ln\,d$", ylabel="n · excess risk")
        line.set(xlim=(0, None), ylim=(0, None))
        line.legend(loc="upper left")

        for d, rows, style in styled(horizons, "d"):
            over_time.plot(
                rows["steps"], rows["y"], label=f"$d = 2^{{{np.log2(d):g}}}$", markevery=3, **style
            )
            over_time.plot(rows["steps"], rows["training_risk"], ":", color=style["color"])
        t, size = rows["steps"], rows["n"].iloc[0]
        over_time.plot([], [], ":", color="0.4", label="training risk")
        over_time.plot(t, rows["upper_rate"], "k--", label="upper bound")
        over_time.plot(t, rows["lower_bound"], "k-.", label="lower bound")
        over_time.set_ylim(1e-7, 2)
        log_log(
            over_time,
            f"$n = {size}$, GD, spectral",
            r"horizon $\tau$",
            "risk",
            0.3,
            ncols=2,
            columnspacing=0.6,
        )
        for curve in over_time.lines:  # keep the legend's strip free
            curve.set_ydata(
                np.where(np.asarray(curve.get_ydata()) > 1e-7, curve.get_ydata(), np.nan)
            )
    return figure
