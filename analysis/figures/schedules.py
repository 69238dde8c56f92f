"""Three schedules, each at its best first step: the table, the words and the figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..fits import Noise
from ..means import Estimate, margin_of
from ..wording import T_INTERVALS, paragraph, params_in_words, table
from .canvas import panel_grid
from .panels import styles_for
from .schedule_names import EFFECTIVE, INVERSE, NAMES, ROOT
from .series import STEP, draw_means

_ACCURACIES = {"training_accuracy": "training accuracy", "accuracy": "test accuracy"}
SIMILAR = 0.02  # a difference of accuracies that counts as none


def _at_the_end(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["step"] == runs["steps"]]


def chosen_ends(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the final row of each schedule's run from its best first step."""
    return _at_the_end(runs[runs["chosen"]]).set_index("schedule").reindex(NAMES)


def _margins(rows: pd.DataFrame, column: str) -> "pd.Series[float]":
    return pd.Series(margin_of(rows[f"{column}_stderr"], rows["trials"]))


def difference(
    runs: pd.DataFrame, first: str, second: str, column: str = "training_accuracy"
) -> Estimate:
    """Return the first schedule's final accuracy minus the second's, with Welch's interval."""
    ends = chosen_ends(runs).loc[[first, second]]
    noise = Noise(ends[f"{column}_stderr"].to_numpy(), ends["trials"].to_numpy())
    return noise.estimate(np.array([1.0, -1.0]), ends[column].to_numpy())


def _compared(runs: pd.DataFrame, first: str, second: str) -> str:
    lead, low, high = difference(runs, first, second)
    if not abs(lead) > max(SIMILAR, high - lead):
        known = max(-low, high) <= 2 * SIMILAR
        return f"{first} {'is level with' if known else 'cannot be told from'} {second}"
    return f"{first} {'leads' if lead > 0 else 'trails'} {second} by {abs(lead):.3f}"


def _with_margin(accuracy: Any, margin: float) -> str:
    return f"{accuracy:.3f}" if np.isnan(margin) else f"{accuracy:.3f} ± {margin:.3f}"


def summarise_schedules(runs: pd.DataFrame, method: str) -> str:
    first, ends = runs.iloc[0], chosen_ends(runs)
    rows = [["schedule", "first step", "training accuracy", "test accuracy", "median norm"]]
    for name in NAMES:
        end = ends.loc[name]
        shown = [_with_margin(end[k], _margins(ends, k)[name]) for k in _ACCURACIES]
        norm = f"10^{end['log10_norm_median']:.2f}"
        if end["status"] != "ok":
            norm = "diverged" if np.isnan(end["log10_norm_median"]) else f"{norm}, some diverged"
        rows.append([name, f"{end['eta']:g}", *shown, norm])
    said = (
        f"In training accuracy {_compared(runs, ROOT, INVERSE)}, and "
        f"{_compared(runs, EFFECTIVE, ROOT)}."
    )
    if first["trials"] == 1:
        said += " One trial gives no interval, so that may be noise."
    if not ends["training_accuracy"].any():
        said = "No run learnt anything, as happens when all diverge. Lower --eta."
    edges = ends.index[ends["eta"].isin([runs["eta"].min(), runs["eta"].max()])]
    if len(edges) and runs["eta"].nunique() > 1:
        said += f" The best first step is at an end of the search for {', '.join(edges)}."
    title = f"{first['construction']} at T = {first['steps']}, n = {first['n']}"
    title += params_in_words(first["params"])
    return "\n\n".join([paragraph(title), table(rows), paragraph(said), paragraph(method)])


def draw_over_time(axes: Axes, own: pd.DataFrame, column: str, style: dict[str, Any]) -> None:
    """Draw one schedule's accuracy from its best first step."""
    best = own[own["chosen"]]
    label = f"{best['schedule'].iloc[0]}, from {best['eta'].iloc[0]:.3g}"
    mean, margin = best[column], _margins(best, column)
    axes.plot(best["step"], mean, label=label, markevery=1 + len(best) // 10, **style)
    band = mean - margin, mean + margin
    axes.fill_between(best["step"], *band, color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xscale="log", xlabel=STEP, ylabel=_ACCURACIES[column])
    axes.tick_params(which="minor", labelbottom=False)


def draw_search(axes: Axes, own: pd.DataFrame, style: dict[str, Any]) -> None:
    ends, column = _at_the_end(own), "training_accuracy"
    draw_means(axes, ends, "eta", column, linestyle="-", **style)
    axes.set(
        xscale="log", xlabel="first nominal step", ylabel="last training accuracy", ylim=(0, 1.02)
    )
    axes.tick_params(which="minor", labelbottom=False)


def _draw(runs: pd.DataFrame, title: str, over_time: Axes, search: Axes, norm: Axes) -> None:
    for name, style in styles_for(NAMES).items():
        own = runs[runs["schedule"] == name]
        draw_over_time(over_time, own, "training_accuracy", style)
        draw_search(search, own, style)
        best = own[own["chosen"]]
        norm.plot(best["step"], best["log10_norm_median"], markevery=3, **style)
    over_time.set_ylim(0.3, 1.02)
    over_time.set_title(title, parse_math=False)
    over_time.legend(loc="lower right")
    norm.set(xscale="log", xlabel=STEP, ylabel=r"$\log_{10}\,\|w\|$")
    norm.ticklabel_format(axis="y", useOffset=False)


def schedules_figure(comparisons: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw a row of panels for each comparison, with its key as the title."""
    note = (
        f"Means over trials, with {T_INTERVALS}. "
        "The effective step is η·‖w‖^(H−2), so at H = 3 "
        "its 1/t is the nominal 1/(t‖w‖). An output of 0 counts as an error, and a trial that "
        "diverges has accuracy 0. The norm is that of the median trial."
    )
    title = "SGD under three schedules, each from its best first step."
    with panel_grid(len(comparisons), 3, title, note) as (figure, grid):
        for (name, runs), panels in zip(comparisons.items(), grid, strict=True):
            _draw(runs, name, *panels)
    return figure
