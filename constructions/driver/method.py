"""The traits of a variant that decide its kernel and its memory. This needs no Numba."""

from typing import NamedTuple

# The fields of a slot. table.py explains all but GRADIENT, which collects a batch's gradient.
ITERATE, TOTAL, GRADIENT, VELOCITY = range(4)


class Method(NamedTuple):
    """The traits of a variant for which a kernel is compiled. All else is in the table."""

    full_batch: bool
    minibatch: bool
    momentum: bool
    projected: bool

    @property
    def fields(self) -> int:
        """How many numbers a slot holds."""
        collects = self.full_batch or self.minibatch
        return 1 + (VELOCITY if self.momentum else GRADIENT if collects else TOTAL)

    @property
    def name(self) -> str:
        return "_".join(trait for trait in self._fields if getattr(self, trait)) or "plain"
