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


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame  # a row for each of the plan's cells, in order
    trials: pd.DataFrame | None


def _identity(cell: Cell, request: Request) -> dict[str, object]:
    p = cell.point
    return {
        "construction": cell.construction.name,
        "params": json.dumps(dict(p.params), sort_keys=True),
        "algorithm": cell.algorithm,
        "algorithm_params": "{}",
        "backend": request.backend.name,
        "iterate": cell.iterate,
        "eta": p.eta,
        "steps": p.steps,
        "n": p.n,
        "seed": cell.seed,
    }


def _ran_away(cell: Cell, risks: Vector) -> bool:
    """On a realizable problem a stable step never moves away from the minimiser, so the risk
    stays under L·R²/2 for a start at distance R."""
    problem = cell.construction
    ceiling = _LARGEST_FINITE_RISK
    if problem.realizable:
        ceiling = min(ceiling, problem.smoothness(cell.point) * problem.start_distance**2 / 2)
    return not np.all(risks <= ceiling * (1 + 1e-9))


def _last_iterate_twin(cell: Cell) -> Cell | None:
    """An average can hide iterates that swing ever wider, which takes a step above 2/L."""
    unstable = cell.point.eta * cell.construction.smoothness(cell.point) > 2
    return replace(cell, iterate="last") if unstable and cell.iterate != "last" else None


def _status(cell: Cell, mean: float, request: Request) -> str:
    problem, p = cell.construction, cell.point
    if not (step_size_is_allowed(p) and problem.conditions_hold(p)):
        return "outside_conditions"
    if request.regime and not request.regime.holds(p):
        return "outside_regime"
    if mean == 0:
        return "zero"
    return "roundoff" if mean < problem.roundoff(p) else "ok"


@np.errstate(over="ignore", invalid="ignore")
def _row(cell: Cell, outcomes: Vector, request: Request) -> dict[str, object]:
    risks = outcomes[:, 0]
    mean = float(risks.mean())
    if cell.construction.deterministic:
        mean, stderr = float(risks[0]), 0.0
    else:
        stderr = float(risks.std(ddof=1)) / math.sqrt(len(risks)) if len(risks) > 1 else math.nan
    exact = cell.construction.exact(cell.point, cell.algorithm, cell.iterate)
    return _identity(cell, request) | {
        "trials": cell.trials,
        "excess_risk": math.inf if math.isnan(mean) else mean,
        "stderr": stderr,
        "exact": math.nan if exact is None else exact,
        "gap": float(outcomes[:, 1].mean()),
        "status": "diverged" if _ran_away(cell, risks) else _status(cell, mean, request),
    }


def measure(
    plan: Plan,
    threads: int | None = None,
    keep_trials: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> Results:
    request = plan.request
    twins = {twin: cell for cell in plan.cells if (twin := _last_iterate_twin(cell))}
    rows: dict[Cell, dict[str, object]] = {}
    trials = []
    for cell, outcomes in run_cells([*plan.cells, *twins], request.backend, threads, progress):
        if cell in twins:
            if _ran_away(cell, outcomes[:, 0]):
                rows[twins[cell]]["status"] = "diverged"
            continue
        rows[cell] = _row(cell, outcomes, request)
        if keep_trials:
            columns = {
                "trial": range(cell.trials),
                "excess_risk": outcomes[:, 0],
                "gap": outcomes[:, 1],
            }
            trials.append(pd.DataFrame(_identity(cell, request) | columns))
    return Results(pd.DataFrame(list(rows.values())), pd.concat(trials) if trials else None)
