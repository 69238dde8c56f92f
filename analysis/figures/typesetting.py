"""Fit any figure's panels into a venue's room, in its fonts, and move its words to a caption."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from ..reports.latex import from_mathtext, letters
from .canvas import Canvas
from .legends import add_legend, merged_entries, tell_apart
from .lettering import FORMULA, is_crowded, shown_ticks, thin_ticks, wrap
from .look import Look, NoRoomError
from .venues import Venue, spans_columns, venue_of

# In inches, for a panel with its labels.
_SMALLEST, _NARROW, _MARGINS, _TALLEST = 1.1, 1.5, 0.42, 2.1
_PAGE_HEIGHT = 8.6  # of the text, in the shortest of the venues
_PER_CHARACTER = 0.0105  # square inches of a caption at 10 points
_DPI = 200
_THIN = 0.6  # points
_TURNS = "Where more than two curves coincide, their markers alternate."


def _advice(look: Look) -> str:
    wider = look.style in ("icml", "aistats") and look.width != "page"
    if look.size:
        return "Give a larger --size, or choose fewer panels with --panels."
    if wider:
        return "Give --width page, or choose fewer panels with --panels."
    return "Choose fewer panels with --panels."


def columns_for(count: int, look: Look) -> int:
    """Return the number of panels in a row, or raise NoRoomError."""
    width, height, _ = venue_of(look, "")

    def side(columns: int) -> float:
        return min(width / columns, height / math.ceil(count / columns))

    best = max(range(1, count + 1), key=side)
    if side(best) < _SMALLEST:
        raise NoRoomError(
            f"{count} panels would have under {_SMALLEST} inches each. {_advice(look)}"
        )
    if look.size:
        return best
    # Where the height is free, a row is as full as it can be, and the rows are about equal.
    columns = math.ceil(count / math.ceil(count / min(4, int(width / _NARROW))))
    return columns if side(columns) >= _NARROW else best


def _restyle(axes: Axes, scale: float) -> None:
    """Give a panel that was drawn in another style the fonts and sizes that now apply."""
    settings = matplotlib.rcParams
    for text in axes.findobj(Text):
        text.set(family=settings["font.family"], math_fontfamily=settings["mathtext.fontset"])
        text.set_fontsize(settings["legend.fontsize"])
    for each in (axes, *axes.child_axes):
        for axis in (each.xaxis, each.yaxis):
            axis.label.set_fontsize(settings["axes.labelsize"])
            axis.labelpad = 2
            axis.reset_ticks()
        each.tick_params(labelsize=settings["xtick.labelsize"], width=_THIN, length=2.2, pad=1.8)
        each.tick_params(which="minor", labelbottom=False, labelleft=False, width=_THIN, length=1.2)
        each.spines[:].set_linewidth(_THIN)
    for line in axes.lines:
        line.set(markersize=scale * line.get_markersize(), linewidth=scale * line.get_linewidth())
        line.set_markeredgewidth(scale * 0.9)
    for bars in axes.collections:
        bars.set_linewidth(scale * np.asarray(bars.get_linewidth()))


def _share_y(row: Sequence[Axes]) -> None:
    """Label a row's y axis once, and give it one range unless that would flatten a panel."""
    if len({(axes.get_ylabel(), axes.get_yscale()) for axes in row}) > 1:
        return
    ranges = np.array([axes.get_ylim() for axes in row])
    ends = row[0].yaxis.get_transform().transform(ranges.ravel()).reshape(-1, 2)
    alike = np.ptp(ends) <= 2.5 * np.ptp(ends, axis=1).min()
    for axes in row[1:]:
        axes.set_ylabel("")
        if alike and not row[0].child_axes:
            axes.sharey(row[0])
            axes.set_ylim(ranges.min(), ranges.max())
            axes.tick_params(labelleft=False)


def _share_x(column: Sequence[Axes]) -> None:
    """Label a column's x axis once, and its ticks too if they are the same."""
    if len({axes.get_xlabel() for axes in column}) > 1:
        return
    alike = len({(axes.get_xlim(), axes.get_xscale()) for axes in column}) == 1
    for axes in column[:-1]:
        axes.set_xlabel("")
        axes.tick_params(labelbottom=not alike)


def _show_two_ticks(axes: Axes) -> None:
    """A single tick gives a logarithmic axis no scale, so widen it to the nearer power of ten."""
    if axes.get_yscale() == "log" and len(shown_ticks(axes.yaxis)) == 1:
        low, high = np.log10(axes.get_ylim())
        if low % 1 < -high % 1:
            axes.set_ylim(bottom=10 ** (math.floor(low) - 0.03))
        else:
            axes.set_ylim(top=10 ** (math.ceil(high) + 0.03))


def _take_titles(panels: Sequence[Axes]) -> list[str]:
    """Clear the panels' titles, and return them as mathtext."""
    titles = []
    for axes in panels:
        own = (text for text in axes.get_children() if isinstance(text, Text))
        title = axes.get_title("left")
        plain = any(text.get_text() == title and not text.get_parse_math() for text in own)
        titles.append(title.replace("$", r"\$") if plain else title)
        axes.set_title("", loc="left")
    return titles


