"""The job of `scolab verify`, validated and ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ..engine import output
from ..job import Job
from ..lab import Lab
from ..paper import Paper
from ..papers import PAPERS
from ..planning.request import placement_from, seed_from
from .selection import Selection, select

if TYPE_CHECKING:
    from .run import VerificationResult


@dataclass(frozen=True, kw_only=True)
class Verification(Job["VerificationResult"]):
    names: list[object]  # as typed, or from Python a paper or a path
    selection: Selection
    verbose: bool

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str) -> "Verification":
        """Validate the options and build the job. Raise InputError if it could not run."""
        names, placement, seed = options["names"], placement_from(options), seed_from(options)
        if not isinstance(full := options["full"], bool):
            raise InputError(f"full is True or False, not {full!r}.")
        selection = select(names, seed, full)
        backends = sorted({run.plan.request.backend.name for run in selection.runs} or {"cpu"})
        record = {"kind": "verify", "command": command, "seed": seed, "backend": "+".join(backends)}
        return cls(
            names=names,
            selection=selection,
            verbose=bool(options.get("verbose")),
            placement=placement,
            record=record,
        )

    @property
    def name(self) -> str:
        """The folder's name includes the claims, so a partial run keeps the full report intact."""
        targets = self.selection.targets.values()
        stems = [target.stem for target in targets] if self.names else []
        if self.names and self.selection.whole:
            topics: dict[Paper, str] = {
                paper: paper.topic for paper in PAPERS if paper.topic in self.names
            }
            stems = sorted({topics.get(paper, paper.name) for paper in self.selection.papers})
        named = stems if len(stems) < 3 else [stems[0], f"and-{len(stems) - 1}-more"]
        return "-".join(["verify", *named, *(["full"] if self.selection.full else [])])

    @property
    def files(self) -> list[str]:
        names = ["report.html", "verdicts.csv", "scoreboard.md", "scoreboard.tex", "sources.bib"]
        if self.selection.table:
            names += ["table1.md", "table1.tex"]
        for target in self.selection.targets.values():
            forms = ("png", "csv", "pdf") if target.vector else ("png", "csv")
            names += [f"{target.stem}.{form}" for form in forms]
        return [*names, output.CLAIMS]

    def compute(self, lab: Lab) -> "VerificationResult":
        from .run import VerificationResult

        return VerificationResult(self.selection, lab, self.record, self.verbose)
