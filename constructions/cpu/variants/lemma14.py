"""Variants on lemma14, whose target is √α·x. A copy is run from a target of 1, and scaled after.

From the witness start only the witness moves, and its sample i may as well hold coordinate i.
"""

from dataclasses import replace

from ...core.definition import Point
from ...lemma14 import alpha
from ..witness_search import has_witness
from .loop import VariantKernel
from .pulls import Pulls
from .pulls_gd import gd_kernel
from .pulls_sgd import sgd_kernel


def _form(p: Point) -> Pulls:
    spread, a = p.start == "spread", alpha(p)
    copies = p.copies if spread else 1
    return Pulls(p.n, p.n, copies, target=1.0, start=0.0, alpha=a, unit=a / copies, drawn=spread)


_KERNELS = {
    ("spread", "gd"): gd_kernel(_form, of_one_trial=True),
    ("spread", "sgd"): sgd_kernel(_form, of_one_trial=True),
    ("witness", "gd"): replace(
        gd_kernel(_form, of_one_trial=False), moving=has_witness, same_path=True
    ),
    ("witness", "sgd"): replace(sgd_kernel(_form, of_one_trial=False), moving=has_witness),
}


def kernel(p: Point, algorithm: str) -> VariantKernel:
    return _KERNELS[p.start, algorithm]
