"""The device memory that lemma14's kernels take."""

from ...core.definition import Point
from .. import Memory


def memory(p: Point, algorithm: str) -> Memory:
    if p.start == "witness":
        return Memory(64 + p.n * 18 if algorithm == "sgd" else 1024)
    return Memory(1024 + p.n * (30 if algorithm == "sgd" else 12), int(p.copies))
