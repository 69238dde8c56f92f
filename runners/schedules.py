"""Compare three schedules on a homogeneous model, with a search over the first step."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..constructions.network import rows_of
from ..errors import InputError
from . import catalogue, output
from .cells import AnyCell
from .trajectory import Trajectories

if TYPE_CHECKING:
    import pandas as pd

DEFAULTS = {"construction": "network", "eta": "1e-5:10:7", "steps": "5e4", "trials": "8"}
FILES = ["schedules.csv", "schedules.png", "schedules.pdf"]
USUAL_N, TRAINING_SHARE = 1200, 2 / 3
_MOST_FIRST_STEPS = 32


def _algorithms(scale: float) -> list[dict[str, str]]:
    return [
        {"name": "sgd", "schedule": "1/t"},
        {"name": "sgd", "schedule": "1/sqrt(t)"},
        {"name": "sgd", "schedule": f"{scale:.2g}/t", "step_kind": "effective"},
    ]


def comparison(options: Mapping[str, Any], command: str) -> Trajectories:
    """Raises InputError for anything that could not run."""
    given: dict[str, Any] = DEFAULTS | {
        key: value for key, value in options.items() if value is not None
    }
    problem = catalogue.find(given["construction"]).problem
    if not problem.sphere or problem.deterministic:
        raise InputError("schedules are compared on a homogeneous classifier: network or radial.")
    p = Trajectories.checked(given | {"n": 1}, command, _MOST_FIRST_STEPS).cells[0].point
    rows = rows_of(p) if problem.name == "network" else math.inf
    given.setdefault("n", USUAL_N if rows == math.inf else max(1, int(TRAINING_SHARE * rows)))
    # So that the same η is about the same first move under all three.
    usual_norm = float(np.linalg.norm(problem.parts[0].start(None, p)))
    given |= {"algorithm": _algorithms(usual_norm ** (p.H - 2)), "checkpoints": 25}
    job = Trajectories.checked(given, command, _MOST_FIRST_STEPS)

    def setting(cell: AnyCell) -> object:
        return cell.point.steps, cell.point.n, cell.point.params

    if len(set(map(setting, job.cells))) > 1:
        raise InputError("only --eta may be a list here. Give one value for each other setting.")
    return job


def compare(job: Trajectories, show_progress: bool) -> "pd.DataFrame":
    """Scoring a run costs more than its steps, so only the chosen ones are followed throughout."""
    import pandas as pd

    from ..analysis.schedules import NAMES

    def recorded(cells: list[AnyCell]) -> pd.DataFrame:
        runs = replace(job, cells=cells).recorded(show_progress, estimating=False)
        return runs.assign(schedule=runs["algorithm_params"].map(names)).drop(columns="diagnosis")

    names = dict(zip((each.params_json for each in job.request.algorithms), NAMES, strict=True))
    ends = recorded([replace(cell, checkpoints=cell.checkpoints[-1:]) for cell in job.cells])
    best = ends.groupby("schedule")["training_accuracy"].idxmax()
    chosen = recorded([job.cells[place] for place in best])
    runs = pd.concat([chosen.assign(chosen=True), ends.drop(index=list(best)).assign(chosen=False)])
    return runs.sort_values(["schedule", "eta", "step"], ignore_index=True)


class ScheduleResult:
    def __init__(self, job: Trajectories) -> None:
        from ..analysis.schedules import summarise_schedules
        from .sections import method_of

        self._runs, self._record = compare(job, True), job.record
        self.summary = summarise_schedules(self._runs, method_of(job.cells))

    def save(self, folder: Path) -> None:
        from ..analysis.schedules import schedules_figure

        first = self._runs.iloc[0]
        params = json.loads(first["params"])
        words = (Path(params[name]).name for name in ("data", "loss") if name in params)
        title = ", ".join([first["construction"], *words, f"n = {first['n']}"])
        files = output.table_and_figure(FILES, self._runs, schedules_figure({title: self._runs}))
        output.write(folder, "schedules", files, self._record)