def _write_titles(panels: Sequence[Axes], titles: Sequence[str], most_lines: int) -> None:
    """Give each panel its letter, and its title too if all of them fit."""
    for shown in (titles, [""] * len(panels)):
        fitting = []
        for axes, letter, title in zip(panels, letters(len(panels)), shown, strict=True):
            size = matplotlib.rcParams["legend.fontsize"]
            label = axes.set_title(f"({letter}) {title}".strip(), x=0, ha="left", pad=3, size=size)
            fitting.append(wrap(label, axes.bbox.width, most_lines))
        if all(fitting):
            return


def _above_caption(figure: Canvas, look: Look) -> float:
    """Estimate the height that a page has for the figure, given the length of its caption."""
    if look.size or look.style == "slides":
        return math.inf
    caption = figure.caption
    length = sum(len(text) + 3 for text in (*caption.lead, *caption.panels, *caption.notes))
    return _PAGE_HEIGHT - _PER_CHARACTER * length / figure.get_figwidth() - 0.3


def _height(figure: Canvas, look: Look, rows: int, columns: int, legend: float) -> float:
    most = figure.get_figheight()
    if look.size:
        return most
    usual = rows * min(_TALLEST, _MARGINS + 0.62 * figure.get_figwidth() / columns) + legend
    return min(most, usual, max(_above_caption(figure, look), rows * _SMALLEST))


def _describe(figure: Canvas, panels: Sequence[Axes], titles: list[str]) -> None:
    """Say what each panel shows, unless the caption does. A lone title is about all of them."""
    caption = figure.caption
    if caption.panels:
        return
    if len(panels) > 1 and titles[0] and not any(titles[1:]):
        caption = replace(caption, lead=[*caption.lead, from_mathtext(f"Here: {titles[0]}.")])
        titles[0] = ""
    labels = (axes.get_ylabel() if axes.yaxis.label.get_parse_math() else "" for axes in panels)
    phrases = (title or label for title, label in zip(titles, labels, strict=True))
    figure.caption = replace(caption, panels=[*map(from_mathtext, phrases)])


def _arrange(figure: Canvas, panels: Sequence[Axes], look: Look, venue: Venue) -> None:
    columns = columns_for(len(panels), look)
    rows, titles = math.ceil(len(panels) / columns), _take_titles(panels)
    _describe(figure, panels, titles)
    figure.set_size_inches(venue.width, venue.most_height)
    grid = figure.add_gridspec(rows, columns)
    for index, axes in enumerate(panels):
        axes.set_subplotspec(grid[index])
        _restyle(axes, scale=0.68 if venue.width / columns < 2.2 else 0.8)
    legend = add_legend(figure, merged_entries(panels, letters(len(panels))))
    figure.set_size_inches(venue.width, _height(figure, look, rows, columns, legend))
    for row in range(rows):
        _share_y(panels[row * columns : (row + 1) * columns])
    for column in range(columns):
        _share_x(panels[column::columns])
    if not look.style and figure.caption.origins:  # no caption need follow a figure of any --size
        footnote = figure.supxlabel(
            figure.caption.origins, x=0.01, ha="left", size=5.5, color="0.3", parse_math=False
        )
        wrap(footnote, 0.98 * figure.bbox.width)
    figure.set_layout_engine("constrained", w_pad=0.025, h_pad=0.02, wspace=0.03, hspace=0.03)
    engine = figure.get_layout_engine()
    assert engine
    for axes in panels:
        _show_two_ticks(axes)
    engine.execute(figure)
    if len(panels) > 1:
        _write_titles(panels, titles, 2 if panels[0].bbox.height > 0.75 * _DPI else 1)
    # A label may reach a little beyond its panel, into the room of the ticks and the title.
    for axes in panels:
        wrap(axes.xaxis.label, 1.05 * axes.bbox.width)
        wrap(axes.yaxis.label, 1.05 * axes.bbox.height)
    engine.execute(figure)
    for axes in panels:
        thin_ticks(axes)
    engine.execute(figure)
    figure.set_layout_engine("none")  # so that every format has this layout
    if sum(map(tell_apart, panels)):
        figure.caption = replace(figure.caption, notes=[*figure.caption.notes, _TURNS])


def typeset(figure: Canvas, panels: Sequence[Axes], look: Look) -> None:
    """Change a figure so that it has just these of its panels, as the look asks."""
    for artist in (*figure.texts, *(axes for axes in figure.axes if axes not in panels)):
        artist.remove()
    words = (FORMULA.sub("", text.get_text()) for text in figure.findobj(Text))
    venue = venue_of(look, "".join(words).replace(r"\$", ""))
    figure.settings = venue.settings
    figure.caption = replace(figure.caption, spans_columns=spans_columns(look))
    figure.set_dpi(_DPI)
    FigureCanvasAgg(figure)
    with figure.styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")  # told below instead
        _arrange(figure, panels, look, venue)
        figure.draw_without_rendering()
        tiny = any(min(axes.bbox.size) < 0.4 * _DPI for axes in panels)
        if tiny or is_crowded(figure):
            figure.caution = f"The figure's text does not fit. {_advice(look)}"
        elif figure.get_figheight() > _above_caption(figure, look) + 0.4:
            figure.caution = f"The figure and its caption may not fit on a page. {_advice(look)}"
