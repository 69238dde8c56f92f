"""The memory and threads that leak's kernels take."""

from ...core.definition import Point
from ...leak import chances
from .. import Footprint


def footprint(p: Point, algorithm: str) -> Footprint:
    classes, coordinates = len(chances(p)), p.d if algorithm == "sgd" else 0
    return Footprint(128 + 24 * classes + coordinates * (p.n + 16), host_bytes=256 + 8 * classes)
