"""Have the driver step a user's sparse gradient, which is compared with the plain one."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.sparse_gradient import in_python, starts_equal
from ...constructions.core.streams import DATA
from ...constructions.cpu.batches import ONE_PASS, Sampling
from ...constructions.cpu.compile_errors import is_compile_error, not_compiled, quietly
from ...constructions.driver.method import ITERATE
from ...constructions.driver.runs import Block, Runs
from ...constructions.driver.table import COLUMNS, step_table
from ...constructions.driver.users_gradient import ready_to_compile
from ...errors import InputError
from ..cells import Cell
from . import preflight, replay
from .bulk_draws import joined
from .driver_cost import LanePlan
from .driver_outputs import SparseRunner
from .driver_runs import setup_of
from .runner import Avoided, Outputs, Trial

_SAMPLES_REPLAYED = 4
# The samples on which the two gradients are compared in Python: in all, and at least at each point.
_COMPARED_IN_A_JOB, _FEWEST_COMPARED = 2**12, 2**8
_NUMBERS_COMPARED = 2**24  # at one point, which limits those samples in a large dimension


class UsersSparseRunner(SparseRunner):
    def __init__(self, cell: Cell, runs_type: type[Runs]) -> None:
        super().__init__(cell, runs_type)
        data, start, _ = self.example
        # Only the compiler can tell whether the gradient suits vectors, so that is tried first.
        for vectorises in dict.fromkeys(
            [self.plan.form.vectorises and self.plan.full_batch, False]
        ):
            form = replace(self.plan.form, vectorises=vectorises)
            self.form = ready_to_compile(form, self.p, data)
            try:
                with quietly():
                    self._gradient_by_a_step(start, samples.row(data, slice(1)))
                return
            except Exception as error:
                if not is_compile_error(error):
                    raise
                cause = error
        name, allowed = self.problem.name, "single numbers, loops and math"
        raise not_compiled(name, "sparse_gradient", form.gradient, cause, allowed) from None

    def _gradient_by_a_step(self, w: Vector, one: Samples) -> Vector:
        """Take a plain step of size 1 on one sample, on the cell's own kernel."""
        lanes, coordinates, starts = self.held(one, w[None], replace(self.p, n=1))
        sampling = Sampling(ONE_PASS, 1, 1, 1)
        setup = setup_of(self.plan, 1, self.form)._replace(sampling=sampling, radius=1e150)
        batches = None if self.plan.full_batch else sampling.batches(range(1))
        sizes, betas = np.ones(1, dtype=np.int64), np.zeros(int(setup.method.momentum))
        table = step_table(np.ones(1), betas, sizes, False, False, 0, np.ones(COLUMNS))
        runs = self.runs_type(setup, [Block(lanes, starts, np.zeros(1, dtype=np.uint64))], [1])
        runs.advance(table, batches, lambda done: None)
        return coordinates.whole((starts - runs.field(0, ITERATE))[:, None])[0, 0, :]

    def compare(self, w: Vector, data: Samples, where: str) -> None:
        """Raise InputError unless the compiled sparse gradient is the plain one, at and near w."""
        problem, function = self.problem, self.problem.construction.sparse_gradient
        for index in range(min(samples.size(data), _SAMPLES_REPLAYED)):
            one, z = samples.row(data, slice(index, index + 1)), samples.row(data, index)
            preflight.check_sparse_gradient(problem, w, z, self.p)

            def python(v: Vector, z: Any = z) -> Vector:
                return in_python(problem, v, z, self.p).gradient

            compiled = partial(self._gradient_by_a_step, one=one)
            replay.compare(problem.name, "sparse_gradient", function, where, w, compiled, python)

    def draw(self, numbers: range) -> list[Trial]:
        trials = super().draw(numbers)
        if not starts_equal(self.problem, joined(trials)[1]):
            raise preflight.unequal_start(self.problem, self.p)
        return trials

    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        try:
            outputs = super().stepped(numbers, trials, pause, avoided)
        except (InputError, CancelledError):
            raise
        except Exception as error:
            for data, start, _ in trials:  # compiled code gives no line number
                for z in samples.rows(data):
                    pause(0.0)
                    in_python(self.problem, start, z, self.p)
            raise InputError(
                f"{self.problem.name}: the compiled sparse_gradient failed at {self.p}: {error}. "
                "Fix that, or leave sparse_gradient out."
            ) from error
        if numbers.start == 0 and np.isfinite(output := outputs.points[0, -1]).all():
            self.compare(output, trials[0].data, f"at an output at {self.p}")
        return outputs


def runner_of(cell: Cell, runs_type: type[Runs]) -> SparseRunner:
    return (SparseRunner if cell.problem.built_in else UsersSparseRunner)(cell, runs_type)


def _compare_in_python(cell: Cell, share: float) -> None:
    """Compare the two gradients on many samples, since they may differ only on a rare kind."""
    problem, p, (start, _) = cell.problem, cell.point, preflight.try_out(cell)
    if not starts_equal(problem, start):
        raise preflight.unequal_start(problem, p)
    count = max(_FEWEST_COMPARED, share * _COMPARED_IN_A_JOB)
    count = max(2, min(count, _NUMBERS_COMPARED / sum(preflight.size_of(cell))))
    drawn, _ = samples.distinct(problem.sample(cell.stream(0, DATA), int(count), p))
    beside = preflight.near(start)
    for index, z in enumerate(samples.rows(drawn)):
        for w in (beside,) if index % 8 else (start, beside):
            preflight.check_sparse_gradient(problem, w, z, p)


@np.errstate(all="ignore")
def verify(cells: Sequence[Cell], runs_type: type[Runs]) -> None:
    """Compare the sparse gradient with the plain one, at each start and at a point near it."""
    by_point = list(preflight.one_cell_per_user_point(cells))
    for cell in by_point:
        _compare_in_python(cell, 1 / len(by_point))
    for cell in {(c.problem, c.point, LanePlan(c).method): c for c in cells}.values():
        (start, few), runner = preflight.try_out(cell), UsersSparseRunner(cell, runs_type)
        for w in (start, preflight.near(start)):
            runner.compare(w, few, f"at {cell.point}")
