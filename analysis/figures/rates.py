"""The figure of a sweep: a row of panels for each section, and text that makes it stand alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...errors import InputError
from ..curves import Curve, Section
from ..wording import EXCESS, PROVENANCE, caveats, in_words
from .canvas import CHARACTER, EDGE, LINE, Canvas, house_style, wrapped
from .panels import (
    MOST_CURVES,
    draw_panel,
    has_variants,
    intervals_of,
    key_numbers,
    styles_of,
    thinning_of,
)
from .shares import STRIP, share_key

MOST_PANELS = 12  # of one section

# In inches. A fixed layout takes a fraction of the time that a solved one does.
_PANEL_WIDTH, _PANEL_HEIGHT = 1.92, 1.9
_LEFT, _GAP, _RIGHT, _ABOVE, _BELOW = 0.66, 0.5, 0.14, 0.42, 0.5
_MARK = 0.18
_CURVES_IF_SPLIT = 8


def _sweeps(section: Section) -> list[list[Curve]]:
    panels = groupby(section.curves, key=lambda curve: (curve.metric, curve.sweep))
    return [list(curves) for _, curves in panels]


def metric_label(curve: Curve) -> str:
    return in_words(curve.metric) + (" / claimed rate" if curve.over_rate else "")


def risk_label(curves: Sequence[Curve]) -> str:
    """Name what a panel shows, with its iterate if all its curves are risks of the same one."""
    first, *others = {curve.points["iterate"].iloc[0] for curve in curves}
    if curves[0].metric != EXCESS or curves[0].over_rate or others or first in ("", "solution"):
        return metric_label(curves[0])
    return f"excess risk, {first} iterate"


def split(curves: list[Curve]) -> list[list[Curve]]:
    """Spread a sweep's curves evenly over several panels, if one cannot tell them apart."""
    if len(curves) <= MOST_CURVES:
        return [curves]
    count = min(math.ceil(len(curves) / _CURVES_IF_SPLIT), MOST_PANELS)
    count = max(count, math.ceil(len(curves) / MOST_CURVES))
    ends = [math.ceil(len(curves) * index / count) for index in range(count + 1)]
    return [curves[start:stop] for start, stop in pairwise(ends)]


