"""What all figures share: their style, their files, and a plain grid of panels."""

import io
import logging
import re
import textwrap
import warnings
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
_NO_GLYPH = r"Glyph (\d+) .*missing from|Matplotlib currently does not support .* natively"
_NO_GLYPH_IN_A_FORMULA = re.compile(r"does not have a glyph for .* \[U\+(\w+)\]")
_MOST_NAMED = 12  # characters


class Canvas(Figure):
    caption = Caption()
    settings: Mapping[str, Any] = MappingProxyType({})  # a venue's, over scolab's own
    caution = ""  # why it is not fit to print, if it is not
    undrawn: frozenset[str] = frozenset()  # the characters that its fonts were found to lack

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
        with self.styled(), _characters_lacked() as lacked:
            super().savefig(*args, **kwargs)
        if not self.undrawn.issuperset(lacked):
            self.undrawn = self.undrawn.union(lacked)
            logging.getLogger("scolab").warning(_caution_on(list(dict.fromkeys(lacked))))


def _caution_on(lacked: list[str]) -> str:
    named = " ".join(c if c.isprintable() else f"U+{ord(c):04X}" for c in lacked[:_MOST_NAMED])
    more = f" and {len(lacked) - _MOST_NAMED} more" if lacked[_MOST_NAMED:] else ""
    return (
        f"Caution: the figure's fonts cannot draw {named}{more}. Avoid those characters, or "
        "change the labels with --xlabel, --ylabel or --name."
    )


@contextmanager
def _characters_lacked() -> Iterator[list[str]]:
    """Collect the characters that the fonts lack, in place of Matplotlib's warning on each."""
    lacked: list[str] = []
    show, formulas = warnings.showwarning, logging.getLogger("matplotlib.mathtext")

    def on_a_warning(message: Warning | str, *details: Any, **more: Any) -> None:
        if not (found := re.match(_NO_GLYPH, str(message))):
            show(message, *details, **more)
        elif found[1]:
            lacked.append(chr(int(found[1])))

    def is_about_something_else(record: logging.LogRecord) -> bool:
        if found := _NO_GLYPH_IN_A_FORMULA.search(record.getMessage()):
            lacked.append(chr(int(found[1], 16)))
        return not found

    formulas.filters.insert(0, is_about_something_else)  # before that of any enclosing block
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("always", _NO_GLYPH)
            warnings.showwarning = on_a_warning
            yield lacked
    finally:
        formulas.removeFilter(is_about_something_else)


@contextmanager
def house_style() -> Iterator[None]:
    """Apply scolab's Matplotlib style, whatever the user's own settings."""
    # Measuring a text also warns of its characters, which `savefig` names once.
    with matplotlib.style.context(_STYLE), _characters_lacked():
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
