"""Warn when the projection ball of `--radius` excludes the minimiser."""

from collections.abc import Iterable

from ..cells import Cell


def _norm_outside(part: Cell) -> float:
    """Return the minimiser's norm if it lies outside the ball, and otherwise 0."""
    norm = part.problem.minimiser_norm(part.point) or 0.0
    return norm if norm > part.radius * (1 + 1e-9) else 0.0


def minimiser_beyond_ball(cell: Cell) -> float:
    """Return the minimiser's distance from the ball; for a direct sum, the largest over parts."""
    return max(0.0, *(_norm_outside(part) - part.radius for part in cell.parts))


def ball_caution(cells: Iterable[Cell]) -> str:
    """Return a warning if projection may keep these cells from the minimum risk, or else ""."""
    projected = [part for cell in cells if cell.algorithm.radius for part in cell.parts]
    norm, radius = max(((_norm_outside(each), each.radius) for each in projected), default=(0, 0))
    if norm:
        return (
            f"Caution: the minimiser, of norm {norm:.4g}, lies outside the ball of radius "
            f"{radius:.4g}. The excess risk is measured from it, and so cannot fall to 0."
        )
    if any(part.problem.construction.minimiser is None for part in projected):
        return (
            "Caution: the excess risk is measured from minimum_risk, which the ball of --radius "
            "may not attain. Give a minimiser to have that checked."
        )
    return ""
