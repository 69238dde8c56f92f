"""lemma14's kernels, by start."""

from ..definition import Point
from . import lemma14_spread, lemma14_witness
from .kernel import Kernel


def kernel(p: Point, algorithm: str) -> Kernel:
    return (lemma14_spread if p.start == "spread" else lemma14_witness).KERNELS[algorithm]
