"""A cell: one algorithm at one fully resolved point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..constructions.definition import Construction, Point

ALGORITHMS = ("gd", "sgd")
ITERATES = ("average", "last")


@dataclass(frozen=True)
class Cell:
    construction: Construction
    point: Point
    algorithm: str
    iterate: str = "average"
    trials: int = 1
    seed: int = 0

    @cached_property
    def key(self) -> np.uint64:
        """Algorithms and iterates at one point share it, and so their datasets."""
        return self.construction.stream_key(self.point, self.seed)

    def __str__(self) -> str:
        p = self.point
        params = "".join(f", {name} = {value}" for name, value in p.params)
        where = f"eta = {p.eta:g}, T = {p.steps}, n = {p.n}{params}"
        return f"{self.construction.name} {self.algorithm} at {where}"
