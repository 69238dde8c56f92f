"""Run a plan's cells and reduce their trials to the results table."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..constructions.definition import Vector
from .cells import Cell
from .claims import step_size_is_allowed
from .execute import run_cells
from .plan import Plan, Request

_LARGEST_FINITE_RISK = 1e100  # its square, in the standard error, must still be a float
_BEYOND_ANY_SCALE = 1e15  # times τ², for a construction whose constants are not known
_MOMENTUM_OVERSHOOT = 100
_CLEAR_OF_NOISE = 3  # standard errors


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame  # a row for each of the plan's cells, in order
    trials: pd.DataFrame | None


def _identity(cell: Cell, request: Request) -> dict[str, object]:
    p = cell.point
    return {
        "construction": cell.problem.name,
        "params": json.dumps(dict(p.params), sort_keys=True),
        "algorithm": cell.algorithm.name,
        "algorithm_params": cell.algorithm.params_json,
        "backend": request.backend.name,
        "iterate": cell.algorithm.iterate,
        "eta": p.eta,
        "steps": p.steps,
        "n": p.n,
        "seed": cell.seed,
    }


def steps_beyond_stability(cell: Cell) -> bool:
    """A plain step is stable up to 2/L."""
    p, algorithm = cell.point, cell.algorithm
    smoothness = cell.problem.stated("smoothness", p)
    if smoothness is None:
        return False
    largest = algorithm.etas(p, range(0, p.steps, -(-p.steps // 1024))).max()
    return bool(largest * smoothness > 2)


def _may_be_unstable(cell: Cell) -> bool:
    return steps_beyond_stability(cell) or cell.algorithm.momentum is not None


def _ran_away(cell: Cell, risks: Vector) -> bool:
    """On a realizable problem a stable step never moves away from the minimiser, so the risk
    stays under L·R²/2 for a start at distance R."""
    problem, p = cell.problem, cell.point
    ceiling = _LARGEST_FINITE_RISK
    if not cell.tuned:
        ceiling = min(ceiling, _BEYOND_ANY_SCALE * max(1.0, p.tau) ** 2)
    smoothness, distance = problem.stated("smoothness", p), problem.stated("start_distance", p)
    bounded = problem.construction.realizable and not (cell.algorithm.radius or problem.estimated)
    if bounded and smoothness and distance and _may_be_unstable(cell):
        overshoot = _MOMENTUM_OVERSHOOT if cell.algorithm.momentum else 1 + 1e-9
        ceiling = min(ceiling, overshoot * smoothness * distance**2 / 2)
    return not np.all(np.abs(risks) <= ceiling)


def _last_iterate_twin(cell: Cell) -> Cell:
    """An average can hide iterates that swing ever wider, so a doubtful cell is run again."""
    if not _may_be_unstable(cell):
        return cell
    return replace(cell, algorithm=replace(cell.algorithm, iterate="last", suffix=None))


def _status(cell: Cell, mean: float, stderr: float, request: Request) -> str:
    problem, p = cell.problem, cell.point
    conditions = problem.built_in if cell.tuned and not request.own_claim else None
    if conditions and not (step_size_is_allowed(p) and conditions.conditions_hold(p)):
        return "outside_conditions"
    if request.regime and not request.regime.holds(p):
        return "outside_regime"
    if mean == 0:
        return "zero"
    if abs(mean) < problem.roundoff(p):
        return "roundoff"
    if problem.estimated and abs(mean) < _CLEAR_OF_NOISE * stderr:
        return "noise"
    return "negative" if mean < 0 else "ok"


@np.errstate(over="ignore", invalid="ignore")
def _row(cell: Cell, outcomes: Vector, request: Request) -> dict[str, object]:
    risks = outcomes[:, 0]
    mean = float(risks.mean())
    if cell.problem.deterministic:
        mean, stderr = float(risks[0]), 0.0
    else:
        stderr = float(risks.std(ddof=1)) / math.sqrt(len(risks)) if len(risks) > 1 else math.nan
    algorithm = cell.algorithm
    exact = (
        cell.problem.exact(cell.point, algorithm.name, algorithm.iterate)
        if algorithm.plain
        else None
    )
    return _identity(cell, request) | {
        "trials": cell.trials,
        "excess_risk": math.inf if math.isnan(mean) else mean,
        "stderr": stderr,
        "exact": math.nan if exact is None else exact,
        "gap": float(outcomes[:, 1].mean()),
        "status": _status(cell, mean, stderr, request),
        "test_samples": cell.test_samples if cell.problem.estimated else 0,
    }


def measure(
    plan: Plan,
    threads: int | None = None,
    keep_trials: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> Results:
    request = plan.request
    twins = {cell: _last_iterate_twin(cell) for cell in plan.cells}
    cells = list(dict.fromkeys([*twins, *twins.values()]))
    rows: dict[Cell, dict[str, object]] = {}
    diverged, trials = set(), []
    for cell, outcomes in run_cells(cells, request.backend, threads, progress):
        if _ran_away(cell, outcomes[:, 0]):
            diverged.add(cell)
        if cell not in twins:
            continue
        rows[cell] = _row(cell, outcomes, request)
        if keep_trials:
            columns = {
                "trial": range(cell.trials),
                "excess_risk": outcomes[:, 0],
                "gap": outcomes[:, 1],
            }
            trials.append(pd.DataFrame(_identity(cell, request) | columns))
    for cell, row in rows.items():
        if {cell, twins[cell]} & diverged:
            row["status"] = "diverged"
    every_trial = pd.concat(trials, ignore_index=True) if trials else None
    return Results(pd.DataFrame(list(rows.values())), every_trial)
