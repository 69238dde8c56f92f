"""Corollary 1's ratio ρ, measured at every step of a network's training under each loss."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ....analysis.scoreboard import Evidence
from ....analysis.studies.gaps import ratio_figure
from ...trajectory import checkpoints
from ..bench import Bench
from ..checks import against, exactly
from .settings import followed

# The most that ρ can be. On the sphere |Φ| ≤ 1, so the logistic slope exceeds 1/(1 + e).
_LARGEST = {"perceptron": 1.0, "hinge": 1.0, "logistic": 1 + np.e}


def run(bench: Bench) -> Evidence:
    steps, checks, curves = checkpoints(200_000 if bench.full else 20_000, 20), [], []
    for loss, largest in _LARGEST.items():
        job = {"eta": 1, "schedule": "1/sqrt(t+20)", "n": 1200, "steps": steps[-1], "trials": 8}
        [cell] = bench.cells("network", **job, params={"loss": loss})
        [found] = followed(bench, [replace(cell, checkpoints=steps)])
        low, high = np.fmin.reduce(found["least_rho"]), np.fmax.reduce(found["largest_rho"])
        curves.append(pd.DataFrame({"loss": loss, "t": steps, "least": low, "largest": high}))
        words, expected = ("met", "unmet"), "unmet" if loss == "hinge" else "met"
        checks += [
            against(f"{loss}: largest ρ", exactly(high[-1]), "≤", largest, words),
            against(f"{loss}: least ρ", exactly(low[-1]), ">", 0, words, expected),
        ]
    meaning = (
        "ρ is 1 for the paper's loss, and positive and bounded for the logistic loss. For the "
        "hinge it is 0 once a margin passes 1, so the corollary's ρ > 0 is unmet."
    )
    numbers = pd.concat(curves)
    return Evidence(checks, ratio_figure(numbers), numbers, meaning)
