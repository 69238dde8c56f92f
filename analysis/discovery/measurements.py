"""The values of one quantity at points that differ in several variables."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..means import Array
from ..wording import in_words


class Variable(NamedTuple):
    name: str  # as the user knows it, and as the columns of terms.csv are called
    spelling: str  # in a formula for --rate


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurements:
    """Positive means at positive points, for one algorithm or one group of a table's rows."""

    variables: tuple[Variable, ...]
    x: Array  # a row for each point, and a column for each variable
    y: Array
    noise: Array  # the standard error of each log y, or 0 where it is unknown
    metric: str = "y"  # the column of y
    label: str = ""
    provenance: str = "table"
    correlated: bool = False  # whether the points share their trials
    notes: tuple[str, ...] = ()  # such as the rows that were left out
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # its rows of a results table

    @property
    def quantity(self) -> str:
        """What is measured, in words. A table's own name for it stays as it is."""
        return self.metric if self.provenance == "table" else in_words(self.metric)

    @cached_property
    def log_x(self) -> Array:
        return np.log(self.x)

    @cached_property
    def log_y(self) -> Array:
        return np.log(self.y)

    @cached_property
    def limits(self) -> Array:
        """For each variable, 1 if it is never below 1, −1 if it is never above, and otherwise 0.

        That is the direction in which order notation takes it, as with n → ∞ and η → 0.
        """
        return np.asarray((self.x >= 1).all(axis=0) * 1.0 - (self.x <= 1).all(axis=0))

    def at(self, rows: Any) -> "Measurements":
        """Return the measurements at some of the points."""
        return replace(self, x=self.x[rows], y=self.y[rows], noise=self.noise[rows])

    def place(self, row: int) -> str:
        """Name a point, as in "n = 16, d = 4"."""
        pairs = zip(self.variables, self.x[row], strict=True)
        return ", ".join(f"{variable.name} = {value:.6g}" for variable, value in pairs)
