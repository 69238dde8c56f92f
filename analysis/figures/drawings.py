"""Draw any result in the look that a user asks for, and write the figure's files."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError, errors_prefixed, match_name
from ..bounds import VARIABLES, Rate
from ..curves import Curve, Section
from ..measured_curve import rates_at, variable_columns
from ..verdicts import Verdict
from .bare_rates import bare_figure, caption_of
from .canvas import Canvas, file_of
from .look import USUAL, Look
from .panels import legend_text
from .rates import (
    draw_on,
    metric_label,
    numbered_panels,
    rates_figure,
    risk_label,
    split,
    with_only,
)
from .typesetting import columns_for, typeset

# The sections of a sweep, or any other figure as it is drawn in scolab's own style.
Drawing: TypeAlias = Sequence[Section] | Figure


@dataclass(frozen=True, kw_only=True, eq=False)
class _OverRate(Curve):
    """A curve divided by its claimed rate. It is only drawn, and keeps the original's verdict."""

    over_rate = True
    original: Curve

    @cached_property
    def verdict(self) -> Verdict:
        return self.original.verdict

    @property
    def spread(self) -> float | None:
        return self.original.spread


def _over_rate(curve: Curve, section: Section) -> Curve:
    if (bound := section.bound or curve.bound) is None:
        raise InputError("--ratio divides by a claimed rate. Give one with --rate and --bound.")
    rows = curve.points
    rates = rates_at(rows, replace(bound, up_to=None))
    measured = [name for name in ("y", "y_stderr", "y_exact", "y_low", "y_high") if name in rows]
    level = curve.bound and replace(curve.bound, rate=Rate.parse("1"), up_to=None)
    divided = rows.assign(**{name: rows[name] / rates for name in measured})
    same: dict[str, Any] = {each.name: getattr(curve, each.name) for each in fields(Curve)}
    same.update(points=divided, bound=level)
    return _OverRate(**same, original=curve)


def _as_asked(sections: Sequence[Section], look: Look) -> Sequence[Section]:
    """Give each curve the look's further rates and its scale."""
    if not look.lines and look.xscale == USUAL.xscale:
        return sections
    curves = (curve for section in sections for curve in section.curves)
    names = dict.fromkeys(name for curve in curves for name in variable_columns(curve.points))
    with errors_prefixed("--line"):
        rates = [Rate.parse(each, [k for k in names if k not in VARIABLES]) for each in look.lines]
    references = [(rate, rate.uses(names)) for rate in rates]
    changed = partial(replace, references=references, on_linear_axis=look.xscale == "linear")
    return [replace(section, curves=tuple(map(changed, section.curves))) for section in sections]


def _new_names(labels: Iterable[str], look: Look) -> dict[str, str]:
    known = list(dict.fromkeys(labels))
    with errors_prefixed("--name"):
        names = {match_name(old, known, "curve"): new for old, new in look.names.items()}
        if len({names.get(label, label) for label in known}) < len(known):
            raise InputError("two curves would have the same name. Give each its own.")
    return names


def _names_in(sections: Sequence[Section], look: Look) -> dict[str, str]:
    return _new_names((curve.label for section in sections for curve in section.curves), look)


def _renamed(curve: Curve, names: dict[str, str]) -> Curve:
    return replace(curve, name=names[curve.label]) if curve.label in names else curve


def _as_shown(sections: Sequence[Section], look: Look) -> list[Section]:
    """Return the chosen panels' sections, with their curves renamed and divided as asked."""
    names, shown = _names_in(sections, look), []
    for section in with_only(sections, look.chosen(len(numbered_panels(sections)))):
        curves = [_renamed(curve, names) for curve in section.curves]
        curves = [_over_rate(curve, section) if look.ratio else curve for curve in curves]
        shown.append(replace(section, curves=tuple(curves)))
    return shown


