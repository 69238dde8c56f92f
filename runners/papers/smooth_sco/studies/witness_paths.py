"""Compare the paths of x_t and y_t on lemma14's witness with their exact values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from .....analysis.means import Estimate, standard_error
from .....analysis.reports.scoreboard import Check, Evidence
from .....constructions.lemma14 import witness_path
from ....backends.dense import every_output
from ....cells import Cell
from ....experiments.trajectory import checkpoints
from ....verify.bench import Bench
from ..figures.proof_steps import paths_figure

_FARTHEST = 5.0  # standard errors
_ROUNDOFF = 1e-10


def _paths(cell: Cell, horizon: str) -> Iterator[pd.DataFrame]:
    steps = checkpoints(cell.point.steps, 16)
    outputs = every_output(replace(cell, checkpoints=steps))
    outputs = outputs[outputs[:, 0, 0] != 0]  # the trials that have a witness
    measured = outputs[:, :, 0], outputs[:, :, 1:].mean(axis=2)
    expected = witness_path(cell.point, np.array(steps))
    where = {"horizon": horizon, "n": cell.point.n, "algorithm": cell.algorithm.name.upper()}
    for coordinate, values, exact in zip("xy", measured, expected, strict=True):
        yield pd.DataFrame({**where, "coordinate": coordinate, "step": steps}).assign(
            trials=len(values),
            measured=values.mean(axis=0),
            stderr=standard_error(values),
            exact=exact,
        )


def _check(rows: pd.DataFrame) -> Check:
    # SGD's first steps are the same in every trial but the rare ones that pick a sample twice. If
    # none occurred, the standard error is 0, so the weight of one such trial is added to it.
    first_move = abs(rows["exact"].iloc[0] - (rows["coordinate"].iloc[0] == "x"))
    unseen = first_move / rows["trials"] * (rows["algorithm"] == "SGD")
    noise = rows["stderr"] + unseen + _ROUNDOFF * rows["exact"]
    errors = (rows["measured"] - rows["exact"]).abs() / noise
    last = rows.iloc[-1]
    return Check(
        name=f"{last['coordinate']} after the last step, at ηT = {last['horizon']}",
        algorithm=last["algorithm"],
        quantity="value",
        predicted=last["exact"],
        measured=Estimate.of_mean(last["measured"], last["stderr"], last["trials"]),
        verdict="matches" if errors.max(skipna=False) < _FARTHEST else "differs",
        expected="matches",
        note=f"the verdict is on all {len(rows)} recorded steps",
    )


def run(bench: Bench) -> Evidence:
    job = {"n": 512 if bench.full else 32, "iterate": "last", "trials": 1000}
    paths = pd.concat(
        table
        for shown, horizon in (("n/4", "n/4"), ("16n", "16*n"))
        for cell in bench.cells("lemma14", horizon=horizon, **job)
        for table in _paths(cell, shown)
    )
    groups = paths.groupby(["horizon", "coordinate", "algorithm"], sort=False)
    meaning = (
        "y does leave 0, as the proof says. But at a long horizon it reaches √α·x, where the "
        "loss is 0: that is why the witness's risk falls faster than 1/(ηT)."
    )
    return Evidence([_check(rows) for _, rows in groups], paths_figure(paths), paths, meaning)
