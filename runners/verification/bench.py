"""What the checks of one verification run on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ...constructions.definition import Vector
from ..backends import BACKENDS
from ..cells import Cell, pieces_of
from ..execute import run_cells
from ..options import request_from
from ..plan import Plan
from ..planning import make_plan

if TYPE_CHECKING:
    import pandas as pd

    from ...analysis.scoreboard import Evidence


@dataclass(frozen=True)
class Bench:
    seed: int = 0
    full: bool = False
    threads: int | None = None

    def plan(self, construction: object, **options: Any) -> Plan:
        """`coupled=True` asks for stability."""
        given = {"construction": construction, "seed": self.seed, **options}
        return make_plan(request_from(given, bool(options.get("coupled"))))

    def table(self, plan: Plan) -> "pd.DataFrame":
        from ..results import measure

        table = measure(plan, self.threads).table
        return table.assign(horizon=table["eta"] * table["steps"])

    def cells(self, construction: str, **options: Any) -> list[Cell]:
        return pieces_of(self.plan(construction, **options).cells)

    def outcomes(self, cells: list[Cell], backend: str = "cpu") -> list[tuple[Cell, Vector]]:
        return list(run_cells(cells, BACKENDS[backend], self.threads))

    def risks(self, cells: list[Cell]) -> list[Vector]:
        """Every trial's."""
        return [each[:, 0] for _, each in self.outcomes(cells)]


class Study(NamedTuple):
    """A claim that is no plain sweep. Its module is imported only when it runs."""

    name: str
    source: str
    statement: str
    formula: str
    module: str
    constructions: tuple[str, ...] = ()  # that it runs; none stands for any convex one
    extra: str = ""  # that it needs installed

    @property
    def run(self) -> Callable[[Bench], "Evidence"]:
        from importlib import import_module

        function: Callable[[Bench], Evidence] = import_module(f".{self.module}", __package__).run
        return function
