"""Gather the evidence on a claimed rate, by running and judging its sweeps."""

from collections.abc import Iterator

import pandas as pd

from ...analysis.curves import Curve, Section
from ...analysis.figures.rates import rates_figure
from ...analysis.reports.scoreboard import UNKNOWN, Check, Evidence, Heading
from ...analysis.verdicts import WIDEST_RATIO
from ..claims import CheckedClaim
from ..experiments.sections import sections_of
from ..experiments.sweep import measure_plan
from ..lab import Lab
from ..planning.plan import Plan

_COLUMNS = [
    "params",
    "algorithm",
    "eta",
    "steps",
    "n",
    "trials",
    "excess_risk",
    "stderr",
    "exact",
    "status",
]
# A user's bound holds if it is tight or has slack. With no direction it can only agree.
_HOLDS = "tight or loose or holds or agrees"


def heading(claim: CheckedClaim, name: str) -> Heading:
    bound = claim.bound
    output = r"\bar{w}_T" if claim.iterates == ("average",) else r"\hat{w}"
    order = r"\Omega" if bound.side == "lower" else "O"
    logarithms = rf"\cdot{bound.up_to.latex}" if bound.up_to else ""
    formula = (
        rf"\mathbb{{E}}\,F({output})-F(w^*)={order}\left({bound.rate.latex}\right){logarithms}"
    )
    under = f", under {names[0].upper()}" if len(names := claim.algorithms or ()) == 1 else ""
    return Heading(name, bound.source, bound.statement + under, formula)


def _check(curve: Curve, instance: str, expected: str) -> Check:
    ratio = curve.crossover and bool(curve.ratios)
    what = "risk/rate over" if ratio else "slope in"
    return Check(
        name=f"{instance}{what} {curve.symbol} at {curve.fixed}",
        algorithm=curve.label,
        quantity="ratio" if ratio else "slope",
        predicted=WIDEST_RATIO if ratio else curve.predicted,
        relation="≤" if ratio else "",
        measured=curve.spread if ratio else curve.fit.slope if curve.fit else UNKNOWN,
        verdict=curve.verdict.word,
        expected=expected,
        note="; ".join(curve.notes),
    )


def _meaning(sections: list[Section]) -> str:
    sentences = [text for section in sections for text in (section.headline, section.explanation)]
    sentences.append(sections[0].remark)
    return (
        " ".join(dict.fromkeys(filter(None, sentences)))
        or "The bound holds on every sweep of this grid."
    )


def evidence_by_claim(plan: Plan, lab: Lab) -> Iterator[tuple[CheckedClaim, Evidence]]:
    """Yield each claim's evidence. A construction's claims share a plan, so no cell runs twice."""
    _, rows = measure_plan(lab, plan)
    found = list(zip(plan.groups, sections_of(plan, pd.DataFrame(rows)), strict=True))
    for claim in dict.fromkeys(group.claim for group in plan.groups):
        assert claim is not None
        groups, sections = zip(*(each for each in found if each[0].claim is claim), strict=True)
        checks = []
        for group, section in zip(groups, sections, strict=True):
            instance = "".join(f"{word}: " for word in group.variant.values())
            for curve, expected in zip(
                section.curves, group.expected or [_HOLDS] * len(section.curves), strict=True
            ):
                checks += [_check(curve, instance, expected)] if curve.bound else []
        points = pd.concat(curve.points for section in sections for curve in section.curves)
        numbers = points[_COLUMNS].drop_duplicates()
        numbers = numbers.mask(numbers.isin(["{}"])).dropna(axis=1, how="all")
        yield claim, Evidence(checks, rates_figure(sections), numbers, _meaning(list(sections)))
