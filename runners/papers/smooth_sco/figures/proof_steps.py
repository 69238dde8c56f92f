"""Plot the measured steps of the proofs beside their exact values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .....analysis.figures.canvas import panel_grid
from .....analysis.figures.panels import STYLES, styles_for
from .....analysis.figures.series import SIZE, STEP, draw_means, styled
from .....constructions.core.definition import Vector
from ..statements import CAVEAT

_NOTE = (
    "Markers are measured, and lines are exact. Bars are 95% intervals, by Wilson's method for a "
    f"probability and by Student's t for a mean. {CAVEAT}"
)


def _draw_frequencies(
    axes: Axes, rows: pd.DataFrame, x: str, style: dict[str, Any], label: str = ""
) -> None:
    margins = np.maximum([rows["measured"] - rows["low"], rows["high"] - rows["measured"]], 0)
    axes.plot(rows[x], rows["exact"], color=style["color"], linewidth=0.9)
    axes.errorbar(rows[x], rows["measured"], margins, linestyle="none", label=label, **style)
    axes.set(ylabel="probability", ylim=(-0.03, 1.03))


def anti_concentration_figure(
    shares: pd.DataFrame, histograms: pd.DataFrame, constant: float
) -> Figure:
    title = (
        "Claim: in lemma12 the sample's mean strays with constant probability, and so a single "
        "run overfits."
    )
    note = f"η = 1/2 and ηT = 4n. The histograms omit risks under their range. {_NOTE}"
    styles = styles_for(["GD", "SGD", "event"])
    with panel_grid(2, 2, title, note) as (figure, [(event, large), bottom]):
        _draw_frequencies(event, shares[shares["algorithm"] == ""], "n", styles["event"])
        event.set(title=r"The event: sample mean $\leq -1/(2\sqrt{n})$", ylim=(0, 0.5))
        for axes, name in zip(bottom, ("GD", "SGD"), strict=True):
            _draw_frequencies(large, shares[shares["algorithm"] == name], "n", styles[name], name)
            bins = histograms[histograms["algorithm"] == name]
            edges = [*bins["left"], bins["right"].iloc[-1]]
            colour = styles[name]["color"]
            axes.stairs(
                bins["measured"], edges, fill=True, color=colour, alpha=0.45, label="measured"
            )
            axes.stairs(bins["exact"], edges, color="black", label="exact")
            axes.axvline(constant, color="black", linestyle=":", label=f"1/{1 / constant:g}")
            axes.set(
                xscale="log", xlabel=r"one run's risk over $\eta T/n$", ylabel="share of the runs"
            )
            axes.set_title(f"{name} at n = {bins['n'].iloc[0]}")
            axes.legend(loc="upper left")
        large.set_title(rf"One run's risk is at least $\eta T/({1 / constant:g}n)$")
        large.legend()
        for axes in (event, large):
            axes.set_xscale("log", base=2)
            axes.set_xlabel(SIZE)
    return figure


def witness_figure(shares: pd.DataFrame, labels: list[str]) -> Figure:
    """Draw the first series against the copies, and the others against n with these labels."""
    title = "Lemma 17: the chance that some copy is a witness, by a search of the copies."
    with panel_grid(1, 2, title, _NOTE) as (figure, [(by_copies, by_n)]):
        (_, first), *others = shares.groupby("series", sort=False)
        _draw_frequencies(by_copies, first, "copies", STYLES["GD"])
        by_copies.set(xscale="log", xlabel="copies $k$", title=f"n = {first['n'].iloc[0]}")
        for (_, rows), label, style in zip(others, labels, STYLES.values(), strict=True):
            _draw_frequencies(by_n, rows, "n", style, label)
        by_n.axhline(1 - 1 / np.e, color="black", linestyle=":", label="1 − 1/e")
        by_n.set_xlabel(SIZE)
        by_n.locator_params(axis="x", integer=True)
        by_n.legend()
    return figure


def paths_figure(paths: pd.DataFrame) -> Figure:
    title = (
        "Claim: on lemma14's witness x keeps a constant share of its start, and drags y toward "
        "√α·x."
    )
    note = (
        f"SGD's y is the mean over coordinates and trials. η = 1/2 and n = {paths['n'].iloc[0]}. "
        f"{_NOTE}"
    )
    panels = paths.groupby(["horizon", "coordinate"], sort=False)
    with panel_grid(2, 2, title, note) as (figure, grid):
        for axes, ((horizon, coordinate), both) in zip(grid.T.flat, panels, strict=True):
            for name, rows, style in styled(both, "algorithm"):
                draw_means(axes, rows, "step", "measured", "stderr", label=name, **style)
            axes.plot(rows["step"], rows["exact"], color="0.3", label="exact")
            axes.set(xscale="log", xlabel=STEP, ylabel=f"${coordinate}_{{t+1}}$")
            axes.set_title(f"ηT = {horizon}")
        grid[0, 0].legend()
    return figure


def distances_figure(distances: Mapping[str, Vector]) -> Figure:
    """Plot each construction's distances to the minimiser, which are indexed by run and step."""
    title = (
        "Claim: in one dimension a realizable problem's iterate never moves away from the "
        "minimiser."
    )
    note = (
        "Each line is one run of SGD, at η = 1/2. lemma12 is not realizable, and is shown for "
        "contrast. The instances rare and hinge are scolab's own."
    )
    with panel_grid(1, 3, title, note) as (figure, [panels]):
        for axes, (name, runs) in zip(panels, distances.items(), strict=True):
            steps = np.arange(1, runs.shape[1] + 1)
            axes.plot(steps, runs.T, color=STYLES["SGD"]["color"], alpha=0.5)
            axes.set(title=name, xscale="log", xlabel=STEP, ylabel="$|w_t - w^*|$")
    return figure


def weak_growth_figure(points: pd.DataFrame) -> Figure:
    title = "Lemma 4 claims that no point lies above the diagonal."
    note = f"The points are along real runs and at random. {CAVEAT}"
    with panel_grid(1, 1, title, note, gap=1.0) as (figure, [[axes]]):
        shown = points[(points["allowed"] > 1e-12) & (points["square"] > 1e-12)]
        for name, rows, style in styled(shown, "construction"):
            axes.plot(rows["allowed"], rows["square"], " ", label=name, **style)
        ends = [shown["allowed"].min(), shown["allowed"].max()]
        axes.plot(ends, ends, "k--")
        axes.set(
            xscale="log",
            yscale="log",
            xlabel=r"$2L\,(f(w, z) - f(w^*, z))$",
            ylabel=r"$\|\nabla f(w, z)\|^2$",
        )
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
