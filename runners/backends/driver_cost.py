"""Work out how the driver holds a cell, and what that costs, without importing Numba."""

from dataclasses import dataclass
from functools import cached_property

from ...constructions.core.definition import Cost
from ...constructions.core.layouts import LaneSize
from ...constructions.core.sparse import SparseForm
from ...constructions.driver.method import Method
from ..cells import Cell
from ..core.rule import GD
from .general_cost import scoring_cost, stepped_size
from .task import CALL_WORK

SAMPLES_PER_TABLE = 2**13
_BYTES_A_TABLE_ROW = 176  # for a table, the one before it, and what it is made from
_BYTES_A_SLOT = 80  # for its state, multiplicity, start and output
_MORE_IF_WATCHED = 72


@dataclass(frozen=True)
class LanePlan:
    """The lanes of a cell whose construction has a sparse form."""

    cell: Cell

    @property
    def full_batch(self) -> bool:
        return self.cell.algorithm.rule is GD or self.cell.problem.deterministic

    @cached_property
    def form(self) -> SparseForm:
        form = self.cell.problem.shortcuts.sparse_form
        assert form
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
        return bool(self.cell.algorithm.radius) or self.cell.watched

    @cached_property
    def batch(self) -> int:
        return 1 if self.full_batch else self.cell.batch

    @property
    def method(self) -> Method:
        momentum, radius = self.cell.algorithm.momentum, self.cell.algorithm.radius
        return Method(self.full_batch, self.batch > 1, bool(momentum), bool(radius))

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
    def table_bytes(self) -> int:
        return _BYTES_A_TABLE_ROW * self.table_length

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
