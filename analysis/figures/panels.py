"""One log-log panel: the curves of one sweep."""

import math
import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ...errors import errors_prefixed
from ..bounds import Bound, Rate
from ..curves import Curve, fixed_along
from ..measured_curve import rates_at, variable_columns
from ..notation import as_printed, greek_letter
from ..wording import QUANTILE, T_INTERVALS, signed
from .lettering import literal
from .shares import draw_shares

# Okabe and Ito's colours. The markers differ in shape and fill too, for print in grey, and because
# GD and SGD often coincide.
STYLES: dict[str, dict[str, Any]] = {
    "GD": {"color": "#0072B2", "marker": "o", "markersize": 6.5, "markerfacecolor": "white"},
    "SGD": {"color": "#D55E00", "marker": "^", "markersize": 3.5},
}
_VARIANT_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_VARIANT_MARKERS = "sDv*pPhX<>dH"
MOST_CURVES = len(_VARIANT_MARKERS)  # that one panel can tell apart
_MOST_MARKERS = 200  # of one curve
_LONGEST_RATE = 14  # characters that fit in a legend
AXIS_LABELS = {"eta": r"step size $\eta$", "steps": r"steps $T$", "n": r"sample size $n$"}
_LEFT_OUT = {
    "diverged": (r"$\uparrow$", "diverged, off the scale"),
    "zero": (r"$\downarrow$", "zero, off the scale"),
    "out_of_range": ("|", "beyond float64"),
    "undefined": ("4", "not defined"),
    "noise": ("3", "lost in noise"),
    "negative": ("2", "negative, off the scale"),
    "roundoff": ("1", "round-off, off the scale"),
    "outside_conditions": ("x", "outside the conditions"),
    "outside_regime": ("+", "outside the regime"),
}
# The fewest decades on a y axis. A level excess risk should look level, but a table's curves, such
# as losses with a floor, may differ by only a few per cent.
_SPAN_OF_A_SWEEP, _SPAN_OF_A_TABLE = 1.3, 0.02
_GREY = "0.4"
_DASHES = ":", "-.", (0, (4, 1, 1, 1, 1, 1)), (0, (8, 2))
_TITLE_ROOM = 30  # characters


