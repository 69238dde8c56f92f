"""Reproduce Figure 1 in small: a narrow ResNet-18 on the digits, in place of CIFAR-10."""

import pandas as pd

from ....analysis.figures.image_schedules import images_figure
from ....analysis.figures.schedule_names import INVERSE, ROOT
from ....analysis.figures.schedules import difference
from ....analysis.reports.scoreboard import Evidence
from ....constructions.networks import RESNETS
from ...experiments.image_schedules import ImageSchedules
from ...verify.bench import Bench
from ...verify.checks import check_inequality
from .schedules import COLUMNS, WORDS

JOB = {
    "params": {"data": "digits", "width": 8, "batch": 32},
    "steps": 200,
    "trials": 8,
}


def run(bench: Bench) -> Evidence:
    jobs = (JOB | {"construction": name, "seed": bench.seed} for name in RESNETS)
    tables = [ImageSchedules.checked(job, "").table(bench.lab) for job in jobs]
    checks = [
        check_inequality(
            f"{name}, {which} accuracy: 1/√t less 1/t",
            difference(runs, ROOT, INVERSE, column),
            ">",
            0,
            WORDS,
        )
        for name, runs in zip(RESNETS, tables, strict=True)
        for which, column in (("training", "training_accuracy"), ("test", "accuracy"))
    ]
    numbers = pd.concat(tables).query("step == steps")[["construction", *COLUMNS]]
    meaning = (
        "On scikit-learn's digits 1/√t beats 1/t, in both accuracies and on both networks. This is "
        "not the paper's run on CIFAR-10, for which it gives no hyperparameters."
    )
    return Evidence(checks, images_figure(tables), numbers, meaning)
