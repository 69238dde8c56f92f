"""The figures of a worst instance, and of a designed schedule."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..reports.ceilings import DESIGNS, SETTINGS, method_in, scope_of
from .canvas import panel_grid
from .lettering import literal
from .panels import styles_for
from .series import STEP, add_colour_bar

_MOST_PANELS, _COLUMNS = 6, 3
_FAINTEST = 1e-6  # of the largest weight


@contextmanager
def _panels(count: int, title: str, note: str, gap: float) -> Iterator[tuple[Figure, list[Axes]]]:
    shown = min(count, _MOST_PANELS)
    columns = min(shown, _COLUMNS)
    note += f" The last {shown} of {count} are shown." * (shown < count)
    with panel_grid(math.ceil(shown / columns), columns, title, note, gap) as (figure, grid):
        for axes in grid.flat[shown:]:
            axes.remove()
        yield figure, list(grid.flat[:shown])


def _heading(row: Mapping[Any, Any]) -> str:
    return literal(f"{method_in(row)}\nT = {row['steps']}, n = {row['n']}")


def _draw_weights(axes: Axes, blocks: Sequence[Mapping[str, Any]]) -> None:
    largest = max(max(block["weights"]) for block in blocks)
    shown = [block for block in blocks if max(block["weights"]) > _FAINTEST * largest]
    weights = np.ma.masked_less([block["weights"] for block in shown], _FAINTEST * largest)
    across, up = np.arange(weights.shape[1] + 1) + 0.5, np.arange(len(shown) + 1) - 0.5
    mesh = axes.pcolormesh(across, up, weights, norm=LogNorm(_FAINTEST * largest, largest))
    axes.set(xlabel="query, and last the output", ylabel="order")
    axes.set_yticks(range(len(shown)), [str(block["order"]) for block in shown])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_colour_bar(axes, mesh)


def instance_figure(ceilings: pd.DataFrame) -> Figure:
    rows = ceilings.dropna(subset="instance").to_dict("records")
    title = "The worst instance: the squared distance to the minimiser, by order and step."
    note = (
        "The part of order k depends on k samples together. An order with under a millionth of "
        f"the largest weight is left out. {scope_of(ceilings)}"
    )
    with _panels(len(rows), title, note, gap=0.55) as (figure, panels):
        for axes, row in zip(panels, rows[-len(panels) :], strict=True):
            _draw_weights(axes, row["instance"]["blocks"])
            axes.set_title(f"{_heading(row)}, η = {row['eta']:.3g}")
    return figure


def schedule_figure(schedules: pd.DataFrame) -> Figure:
    groups = [rows for _, rows in schedules.groupby(SETTINGS[1:], sort=False)]
    title = "The step sizes with the least worst-case excess risk, and the best for optimization."
    note = "The legend gives each one's worst case on n samples. Each is a local minimum."
    with _panels(len(groups), title, note, gap=0.6) as (figure, panels):
        for axes, rows in zip(panels, groups[-len(panels) :], strict=True):
            styles = styles_for(list(DESIGNS))
            for row in rows.to_dict("records"):
                sizes, design = json.loads(row["step_sizes"]), row["designed_for"]
                label = f"{DESIGNS[design]}: {row['ceiling']:.3g}"
                axes.plot(range(1, len(sizes) + 1), sizes, label=label, **styles[design])
            axes.set(title=_heading(row), xlabel=STEP, ylabel="step size")
            axes.set_ylim(0, 1.45 * axes.get_ylim()[1])
            axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
            axes.legend(loc="upper left")
    return figure
