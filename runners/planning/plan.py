"""A request says what to run. Its plan lists the cells, and the lines along which to fit them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...analysis.bounds import Toward
from ...analysis.expressions import Expression
from ...analysis.wording import EXCESS, without_quantile
from ...constructions.core.definition import Point
from ...constructions.core.problem import Problem
from ..backends.executor import Backend
from ..catalogue import Entry, claims_on
from ..cells import DEFAULT_TEST_SAMPLES, Cell
from ..claims import Regime, ScopedBound
from ..core.measures import RISKS, Measure
from ..core.quantiles import Quantile
from ..core.variant import Variant
from ..options import DEFAULT_SEED
from ..paper import Case, Claim, Sweep
from ..search.ranges import Range
from .grid import Choice, Grid

DEFAULT_TRIALS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    entry: Entry
    backend: Backend
    algorithms: tuple[Variant, ...]
    regime: Regime | None = None
    settings: Mapping[str, str] = field(default_factory=dict)  # the grid and parameters, as typed
    own_claim: ScopedBound | None = None  # replaces the paper's claims
    # By axis; overrides the declared ones.
    toward: Mapping[str, Toward] = field(default_factory=dict)
    trials: int | None = None
    test_samples: int = DEFAULT_TEST_SAMPLES
    seed: int = DEFAULT_SEED
    paired: bool = False  # whether all the points share their random draws
    metrics: tuple[str, ...] = (EXCESS,)  # the columns fitted; a claim is about the first
    further_metrics: tuple[Measure, ...] = ()  # those of them that are scored only on demand
    quantiles: tuple[Quantile, ...] = ()
    ranges: tuple[Range, ...] = ()  # to search; until then, `settings` holds their low ends
    coupled: Expression | None = None  # for stability: t₀, as in a cell
    # The version of the code and the construction, taken before any call can fill a user's cache.
    version: str = ""

    @property
    def built_in_claims(self) -> list[Claim]:
        """The built-in papers' claims that are about what this request measures."""
        if self.coupled or without_quantile(self.metrics[0]) != EXCESS:
            return []
        if self.ranges:  # A search soon leaves their conditions.
            return []
        claims = claims_on(self.entry.problem)
        return [claim for claim in claims if self.regime in (None, *claim.regimes)]

    @property
    def claims(self) -> Sequence[ScopedBound]:
        """The user's own claim if there is one, and otherwise the built-in claims."""
        return [self.own_claim] if self.own_claim else self.built_in_claims

    def grid(self) -> Grid:
        return Grid.parse(self.entry.problem, self.settings, self.algorithms)

    def cell(
        self, p: Point, algorithm: Variant, trials: int, checkpoints: tuple[int, ...] = ()
    ) -> Cell:
        """Make a cell, which has `trials` trials unless the request or determinism says less."""
        shared = self.trials or trials, self.seed, self.test_samples, checkpoints, self.coupled
        cell = Cell(
            self.entry.problem, p, algorithm, *shared, quantiles=self.quantiles, paired=self.paired
        )
        if cell.deterministic and not self.trials:
            cell = replace(cell, trials=1)
        if asked := self.further_metrics:
            further = tuple(each for each in asked if each not in cell.usual_metrics)
            cell = replace(cell, metrics=further, risks_shown=tuple(r for r in RISKS if r in asked))
        return cell

    def record(self, kind: str, command: str) -> dict[str, object]:
        """Return what run.json records about a job that runs this request."""
        return {"kind": kind, "command": command, "seed": self.seed, "backend": self.backend.name}


@dataclass(frozen=True, kw_only=True)
class SweepRequest:
    """A request with one complete grid, which is the user's own or a declared sweep's."""

    request: Request
    claims: Sequence[ScopedBound]  # those that may judge its lines
    default_trials: int
    declared: Sweep | None = None
    case: Case | None = None  # the instance on which the declared sweep runs

    def cell(self, p: Point, algorithm: Variant) -> Cell:
        return self.request.cell(p, algorithm, self.default_trials)


@dataclass(frozen=True, kw_only=True)
class Line:
    """A line is one algorithm's cells along one axis."""

    cells: tuple[Cell, ...]
    axis: str
    x: tuple[float, ...]  # each cell's value on the axis
    choices: tuple[Choice, ...]  # each cell's settings
    fixed: Choice
    sweep: Sweep | None  # None on a user's own grid
    toward: Toward | None


@dataclass(frozen=True, kw_only=True)
class Group:
    """A group holds the lines of one instance under one claim."""

    lines: tuple[Line, ...]
    variant: Mapping[str, str]
    claim: ScopedBound | None
    regime: Regime | None
    case: Case | None = None  # set where the instance is the declared one

    @property
    def expected(self) -> list[str]:
        """The verdict that theory expects for each line; empty for an undeclared instance."""
        case, lines = self.case, self.lines
        return [
            case.expected(s, line.cells[0].algorithm.name)
            for line in lines
            if case and (s := line.sweep)
        ]


@dataclass(frozen=True)
class Plan:
    request: Request
    groups: tuple[Group, ...]
    own_grid: bool

    @cached_property
    def choices(self) -> dict[Cell, Choice]:
        lines = (line for group in self.groups for line in group.lines)
        return {cell: c for line in lines for cell, c in zip(line.cells, line.choices, strict=True)}

    @cached_property
    def cells(self) -> list[Cell]:
        position = {algorithm: index for index, algorithm in enumerate(self.request.algorithms)}
        searches_eta = any(each.name == "eta" for each in self.request.ranges)

        def order(cell: Cell) -> tuple[object, ...]:
            p = replace(cell.point, eta=0) if searches_eta else cell.point
            return _point_order(cell.problem, p), position[cell.algorithm]

        return sorted(self.choices, key=order)


def _point_order(problem: Problem, p: Point) -> tuple[object, ...]:
    params = [(isinstance(value, str), value) for _, value in p.params]
    return [*problem.naming_choices(p).values()], p.eta, p.steps, p.n, params
