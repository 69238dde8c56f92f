"""Plot the generalization gap of homogeneous models: its bounds, its plateau, and stability."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from .....analysis.figures.canvas import panel_grid
from .....analysis.figures.panels import STYLES, styles_for
from .....analysis.figures.series import (
    INTERVALS,
    SIZE,
    STEP,
    STEPS,
    draw_means,
    log_log,
    slope_text,
    styled,
)
from .....analysis.fits import slope_of
from .....analysis.wording import in_words

_RADIAL = (
    "radial has H = 3, d = 5 and p = 0.2, under SGD with the effective step 2/(3·lo·(t + 20)), "
    "where lo is the minimum loss."
)
_DASHES = ("-", "--", "-.", ":")


def _with_slope(label: str, x: "pd.Series[float]", y: "pd.Series[float]") -> str:
    return f"{label}: slope {slope_text(slope_of(x, y))}"


def bounds_figure(rows: pd.DataFrame, names: Sequence[str]) -> Figure:
    title = "Claim: bounds on the gap of SGD. They hold, and are vacuous after one epoch."
    note = f"{INTERVALS} The bounds nearly coincide. A † marks an unmet assumption. {_RADIAL}"
    panels = rows.groupby(["model", "axis"], sort=False)
    with panel_grid(2, 2, title, note) as (figure, grid):
        for axes, ((model, axis), own) in zip(grid.flat, panels, strict=True):
            for (name, style), dash in zip(styles_for(names).items(), _DASHES, strict=True):
                label = f"{name} †" if any(own[f"{name} unmet"]) else name
                axes.plot(own[axis], own[name], dash, color=style["color"], label=label)
            draw_means(axes, own, str(axis), label="measured", **STYLES["SGD"])
            top = 5 * own[list(names)].to_numpy().max()
            axes.axhspan(1, top, color="0.9", zorder=0, label="vacuous")
            fixed = "T = 20n" if axis == "n" else f"n = {own['n'].iloc[0]}"
            x = SIZE if axis == "n" else STEPS
            log_log(axes, f"radial, {model}, {fixed}", x, "gap", 0.25, ncols=2)
            axes.set_ylim(top=top)
    return figure


def ratio_figure(curves: pd.DataFrame) -> Figure:
    title = (
        "Claim (Corollary 1): Theorem 1 carries over to a loss whose ratio ρ is positive and "
        "bounded."
    )
    note = (
        "The range of ρ = ℓ′(Φ(w))/ℓ′(Φ(v)) so far, from the gradients of 8 samples in each of 8 "
        "trials, on the 8-32-32-1 network with xor data and the nominal step 1/√(t + 20)."
    )
    with panel_grid(1, 3, title, note) as (figure, [panels]):
        for axes, (loss, rows, style) in zip(panels, styled(curves, "loss"), strict=True):
            axes.fill_between(
                rows["t"], rows["least"], rows["largest"], color=style["color"], alpha=0.2
            )
            axes.plot(rows["t"], rows[["least", "largest"]], color=style["color"])
            axes.set(title=f"{loss} loss", xscale="log", xlabel=STEP, ylabel="ρ", ylim=(-0.1, 2.1))
    return figure


def hitting_figure(curves: pd.DataFrame) -> Figure:
    title = (
        "Claim (Corollary 2; Figure 2, right): where the training loss reaches the minimum loss "
        "lo, the population loss is near lo too, and both then stay level."
    )
    note = f"The training loss is shown minus that of e₁, whose mean is lo. {_RADIAL}"
    with panel_grid(1, 3, title, note) as (figure, [(over_time, time, risk)]):
        sizes = curves["n"].unique()
        shown = curves[curves["n"].isin(sizes[[0, len(sizes) // 2, -1]]) & (curves["u"] == 1)]
        for n, rows, style in styled(shown, "n"):
            over_time.plot(
                rows["epochs"], n * rows["excess_risk"], label=f"n = {n}", markevery=2, **style
            )
            over_time.plot(rows["epochs"], n * rows["training_less_lo"], "--", color=style["color"])
        over_time.axhline(0, color="0.4", linewidth=0.6)
        over_time.set(xscale="log", xlabel="epochs $t/n$", ylabel="n·(loss − lo)", ylim=(-1.5, 6))
        over_time.set_title("u = 1: population; training dashed")
        over_time.legend(loc="upper right")
        for u, hits, style in styled(curves.drop_duplicates(["n", "u"]), "u"):
            for axes, y in ((time, hits["hitting_epochs"] * hits["n"]), (risk, hits["risk_there"])):
                axes.plot(hits["n"], y, " ", label=_with_slope(f"u = {u}", hits["n"], y), **style)
        log_log(time, "Hitting time", SIZE, "steps")
        log_log(risk, "Excess risk there", SIZE, "excess risk")
    return figure


def stability_figure(drift: pd.DataFrame, convex: pd.DataFrame, sphere: pd.DataFrame) -> Figure:
    title = (
        "Claim: runs on samples that differ in one place end near each other, and so generalize."
    )
    note = f"{INTERVALS} The convex loss is √(1 + (w − z)²), with z = ±3. {_RADIAL}"
    metrics = ["distance", "implied_gap", "squared_distance", "conditional_squared_distance"]
    styles = styles_for(metrics)
    with panel_grid(1, 3, title, note) as (figure, [(exact, bounded, radial)]):
        for name, rows, style in styled(drift.assign(name=drift["algorithm"].str.upper()), "name"):
            draw_means(exact, rows, "n", "distance", label=name, **style)
        exact.plot(rows["n"], rows["distance_exact"], color="0.4", label="exact")
        log_log(exact, "lemma12, η = 1/2, T = 256", SIZE, "distance")
        for metric in metrics[:2]:
            draw_means(bounded, convex, "steps", metric, label=in_words(metric), **styles[metric])
        bounded.plot(convex["steps"], convex["bound"], "k--", label="Hardt, Recht and Singer")
        log_log(bounded, "Convex, η = 1/16, n = 32", STEPS, "mean over pairs")
        for metric, label in zip(metrics, [*metrics[:2], "square", "square, t₀ = n"], strict=True):
            label = _with_slope(in_words(label), sphere["n"], sphere[metric].abs())
            draw_means(radial, sphere, "n", metric, label=label, **styles[metric])
        log_log(radial, "radial, u = 1, T = 20n", SIZE, "mean over pairs", 0.33)
    return figure
