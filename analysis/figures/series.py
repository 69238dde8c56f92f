"""Measured series, drawn alike in every study."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.container import ErrorbarContainer
from matplotlib.ticker import LogLocator, MaxNLocator, StrMethodFormatter

from ..means import margin_of
from ..wording import T_INTERVALS, signed
from .panels import AXIS_LABELS, styles_for

SIZE, STEPS, STEP = AXIS_LABELS["n"], AXIS_LABELS["steps"], "step $t$"
INTERVALS = f"Markers are measured, with {T_INTERVALS}."


def slope_text(slope: float, digits: int = 2) -> str:
    """Format a slope for a legend, with a true minus sign."""
    return signed(slope, digits).replace("-", "−")


def styled(rows: pd.DataFrame, by: str) -> Iterable[tuple[Any, pd.DataFrame, dict[str, Any]]]:
    """Yield each value of the column `by`, with its rows and its plotting style."""
    groups = dict(iter(rows.groupby(by, sort=False)))
    styles = styles_for(list(map(str, groups)))
    return ((name, own, styles[str(name)]) for name, own in groups.items())


def draw_means(
    axes: Axes, rows: pd.DataFrame, x: str, y: str = "y", stderr: str = "", **style: Any
) -> ErrorbarContainer:
    """Draw the column `y` with 95% intervals. By default `stderr` is the column `{y}_stderr`."""
    margin = margin_of(rows[stderr or f"{y}_stderr"], rows["trials"])
    style.setdefault("linestyle", "none")
    return axes.errorbar(rows[x], rows[y], margin, **style)


def add_colour_bar(axes: Axes, colours: ScalarMappable) -> None:
    # As a part of its panel, the bar goes wherever a venue's layout moves that.
    bar = axes.figure.colorbar(colours, cax=axes.inset_axes((1.03, 0, 0.05, 1)))
    low, high = colours.get_clim()
    if isinstance(colours.norm, LogNorm) and high / low < 100:
        bar.locator = LogLocator(subs=(1, 2, 5)) if high / low > 5 else MaxNLocator(4)
        bar.formatter = StrMethodFormatter("{x:g}")
    bar.minorticks_off()


def log_log(axes: Axes, title: str, x: str, y: str, room: float = 0.0, **legend: Any) -> None:
    """Make the axes log-log and label them, leaving the fraction `room` below for the legend."""
    axes.set(xscale="log", yscale="log", title=title, xlabel=x, ylabel=y)
    low, high = axes.get_ylim()
    axes.set_ylim(low / (high / low) ** (room / (1 - room)), high)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if high / low < 50:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**{"loc": "lower left" if room else "best"} | legend)
