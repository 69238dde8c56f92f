"""The device memory that leak's kernels take."""

from ...core.definition import Point
from ...leak import chances
from .. import Memory


def memory(p: Point, algorithm: str) -> Memory:
    return Memory(128 + 24 * len(chances(p)) + (p.d * (p.n + 16) if algorithm == "sgd" else 0))
