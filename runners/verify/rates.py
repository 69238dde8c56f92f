"""Gather the evidence on a claimed rate, by running and judging its sweeps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

import pandas as pd

from ...analysis.curves import Curve, Section
from ...analysis.figures.rates import rates_figure
from ...analysis.judging.whole_grid import with_grid_constants
from ...analysis.reports.scoreboard import AS_EXPECTED, UNKNOWN, Check, Evidence, Heading
from ...analysis.verdicts import WIDEST_RATIO
from ...analysis.wording import (
    AT_EDGE,
    EXCESS,
    HYPERPARAMETERS,
    QUANTILE,
    at,
    listed,
    sentences_of,
    without_quantile,
)
from ...errors import with_keys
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
    factor = rf"\cdot{{{bound.up_to.latex}}}" if bound.up_to else ""
    if bound.up_to and bound.side == "lower":
        factor = f"/({bound.up_to.latex})"
    formula = f"{quantity}{'' if bound.exact_constants else '='}{bound.latex}{factor}"
    names = (
        (runs[0].claim.algorithms or ()) if runs[0].sweep is None else [v.name for v in variants]
    )
    shown = [each.upper().replace("_", "-") for each in dict.fromkeys(names)]
    under = f", under {listed(shown)}" if shown and {*names} != {*GRADIENT_METHODS} else ""
    return Heading(name, bound.source, bound.statement + under, formula, bound.text)


def _check(curve: Curve, instance: str, expected: str, at_fixed_horizon: bool) -> Check:
    bound, where = curve.bound, at(curve.symbol, curve.fixed)
    assert bound
    slope = curve.fit.slope if curve.fit else UNKNOWN
    name, quantity, relation = f"slope in {where}", "slope", ""
    predicted, measured = curve.predicted, slope
    if bound.exact_constants and not curve.covered.empty:
        name, quantity = f"worst {curve.quantity}/bound over {where}", "ratio"
        relation = "≤" if bound.side == "upper" else "≥"
        predicted, measured = 1, curve.inequality.worst
    elif curve.spread:
        name = f"{'risk' if curve.metric == EXCESS else 'value'}/rate over {where}"
        quantity, relation = "ratio", "≤"
        predicted, measured = WIDEST_RATIO, curve.fitted_rate.spread
    return Check(
        name=instance + name,
        algorithm=curve.label,
        quantity=quantity,
        predicted=predicted,
        relation=relation,
        measured=measured,
        verdict=curve.verdict.word,
        expected=expected,
        note=with_keys("; ".join(curve.notes)),  # a claim takes options, and not flags
        reason=curve.verdict.reason,
        qualified=curve.is_qualified,
        note_gives_reason=curve.verdict.reason in curve.notes,
        axis=curve.axis,
        at_fixed_horizon=at_fixed_horizon,
    )


class _Measured(NamedTuple):
    """The result of one sweep on one instance."""

    run: Run
    section: Section
    instance: str  # the words that tell this instance from the sweep's others
    axes_at_fixed_horizon: set[str]

    def checks(self) -> list[Check]:
        checks = []
        for curve in (curve for curve in self.section.curves if curve.bound):
            expected = self.run.expected(curve.label, curve.algorithm)
            at_fixed_horizon = curve.axis in self.axes_at_fixed_horizon and not curve.diagonal
            checks.append(_check(curve, self.instance, expected, at_fixed_horizon))
        return checks


def _measured(run: Run, lab: Lab) -> Iterator[_Measured]:
    stored, rows = measure_plan(lab, run.plan, run.precision)
    sections = sections_of(run.plan, pd.DataFrame(rows), stored)
    for group, section in zip(run.plan.groups, sections, strict=True):
        curves = section.curves
        if sweep := run.sweep:
            # The figure gives a panel to the curves that share a sweep's name.
            curves = tuple(
                replace(
                    c,
                    sweep=f"{sweep.name}: {c.sweep}",
                    crossover=sweep.crossover and bool(c.bound) and not c.diagonal,
                )
                for c in curves
            )
        instance = "".join(f"{word}: " for word in group.variant.values())
        axes = {line.axis for line in group.lines if "horizon" in line.fixed}
        yield _Measured(run, replace(section, curves=curves), instance, axes)


def _with_shared_constants(related: list[_Measured]) -> Iterator[_Measured]:
    """Fit the rate's constants once, over all the sweeps of one instance in one regime."""
    curves = iter(with_grid_constants([c for each in related for c in each.section.curves]))
    for each in related:
        own = tuple(islice(curves, len(each.section.curves)))
        yield each._replace(section=replace(each.section, curves=own))


def _disambiguated_checks(measured: list[_Measured]) -> list[Check]:
    """Return the checks, with their case or sweep in the name if two names would be equal."""
    cases, sweeps = False, False
    by_run = [(each.run, each.checks()) for each in measured]
    names = [(run, {check.name for check in own}) for run, own in by_run]
    for (one, first_names), (other, second_names) in combinations(names, 2):
        if first_names & second_names:
            cases |= one.case is not other.case
            sweeps |= one.case is other.case and one.sweep is not other.sweep
    checks: list[Check] = []
    for run, own in by_run:
        prefix = f"case {run.case.number}: " if cases else ""
        prefix += f"{run.sweep.name}: " if sweeps and run.sweep else ""
        checks += (replace(check, name=prefix + check.name) for check in own)
    return checks


def _joined(related: list[_Measured]) -> Section:
    """Join the sections of one case in one regime, with its headline if it is as expected."""
    run, first = related[0].run, related[0].section
    methods = (each.section.method for each in related)
    sentences = dict.fromkeys(s for text in methods for s in sentences_of(text))
    section = replace(
        first,
        curves=tuple(curve for each in related for curve in each.section.curves),
        method=" ".join(filter(None, sentences)),
        remark=run.claim.remark,
    )
    if not run.sweep or any(c.outcome != AS_EXPECTED for each in related for c in each.checks()):
        return section
    case, regime = run.case, run.sweep.regime
    return replace(section, headline=case.headlines[regime], explanation=case.explanations[regime])


def _meaning(sections: list[Section], checks: list[Check]) -> str:
    sentences = [text for section in sections for text in (section.headline, section.explanation)]
    sentences.append(sections[0].remark)
    default = "The bound holds on every sweep of this grid."
    if broken := [check for check in checks if check.verdict in ("fails", "unbounded")]:
        first = broken[0]
        default = (
            f"The claim was expected to fail, and does on {len(broken)} of {len(checks)} sweeps. "
            f"For {first.title}, {first.reason}."
        )
    return " ".join(dict.fromkeys(filter(None, sentences))) or default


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
    related: dict[object, list[_Measured]] = {}
    for each in (each for run in runs for each in _measured(run, lab)):
        regime = each.run.sweep and each.run.sweep.regime
        related.setdefault((regime, each.run.case, each.section.title), []).append(each)
    groups = [list(_with_shared_constants(group)) for group in related.values()]
    measured = [each for group in groups for each in group]
    measured.sort(key=lambda each: runs.index(each.run))
    sections, checks = list(map(_joined, groups)), _disambiguated_checks(measured)
    # A user knows where their own instance comes from.
    origins = [(s.instance, s.provenance) for s in sections if s.provenance != "user"]
    meaning = _meaning(sections, checks)
    return Evidence(checks, rates_figure(sections), _numbers(sections), meaning, origins, sections)
