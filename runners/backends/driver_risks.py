"""Run trials that a sparse form draws and scores, so that no whole vector is ever formed."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...constructions.core.definition import Pause, Trials, Vector
from ...constructions.core.layouts import Lanes
from ...constructions.core.streams import DATA, PICKS
from ...constructions.cpu.draws import BulkStreams, trial_keys
from ...constructions.driver import scoring
from ...constructions.driver.runs import Block, Runs, Setup
from ..core.measures import DISTANCE, GRADIENT_NORM, risk_columns
from .driver_cost import LanePlan
from .driver_runs import ByTrial, Ran, projected, run_blocks, setup_of
from .growth import RECORD
from .kernels import moving_trials, takes_one_path
from .short_runs import LONGEST_SHORT_RUN, TRIALS_REPEATED, keeps_exploding
from .task import blocks, part_of, spans

_KNOWN_BYTES = 2**22  # of the results of GD that a cell keeps


class Device(NamedTuple):
    """Where a task's lanes are stepped, and how many of them at a time."""

    folder: str  # of its kernels, in constructions/
    runs: type[Runs]
    block_lanes: int  # it decides the order in which copies are summed, and so the round-off
    lanes_at_once: int


def _digest(*arrays: NDArray[Any]) -> bytes:
    digest = hashlib.blake2b(digest_size=16)
    for array in arrays:
        digest.update(array.data)
    return digest.digest()


def _some(lanes: Lanes, rows: Any) -> Lanes:
    return Lanes(*(each[rows] for each in lanes))


@dataclass(frozen=True)
class _Scorer:
    """Runs blocks of a cell's lanes, and gives each trial's row, by window and measure."""

    plan: LanePlan
    runs_type: type[Runs]

    @cached_property
    def setup(self) -> Setup:
        return setup_of(self.plan, self.plan.copies, self.plan.form)

    def block_of(self, lanes: Lanes, trials: Trials, starts: Vector | None = None) -> Block:
        cell = self.plan.cell
        if starts is None:
            first_values = self.plan.form.start(cell.point)
            starts = np.full(lanes.multiplicities.shape, first_values[-1])
            starts[:, : len(first_values)] = first_values
        starts = projected(starts, lanes, len(trials), cell.radius)
        return Block(lanes, starts, trial_keys(cell.picks_key, trials, PICKS))

    def drawn(self, trials: Trials, copies: range, pause: Pause) -> Lanes:
        pause(0.0)
        cell, layout = self.plan.cell, self.plan.form.layout
        streams = BulkStreams(trial_keys(cell.data_key, trials, DATA), copies)
        return layout.draw(streams, cell.point, self.plan.full_batch)

    def _scores(self, lanes: Lanes, values: Vector, trials: int, norms: bool = False) -> Vector:
        """Return the four rows of `scoring.scores`, with each trial's copies added up."""
        scores = scoring.scores(self.plan.form, self.setup.constants, lanes, values, norms)
        return np.array([each.reshape(trials, -1).sum(axis=1) for each in scores.T])

    def _measures(self, lanes: Lanes, values: Vector, trials: int) -> Vector:
        along, metrics = bool(self.plan.cell.checkpoints), self.plan.cell.metrics
        excess, training, *squares = self._scores(lanes, values, trials, along or bool(metrics))
        norms = dict(zip((DISTANCE, GRADIENT_NORM), np.sqrt(squares), strict=True))
        further = [squares[0], training] * along + [norms[each] for each in metrics]
        return np.column_stack([*risk_columns(excess, training), *further])

    def _growth(self, ran: Ran, trials: Trials, pause: Pause) -> Vector:
        """Return each trial's record of growth, as `Runner.run` does."""
        assert ran.watch
        by_trial = ByTrial(ran.lanes, len(trials))

        def training_loss(indices: Any, points: Vector) -> Vector:
            lanes = _some(ran.lanes, by_trial.lanes_of(indices))
            return self._scores(lanes, by_trial.in_slots(indices, points), len(indices))[1, :]

        ends = by_trial.of(ran.outputs[:, -1])
        record = ran.watch.record(ends, training_loss)
        # Under GD one run may stand for trials of any numbers.
        few = np.flatnonzero((trials < TRIALS_REPEATED) | self.plan.full_batch)
        if self.plan.cell.point.steps > LONGEST_SHORT_RUN or not len(few):
            return record
        lanes = _some(ran.lanes, by_trial.lanes_of(few))
        of_few = ByTrial(lanes, len(few)).of

        def run_from(points: Vector, repeat: int) -> Vector:
            others = trials[few] + repeat * TRIALS_REPEATED  # for other draws than their own
            block = self.block_of(lanes, others, by_trial.in_slots(few, points))
            [again] = self._run([block], [len(block.starts)], lambda done: pause(1.0))
            return of_few(again.outputs[:, -1])

        starts = of_few(self.block_of(lanes, trials[few]).starts)
        exploded = keeps_exploding(starts, ends[few], run_from, partial(training_loss, few))
        record[few[exploded], -1] = 1
        return record

    def _run(self, some: Iterable[Block], sizes: list[int], pause: Pause) -> Iterator[Ran]:
        return run_blocks(self.plan, self.setup, self.runs_type, some, sizes, pause)

    def _rows(self, ran: Ran, trials: Trials, pause: Pause) -> Vector:
        windows = ran.outputs.swapaxes(0, 1)
        rows = [self._measures(ran.lanes, values, len(trials)) for values in windows]
        growth = [self._growth(ran, trials, pause)] if ran.watch else []
        return np.stack([np.hstack([each, *growth]) for each in rows], axis=1)

    def _rows_without_repeats(self, trials: Trials, copies: range, pause: Pause) -> Vector:
        """Run GD once on each distinct lane of the cell, since its result depends on no more."""
        lanes, known = self.drawn(trials, copies, pause), self.plan.known_lanes
        names = list(map(_digest, *map(np.ascontiguousarray, lanes)))
        found = {name: known[name] for name in names if name in known}
        if new := {name: index for index, name in enumerate(names) if name not in found}:
            chosen = np.array(list(new.values()))
            block = self.block_of(_some(lanes, chosen), trials[chosen])
            [ran] = self._run([block], [len(new)], pause)
            rows = self._rows(ran, trials[chosen], pause)
            found.update(zip(new, rows, strict=True))
            if len(known) * (rows[0].nbytes + 256) < _KNOWN_BYTES:
                known.update(found)
        return np.array([found[name] for name in names])

    def rows(self, wanted: Sequence[tuple[Trials, range]], pause: Pause) -> Iterator[Vector]:
        """Run the blocks of these trials and copies together, and yield each one's rows."""
        if self.plan.full_batch and self.plan.copies == 1 and len(wanted) == 1:
            yield self._rows_without_repeats(*wanted[0], pause)
            return
        drawn = (self.block_of(self.drawn(*each, pause), each[0]) for each in wanted)
        sizes = [len(trials) * len(copies) for trials, copies in wanted]
        for (trials, _), ran in zip(wanted, self._run(drawn, sizes, pause), strict=True):
            yield self._rows(ran, trials, pause)


