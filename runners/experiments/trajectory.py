"""Record single runs at steps that are evenly spaced in the logarithm."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ..backends.reduced import reduced_caption
from ..cells import Cell, pieces_of
from ..engine import limits
from ..engine.ball import ball_caution
from ..job import Job
from ..lab import Lab
from ..planning.own_grid import with_defaults
from ..planning.plan import Request
from ..planning.request import is_list, placement_from, request_from, settings_from
from ..planning.typed import count
from ..planning.variants import MOST_ALGORITHMS, too_many_algorithms

if TYPE_CHECKING:
    import pandas as pd

    from .trajectory_result import TrajectoryResult

DEFAULT_TRIALS = 200
DEFAULT_CHECKPOINTS = 40
MOST_CHECKPOINTS = 1000
MOST_POINTS = 6
LARGEST_RECORD = 2**24  # trials times checkpoints


def checkpoints(steps: int, wanted: int) -> tuple[int, ...]:
    """Return up to `wanted` steps that are evenly spaced in the logarithm, and end at T."""
    return tuple(sorted({round(step) for step in np.geomspace(1, steps, wanted)[:-1]} | {steps}))


@dataclass(frozen=True, kw_only=True)
class Trajectories(Job["TrajectoryResult"]):
    request: Request
    cells: list[Cell]

    @classmethod
    def checked(
        cls, options: Mapping[str, Any], command: str, most_points: int = MOST_POINTS
    ) -> "Trajectories":
        """Validate the options and build the job. Raise InputError if it could not run."""
        request = request_from(options)
        problem, backend = request.entry.problem, request.backend
        given = settings_from(options, problem)
        # A construction's default grid is meant for sweeps, so its lists are dropped.
        settings = {
            k: text for k, text in request.settings.items() if k in given or not is_list(text)
        }
        grid = replace(request, settings=with_defaults(replace(request, settings=settings))).grid()
        runs = [
            (grid.under(algorithm).point(choice), algorithm)
            for choice in grid.choices()
            for algorithm in request.algorithms
        ]
        points = {p for p, _ in runs}
        if len(points) > most_points:
            raise InputError(
                f"that is {len(points)} points, and a figure has room for {most_points}. Shorten "
                "a list."
            )
        wanted = count(options, "checkpoints", 2, MOST_CHECKPOINTS) or DEFAULT_CHECKPOINTS
        if len(request.algorithms) > MOST_ALGORITHMS:
            raise too_many_algorithms()
        trials = problem.about.trials or DEFAULT_TRIALS
        cells = [
            request.cell(p, algorithm, trials, checkpoints(p.steps, wanted))
            for p, algorithm in dict.fromkeys(runs)
        ]
        if max(cell.trials for cell in cells) * wanted > LARGEST_RECORD:
            raise InputError(
                f"--trials times --checkpoints may be at most {LARGEST_RECORD}. Lower either."
            )
        for cell in cells:
            limits.check_cell(cell, backend)
        placement, record = placement_from(options), request.record("trajectory", command)
        backend.prepare(pieces_of(cells))
        return cls(request=request, cells=cells, placement=placement, record=record)

    @property
    def name(self) -> str:
        return f"{self.request.entry.name}-trajectory"

    @property
    def files(self) -> list[str]:
        return ["trajectory.csv", "trajectory.png", "trajectory.pdf"]

    def recorded(self, lab: Lab, estimating: bool) -> "pd.DataFrame":
        """Run and tabulate the cells. `estimating` adds a homogeneous model's constants."""
        from .trajectory_result import table_of_runs

        stored = lab.measure(self.cells, self.request.backend, self.request.version)
        return table_of_runs(stored, estimating)

    def compute(self, lab: Lab) -> "TrajectoryResult":
        from .trajectory_result import TrajectoryResult

        first, table = self.cells[0], self.recorded(lab, estimating=True)
        provenance = first.problem.provenance(first.point)
        methods = (part.problem.about.method([part.point]) for part in first.parts)
        reduced = reduced_caption(self.cells, self.request.backend)
        caution = " ".join(filter(None, [*methods, reduced, ball_caution(self.cells)]))
        return TrajectoryResult(table, provenance, self.record, caution)
