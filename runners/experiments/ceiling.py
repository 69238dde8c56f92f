"""Compute the ceiling (GD's worst-case risk) over a grid, and GD's measured risks below it."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...analysis.ceiling import SETTINGS
from ...analysis.means import standard_error
from ...constructions import BUILT_IN
from ...constructions.core.definition import Point, Value
from ...constructions.core.problem import Problem
from ...errors import InputError, match_name
from ...extras import require
from ..backends import BACKENDS
from ..cells import Cell
from ..core.rule import GD
from ..core.variant import Variant
from ..engine import limits, output
from ..engine.threads import available_cores
from ..job import Job
from ..lab import Lab
from ..papers import PAPERS
from ..planning.grid import Grid
from ..planning.request import placement_from, seed_from, settings_from
from ..planning.typed import as_text, count
from ..result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

DEFAULTS = {"eta": "1", "steps": "1:16:5", "n": "6"}
DEFAULT_TRIALS = 2000
_MOST_SOLVERS = 4  # each may take a gigabyte
_INSTANCE_WORK, _FEWEST_TRIALS = 2e8, 20
_INSTANCES = [instance for paper in PAPERS for instance in paper.beside_ceiling]


def _at_unit_smoothness(problem: Problem, p: Point, params: Mapping[str, Value]) -> Point | None:
    """Find the point at which η·L equals p's η, if there is one. L may itself depend on η."""
    from scipy.optimize import brentq

    def at(eta: float) -> Point:
        return problem.point(eta, p.steps, p.n, **params)

    def over(eta: float) -> float:
        return eta * (problem.stated("smoothness", at(eta)) or 0) - p.eta

    if over(p.eta) == 0:
        return at(p.eta)
    least = 1e-9 * p.eta
    return at(brentq(over, least, p.eta, xtol=1e-300)) if over(least) < 0 else None


@dataclass(frozen=True, kw_only=True)
class Ceilings(Job["CeilingResult"]):
    jobs: list[tuple[Point, str]]  # each point with its choice of output iterate
    trials: int
    seed: int

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str = "") -> "Ceilings":
        """Validate the options and build the job. Raise InputError if it could not run."""
        any_problem = next(each for each in BUILT_IN.values() if not each.parameters)
        given = settings_from(options, any_problem)
        usual = {k: text for k, text in DEFAULTS.items() if k != "steps" or "horizon" not in given}
        points = Grid.parse(any_problem, usual | given).points()
        typed = as_text("iterate", options.get("iterate") or "average").split(",")
        iterates = dict.fromkeys(match_name(word, ("average", "last"), "iterate") for word in typed)
        for p in points:
            if p.n < 2:
                raise InputError("the ceiling is computed only for n ≥ 2. Give --n 2 or more.")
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
        placement, seed = placement_from(options), seed_from(options)
        require("ceiling", "the ceiling")
        record = {"kind": "ceiling", "command": command, "seed": seed, "backend": "cpu"}
        jobs = list(product(points, iterates))
        return cls(jobs=jobs, trials=trials, seed=seed, placement=placement, record=record)

    @property
    def name(self) -> str:
        return "ceiling"

    @property
    def files(self) -> list[str]:
        return ["ceiling.csv", "ceiling.png", "ceiling.pdf", "sandwich.csv"]

    def compute(self, lab: Lab) -> "CeilingResult":
        return CeilingResult(self.table(lab), self.sandwich(lab.quiet()), self.record)

    def table(self, lab: Lab) -> "pd.DataFrame":
        import cvxpy  # noqa: F401  (not from several threads at once)
        import pandas as pd

        from ...analysis.ceiling import solve

        settings, rows = [(p.eta, p.steps, p.n, iterate) for p, iterate in self.jobs], []
        lab.progress.restart(sum(p.steps**5 for p, _ in self.jobs))
        pool = ThreadPoolExecutor(min(self.placement.threads or available_cores(), _MOST_SOLVERS))
        try:
            for setting, found in zip(
                settings, pool.map(lambda at: solve(*at), settings), strict=True
            ):
                rows.append(dict(zip(SETTINGS, setting, strict=True)) | found._asdict())
                lab.progress.update(setting[1] ** 5)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return pd.DataFrame(rows)

    def _cells(self) -> Iterator[tuple[Point, str, Cell]]:
        """Yield the named cells, except those too costly or with no step of this η·L."""
        for (p, iterate), (name, params) in product(self.jobs, _INSTANCES):
            if own := _at_unit_smoothness(BUILT_IN[name], p, params):
                job = BUILT_IN[name], own, Variant(GD, iterate=iterate)
                work = BACKENDS["cpu"].cost(Cell(*job)).updates
                affordable = int(_INSTANCE_WORK * max(1, self.trials / DEFAULT_TRIALS) / work)
                if affordable >= _FEWEST_TRIALS:
                    words = (value for value in params.values() if isinstance(value, str))
                    yield (
                        p,
                        " ".join([name, *words]),
                        Cell(*job, min(self.trials, affordable), self.seed),
                    )

    @np.errstate(all="ignore")
    def sandwich(self, lab: Lab) -> "pd.DataFrame":
        """Measure GD's risks on the instances, rescaled to unit smoothness and unit distance."""
        import pandas as pd

        points, names, cells = zip(*self._cells(), strict=True)
        rows = []
        for p, name, cell, stored in zip(points, names, cells, lab.measure(cells), strict=True):
            smoothness, distance, reads = (
                cell.problem.stated(what, cell.point) or 0.0
                for what in ("smoothness", "start_distance", "start_uses_sample")
            )
            risks = stored.trials()["excess_risk"] / (smoothness * distance**2)
            rows.append(
                dict(zip(SETTINGS, (p.eta, p.steps, p.n, cell.algorithm.iterate), strict=True))
                | {"instance": name, "covered": not reads, "trials": cell.trials}
                | {"risk": risks.mean(), "stderr": float(standard_error(risks))}
            )
        return pd.DataFrame(rows)


class CeilingResult(Result):
    def __init__(
        self, ceilings: "pd.DataFrame", risks: "pd.DataFrame", record: Mapping[str, object]
    ) -> None:
        from ...analysis.figures.sandwich import summarise_ceilings

        self._ceilings, self._risks = ceilings, risks
        super().__init__(summarise_ceilings(ceilings, risks), record)

    def _tables(self) -> dict[str, output.Content]:
        tables = {"ceiling.csv": self._ceilings, "sandwich.csv": self._risks}
        return {name: output.as_csv(table) for name, table in tables.items()}

    def _drawings(self) -> dict[str, "Figure"]:
        from ...analysis.figures.sandwich import sandwich_figure

        return {"ceiling": sandwich_figure(self._ceilings, self._risks)}
