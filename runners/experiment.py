"""A sweep, from its options to its result. Nothing heavy is imported until it runs."""

import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import limits, output
from .options import count, request_from
from .plan import Plan, make_plan

if TYPE_CHECKING:
    from .sweep_result import SweepResult


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    threads: int | None
    save_trials: bool
    record: Mapping[str, object]  # for run.json

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str) -> "Experiment":
        """Raises InputError for anything that could not run."""
        plan = make_plan(request_from(options))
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
        if device := request.backend.prepare(plan.cells):
            record["device"] = device
        return cls(plan, threads, save_trials, record)

    def run(self, show_progress: bool = True) -> "SweepResult":
        from tqdm import tqdm

        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        # A notebook is no terminal, but shows the bar as one does.
        hidden = not (show_progress and (sys.stderr.isatty() or "ipykernel" in sys.modules))
        with tqdm(
            total=1 + 1e-6, bar_format=layout, disable=hidden, leave=False, miniters=0
        ) as bar:
            from .results import measure

            results = measure(self.plan, self.threads, self.save_trials, bar.update)

        from .sections import sections_of
        from .sweep_result import SweepResult

        sections = sections_of(self.plan, results.table)
        return SweepResult(results, sections, self.plan.own_grid, self.record)

    def run_and_report(self, folder: Path) -> None:
        """As a command does."""
        began = time.perf_counter()
        names = output.file_names(self.save_trials)
        output.prepare(folder, names)
        if "device" in self.record:
            print(f"Running on {self.record['device']}", file=sys.stderr)
        result = self.run()
        try:
            result.save(folder)
        finally:  # the numbers are shown even if the disk has filled
            print(result.summary)
        print(f"\nWrote {', '.join(names)} and {output.RECORD} in {folder}", flush=True)
        print(f"Done in {time.perf_counter() - began:.1f} s", file=sys.stderr)
