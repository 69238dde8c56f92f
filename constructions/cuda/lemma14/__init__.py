"""The memory and threads that lemma14's kernels take."""

from ...core.definition import Point
from .. import Footprint


def footprint(p: Point, algorithm: str) -> Footprint:
    if p.start == "witness":
        # A search spreads over threads of its own, and is as much work as this many lanes' steps.
        threads = max(1, p.copies // p.steps) if p.witness == "search" else 1
        return Footprint(64 + p.n * 18 if algorithm == "sgd" else 1024, lane_threads=threads)
    return Footprint(1024 + p.n * (30 if algorithm == "sgd" else 12), int(p.copies))
