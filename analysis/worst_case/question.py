"""What is asked: a linear method, a class of losses and a sample size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..means import Array

START, MINIMISER, OUTPUT = "start", "minimiser", "output"


class Losses(NamedTuple):
    """A class of convex problems, whose start ignores the sample and lies within 1 of w*."""

    smoothness: float = 1.0
    lipschitz: float = math.inf
    noise: float = 0.0  # bounds the root mean square of the gradients at w*; 0 if realizable


@dataclass(frozen=True, eq=False)
class LinearMethod:
    """Each of its points is the start plus a row of coefficients times some vectors.

    Those are the training risk's gradient at each query, and then the normal vector that the
    projection subtracts at each step. With no projection `iterates` is empty.
    """

    queries: Array
    output: Array
    iterates: Array  # the points that the projection gives
    # The query of each call for a gradient, or −1 where the output does not depend on that.
    calls: tuple[int, ...] = ()

    @property
    def rows(self) -> Array:
        return np.vstack([self.queries, self.output, self.iterates])

    @property
    def query_names(self) -> list[str]:
        return [f"query{number}" for number in range(1, len(self.queries) + 1)]

    @property
    def iterate_names(self) -> list[str]:
        return [f"iterate{number}" for number in range(2, len(self.iterates) + 2)]


class Question(NamedTuple):
    method: LinearMethod
    losses: Losses
    n: int

    @property
    def rests(self) -> dict[str, int]:
        """For each point at which a loss is evaluated, how many other samples it depends on."""
        method, n = self.method, self.n
        pairs = zip(method.query_names, method.queries, strict=True)
        queries = {name: (n - 1) * bool(row.any()) for name, row in pairs}
        return queries | {OUTPUT: n * bool(method.output.any()), MINIMISER: 0}
