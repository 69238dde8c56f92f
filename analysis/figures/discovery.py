"""The figure of a discovered rate or a fitted formula: where each term rules, and the residuals."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..bounds import Rate
from ..discovery.formulas import written
from ..discovery.measurements import Measurements
from ..discovery.own_model import FittedModel
from ..discovery.terms import DiscoveredRate
from ..means import Array
from ..reports.discovery import headline
from ..wording import caveats, origins
from .canvas import panel_grid
from .lettering import literal
from .panels import AXIS_LABELS, styles_for
from .series import add_colour_bar, log_log

Found: TypeAlias = DiscoveredRate | FittedModel
_MOST_ROWS = 6
_PIXELS = 300  # along each side of a heat map
_RESIDUAL = "log(measured/fitted)"
_FEWEST_IN_LINE, _FEWEST_SCATTERED, _MOST_DOTS = 3, 60, 400
_LABELS = AXIS_LABELS | {"T": AXIS_LABELS["steps"], "tau": r"horizon $\tau$"}
_NOTES = (
    "Markers are measured, and lines are the fit and its terms.",
    "Each cell has the colour of the measured point in it. White lines divide the regions "
    "where each fitted term is the largest.",
    "Each marker is a measured point, in the style of the fitted term that is the largest there.",
)


def _axis_label(measured: Measurements, index: int) -> str:
    name, spelling = measured.variables[index]
    if measured.provenance == "table":
        return literal(name)
    return _LABELS.get(spelling) or f"${Rate.in_any_names(spelling).latex}$"


def _quantity(measured: Measurements) -> str:
    return literal(measured.quantity)


def _term_labels(found: Found) -> list[str]:
    if isinstance(found, FittedModel):
        return []
    return [f"${written(term, found.measured).latex}$" for term in found.terms]


def _residuals(found: Found) -> Array:
    return np.asarray(found.measured.log_y - found.log_fitted)


def _cell_side(column: Array, other: Array) -> float:
    """Return the side, along one variable's logarithm, with which neighbouring cells meet."""
    lines, counts = np.unique(other.round(2), return_counts=True)
    if np.median(counts) >= _FEWEST_IN_LINE:  # Such lines may be shifted against each other.
        column = column[other.round(2) == lines[counts.argmax()]]
    elif 2 * len(np.unique(column.round(2))) > len(column) > _FEWEST_SCATTERED:
        return float(2 * np.ptp(column) / len(column) ** 0.5)
    values = np.unique(column.round(2))
    gaps = np.diff(values) if len(values) > 1 else np.array([0.01])
    return float(min(gaps.max(), 1.5 * np.median(gaps)))


def _edges(column: Array, side: float) -> Array:
    """Return the edges of the pixels, with half a cell beyond each end."""
    return np.linspace(column.min() - side / 2, column.max() + side / 2, _PIXELS + 1)


def _nearest_points(log_x: Array, sides: Array, pixels: Array) -> "np.ma.MaskedArray[Any, Any]":
    """Return the point whose cell holds each pixel. Pixels that are in no cell are masked."""
    near = np.asarray(KDTree(log_x / sides).query(pixels / sides, k=min(4, len(log_x)))[1])
    holds = np.max(np.abs(log_x[near] - pixels[:, None]) / sides, axis=2) <= 0.52
    return np.ma.masked_where(~holds.any(axis=1), near[np.arange(len(near)), holds.argmax(axis=1)])


def _draw_regions(
    axes: Axes, found: DiscoveredRate, pixels: Array, hidden: NDArray[np.bool_]
) -> None:
    across, up = np.exp(pixels.T.reshape(2, _PIXELS, _PIXELS))
    log_terms = found.form.log_terms(found.features.at(pixels))
    ruling = np.where(hidden, -1, log_terms.argmax(axis=1))
    for index, label in enumerate(_term_labels(found)):
        if not (inside := ruling == index).any():
            continue
        if len(found.terms) > 1 and not inside[~hidden].all():
            lead = log_terms[:, index] - np.delete(log_terms, index, axis=1).max(axis=1)
            lead = np.ma.masked_where(hidden, lead).reshape(across.shape)
            for colour, width in (("black", 2.0), ("white", 1.0)):  # so it shows on any ground
                axes.contour(across, up, lead, levels=[0], colors=colour, linewidths=width)
        box = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.2"}
        centre = np.exp(pixels[inside].mean(axis=0))
        axes.text(centre[0], centre[1], label, ha="center", va="center", bbox=box)


