"""A sweep's panels with nothing but their curves, and the caption and table that say the rest."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ..bounds import VARIABLES
from ..curves import Curve, Section, fixed_along
from ..measured_curve import variable_columns
from ..notation import in_greek
from ..reports.latex import Caption, Typeset, escaped, from_mathtext, letters, with_symbols
from ..verdicts import MEANINGS
from ..wording import at, caveats, in_words, listed, origins, sentences_of, signed
from .canvas import Canvas, house_style
from .lettering import literal
from .panels import draw_curves, intervals_of, legend_text, styles_of, thinning_of

Panel = tuple[Section, list[Curve]]
_LETTER = re.compile(r"η|(?<![A-Za-z_'’.])(?!e[+-]?\d)[A-Za-z](?![\w'’])")  # not the e of 1e-6


def _as_mathtext(text: str) -> str:
    """Set the variables and products in scolab's own words as mathematics."""
    text = in_greek(_LETTER.sub(r"$\g<0>$", literal(text)), as_mathtext=True)
    text = re.sub(r"(?<=[\w)$])\*(?=[\w($])", r"$\\cdot $", text)
    text = re.sub(r"\^(\d+(?:\.\d+)?)", r"$^{\1}$", text)
    return re.sub(r"(?<!\\)\$\$", "", text).replace("η", r"\eta ")


def _other_values(curves: Sequence[Curve]) -> Iterator[str]:
    """Yield the value of each further constant that a user's rate or settings mention."""
    stated, values = fixed_along(curves), dict[str, set[float]]()
    mentioned = set(re.findall(r"[^\W\d]\w*", stated))
    for curve in (each for each in curves if each.provenance == "user"):
        own = variable_columns(curve.points)
        mentioned |= curve.bound.rate.uses(own) if curve.bound else set()
        for name in (name for name in own if name not in VARIABLES):
            values.setdefault(name, set()).update(own[name])
    for name, [value, *others] in values.items():
        if name in mentioned and not others and not re.search(rf"\b{name} = ", stated):
            yield f"{name} = {value:.6g}"


def _titles(panels: Sequence[Panel]) -> Iterator[str]:
    """Yield for each panel, as mathtext, what sets it apart from the others."""
    names = [section.title_parts for section, _ in panels]
    common = len([*takewhile(lambda parts: len({*parts}) == 1, zip(*names, strict=False))])
    varies = len({fixed_along(curves) for _, curves in panels}) > 1
    for name, (_, curves) in zip(names, panels, strict=True):
        fixed = (literal if curves[0].provenance == "table" else _as_mathtext)(fixed_along(curves))
        yield ", ".join(filter(None, [*map(literal, name[common:]), fixed if varies else ""]))


def _described(panels: Sequence[Panel]) -> Iterator[str]:
    """Yield a phrase on each panel, which names its instance where that changes."""
    titles = [section.title for section, _ in panels]
    metrics = {curves[0].metric for _, curves in panels}
    for index, (section, curves) in enumerate(panels):
        curve = curves[0]
        new = len({*titles}) > 1 and titles[index - 1 : index] != [section.title]
        what = f"{section.title}, " * new + f"{in_words(curve.metric)} " * (len(metrics) > 1)
        fixed = ", ".join(filter(None, [fixed_along(curves), *_other_values(curves)]))
        phrase = at(f"against {curve.symbol}", fixed)
        if curve.provenance == "table":
            yield what + phrase
        else:
            latex = with_symbols(what).latex + from_mathtext(_as_mathtext(phrase)).latex
            yield Typeset(what + phrase, latex)


def _claims(sections: Sequence[Section]) -> Iterator[str]:
    claims = {bound: label for section in sections for bound, label in section.claims.items()}
    for bound, label in claims.items():
        line = f"The dashed line for {label}" if label else "The dashed line"
        before = f"{line} is the claim ({bound.source}) that {bound.subject} is "
        factor = f" up to a factor of ${bound.up_to.latex}$" if bound.up_to else ""
        after = with_symbols(f"{bound.proviso}.").latex
        yield Typeset(bound.order, f"{escaped(before)}${bound.latex}${factor}{after}")
    if not all(bound.exact_constants for bound in claims):
        yield "A rate has no constant, so the line's height is arbitrary."


