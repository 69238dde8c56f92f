"""Compute the ceiling, a method's worst-case risk, over a grid, and measured risks below it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..engine import limits, output
from ..job import Job
from ..lab import Lab
from ..planning.request import placement_from, seed_from
from ..planning.typed import count
from .request import DEFAULT_TRIALS, CeilingRequest, ceiling_request
from .walks import VariantWalk

if TYPE_CHECKING:
    import pandas as pd

    from .result import CeilingResult


@dataclass(frozen=True, kw_only=True)
class Ceilings(Job["CeilingResult"]):
    request: CeilingRequest
    trials: int
    seed: int

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str = "") -> "Ceilings":
        """Validate the options and build the job. Raise InputError if it could not run."""
        request = ceiling_request(options)
        trials = count(options, "trials", 2, limits.LARGEST_TRIALS) or DEFAULT_TRIALS
        placement, seed = placement_from(options), seed_from(options)
        record = {"kind": "ceiling", "command": command, "seed": seed, "backend": "cpu"}
        return cls(request=request, trials=trials, seed=seed, placement=placement, record=record)

    @property
    def name(self) -> str:
        return "ceiling"

    @property
    def files(self) -> list[str]:
        request = self.request
        designs = bool(request.search and request.search.setting == "schedule")
        return [
            "ceiling.csv",
            *["certificate.json", output.CHECKER] * request.certify,
            *["instance.json", "instance.png", "instance.pdf"] * request.instance,
            *["schedule.csv", "schedule.png", "schedule.pdf"] * designs,
            *("ceiling.png", "ceiling.pdf", "sandwich.csv"),
        ]

    def solved(self, lab: Lab) -> tuple[list[VariantWalk], "pd.DataFrame"]:
        """Return each method, with any step sizes that were searched, and the table."""
        import pandas as pd

        from .rows import row_of
        from .stored import StoredPrograms

        programs, found = StoredPrograms(lab.store), []
        lab.progress.restart(sum(walk.point.steps**3 for walk in self.request.walks))
        for walk in self.request.walks:
            found.append(row_of(self.request, programs, walk))
            lab.progress.update(walk.point.steps**3)
        if programs.earlier and lab.progress.is_shown:
            print(f"Took {programs.earlier} solved programs from the store", file=sys.stderr)
        return [walk for walk, _ in found], pd.DataFrame([row for _, row in found])

    def compute(self, lab: Lab) -> "CeilingResult":
        from .result import CeilingResult
        from .sandwich import sandwich

        walks, table = self.solved(lab)
        risks = sandwich(self.request, walks, lab.quiet(), self.trials, self.seed)
        return CeilingResult(table, risks, self.record)
