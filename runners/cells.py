"""A cell: one algorithm at one fully resolved point."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..constructions.definition import Point
from ..constructions.problem import Problem
from ..constructions.streams import Stream, trial_key
from .algorithms import Algorithm

DEFAULT_TEST_SAMPLES = 1024


@dataclass(frozen=True)
class Cell:
    problem: Problem
    point: Point
    algorithm: Algorithm
    trials: int = 1
    seed: int = 0
    test_samples: int = DEFAULT_TEST_SAMPLES  # a trial, where the risk is estimated

    @cached_property
    def key(self) -> np.uint64:
        """All algorithms at one point share it, and so their datasets."""
        return self.problem.stream_key(self.point, self.seed)

    @property
    def tuned(self) -> bool:
        return self.problem.built_in is not None and self.algorithm.plain

    @property
    def radius(self) -> float:
        """Of the ball that the iterates are projected on: the algorithm's, or the problem's own."""
        own = self.problem.stated("radius", self.point)
        return min(self.algorithm.radius_at(self.point), math.inf if own is None else own)

    def stream(self, trial: int, purpose: np.uint64) -> Stream:
        return Stream(trial_key(self.key, np.uint64(trial), purpose))

    def __str__(self) -> str:
        return f"{self.problem.name} {self.algorithm.name} at {self.point}"
