"""Three schedules, each at its best first step: the table, the words and the figure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..fits import NORMAL_95, Estimate
from ..wording import paragraph, params_in_words, table
from .canvas import panel_grid
from .panels import styles_for
from .series import STEP, draw_means

INVERSE, ROOT, EFFECTIVE = NAMES = "nominal 1/t", "nominal 1/√t", "effective 1/t"
_ACCURACIES = ("training_accuracy", "accuracy")
SIMILAR = 0.02  # a difference of accuracies that counts as none


def _at_the_end(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["step"] == runs["steps"]]


def chosen_ends(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the final row of each schedule's run from its best first step."""
    return _at_the_end(runs[runs["chosen"]]).set_index("schedule").reindex(NAMES)


def difference(runs: pd.DataFrame, first: str, second: str) -> Estimate:
    """Return the first schedule's final training accuracy minus the second's."""
    ends = chosen_ends(runs).loc[[first, second]]
    one, other = ends["training_accuracy"]
    return Estimate.normal(one - other, float(np.hypot(*ends["training_accuracy_stderr"])))


def _compared(runs: pd.DataFrame, first: str, second: str) -> str:
    lead, low, high = difference(runs, first, second)
    if not abs(lead) > max(SIMILAR, high - lead):
        known = max(-low, high) <= 2 * SIMILAR
        return f"{first} {'is level with' if known else 'cannot be told from'} {second}"
    return f"{first} {'leads' if lead > 0 else 'trails'} {second} by {abs(lead):.3f}"


def summarise_schedules(runs: pd.DataFrame, method: str) -> str:
    first, ends = runs.iloc[0], chosen_ends(runs)
    rows = [["schedule", "first step", "training accuracy", "test accuracy", "median norm"]]
    for name, end in ends.iterrows():
        shown = [f"{end[k]:.3f} ± {NORMAL_95 * end[k + '_stderr']:.3f}" for k in _ACCURACIES]
        norm = f"10^{end['log10_norm_median']:.2f}"
        if end["status"] != "ok":
            norm += ", some diverged"
        rows.append([str(name), f"{end['eta']:g}", *shown, norm])
    rows = [[entry.removesuffix(" ± nan") for entry in row] for row in rows]
    said = (
        f"In training accuracy {_compared(runs, ROOT, INVERSE)}, and "
        f"{_compared(runs, EFFECTIVE, ROOT)}."
    )
    edges = ends.index[ends["eta"].isin([runs["eta"].min(), runs["eta"].max()])]
    if len(edges) and runs["eta"].nunique() > 1:
        said += f" The best first step is at an end of the search for {', '.join(edges)}."
    title = f"{first['construction']} at T = {first['steps']}, n = {first['n']}"
    title += params_in_words(first["params"])
    return "\n\n".join([paragraph(title), table(rows), paragraph(said), paragraph(method)])


def _draw(runs: pd.DataFrame, title: str, over_time: Axes, search: Axes, norm: Axes) -> None:
    for name, style in styles_for(NAMES).items():
        own = runs[runs["schedule"] == name]
        best = own[own["chosen"]]
        label = f"{name}, from {best['eta'].iloc[0]:g}"
        mean, margin = best["training_accuracy"], NORMAL_95 * best["training_accuracy_stderr"]
        over_time.plot(best["step"], mean, label=label, markevery=3, **style)
        band = mean - margin, mean + margin
        over_time.fill_between(best["step"], *band, color=style["color"], alpha=0.15, linewidth=0)
        draw_means(search, _at_the_end(own), "eta", "training_accuracy", linestyle="-", **style)
        norm.plot(best["step"], best["log10_norm_median"], markevery=3, **style)
    over_time.set(xscale="log", xlabel=STEP, ylabel="training accuracy", ylim=(0.3, 1.02))
    over_time.set_title(title, parse_math=False)
    over_time.legend(loc="lower right")
    search.set(
        xscale="log", xlabel="first nominal step", ylabel="last training accuracy", ylim=(0, 1.02)
    )
    norm.set(xscale="log", xlabel=STEP, ylabel=r"$\log_{10}\,\|w\|$")
    norm.ticklabel_format(axis="y", useOffset=False)


def schedules_figure(comparisons: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw a row of panels for each comparison, with its key as the title."""
    note = (
        "Means over trials, with 95% intervals. The effective step is η·‖w‖^(H−2), so at H = 3 "
        "its 1/t is the nominal 1/(t‖w‖). An output of 0 counts as an error, and a trial that "
        "diverges has accuracy 0. The norm is that of the median trial."
    )
    title = "SGD under three schedules, each from its best first step."
    with panel_grid(len(comparisons), 3, title, note) as (figure, grid):
        for (name, runs), panels in zip(comparisons.items(), grid, strict=True):
            _draw(runs, name, *panels)
    return figure