def _panels(section: Section) -> list[list[Curve]]:
    """Return the panels to draw. If the curves do not fit on a page, only the first are kept."""
    parts = [split(curves) for curves in _selected_sweeps(section)]
    most = max(MOST_PANELS // len(parts), 2)
    return [panel for panels in parts for panel in panels[:most]]


def _omitted(section: Section) -> str:
    selected, sweeps = _selected_sweeps(section), len(_sweeps(section))
    drawn, curves = sum(map(len, _panels(section))), sum(map(len, selected))
    said = f"; {len(selected)} of {sweeps} sweeps shown" if len(selected) < sweeps else ""
    return said + (
        f"; {drawn} of {curves} curves shown, and all in fits.csv" if drawn < curves else ""
    )


def _selected_sweeps(section: Section) -> list[list[Curve]]:
    """Return the section's sweeps, or if there are too many, an even selection from each axis."""
    panels = _sweeps(section)
    if len(panels) <= MOST_PANELS:
        return panels
    by_axis = [
        list(group) for _, group in groupby(panels, key=lambda each: (each[0].metric, each[0].axis))
    ]
    each = max(1, MOST_PANELS // len(by_axis))
    return [panel for group in by_axis for panel in group[:: math.ceil(len(group) / each)]]


class _Page:
    """Places text and panels from the top down, in inches; its height is known at the end."""

    def __init__(self, columns: int, curves: Sequence[Curve], fullest: int) -> None:
        self.columns = columns
        # The names of variants are too long for a legend, so they go in a key above the panels.
        self._key = styles_of(curves) if has_variants(curves) else None
        self._panel_height = _PANEL_HEIGHT + LINE * max(0, min(len(self._key or ()), fullest) - 2)
        self._marks: list[tuple[float, float, dict[str, Any]]] = []
        self._each_labelled = len({curve.metric for curve in curves}) > 1
        self._gap = _GAP + LINE * 1.5 * self._each_labelled
        self.width = max(_LEFT + columns * (_PANEL_WIDTH + self._gap) - self._gap + _RIGHT, 4.2)
        self.height = EDGE
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []
        self._panels: list[tuple[float, int, list[Curve]]] = []

    def write(
        self, text: str, bold: bool = False, color: str = "black", left: float = EDGE
    ) -> None:
        style = {"fontweight": "bold" if bold else "normal", "color": color}
        for line in wrapped(text, self.width - left - EDGE, bold):
            self.height += LINE
            self._texts.append((left, self.height - 0.04, line, style))

    def add_key(self, curves: Sequence[Curve]) -> None:
        left, numbers = self.width, key_numbers(self._key)
        for name, style in ((self._key or {}) | share_key(curves)).items():
            label = numbers.get(name, "") + name
            width = 2 * _MARK + len(label) * CHARACTER
            if left + width > self.width:
                left, self.height = EDGE, self.height + LINE
            self._marks.append((left + _MARK / 2, self.height - LINE / 2, style))
            self.height -= LINE
            self.write(label, left=left + _MARK)
            left += width

    def add_panels(self, panels: list[list[Curve]]) -> None:
        below = _BELOW + (STRIP * self._panel_height if share_key(panels[0]) else 0)
        for number, curves in enumerate(panels):
            column = number % self.columns
            if column == 0:
                self.height += _ABOVE + self._panel_height + below
            self._panels.append((self.height - below, column, curves))

    def draw(self) -> Figure:
        width, height = self.width, self.height + EDGE
        figure = Canvas(figsize=(width, height))
        for left, depth, line, style in self._texts:
            figure.text(left / width, 1 - depth / height, line, parse_math=False, **style)
        for left, depth, style in self._marks:
            figure.add_artist(Line2D([left / width], [1 - depth / height], **style))
        panel_width = (width - _LEFT - _RIGHT + self._gap) / self.columns - self._gap
        for depth, column, curves in self._panels:
            left = _LEFT + column * (panel_width + self._gap)
            box = (
                left / width,
                1 - depth / height,
                panel_width / width,
                self._panel_height / height,
            )
            axes = figure.add_axes(box)
            draw_panel(axes, curves, self._key)
            if column == 0 or self._each_labelled:
                axes.set_ylabel(risk_label(curves), parse_math=False)
        return figure


def _page_of(sections: Sequence[Section]) -> _Page:
    drawn = [panel for section in sections for panel in _panels(section)]
    curves = [curve for section in sections for curve in section.curves]
    fullest = len(styles_of(curves))
    if fullest > MOST_CURVES:
        curves, fullest = list(chain(*drawn)), max(map(len, drawn))
    most = max(len(_panels(section)) for section in sections)
    page = _Page(most if most <= 4 else 3 if most in (5, 6, 9) else 4, curves, fullest)
    for claims, group in groupby(sections, key=lambda section: section.claims):
        of_one_claim = list(group)
        for bound, label in claims.items():
            claim = f"Claim{label and f' on {label}'} ({bound.source})"
            page.write(f"{claim}: {bound.statement}. {of_one_claim[0].scope}")
        for section in of_one_claim:
            page.height += LINE / 2
            panels, shown = _panels(section), _omitted(section)
            page.write(f"{section.title}. {section.headline}", bold=True)
            page.write(
                f"Instance: {PROVENANCE[section.provenance]}{shown}. {section.method}", color="0.3"
            )
            page.add_key(section.curves)
            page.add_panels(panels)
        page.write(of_one_claim[0].remark, bold=True)
        page.height += LINE / 3
    cautions = caveats([section.provenance for section in sections])
    exact = [bound.exact_constants for section in sections for bound in section.claims]
    constant = "; a claimed rate has no constant" if exact and not any(exact) else ""
    marks = f"Bars and ± are {intervals_of(curves)}{constant}.{thinning_of(curves)}"
    page.write(f"{marks} {cautions}", color="0.3")
    return page


def rates_figure(sections: Sequence[Section]) -> Figure:
    with house_style():
        return _page_of(sections).draw()


def numbered_panels(sections: Sequence[Section]) -> list[tuple[Section, list[Curve]]]:
    return [(section, curves) for section in sections for curves in _sweeps(section)]


def with_only(sections: Sequence[Section], indices: Sequence[int]) -> list[Section]:
    """Return the sections with only these of their numbered panels."""
    panels = numbered_panels(sections)
    chosen = [panels[index] for index in indices]
    kept = []
    for _, group in groupby(chosen, key=lambda panel: id(panel[0])):
        [section, *_], curves = zip(*group, strict=True)
        own = replace(section, curves=tuple(chain(*curves)))
        # A headline describes all the section's panels, so it is dropped from a subset.
        kept.append(own if len(own.curves) == len(section.curves) else replace(own, headline=""))
    return kept


def draw_on(given: Axes | Sequence[Axes], sections: Sequence[Section]) -> list[Axes]:
    """Draw one sweep on each of the caller's axes, and return those."""
    sweeps = [curves for section in sections for curves in _sweeps(section)]
    every_axes: list[Axes] = list(np.ravel(np.array(given, dtype=object)))
    if len(every_axes) != len(sweeps):
        raise InputError(
            f"the table has {len(sweeps)} lines ({'; '.join(c[0].fixed for c in sweeps[:4])}"
            f"{'; …' if len(sweeps) > 4 else ''}), each of which needs axes of its own, and "
            f"{len(every_axes)} were given. Filter the rows, or give a list of axes."
        )
    for axes, curves in zip(every_axes, sweeps, strict=True):
        draw_panel(axes, curves)
        axes.set_ylabel(risk_label(curves), parse_math=False)
    return every_axes
