"""Score an algorithm's output, with the closed-form risk or on fresh samples."""

from collections.abc import Callable

from ...constructions.definition import Samples, Vector
from ...constructions.streams import Stream
from ..cells import Cell


class Scorer:
    def __init__(self, cell: Cell, mean_loss: Callable[[Vector, Samples], float]) -> None:
        self._cell, self._mean_loss = cell, mean_loss
        problem, p = cell.problem, cell.point
        self._best = problem.minimiser(p) if problem.estimated else None
        self._least = problem.least_risk(p)

    def __call__(self, w: Vector, training: float, fresh: Callable[[], Stream]) -> list[float]:
        """The excess risk and the gap. Each trial has fresh samples of its own, so the spread of
        the trials includes the estimate's noise."""
        problem, p, least = self._cell.problem, self._cell.point, self._least
        if problem.estimated:
            test = problem.sample(fresh(), self._cell.test_samples, p)
            risk = self._mean_loss(w, test)
            if self._best is not None:  # on the same samples, which cancels most of their noise
                least = self._mean_loss(self._best, test)
        else:
            risk = problem.risk(w, p)
        assert least is not None
        return [risk - least, risk - training]
