"""The figure of a sweep: a row of panels for each section, with the words to travel alone."""

import io
import math
import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from .curves import Curve, Section
from .panels import draw_panel
from .wording import CAVEAT, OWN_PROBLEM, PROVENANCE

MOST_PANELS = 12  # of one section

# Conferences reject Type 3 fonts.
_STYLE: list[Any] = ["default", {"font.size": 8.5, "pdf.fonttype": 42, "text.usetex": False}]
# In inches. A fixed layout takes a fraction of the time that a solved one does.
_PANEL_WIDTH, _PANEL_HEIGHT = 1.92, 1.9
_LEFT, _GAP, _RIGHT, _ABOVE, _BELOW, _EDGE = 0.66, 0.5, 0.14, 0.42, 0.5, 0.08
_LINE, _CHARACTER = 0.15, 0.064


def _panels(section: Section) -> list[list[Curve]]:
    """Of too many, an even selection from each axis."""
    panels = [list(curves) for _, curves in groupby(section.curves, key=lambda curve: curve.sweep)]
    by_axis = [list(group) for _, group in groupby(panels, key=lambda curves: curves[0].axis)]
    if len(panels) <= MOST_PANELS:
        return panels
    each = max(1, MOST_PANELS // len(by_axis))
    return [panel for group in by_axis for panel in group[:: math.ceil(len(group) / each)]]


class _Page:
    """Places text and panels from the top down, in inches; its height is known at the end."""

    def __init__(self, columns: int) -> None:
        self.columns = columns
        self.width = max(_LEFT + columns * (_PANEL_WIDTH + _GAP) - _GAP + _RIGHT, 4.2)
        self.height = _EDGE
        self._texts: list[tuple[float, str, dict[str, Any]]] = []
        self._panels: list[tuple[float, int, list[Curve]]] = []

    def write(self, text: str, bold: bool = False, color: str = "black") -> None:
        room = int((self.width - 2 * _EDGE) / (_CHARACTER * (1.13 if bold else 1)))
        style = {"fontweight": "bold" if bold else "normal", "color": color}
        for line in textwrap.wrap(text, room):
            self.height += _LINE
            self._texts.append((self.height - 0.04, line, style))

    def add_panels(self, panels: list[list[Curve]]) -> None:
        for number, curves in enumerate(panels):
            column = number % self.columns
            if column == 0:
                self.height += _ABOVE + _PANEL_HEIGHT + _BELOW
            self._panels.append((self.height - _BELOW, column, curves))

    def draw(self) -> Figure:
        width, height = self.width, self.height + _EDGE
        figure = Figure(figsize=(width, height))
        for depth, line, style in self._texts:
            figure.text(_EDGE / width, 1 - depth / height, line, parse_math=False, **style)
        panel_width = (width - _LEFT - _RIGHT + _GAP) / self.columns - _GAP
        for depth, column, curves in self._panels:
            left = _LEFT + column * (panel_width + _GAP)
            box = (left / width, 1 - depth / height, panel_width / width, _PANEL_HEIGHT / height)
            axes = figure.add_axes(box)
            draw_panel(axes, curves)
            if column == 0:
                axes.set_ylabel(f"excess risk, {curves[0].points['iterate'].iloc[0]} iterate")
        return figure


def rates_figure(sections: Sequence[Section]) -> Figure:
    most = max(len(_panels(section)) for section in sections)
    page = _Page(columns=most if most <= 4 else 3 if most in (5, 6, 9) else 4)
    for bound, group in groupby(sections, key=lambda section: section.bound):
        of_one_claim = list(group)
        if bound:
            page.write(f"Claim ({bound.source}): {bound.statement}.")
        for section in of_one_claim:
            page.height += _LINE / 2
            panels, sweeps = _panels(section), len({curve.sweep for curve in section.curves})
            shown = f"; {len(panels)} of {sweeps} sweeps shown" if len(panels) < sweeps else ""
            page.write(f"{section.title}. {section.headline}", bold=True)
            page.write(
                f"Instance: {PROVENANCE[section.provenance]}{shown}. {section.method}", color="0.3"
            )
            page.add_panels(panels)
        page.write(of_one_claim[0].remark, bold=True)
        page.height += _LINE / 3
    page.write(
        f"Bars and ± are 95% intervals; a claimed rate has no constant. {OWN_PROBLEM} {CAVEAT}",
        color="0.3",
    )
    return page.draw()


def render(sections: Sequence[Section]) -> dict[str, bytes]:
    """The figure as PNG and PDF, whatever the user's Matplotlib settings."""
    files = {}
    with matplotlib.style.context(_STYLE):
        figure = rates_figure(sections)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=200, metadata=metadata)
            files[kind] = buffer.getvalue()
    return files
