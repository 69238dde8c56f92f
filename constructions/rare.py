"""A rare sample, in one dimension.

Setting: smooth, convex and realizable.
Loss: f(w, z) = z·w²/2, with z = 1 with probability 1/n, and otherwise 0.
Claim: excess risk O(1/n) at every long horizon, as for any such problem in one dimension.
Source: Zhang, Teng and Zhang (arXiv 2303.10758), Lemmas 9 and 10. The instance is scolab's own.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from . import lemma19
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Point, Real, Samples
from .core.layouts import EveryCoordinate
from .core.sparse import SparseForm, add, at, scalar_code, square
from .core.streams import Stream
from .core.validation import adopt


def sample(stream: Stream, count: int, p: Point) -> Samples:
    return 1.0 * (stream.indices(p.n, count)[..., 0] == 0)


def exact(p: Point, algorithm: str, iterate: str) -> float | None:
    """Return the expected excess risk, which equals that of lemma19 at d = n."""
    return lemma19.exact(replace(p, params=(("d", p.n),)), algorithm, iterate)


CONSTRUCTION = Construction(
    name="rare",
    loss=lambda w, z, p: z * w[0] ** 2 / 2,
    gradient=lambda w, z, p: z * w,
    sample=sample,
    start=lambda data, p: np.ones(1),
    risk=lambda w, p: w[0] ** 2 / (2 * p.n),
    minimiser=lambda p: np.zeros(1),
    empirical_minimiser=lambda data, p: 1 - data.max(keepdims=True),  # the nearest to the start
    exact=exact,
    convex=True,
    smoothness=1.0,
    quadratic=True,
    realizable=True,
    start_distance=1.0,
    start_uses_sample=False,
)

_ABOUT = About(
    alias="rare_sample",
    summary="one dimension, and a sample so rare that a third of the training sets lack it",
    formulas={
        "loss": "f(w, z) = z·w²/2, w real",
        "sample": "z = 1 with probability 1/n, and otherwise 0",
        "population risk": "F(w) = w²/(2n)",
        "start": "w_1 = 1",
        "minimiser": "w* = 0; realizable",
        "smoothness": "1",
    },
    provenance=lambda p: "own",
    roundoff=lambda p: 1e-26 / p.n,
)


@scalar_code
def _sparse_loss(w: Any, z: Real, chance: float) -> Real:
    return z * square(at(w, 0)) / 2


@scalar_code
def _sparse_gradient(w: Any, z: Real, chance: float) -> None:
    add(w, 0, z * at(w, 0))


@scalar_code
def _sparse_risk(w: Any, chance: float) -> Real:
    return _sparse_loss(w, chance, chance)


@scalar_code
def _squared_risk_gradient(w: Any, chance: float) -> Real:
    return square(chance * at(w, 0))


_SPARSE_FORM = SparseForm(
    loss=_sparse_loss,
    gradient=_sparse_gradient,
    risk=_sparse_risk,
    squared_risk_gradient=_squared_risk_gradient,
    constants=lambda p: 1 / p.n,
    start=lambda p: [1.0],
    layout=EveryCoordinate(sample=sample),
)

_SHORTCUTS = Shortcuts(
    sparse_form=_SPARSE_FORM,
    size=lambda p: Size(dimension=1, sample=1),
    risk_gradient=lambda w, p: w / p.n,
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
