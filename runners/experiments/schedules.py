"""Compare three schedules on a homogeneous model, with a search over the initial step size."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...analysis.figures.schedule_names import NAMES
from ...constructions.core.homogeneous import HomogeneousModel
from ...errors import InputError
from .. import catalogue
from ..cells import Cell
from ..engine import output
from ..job import Job
from ..lab import Lab
from ..result import Result
from .trajectory import Trajectories

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

DEFAULTS = {"construction": "network", "eta": "1e-5:10:7", "steps": "5e4", "trials": "8"}
USUAL_N, TRAINING_SHARE = 1200, 2 / 3
MOST_FIRST_STEPS = 32
FILES = ("schedules.csv", "schedules.png", "schedules.pdf")


def _algorithms(scale: float) -> list[dict[str, str]]:
    return [
        {"name": "sgd", "schedule": "1/t"},
        {"name": "sgd", "schedule": "1/sqrt(t)"},
        {"name": "sgd", "schedule": f"{scale:.2g}/t", "step_kind": "effective"},
    ]


def comparison(options: Mapping[str, Any], command: str) -> Trajectories:
    """Build the runs to compare from the options. Raise InputError if they could not run."""
    given: dict[str, Any] = DEFAULTS | {
        key: value for key, value in options.items() if value is not None
    }
    problem = catalogue.find(given["construction"]).problem
    if not isinstance(problem, HomogeneousModel) or problem.deterministic:
        raise InputError(
            "schedules are compared on a classifier: network, radial, "
            "resnet18 or homogeneous_resnet18."
        )
    p = Trajectories.checked(given | {"n": 1}, command, MOST_FIRST_STEPS).cells[0].point
    rows = problem.spare_samples(p) + p.n
    given.setdefault("n", USUAL_N if rows == math.inf else max(1, int(TRAINING_SHARE * rows)))
    # The scale makes one η give about the same first step under all three schedules.
    usual_norm = float(np.linalg.norm(problem.parts[0].start(None, p)))
    given |= {"algorithm": _algorithms(usual_norm ** (p.H - 2)), "checkpoints": 25}
    job = Trajectories.checked(given, command, MOST_FIRST_STEPS)

    def setting(cell: Cell) -> object:
        return cell.point.steps, cell.point.n, cell.point.params

    if len(set(map(setting, job.cells))) > 1:
        raise InputError("only --eta may be a list here. Give one value for each other setting.")
    return job


def compare(job: Trajectories, lab: Lab) -> "pd.DataFrame":
    """Run the comparison. Scoring is costly, so only each schedule's best run gets checkpoints."""
    import pandas as pd

    def recorded(cells: list[Cell]) -> pd.DataFrame:
        runs = replace(job, cells=cells).recorded(lab, estimating=False)
        return runs.assign(schedule=runs["algorithm_params"].map(names)).drop(columns="diagnosis")

    names = dict(zip((each.params_json for each in job.request.algorithms), NAMES, strict=True))
    ends = recorded([replace(cell, checkpoints=cell.checkpoints[-1:]) for cell in job.cells])
    best = ends.groupby("schedule")["training_accuracy"].idxmax()
    chosen = recorded([job.cells[index] for index in best])
    runs = pd.concat([chosen.assign(chosen=True), ends.drop(index=list(best)).assign(chosen=False)])
    return runs.sort_values(["schedule", "eta", "step"], ignore_index=True)


def figure_of_schedules(runs: "pd.DataFrame") -> "Figure":
    from ...analysis.figures.image_schedules import images_figure, is_of_images
    from ...analysis.figures.schedules import schedules_figure

    if is_of_images(runs):
        return images_figure([runs])
    first = runs.iloc[0]
    params = json.loads(first["params"])
    words = (Path(params[name]).name for name in ("data", "loss") if name in params)
    return schedules_figure({", ".join([first["construction"], *words, f"n = {first['n']}"]): runs})


class ScheduleResult(Result):
    def __init__(self, runs: "pd.DataFrame", method: str, record: Mapping[str, object]) -> None:
        from ...analysis.figures.schedules import summarise_schedules

        self._runs = runs
        super().__init__(summarise_schedules(runs, method), record)

    def _tables(self) -> dict[str, output.Content]:
        return {"schedules.csv": output.as_csv(self._runs)}

    def _drawings(self) -> dict[str, "Figure"]:
        return {"schedules": figure_of_schedules(self._runs)}


@dataclass(frozen=True, kw_only=True)
class Schedules(Job[ScheduleResult]):
    runs: Trajectories

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str) -> "Schedules":
        runs = comparison(options, command)
        return cls(runs=runs, placement=runs.placement, record={**runs.record, "kind": "schedules"})

    @property
    def name(self) -> str:
        return f"{self.runs.request.entry.name}-schedules"

    @property
    def files(self) -> list[str]:
        return list(FILES)

    def compute(self, lab: Lab) -> ScheduleResult:
        from .sections import method_of

        return ScheduleResult(compare(self.runs, lab), method_of(self.runs.cells), self.record)
