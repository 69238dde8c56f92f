"""Plot the risk over horizons and sample sizes: overfitting, and the phase diagram."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from .....analysis.figures.canvas import panel_grid
from .....analysis.figures.panels import STYLES
from .....analysis.figures.series import INTERVALS, SIZE, draw_means, slope_text
from .....analysis.figures.shares import PART_COLOURS
from .....analysis.fits import slope_of
from .....analysis.wording import OWN_PROBLEM
from ..statements import CAVEAT

NOT_REALIZABLE, REALIZABLE = "not realizable", "realizable"
_TITLES = {
    NOT_REALIZABLE: "Not realizable: Theorem 5's sum",
    REALIZABLE: "Realizable: Theorem 8's sum",
}
_HORIZON = r"horizon $\eta T$"
_TERMS = {
    name: (PART_COLOURS[name], name + rate)
    for name, rate in (
        ("lemma20", r", $1/(\eta T)$"),
        ("lemma12", r", $\eta T/n$"),
        ("lemma19", ", $1/n$"),
        ("lemma14", ""),
    )
}


def _marks(algorithm: object, **changes: Any) -> dict[str, Any]:
    style = STYLES[str(algorithm).upper()]
    return style | {"markersize": 0.75 * style["markersize"], "linestyle": "none"} | changes


def _draw_curves(axes: Axes, curves: pd.DataFrame) -> None:
    colours = colormaps["viridis"](np.linspace(0, 0.8, curves["n"].nunique()))
    for n, colour in zip(np.unique(curves["n"]), colours, strict=True):
        for algorithm, rows in curves[curves["n"] == n].groupby("algorithm"):
            line = "-" if algorithm == "gd" else ":"
            axes.plot(rows["horizon"], rows["exact"], line, color=colour, linewidth=0.8)
            marks = _marks(algorithm, color=colour, elinewidth=0.8)
            draw_means(axes, rows, "horizon", "excess_risk", "stderr", **marks)
        axes.plot([], [], color=colour, linewidth=3, label=f"$n = 2^{{{np.log2(n):.0f}}}$")
    for algorithm in ("GD", "SGD"):
        axes.plot([], [], label=algorithm, **_marks(algorithm, color="0.3"))
    axes.set(xscale="log", yscale="log", xlabel=_HORIZON, ylabel="excess risk")
    axes.minorticks_off()


def _draw_best(
    axes: Axes, best: pd.DataFrame, column: str, powers: dict[str, tuple[float, str]]
) -> None:
    for setting, (power, formula) in powers.items():
        of_setting = best[best["setting"] == setting]
        for algorithm, rows in of_setting.groupby("algorithm"):
            slope = slope_text(slope_of(rows["n"], rows[column]), 3)
            marks = _marks(algorithm, elinewidth=0.8)
            if setting == REALIZABLE:
                marks |= {"marker": "s" if algorithm == "gd" else "v"}
            label = f"{setting}, {str(algorithm).upper()}: {slope}"
            draw_means(axes, rows, "n", column, **marks)[0].set_label(label)
        n = np.unique(of_setting["n"]).astype(float)
        heights = (of_setting[column] / of_setting["n"] ** power).min() / 1.4 * n**power
        axes.plot(n, heights, "k--")
        axes.annotate(
            rf"$\propto {formula}$",
            ((n[-2] * n[-1]) ** 0.5, (heights[-2] * heights[-1]) ** 0.5),
            (0, -9),
            textcoords="offset points",
            ha="left" if power > 0 else "right",
        )
    axes.set_xscale("log", base=2)
    axes.set(yscale="log", xlabel=SIZE, xticks=np.unique(best["n"]))
    axes.minorticks_off()


def overfitting_figure(curves: pd.DataFrame, best: pd.DataFrame) -> Figure:
    title = (
        "Claim: long training overfits a problem that is not realizable. On a realizable one the "
        "risk levels off."
    )
    note = (
        f"{INTERVALS} Thin lines are exact expectations. The "
        f"step is 1/√n if not realizable, and otherwise 1/2. {OWN_PROBLEM} {CAVEAT}"
    )
    with panel_grid(2, 2, title, note) as (figure, [top, (horizon, risk)]):
        for axes, setting in zip(top, _TITLES, strict=True):
            _draw_curves(axes, curves[curves["setting"] == setting])
            axes.set_title(_TITLES[setting])
        top[1].legend(loc="upper right", ncols=2, columnspacing=1, handlelength=1)
        _draw_best(horizon, best, "horizon", {NOT_REALIZABLE: (0.5, r"\sqrt{n}")})
        horizon.set(title="The best horizon", ylabel=_HORIZON)
        horizon.set_yscale("log", base=2)
        horizon.legend(title="slopes", title_fontsize="small", alignment="left")
        _draw_best(
            risk,
            best,
            "excess_risk",
            {NOT_REALIZABLE: (-0.5, r"1/\sqrt{n}"), REALIZABLE: (-1.0, "1/n")},
        )
        risk.set(title="The risk at the best horizon", ylabel="excess risk")
        risk.set_ylim(bottom=risk.get_ylim()[0] / 40)
        risk.legend(loc="lower left", borderaxespad=0.1)
    return figure


def _draw_lines(axes: Axes, cells: pd.DataFrame) -> None:
    n = np.unique(cells["n"])
    best = cells.loc[cells.groupby("n")["excess_risk"].idxmin()]
    outline = [withStroke(linewidth=2.2, foreground="white")]
    axes.plot(n, n, "k--", label=r"$\eta T = n$", path_effects=outline)
    axes.plot(best["n"], best["horizon"], "ko-", ms=3, label="best horizon", path_effects=outline)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    axes.set(xlabel=SIZE, ylabel=_HORIZON)


def phase_figure(cells: pd.DataFrame) -> Figure:
    title = "GD's excess risk over sample size and horizon, and the term that dominates it."
    note = (
        "Each square is a simulated mean, at η = 1/2. Where the risk has levelled off, the best "
        f"horizon is any long one. {OWN_PROBLEM} {CAVEAT}"
    )
    terms = list(_TERMS)
    with panel_grid(2, 2, title, note, gap=0.5) as (figure, grid):
        for (risk, term), setting in zip(grid.T, _TITLES, strict=True):
            rows = cells[cells["setting"] == setting]
            rows = rows.assign(code=rows["dominant"].map(terms.index))
            risks, codes = (
                rows.pivot(index="horizon", columns="n", values=v) for v in ("excess_risk", "code")
            )
            x, y = (np.append(each, 2 * each[-1]) / 2**0.5 for each in (risks.columns, risks.index))
            mesh = risk.pcolormesh(x, y, risks, norm=LogNorm(), cmap="cividis")
            figure.colorbar(mesh, cax=risk.inset_axes((1.03, 0, 0.04, 1))).ax.minorticks_off()
            colours = ListedColormap([colour for colour, _ in _TERMS.values()])
            term.pcolormesh(x, y, codes, cmap=colours, vmin=0, vmax=len(terms) - 1)
            for axes in (risk, term):
                _draw_lines(axes, rows)
                axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
            risk.set_title(_TITLES[setting])
            term.set_title("The largest term")
            patches = [
                Patch(color=_TERMS[name][0], label=_TERMS[name][1])
                for name in rows["dominant"].unique()
            ]
            corner = "lower right" if setting == REALIZABLE else "upper left"
            handles = [*patches, *term.get_legend_handles_labels()[0]]
            term.legend(handles=handles, loc=corner, frameon=True, framealpha=0.9)
    return figure
