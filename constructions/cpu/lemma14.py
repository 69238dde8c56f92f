"""The tuned kernels of lemma14, by its start, and the test of which trials have a witness."""

from ..core.definition import Point
from . import lemma14_spread, lemma14_witness
from .kernel import Kernel
from .witness_search import has_witness

moving = has_witness


def kernel(p: Point, algorithm: str) -> Kernel:
    kernels = lemma14_spread.KERNELS if p.start == "spread" else lemma14_witness.KERNELS
    return kernels[algorithm]
