"""Run a plan's cells and reduce their trials to the results table."""

import json
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from ..analysis.metrics import CLEAR_OF_NOISE
from ..constructions.definition import Vector
from .backends.task import Backend
from .cells import AnyCell, Cell, SumCell
from .claims import step_size_is_allowed
from .execute import run_cells
from .measures import CONDITIONS
from .plan import Plan, Request

_LARGEST_FINITE_RISK = 1e100  # its square, in the standard error, must still be a float
_BEYOND_ANY_SCALE = 1e15  # times τ², for a construction whose constants are not known
_MOMENTUM_OVERSHOOT = 100


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame  # a row for each of the plan's cells, in order
    trials: pd.DataFrame | None


def identity(cell: AnyCell, backend: Backend) -> dict[str, object]:
    p = cell.point
    return {
        "construction": cell.problem.name,
        "params": json.dumps(dict(p.params), sort_keys=True),
        "algorithm": cell.algorithm.name,
        "algorithm_params": cell.algorithm.params_json,
        "backend": backend.name,
        "iterate": cell.algorithm.iterate,
        "eta": p.eta,
        "steps": p.steps,
        "n": p.n,
        "seed": cell.seed,
    }


def steps_beyond_stability(cell: Cell) -> bool:
    """A plain step is stable up to 2/L."""
    p, algorithm = cell.stated_at, cell.algorithm
    smoothness = cell.problem.stated("smoothness", cell.point)
    if smoothness is None:
        return False
    largest = algorithm.etas(p, range(0, p.steps, -(-p.steps // 1024))).max()
    return bool(largest * smoothness > 2)


def _may_be_unstable(cell: Cell) -> bool:
    return steps_beyond_stability(cell) or cell.algorithm.momentum is not None


def ran_away(cell: Cell, risks: Vector) -> bool:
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


def _last_iterate_twins(cell: AnyCell) -> list[Cell]:
    """An average can hide iterates that swing ever wider, so a doubtful piece is run again."""
    last = replace(cell.algorithm, iterate="last", suffix=None)
    doubtful = [
        piece for piece in cell.pieces if piece.algorithm != last and _may_be_unstable(piece)
    ]
    return [replace(piece, algorithm=last, coupled=None) for piece in doubtful]


def _within_conditions(piece: Cell) -> bool:
    built_in = piece.problem.built_in
    return step_size_is_allowed(piece.point) and bool(
        built_in and built_in.conditions_hold(piece.point)
    )


def _status(cell: AnyCell, mean: float, stderr: float, request: Request) -> str:
    under_the_paper = all(piece.tuned for piece in cell.pieces) and not request.own_claim
    if under_the_paper and not all(map(_within_conditions, cell.pieces)):
        return "outside_conditions"
    if request.regime and not request.regime.holds(cell.point):
        return "outside_regime"
    if mean == 0:
        return "zero"
    if abs(mean) < sum(piece.problem.roundoff(piece.point) for piece in cell.pieces):
        return "roundoff"
    if cell.problem.estimated and abs(mean) < CLEAR_OF_NOISE * stderr:
        return "noise"
    return "negative" if mean < 0 else "ok"


def exact_risks(cell: AnyCell) -> list[float]:
    """Each piece's expectation in closed form, or NaN."""
    name, iterate = cell.algorithm.name, cell.algorithm.iterate
    found = (
        cell.algorithm.plain and each.problem.exact(each.point, name, iterate)
        for each in cell.pieces
    )
    return [value if isinstance(value, float) else math.nan for value in found]


def _parts(cell: AnyCell, by_piece: list[Vector]) -> str | None:
    if not isinstance(cell, SumCell):
        return None
    means = (float(outcomes[:, 0].mean()) for outcomes in by_piece)
    finite = (mean if math.isfinite(mean) else None for mean in means)
    return json.dumps(dict(zip(cell.problem.part_names, finite, strict=True)))


def by_measure(cell: AnyCell, outcomes: Vector) -> dict[str, Vector]:
    """Every trial's values, by name."""
    found = dict(zip(cell.measures, np.moveaxis(outcomes, -1, 0), strict=True))
    for condition in CONDITIONS if cell.coupled else ():
        found[f"{condition}distance"] = np.sqrt(found[f"{condition}squared_distance"])
    return found


def _mean_and_error(cell: AnyCell, values: Vector) -> tuple[float, float]:
    if cell.problem.deterministic:
        return float(values[0]), 0.0
    spread = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    return float(values.mean()), spread / math.sqrt(len(values))


def _other_measures(cell: AnyCell, outcomes: Vector) -> dict[str, object]:
    row: dict[str, object] = {}
    for name, values in list(by_measure(cell, outcomes).items())[1:]:
        row[name], row[f"{name}_stderr"] = _mean_and_error(cell, values)
    if cell.coupled:
        [first, *others], algorithm = cell.problem.parts, cell.algorithm
        formula = (
            first.built_in and algorithm.plain and not others and first.built_in.exact_distance
        )
        row["distance_exact"] = formula(cell.point, algorithm.iterate) if formula else math.nan
        row["t0"] = cell.t0 if cell.conditional else math.nan
    return row


def _row(cell: AnyCell, outcomes: Vector, request: Request) -> dict[str, object]:
    mean, stderr = _mean_and_error(cell, outcomes[:, 0])
    return identity(cell, request.backend) | {
        "trials": cell.trials,
        "excess_risk": math.inf if math.isnan(mean) else mean,
        "stderr": stderr,
        "exact": sum(exact_risks(cell)),
        "gap": float(outcomes[:, 1].mean()),
        "status": _status(cell, mean, stderr, request),
        "test_samples": cell.tested,
    }


@np.errstate(over="ignore", invalid="ignore")
def measure(
    plan: Plan,
    threads: int | None = None,
    keep_trials: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> Results:
    request, rows, trials = plan.request, [], []
    runs = {cell: [*cell.pieces, *_last_iterate_twins(cell)] for cell in plan.cells}
    with closing(
        run_cells(list(chain(*runs.values())), request.backend, threads, progress)
    ) as done:
        for cell, pieces in runs.items():
            ran = list(islice(done, len(pieces)))
            by_piece = [outcomes for _, outcomes in ran[: len(cell.pieces)]]
            outcomes = np.asarray(sum(by_piece))
            parts = {"parts": _parts(cell, by_piece) or math.nan}
            rows.append(_row(cell, outcomes, request) | parts | _other_measures(cell, outcomes))
            if any(ran_away(piece, each[:, 0]) for piece, each in ran):
                rows[-1]["status"] = "diverged"
            if keep_trials:
                columns = {"trial": range(cell.trials), **by_measure(cell, outcomes)}
                trials.append(pd.DataFrame(identity(cell, request.backend) | columns))
    return Results(pd.DataFrame(rows), pd.concat(trials, ignore_index=True) if trials else None)
