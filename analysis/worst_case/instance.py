"""The worst problem, as the Gram blocks of its Hoeffding decomposition."""

import math
from typing import Any

import numpy as np

from .answer import Solved
from .decomposition import POSITION
from .question import OUTPUT, START

_NEGLIGIBLE = 1e-9  # of a block's trace, in units in which the start has about 1


def instance_of(solved: Solved, label: str) -> dict[str, Any]:
    """Describe the instance for JSON. docs/worst-case.md gives the format."""
    program, solution = solved
    method, losses, n = program.question
    rows, blocks = np.vstack([method.queries, method.output]), []
    for block, gram, scaled in zip(
        program.blocks, program.grams_of(solution), solution.grams, strict=True
    ):
        if np.trace(scaled) > _NEGLIGIBLE:
            positions = block.units(POSITION, [START]) + rows @ block.moves
            weights = math.comb(n, block.order) * ((positions @ gram) * positions).sum(axis=1)
            blocks.append(
                {"order": block.order, "basis": [" at ".join(name) for name in block.basis]}
                | {"gram": gram.tolist(), "weights": weights.tolist()}
            )
    values = (solution.values * program.value_units).tolist()
    return {
        "label": label,
        "n": n,
        **{k: v if v < math.inf else None for k, v in losses._asdict().items()},
        "values": dict(zip([*method.query_names, OUTPUT], values, strict=True)),
        "blocks": blocks,
    }
