"""The printed account of a sweep."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from ..curves import NOT_STRAIGHT, Curve, Section
from ..measured_curve import FAR_FROM_EXACT, errors_from_exact
from ..metrics import measuring
from ..verdicts import INCONCLUSIVE, MEANINGS
from ..wording import (
    EXCESS,
    MOST_ROWS,
    PROVENANCE,
    algorithm_label,
    at,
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
_GRAVEST_FIRST = ("fails", "unbounded", "differs", INCONCLUSIVE, "holds", "loose")
_MOST_QUOTED, _MOST_EXPLAINED, _MOST_LOCAL_SLOPES = 4, 8, 10
_STATUSES = {
    "diverged": "the iterates ran away from the minimiser (lower η), or a step gave NaN",
    "outside_conditions": "the claims need 1/T ≤ η ≤ 1, and any condition of their own",
    "outside_regime": "the point is not in the claim's regime, ηT ≤ n or ηT ≥ n",
    "out_of_range": "the value is beyond the range of float64; results.csv has its logarithm",
    "undefined": "the metric has no value in some trials; if it is estimated, raise --test-samples",
    "unconverged": "the solver did not converge in some trials; results.csv has their fraction",
    "zero": "the mean is exactly 0",
    "roundoff": "the risk is too small for float64 to resolve",
    "negative": "the mean is below 0; for an excess risk, test the minimum with `scolab check`",
    "noise": "the estimate is within 3 standard errors of 0",
}


class Conclusion(NamedTuple):
    """What the sweeps say of one claim, in paragraphs."""

    lead: str
    headlines: Sequence[str] = ()  # one for each section
    remarks: Sequence[str] = ()

    @property
    def paragraphs(self) -> list[str]:
        return [self.lead, *self.headlines, *self.remarks]

    @property
    def printed(self) -> str:
        lines = [paragraph(self.lead)]
        lines += (paragraph(headline, "  * ", "    ") for headline in self.headlines)
        lines += (paragraph(remark, "  ") for remark in self.remarks)
        return "\n".join(lines)


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def _setting(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _cells(results: pd.DataFrame, metric: str, stepless: set[str]) -> str:
    """Return the table of cells, with no η and T for the `stepless` algorithms."""
    rows = [["η", "T", "n", "", "algorithm", in_words(metric), "std. error", "exact", "status"]]
    params = pd.DataFrame([json.loads(text) for text in results["params"]], dtype=object)
    searched = [name.partition("_")[2] for name in results.columns if is_optimum(name)]
    varying = [name for name in params if params[name].nunique() > 1 or name in searched]
    for cell in results.to_dict("records"):
        settings = json.loads(cell["params"])
        label = algorithm_label(cell["algorithm"], cell["algorithm_params"], cell["iterate"])
        rows.append(
            [
                *(("-", "-") if label in stepless else (f"{cell['eta']:g}", str(cell["steps"]))),
                str(cell["n"]),
                " ".join(
                    f"{name}={_setting(settings[name])}" for name in varying if name in settings
                ),
                label,
                *(_number(cell["y"], 6), _number(cell["y_stderr"], 2)),
                *(_number(cell["y_exact"], 6), cell["status"]),
            ]
        )
    if all(row[0] == "-" for row in rows[1:]):
        rows = [row[2:] for row in rows]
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


def _gravity(curve: Curve) -> tuple[int, float]:
    """Order curves from the gravest verdict on, and then by how far the slope is from the claim."""
    word = curve.verdict.word
    rank = _GRAVEST_FIRST.index(word) if word in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
    departure = abs(curve.fit.slope.value - curve.predicted) if curve.fit else 0.0
    return rank, 0.0 if math.isnan(departure) else -round(departure, 1)


def _gravest(curves: Sequence[Curve], most: int) -> list[Curve]:
    """Return at most so many of the curves, in their own order."""
    kept = set(sorted(curves, key=_gravity)[:most])
    return [curve for curve in curves if curve in kept]


def remarks_on(curve: Curve) -> list[str]:
    """Return the sentence that comes with a curve's verdict, and then its notes."""
    return list(dict.fromkeys(filter(None, [curve.verdict.reason, *curve.notes])))


