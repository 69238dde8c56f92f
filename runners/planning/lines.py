"""Cut a grid into the lines along which slopes are fitted."""

from collections.abc import Iterator, Sequence
from itertools import product

from ...analysis.bounds import EVERY_AXIS, FEWEST_POINTS
from ..cells import Cell
from ..claims import ScopedBound
from .grid import Choice, Grid
from .hyper_axes import hyper_axes
from .plan import Line, SweepRequest


def _line(
    sweep: SweepRequest, axis: str, points: list[tuple[float, Cell, Choice]], fixed: Choice
) -> Line:
    """Make a line from its cells, each with its value on the axis and its settings."""
    directions = sweep.request.toward
    x, cells, choices = zip(*sorted(points, key=lambda point: point[0]), strict=True)
    return Line(
        cells=cells,
        axis=axis,
        x=tuple(map(float, x)),
        choices=choices,
        fixed=fixed,
        sweep=sweep.declared,
        toward=directions.get(axis, directions.get(EVERY_AXIS)),
    )


def _lines_along(sweep: SweepRequest, grid: Grid, setting: str) -> Iterator[Line]:
    axis = "steps" if setting == "horizon" else setting
    algorithms = sweep.request.algorithms
    for alike in zip(*(grid.under(each).lines(setting) for each in algorithms), strict=True):
        for algorithm, (fixed, choices) in zip(algorithms, alike, strict=True):
            points = [
                (getattr(p, axis), sweep.cell(p, algorithm), choice)
                for p, choice in choices.items()
            ]
            yield _line(sweep, axis, points, fixed)


def _lines_along_hyperparameters(sweep: SweepRequest, grid: Grid) -> Iterator[Line]:
    axes = hyper_axes(sweep.request.algorithms)
    for (name, variants), fixed in product(axes, grid.choices()):
        cells = (sweep.cell(grid.under(each).point(fixed), each) for each in variants)
        points = [(getattr(cell.hyperparameters, name), cell, fixed) for cell in cells]
        yield _line(sweep, name, points, fixed)


def covered_points(claim: ScopedBound, line: Line) -> int:
    """Count the points of a line that lie in the claim's regimes."""
    return sum(claim.covers(cell.point) for cell in line.cells)


def _can_be_fitted(line: Line, claims: Sequence[ScopedBound]) -> bool:
    points = max((covered_points(claim, line) for claim in claims), default=len(line.cells))
    return points >= FEWEST_POINTS


def _without_redundant(lines: list[Line], claims: Sequence[ScopedBound]) -> list[Line]:
    """Keep the lines long enough to fit, and any other that has a cell not yet shown."""
    shown = {cell for line in lines if _can_be_fitted(line, claims) for cell in line.cells}
    kept = []
    for line in lines:
        if _can_be_fitted(line, claims) or not shown.issuperset(line.cells):
            kept.append(line)
            shown.update(line.cells)
    return kept


def lines_of(sweep: SweepRequest, grid: Grid) -> list[Line]:
    """Return the lines of one instance's grid, along each of its axes and hyperparameters."""
    lines = [line for axis in grid.axes for line in _lines_along(sweep, grid, axis)]
    lines += _lines_along_hyperparameters(sweep, grid)
    if not grid.axes:  # Each cell that is on no line still needs one.
        on_a_line = {cell for line in lines for cell in line.cells}
        single_points = _lines_along(sweep, grid, "n")
        lines += [line for line in single_points if not on_a_line.issuperset(line.cells)]
    return _without_redundant(lines, sweep.claims)
