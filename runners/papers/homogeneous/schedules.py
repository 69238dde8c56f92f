"""Reproduce Figure 2, left: three schedules, each with its best initial step size."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ....analysis.figures.schedule_names import EFFECTIVE, INVERSE, ROOT
from ....analysis.figures.schedules import SIMILAR, difference, schedules_figure
from ....analysis.reports.scoreboard import Evidence
from ...experiments.schedules import compare, comparison
from ...verify.bench import Bench
from ...verify.checks import check_inequality

WORDS = "reproduces", "does not reproduce"
COLUMNS = [
    "schedule",
    "eta",
    "trials",
    "training_accuracy",
    "accuracy",
    "log10_norm_median",
    "chosen",
]


def networks(bench: Bench, data: str) -> dict[str, dict[str, Any]]:
    job = {"steps": 200_000 if bench.full else 20_000, "test_samples": 256}
    return {
        f"network on {data}, {loss} loss": job
        | {"params": {"data": data, "loss": loss}, "trials": trials}
        for loss, trials in (("perceptron", 36 if data == "xor" else 12), ("logistic", 12))
    }


def evidence(bench: Bench, jobs: Mapping[str, dict[str, Any]], meaning: str) -> Evidence:
    shared = {"seed": bench.seed}
    runs = {name: compare(comparison(job | shared, ""), bench.lab) for name, job in jobs.items()}
    checks = []
    for name, each in runs.items():
        lead, lag = difference(each, ROOT, INVERSE), difference(each, EFFECTIVE, ROOT)
        expected = WORDS[0] if name == "radial" else WORDS[1]  # only radial's norm shrinks
        checks += [
            check_inequality(f"{name}: 1/√t less 1/t", lead, ">", 0, WORDS),
            check_inequality(f"{name}: 1/(t‖w‖) less 1/√t", lag, "≥", -SIMILAR, WORDS, expected),
        ]
    ends = {name: each.loc[each["step"] == each["steps"], COLUMNS] for name, each in runs.items()}
    numbers = pd.concat(ends, names=["model"]).reset_index(level=0)
    return Evidence(checks, schedules_figure(runs), numbers, meaning)


def run(bench: Bench) -> Evidence:
    radial = {"construction": "radial", "params": {"flip": 0.1}, "n": 2000, "trials": 48}
    jobs = networks(bench, "xor") | {
        "radial": radial | {"steps": 1_000_000 if bench.full else 100_000}
    }
    meaning = (
        "In training accuracy 1/√t beats 1/t everywhere. 1/(t‖w‖) keeps up with 1/√t only on "
        "radial, where the norm really shrinks. A network's norm hardly moves, so there it is 1/t."
    )
    return evidence(bench, jobs, meaning)
