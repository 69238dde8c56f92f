"""Compare the bounds of Theorems 1 and 4, Corollary 1 and Proposition 3 with the measured gap."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ....analysis import gap_bounds
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Check, Evidence
from ....constructions import radial
from ....constructions.core.definition import Point
from ...experiments.assumptions import estimates
from ...experiments.trajectory import checkpoints
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly, slope_in
from .figures.gaps import bounds_figure
from .settings import MET, check_vanishes, largest_ratio, papers_step

NAMES = ("Theorem 1", "Corollary 1", "Theorem 4", "Proposition 3")
_NEED_SMOOTHNESS = ("Theorem 4", "Proposition 3")
_MODELS = {"u = 2": 2, "u = 1": 1}


def _bounds(p: Point, training_loss: float, kink: float) -> dict[str, gap_bounds.GapBound]:
    """Evaluate the bounds at the exact constants. The measured `kink` decides smoothness."""
    known = radial.constants(p)
    run = {"n": p.n, "steps": p.steps}
    given = run | known._asdict() | {"least_training_loss": training_loss}
    smooth = {name: value for name, value in given.items() if name != "lipschitz"}
    third = gap_bounds.proposition3(
        **run,
        eta=2 / (known.degree * known.least_loss),
        lipschitz=known.lipschitz,
        smoothness=known.smoothness,
        convex=False,
        largest_loss=known.largest_loss,
    )
    found = (
        gap_bounds.theorem1(**given),
        gap_bounds.corollary1(**given, k1=1, k2=p.u),
        fourth := gap_bounds.theorem4(**smooth | {"kink": kink}),
        replace(third, unmet=tuple(each for each in fourth.unmet if each == gap_bounds.NO_KINK)),
    )
    return dict(zip(NAMES, found, strict=True))


def _measured(bench: Bench, model: str, axis: str, kink: float) -> pd.DataFrame:
    grids: dict[str, dict[str, object]] = {
        "n": {"n": "100:25600:9" if bench.full else "100:1600:5", "steps": "20*n"},
        "steps": {"n": 400, "steps": "100:409600:7" if bench.full else "100:25600:5"},
    }
    job = grids[axis] | papers_step() | {"params": {"u": _MODELS[model]}, "trials": 250}
    plan = bench.plan("radial", **job)
    rows = measuring(bench.table(plan), "paired_gap").assign(model=model, axis=axis)
    losses = zip(plan.cells, rows["training_risk"], strict=True)
    bounds = [_bounds(cell.point, loss, kink) for cell, loss in losses]
    for name in NAMES:
        rows[name] = [each[name].value for each in bounds]
        rows[f"{name} vacuous"] = [each[name].vacuous for each in bounds]
        rows[f"{name} unmet"] = ["; ".join(each[name].unmet) for each in bounds]
    kept = ["model", "axis", "n", "steps", "trials", "y", "y_stderr"]
    return rows[kept + [column for column in rows if str(column).startswith(NAMES)]]


def _verdicts(model: str, rows: pd.DataFrame) -> Iterator[Check]:
    in_n = rows[rows["axis"] == "n"]
    yield check_vanishes("gap in n, at T = 20n", slope_in(in_n, "n"), algorithm=model)
    for name in NAMES:
        ratio = largest_ratio(rows, "y", name)
        unmet = "; ".join(dict.fromkeys(filter(None, rows[f"{name} unmet"])))
        note = unmet and f"unmet at some or all points: {unmet}"
        yield check_inequality(
            f"{name}: largest gap/bound", ratio, "≤", 1, algorithm=model, note=note
        )
        count = exactly(np.sum(in_n[f"{name} unmet"] != ""))
        expected = "unmet" if _MODELS[model] == 1 and name in _NEED_SMOOTHNESS else "met"
        title = f"{name}: points at T = 20n with an unmet assumption"
        yield check_inequality(title, count, "≤", 0, MET, expected, algorithm=model, note=note)
        least, words = exactly(in_n[name].min()), ("vacuous", "informative")
        yield check_inequality(f"{name} at T = 20n", least, "≥", 1, words, algorithm=model)


def _constants(bench: Bench, model: str) -> tuple[dict[str, float], dict[str, float]]:
    """Return the loss's exact constants, and their estimates along one run."""
    job = papers_step() | {"n": 400, "steps": 8000, "params": {"u": _MODELS[model]}}
    [cell] = bench.cells("radial", **job)
    found = estimates(replace(cell, checkpoints=checkpoints(8000, 20)))
    last = {name.removeprefix("estimated_"): float(values[-1]) for name, values in found.items()}
    return radial.constants(cell.point)._asdict(), last


def _estimated(model: str, known: dict[str, float], found: dict[str, float]) -> Iterator[Check]:
    shares = {name: round(value / known[name], 4) for name, value in found.items() if known[name]}
    note = ", ".join(f"{name} {share:.2f}" for name, share in shares.items())
    # β is estimated along the sphere, where it is a third of its value across it.
    largest, least = (exactly(end(list(shares.values()))) for end in (np.max, np.min))
    title = "constants: {} estimate/true value"
    yield check_inequality(title.format("largest"), largest, "≤", 1, algorithm=model, note=note)
    yield check_inequality(title.format("least"), least, "≥", 0.25, algorithm=model, note=note)


def run(bench: Bench) -> Evidence:
    constants = {model: _constants(bench, model) for model in _MODELS}
    numbers = pd.concat(
        _measured(bench, model, axis, kink=constants[model][1]["kink"])
        for model, axis in product(_MODELS, ("n", "steps"))
    )
    checks: list[Check] = []
    for model in _MODELS:
        checks += _verdicts(model, numbers[numbers["model"] == model])
        checks += _estimated(model, *constants[model])
    meaning = (
        "Every bound holds, and each is about T/n, so it passes the loss's whole range within an "
        "epoch. The measured gap falls about as 1/n at u = 1 and n^(−3/4) at u = 2. At u = 1 the "
        "loss has a kink, which Theorem 4 and Proposition 3 do not allow."
    )
    figure = bounds_figure(numbers, NAMES)
    named = numbers.rename(columns={"y": "gap", "y_stderr": "gap_stderr"})
    return Evidence(checks, figure, named, meaning)