def _numbers(curve: Curve) -> list[str]:
    slope = "no fit"
    if curve.spread:
        slope = f"ratio varies {curve.spread:.1f}-fold"
    elif curve.fit:
        value, low, high = curve.fit.slope
        margin = rf"\pm{max((high - low) / 2, 0.001):.3f}" if high > low else ""
        slope = Typeset(signed(value), f"${signed(value)}{margin}$")
    unclaimed = math.isnan(curve.predicted) or curve.crossover
    claimed = "" if unclaimed else Typeset("", f"${signed(curve.predicted, 2)}$")
    return [slope, claimed, curve.verdict.word]


def _needs_its_reason(curve: Curve) -> bool:
    return bool(curve.bound and (curve.bound.exact_constants or curve.bound.up_to))


def caption_of(
    panels: Sequence[Panel], quantities: Sequence[str], names: dict[str, str]
) -> Caption:
    sections = list({id(section): section for section, _ in panels}.values())
    curves = [curve for _, own in panels for curve in own]
    titles = list(dict.fromkeys(section.title for section in sections))
    what = " and ".join(dict.fromkeys(quantities))
    # A file's name is no title, and nor is the name of a construction that was given none.
    named = len(titles) == 1 and curves[0].provenance != "table" and titles != ["construction"]
    lead = [f"{what[:1].upper()}{what[1:]}" + (f", on {titles[0]}." if named else ".")]
    # A headline describes all of its section's panels, so it is dropped from a subset.
    whole = (s for s in sections if s.headline and all(curve in curves for curve in s.curves))
    lead += (with_symbols(section.headline) for section in whole)
    # A paper's own instance needs no word on where it is from.
    borrowed = (s for s in sections if s.provenance not in ("table", "user"))
    known = origins((section.instance, section.provenance) for section in borrowed)
    marks = f"Markers are measured, with {intervals_of(curves)}."
    if all(curve.is_taken_as_exact for curve in curves):
        marks = "Markers are single values."
    marks += thinning_of(curves)
    if any((curve.usable["y_exact"] > 0).any() for curve in curves):
        marks += " Thin lines are exact expectations."
    if curves[0].references:
        marks += " Grey lines are other rates, drawn through the first point."
    methods = (text for s in sections for text in sentences_of(s.method))
    cautions = caveats([section.provenance for section in sections])
    notes = [marks, *_claims(sections), *(s.scope for s in sections), known, *methods]
    rows, remarked = [], dict[str, list[str]]()
    for letter, (_, own) in zip(letters(len(panels)), panels, strict=True):
        label = f"({letter})" if len(panels) > 1 else ""
        for curve in (curve for curve in own if curve.is_reported):
            name = names.get(curve.label, curve.label)
            rows.append([label if curve is own[0] else "", name, *_numbers(curve)])
            # A paper's reader needs no advice, but does need what a word alone leaves out.
            said = [curve.verdict.reason] if _needs_its_reason(curve) else []
            said += (note for note in curve.notes if note != curve.verdict.advice)
            for note in dict.fromkeys(said):
                remarked.setdefault(note, []).append(f"{label} {name}".strip())
    verdicts = {curve.verdict.word for curve in curves if not _needs_its_reason(curve)}
    remarks = [f"{word.capitalize()}: {MEANINGS[word]}." for word in MEANINGS if word in verdicts]
    for note, whose in remarked.items():
        remarks.append(
            f"For {'every curve' if len(whose) == len(rows) else listed(whose)}: {note}."
        )
    return Caption(
        name=titles[0],
        lead=lead,
        panels=[*_described(panels)],
        notes=[*dict.fromkeys(filter(None, notes)), with_symbols(cautions)],
        origins=known,
        slopes=rows,
        slope_notes=remarks,
    )


def bare_figure(panels: Sequence[Panel], labels: Sequence[str], names: dict[str, str]) -> Canvas:
    """Draw the panels for `typeset` to arrange, with these y labels and new names of curves."""
    styles = styles_of([curve for _, curves in panels for curve in curves])
    exact = any((c.usable["y_exact"] > 0).any() for _, curves in panels for c in curves)
    with house_style():
        figure = Canvas()
        every_axes = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, (_, curves), label, title in zip(
            every_axes, panels, labels, _titles(panels), strict=True
        ):
            shown = [legend_text(names.get(curve.label, curve.label)) for curve in curves]
            draw_curves(axes, curves, styles, shown, roomy=False)
            for curve in (
                () if exact else curves
            ):  # where lines mean nothing else, they join markers
                line = {"color": styles[curve.label]["color"], "linewidth": 0.6, "zorder": 1}
                axes.plot(curve.usable["x"], curve.usable["y"], **line)
            axes.set_ylabel(label, parse_math=False)
            axes.set_title(title, loc="left")
    return figure
