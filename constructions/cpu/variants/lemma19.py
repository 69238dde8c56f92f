"""Variants on lemma19, whose target stays at 0. It is run in units of its start, 1/√d."""

from ...core.definition import DENORMAL_FLOOR, Point
from .loop import VariantKernel
from .pulls import Pulls
from .pulls_gd import gd_kernel
from .pulls_sgd import sgd_kernel


def _form(p: Point) -> Pulls:
    return Pulls(p.n, p.d, copies=1, target=DENORMAL_FLOOR, start=1.0, alpha=0.0, unit=1 / p.d)


_KERNELS = {
    "gd": gd_kernel(_form, of_one_trial=False),
    "sgd": sgd_kernel(_form, of_one_trial=False),
}


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return _KERNELS[algorithm]
