"""Test that |w_t − w*| never grows in one dimension, at every step of every run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .....analysis.reports.scoreboard import Check, Evidence
from .....constructions.core.definition import Vector
from ....backends.dense import every_output
from ....cells import Cell
from ....verify.bench import Bench
from ....verify.checks import exactly
from ..figures.proof_steps import distances_figure

# Each has w* = 0. lemma12 is not realizable, and shows that the check can fail.
_EXPECTED = {"rare": "never grows", "hinge": "never grows", "lemma12": "grows"}
_RUNS_DRAWN = 12


def _distances(cell: Cell) -> Vector:
    """Return |w_1|, …, |w_{T+1}|, one row per trial. None of these starts depends on the sample."""
    every_step = replace(cell, checkpoints=tuple(range(1, cell.point.steps + 1)))
    start = cell.problem.start(None, cell.point)
    return np.abs(np.insert(every_output(every_step)[:, :, 0], 0, start, axis=1))


def _check(name: str, algorithm: str, growth: float) -> Check:
    grows = _EXPECTED[name] == "grows"
    return Check(
        name=f"{name}: largest growth in a step" + (", for contrast" if grows else ""),
        algorithm=algorithm,
        quantity="value",
        predicted=0,
        relation=">" if grows else "≤",
        measured=exactly(growth),
        verdict="never grows" if growth <= 1e-15 else "grows",
        expected=_EXPECTED[name],
    )


def run(bench: Bench) -> Evidence:
    steps, rows, drawn = 1280 if bench.full else 128, [], {}
    for name in _EXPECTED:
        for cell in bench.cells(name, eta=[0.5, 1], n=16, steps=steps, iterate="last", trials=500):
            distances, algorithm = _distances(cell), cell.algorithm.name.upper()
            where = {"construction": name, "algorithm": algorithm, "eta": cell.point.eta}
            growths = np.diff(distances)
            rows.append(where | {"steps_taken": growths.size, "largest_growth": growths.max()})
            if (algorithm, cell.point.eta) == ("SGD", 0.5):
                drawn[name] = distances[:_RUNS_DRAWN]
    numbers = pd.DataFrame(rows)
    checks = [
        _check(str(name), str(algorithm), each["largest_growth"].max(skipna=False))
        for (name, algorithm), each in numbers.groupby(["construction", "algorithm"], sort=False)
    ]
    meaning = (
        "On rare and hinge no step of any run moved away from the minimiser, so training longer "
        "cannot hurt there."
    )
    return Evidence(checks, distances_figure(drawn), numbers, meaning)
