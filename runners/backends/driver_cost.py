"""Work out how the driver holds a cell, and what that costs, without importing Numba."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from ...constructions.core.definition import Cost, Vector
from ...constructions.core.layouts import LaneSize
from ...constructions.core.sparse import SparseForm
from ...constructions.core.users_form import users_form
from ...constructions.driver.method import Method
from ..cells import Cell
from ..core.rule import GD
from .general_cost import scoring_cost, stepped_size
from .preflight import size_of
from .task import CALL_WORK

SAMPLES_PER_TABLE = 2**13
MOST_STEPS_KEPT, _BYTES_A_KEPT_ROW = 2**16, 80  # tables of later steps are made again by each task
_BYTES_A_TABLE_ROW = 208  # for a table, the one before it, and what it is made from
_BYTES_A_SLOT = 80  # for its state, multiplicity, start and output
_MORE_IF_WATCHED = 72


@dataclass(frozen=True)
class LanePlan:
    """The lanes of a cell whose construction has a sparse form."""

    cell: Cell
    # What its tasks have worked out for each other: the tables of steps, by their first steps, and
    # GD's results, by a digest of their lanes.
    tables: dict[int, Vector] = field(default_factory=dict, compare=False)
    known_lanes: dict[bytes, Vector] = field(default_factory=dict, compare=False)

    @property
    def full_batch(self) -> bool:
        return self.cell.algorithm.rule is GD or self.cell.problem.deterministic

    @cached_property
    def form(self) -> SparseForm:
        cell = self.cell
        form = cell.problem.shortcuts.sparse_form or users_form(
            cell.problem, cell.point, size_of(cell)
        )
        return (form.for_gd or form) if self.full_batch else form

    @cached_property
    def size(self) -> LaneSize:
        return self.form.layout.size(self.cell.point, self.full_batch)

    @property
    def copies(self) -> int:
        """The lanes of a trial that the sparse form draws."""
        return self.form.copies(self.cell.point) if self.form.copies else 1

    @property
    def couples_copies(self) -> bool:
        """Whether a trial's copies must run together, since a norm is taken over them all."""
        return self.cell.radius < math.inf or self.cell.watched or bool(self.cell.metrics)

    @cached_property
    def batch(self) -> int:
        return 1 if self.full_batch else self.cell.batch

    @property
    def method(self) -> Method:
        momentum, projected = bool(self.cell.algorithm.momentum), self.cell.steps_can_leave_ball
        sparse = self.form.layout.touches_few and not self.full_batch
        # A gradient that may read what it has added to is collected first, as a batch's is.
        minibatch = not self.full_batch and (self.batch > 1 or not self.form.reads_first)
        return Method(self.full_batch, minibatch, momentum, projected, sparse)

    @property
    def step_work(self) -> float:
        return self.batch * self.size.gradient_work

    @cached_property
    def table_length(self) -> int:
        """The most steps in a table. It affects the round-off, so it depends on the cell alone."""
        # Each table begins with a pass over all the slots, which its steps should outweigh.
        samples = max(SAMPLES_PER_TABLE, 2 * self.size.slots)
        steps = min(samples // self.batch, CALL_WORK // self.step_work)
        return int(max(1, min(steps, self.cell.point.steps)))

    @property
    def lane_work(self) -> float:
        return self.cell.point.steps * self.step_work + self.size.draw_work + 4 * self.size.slots

    @cached_property
    def lane_bytes(self) -> float:
        """The memory of a lane on the host, with its share of its trial's sample indices."""
        by_slot = _BYTES_A_SLOT * (2 if self.full_batch else 1)  # GD's lanes are also interleaved
        by_slot += _MORE_IF_WATCHED if self.cell.watched else 0
        picks = 0 if self.full_batch else 4 * self.batch * self.table_length + 640
        order = 0 if self.cell.algorithm.sampling == "replacement" else 4 * self.cell.point.n
        own = by_slot * self.size.slots + self.size.held_bytes + self.size.draw_bytes + 128
        return own + (picks + order) / min(self.copies, 8)

    @property
    def shared_bytes(self) -> int:
        """The memory that does not grow with the lanes."""
        kept = _BYTES_A_KEPT_ROW * min(self.cell.point.steps, MOST_STEPS_KEPT)
        return int(_BYTES_A_TABLE_ROW * self.table_length + kept + self.size.shared_bytes)

    @property
    def trial_work(self) -> float:
        """The updates in a trial that the sparse form draws and scores."""
        return self.copies * self.lane_work + self.form.search_work(self.cell.point)

    @property
    def literal_copies(self) -> int:
        """The lanes of a trial that the construction's own sampler draws."""
        return stepped_size(self.cell).sample if self.form.copies else 1

    @property
    def literal_cost(self) -> Cost:
        """The cost of such a trial, whose whole outputs are scored in Python."""
        cell, scoring = self.cell, scoring_cost(self.cell)
        work = scoring.updates + cell.runs * self.literal_copies * self.lane_work
        memory = scoring.memory * (1 + bool(cell.coupled)) + self.literal_copies * self.lane_bytes
        return Cost(work, memory)
