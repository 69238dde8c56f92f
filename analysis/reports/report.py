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
from .exports import MINUS_SIGN, Table
from .scoreboard import AS_EXPECTED, Chapter, conclusion, failing

_POINTS = 72
_FORMULA_SIZE = 15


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
        "entry": _entry,
        "minus": lambda text: MINUS_SIGN.sub("−", text),
    }
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    return page.render(
        chapters=chapters,
        table1=table1,
        conclusion=conclusion(chapters),
        failing=failing(chapters),
        fine=AS_EXPECTED,
        **about,
    )
