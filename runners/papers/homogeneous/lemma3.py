"""Test Lemma 3: how the norm falls and the nominal step grows under an effective step c/t."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ....analysis.fits import TOLERANCE
from ....analysis.reports.scoreboard import Evidence
from ...verify.bench import Bench
from ...verify.checks import check_tolerance, mean_of
from .figures.dynamics import exponents_figure
from .settings import half_decades, late_slopes, papers_step

_CONSTANTS = {"c*": 0.25, "c₂ = 1": 1.0}
# Each model's offset, minimum loss, parameters and options. With less label noise, radial's
# direction has settled by t = 10^4.
_MODELS: dict[str, tuple[int, str, dict[str, Any], dict[str, Any]]] = {
    "example3": (50, "1", {}, {}),
    "radial": (20, "lo", {"flip": 0.1}, {"n": 200_000, "trials": 16}),
}


def run(bench: Bench) -> Evidence:
    checks, curves, steps = [], [], half_decades(bench)
    for (label, c2), name in product(_CONSTANTS.items(), _MODELS):
        offset, least, params, job = _MODELS[name]
        job = job | papers_step(c2, offset, least) | {"params": params | {"H": [3, 4, 5]}}
        cells = [replace(c, checkpoints=steps) for c in bench.cells(name, steps=steps[-1], **job)]
        for cell, found in zip(cells, bench.trials(cells), strict=True):
            degree = cell.point.H
            where = {"construction": name, "constant": label, "H": degree, "t": steps}
            for quantity, logs, predicted in (
                ("‖w‖²", 2 * found["log10_norm"], -4 * c2),
                ("η", found["log10_nominal_step"], 2 * c2 * (degree - 2) - 1),
            ):
                slope = mean_of(late_slopes(np.array(steps), logs, offset))
                # c₂ = 1 multiplies the norm's exponent by 4, and η's takes it (H − 2)/2 times.
                scale = 4 * c2 * (max(1, degree / 2 - 1) if quantity == "η" else 1)
                tolerance, title = scale * TOLERANCE, f"{label}, H = {degree:g}: {quantity} in t"
                checks.append(check_tolerance(title, slope, predicted, tolerance, algorithm=name))
                columns = {"log10": logs.mean(axis=0), "slope": slope.value, "predicted": predicted}
                curves.append(pd.DataFrame({**where, "quantity": quantity, **columns}))
    meaning = (
        "The nominal step has the lemma's exponent (H − 4)/2 at c* = 1/(2H·lo), which is c₂ = ¼; "
        "lo is the minimum loss. At the paper's c₂ = 1 it is 2H − 5, so the lemma's Ω holds and is "
        "loose."
    )
    numbers = pd.concat(curves)
    return Evidence(checks, exponents_figure(numbers), numbers, meaning)
