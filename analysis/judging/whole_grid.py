"""Judge the sweeps of one grid together, since a bound's constants are the same on all of them.

A wrong law can pass every sweep alone. Along n at a fixed d the risk levels off at a constant,
which obeys any term in d, so only the grid as a whole shows that term's exponent.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from ..bounds import FEWEST_POINTS, Toward
from ..curves import Curve
from ..measured_curve import VARIABLE, variable_columns
from ..wording import SYMBOLS, listed
from .order import FittedRate, fitted_rate
from .terms import Terms

_C = TypeVar("_C", bound=Curve)


def _fitted_once(curves: Sequence[Curve]) -> FittedRate:
    assert curves[0].bound
    rows = pd.concat([c.usable.assign(margin=c.margins.max(axis=1)) for c in curves])
    variables = [name for name in rows.columns if name.startswith(VARIABLE)]
    rows = rows.drop_duplicates(["eta", "steps", "n", "params", *variables, "y"])
    terms = Terms.of(curves[0].bound.rate, variable_columns(rows))
    margins = (rows["margin"] / rows["y"]).fillna(0).to_numpy()
    return fitted_rate(terms, np.log(rows["y"].to_numpy()), margins)


def _unswept(curves: Sequence[Curve]) -> list[str]:
    """Return the rate's variables that are fixed along each curve, but differ between curves.

    No sweep tests the rate's exponent of these, so only the curves' levels can.
    """
    if len({curve.axis for curve in curves}) > 1:
        return []
    names = curves[0].terms.names
    values = {name: [np.unique(c.terms.variables[name]) for c in curves] for name in names}
    held = {name: each for name, each in values.items() if all(len(own) == 1 for own in each)}
    return [name for name, each in held.items() if len(np.unique(each)) > 1]


def _diagonal(curves: Sequence[Curve]) -> Curve | None:
    """Return the cells on which all the grid's axes move together, if the grid has them."""
    first = curves[0]
    rows = pd.concat([curve.usable for curve in curves], ignore_index=True)
    columns = pd.DataFrame(variable_columns(rows))
    ends: dict[str, Toward | None] = {curve.axis: curve.toward for curve in curves}
    if unswept := _unswept(curves):
        columns[first.axis] = rows["x"]
        ends[unswept[0]] = first.toward
    if len(ends) < 2 or None in ends.values() or not ends.keys() <= {*columns}:
        return None
    values = {
        name: np.unique(columns[name])[:: 1 if ends[name] == "large" else -1] for name in ends
    }
    count = min(map(len, values.values()))
    # A constant stride back from the claimed end keeps the diagonal of a geometric grid straight.
    wanted = {
        name: own[:: -((len(own) - 1) // max(count - 1, 1) or 1)][:count]
        for name, own in values.items()
    }
    found = columns.reset_index().merge(pd.DataFrame(wanted)).drop_duplicates(list(ends))
    if len(found) < FEWEST_POINTS:
        return None
    points = rows.loc[found["index"]].assign(x=found[first.axis].to_numpy())
    name = first.name and "the whole table"  # only the curves of a table have names
    if name:
        points = points.assign(algorithm=name)
    fixed = f"the diagonal of {listed([SYMBOLS.get(axis, axis) for axis in ends])}"
    return replace(
        first,
        points=points.sort_values("x", ignore_index=True),
        sweep=f"{first.axis} along the diagonal",
        diagonal=True,
        fixed=fixed,
        params={k: v for k, v in first.params.items() if k not in ends},
        name=name,
        correlation=None,
        crossover=False,
        grid=None,
    )


def _by_algorithm(curve: Curve) -> Hashable:
    return curve.label


def _families(curves: Sequence[_C], family: Callable[[_C], Hashable]) -> list[list[_C]]:
    """Group the curves that share their constants, where there are constants to share."""
    found = defaultdict(list)
    for curve in curves:
        if curve.bound and curve.fit and not (curve.bound.exact_constants or curve.diagonal):
            found[family(curve)].append(curve)
    return [
        own
        for own in found.values()
        if len(own) > 1
        and (own[0].terms.has_several or any(c.crossover for c in own) or _unswept(own))
    ]


def with_grid_constants(
    curves: Sequence[_C], family: Callable[[_C], Hashable] = _by_algorithm
) -> list[_C]:
    """Give the curves of each family the rate as it is fitted to them all."""
    grids: dict[_C, FittedRate] = {}
    for own in _families(curves, family):
        grids |= dict.fromkeys(own, _fitted_once(own))
    return [replace(curve, grid=grids[curve]) if curve in grids else curve for curve in curves]


def judged_together(
    curves: Sequence[_C], family: Callable[[_C], Hashable] = _by_algorithm
) -> tuple[Curve, ...]:
    """Return the curves with their grids' constants, and then each diagonal that fails."""
    judged = with_grid_constants([curve for curve in curves if not curve.diagonal], family)
    misfits = (
        own for own in _families(judged, family) if own[0].grid and not own[0].grid.describes
    )
    diagonals = filter(None, map(_diagonal, misfits))
    return (*judged, *(curve for curve in diagonals if curve.verdict.word == "fails"))
