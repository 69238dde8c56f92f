"""Take some blocks of a cell's lanes through the driver, on either device."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...constructions.core.definition import Pause, Vector
from ...constructions.core.layouts import Lanes
from ...constructions.core.sparse import SparseForm
from ...constructions.cpu.batches import Batches
from ...constructions.driver.method import ITERATE, TOTAL
from ...constructions.driver.runs import Block, Runs, Setup
from ...constructions.driver.table import COLUMNS, step_table
from .driver_cost import MOST_STEPS_KEPT, LanePlan
from .growth import GrowthWatch, watched_steps
from .stretches import sampling_of, step_ranges
from .task import part_of
from .windows import WindowAverages


def setup_of(plan: LanePlan, copies: int, form: SparseForm) -> Setup:
    cell, method, constants = plan.cell, plan.method, form.constants(plan.cell.point)
    radius, together = float(cell.radius), copies if method.projected else 1
    return Setup(form, method, constants, sampling_of(cell), radius, together, plan.step_work)


def projected(starts: Vector, lanes: Lanes, trials: int, radius: float) -> Vector:
    """Project each trial's start, which lies in equally many consecutive lanes."""
    if radius == np.inf:
        return starts
    squares = np.sum(lanes.multiplicities * starts**2, axis=1).reshape(trials, -1)
    factors = np.minimum(1.0, radius / np.sqrt(squares.sum(axis=1)))
    return np.asarray(starts * np.repeat(factors, squares.shape[1])[:, None])


def _table(plan: LanePlan, steps: range, batches: Batches | None, before: Vector) -> Vector:
    if (kept := plan.tables.get(steps.start)) is not None:
        return kept
    cell, algorithm, p = plan.cell, plan.cell.algorithm, plan.cell.stated_at
    table: Vector = step_table(
        algorithm.etas(p, steps),
        algorithm.betas(p, steps if algorithm.momentum else range(0)),
        batches.sizes if batches else np.zeros(0, dtype=np.int64),
        algorithm.momentum_kind == "nesterov",
        any(steps.start in window for window in cell.windows),
        plan.size.slots if plan.method.sparse else 0,
        before,
    )
    if steps.stop <= MOST_STEPS_KEPT:
        plan.tables[steps.start] = table
    return table


class ByTrial:
    """Coordinates for a block with one row for each trial, which keep its Euclidean distances."""

    def __init__(self, lanes: Lanes, trials: int) -> None:
        self._unscaled, self._trials = bool((lanes.multiplicities == 1).all()), trials
        self._scales = lanes.multiplicities if self._unscaled else np.sqrt(lanes.multiplicities)

    def of(self, values: Vector) -> Vector:
        return (values if self._unscaled else self._scales * values).reshape(self._trials, -1)

    def lanes_of(self, trials: Any) -> Any:
        return np.arange(len(self._scales)).reshape(self._trials, -1)[trials].ravel()

    def in_slots(self, trials: Any, points: Vector) -> Vector:
        """Undo `of`, for these trials."""
        scales = self._scales[self.lanes_of(trials)]
        return np.asarray(points.reshape(scales.shape) / np.where(scales > 0, scales, 1))


class Ran(NamedTuple):
    """What a block's runs gave."""

    outputs: Vector  # by lane, window and slot
    lanes: Lanes
    watch: GrowthWatch | None  # it has seen the iterates in the coordinates of `ByTrial`


def _advance(plan: LanePlan, setup: Setup, runs: Runs, pause: Pause) -> Iterator[int]:
    """Take all the steps, and yield how many are done after each table of them."""
    total, table = plan.cell.point.steps, np.ones((1, COLUMNS))
    for steps in step_ranges(plan.cell, plan.table_length):
        batches = None if plan.full_batch else setup.sampling.batches(steps)
        table = _table(plan, steps, batches, table[-1])
        runs.advance(table, batches, part_of(pause, steps.start / total, len(steps) / total))
        yield steps.stop


def run_blocks(
    plan: LanePlan,
    setup: Setup,
    runs_type: type[Runs],
    blocks: Iterable[Block],
    sizes: list[int],
    pause: Pause,
) -> Iterator[Ran]:
    """Run blocks of `sizes` lanes together, and read their outputs one block at a time."""
    cell, watches = plan.cell, list[tuple[ByTrial, GrowthWatch]]()

    def watched() -> Iterator[Block]:
        for block in blocks:
            if cell.watched:
                by_trial = ByTrial(block.lanes, len(block.keys))
                watches.append((by_trial, GrowthWatch(cell, by_trial.of(block.starts))))
            yield block

    runs, averages = runs_type(setup, watched(), sizes), dict[int, WindowAverages]()
    looks, last = set(watched_steps(cell)), cell.windows[-1].stop
    ends = {end for window in cell.windows for end in (window.start, window.stop)} - {last}

    def average(index: int, step: int) -> None:
        iterates = runs.field(index, ITERATE)
        if index not in averages:
            averages[index] = WindowAverages(cell.windows, iterates.shape)
        averages[index].see(step, iterates, runs.field(index, TOTAL))

    for step in _advance(plan, setup, runs, pause):
        for index, (by_trial, watch) in enumerate(watches if step in looks else ()):
            watch.see(step, by_trial.of(runs.field(index, ITERATE)))
        for index in range(len(sizes) if step in ends else 0):
            average(index, step)
    for index in range(len(sizes)):
        if setup.form.digest and runs.strayed(index):
            raise IndexError("it asks for a coordinate that w does not have")
        average(index, last)
        outputs = averages.pop(index).outputs
        yield Ran(outputs, runs.lanes(index), watches[index][1] if watches else None)
