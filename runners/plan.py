"""Turn a request into cells, and into the lines along which they will be fitted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, product

from ..analysis.bounds import EVERY_AXIS, FEWEST_POINTS, Toward
from ..constructions.definition import Point, Value
from ..errors import InputError
from . import limits
from .algorithms import Algorithm
from .backends.task import Backend
from .catalogue import Entry, claims_on
from .cells import DEFAULT_TEST_SAMPLES, AnyCell, cell_of
from .claims import Case, Claim, Regime, Sweep
from .grid import CORE, Choice, Grid

DEFAULT_GRID = {"eta": "0.5", "steps": "1024", "n": "64"}
DEFAULT_TRIALS = 1000
DEFAULT_SEED = 0
# A wider axis pins a slope with fewer trials a point, and its far points are the dear ones.
_FULL_TRIALS_SHARE, _FEWEST_TRIALS = 3, 32


@dataclass(frozen=True, kw_only=True)
class Request:
    entry: Entry
    backend: Backend
    algorithms: tuple[Algorithm, ...]
    regime: Regime | None = None
    settings: Mapping[str, str] = field(default_factory=dict)  # the grid and parameters, as typed
    own_claim: Claim | None = None  # in place of the paper's
    toward: Mapping[str, Toward] = field(default_factory=dict)  # by axis, over the declared ones
    trials: int | None = None
    test_samples: int = DEFAULT_TEST_SAMPLES
    seed: int = DEFAULT_SEED
    only: tuple[Claim, ...] = ()  # of the paper's claims, if not all
    full: bool = False  # the declared sweeps' wider grids


@dataclass(frozen=True, kw_only=True)
class Line:
    """One algorithm's cells along one axis."""

    cells: tuple[AnyCell, ...]
    axis: str
    fixed: Choice
    sweep: Sweep | None  # None on a user's own grid
    toward: Toward | None


@dataclass(frozen=True, kw_only=True)
class Group:
    """The lines of one instance under one claim."""

    lines: tuple[Line, ...]
    variant: Mapping[str, str]
    claim: Claim | None
    regime: Regime | None
    case: Case | None = None  # set where the instance is the declared one

    @property
    def expected(self) -> list[str]:
        """The verdict that theory expects of each line; none where the instance is not declared."""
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
    def cells(self) -> list[AnyCell]:
        lines = (line for group in self.groups for line in group.lines)
        cells = {cell for line in lines for cell in line.cells}
        place = self.request.algorithms.index
        return sorted(cells, key=lambda cell: (_point_order(cell.point), place(cell.algorithm)))


def _point_order(p: Point) -> tuple[object, ...]:
    params = [(isinstance(value, str), value) for _, value in p.params]
    return getattr(p, "start", ""), p.eta, p.steps, p.n, params


def axis_value(p: Point, axis: str) -> Value:
    value: Value = getattr(p, axis)
    return value


def _lines(
    request: Request, grid: Grid, axis: str, trials: int, sweep: Sweep | None
) -> Iterator[Line]:
    problem = request.entry.problem
    trials = request.trials or (1 if problem.deterministic else trials)
    fitted = "steps" if axis == "horizon" else axis
    declared = sweep.toward if sweep else None
    toward = request.toward.get(fitted, request.toward.get(EVERY_AXIS, declared))
    for fixed, points in grid.lines(axis):
        points.sort(key=lambda p: axis_value(p, fitted))
        for algorithm in request.algorithms:
            cells = (
                cell_of(problem, p, algorithm, trials, request.seed, request.test_samples)
                for p in points
            )
            yield Line(cells=tuple(cells), axis=fitted, fixed=fixed, sweep=sweep, toward=toward)


def _papers_claims(request: Request) -> list[Claim]:
    claims = request.only or claims_on(request.entry.problem)
    return [claim for claim in claims if request.regime in (None, *claim.regimes)]


def _belongs_to_another(request: Request, claim: Claim, line: Line) -> bool:
    """As SGD's line does under GD's upper bound, where SGD has an upper bound of its own."""
    if not claim.sweeps:
        return False
    algorithm = line.cells[0].algorithm
    rivals = [c for c in claims_on(request.entry.problem) if c.bound.side == claim.bound.side]
    return not claim.is_stated_for(algorithm) and any(c.is_stated_for(algorithm) for c in rivals)


