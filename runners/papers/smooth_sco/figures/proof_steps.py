"""Plot the measured steps of the proofs beside their exact values."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .....analysis.figures.canvas import sheet
from .....analysis.figures.panels import styles_for
from .....analysis.fits import NORMAL_95
from ..statements import CAVEAT

_STYLES = styles_for(["GD", "SGD", "one", "two"])
_BESIDE = f"Markers are measured, with 95% intervals, and lines are exact. {CAVEAT}"
_SIZE = "sample size $n$"


def _draw_shares(axes: Axes, rows: pd.DataFrame, x: str, style: str, label: str) -> None:
    margins = rows["measured"] - rows["low"], rows["high"] - rows["measured"]
    axes.plot(rows[x], rows["exact"], color=_STYLES[style]["color"], linewidth=0.9)
    axes.errorbar(
        rows[x],
        rows["measured"],
        np.maximum(margins, 0),
        linestyle="none",
        label=label,
        **_STYLES[style],
    )
    axes.set(ylabel="probability", ylim=(-0.03, 1.03))


def anti_concentration_figure(
    shares: pd.DataFrame, histograms: pd.DataFrame, constant: float
) -> Figure:
    title = (
        "Claim: in lemma12 the sample's mean strays with constant probability, and so a single "
        "run overfits."
    )
    with sheet(
        2, 2, title, f"η = 1/2 and ηT = 4n. The histograms omit risks under their range. {_BESIDE}"
    ) as (
        figure,
        [(event, large), bottom],
    ):
        _draw_shares(event, shares[shares["algorithm"] == ""], "n", "one", "")
        event.set(title=r"The event: sample mean $\leq -1/(2\sqrt{n})$", ylim=(0, 0.5))
        for axes, name in zip(bottom, ("GD", "SGD"), strict=True):
            _draw_shares(large, shares[shares["algorithm"] == name], "n", name, name)
            bins = histograms[histograms["algorithm"] == name]
            edges = [*bins["left"], bins["right"].iloc[-1]]
            axes.stairs(
                bins["measured"],
                edges,
                fill=True,
                color=_STYLES[name]["color"],
                alpha=0.45,
                label="measured",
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
            axes.set_xlabel(_SIZE)
    return figure


def witness_figure(shares: pd.DataFrame) -> Figure:
    title = "Lemma 17: the chance that some copy is a witness, by a search of the copies."
    with sheet(1, 2, title, _BESIDE) as (figure, [(by_copies, by_n)]):
        (name, first), *others = shares.groupby("series", sort=False)
        _draw_shares(by_copies, first, "copies", "GD", "")
        by_copies.set(xscale="log", xlabel="copies $k$", title=f"n = {first['n'].iloc[0]}")
        for (name, rows), style in zip(others, ("GD", "SGD"), strict=True):
            _draw_shares(by_n, rows, "n", style, str(name).partition(", ")[2])
        by_n.axhline(1 - 1 / np.e, color="black", linestyle=":", label="1 − 1/e")
        by_n.set_xlabel(_SIZE)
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
        f"{_BESIDE}"
    )
    with sheet(2, 2, title, note) as (figure, grid):
        for panels, (horizon, of_horizon) in zip(
            grid.T, paths.groupby("horizon", sort=False), strict=True
        ):
            for axes, (coordinate, both) in zip(
                panels, of_horizon.groupby("coordinate"), strict=True
            ):
                for name, rows in both.groupby("algorithm"):
                    margin = NORMAL_95 * rows["stderr"]
                    axes.errorbar(
                        rows["step"],
                        rows["measured"],
                        margin,
                        linestyle="none",
                        label=name,
                        **_STYLES[str(name)],
                    )
                axes.plot(rows["step"], rows["exact"], color="0.3", label="exact")
                axes.set(
                    xscale="log",
                    xlabel="step $t$",
                    ylabel=f"${coordinate}_{{t+1}}$",
                    title=f"ηT = {horizon}",
                )
        grid[0, 0].legend()
    return figure


def distances_figure(distances: pd.DataFrame) -> Figure:
    """Plot the distances to the minimiser, from a row for each construction, run and step."""
    title = (
        "Claim: in one dimension a realizable problem's iterate never moves away from the "
        "minimiser."
    )
    note = (
        "Each line is one run of SGD, at η = 1/2. lemma12 is not realizable, and is shown for "
        "contrast."
    )
    with sheet(1, 3, title, f"{note} The instances rare and hinge are scolab's own.") as (
        figure,
        [panels],
    ):
        for axes, (name, rows) in zip(
            panels, distances.groupby("construction", sort=False), strict=True
        ):
            axes.plot(
                rows.pivot(index="t", columns="run", values="distance"),
                color=_STYLES["SGD"]["color"],
                alpha=0.5,
            )
            axes.set(title=name, xscale="log", xlabel="step $t$", ylabel="$|w_t - w^*|$")
    return figure


def weak_growth_figure(points: pd.DataFrame) -> Figure:
    title = "Lemma 4 claims that no point lies above the diagonal."
    note = f"The points are along real runs and at random. {CAVEAT}"
    styles = styles_for(list(points["construction"].unique()))
    with sheet(1, 1, title, note, gap=1.0) as (figure, [[axes]]):
        shown = points[(points["allowed"] > 1e-12) & (points["square"] > 1e-12)]
        for name, rows in shown.groupby("construction", sort=False):
            axes.plot(
                rows["allowed"], rows["square"], linestyle="none", label=name, **styles[str(name)]
            )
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
