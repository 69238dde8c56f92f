"""The trajectory of a run, and the source of its excess risk, in words and in a figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..fits import slope_of
from ..wording import (
    CAVEATS,
    PROVENANCE,
    algorithm_label,
    in_words,
    listed,
    paragraph,
    params_in_words,
    table,
)
from .canvas import panel_grid, wrapped
from .panels import styles_for
from .series import STEP
from .trajectory_views import estimates_in_words, view_of

BAND = (0.1, 0.9)
_ROWS_PRINTED = 8


def _by_point(recorded: pd.DataFrame) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    """Yield a description of each point, with its rows grouped by algorithm."""
    for _, rows in recorded.groupby(["params", "eta", "steps", "n"], sort=False):
        first = rows.iloc[0]
        params = params_in_words(first["params"])
        runs = rows.groupby(["algorithm", "algorithm_params", "iterate"], sort=False)
        yield (
            f"η = {first['eta']:g}, T = {first['steps']}, n = {first['n']}{params}",
            {algorithm_label(*map(str, key)): run for key, run in runs},
        )


def _quantities(recorded: pd.DataFrame) -> dict[str, str]:
    """Return the columns to show, with their labels: the usual ones, then any further metrics."""
    measured = [name.removesuffix("_low") for name in recorded.columns if name.endswith("_low")]
    view = view_of(recorded)
    further = measured[measured.index(view.last_usual) + 1 :] if view.last_usual in measured else []
    return view.quantities | {name: in_words(name) for name in further}


def summarise_trajectories(recorded: pd.DataFrame, provenance: str, method: str) -> str:
    """Return the printed summary. `method` is what a reader must know of the back end."""
    blocks, names = [], _quantities(recorded)
    for where, runs in _by_point(recorded):
        for label, run in runs.items():
            shown = run.iloc[
                np.unique(np.linspace(0, len(run) - 1, _ROWS_PRINTED).round().astype(int))
            ]
            rows = [
                [str(row["step"]), *(f"{row[name]:.4g}".replace("nan", "-") for name in names)]
                for row in shown.to_dict("records")
            ]
            header = ["step", *(name.replace("_", " ") for name in names)]
            title = paragraph(f"{run['construction'].iloc[0]} at {where}: {label}")
            said = paragraph(f"Source of the risk: {run['diagnosis'].iloc[-1]}.", "  ")
            blocks.append(
                "\n".join([title, table([header, *rows]), said, *estimates_in_words(run)])
            )
    if method:
        blocks.append(method)
    return "\n\n".join(
        [*blocks, paragraph(CAVEATS[provenance])] if provenance in CAVEATS else blocks
    )


def ends_of(recorded: pd.DataFrame) -> pd.DataFrame:
    """Return each run's last values, and its risk's log-log slope since a tenth of its steps."""
    rows, names = [], _quantities(recorded)
    for where, runs in _by_point(recorded):
        for label, run in runs.items():
            late, end = run[run["step"] >= run["step"].max() / 10], run.iloc[-1]
            risks = late[next(iter(names))]
            slope = slope_of(late["step"], risks) if len(late) > 1 and all(risks > 0) else np.nan
            values = {in_words(name): end[name] for name in names}
            said = {"slope in t, from T/10": slope, "source of the risk": end["diagnosis"]}
            rows.append({"at": where, "algorithm": label, **values, **said})
    return pd.DataFrame(rows)


def _scale(axes: Axes, means: "pd.Series[float]", highs: "pd.Series[float]") -> None:
    means, highs = means[np.abs(means) < 1e200], highs[np.abs(highs) < 1e200]
    largest = float(np.abs(means).max()) if len(means) else 0.0
    if largest > 0 and means.min() > largest / 10:
        axes.set_ylim(0, 1.1 * max(largest, *highs))
        axes.ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
    elif largest > 0 and means.min() >= 0:
        axes.set_yscale("log", nonpositive="clip")
        top = 2 * max(largest, *highs)
        axes.set_ylim(max(means[means > 0].min() / 3, 1e-16 * top), top)
    elif largest > 0:
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(largest) - 2))
    axes.minorticks_off()


def _draw(axes: Axes, runs: dict[str, pd.DataFrame], name: str) -> None:
    every = pd.concat(runs.values())
    if every[name].isna().all():
        axes.text(0.5, 0.5, "not known", ha="center", transform=axes.transAxes)
    for (label, run), style in zip(runs.items(), styles_for(list(runs)).values(), strict=True):
        shown: Any = run[[name, f"{name}_low", f"{name}_high"]].where(lambda v: v.abs() < 1e200)
        band = shown[f"{name}_low"], shown[f"{name}_high"]
        axes.fill_between(run["step"], *band, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(run["step"], shown[name], label=label, markevery=4, **style)
    axes.set(
        xscale="log",
        xlim=(0.7, 1.4 * every["step"].max()),
        xlabel=STEP,
        ylabel=_quantities(every)[name],
    )
    wide = every[name].max() > 10 * every[name].min()
    if view_of(every).prefers_linear_axes and not (name.endswith("risk") and wide):
        axes.ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
    else:
        _scale(axes, every[name], every[f"{name}_high"])


def trajectory_figure(recorded: pd.DataFrame, provenance: str, method: str) -> Figure:
    # A gap that is truly 0 comes out as round-off, which a logarithmic axis would magnify.
    scale = recorded["excess_risk"].abs() + recorded["training_risk"].abs()
    gaps = {
        n: recorded[n].mask(recorded[n].abs() < 1e-12 * scale, 0)
        for n in ("gap", "gap_low", "gap_high")
    }
    recorded = recorded.assign(**gaps)
    points, first = list(_by_point(recorded)), recorded.iloc[0]
    whose: dict[str, list[str]] = {}
    if len(points) == 1 and view_of(recorded).diagnosis_in_title:
        for label, run in points[0][1].items():
            whose.setdefault(run["diagnosis"].iloc[-1], []).append(label)
    title = f"{first['construction']}: the output after t steps. " + " ".join(
        f"{listed(labels)}: {diagnosis}." for diagnosis, labels in whose.items()
    )
    note = f"Instance: {PROVENANCE[provenance]}."
    if first["trials"] > 1:
        note = (
            f"Lines are means over {first['trials']} trials, and bands hold the middle "
            f"{BAND[1] - BAND[0]:.0%} of them. {note}"
        )
    if method:
        note += f" {method}"
    names = _quantities(recorded)
    with panel_grid(2 * len(points), -(-len(names) // 2), title, note) as (figure, grid):
        for (where, runs), panels in zip(points, grid.reshape(len(points), -1), strict=True):
            for axes, name in zip(panels, names, strict=False):
                _draw(axes, runs, name)
            if len(panels) > len(names):
                panels[-1].set_axis_off()
            lines = wrapped(where, figure.get_figwidth() - 0.9)
            size = "medium" if len(lines) == 1 else "x-small"
            panels[0].set_title(" ".join(lines), parse_math=False, pad=3, fontsize=size)
            panels[0].legend()
    return figure
