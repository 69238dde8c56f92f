"""The printed account of a sweep."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from ..curves import FAR_FROM_EXACT, Curve, Section, errors_from_exact
from ..metrics import measuring
from ..verdicts import MEANINGS
from ..wording import (
    EXCESS,
    MOST_ROWS,
    PROVENANCE,
    algorithm_label,
    capped_table,
    caveats,
    in_words,
    is_optimum,
    listed,
    paragraph,
    signed,
    table,
)

SLOPE_COLUMNS = ("vary", "at", "algorithm", "slope", "95% interval", "predicted", "verdict")
_GRAVEST_FIRST = ("fails", "unbounded", "differs", "loose")
_MOST_QUOTED = 4
_STATUSES = {
    "diverged": "the iterates ran away from the minimiser (lower η), or a step gave NaN",
    "outside_conditions": "the claims need 1/T ≤ η ≤ 1, and any condition of their own",
    "outside_regime": "ηT is on the other side of n",
    "out_of_range": "it is beyond float64; results.csv has its logarithm",
    "undefined": "the metric has no finite value in some trials",
    "unconverged": "the solver did not converge in some trials; the column has their share",
    "zero": "it is exactly 0",
    "roundoff": "the risk is too small for float64 to resolve",
    "negative": "it has no logarithm; if it is an excess risk, run `scolab check` on the minimum",
    "noise": "the estimate is within 3 standard errors of 0",
}


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def _setting(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _cells(results: pd.DataFrame, metric: str) -> str:
    rows = [["η", "T", "n", "", "algorithm", in_words(metric), "std. error", "exact", "status"]]
    params = pd.DataFrame([json.loads(text) for text in results["params"]], dtype=object)
    searched = [name.partition("_")[2] for name in results.columns if is_optimum(name)]
    varying = [name for name in params if params[name].nunique() > 1 or name in searched]
    for cell in results.to_dict("records"):
        settings = json.loads(cell["params"])
        rows.append(
            [
                *(f"{cell['eta']:g}", str(cell["steps"]), str(cell["n"])),
                " ".join(
                    f"{name}={_setting(settings[name])}" for name in varying if name in settings
                ),
                algorithm_label(cell["algorithm"], cell["algorithm_params"], cell["iterate"]),
                *(_number(cell["y"], 6), _number(cell["y_stderr"], 2)),
                *(_number(cell["y_exact"], 6), cell["status"]),
            ]
        )
    return capped_table(rows, "results.csv")


def slope_row(curve: Curve) -> list[str]:
    slope = interval = "-"
    if curve.fit:
        value, low, high = curve.fit.slope
        slope = signed(value)
        interval = "unknown" if math.isnan(low) else f"[{signed(low)}, {signed(high)}]"
    predicted = "-" if math.isnan(curve.predicted) else signed(curve.predicted, 2)
    verdict = curve.verdict.word or "no claim"
    return [curve.symbol, curve.fixed, curve.label, slope, interval, predicted, verdict]


def _notes(curve: Curve) -> Iterator[str]:
    notes = "; ".join(curve.notes)
    if curve.fit and not (curve.fit.straight or curve.crossover):
        notes += "; local slopes " + " ".join(signed(s, 2) for s in curve.fit.local_slopes)
    if notes:
        where = f"{curve.symbol} at {curve.fixed}, {curve.label}" if curve.fixed else curve.label
        if not curve.name and curve.metric != EXCESS:
            where = f"{in_words(curve.metric)}, {where}"
        yield paragraph(f"{where}: {notes}.", "  * ", "    ")


def _scope(section: Section) -> str:
    if not (section.scope and section.bound):
        return ""
    flags = f'--rate "{section.bound.rate.formula}" --bound {section.bound.side}'
    return f"{section.scope} To compare every algorithm with its rate, add {flags}."


def _section(section: Section) -> Iterator[str]:
    curves = section.curves
    header = list(SLOPE_COLUMNS)
    rows = [header, *map(slope_row, curves)]
    if section.provenance == "table":
        header[2] = "curve"
        rows = [[symbol, *rest] for symbol, _, *rest in rows]
    elif any(curve.metric != EXCESS for curve in curves):
        names = ["of", *(in_words(curve.metric) for curve in curves)]
        rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    lines = [
        paragraph(f"{section.title} ({PROVENANCE[section.provenance]})"),
        capped_table(rows, "fits.csv"),
        *(note for curve in curves[:MOST_ROWS] for note in _notes(curve)),
    ]
    yield "\n".join(lines)
    if said := " ".join(
        filter(None, [section.headline, section.explanation, section.method, _scope(section)])
    ):
        yield paragraph(said, "  ")


def _tally(section: Section) -> str:
    counts = Counter(curve.verdict.word for curve in section.curves if curve.bound)
    total = counts.total()
    if len(counts) == 1:
        return f"{next(iter(counts))} on every sweep"
    return listed([f"{word} on {count}" for word, count in counts.items()]) + f" of {total} sweeps"


def _quoted(curve: Curve) -> str:
    assert curve.fit
    whose = f"{curve.label}'s slope in {curve.symbol}" + (curve.fixed and f" at {curve.fixed}")
    return f"{whose} is {signed(curve.fit.slope.value, 2)}"


def _worst(section: Section) -> str:
    """Quote the slope that departs most gravely from the claim, if any does."""
    for word in _GRAVEST_FIRST:
        if own := [c for c in section.curves if c.verdict.word == word and not c.crossover]:
            # Of slopes that depart about as far, the first is quoted.
            curve = max(
                own, key=lambda c: round(abs(c.fit.slope.value - c.predicted), 1) if c.fit else 0
            )
            return f" {_quoted(curve)}, against {signed(curve.predicted, 2)}."
    return ""


def _by_claim(sections: Sequence[Section]) -> list[list[Section]]:
    swept = (section for section in sections if any(len(c.points) > 1 for c in section.curves))
    return [list(own) for _, own in groupby(swept, key=lambda section: section.bound)]


def conclusions(sections: Sequence[Section]) -> Iterator[str]:
    """Yield what the sweeps say of each claim, in a block for each."""
    for own in _by_claim(sections):
        curves = [curve for section in own for curve in section.curves]
        if (bound := own[0].bound) is None:
            fitted = [c for c in curves if c.fit and c.metric == curves[0].metric]
            said = "No rate is claimed, so there is no verdict. Give one with --rate and --bound."
            if 0 < len(fitted) <= _MOST_QUOTED and len(own) == 1:
                slopes = listed([_quoted(curve) for curve in fitted])
                said = f"For the {in_words(curves[0].metric)}, {slopes}. {said}"
            yield paragraph(said)
        elif judged := [each for each in own if any(curve.bound for curve in each.curves)]:
            lines = [paragraph(f"Conclusion on {bound.text} ({bound.source}):")]
            for each in judged:
                lines.append(
                    paragraph(f"{each.title}: {_tally(each)}.{_worst(each)}", "  * ", "    ")
                )
            if any(curve.verdict.word == "differs" for curve in curves):
                lines.append(
                    "  To tell whether a slope that differs is loose or fails, give --toward."
                )
            yield "\n".join(filter(None, [*lines, paragraph(own[0].remark, "  ")]))


def _details(sections: Sequence[Section]) -> Iterator[str]:
    for own in _by_claim(sections):
        if bound := own[0].bound:
            name = "" if bound.name.endswith(bound.rate.formula) else f" {bound.name}"
            yield paragraph(f"Claim{name} ({bound.source}): {bound.statement}.")
        for section in own:
            yield from _section(section)


def _exact_check(results: pd.DataFrame, users: bool) -> Iterator[str]:
    errors = errors_from_exact(results[results["status"] == "ok"])
    if errors.max() > FAR_FROM_EXACT:
        [cell] = results.loc[[errors.idxmax()]].to_dict("records")
        cause = "Either `exact` is wrong, or" if users else "This happens when"
        cause += " the expectation rests on samples too rare for these trials; raise --trials."
        yield paragraph(
            f"Caution: {(errors > FAR_FROM_EXACT).sum()} of the means lie over {FAR_FROM_EXACT} "
            f"standard errors from their exact values. The farthest is {cell['algorithm'].upper()} "
            f"at η = {cell['eta']:g}, T = {cell['steps']}, n = {cell['n']}: "
            f"{cell['y']:.3g} against {cell['y_exact']:.3g}. {cause}"
        )
    elif len(errors) > 1:
        yield paragraph(
            f"Of the {len(errors)} random cells with a closed form, the farthest lies "
            f"{errors.max():.1f} standard errors from it."
        )


def summarise_fits(sections: Sequence[Section]) -> str:
    return "\n\n".join([*conclusions(sections), *_details(sections)])


def summarise(results: pd.DataFrame, sections: Sequence[Section], show_cells: bool) -> str:
    """Return a sweep's printed summary: its conclusion, fits, cells if asked for, and cautions."""
    metric = sections[0].curves[0].metric
    results = measuring(results, metric)
    blocks = [*conclusions(sections), *_details(sections)]
    blocks += [_cells(results, metric)] if show_cells else []
    swept = [section for own in _by_claim(sections) for section in own]
    if not swept:
        blocks += map(paragraph, dict.fromkeys(section.method for section in sections))
    words = {curve.verdict.word for section in swept for curve in section.curves}
    words.update(word for each in sections for c in each.curves for word in c.points["status"])
    key = [[f"{word}:", text] for word, text in (MEANINGS | _STATUSES).items() if word in words]
    if key:
        blocks.append(table(key))
    cautions = caveats([section.provenance for section in sections])
    users = any(section.provenance == "user" for section in sections)
    blocks.append("\n".join([*_exact_check(results, users), paragraph(cautions)]).strip())
    return "\n\n".join(filter(None, blocks))
