"""Reduce a cell's stored trials to its row of the results table.

A cell's `facts` are all that the reduction needs. They are stored too, so that a row can be made
without the construction.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ...analysis.means import Moments
from ...analysis.wording import BEYOND_BALL, CLEAR_OF_NOISE, HYPERPARAMETERS, PAIRED, SKEWNESS
from ...constructions.core.definition import Point, Vector
from ..backends.executor import Backend
from ..backends.growth import RECORD, has_diverged
from ..cells import Cell
from ..core.measures import UNCONVERGED, with_distances
from .ball import minimiser_beyond_ball
from .batches import columns_of

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 2**14  # trials summed at once; fixed, so that the batching cannot affect round-off
_SOLVER_ROUNDOFF = 1e-18  # a solver that compares losses resolves about half of w's digits


def identity(cell: Cell, backend: Backend) -> dict[str, object]:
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


def exact_risks(cell: Cell) -> list[float]:
    """Return each part's expected excess risk in closed form, or NaN if there is none."""
    name, iterate = cell.algorithm.name, cell.algorithm.iterate
    found = (
        cell.algorithm.plain and each.problem.exact(each.point, name, iterate)
        for each in cell.parts
    )
    return [value if isinstance(value, float) else math.nan for value in found]


def _step_size_is_allowed(p: Point) -> bool:
    """Test 1/T ≤ η ≤ 1, which the claims on the built-ins assume, allowing for round-off in ηT."""
    return p.tau >= 1 - 1e-12 and p.eta <= 1


def _has_conditions(part: Cell) -> bool:
    """Tell whether this is plain GD or SGD on a built-in whose claims restrict the step size."""
    problem = part.problem
    restricted = problem.built_in and problem.is_smooth_and_convex and not problem.about.any_step
    return restricted and part.algorithm.plain and not (part.coupled or part.checkpoints)


def within_conditions(cell: Cell) -> bool:
    """Tell whether a cell meets the conditions of the claims on its built-in."""
    return all(
        _step_size_is_allowed(part.point) and part.problem.about.conditions_hold(part.point)
        for part in cell.parts
    )


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _stability_facts(cell: Cell) -> dict[str, float | None]:
    formula, algorithm = cell.problem.about.exact_distance, cell.algorithm
    exact = (
        formula(cell.point, algorithm.name, algorithm.iterate)
        if formula and algorithm.plain
        else None
    )
    return {"distance_exact": _finite(exact), "t0": cell.t0 if cell.conditional else None}


def algorithm_caption(cell: Cell) -> str:
    rule, h = cell.algorithm.rule, cell.hyperparameters
    return " ".join(dict.fromkeys(rule.caption(c.construction, h) for c in cell.problem.parts))


def facts_of(cell: Cell, backend: Backend, version: str, own_claim: bool) -> dict[str, Any]:
    """Return what the store keeps about a cell, from which its row can be rebuilt."""
    more: dict[str, object] = {**_stability_facts(cell)} if cell.coupled else {}
    if hyperparameters := dict(cell.hyperparameters.params):
        more[HYPERPARAMETERS] = json.dumps(hyperparameters, sort_keys=True)
    if caption := algorithm_caption(cell):
        more["method"] = caption
    more.update(cell.found)
    if cell.paired:
        more[PAIRED] = True
    if cell.algorithm.radius:
        more[BEYOND_BALL] = minimiser_beyond_ball(cell)
    # A closed form may be slow to evaluate, and is shown only beside a final output.
    searching = cell.common_key is not None
    unknown = cell.checkpoints or searching or cell.on_own_pair
    exact = None if unknown else _finite(sum(exact_risks(cell)))
    under_the_paper = not own_claim and all(map(_has_conditions, cell.parts))
    roundoff = sum(part.problem.roundoff(part.point) for part in cell.parts)
    facts = {
        "identity": identity(cell, backend),
        "version": version,
        "columns": columns_of(cell),
        "deterministic": cell.deterministic,
        "exact": exact,
        "test_samples": cell.tested,
        "roundoff": max(roundoff, _SOLVER_ROUNDOFF if cell.algorithm.rule.solves else 0.0),
        "outside_conditions": under_the_paper and not within_conditions(cell),
        "more": more,
    }
    protocol = {"checkpoints": cell.checkpoints, "search": searching}
    return facts | {key: value for key, value in protocol.items() if value}


