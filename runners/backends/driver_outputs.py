"""Have the driver step trials that the construction's own functions draw and score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...constructions.core.definition import Pause, Point, Samples, Vector
from ...constructions.core.layouts import Coordinates, Lanes
from ...constructions.core.streams import PICKS
from ...constructions.core.users_form import as_one_array
from ...constructions.cpu.draws import compiled
from ...constructions.driver.runs import Block, Runs
from ..cells import Cell
from .bulk_draws import joined
from .driver_cost import LanePlan
from .driver_runs import ByTrial, projected, run_blocks, setup_of
from .general import GeneralRunner
from .runner import Avoided, Outputs, Trial


class SparseRunner(GeneralRunner):
    """Draws and scores as the general kernel's runner does, and has the driver take the steps."""

    def __init__(self, cell: Cell, runs_type: type[Runs]) -> None:
        super().__init__(cell)
        self.plan, self.runs_type = LanePlan(cell), runs_type
        self.form = self.plan.form

    def held(self, sets: Samples, starts: Vector, p: Point) -> tuple[Lanes, Coordinates, Vector]:
        """Return the lanes for these joined training sets, and their starts by slot."""
        data = as_one_array(sets)
        # A writable copy has the same type as a built-in's own draws, and so the same kernel.
        data = data.copy().reshape(len(starts), -1, *data.shape[1:])
        if self.form.copies:
            data = data.transpose(0, 2, 1).reshape(-1, p.n)
        lanes, coordinates = self.plan.form.layout.hold(data, p, self.plan.full_batch, compiled)
        return lanes, coordinates, coordinates.in_slots(starts.reshape(len(data), -1))

    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        cell, plan = self.cell, self.plan
        lanes, coordinates, starts = self.held(*joined(trials), self.p)
        copies = len(starts) // len(trials)
        starts = projected(starts, lanes, len(trials), cell.radius)
        block = Block(lanes, starts, cell.keys_of(numbers, PICKS), avoided)
        setup = setup_of(plan, copies, self.form)
        [ran] = run_blocks(plan, setup, self.runs_type, [block], [len(starts)], pause)

        def whole(outputs: Vector) -> Vector:
            by_copy = coordinates.whole(outputs).reshape(len(trials), copies, outputs.shape[1], -1)
            return by_copy.transpose(0, 2, 1, 3).reshape(len(trials), outputs.shape[1], -1)

        if not ran.watch:
            return Outputs(whole(ran.outputs), np.zeros((len(trials), 0)))
        by_trial = ByTrial(lanes, len(trials))

        def training_loss(indices: Any, points: Vector) -> Vector:
            values = np.zeros_like(starts)
            values[by_trial.lanes_of(indices)] = by_trial.in_slots(indices, points)
            some = [trials[index] for index in indices]
            return self.training_risks(some, whole(values[:, None])[indices])[:, 0]

        growth = ran.watch.record(by_trial.of(ran.outputs[:, -1]), training_loss)
        return Outputs(whole(ran.outputs), growth)