def _place(curve: Curve) -> str:
    where = f"{at(curve.symbol, curve.fixed)}, {curve.label}" if curve.fixed else curve.label
    return where if curve.name or curve.metric == EXCESS else f"{in_words(curve.metric)}, {where}"


def _explained(curve: Curve, in_the_headline: bool) -> str:
    remarks = [r for r in remarks_on(curve) if not (in_the_headline and r == curve.verdict.reason)]
    if curve.fit and NOT_STRAIGHT in remarks:
        slopes = curve.fit.local_slopes
        if len(slopes) <= _MOST_LOCAL_SLOPES:
            remarks.append("local slopes " + " ".join(signed(slope, 2) for slope in slopes))
    return paragraph(f"{_place(curve)}: {'; '.join(remarks)}.", "  * ", "    ") if remarks else ""


def _scope(section: Section) -> str:
    if not (section.scope and section.bound):
        return ""
    flags = f'--rate "{section.bound.rate.formula}" --bound {section.bound.side}'
    return f"{section.scope} To compare every algorithm with its rate, add {flags}."


def _section(section: Section) -> Iterator[str]:
    # The rows that do not fit on a screen are the least grave ones.
    shown = _gravest(section.curves, MOST_ROWS)
    curves = [*shown, *(curve for curve in section.curves if curve not in shown)]
    header = list(SLOPE_COLUMNS)
    rows = [header, *map(slope_row, curves)]
    if section.provenance == "table":
        header[2] = "curve"
        rows = [[symbol, *rest] for symbol, _, *rest in rows]
    elif any(curve.metric != EXCESS for curve in curves):
        names = ["of", *(in_words(curve.metric) for curve in curves)]
        rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    claimed = [curve for curve in curves if curve.bound]
    remarked = [curve for curve in shown if curve.is_reported and remarks_on(curve)]
    lines = [
        paragraph(f"{section.title} ({PROVENANCE[section.provenance]})"),
        capped_table(rows, "fits.csv"),
        *(_explained(curve, claimed == [curve]) for curve in _gravest(remarked, _MOST_EXPLAINED)),
    ]
    if len(remarked) > _MOST_EXPLAINED:
        lines.append("  * fits.csv has the reasons and notes for the other curves.")
    yield "\n".join(filter(None, lines))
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


def _trend(curve: Curve) -> str:
    """Say how a curve with no claim moves, as in "train_loss grows as step^0.25"."""
    assert curve.fit
    slope = round(curve.fit.slope.value, 2)
    what = curve.metric if curve.provenance == "table" else f"the {in_words(curve.metric)}"
    power = f"{'grows' if slope > 0 else 'falls'} as {curve.symbol}^{slope:.2f}"
    said = f"{what} {power if slope else f'is level in {curve.symbol}'}"
    if not curve.fit.straight:
        said += " on average"
    if curve.label == curve.metric:
        return f"{said}."
    return f"For {at(curve.label, curve.fixed)}, {said}."


def _headline(section: Section) -> str:
    """Count a section's verdicts, and give the reason for the gravest one."""
    curves = [curve for curve in section.curves if curve.bound]
    worst = min(curves, key=_gravity)
    if len(curves) == 1:
        return f"{section.title}: {worst.verdict.word}, because {worst.verdict.reason}."
    said = [f"{section.title}: {_tally(section)}."]
    if worst.verdict.word in _GRAVEST_FIRST:
        where = f" in {worst.symbol} at {worst.fixed}" if worst.fixed else ""
        said.append(f"For {worst.label}{where}, {worst.verdict.reason}.")
        if worst.fit and worst.fit.straight and worst.verdict.word in ("fails", "loose"):
            slope, claimed = signed(worst.fit.slope.value, 2), signed(worst.predicted, 2)
            said.append(f"Its slope is {slope}, against {claimed}.")
    if grids := [curve.grid for curve in curves if curve.grid and not worst.crossover]:
        grid = max(grids, key=lambda each: each.spread.value)
        so = "" if grid.describes else ", so no constants make the rate describe the risk"
        said.append(f"Over the whole grid {grid.sentence}{so}.")
    if lost := Counter(s for curve in curves for s in curve.covered["status"] if s != "ok"):
        counts = listed([f"{count} {status}" for status, count in lost.items()])
        said.append(f"The slopes leave out cells: {counts}.")
    return " ".join(said)


