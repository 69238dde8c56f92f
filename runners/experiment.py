"""A sweep, from its options to its result. Nothing heavy is imported until it runs."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import limits, output
from .cells import pieces_of
from .options import count, request_from
from .plan import Plan
from .planning import make_plan

if TYPE_CHECKING:
    from .sweep_result import SweepResult


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    threads: int | None
    save_trials: bool
    record: Mapping[str, object]  # for run.json

    @classmethod
    def checked(
        cls, options: Mapping[str, Any], command: str, coupled: bool = False
    ) -> "Experiment":
        """Raises InputError for anything that could not run."""
        plan = make_plan(request_from(options, coupled))
        request, threads = plan.request, count(options, "threads", 1, limits.LARGEST_THREADS)
        save_trials = options.get("save_trials", False)
        if not isinstance(save_trials, bool):
            raise InputError(f"save_trials is true or false, not {save_trials!r}.")
        rows = sum(cell.trials for cell in plan.cells)
        if save_trials and rows > limits.LARGEST_SAVED_TRIALS:
            raise InputError(
                f"--save-trials would write {rows} rows, and the limit is "
                f"{limits.LARGEST_SAVED_TRIALS}. Lower --trials, or shorten the grid."
            )
        record = {"command": command, "seed": request.seed, "backend": request.backend.name}
        if device := request.backend.prepare(pieces_of(plan.cells)):
            record["device"] = device
        return cls(plan, threads, save_trials, record)

    @property
    def kind(self) -> str:
        return "stability" if self.plan.request.coupled else "sweep"

    def run(self, show_progress: bool = True) -> "SweepResult":
        from .progress import progress_bar

        with progress_bar(show_progress) as bar:
            from .results import measure

            results = measure(self.plan, self.threads, self.save_trials, bar.update)

        from .sections import sections_of
        from .sweep_result import SweepResult

        sections = sections_of(self.plan, results.table)
        return SweepResult(results, sections, self.plan.own_grid, self.kind, self.record)

    def run_and_report(self, folder: Path) -> None:
        """As a command does."""
        names = [
            "results.csv",
            "fits.csv",
            "rates.png",
            "rates.pdf",
            *["trials.csv"] * self.save_trials,
        ]
        if "device" in self.record:
            print(f"Running on {self.record['device']}", file=sys.stderr)
        output.run_and_report(self.run, folder, self.kind, names)
