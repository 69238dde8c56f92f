"""Take a cell's trials through the driver: prepare their lanes, step them, and read the outputs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...constructions.core.definition import Pause, Trials, Vector
from ...constructions.core.layouts import Lanes
from ...constructions.core.streams import DATA, PICKS
from ...constructions.cpu.draws import BulkStreams, compiled, trial_keys
from ...constructions.driver import scoring
from ...constructions.driver.method import ITERATE, TOTAL
from ...constructions.driver.runs import Block, Runs, Setup
from ...constructions.driver.table import step_table
from ..cells import Cell
from ..core.measures import risk_columns
from .driver_cost import LanePlan
from .general import GeneralRunner
from .growth import RECORD, GrowthWatch, watched_steps
from .kernels import moving_trials, takes_one_path
from .runner import Avoided, Outputs, Trial
from .stretches import sampling_of, step_ranges
from .task import blocks, part_of, spans
from .windows import WindowAverages


class Device(NamedTuple):
    """Where a task's lanes are stepped, and how many of them at a time."""

    folder: str  # of its kernels, in constructions/
    runs: type[Runs]
    block_lanes: int  # it decides the order in which copies are summed, and so the round-off
    lanes_at_once: int


def _setup(plan: LanePlan, copies: int) -> Setup:
    cell, method = plan.cell, plan.method
    constants, together = plan.form.constants(cell.point), copies if method.projected else 1
    radius = float(cell.radius)
    return Setup(plan.form, method, constants, sampling_of(cell), radius, together, plan.step_work)


def _projected(setup: Setup, lanes: Lanes, starts: Vector) -> Vector:
    if not setup.method.projected:
        return starts
    squares = np.sum(lanes.multiplicities * starts**2, axis=1).reshape(-1, setup.copies)
    factors = np.minimum(1.0, setup.radius / np.sqrt(squares.sum(axis=1)))
    return np.asarray(starts * np.repeat(factors, setup.copies)[:, None])


def _advance(plan: LanePlan, setup: Setup, runs: Runs, pause: Pause) -> Iterator[int]:
    """Take all the steps, and yield how many are done after each table of them."""
    cell, algorithm, product = plan.cell, plan.cell.algorithm, 1.0
    p, nesterov = cell.stated_at, algorithm.momentum_kind == "nesterov"
    for steps in step_ranges(cell, plan.table_length):
        batches = None if plan.full_batch else setup.sampling.batches(steps)
        sizes = batches.sizes if batches else np.zeros(0, dtype=np.int64)
        betas = algorithm.betas(p, steps if algorithm.momentum else range(0))
        summed = any(steps.start in window for window in cell.windows)
        etas = algorithm.etas(p, steps)
        table, product = step_table(etas, betas, sizes, nesterov, summed, product)
        runs.advance(table, batches, part_of(pause, steps.start / p.steps, len(steps) / p.steps))
        yield steps.stop


class _BlockWatch:
    """Watches a block's growth, in coordinates that keep each trial's Euclidean distances."""

    def __init__(self, cell: Cell, setup: Setup, block: Block) -> None:
        self._setup, self._lanes, self._trials = setup, block.lanes, len(block.keys)
        self._scales, self._steps = np.sqrt(block.lanes.multiplicities), set(watched_steps(cell))
        self._watch = GrowthWatch(cell, self._by_trial(block.starts))

    def _by_trial(self, values: Vector) -> Vector:
        return (self._scales * values).reshape(self._trials, -1)

    def see(self, step: int, runs: Runs, block: int) -> None:
        if step in self._steps:
            self._watch.see(step, self._by_trial(runs.field(block, ITERATE)))

    def _training_loss(self, trials: Any, points: Vector) -> Vector:
        own = np.arange(len(self._scales)).reshape(self._trials, -1)[trials].ravel()
        values = points.reshape(len(own), -1) / np.maximum(self._scales[own], 1)
        lanes = Lanes(*(each[own] for each in self._lanes))
        risks = scoring.risks(self._setup.form, self._setup.constants, lanes, values)
        return np.asarray(risks[:, 1].reshape(len(trials), -1).sum(axis=1))

    def record(self, outputs: Vector) -> Vector:
        return self._watch.record(self._by_trial(outputs), self._training_loss)


def _drawn_block(plan: LanePlan, setup: Setup, trials: Trials, copies: range) -> Block:
    cell, form = plan.cell, plan.form
    streams = BulkStreams(trial_keys(cell.data_key, trials, DATA), copies)
    lanes = form.layout.draw(streams, cell.point, plan.full_batch)
    first_values = form.start(cell.point)
    starts = np.full(lanes.multiplicities.shape, first_values[-1])
    starts[:, : len(first_values)] = first_values
    return Block(lanes, _projected(setup, lanes, starts), trial_keys(cell.picks_key, trials, PICKS))


