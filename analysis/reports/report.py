"""The verification as one HTML page that needs no other file and no network."""

import base64
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from ..figures.canvas import file_of, house_style
from ..figures.drawings import figure_of
from ..figures.look import Look
from ..figures.rates import numbered_panels
from ..notation import as_printed
from .exports import Table
from .findings import Finding, conclusion, findings, tally, verdict_of
from .latex import MINUS_SIGN
from .scoreboard import AS_EXPECTED, Chapter

_POINTS = 72
_FORMULA_SIZE = 15
_SMALL = 3.1, 2.1  # inches, which a phone can show


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def typeset(formula: str) -> str:
    """Return a formula as the data URL of SVG outlines, which need neither a font nor a script."""
    with house_style():
        font = FontProperties(size=_FORMULA_SIZE, math_fontfamily="cm")
        width, height, depth, *_ = MathTextParser("path").parse(f"${formula}$", _POINTS, font)
        figure = Figure(figsize=((width + 2) / _POINTS, (height + 4) / _POINTS), frameon=False)
        figure.text(0, (depth + 2) / (height + 4), f"${formula}$", fontproperties=font)
        return _data_url(file_of(figure, "svg"), "svg+xml")


def _entry(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.5g}"
    return str(value)


def _small_picture(finding: Finding) -> str:
    """Return the one panel that a finding quotes, or all of a study's at a phone's width."""
    sections, whole = finding.shown.evidence.sections, finding.shown.evidence.figure
    if not sections and whole.axes:
        size = _SMALL[0], _SMALL[1] + 1.5 * ((len(whole.axes) - 1) // 2) + 0.4
        return _data_url(file_of(figure_of(whole, Look(size=size)), "png"), "png")
    for number, (_, curves) in enumerate(numbered_panels(sections), start=1):
        if any(curve.fit and curve.fit.slope == finding.check.measured for curve in curves):
            figure = figure_of(sections, Look(size=_SMALL, panels=(number,)))
            return _data_url(file_of(figure, "png"), "png")
    return ""


def report(
    chapters: Sequence[Chapter],
    pictures: Mapping[str, bytes],
    table1: Table | None,
    about: Mapping[str, object],
) -> str:
    """Render the page. `pictures` has each chapter's PNG by name; `about` describes the run."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "typeset": typeset,
        "png": lambda name: _data_url(pictures[name], "png"),
        "small_picture": _small_picture,
        "verdict": verdict_of,
        "tally": tally,
        "entry": _entry,
        "as_printed": lambda text: as_printed(MINUS_SIGN.sub("−", text)),
    }
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    return page.render(
        chapters=chapters,
        table1=table1,
        conclusion=conclusion(chapters),
        findings=findings(chapters),
        fine=AS_EXPECTED,
        **about,
    )