def styles_for(labels: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return a style for each label. Every other variant is hollow, so coinciding points show."""
    styles = dict(STYLES)
    for number, label in enumerate(label for label in labels if label not in STYLES):
        styles[label] = {
            # Each round of the markers shifts the colours, so that the pairs do not repeat.
            "color": _VARIANT_COLOURS[(number + number // MOST_CURVES) % len(_VARIANT_COLOURS)],
            "marker": _VARIANT_MARKERS[number % len(_VARIANT_MARKERS)],
            **(
                {"markersize": 3.2}
                if number % 2
                else {"markersize": 5.5, "markerfacecolor": "none"}
            ),
        }
    return {label: styles[label] for label in labels}


def styles_of(curves: Sequence[Curve]) -> dict[str, dict[str, Any]]:
    return styles_for(list(dict.fromkeys(curve.label for curve in curves)))


def key_numbers(key: dict[str, dict[str, Any]] | None) -> dict[str, str]:
    """Return a prefix for each label of a key that is too long to search by marker alone."""
    labels = list(key or ())
    return {label: f"({k}) " for k, label in enumerate(labels, 1) if len(labels) > MOST_CURVES}


def has_variants(curves: Sequence[Curve]) -> bool:
    return any(curve.label not in STYLES for curve in curves)


def intervals_of(curves: Sequence[Curve]) -> str:
    """Say what the error bars of these curves are, for a caption."""
    means = [curve for curve in curves if QUANTILE not in curve.metric]
    said = T_INTERVALS if means else "95% intervals from order statistics"
    if any(curve.tails.widening > 1 for curve in means):
        said += ", widened where the trials are skewed"
    if 0 < len(means) < len(curves):
        said += ", or from order statistics for a quantile"
    if any(curve.tails.heavy for curve in means):
        said += ", and unreliable where a few trials dominate the mean"
    return said


def thinning_of(curves: Sequence[Curve]) -> str:
    """Say that not every point is drawn, for a caption, if that is so."""
    if all(len(curve.usable) <= _MOST_MARKERS for curve in curves):
        return ""
    return f" At most {_MOST_MARKERS} points of a curve are drawn, but all are fitted."


def _symbol_of(curve: Curve) -> str:
    """Return a letter or a formula as mathtext. A table's own names stay as they are."""
    if curve.provenance == "table":
        return ""
    if curve.axis == "tau" or not curve.axis.isidentifier():
        return f"${Rate.in_any_names(curve.axis).latex}$"
    letter = greek_letter(curve.axis)
    latex = letter.latex if letter else curve.symbol * bool(re.fullmatch("[A-Za-z]", curve.symbol))
    return f"${latex}$" if latex else ""


def _held_fixed(curves: Sequence[Curve]) -> str:
    """Say what a panel's curves hold fixed, as a paper would print it."""
    return (
        fixed_along(curves) if curves[0].provenance == "table" else as_printed(fixed_along(curves))
    )


def legend_text(name: str) -> str:
    """Escape a user's name for a legend, which hides a label that begins with _."""
    return re.sub("^_", " _", literal(name))


def _label(curve: Curve, named: bool, short: bool) -> str:
    """Return a curve's entry in the legend. A `short` one has no room for the word "slope"."""
    if curve.on_linear_axis:  # a log-log slope cannot be seen there
        return legend_text(curve.label) if named else ""
    slope = "no fit"
    if curve.fit:
        value, low, high = curve.fit.slope
        margin = f" ± {max((high - low) / 2, 0.001):.3f}" if high > low else ""
        number = f"{signed(value)}{margin}".replace("-", "−")
        slope = number if short else f"slope {number}"
    if curve.spread:
        slope = f"risk/rate varies {curve.spread:.1f}-fold"
    if not named:
        return slope
    name = legend_text(curve.label)
    return f"{name}: {slope}" if curve.fit else name


def _dash_if_single(points: int) -> dict[str, Any]:
    """Return the style that keeps a line visible if it has only one point."""
    return {"marker": "_", "markersize": 16} if points == 1 else {}


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep as many points as a panel can show, evenly spread in log x and with both ends."""
    if len(rows) <= _MOST_MARKERS:
        return rows
    x = rows["x"].to_numpy()
    return rows.iloc[np.unique(np.searchsorted(x, np.geomspace(x[0], x[-1], _MOST_MARKERS)))]


def _draw_measured(axes: Axes, curve: Curve, style: dict[str, Any], label: str) -> None:
    rows = _thinned(curve.usable)
    exact = rows[rows["y_exact"] > 0]
    dash = _dash_if_single(len(exact))
    axes.plot(exact["x"], exact["y_exact"], color=style["color"], linewidth=0.9, zorder=1, **dash)
    if rows.empty:
        return
    if curve.on_linear_axis and exact.empty:
        axes.plot(rows["x"], rows["y"], color=style["color"], linewidth=0.6, zorder=1)
    margins = curve.margins_at(rows).fillna(0).to_numpy().T
    bars = axes.errorbar(
        rows["x"], rows["y"], yerr=margins, linestyle="none", elinewidth=0.9, **style
    )
    bars[0].set_label(label)


def _draw_claim(axes: Axes, curves: Sequence[Curve], with_slope: bool, color: str) -> list[float]:
    """Draw the claimed rate, a factor of 2 to the claimed side, since a rate has no constant.

    A bound with explicit constants is drawn where it lies. Otherwise, if the sweep has a direction,
    the line is anchored at the end where the test begins. With none, it clears every point.
    """
    curve = max(curves, key=lambda each: len(each.ratios))
    if curve.bound is None or curve.claimed is None:
        return []
    if len(curve.usable) < 2 and not curve.bound.exact_constants:
        return []
    anchors = {"small": slice(-1, None), "large": slice(1), None: slice(None)}
    anchor = anchors[None if curve.crossover else curve.toward]
    ratios = [ratio for each in curves for ratio in each.ratios[anchor]]
    heights = curve.claimed * (min(ratios) / 2 if curve.bound.side == "lower" else max(ratios) * 2)
    rate, exact = curve.bound.rate, curve.bound.exact_constants
    formula = curve.bound.latex if exact else rf"\propto {rate.latex}"
    label = f"claim ${formula}$" if len(rate.text) <= _LONGEST_RATE else "claim"
    if with_slope and not (math.isnan(curve.predicted) or curve.crossover or exact):
        slope = round(curve.predicted, 2)
        label += ": slope " + (f"{slope:+g}".replace("-", "−") if slope else "0")
    if exact:
        heights = curve.claimed
    dash = _dash_if_single(len(heights))
    axes.plot(curve.usable["x"], heights, "--", color=color, linewidth=1, label=label, **dash)
    drawn, factor = list(heights), heights.iloc[0] / curve.claimed.iloc[0]
    # Curves that differ in a variable of the rate each have their own line, with one constant.
    rates = {tuple(curve.claimed)}
    for other in curves:
        if other.claimed is not None and not rates & {tuple(other.claimed)} and other.grid:
            rates.add(tuple(other.claimed))
            axes.plot(other.usable["x"], factor * other.claimed, "--", color=color, linewidth=1)
            drawn += list(factor * other.claimed)
    return drawn


def _draw_claims(
    axes: Axes, curves: Sequence[Curve], styles: dict[str, dict[str, Any]], with_slope: bool
) -> list[float]:
    """Draw the one claim in black, or else each of several in the colour of its curve."""
    if len(bounds := dict.fromkeys(curve.bound for curve in curves if curve.bound)) < 2:
        return _draw_claim(axes, curves, with_slope, "k")
    by_bound = ([curve for curve in curves if curve.bound == bound] for bound in bounds)
    return [
        height
        for own in by_bound
        for height in _draw_claim(axes, own, False, styles[own[0].label]["color"])
    ]


def _draw_references(axes: Axes, curves: Sequence[Curve]) -> list[float]:
    """Draw further rates, each through the first point of the longest curve with its variables."""
    drawn = []
    every = [curve.usable for curve in curves if len(curve.usable)]
    for (rate, names), dashes in zip(curves[0].references, cycle(_DASHES)):
        having = [rows for rows in every if names <= variable_columns(rows).keys()]
        if not having:
            continue
        rows = max(having, key=len)
        with errors_prefixed("--line"):
            values = rates_at(rows, Bound(name="", source="", side="upper", rate=rate))
        heights = rows["y"].iloc[0] * values / values[0]
        label = rf"$\propto {rate.latex}$"
        axes.plot(rows["x"], heights, linestyle=dashes, color=_GREY, linewidth=1, label=label)
        drawn += list(heights)
    return drawn


def _draw_left_out(
    axes: Axes, curves: Sequence[Curve], styles: dict[str, dict[str, Any]]
) -> list[float]:
    """Mark the points left out of the fit, on the panel's edge if a log axis cannot show them."""
    heights: list[float] = []
    markers = {}
    for curve in curves:
        own = styles[curve.label]
        left_out = curve.points[curve.points["status"] != "ok"]
        for key, every in left_out.groupby(left_out["status"].astype(str)):
            status, rows = str(key), _thinned(every)
            marker, meaning = _LEFT_OUT.get(status, ("x", "left out"))
            markers[meaning] = marker
            style = {"marker": marker, "color": own["color"], "ms": own["markersize"] + 2}
            placed = (rows["y"] > 0) & status.startswith(("outside", "noise"))
            axes.plot(rows["x"][placed], rows["y"][placed], " ", **style)
            if status == "noise":
                # An interval that reaches below 0 runs off the foot of the panel.
                margins = curve.margins_at(rows)
                ends = (
                    (rows["y"] - margins["below"]).clip(lower=1e-300),
                    rows["y"] + margins["above"],
                )
                axes.vlines(rows["x"], *ends, color=own["color"], linewidth=0.9)
                heights += list(ends[1][ends[1] > 0])
            edge = np.full((~placed).sum(), 0.98 if status == "diverged" else 0.0)
            on_edge = {"transform": axes.get_xaxis_transform(), "clip_on": False, **style}
            # The layout would make room for an empty unclipped line, at the figure's corner.
            axes.plot(rows["x"][~placed], edge, " ", in_layout=False, **on_edge)
            heights += list(rows["y"][placed])
    for meaning, marker in markers.items():
        axes.plot([], [], " ", marker=marker, color=_GREY, label=meaning)
    return heights


def _power_of_two(value: float, place: int | None) -> str:
    return f"$2^{{{round(math.log2(value))}}}$"


def _plain(value: float, place: int | None) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _scientific(value: float, place: int | None) -> str:
    digits, exponent = f"{value:.1e}".split("e")
    factor = "" if digits == "1.0" else rf"{float(digits):g}{{\cdot}}"
    return f"${factor}10^{{{int(exponent)}}}$"


def set_x_axis(axes: Axes, values: list[float]) -> None:
    low, high = math.log2(values[0]), math.log2(values[-1])
    margin = 0.07 * (high - low) or 1.0
    axes.set_xlim(2 ** (low - margin), 2 ** (high + margin))
    if all(math.log2(value).is_integer() for value in values):
        ticks = values[:: math.ceil(len(values) / 7)]
        formatter = FuncFormatter(_power_of_two)
    else:
        if len(values) > _MOST_MARKERS and high - low > math.log2(1000):
            # No reader looks for one of so many points, so round numbers serve better.
            values = [10.0**k for k in range(-300, 300) if values[0] <= 10.0**k <= values[-1]]
        ticks, plain = values[:1], values[0] >= 1e-3 and values[-1] < 1e5
        for value in values:  # a label with a power of ten needs more room
            if math.log2(value / ticks[-1]) > (0.24 if plain else 0.3) * (high - low):
                ticks.append(value)
        formatter = FuncFormatter(_plain if plain else _scientific)
    axes.xaxis.set_major_locator(FixedLocator(ticks))
    axes.xaxis.set_major_formatter(formatter)


def _set_y_axis(axes: Axes, heights: list[float], legend_share: float, least_span: float) -> None:
    """Scale the y axis to keep the data at the top, so that the legend below covers nothing."""
    logs = np.log10(heights or [1.0])
    span = max(float(np.ptp(logs)), least_span)
    top = (logs.max() + logs.min()) / 2 + 0.58 * span
    bottom = top - 1.16 * span / (1 - min(0.03 + legend_share, 0.7))
    axes.set_ylim(10 ** max(bottom, -320), 10 ** min(top, 300))
    axes.yaxis.set_major_locator(LogLocator(numticks=7) if heights else NullLocator())
    if heights and math.floor(top) <= math.ceil(bottom):  # one power of ten gives no scale
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if span > 0.6 else MaxNLocator(4))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.4g}")


