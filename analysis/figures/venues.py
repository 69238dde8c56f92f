"""The room and the fonts of each venue, as tueplots has them."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from matplotlib.font_manager import fontManager
from tueplots import bundles, figsizes

from .look import Look

_BUNDLES: dict[str, Callable[..., dict[str, Any]]] = {
    "icml": partial(bundles.icml2024, usetex=False),
    "neurips": partial(bundles.neurips2024, usetex=False),
    "iclr": partial(bundles.iclr2024, usetex=False),
    "aistats": bundles.aistats2025,
    "jmlr": bundles.jmlr2001,
    "slides": bundles.beamer_moml,
}
_TWO_COLUMNS = ("icml", "aistats")
_PAGE_SHAPE = 1.2  # the most height for the text's width, which leaves room for a caption
_SIZES = ("font.size", "axes.labelsize", "legend.fontsize", "xtick.labelsize", "ytick.labelsize")
# Matplotlib ships these, so they stand in on any machine. STIX is drawn after Times.
_TIMES, _COMPUTER_MODERN, _SANS = "STIXGeneral", "cmr10", "DejaVu Sans"
_OTHER_GLYPHS = set('_{}<>|\\"~^')  # cmr10 has TeX's accents and ligatures in their places

# fontTools would remark on the dates in the Computer Modern files, whenever it embeds them.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


class Venue(NamedTuple):
    width: float  # in inches
    most_height: float
    settings: dict[str, Any]  # for Matplotlib


def spans_columns(look: Look) -> bool:
    return look.style in _TWO_COLUMNS and look.width == "page"


def _families(bundle: dict[str, Any], words: str) -> list[str]:
    """Return the fonts in which to look for each character of these words."""
    if bundle["text.usetex"]:  # the venue keeps LaTeX's own font
        return [_COMPUTER_MODERN] * _OTHER_GLYPHS.isdisjoint(words) + [_TIMES, _SANS]
    # Matplotlib embeds only a TrueType font soundly.
    installed = {font.name for font in fontManager.ttflist if font.fname.lower().endswith(".ttf")}
    own = [name for name in bundle[f"font.{bundle['font.family']}"] if name in installed]
    return own[:1] + [_TIMES] * (bundle["font.family"] == "serif") + [_SANS]


def venue_of(look: Look, words: str) -> Venue:
    """Return the room and the settings for a figure that has these words outside its formulas."""
    if not look.style:
        assert look.size
        return Venue(*look.size, dict(zip(_SIZES, (8, 8, 7, 7, 7), strict=True)))
    whole = {"column": "full"} if look.style in _TWO_COLUMNS else {}
    page = _BUNDLES[look.style](**whole)
    bundle = page if look.width == "page" else _BUNDLES[look.style]()
    room = bundle["figure.figsize"][0], _PAGE_SHAPE * page["figure.figsize"][0]
    if look.style == "slides":
        room = room[0], figsizes.beamer_169(rel_height=0.85)["figure.figsize"][1]
    settings = {key: bundle[key] for key in _SIZES} | {
        "font.family": _families(bundle, words),
        "mathtext.fontset": "cm" if bundle["font.family"] == "serif" else "dejavusans",
        "axes.formatter.use_mathtext": True,
    }
    width, height = look.size or room
    return Venue(width, height, settings)
