"""What the studies of `lattice` share: their tables of risks, and the note on their figures."""

from collections.abc import Sequence

import pandas as pd

from ....analysis.means import standard_error
from ....analysis.wording import EXCESS
from ....constructions.core.definition import Vector
from ...cells import Cell

ITERATES = ("average", "last")
STATUS = (
    "lattice is scolab's own, not peer-reviewed, and not known to be new. Its dimension is "
    "exponential in ηT/n."
)


def risks_table(cells: Sequence[Cell], risks: Sequence[Vector]) -> pd.DataFrame:
    """Return a row for each cell, with its settings and the mean of its trials' risks."""
    return pd.DataFrame(
        {"algorithm": cell.algorithm.name.upper(), "iterate": cell.algorithm.iterate}
        | {"eta": cell.point.eta, "steps": cell.point.steps, "n": cell.point.n}
        | dict(cell.point.params)
        | {"trials": len(own), EXCESS: own.mean(), "stderr": float(standard_error(own))}
        for cell, own in zip(cells, risks, strict=True)
    )
