"""What all figures share: their style, their files, and a plain grid of panels."""

import io
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from ..reports.latex import Caption, figure_environment, with_symbols

# In inches.
EDGE, LINE, CHARACTER = 0.08, 0.15, 0.064
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _ABOVE, _BELOW = 2.55, 2.0, 0.7, 0.15, 0.32, 0.5
# Conferences reject Type 3 fonts.
_FONTS = {"pdf.fonttype": 42, "ps.fonttype": 42}
_STYLE: list[Any] = [
    "default",
    {"font.size": 8.5, "text.usetex": False, "svg.hashsalt": "scolab", **_FONTS},
]


class Canvas(Figure):
    caption = Caption()
    settings: Mapping[str, Any] = MappingProxyType({})  # a venue's, over scolab's own
    caution = ""  # why it is not fit to print, if it is not

    @contextmanager
    def styled(self) -> Iterator[None]:
        with house_style(), matplotlib.style.context(dict(self.settings)):
            yield

    def latex(self, name: str) -> str:
        """Return the environment, caption and table for this figure, once saved as `name`.pdf."""
        return figure_environment(name, self.caption)

    def _repr_png_(self) -> bytes:
        """Render for a notebook, which otherwise shows a figure only after importing pyplot."""
        return file_of(self, "png", dpi=130)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save in the figure's style, which must apply now too, as ticks are made at draw time."""
        with self.styled():
            super().savefig(*args, **kwargs)


@contextmanager
def house_style() -> Iterator[None]:
    """Apply scolab's Matplotlib style, whatever the user's own settings."""
    with matplotlib.style.context(_STYLE):
        yield


def file_of(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    """Return the bytes of a figure in the format `kind`, undated so as to be reproducible."""
    buffer = io.BytesIO()
    metadata = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind, {})
    figure.savefig(buffer, format=kind, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def wrapped(text: str, width: float, bold: bool = False) -> list[str]:
    return textwrap.wrap(text, int(width / (CHARACTER * (1.13 if bold else 1))))


@contextmanager
def panel_grid(
    rows: int, columns: int, title: str, note: str, gap: float = 0.0
) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its grid of axes, with a title and a note that make it self-contained."""
    width = columns * (_LEFT + _WIDTH + _RIGHT + gap)
    above, below = wrapped(title, width - 2 * EDGE, bold=True), wrapped(note, width - 2 * EDGE)
    top, bottom = EDGE + LINE * len(above), EDGE + LINE * len(below)
    height = top + rows * (_ABOVE + _HEIGHT + _BELOW) + bottom
    layout = {
        "left": _LEFT / width,
        "right": 1 - (_RIGHT + gap) / width,
        "top": 1 - (top + _ABOVE) / height,
        "bottom": (bottom + _BELOW) / height,
        "wspace": (_LEFT + _RIGHT + gap) / _WIDTH,
        "hspace": (_ABOVE + _BELOW) / _HEIGHT,
    }
    panels = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": "medium",
        "legend.frameon": False,
        "legend.fontsize": "small",
        "legend.labelspacing": 0.25,
        "lines.linewidth": 1.0,
    }
    with house_style(), matplotlib.style.context(panels):
        figure = Canvas(figsize=(width, height))
        figure.caption = Caption(lead=[with_symbols(title)], notes=[with_symbols(note)])
        plain: dict[str, Any] = {"x": EDGE / width, "parse_math": False}
        figure.text(y=1 - EDGE / height, s="\n".join(above), va="top", weight="bold", **plain)
        figure.text(y=EDGE / height, s="\n".join(below), va="bottom", color="0.3", **plain)
        yield figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=layout)
