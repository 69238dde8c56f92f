"""Join a plan to its results, as the curves that `analysis` fits and draws."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from ...analysis.curves import Curve, Section
from ...analysis.expressions import Expression
from ...analysis.judging.whole_grid import judged_together
from ...analysis.metrics import measuring
from ...analysis.wording import AT_EDGE, SYMBOLS, at, common_provenance, in_words, listed
from ...constructions.core.definition import Point
from ..backends import BACKENDS
from ..backends.executor import Backend
from ..backends.reduced import reduced_caption
from ..cells import Cell
from ..claims import ScopedBound
from ..core.formulas import Setting
from ..core.variant import Variant
from ..engine.ball import ball_caution
from ..engine.rows import algorithm_caption, within_conditions
from ..lab import StoredCell
from ..planning.grid import CORE
from ..planning.plan import Group, Line, Plan, Request
from ..planning.stepless import STEP_SETTINGS, stepless_algorithms
from ..search.ranges import Range
from .correlations import correlations


def _shown(setting: Setting) -> str:
    if isinstance(setting, str):
        return setting
    if setting.names:
        return re.sub(r"(?<=\d)\*(?=[a-zA-Z])", "", setting.text).replace("**", "^")
    value = setting()
    if value > 0 and math.log2(value).is_integer() and value < 0.01:
        return f"1/{1 / value:.0f}"
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def _fixed(line: Line, ranges: Sequence[Range], stepless: bool) -> str:
    numeric = [name for name, setting in line.fixed.items() if isinstance(setting, Expression)]
    numeric = [name for name in numeric if not (stepless and name in STEP_SETTINGS)]
    order = ["horizon", "eta", "steps", "n", *numeric]
    names = sorted(numeric, key=order.index)
    held = [f"{SYMBOLS.get(name, name)} = {_shown(line.fixed[name])}" for name in names]
    return ", ".join([*held, *(in_words(each.column) for each in ranges)])


def _params(line: Line, ranges: Sequence[Range]) -> dict[str, object]:
    """Return each parameter's value, or its formula if it changes along the line."""
    params: dict[str, object] = {}
    for name, value in line.cells[0].point.params:
        setting = line.fixed.get(name)
        if all(getattr(cell.point, name) == value for cell in line.cells):
            params[name] = value
        elif name != line.axis and name not in CORE:
            params[name] = setting.text if isinstance(setting, Expression) else "auto"
    return params | {r.name: r.aim for r in ranges if r.name in params and not r.is_hyperparameter}


def _curve(
    group: Group,
    line: Line,
    rows: pd.DataFrame,
    metric: str,
    claim: ScopedBound | None,
    request: Request,
    stored: Sequence[StoredCell],
    stepless: set[Variant],
) -> Curve:
    first, points = line.cells[0], measuring(rows, metric).reset_index(drop=True)
    points["x"], ranges, uncovered = line.x, request.ranges, []
    if claim:
        beyond = pd.Series([not claim.covers(cell.point) for cell in line.cells])
        unmet = pd.Series([not claim.needs(cell.point) for cell in line.cells])
        outside = beyond | unmet
        if not request.own_claim:
            outside |= pd.Series([not within_conditions(cell) for cell in line.cells])
        uncovered = points["x"][outside & (points["status"] != "ok")].tolist()
        points.loc[beyond & (points["status"] == "ok"), "status"] = "outside_regime"
        points.loc[unmet & (points["status"] == "ok"), "status"] = "outside_conditions"
    # Algorithms at one point share their training sets, as paired points do.
    shared = len(line.cells) > 1 and len({cell.picks_key for cell in line.cells}) == 1
    # The curves of one sweep share its name, and a panel.
    common = _fixed(
        line, ranges, stepless.issuperset(each.cells[0].algorithm for each in group.lines)
    )
    provenances = {cell.problem.provenance(cell.point) for cell in line.cells}
    return Curve(
        points=points,
        metric=metric,
        axis=line.axis,
        sweep=line.sweep.name if line.sweep else at(line.axis, common),
        fixed=_fixed(line, ranges, first.algorithm in stepless),
        stepless=first.algorithm in stepless,
        params=_params(line, ranges),
        regime=group.regime.name if group.regime else "",
        provenance=common_provenance(provenances),
        bound=claim.bound if claim and claim.is_stated_for(first.algorithm) else None,
        toward=line.toward if claim else None,
        correlated=shared,
        correlation=correlations(stored, metric) if shared else None,
        uncovered=uncovered,
        crossover=bool(line.sweep and line.sweep.crossover),
    )


