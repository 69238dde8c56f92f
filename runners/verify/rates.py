"""Gather the evidence on a claimed rate, by running and judging its sweeps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from ...analysis.curves import Curve, Section
from ...analysis.figures.rates import rates_figure
from ...analysis.reports.scoreboard import AS_EXPECTED, UNKNOWN, Check, Evidence, Heading
from ...analysis.verdicts import WIDEST_RATIO
from ...analysis.wording import (
    AT_EDGE,
    EXCESS,
    HYPERPARAMETERS,
    QUANTILE,
    SEARCH_AT_EDGE,
    listed,
    without_quantile,
)
from ..core.rule import GRADIENT_METHODS
from ..experiments.sections import sections_of
from ..experiments.sweep import measure_plan
from ..lab import Lab
from .planning import Run

_COLUMNS = [
    *("params", "algorithm", "eta", "steps", "n", "trials", "excess_risk", "stderr", "exact"),
    *("status", "algorithm_params", HYPERPARAMETERS, AT_EDGE),
]


def _quantity(metric: str, averaged: bool) -> str:
    """Return the left side of a claim's formula, in mathtext."""
    output, name = r"\bar{w}_T" if averaged else r"\hat{w}", without_quantile(metric)
    word = name.replace("_", r"\ ") if name.isascii() else "metric"
    value = f"F({output})-F(w^*)" if name == EXCESS else rf"\mathrm{{{word}}}({output})"
    if QUANTILE in metric:
        return rf"Q_{{{metric.rpartition(QUANTILE)[2]}}}\left[{value}\right]"
    return rf"\mathbb{{E}}\,{value}"


def heading(name: str, runs: Sequence[Run]) -> Heading:
    bound, requests = runs[0].claim.bound, [run.plan.request for run in runs]
    variants = [variant for request in requests for variant in request.algorithms]
    quantity = _quantity(requests[0].metrics[0], all(v.iterate == "average" for v in variants))
    order = r"\Omega" if bound.side == "lower" else "O"
    logarithms = rf"\cdot{{{bound.up_to.latex}}}" if bound.up_to else ""
    formula = rf"{quantity}={order}\left({bound.rate.latex}\right){logarithms}"
    names = (
        (runs[0].claim.algorithms or ()) if runs[0].sweep is None else [v.name for v in variants]
    )
    shown = [each.upper().replace("_", "-") for each in dict.fromkeys(names)]
    under = f", under {listed(shown)}" if shown and {*names} != {*GRADIENT_METHODS} else ""
    return Heading(name, bound.source, bound.statement + under, formula, bound.text)


def _check(curve: Curve, instance: str, expected: str) -> Check:
    ratio = curve.crossover and bool(curve.ratios)
    what = f"{'risk' if curve.metric == EXCESS else 'value'}/rate over" if ratio else "slope in"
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
        qualified=any(note.startswith((SEARCH_AT_EDGE, "left out")) for note in curve.notes),
    )


class _Measured(NamedTuple):
    """What one sweep found on one instance."""

    run: Run
    section: Section
    checks: list[Check]


def _measured(run: Run, lab: Lab) -> Iterator[_Measured]:
    _, rows = measure_plan(lab, run.plan, run.precision)
    sections = sections_of(run.plan, pd.DataFrame(rows))
    for group, section in zip(run.plan.groups, sections, strict=True):
        curves = section.curves
        if sweep := run.sweep:
            # The figure gives a panel to the curves that share a sweep's name.
            curves = tuple(
                replace(
                    c, sweep=f"{sweep.name}: {c.sweep}", crossover=sweep.crossover and bool(c.bound)
                )
                for c in curves
            )
        instance = "".join(f"{word}: " for word in group.variant.values())
        checks = [
            _check(c, instance, run.expected(c.label, c.algorithm)) for c in curves if c.bound
        ]
        yield _Measured(run, replace(section, curves=curves), checks)


def _told_apart(found: list[_Measured]) -> list[Check]:
    """Return the checks, naming their case or sweep where two of those have a check alike."""
    cases, sweeps = False, False
    for one, other in combinations(found, 2):
        if {check.name for check in one.checks} & {check.name for check in other.checks}:
            cases |= one.run.case is not other.run.case
            sweeps |= one.run.case is other.run.case and one.run.sweep is not other.run.sweep
    checks: list[Check] = []
    for run, _, own in found:
        prefix = f"case {run.claim.cases.index(run.case) + 1}: " if cases else ""
        prefix += f"{run.sweep.name}: " if sweeps and run.sweep else ""
        checks += (replace(check, name=prefix + check.name) for check in own)
    return checks


def _joined(alike: list[_Measured]) -> Section:
    """Join the sections of one case in one regime, with its headline if it is as expected."""
    run, first, _ = alike[0]
    methods = (each.section.method for each in alike)
    sentences = dict.fromkeys(s for text in methods for s in re.split(r"(?<=\.) (?=[A-Z])", text))
    section = replace(
        first,
        curves=tuple(curve for each in alike for curve in each.section.curves),
        method=" ".join(filter(None, sentences)),
        remark=run.claim.remark,
    )
    if not run.sweep or any(c.outcome != AS_EXPECTED for each in alike for c in each.checks):
        return section
    case, regime = run.case, run.sweep.regime
    return replace(section, headline=case.headlines[regime], explanation=case.explanations[regime])


def _meaning(sections: list[Section], checks: list[Check]) -> str:
    sentences = [text for section in sections for text in (section.headline, section.explanation)]
    sentences.append(sections[0].remark)
    usual = "The bound holds on every sweep of this grid."
    if any(check.verdict in ("fails", "unbounded") for check in checks):
        usual = "The rate does not describe every sweep of this grid, as theory expects."
    return " ".join(dict.fromkeys(filter(None, sentences))) or usual


def _numbers(sections: list[Section]) -> pd.DataFrame:
    curves = [curve for section in sections for curve in section.curves]
    points = pd.concat(curve.points for curve in curves if curve.metric == curves[0].metric)
    columns = _COLUMNS + (["iterate"] if points["iterate"].nunique() > 1 else [])
    for metric in (curve.metric for curve in curves if curve.metric != EXCESS):
        ends = ("", "_stderr", "_low", "_high")
        columns += (f"{start}{metric}{end}" for start in ("", "log10_") for end in ends)
    numbers = points[[name for name in dict.fromkeys(columns) if name in points]].drop_duplicates()
    return numbers.mask(numbers.isin(["{}"])).dropna(axis=1, how="all")


def evidence(runs: Sequence[Run], lab: Lab) -> Evidence:
    """Run a claim's sweeps, and judge them. A cell that two sweeps share is run only once."""
    found = [each for run in runs for each in _measured(run, lab)]
    alike: dict[object, list[_Measured]] = {}
    for each in found:
        regime = each.run.sweep and each.run.sweep.regime
        alike.setdefault((regime, each.run.case, each.section.title), []).append(each)
    sections, checks = list(map(_joined, alike.values())), _told_apart(found)
    # A user knows where their own instance comes from.
    origins = [(s.title, s.provenance) for s in sections if s.provenance != "user"]
    meaning = _meaning(sections, checks)
    return Evidence(checks, rates_figure(sections), _numbers(sections), meaning, origins, sections)