def _blocks(batches: Iterable[tuple[int, Vector]]) -> Iterator[Vector]:
    waiting: list[Vector] = []
    count = 0
    for _, rows in batches:
        waiting.append(rows)
        count += len(rows)
        if count >= _BLOCK:
            joined, whole = np.concatenate(waiting), count - count % _BLOCK
            yield from np.split(joined[:whole], count // _BLOCK)
            waiting, count = [joined[whole:]], count - whole
    if count:
        yield np.concatenate(waiting)


def by_column(
    facts: Mapping[str, Any], rows: Vector, without: Collection[str] = ()
) -> dict[str, Vector]:
    """Return each column's values, indexed by trial and then by checkpoint, if any."""
    if "checkpoints" in facts:
        rows = rows.reshape(len(rows), -1, len(facts["columns"]))
    columns = zip(facts["columns"], np.moveaxis(rows, -1, 0), strict=True)
    return with_distances({name: values for name, values in columns if name not in without})


def _statistics(
    facts: Mapping[str, Any], batches: Iterable[tuple[int, Vector]], without: Collection[str]
) -> tuple[int, dict[str, float], dict[str, float], dict[str, float]]:
    """Return the trial count, and each column's mean, standard error and skewness."""
    parts = []
    for block in _blocks(batches):
        named = by_column(facts, block, without)
        values = np.array(list(named.values()))
        # The mean of equal values is not always equal to them, and their variance is not always 0.
        moments = Moments.of(values[:, :1] if facts["deterministic"] else values, axis=1)
        parts.append(moments._replace(trials=len(block)))
    whole = reduce(Moments.joined, parts)
    columns = whole.mean, whole.stderr, whole.skewness
    if facts["deterministic"]:
        columns = parts[0].mean, np.zeros(len(named)), parts[0].skewness
    means, errors, skewness = (dict(zip(named, each.tolist(), strict=True)) for each in columns)
    return whole.trials, means, errors, skewness


def _status(facts: Mapping[str, Any], mean: float, stderr: float, in_regime: bool) -> str:
    if facts["outside_conditions"]:
        return "outside_conditions"
    if not in_regime:
        return "outside_regime"
    if mean == 0:
        return "zero"
    if abs(mean) < facts["roundoff"]:
        return "roundoff"
    if facts["test_samples"] and abs(mean) < CLEAR_OF_NOISE * stderr:
        return "noise"
    return "negative" if mean < 0 else "ok"


@np.errstate(all="ignore")
def row_of(
    facts: Mapping[str, Any],
    batches: Iterable[tuple[int, Vector]],
    in_regime: bool = True,
    without: Collection[str] = (),
) -> dict[str, Any]:
    count, means, errors, skewness = _statistics(facts, batches, without)
    mean, stderr = means.pop("excess_risk"), errors["excess_risk"]
    diverged = has_diverged([means.pop(name, 0.0) for name in RECORD], count)
    status = "diverged" if diverged else _status(facts, mean, stderr, in_regime)
    parts = {k[5:]: _finite(means.pop(k)) for k in list(means) if k.startswith("part ")}
    row = dict(facts["identity"]) | {
        "trials": count,
        "excess_risk": math.inf if math.isnan(mean) else mean,
        "stderr": stderr,
        "exact": facts["exact"],
        "gap": means["gap"],
        "status": UNCONVERGED if means.get(UNCONVERGED) else status,
        "test_samples": facts["test_samples"],
        "parts": json.dumps(parts) if parts else None,
    }
    for name, value in means.items():
        row[name], row[f"{name}_stderr"] = value, errors[name]
    row |= facts["more"] | {
        f"{name}_{SKEWNESS}": skewness[name] for name in ("excess_risk", *means)
    }
    return {key: math.nan if value is None else value for key, value in row.items()}


def table_of(rows: Iterable[dict[str, Any]]) -> "pd.DataFrame":
    """Make the results table. The skewnesses come last, whichever columns the first row has."""
    import pandas as pd

    table = pd.DataFrame(rows)
    return table[sorted(table.columns, key=lambda name: name.endswith(f"_{SKEWNESS}"))]
