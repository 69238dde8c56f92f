"""Join a plan to its results, as the curves that `analysis` fits and draws."""

import math
import re
from dataclasses import replace

import pandas as pd

from ..analysis.curves import SYMBOLS, Curve, Section
from ..analysis.expressions import Expression
from .cells import AnyCell
from .claims import Claim
from .grid import CORE, Setting
from .plan import Group, Line, Plan, axis_value
from .results import steps_beyond_stability


def _shown(setting: Setting) -> str:
    if isinstance(setting, str):
        return setting
    if setting.names:
        return re.sub(r"(?<=\d)\*(?=[a-zA-Z])", "", setting.text).replace("**", "^")
    value = setting()
    if value > 0 and math.log2(value).is_integer() and value < 0.01:
        return f"1/{1 / value:.0f}"
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def _fixed(line: Line) -> str:
    numeric = [name for name, setting in line.fixed.items() if isinstance(setting, Expression)]
    order = ["horizon", "eta", "steps", "n", *numeric]
    names = sorted(numeric, key=order.index)
    return ", ".join(f"{SYMBOLS.get(name, name)} = {_shown(line.fixed[name])}" for name in names)


def _params(line: Line) -> dict[str, object]:
    """Each parameter's value, or, where it changes along the line, the rule that it follows."""
    params: dict[str, object] = {}
    for name, value in line.cells[0].point.params:
        setting = line.fixed.get(name)
        if all(getattr(cell.point, name) == value for cell in line.cells):
            params[name] = value
        elif name != line.axis and name not in CORE:
            params[name] = setting.text if isinstance(setting, Expression) else "auto"
    return params


def _curve(group: Group, line: Line, results: pd.DataFrame, row_of: dict[AnyCell, int]) -> Curve:
    first, claim = line.cells[0], group.claim
    points = results.iloc[[row_of[cell] for cell in line.cells]].reset_index(drop=True)
    points["x"] = [float(axis_value(cell.point, line.axis)) for cell in line.cells]
    if claim:
        uncovered = pd.Series([not claim.covers(cell.point) for cell in line.cells])
        points.loc[uncovered & (points["status"] == "ok"), "status"] = "outside_regime"
        unmet = pd.Series([not claim.needs(cell.point) for cell in line.cells])
        points.loc[unmet & (points["status"] == "ok"), "status"] = "outside_conditions"
    fixed = _fixed(line)
    provenances = {cell.problem.provenance(cell.point) for cell in line.cells}
    return Curve(
        points=points,
        axis=line.axis,
        sweep=line.sweep.name if line.sweep else f"{line.axis} at {fixed}",
        fixed=fixed,
        params=_params(line),
        regime=group.regime.name if group.regime else "",
        provenance="own" if "own" in provenances else provenances.pop(),
        bound=claim.bound if claim and claim.is_stated_for(first.algorithm) else None,
        toward=line.toward,
        crossover=bool(line.sweep and line.sweep.crossover),
    )


def _method(cells: list[AnyCell]) -> str:
    first, said = cells[0], []
    for place, part in enumerate(first.problem.parts):
        if part.built_in:
            said.append(part.built_in.method([cell.pieces[place].point for cell in cells]))
    if first.problem.estimated:
        said.append(
            f"The risk is estimated on {first.test_samples} fresh samples a trial, and the "
            "intervals include their noise."
        )
    if any(steps_beyond_stability(piece) for cell in cells for piece in cell.pieces):
        said.append("Caution: some steps exceed 2/L, where the iterates can swing ever wider.")
    return " ".join(dict.fromkeys(filter(None, said)))


def _scope(claim: Claim, curves: tuple[Curve, ...]) -> str:
    if all(curve.bound for curve in curves):
        return ""
    others = "the others get" if any(curve.bound for curve in curves) else "these get"
    return f"The claim is stated for {claim.scope}, so {others} no verdict."


def _section(group: Group, curves: tuple[Curve, ...]) -> Section:
    first, case, regime = group.lines[0].cells[0], group.case, group.regime
    words = dict(group.variant)
    claim = group.claim
    if first.problem.provenance(first.point) != "user" and hasattr(first.point, "start"):
        words = {"start": first.point.start, **words}
    details = [
        f"{word} start" if name == "start" else f"{name}={word}" for name, word in words.items()
    ]
    if regime and not (claim and len(claim.regimes) == 1):
        details.append(regime.condition)
    title = ", ".join([first.problem.name, *details])
    remark = claim.remark if claim and group.lines[0].sweep and any(c.bound for c in curves) else ""
    section = Section(
        title=title,
        curves=curves,
        bound=claim.bound if claim else None,
        scope=_scope(claim, curves) if claim else "",
        remark=remark,
        method=_method([cell for line in group.lines for cell in line.cells]),
    )
    if not (case and regime):
        return section
    if [curve.verdict.word for curve in curves] != group.expected:
        return section
    explanation = case.explanations.get(regime, "")
    return replace(section, headline=case.headlines[regime], explanation=explanation)


def sections_of(plan: Plan, results: pd.DataFrame) -> list[Section]:
    row_of = {cell: row for row, cell in enumerate(plan.cells)}
    return [
        _section(group, tuple(_curve(group, line, results, row_of) for line in group.lines))
        for group in plan.groups
    ]