def _by_claim(sections: Sequence[Section]) -> list[list[Section]]:
    swept = (section for section in sections if any(c.is_reported for c in section.curves))
    return [list(own) for _, own in groupby(swept, key=lambda section: section.bound)]


def conclusions(sections: Sequence[Section]) -> Iterator[Conclusion]:
    for own in _by_claim(sections):
        curves = [curve for section in own for curve in section.curves]
        if (bound := own[0].bound) is None:
            fitted = [c for c in curves if c.fit and c.metric == curves[0].metric]
            said = ["No rate is claimed, so there is no verdict. Give one with --rate and --bound."]
            if len(fitted) <= _MOST_QUOTED and len(own) == 1:
                said[:0] = map(_trend, fitted)
            yield Conclusion(" ".join(said))
        elif judged := [each for each in own if any(curve.bound for curve in each.curves)]:
            claimed = f'"{bound.text}"' if bound.exact_constants else bound.text
            remarks = [own[0].remark] if own[0].remark else []
            if any(curve.verdict.word == "differs" for curve in curves):
                advice = "To tell whether a slope that differs is loose or fails, give --toward."
                remarks.insert(0, advice)
            lead = f"Conclusion on {claimed} ({bound.source}):"
            yield Conclusion(lead, list(map(_headline, judged)), remarks)


def _details(sections: Sequence[Section]) -> Iterator[str]:
    for own in _by_claim(sections):
        if bound := own[0].bound:
            name = f" {bound.name}" if bound.named else ""
            yield paragraph(f"Claim{name} ({bound.source}): {bound.statement}.")
        for section in own:
            yield from _section(section)


def _exact_check(results: pd.DataFrame, users: bool) -> Iterator[str]:
    errors = errors_from_exact(results[results["status"] == "ok"])
    if errors.max() > FAR_FROM_EXACT:
        [cell] = results.loc[[errors.idxmax()]].to_dict("records")
        cause = "Either `exact` is wrong, or" if users else "This happens when"
        cause += (
            " the expectation depends on rare samples that these trials missed; raise --trials."
        )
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


def _fits_in_words(sections: Sequence[Section]) -> list[str]:
    return [*(conclusion.printed for conclusion in conclusions(sections)), *_details(sections)]


def summarise_fits(sections: Sequence[Section]) -> str:
    return "\n\n".join(_fits_in_words(sections))


def summarise(results: pd.DataFrame, sections: Sequence[Section], show_cells: bool) -> str:
    """Return a sweep's printed summary: its conclusion, fits, cells if asked for, and cautions."""
    metric = sections[0].curves[0].metric
    results = measuring(results, metric)
    blocks = _fits_in_words(sections)
    stepless = {curve.label for section in sections for curve in section.curves if curve.stepless}
    blocks += [_cells(results, metric, stepless)] if show_cells else []
    swept = [section for own in _by_claim(sections) for section in own]
    if not swept:
        blocks += map(paragraph, dict.fromkeys(section.method for section in sections))
    # An inequality has no tight or loose, and its reason says all.
    of_an_order = [each for each in swept if not (each.bound and each.bound.exact_constants)]
    words = {curve.verdict.word for section in of_an_order for curve in section.curves}
    words.update(word for each in sections for c in each.curves for word in c.points["status"])
    key = [[f"{word}:", text] for word, text in (MEANINGS | _STATUSES).items() if word in words]
    if key:
        blocks.append(table(key))
    cautions = caveats([section.provenance for section in sections])
    users = any(section.provenance == "user" for section in sections)
    blocks.append("\n".join([*_exact_check(results, users), paragraph(cautions)]).strip())
    return "\n\n".join(filter(None, blocks))