def _relabel(panels: Iterable[Axes], look: Look) -> None:
    for axes in panels:
        if axes.get_ylabel() and look.ylabel is not None:
            axes.set_ylabel(look.ylabel, parse_math=False)
        for each in (axes, *axes.child_axes):  # under a direct sum, a strip has the x axis
            if each.get_xlabel() and look.xlabel is not None:
                each.set_xlabel(look.xlabel, parse_math=False)


def _printed_rates(sections: Sequence[Section], look: Look) -> Canvas:
    every, names = numbered_panels(sections), _names_in(sections, look)
    chosen = (every[index] for index in look.chosen(len(every)))
    panels = [(section, part) for section, curves in chosen for part in split(curves)]
    columns_for(len(panels), look)  # this refuses too many before any is drawn
    drawn = [(s, [_over_rate(c, s) for c in own] if look.ratio else own) for s, own in panels]
    figure = bare_figure(drawn, [metric_label(own[0]) for _, own in drawn], names)
    over = ", divided by the claimed rate" if look.ratio else ""
    quantities = [risk_label(own) + over for _, own in panels]
    caption = caption_of(panels, quantities, names)
    # Two figures of one sweep must not have the same label.
    name = " ".join([caption.name, *map(str, look.panels), "ratio" * look.ratio])
    figure.caption = replace(caption, name=name)
    _relabel(figure.axes, look)
    typeset(figure, figure.axes, look)
    return figure


def _redrawn(original: Figure, look: Look) -> Canvas:
    if look.xscale != USUAL.xscale:
        raise InputError("--xscale is for the curves of a sweep or a table. Leave it out.")
    if look.ratio or look.lines:
        flag = "--ratio" if look.ratio else "--line"
        raise InputError(f"{flag} is for a sweep, which has a claimed rate. Leave it out.")
    if look.panels and not look.for_print:
        raise InputError("on this figure --panels needs --style or --size too. Give one.")
    figure = pickle.loads(pickle.dumps(original))  # a deep copy stays tied to the original's lists
    assert isinstance(figure, Canvas)
    panels = [axes for axes in figure.axes if axes.axison]
    legends = [legend for axes in panels if (legend := axes.get_legend())]
    names = _new_names((text.get_text() for each in legends for text in each.get_texts()), look)
    for axes in panels:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handle.set_label(legend_text(names[label]) if label in names else label)
    for text in (text for each in legends for text in each.get_texts() if text.get_text() in names):
        text.set_text(legend_text(names[text.get_text()]))
    _relabel(panels, look)
    if look.for_print:
        typeset(figure, [panels[index] for index in look.chosen(len(panels))], look)
    return figure


def figure_of(drawing: Drawing, look: Look = USUAL) -> Figure:
    if isinstance(drawing, Figure):
        return drawing if look == USUAL else _redrawn(drawing, look)
    drawing = _as_asked(drawing, look)
    if look.for_print:
        return _printed_rates(drawing, look)
    figure = rates_figure(_as_shown(drawing, look))
    _relabel(figure.axes, look)
    return figure


def draw_on_axes(given: Axes | Sequence[Axes], sections: Sequence[Section], look: Look) -> Figure:
    """Draw one sweep on each of the caller's axes, in the caller's style."""
    if look.for_print:
        raise InputError(
            "your own axes keep their own style and size. Leave out ax, or style and size."
        )
    every_axes = draw_on(given, _as_shown(_as_asked(sections, look), look))
    _relabel(every_axes, look)
    return every_axes[0].figure.figure


def caution_of(figure: Figure) -> str:
    return figure.caution if isinstance(figure, Canvas) else ""


def files_of(
    stem: str, figure: Figure, look: Look, formats: Sequence[str] = ("png", "pdf")
) -> dict[str, bytes]:
    """Return a figure's files by name. One that is for print has its caption beside it."""
    dpi = 300 if look.style else 200
    files = {f"{stem}.{kind}": file_of(figure, kind, dpi) for kind in formats}
    if look.for_print and isinstance(figure, Canvas):
        files[f"{stem}.tex"] = figure.latex(stem).encode()
    return files
