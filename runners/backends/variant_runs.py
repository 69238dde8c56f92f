"""Fit a built-in's kernel for variants to one cell, so that it runs as a tuned kernel does."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...constructions.core.definition import Point, Trials, Vector
from ...constructions.cpu import batches
from ...constructions.cpu.variants.loop import Plan, VariantKernel
from ..cells import Cell
from .general_cost import STEPS_PER_CALL
from .task import blocks


def _step_sizes(cell: Cell, steps: range) -> Vector:
    """Return the size of each of these steps, or one for all."""
    algorithm, p = cell.algorithm, cell.stated_at
    if algorithm.schedule is None:
        return np.array([p.eta])
    etas = np.empty(len(steps))
    for some in blocks(len(steps), STEPS_PER_CALL):  # so the temporaries stay in the cache
        etas[some.start : some.stop] = algorithm.etas(p, steps[some.start : some.stop])
    return etas


class FittedKernel:
    """It has the part of `Kernel`'s interface that the CPU back end uses."""

    def __init__(self, kernel: VariantKernel, cell: Cell) -> None:
        self._kernel = kernel
        # A formula can cost more than the steps, so the tasks share its latest values.
        self._etas = lru_cache(maxsize=1)(partial(_step_sizes, cell))
        self.lanes, self.parts = kernel.lanes, kernel.parts
        self.moving, self.same_path = kernel.moving, kernel.same_path
        p, scheme = cell.point, batches.SCHEMES[cell.algorithm.sampling]
        batch, scheme = (cell.batch, scheme) if kernel.stochastic else (1, batches.REPLACEMENT)
        order_length = batches.order_length(scheme, p.n, batch, p.steps)
        self._plan = Plan(p.n, p.steps, batch, scheme, order_length, len(cell.windows[0]))

    def allocate(self, p: Point) -> Any:
        orders = np.zeros((self.lanes, self._plan.order_length), dtype=np.uint32)
        return self._kernel.allocate(p, self._plan), orders

    def run(
        self,
        state: Any,
        keys: tuple[np.uint64, np.uint64],
        trials: Trials,
        parts: tuple[int, int],
        start: int,
        stop: int,
        last: bool,
        out: Vector,
    ) -> None:
        etas = self._etas(range(start, stop))
        self._kernel.run(*state, self._plan, keys, trials, parts, (start, stop), etas, out)