def method_of(cells: list[Cell], backend: Backend = BACKENDS["cpu"]) -> str:
    """Describe how these cells were measured, for a caption."""
    first, sentences = cells[0], [backend.method]
    for index, part in enumerate(first.problem.parts):
        sentences.append(part.about.method([cell.parts[index].point for cell in cells]))
    sentences.append(reduced_caption(cells, backend))
    sentences += map(algorithm_caption, cells)
    if first.problem.estimated:
        sentences.append(
            f"The risk is estimated on {min(cell.tested for cell in cells)} fresh samples per trial"
            f"{' or more' if len({cell.tested for cell in cells}) > 1 else ''}, and the intervals "
            "include their noise."
        )
    if first.problem.is_finite_sum:
        sentences.append("Every trial trains on one fixed finite sum, whose mean loss is the risk.")
    if first.problem.starts_at_random and not first.problem.built_in:
        sentences.append("Each trial draws its own start.")
    if first.paired:
        sentences.append(
            "The points share their random draws, and the slopes' intervals allow for it."
        )
    sentences.append(first.problem.family.caption)
    if first.on_own_pair:
        sentences.append(
            f"Each trial is a pair of runs on {first.problem.name}'s own fixed pair of "
            "neighbouring training sets, so the risks and gaps are not means over training sets."
        )
    elif first.coupled:
        sentences.append("Each trial is a pair of runs on training sets that differ in one sample.")
    if first.coupled and any(cell.conditional for cell in cells):
        sentences.append(
            f"A conditional pair avoids the changed sample for {first.coupled.text} steps."
        )
    if any(cell.steps_beyond_stability for cell in cells):
        sentences.append(
            "Caution: some steps exceed 2/L, so the iterates may oscillate and diverge."
        )
    sentences.append(ball_caution(cells))
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _scope(claim: ScopedBound, curves: tuple[Curve, ...]) -> str:
    if all(curve.bound for curve in curves if curve.metric == curves[0].metric):
        return ""
    others = "the others get" if any(curve.bound for curve in curves) else "these get"
    return f"The claim is stated for {claim.scope}, so {others} no verdict."


def _section(group: Group, curves: tuple[Curve, ...]) -> Section:
    first, case, regime = group.lines[0].cells[0], group.case, group.regime
    claim, naming = group.claim, first.problem.naming_choices(first.point)
    choices = [f"{word} {name}" for name, word in naming.items()]
    choices += [f"{name}={word}" for name, word in group.variant.items() if name not in naming]
    claim_gives_the_regime = claim and len(claim.regimes) == 1
    remark = claim.remark if claim and group.lines[0].sweep and any(c.bound for c in curves) else ""
    section = Section(
        name=first.problem.name,
        choices=tuple(choices),
        regime=regime.condition if regime and not claim_gives_the_regime else "",
        curves=curves,
        bound=claim.bound if claim else None,
        scope=_scope(claim, curves) if claim else "",
        remark=remark,
        method=method_of(
            [cell for line in group.lines for cell in line.cells], BACKENDS[curves[0].backend]
        ),
    )
    if not (case and regime):
        return section
    if [curve.verdict.word for curve in curves] != group.expected:
        return section
    explanation = case.explanations.get(regime, "")
    return replace(section, headline=case.headlines[regime], explanation=explanation)


def _as_found(line: Line, rows: pd.DataFrame, ranges: Sequence[Range]) -> Line:
    """Move a line's cells to the points that their search found."""
    cells = []
    for cell, row in zip(line.cells, rows.to_dict("records"), strict=True):
        found = json.loads(row["params"])
        params = tuple(
            (k, v if isinstance(v, str) else found.get(k, v)) for k, v in cell.point.params
        )
        cells.append(replace(cell, point=Point(row["eta"], row["steps"], row["n"], params)))
    searched = {each.name for each in ranges if not each.is_hyperparameter}
    fixed = {name: value for name, value in line.fixed.items() if name not in searched}
    return replace(line, cells=tuple(cells), fixed=fixed)


def _search_method(ranges: Sequence[Range], metric: str, rows: pd.DataFrame) -> str:
    sought = (f"the {in_words(r.column)} from {_shown(r.low)} to {_shown(r.high)}" for r in ranges)
    sentences = [f"Each point has {listed(list(sought))}, by the {in_words(metric)}."]
    if (rows["trials"] > 1).any():
        sentences.append("The search used other trials than those shown.")
    edges = rows.get(AT_EDGE, pd.Series()).dropna().astype(str).str.split().explode()
    for each in ranges:
        if count := int((edges == each.name).sum()):
            sentences.append(
                f"Caution: the {in_words(each.column)} is at the edge of its range in {count} of "
                f"{len(rows)} cells."
            )
    return " ".join(sentences)


def sections_of(plan: Plan, results: pd.DataFrame, stored: Sequence[StoredCell]) -> list[Section]:
    """Return a section for each group. `results` and `stored` follow the plan's cells."""
    row_of = {cell: row for row, cell in enumerate(plan.cells)}
    metrics, ranges = plan.request.metrics, plan.request.ranges
    optima, stepless = {each.column: each for each in ranges}, stepless_algorithms(plan)

    def is_measured(metric: str, cell: Cell) -> bool:
        if metric in optima:
            return optima[metric].applies_to(cell)
        return not metric.startswith("conditional") or cell.conditional

    def curves(group: Group, tables: list[pd.DataFrame]) -> Iterator[Curve]:
        for metric, (line, rows) in product(
            [*metrics, *optima], zip(group.lines, tables, strict=True)
        ):
            if is_measured(metric, line.cells[0]):
                claim = group.claim if metric == metrics[0] else None
                own = [stored[index] for index in rows.index]
                yield _curve(group, line, rows, metric, claim, plan.request, own, stepless)

    def section(group: Group) -> Section:
        tables = [results.iloc[[row_of[cell] for cell in line.cells]] for line in group.lines]
        if not ranges:
            return _section(group, judged_together(list(curves(group, tables))))
        lines = (_as_found(*each, ranges) for each in zip(group.lines, tables, strict=True))
        group = replace(group, lines=tuple(lines))
        found = _section(group, judged_together(list(curves(group, tables))))
        rows = results.loc[pd.concat(tables).index.unique()]
        return replace(
            found, method=f"{_search_method(ranges, metrics[0], rows)} {found.method}".strip()
        )

    return list(map(section, plan.groups))