def _draw_maps(left: Axes, right: Axes, found: Found) -> None:
    measured, residuals = found.measured, _residuals(found)
    columns = measured.log_x.T
    sides = np.array([_cell_side(*columns), _cell_side(*columns[::-1])])
    edges = list(map(_edges, columns, sides))
    centres = np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges))
    pixels = np.column_stack([each.ravel() for each in centres])
    nearest = _nearest_points(measured.log_x, sides, pixels)
    hidden = np.ma.getmaskarray(nearest)
    spread = CenteredNorm(halfrange=max(np.abs(residuals).max(), 0.001))
    for axes, title, values, norm, colours in (
        (left, _quantity(measured), measured.y, LogNorm(), "viridis"),
        (right, _RESIDUAL, residuals, spread, "RdBu_r"),
    ):
        image = np.ma.masked_where(hidden, values[nearest.data]).reshape(_PIXELS, _PIXELS)
        mesh = axes.pcolormesh(*map(np.exp, edges), image, norm=norm, cmap=colours, rasterized=True)
        log_log(axes, title, _axis_label(measured, 0), _axis_label(measured, 1))
        add_colour_bar(axes, mesh)
        if len(values) <= _MOST_DOTS:
            axes.scatter(measured.x[:, 0], measured.x[:, 1], s=2, color="0.5", linewidths=0)
    if isinstance(found, DiscoveredRate):
        _draw_regions(left, found, pixels, hidden)


def _draw_points(left: Axes, right: Axes, found: Found) -> None:
    """Draw the measurements against their one variable, or else against their fitted values."""
    measured, fitted, labels = found.measured, np.exp(found.log_fitted), _term_labels(found)
    is_curve = len(measured.variables) == 1
    x = measured.x[:, 0] if is_curve else fitted
    x_label = _axis_label(measured, 0) if is_curve else f"fitted {_quantity(measured)}"
    order, residuals = np.argsort(x), _residuals(found)
    left.plot(x[order], fitted[order], color="black", label="fit", zorder=3)
    ruling = found.ruling(measured.log_x) if isinstance(found, DiscoveredRate) else np.zeros(len(x))
    styles = styles_for([str(index) for index in range(len(labels) or 1)])
    for index, (label, style) in enumerate(
        zip(labels or ["measured"], styles.values(), strict=True)
    ):
        style, own = style | {"linestyle": "none", "rasterized": len(x) > 2000}, ruling == index
        left.plot(x[own], measured.y[own], label=label, **style)
        right.plot(x[own], residuals[own], **style)
        if is_curve and isinstance(found, DiscoveredRate) and len(labels) > 1:
            term = np.exp(found.form.log_terms(found.features.matrix)[order, index])
            shown = np.where(term > measured.y.min() / 5, term, np.nan)
            left.plot(x[order], shown, "--", color=style["color"], linewidth=0.8)
    log_log(left, "", x_label, _quantity(measured))
    right.axhline(0, color="black")
    right.set(xscale="log", xlabel=x_label, ylabel=_RESIDUAL)
    right.minorticks_off()


def _title(every: Sequence[Found]) -> str:
    if isinstance(first := every[0], FittedModel):
        return f"The fit of {first.model.expression.text} to {first.measured.quantity}."
    return " ".join(headline(each) for each in every if isinstance(each, DiscoveredRate))


def _note(shown: Sequence[Found], count: int) -> str:
    measured = [each.measured for each in shown]
    marks = _NOTES[min(len(measured[0].variables), 3) - 1]
    said = ["A discovered rate is a conjecture.", marks] * isinstance(shown[0], DiscoveredRate)
    said += [f"{len(shown)} of {count} groups are shown."] * (count > len(shown))
    borrowed = [each for each in measured if each.provenance not in ("table", "user")]
    said.append(origins((each.cells["construction"].iloc[0], each.provenance) for each in borrowed))
    return " ".join(filter(None, [*said, caveats([each.provenance for each in measured])]))


def discovery_figure(every: Sequence[Found]) -> Figure:
    shown = every[:_MOST_ROWS]
    is_map = len(shown[0].measured.variables) == 2
    layout = len(shown), 2, _title(shown), _note(shown, len(every))
    with panel_grid(*layout, gap=0.7 * is_map) as (figure, grid):
        for (left, right), found in zip(grid, shown, strict=True):
            (_draw_maps if is_map else _draw_points)(left, right, found)
            if len(shown) > 1:
                parts = literal(found.measured.label), left.get_title("left")
                left.set_title(": ".join(filter(None, parts)))
    return figure
