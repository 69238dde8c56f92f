"""Say what rate was discovered, or how a user's own formula fits."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..discovery.doubts import Doubt, doubts_about
from ..discovery.features import CORRECTION
from ..discovery.formulas import rate_of, written
from ..discovery.measurements import Measurements
from ..discovery.own_model import FittedModel
from ..discovery.terms import DiscoveredRate
from ..means import Estimate
from ..wording import listed, paragraph, rounded, signed, table

_MOST_OUTLIERS_NAMED = 3
_NO_RATE = 0.4  # a misfit in log y


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _subject(measured: Measurements) -> str:
    quantity = "the " * (measured.provenance != "table") + measured.quantity
    return f"For {measured.label}, {quantity}" if measured.label else quantity


def headline(found: DiscoveredRate) -> str:
    rate, subject = rate_of(found), _subject(found.measured)
    if found.is_constant:
        spread = rounded(np.exp(np.ptp(found.measured.log_y)), 2)
        varies = f" It varies {spread}-fold, but no sum of powers predicts that."
        if found.misfit > 3 * _NO_RATE:
            return f"{subject} follows no rate that these points can show.{varies}"
        return f"{subject} has no term beyond a constant." + varies * (found.misfit > _NO_RATE)
    if found.misfit > _NO_RATE:
        return f"{subject} follows no rate that these points can show. The closest is {rate.text}."
    return f"{subject} is of order {rate.text}."


def _exponent(estimate: Estimate) -> str:
    if np.isinf(estimate.low):
        return f"{signed(estimate.value, 2)} (undetermined)"
    digits = 2 if estimate.high - estimate.low > 0.02 else 3
    value, low, high = (signed(each, digits) for each in estimate)
    return f"{value} [{low}, {high}]"


def _terms(found: DiscoveredRate) -> str:
    names, terms = [each.name for each in found.measured.variables], found.leading
    logged = [k for k in range(len(names)) if any(term.log_powers[k].value for term in terms)]
    bases = [*names, *(f"log({names[k]})" for k in logged)]
    rows = [["term", "coefficient", *(f"exponent of {base}" for base in bases), "rules at"]]
    for term in terms:
        exponents = (*term.exponents, *(term.log_powers[k] for k in logged))
        shown = (_exponent(each) if any(each) else "0" for each in exponents)
        where = f"{term.points_ruled} of {len(found.measured.y)} points"
        rows.append([written(term, found.measured).text, f"{term.coefficient:.3g}", *shown, where])
    return table(rows)


def _percent(error: float) -> str:
    return f"{error:.1%}" if error < 0.7 else f"a factor of {rounded(np.exp(error), 2)}"


def _method(found: DiscoveredRate) -> Iterator[str]:
    selection, measured, count = found.selection, found.measured, len(found.terms)
    names = ["a constant", "one term", "two", "three", "four", "five"]
    own = 0 if found.is_constant else count
    rivals = [
        f"{_percent(selection.tried[k].held_out_error)} with {names[k]}{' terms' * (k > 1)}"
        for k in (own - 1, own + 1)
        if 0 <= k < len(selection.tried)
    ]
    error = _percent(selection.chosen.held_out_error)
    weighted = ", weighted by their precision," * bool(np.ptp(measured.noise))
    yield f"Its error on held-out points{weighted} is {error}, against {listed(rivals)}."
    if count > 1 and abs(found.form.softness - 1) > 0.3:
        like = "sharper" if found.form.softness < 1 else "broader"
        yield f"Its crossovers are {like} than those of a sum."
    for term, free in zip(found.terms, found.form.free, strict=True):
        shown = written(term, measured).text
        corrected = np.flatnonzero(free[found.features.columns(CORRECTION)])
        if term.is_lower_order:
            yield (
                f"A further term, about {shown}, is fitted but left out of the rate: it rules "
                "nowhere, and the others bound it."
            )
        elif len(corrected) and term.is_in_the_rate:
            variables = listed([measured.variables[k].name for k in corrected])
            yield f"The term {shown} is fitted with a lower-order correction in {variables}."
    for name, spelling in measured.variables:
        if spelling.startswith("column_") and spelling != name:
            yield f"In the rate, {spelling} stands for {name!r}."
    yield from map(_sentence, measured.notes)


def summarise_rate(found: DiscoveredRate, remedy: Callable[[Doubt], str], test: str) -> str:
    """`remedy` says how to settle a doubt, and `test` how to put the rate to the test."""
    rate = rate_of(found)
    blocks = [
        paragraph(headline(found)),
        table([["To paste", f'--rate "{rate.formula}"'], ["In LaTeX", rate.latex]]),
        _terms(found),
        paragraph(" ".join(_method(found))),
    ]
    by_remedy: dict[str, list[str]] = {}
    for doubt in doubts_about(found):
        by_remedy.setdefault(remedy(doubt), []).append(doubt.text)
    lines = (
        "\n".join(filter(None, [*(paragraph(text, "  * ", "    ") for text in texts), advice]))
        for advice, texts in by_remedy.items()
    )
    blocks += ["\n".join(["What this grid cannot determine:", *lines])] * bool(by_remedy)
    return "\n\n".join([*blocks, test])


def _remarks(fit: FittedModel) -> Iterator[str]:
    measured = fit.measured
    kept = np.delete(np.arange(len(measured.y)), fit.outliers)
    residuals, noise = (measured.log_y - fit.log_fitted)[kept], measured.noise[kept]
    error, expected = (float(np.sqrt(np.mean(each**2))) for each in (residuals, noise))
    yield f"The {len(kept)} points lie {_percent(error)} from the fit, as a root mean square."
    if error > 2 * expected > 0:
        yield (
            f"Their noise is only {_percent(expected)}, so the formula is not exact, and an "
            "unknown may be off by more than its interval."
        )
    if len(fit.outliers):
        named = "; ".join(map(measured.place, fit.outliers[:_MOST_OUTLIERS_NAMED]))
        more = len(fit.outliers) - _MOST_OUTLIERS_NAMED
        yield f"Left out as far outliers: {named}{f'; and {more} more' * (more > 0)}."
    pairs = zip(fit.model.unknowns, fit.estimates, strict=True)
    if vague := [name for name, each in pairs if np.isinf(each).any()]:
        yield (
            f"These points cannot determine {listed(vague)}. Write a number for one, or measure "
            "where its term matters."
        )
    yield from map(_sentence, measured.notes)


def summarise_model(fit: FittedModel) -> str:
    rows: list[Sequence[str]] = [["unknown", "value", "95% interval"]]
    for name, (value, low, high) in zip(fit.model.unknowns, fit.estimates, strict=True):
        interval = "undetermined" if np.isinf([low, high]).all() else f"{low:.5g} to {high:.5g}"
        rows.append([name, f"{value:.5g}", interval])
    heading = f"{_subject(fit.measured)} is fitted as {fit.model.expression.text}."
    return "\n\n".join([paragraph(heading), table(rows), paragraph(" ".join(_remarks(fit)))])