def _verdict_text(curves: Sequence[Curve]) -> str:
    words = {curve.label: curve.verdict.word for curve in curves}
    if not curves[0].is_reported:
        return ""
    if len(set(words.values())) == 1:
        return curves[0].verdict.word
    if has_variants(curves):
        return ""  # the legend gives each curve's verdict
    return ", ".join(f"{name} {word}" for name, word in words.items() if word)


def draw_curves(
    axes: Axes,
    curves: Sequence[Curve],
    styles: dict[str, dict[str, Any]],
    labels: Sequence[str],
    roomy: bool = True,
) -> None:
    """Draw one sweep's curves and their legend. If `roomy`, the legend gets room in the panel."""
    axis = curves[0].axis
    axes.set(xscale="log", yscale="log")
    label = AXIS_LABELS.get(axis) or _symbol_of(curves[0])
    axes.set_xlabel(label or axis, parse_math=bool(label))
    axes.set_autoscale_on(False)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    heights = [risk for curve in curves for risk in _thinned(curve.usable)["y"]]
    for curve, name in zip(curves, labels, strict=True):
        _draw_measured(axes, curve, styles[curve.label], name)
    if any((curve.usable["y_exact"] > 0).any() for curve in curves):
        axes.plot(
            [], [], color=_GREY, linewidth=0.9, label="exact expectation" if roomy else "exact"
        )
    heights += _draw_claims(axes, curves, styles, roomy) + _draw_references(axes, curves)
    heights += _draw_left_out(axes, curves, styles)
    legend = axes.legend(
        *axes.get_legend_handles_labels(),
        loc="lower left",
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        handlelength=1.6,
        handletextpad=0.5,
        labelspacing=0.2,
    )
    values = np.unique(np.hstack([curve.points["x"] for curve in curves]).astype(float))
    if curves[0].on_linear_axis:
        margin = 0.05 * np.ptp(values) or 1.0
        axes.set(xscale="linear", xlim=(values[0] - margin, values[-1] + margin))
    else:
        set_x_axis(axes, values.tolist())
    points = 72 * axes.get_window_extent().height / axes.figure.dpi
    row = 1.5 * float(legend.get_texts()[0].get_fontsize()) / points if legend.get_texts() else 0
    least_span = _SPAN_OF_A_SWEEP
    if curves[0].provenance == "table":  # an axis that is shorter than the bars would hide them
        bars = (2 * np.log10(1 + c.margins["above"] / c.usable["y"]).max() for c in curves)
        least_span = min(least_span, max(_SPAN_OF_A_TABLE, *bars))
    _set_y_axis(axes, heights, roomy * row * len(legend.get_texts()), least_span)


def draw_panel(
    axes: Axes, curves: Sequence[Curve], key: dict[str, dict[str, Any]] | None = None
) -> None:
    """Draw the curves of one sweep, with their slopes and verdicts, on the caller's axes.

    `key` holds styles that are named elsewhere; with it the legend gives only the slopes.
    """
    verdict, numbers, labels = _verdict_text(curves), key_numbers(key), []
    for curve in curves:
        label = _label(curve, named=key is None, short=bool(key) and not verdict)
        if not verdict and curve.verdict.word and curve.is_reported:
            label = ", ".join(filter(None, [label, curve.verdict.word]))
        labels.append(numbers.get(curve.label, "") + label)
    draw_curves(axes, curves, key or styles_of(curves), labels)
    fixed = _held_fixed(curves)
    title = axes.set_title(fixed, loc="left", fontsize="medium", pad=4, parse_math=False)
    title.set_fontsize(float(title.get_fontsize()) * min(1, _TITLE_ROOM / (len(fixed) or 1)))
    axes.annotate(
        verdict,
        (0, 1),
        (0, 15),
        xycoords="axes fraction",
        textcoords="offset points",
        fontweight="bold",
    )
    draw_shares(axes, curves)
