"""The ceiling over a grid, and GD's measured risks under it."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..constructions import BUILT_IN
from ..constructions.definition import Point, Value
from ..constructions.problem import Problem
from ..errors import InputError, match_name
from ..extras import require
from . import limits, output
from .algorithms import Algorithm
from .backends import BACKENDS
from .cells import Cell
from .execute import available_cores, run_cells
from .grid import Grid
from .options import as_text, count, seed_from, settings_from

if TYPE_CHECKING:
    import pandas as pd

DEFAULTS = {"eta": "1", "steps": "1:16:5", "n": "6"}
DEFAULT_TRIALS = 2000
FILES = ["ceiling.csv", "ceiling.png", "ceiling.pdf", "sandwich.csv"]
_WHERE = ("eta", "steps", "n", "iterate")
_MOST_SOLVERS = 4  # each may take a gigabyte
_INSTANCE_WORK, _FEWEST_TRIALS = 2e8, 20
_INSTANCES: list[tuple[str, dict[str, Value]]] = [
    *((name, {}) for name in ("lemma20", "lemma19", "rare", "hinge", "regression")),
    ("leak", {"d": 2}),
    ("lemma14", {"start": "spread", "copies": 4}),
    ("lemma14", {"start": "witness"}),
]


def _at_unit_smoothness(problem: Problem, p: Point, params: dict[str, Value]) -> Point | None:
    """The point at which η·L is p's η, if there is one. L may itself depend on η."""
    from scipy.optimize import brentq

    def at(eta: float) -> Point:
        return problem.point(eta, p.steps, p.n, **params)

    def over(eta: float) -> float:
        return eta * (problem.stated("smoothness", at(eta)) or 0) - p.eta

    if over(p.eta) == 0:
        return at(p.eta)
    least = 1e-9 * p.eta
    return at(brentq(over, least, p.eta, xtol=1e-300)) if over(least) < 0 else None


@dataclass(frozen=True)
class Ceilings:
    jobs: list[tuple[Point, str]]  # each with its iterate
    trials: int
    seed: int
    threads: int | None

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> "Ceilings":
        """Raises InputError for anything that could not run."""
        any_problem = BUILT_IN["rare"]  # which has no parameters
        given = settings_from(options, any_problem)
        usual = {k: text for k, text in DEFAULTS.items() if k != "steps" or "horizon" not in given}
        points = Grid.parse(any_problem, usual | given).points()
        typed = as_text("iterate", options.get("iterate") or "average").split(",")
        iterates = dict.fromkeys(match_name(word, ("average", "last"), "iterate") for word in typed)
        for p in points:
            if p.n < 2:
                raise InputError("the ceiling's program needs three losses. Give --n 2 or more.")
            if p.steps > limits.LARGEST_CEILING_STEPS:
                raise InputError(
                    f"T = {p.steps} is beyond the ceiling's limit of {limits.LARGEST_CEILING_STEPS}"
                    ", as its cost grows with T^6. Lower --steps."
                )
        if len(points) > limits.LARGEST_CEILING_GRID:
            raise InputError(
                f"the grid has {len(points)} points, and the ceiling's limit is "
                f"{limits.LARGEST_CEILING_GRID}. Shorten a list."
            )
        trials = count(options, "trials", 2, limits.LARGEST_TRIALS) or DEFAULT_TRIALS
        threads = count(options, "threads", 1, limits.LARGEST_THREADS)
        job = cls(list(product(points, iterates)), trials, seed_from(options), threads)
        require("ceiling", "the ceiling")
        return job

    def table(self, show_progress: bool) -> "pd.DataFrame":
        import cvxpy  # noqa: F401  (not from several threads at once)
        import pandas as pd

        from ..analysis.ceiling import solve
        from .progress import Progress

        places = [(p.eta, p.steps, p.n, iterate) for p, iterate in self.jobs]
        rows, whole = [], sum(p.steps**5 for p, _ in self.jobs)
        pool = ThreadPoolExecutor(min(self.threads or available_cores(), _MOST_SOLVERS))
        try:
            with Progress(show_progress) as bar:
                for place, found in zip(
                    places, pool.map(lambda at: solve(*at), places), strict=True
                ):
                    rows.append(dict(zip(_WHERE, place, strict=True)) | found._asdict())
                    bar.update(place[1] ** 5 / whole)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return pd.DataFrame(rows)

    def _cells(self) -> Iterator[tuple[Point, Cell]]:
        """An instance is left out where it is too large, or has no step of this relative size."""
        for (p, iterate), (name, params) in product(self.jobs, _INSTANCES):
            if own := _at_unit_smoothness(BUILT_IN[name], p, params):
                job = BUILT_IN[name], own, Algorithm("gd", iterate=iterate)
                work = BACKENDS["cpu"].cost(Cell(*job)).updates
                affordable = int(_INSTANCE_WORK * max(1, self.trials / DEFAULT_TRIALS) / work)
                if affordable >= _FEWEST_TRIALS:
                    yield p, Cell(*job, min(self.trials, affordable), self.seed)

    @np.errstate(all="ignore")
    def sandwich(self) -> "pd.DataFrame":
        """GD's risks, rescaled to unit smoothness and unit distance."""
        import pandas as pd

        points, cells = zip(*self._cells(), strict=True)
        rows, measured = [], run_cells(cells, BACKENDS["cpu"], self.threads)
        for p, (cell, outcomes) in zip(points, measured, strict=True):
            smoothness, distance, reads = (
                cell.problem.stated(what, cell.point) or 0.0
                for what in ("smoothness", "start_distance", "start_uses_sample")
            )
            risks = outcomes[:, 0] / (smoothness * distance**2)
            name = f"{cell.problem.name} {getattr(cell.point, 'start', '')}".strip()
            rows.append(
                dict(zip(_WHERE, (p.eta, p.steps, p.n, cell.algorithm.iterate), strict=True))
                | {"instance": name, "covered": not reads, "trials": cell.trials}
                | {"risk": risks.mean(), "stderr": risks.std(ddof=1) / np.sqrt(cell.trials)}
            )
        return pd.DataFrame(rows)


class CeilingResult:
    def __init__(self, job: Ceilings, command: str) -> None:
        from ..analysis.sandwich import summarise_ceilings

        self._ceilings, self._risks = job.table(show_progress=True), job.sandwich()
        self._record = {"command": command, "seed": job.seed, "backend": "cpu"}
        self.summary = summarise_ceilings(self._ceilings, self._risks)

    def save(self, folder: Path) -> None:
        from ..analysis.sandwich import sandwich_figure

        figure = sandwich_figure(self._ceilings, self._risks)
        files = output.table_and_figure(FILES[:3], self._ceilings, figure)
        output.write(
            folder, "ceiling", files | {FILES[3]: output.as_csv(self._risks)}, self._record
        )
