"""Draw the worst-case ceiling, with the built-in instances' measured risks under it."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..reports.ceilings import SETTINGS, completed, method_in, scope_of
from ..wording import SYMBOLS
from .canvas import panel_grid
from .lettering import literal
from .panels import AXIS_LABELS, set_x_axis, styles_for
from .rates import MOST_PANELS
from .series import INTERVALS, draw_means, log_log

_AXES = "steps", "n", "eta"


def _draw(axes: Axes, axis: str, ceilings: pd.DataFrame, risks: pd.DataFrame) -> None:
    ceilings = ceilings.sort_values(axis)
    axes.plot(ceilings[axis], ceilings["ceiling"], "k_-", markersize=9, label="ceiling", zorder=5)
    if (ceilings["attained"] < 0.999 * ceilings["ceiling"]).any():
        axes.plot(ceilings[axis], ceilings["attained"], "k_:", markersize=9, label="attained")
    doubtful = ceilings[ceilings["status"] == "inaccurate"]
    if len(doubtful):
        axes.plot(doubtful[axis], doubtful["ceiling"], "kx", label="inaccurate")
    on_this_line = risks.merge(ceilings[[*SETTINGS, "ceiling"]])
    for name, style in styles_for(list(risks["instance"].unique())).items():
        own = on_this_line.query("instance == @name and ceiling / 300 < risk < 1e100")
        label = name if risks.query("instance == @name")["covered"].all() else f"{name} †"
        draw_means(axes, own, axis, "risk", "stderr", label=label, **style)


def _note(ceilings: pd.DataFrame, risks: pd.DataFrame) -> str:
    note = scope_of(ceilings)
    if len(risks):
        note += f" The instances are rescaled to that class. {INTERVALS}"
        note += " A risk under 1/300 of the ceiling is not drawn."
    if not risks["covered"].all():
        note += " † Its start depends on the sample, so the ceiling does not cover it."
    return note


def sandwich_figure(ceilings: pd.DataFrame, risks: pd.DataFrame) -> Figure:
    ceilings, risks = completed(ceilings, risks)
    # A step size that was searched follows from the other settings.
    given = [name for name in SETTINGS if name != "eta" or "best" not in ceilings]
    axis = max((k for k in _AXES if k in given), key=lambda name: ceilings[name].nunique())
    others = [name for name in given if name != axis]
    # A setting that follows the axis, as T does under a fixed horizon, does not split the lines.
    follows = [
        k for k in others if ceilings.groupby(axis)[k].nunique().max() == 1 < ceilings[k].nunique()
    ]
    lines = list(ceilings.groupby([name for name in others if name not in follows], sort=False))
    shown, note = lines[:: math.ceil(len(lines) / MOST_PANELS)], _note(ceilings, risks)
    note += f" {len(shown)} of {len(lines)} lines are shown." * (len(shown) < len(lines))
    title = "The worst-case excess risk"
    if len(risks):
        title += ", and that on the realizable instances"
    columns = min(len(shown), 3)
    layout = math.ceil(len(shown) / columns), columns, f"{title}.", note
    with panel_grid(*layout, gap=0.3) as (figure, grid):
        for axes in grid.flat[len(shown) :]:
            axes.remove()
        for axes, (_, rows) in zip(grid.flat, shown, strict=False):
            if rows["ceiling"].isna().all():
                axes.text(0.5, 0.5, "not solved", ha="center", transform=axes.transAxes)
                continue
            _draw(axes, axis, rows, risks)
            first = rows.iloc[0].to_dict()
            where = [f"best {SYMBOLS.get(first['best'], 'schedule')}"] if "best" in first else []
            for name in (name for name in others if name in _AXES):
                value = "varying" if name in follows else f"= {first[name]:.10g}"
                where.append(f"{SYMBOLS.get(name, name)} {value}")
            heading = literal(f"{method_in(first)}\n{', '.join(where)}")
            log_log(
                axes, heading, AXIS_LABELS[axis], "excess risk", 0.4 * bool(len(risks)), ncols=2
            )
            set_x_axis(axes, sorted(rows[axis].astype(float).unique()))
    return figure