@np.errstate(all="ignore")  # a divergence is reported by its status
def risks_of_trials(
    plan: LanePlan, trials: range, copies: range, device: Device, pause: Pause
) -> Vector:
    """Return these copies' share of each trial's measures, and any record of growth."""
    cell, scorer = plan.cell, _Scorer(plan, device.runs)
    searching = plan.form.search_work(cell.point) / plan.trial_work
    moving = moving_trials(cell, trials, part_of(pause, 0.0, searching), device.folder)
    numbers = np.arange(trials.start, trials.stop)[moving]
    if takes_one_path(cell):
        numbers = numbers[:1]
    parts = list(spans(copies, device.block_lanes))
    trials_per_block = max(1, min(device.block_lanes, device.lanes_at_once) // len(parts[0]))
    pieces = [(rows, part) for rows in blocks(len(numbers), trials_per_block) for part in parts]
    at_once = max(1, device.lanes_at_once // (trials_per_block * len(parts[0])))
    shape = len(cell.windows), len(cell.measures) + (len(RECORD) if cell.watched else 0)
    found, of_all = np.zeros((len(numbers), *shape)), np.zeros((len(trials), *shape))
    for some in blocks(len(pieces), at_once):
        together, share = pieces[some.start : some.stop], (1 - searching) / len(pieces)
        own_pause = part_of(pause, searching + share * some.start, share * len(some))
        wanted = [(numbers[rows.start : rows.stop], part) for rows, part in together]
        for (rows, _), result in zip(together, scorer.rows(wanted, own_pause), strict=True):
            found[rows.start : rows.stop] += result
    of_all[moving] = found
    return of_all if cell.checkpoints else of_all[:, 0]
