"""Take a sweep from its options to its result. Nothing heavy is imported until it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...analysis.expressions import parse_expression
from ...analysis.figures.look import Look
from ...errors import InputError, NotCompiled, errors_prefixed
from ..backends.uncompiled import instead_of_compiling, quickest_for
from ..cells import pieces_of
from ..engine import limits, output
from ..engine.batches import BOOKKEEPING
from ..engine.drawing import start_painter
from ..engine.rows import table_of
from ..engine.threads import available_cores
from ..job import Job
from ..lab import Lab, StoredCell
from ..planning.declared import on_declared_backend
from ..planning.plan import Plan
from ..planning.planner import make_plan
from ..planning.request import placement_from, request_from
from ..planning.typed import as_text, count, switch
from ..search.optima import optima_of
from .precision import DEFAULT_MOST_TRIALS, Precision

if TYPE_CHECKING:
    import pandas as pd

    from .sweep_result import SweepResult


def _precision(options: Mapping[str, Any], plan: Plan, saving: bool) -> Precision | None:
    most = count(options, "max_trials", 1, limits.LARGEST_TRIALS)
    if options.get("precision") is None:
        if most:
            raise InputError("--max-trials caps --precision. Give that too, or use --trials.")
        return None
    with errors_prefixed("--precision"):
        target = parse_expression(as_text("precision", options["precision"]))()
        if not 0 < target < 1:
            raise InputError(f"it must be above 0 and below 1, as 0.01 is for 1%, not {target:g}.")
    if most and most < max(cell.trials for cell in plan.cells):
        raise InputError("--max-trials is below the first round's trials. Lower --trials too.")
    room = limits.LARGEST_SAVED_TRIALS // len(plan.cells) if saving else limits.LARGEST_TRIALS
    return Precision(target, min(most or DEFAULT_MOST_TRIALS, room), plan.request.metrics[0])


def measure_plan(
    lab: Lab, plan: Plan, precision: Precision | None = None
) -> tuple[list[StoredCell], list[dict[str, Any]]]:
    """Run a plan's cells, and return their rows. A cell with ranges first moves to its optimum.

    Trials are added in rounds if `precision` asks.
    """
    request, backend = plan.request, plan.request.backend
    optima, unconditional = optima_of(plan, lab), bool(request.own_claim or request.ranges)
    stored = lab.measure(optima, backend, request.version, unconditional)
    rows: dict[int, dict[str, Any]] = {}
    changed = list(range(len(stored)))
    while changed:
        unfinished = []
        for index in changed:
            cell = stored[index].cell
            rows[index] = stored[index].row(not request.regime or request.regime.holds(cell.point))
            wanted = precision.trials_for(cell, backend, rows[index]) if precision else 0
            if wanted > cell.trials:
                stored[index] = stored[index].with_trials(wanted)
                unfinished.append(index)
        changed = unfinished
        lab.complete([stored[index] for index in changed], backend)
    return stored, list(rows.values())


def _every_trial(stored: StoredCell) -> "pd.DataFrame":
    import pandas as pd

    measures = {k: values for k, values in stored.trials().items() if not k.startswith(BOOKKEEPING)}
    return pd.DataFrame(stored.facts["identity"] | {"trial": stored.cell.numbers, **measures})


@dataclass(frozen=True, kw_only=True)
class Experiment(Job["SweepResult"]):
    plan: Plan
    precision: Precision | None
    save_trials: bool

    @classmethod
    def checked(
        cls, options: Mapping[str, Any], command: str, coupled: bool = False
    ) -> "Experiment":
        """Validate the options and build the job. Raise InputError if it could not run."""
        plan = make_plan(
            request_from(options if coupled else on_declared_backend(options), coupled)
        )
        request, placement = plan.request, placement_from(options)
        save_trials = switch(options, "save_trials")
        rows = sum(cell.trials for cell in plan.cells)
        if save_trials and rows > limits.LARGEST_SAVED_TRIALS:
            raise InputError(
                f"--save-trials would write {rows} rows, and the limit is "
                f"{limits.LARGEST_SAVED_TRIALS}. Lower --trials, or shorten the grid."
            )
        precision = _precision(options, plan, save_trials)
        pieces, backend = pieces_of(plan.cells), request.backend
        is_whole_job = not (precision or request.ranges or placement.on_a_cluster)
        may_skip_compiling = is_whole_job and options.get("backend") is None
        if may_skip_compiling and not request.entry.problem.built_in:
            backend = quickest_for(pieces)
        record = request.record("stability" if coupled else "sweep", command)
        draws = command and not options.get("dry_run")  # a claim's sweep has no command
        if draws and min(placement.threads or 2, available_cores()) > 1:
            start_painter()  # before a user's code is compiled, which leaves a core idle
        gpus_are_remote = placement.on_a_cluster and backend.on_a_gpu
        try:
            if not (options.get("dry_run") or gpus_are_remote) and (
                device := backend.prepare(pieces)
            ):
                record["device"] = device
        except NotCompiled as error:
            if not may_skip_compiling:
                raise
            backend = instead_of_compiling(pieces, error)
        if backend is not request.backend:
            plan = replace(plan, request=replace(request, backend=backend))
        return cls(
            plan=plan,
            precision=precision,
            save_trials=save_trials,
            placement=placement,
            record=record,
        )

    @property
    def name(self) -> str:
        request = self.plan.request
        if request.coupled:
            return f"{request.entry.name}-stability"
        parts = [request.regime.name] if request.regime else []
        if self.plan.own_grid:
            parts.append("grid")
        return "-".join([request.entry.name, *(parts or ["all"])])

    @property
    def files(self) -> list[str]:
        trials = ["trials.csv"] if self.save_trials else []
        return ["results.csv", "fits.csv", "rates.png", "rates.pdf", *trials, output.LAYOUT]

    def compute(self, lab: Lab) -> "SweepResult":
        stored, rows = measure_plan(lab, self.plan, self.precision)

        import pandas as pd

        from .sections import sections_of
        from .sweep_result import SweepResult

        table = table_of(rows)
        trials = (
            pd.concat(map(_every_trial, stored), ignore_index=True) if self.save_trials else None
        )
        note = self.precision.account(rows) if self.precision else ""
        sections = sections_of(self.plan, table, stored)
        return SweepResult(table, trials, sections, self.plan.own_grid, note, self.record)

    def run_or_preview(self, out: str | None, dry_run: bool, look: Look) -> None:
        """Run the sweep as a command, or with `dry_run` only show what it would cost."""
        if not dry_run:
            self.run_as_command(out, look)
            return
        from .dry_run import preview

        threads = self.placement.workers or self.placement.threads
        print(preview(self.plan, self.folder(out), threads, self.precision))
