"""The device memory that lemma19's kernels take."""

from ...core.definition import Point
from .. import Memory


def memory(p: Point, algorithm: str) -> Memory:
    return Memory(64 + p.n * (43 if algorithm == "sgd" else 43 + 16))
