"""Fit a built-in's kernel for variants to one cell, so that it runs as a tuned kernel does."""

from typing import Any

import numpy as np

from ...constructions.core.definition import Point, Trials, Vector
from ...constructions.cpu import batches
from ...constructions.cpu.variants.loop import Plan, VariantKernel
from ..cells import Cell
from .general_cost import STEPS_PER_CALL
from .task import spans


class FittedKernel:
    """It has the part of `Kernel`'s interface that the CPU back end uses."""

    def __init__(self, kernel: VariantKernel, cell: Cell) -> None:
        self._kernel, self._cell = kernel, cell
        self.lanes, self.parts = kernel.lanes, kernel.parts
        self.moving, self.same_path = kernel.moving, kernel.same_path
        p, scheme = cell.point, batches.SCHEMES[cell.algorithm.sampling]
        batch = cell.batch if kernel.stochastic else 1
        order_length = batches.order_length(scheme, p.n, batch, p.steps)
        self._plan = Plan(p.n, p.steps, batch, scheme, order_length, len(cell.windows[0]))

    def allocate(self, p: Point) -> Any:
        orders = np.zeros((self.lanes, self._plan.order_length), dtype=np.uint32)
        return self._kernel.allocate(p, self._plan.batch), orders

    def _etas(self, steps: range) -> Vector:
        algorithm, p = self._cell.algorithm, self._cell.stated_at
        if algorithm.schedule is None:
            return np.array([p.eta])
        # In pieces, the formula's temporaries stay in the cache.
        return np.concatenate([algorithm.etas(p, some) for some in spans(steps, STEPS_PER_CALL)])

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
