"""Compare GD's measured risks with the worst-case ceiling, in words and in a figure."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..ceiling import SETTINGS
from ..measured_curve import FAR_FROM_EXACT
from ..wording import SYMBOLS, capped_table, paragraph
from .canvas import panel_grid
from .panels import AXIS_LABELS, styles_for
from .rates import MOST_PANELS
from .series import INTERVALS, draw_means, log_log

_COVERS = (
    "The ceiling bounds GD's expected excess risk on every realizable, convex, 1-smooth problem "
    "whose start is within 1 of the minimiser and ignores the sample. The instances are rescaled "
    "to that. The derivation is scolab's own, and has not been peer-reviewed."
)
_STATUSES = {
    "inaccurate": "the solver did not converge; the accuracy column gives the ceiling's error",
    "failed": "the solver found no value; lower η or T",
}


def above_ceiling(ceilings: pd.DataFrame, risks: pd.DataFrame) -> pd.DataFrame:
    """Return the measured risks above the ceiling by more than their noise and its accuracy."""
    both = risks.merge(ceilings, on=SETTINGS)
    room = FAR_FROM_EXACT * both["stderr"] + 10 * both["accuracy"] + 1e-7 * both["ceiling"]
    return both[both["risk"] > both["ceiling"] + room]


def summarise_ceilings(ceilings: pd.DataFrame, risks: pd.DataFrame) -> str:
    covered = risks[risks["covered"]].sort_values("risk").drop_duplicates(SETTINGS, keep="last")
    rows = [
        ["η", "T", "n", "iterate", "ceiling", "accuracy", "status", "worst instance", "its risk"]
    ]
    for row in ceilings.merge(covered, on=SETTINGS, how="left").to_dict("records"):
        numbers = f"{row['ceiling']:.6g}", f"{row['accuracy']:.1g}"
        point = f"{row['eta']:g}", str(row["steps"]), str(row["n"]), row["iterate"]
        rows.append([*point, *numbers, row["status"], str(row["instance"]), f"{row['risk']:.4g}"])
    said = [
        f"{word}: {text}." for word, text in _STATUSES.items() if word in set(ceilings["status"])
    ]
    over = above_ceiling(ceilings, risks).query("covered")["instance"].unique()
    if len(over):
        said.append(f"Caution: {', '.join(over)} lies above the ceiling, which contradicts it.")
    elif ceilings["ceiling"].notna().any():
        said.append("No instance whose start ignores the sample lies above a ceiling.")
    return "\n\n".join([capped_table(rows, "ceiling.csv"), *map(paragraph, [*said, _COVERS])])


def _draw(axes: Axes, axis: str, ceilings: pd.DataFrame, risks: pd.DataFrame) -> None:
    ceilings = ceilings.sort_values(axis)
    axes.plot(ceilings[axis], ceilings["ceiling"], "k_-", markersize=9, label="ceiling", zorder=5)
    doubtful = ceilings[ceilings["status"] == "inaccurate"]
    if len(doubtful):
        axes.plot(doubtful[axis], doubtful["ceiling"], "kx", label="inaccurate")
    for name, style in styles_for(list(risks["instance"].unique())).items():
        own = risks.merge(ceilings).query("instance == @name and ceiling / 300 < risk < 1e100")
        label = name if risks.query("instance == @name")["covered"].all() else f"{name} †"
        draw_means(axes, own, axis, "risk", "stderr", label=label, **style)


def sandwich_figure(ceilings: pd.DataFrame, risks: pd.DataFrame) -> Figure:
    axis = max(("steps", "n", "eta"), key=lambda name: ceilings[name].nunique())
    varying = [name for name in SETTINGS if name != axis]
    # A setting that follows the axis, as T does under a fixed horizon, does not split the lines.
    fixed = [name for name in varying if ceilings.groupby(axis)[name].nunique().max() > 1]
    fixed += [name for name in varying if ceilings[name].nunique() == 1]
    lines = list(ceilings.groupby([name for name in varying if name in fixed], sort=False))
    shown = lines[:: math.ceil(len(lines) / MOST_PANELS)]
    columns = min(len(shown), 3)
    note = f"{_COVERS} {INTERVALS} A risk under 1/300 of the ceiling is not drawn."
    if not risks["covered"].all():
        note += " † Its start depends on the sample, so the ceiling does not cover it."
    if len(shown) < len(lines):
        note += f" {len(shown)} of {len(lines)} lines are shown."
    title = "GD's excess risk on the realizable instances, and the worst case above it."
    with panel_grid(math.ceil(len(shown) / columns), columns, title, note, gap=0.3) as (
        figure,
        grid,
    ):
        for axes in grid.flat[len(shown) :]:
            axes.remove()
        for axes, (_, rows) in zip(grid.flat, shown, strict=False):
            if rows["ceiling"].isna().all():
                axes.text(0.5, 0.5, "not solved", ha="center", transform=axes.transAxes)
                continue
            _draw(axes, axis, rows, risks)
            first = rows.iloc[0]
            where = [f"{SYMBOLS.get(k, k)} = {first[k]:g}" for k in SETTINGS[:3] if k in fixed]
            where += [f"{SYMBOLS.get(k, k)} varying" for k in varying if k not in fixed]
            heading = ", ".join([*where, f"{first['iterate']} iterate"])
            log_log(axes, heading, AXIS_LABELS[axis], "excess risk", 0.35, ncols=2)
    return figure
