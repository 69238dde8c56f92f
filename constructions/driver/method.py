"""The traits of a variant that decide its kernel and its memory. This needs no Numba."""

from typing import NamedTuple

# The fields of a slot, which table.py explains. One more at the end collects a batch's gradient.
ITERATE, TOTAL, VELOCITY, CHUNK = range(4)


class Method(NamedTuple):
    """The traits of a variant for which a kernel is compiled. All else is in the table."""

    full_batch: bool
    minibatch: bool
    momentum: bool
    projected: bool
    sparse: bool  # whether a step touches only a few of a lane's slots

    @property
    def fields(self) -> int:
        """How many numbers a slot holds."""
        last = (CHUNK if self.sparse else VELOCITY) if self.momentum else TOTAL
        return 1 + last + (self.full_batch or self.minibatch)

    @property
    def name(self) -> str:
        return "_".join(trait for trait in self._fields if getattr(self, trait)) or "plain"