def _declared_lines(
    request: Request, sweep: Sweep, case: Case, typed: dict[str, str]
) -> Iterator[Line]:
    settings = {"eta": DEFAULT_GRID["eta"], **sweep.grid, **(sweep.full if request.full else {})}
    trials = sweep.trials or case.trials
    if request.full:
        trials = max(trials // _FULL_TRIALS_SHARE, _FEWEST_TRIALS)
    return _lines(
        request, Grid.parse(request.entry.problem, settings | typed), sweep.axis, trials, sweep
    )


def _declared_groups(request: Request, given: Grid) -> Iterator[Group]:
    claims = _papers_claims(request)
    if request.own_claim:  # it takes the place of them all, so the first for each regime will do
        firsts = {regime: claim for claim in reversed(claims) for regime in claim.regimes}
        claims = [claim for claim in claims if claim in firsts.values()]
    for claim in claims:
        for regime, case in product(
            [request.regime] if request.regime else claim.regimes, claim.cases
        ):
            if any(
                word not in given.settings.get(name, [word]) for name, word in case.settings.items()
            ):
                continue
            typed = {**request.settings, **case.settings}
            for variant, _ in Grid.parse(request.entry.problem, typed).variants():
                lines = tuple(
                    line
                    for sweep in claim.sweeps
                    if sweep.regime == regime
                    for line in _declared_lines(request, sweep, case, typed | variant)
                    if request.own_claim or not _belongs_to_another(request, claim, line)
                )
                declared = case if typed == case.settings and not request.own_claim else None
                judged = request.own_claim or claim
                if lines:
                    yield Group(
                        lines=lines, variant=variant, claim=judged, regime=regime, case=declared
                    )


def _claims(request: Request) -> list[Claim]:
    return [request.own_claim] if request.own_claim else _papers_claims(request)


def with_defaults(request: Request) -> dict[str, str]:
    settings = {**DEFAULT_GRID, **request.settings}
    if request.regime and "steps" not in request.settings:
        settings.setdefault("horizon", request.regime.default_horizon)
    if "horizon" in settings and "steps" not in request.settings:
        del settings["steps"]
    return settings


def _points_under(claim: Claim, line: Line) -> int:
    return sum(claim.covers(cell.point) for cell in line.cells)


def _claims_along(line: Line, claims: list[Claim]) -> list[Claim]:
    """A line that crosses ηT = n is fitted on each side that has a sweep's worth of points."""
    enough = [claim for claim in claims if _points_under(claim, line) >= FEWEST_POINTS]
    return enough or [max(claims, key=lambda claim: _points_under(claim, line))]


def _worth_showing(lines: list[Line], claims: list[Claim]) -> list[Line]:
    """Those long enough to fit, and of the rest those with a cell that no other shows."""
    counts = (
        [_points_under(claim, line) for claim in claims] or [len(line.cells)] for line in lines
    )
    long = [max(each) >= FEWEST_POINTS for each in counts]
    shown = {cell for line in compress(lines, long) for cell in line.cells}
    kept = []
    for line, fitted in zip(lines, long, strict=True):
        if fitted or not shown.issuperset(line.cells):
            kept.append(line)
            shown.update(line.cells)
    return kept


def _own_groups(request: Request) -> Iterator[Group]:
    claims = _claims(request)
    for variant, grid in Grid.parse(request.entry.problem, with_defaults(request)).variants():
        axes = grid.axes or ["n"]
        lines = _worth_showing(
            [line for axis in axes for line in _lines(request, grid, axis, DEFAULT_TRIALS, None)],
            claims,
        )
        if not claims:
            yield Group(lines=tuple(lines), variant=variant, claim=None, regime=request.regime)
        for claim in claims:
            own = tuple(
                line
                for line in lines
                if claim in _claims_along(line, claims)
                and not _belongs_to_another(request, claim, line)
            )
            regime = claim.regimes[0] if len(claim.regimes) == 1 else request.regime
            if own:
                yield Group(lines=own, variant=variant, claim=claim, regime=regime)


def make_plan(request: Request) -> Plan:
    """Raises InputError for anything that could not run, so that nothing is started in vain."""
    declared = claims_on(request.entry.problem)
    if declared and not _papers_claims(request) and not (request.settings or request.own_claim):
        raise InputError(
            f"{request.entry.name}'s claims are for --regime {declared[0].regimes[0].name}. Give "
            "that, or a grid of your own."
        )
    given = Grid.parse(request.entry.problem, request.settings)
    gridded = bool(given.axes or CORE.keys() & request.settings.keys())
    own_grid = gridded or not _papers_claims(request)
    if own_grid:
        claims = _claims(request)
        groups = sorted(_own_groups(request), key=lambda g: claims.index(g.claim) if g.claim else 0)
    else:
        groups = list(_declared_groups(request, given))
    plan = Plan(request, tuple(groups), own_grid)
    used = {name for cell in plan.cells for name, _ in cell.point.params}
    for name in request.settings.keys() - CORE.keys() - used:
        raise InputError(f"--set {name} has no effect with these settings. Leave it out.")
    for cell in plan.cells:
        limits.check_cell(cell, request.backend)
        if request.own_claim:
            p = cell.point
            request.own_claim.bound.rate(p.eta, p.steps, p.n, dict(p.params))
    for line in (line for group in groups for line in group.lines):
        if any(float(axis_value(cell.point, line.axis)) <= 0 for cell in line.cells):
            raise InputError(f"--set {line.axis}: an axis is logarithmic. Give positive values.")
    return plan