def _risks_of_blocks(
    plan: LanePlan, wanted: Sequence[tuple[Trials, range]], runs_type: type[Runs], pause: Pause
) -> Iterator[Vector]:
    """Run the blocks of these trials and copies together, and yield a row for each one's trials."""
    cell, setup, watches = plan.cell, _setup(plan, plan.copies), list[_BlockWatch]()

    def drawn() -> Iterable[Block]:
        for trials, copies in wanted:
            pause(0.0)
            block = _drawn_block(plan, setup, trials, copies)
            if cell.watched:
                watches.append(_BlockWatch(cell, setup, block))
            yield block

    runs = runs_type(setup, drawn(), [len(trials) * len(copies) for trials, copies in wanted])
    for step in _advance(plan, setup, runs, pause):
        for index, watch in enumerate(watches):
            watch.see(step, runs, index)
    for index, (trials, _) in enumerate(wanted):
        iterates = runs.field(index, ITERATE)
        averages = WindowAverages(cell.windows, iterates.shape)
        averages.see(cell.point.steps, iterates, runs.field(index, TOTAL))
        outputs = averages.outputs[:, 0]
        risks = scoring.risks(plan.form, setup.constants, runs.lanes(index), outputs)
        excess, training = (each.reshape(len(trials), -1).sum(axis=1) for each in risks.T)
        growth = [watches[index].record(outputs)] if watches else []
        yield np.column_stack([*risk_columns(excess, training), *growth])


@np.errstate(all="ignore")  # a divergence is reported by its status
def final_risks(
    plan: LanePlan, trials: range, copies: range, device: Device, pause: Pause
) -> Vector:
    """Return these copies' share of each trial's risks, and any record of growth."""
    cell = plan.cell
    searching = plan.form.search_work(cell.point) / plan.trial_work
    moving = moving_trials(cell, trials, part_of(pause, 0.0, searching), device.folder)
    numbers = np.arange(trials.start, trials.stop)[moving]
    if takes_one_path(cell):
        numbers = numbers[:1]
    parts = list(spans(copies, device.block_lanes))
    trials_per_block = max(1, min(device.block_lanes, device.lanes_at_once) // len(parts[0]))
    pieces = [(rows, part) for rows in blocks(len(numbers), trials_per_block) for part in parts]
    at_once = max(1, device.lanes_at_once // (trials_per_block * len(parts[0])))
    found = np.zeros((len(numbers), len(cell.measures) + (len(RECORD) if cell.watched else 0)))
    for some in blocks(len(pieces), at_once):
        together, share = pieces[some.start : some.stop], (1 - searching) / len(pieces)
        own_pause = part_of(pause, searching + share * some.start, share * len(some))
        wanted = [(numbers[rows.start : rows.stop], part) for rows, part in together]
        results = _risks_of_blocks(plan, wanted, device.runs, own_pause)
        for (rows, _), result in zip(together, results, strict=True):
            found[rows.start : rows.stop] += result
    rows_of_all = np.zeros((len(trials), found.shape[1]))
    rows_of_all[moving] = found
    return rows_of_all


class SparseRunner(GeneralRunner):
    """Draws and scores as the general kernel's runner does, and has the driver take the steps."""

    def __init__(self, cell: Cell, runs_type: type[Runs]) -> None:
        super().__init__(cell)
        self._plan, self._runs_type = LanePlan(cell), runs_type

    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        cell, plan, data = self.cell, self._plan, np.array([trial.data for trial in trials])
        if plan.form.copies:
            data = data.transpose(0, 2, 1).reshape(-1, self.p.n)
        setup = _setup(plan, len(data) // len(trials))
        lanes, slot_of = plan.form.layout.hold(data, self.p, plan.full_batch, compiled)
        starts = np.zeros(lanes.multiplicities.shape)
        whole_starts = np.reshape([trial.start for trial in trials], slot_of.shape)
        np.put_along_axis(starts, slot_of, whole_starts, axis=1)
        block = Block(
            lanes, _projected(setup, lanes, starts), cell.keys_of(numbers, PICKS), avoided
        )
        watch = _BlockWatch(cell, setup, block) if cell.watched else None
        runs = self._runs_type(setup, [block], [len(data)])
        averages = WindowAverages(cell.windows, starts.shape)
        ends = {end for window in cell.windows for end in (window.start, window.stop)}
        for step in _advance(plan, setup, runs, pause):
            if watch:
                watch.see(step, runs, 0)
            if step in ends:
                averages.see(step, runs.field(0, ITERATE), runs.field(0, TOTAL))
        by_lane = np.take_along_axis(averages.outputs, slot_of[:, None], axis=2)
        by_copy = by_lane.reshape(len(trials), -1, *by_lane.shape[1:])
        points = by_copy.transpose(0, 2, 1, 3).reshape(len(trials), len(cell.windows), -1)
        growth = watch.record(averages.outputs[:, -1]) if watch else np.zeros((len(trials), 0))
        return Outputs(points, growth)
