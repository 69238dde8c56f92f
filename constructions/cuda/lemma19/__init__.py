"""The memory and threads that lemma19's kernels take."""

from ...core.definition import Point
from .. import Footprint


def footprint(p: Point, algorithm: str) -> Footprint:
    return Footprint(64 + p.n * (43 if algorithm == "sgd" else 43 + 16))
