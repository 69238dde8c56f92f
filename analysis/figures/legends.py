"""One legend for all the panels of a figure, and markers that show where curves coincide."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from .lettering import wrap

_COINCIDE = 2.0  # points
_TIGHT: dict[str, Any] = {
    "frameon": False,
    "borderpad": 0.1,
    "borderaxespad": 0.2,
    "handlelength": 1.7,
    "handletextpad": 0.4,
    "columnspacing": 1.1,
    "labelspacing": 0.25,
}


def _appearance(handle: Any) -> tuple[object, ...]:
    line = handle[0] if isinstance(handle, Container) else handle
    if isinstance(line, Line2D):
        marker = line.get_marker()
        return to_hex(line.get_color()), marker, marker == "None" and line.get_linestyle()
    return (to_hex(line.get_facecolor()),)


def _entries(axes: Axes) -> dict[str, Any]:
    """Take down a panel's own legend, and return its handles by label."""
    legend = axes.get_legend()
    if legend is None:
        return {}
    legend.remove()
    # A legend's own handle for error bars has no marker, so the panel's is preferred.
    handles, labels = axes.get_legend_handles_labels()
    drawn = dict(zip(labels, handles, strict=True))
    shown = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): drawn.get(text.get_text(), handle) for text, handle in shown}


def merged_entries(panels: Sequence[Axes], letters: Sequence[str]) -> dict[str, Any]:
    """Return each entry once. Where a mark or a label has two meanings, it names its panels."""
    where: dict[tuple[str, tuple[object, ...]], list[str]] = {}
    handles = {}
    for axes, letter in zip(panels, letters, strict=True):
        for label, handle in _entries(axes).items():
            where.setdefault((label, _appearance(handle)), []).append(letter)
            handles[label, _appearance(handle)] = handle
    uses = Counter(part for key in where for part in key)
    entries = {}
    for key in sorted(where, key=lambda key: key[1][1:2] == ("None",)):  # markers come first
        ambiguous = len(panels) > 1 and any(uses[part] > 1 for part in key)
        entries[f"({', '.join(where[key])}) {key[0]}" if ambiguous else key[0]] = handles[key]
    return entries


def add_legend(figure: Figure, entries: dict[str, Any]) -> float:
    """Put the legend above the panels, in the fewest rows that fit. Return its height in inches."""

    def placed(rows: int) -> Legend:
        columns = ceil(len(entries) / rows)
        return figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=columns, **_TIGHT
        )

    if not entries:
        return 0.0
    room = figure.bbox.width - 0.08 * figure.dpi
    for rows in range(1, len(entries) + 1):
        legend = placed(rows)
        if rows == len(entries) or legend.get_window_extent().width <= room:
            break
        legend.remove()
    for text in legend.get_texts():
        wrap(text, room - 0.3 * figure.dpi)
    return float(legend.get_window_extent().height / figure.dpi) + 0.05


def tell_apart(axes: Axes) -> bool:
    """Let the markers of coinciding curves show, and return whether some had to take turns.

    A small marker shows within a large one, so two curves can share a point, and no more.
    """
    marked = [line for line in axes.lines if line.get_marker() != "None" and line.get_clip_on()]
    marked.sort(key=lambda line: -line.get_markersize())
    groups: list[tuple[Any, list[Line2D]]] = []
    for order, line in enumerate(line for line in marked if np.size(line.get_xdata()) > 1):
        line.set_zorder(3 + order / 1000)
        at = axes.transData.transform(line.get_xydata()) * 72 / axes.figure.dpi
        alike = (own for first, own in groups if first.shape == at.shape and _near(first, at))
        if group := next(alike, None):
            group.append(line)
        else:
            groups.append((at, [line]))
    crowded = [(at, group) for at, group in groups if len(group) > 2]
    for at, group in crowded:
        turns, usual = ceil(len(group) / 2), group[0].get_markevery()
        spacing = max(turns, usual if isinstance(usual, int) else 1)
        for order, line in enumerate(group):
            turn = min(order, len(group) - 1 - order)
            line.set_markevery((turn * spacing // turns % len(at), spacing))
    return bool(crowded)


def _near(one: Any, other: Any) -> bool:
    return bool(np.allclose(one, other, rtol=0, atol=_COINCIDE, equal_nan=True))
