"""Some ERM fails, in a dimension linear in n.

Setting: convex, realizable and 1-Lipschitz on the unit ball, not smooth, in d = 8·bits dimensions.
Loss: f(w, V) = max(1/2, max_{u in V} ⟨u, w⟩), where V holds each word u of a code at random.
Claim: some ERM has excess risk Ω(min(1, d/n)).
Source: Feldman (arXiv 1608.04414), as Appendix A.1 of Livni (arXiv 2404.04931) restates it, with
another scaling. The code is scolab's variant.
"""

import hashlib
import math

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Cost, Parameter, Point, Samples, Vector
from .core.reduced import ReducedForm, ReducedRun
from .core.validation import adopt

MOST_BITS = 26  # no memory limit admits a dense run with more
# The code on k bits has the low k bits of the first 8k of these as its generator's columns. The
# tests show that under this seed, for every k, each nonzero word has a weight strictly above d/4.
COLUMNS = np.frombuffer(hashlib.shake_128(b"0").digest(32 * MOST_BITS), "<u4").astype(np.int64)


def word(message: int, bits: int) -> Vector:
    """Return the unit vector that encodes a message."""
    parities = np.zeros(8 * bits, dtype=np.int64)
    for bit in range(bits):
        parities ^= ((COLUMNS[: 8 * bits] & message) >> bit) & 1
    return np.asarray((1 - 2 * parities) / math.sqrt(8 * bits))


def inner_products(w: Vector, bits: int) -> Vector:
    """Return ⟨u, w⟩ for the words of all 2^bits messages, by a Walsh–Hadamard transform."""
    cells = np.zeros(1 << bits)
    for index in range(len(w)):
        cells[COLUMNS[index] % len(cells)] += w[index] / math.sqrt(len(w))
    for _ in range(bits):
        cells = np.concatenate((cells[::2] + cells[1::2], cells[::2] - cells[1::2]))
    return cells


def loss(w: Vector, z: Samples, p: Point) -> float:
    return float(max(0.5, np.max(z * inner_products(w, p.bits))))


def gradient(w: Vector, z: Samples, p: Point) -> Vector:
    held = z * inner_products(w, p.bits)
    first = int(np.argmax(held))
    return word(first, p.bits) if held[first] > 0.5 else np.zeros(len(w))


def risk(w: Vector, p: Point) -> float:
    """The j-th largest inner product sets the loss if its word is the first that V holds."""
    products = inner_products(w, p.bits)
    above = np.sort(products[products > 0.5])[::-1] - 0.5
    return float(0.5 + p.p * (1 - p.p) ** np.arange(len(above)) @ above)


def empirical_minimiser(data: Samples, p: Point) -> Vector:
    """Return the first word that no sample holds, or 0 if there is none."""
    unseen = ~data.any(axis=0)
    return word(int(np.argmax(unseen)), p.bits) if unseen.any() else np.zeros(8 * p.bits)


def _obstacle(run: ReducedRun) -> str:
    if run.algorithm not in ("erm", "gd", "sgd"):
        return "covers only ERM, GD and SGD"
    return "does not cover a pair of runs" if run.coupled else ""


_BITS = Parameter(
    name="bits",
    summary="the length k of a message: the code has 2^k words, in 8k dimensions",
    symbol="k",
    default=lambda p: p.n,
    default_text="n",
    whole=True,
    limits=(1, 2**26),
)
_PROBABILITY = Parameter(
    name="p",
    summary="the probability that a sample holds a word",
    default=lambda p: min(0.5, -math.expm1(-math.log(2) * p.bits / p.n)),
    default_text="min(1/2, 1 − 2^(−bits/n)), at which about one word is in no sample",
    limits=(1e-30, 0.5),
)

CONSTRUCTION = Construction(
    name="feldman",
    loss=loss,
    gradient=gradient,
    sample=lambda stream, count, p: stream.random((count, 2**p.bits)) < p.p,
    start=lambda data, p: np.zeros(8 * p.bits),
    risk=risk,
    minimiser=lambda p: np.zeros(8 * p.bits),
    minimum_risk=0.5,
    empirical_minimiser=empirical_minimiser,
    ridge_minimiser=lambda data, ridge, p: np.zeros(8 * p.bits),
    radius=1.0,
    parameters={"bits": _BITS, "p": _PROBABILITY},
    convex=True,
    lipschitz=1.0,
    realizable=True,
    start_distance=0.0,
    start_uses_sample=False,
    grid={"n": "8:1024:8", "steps": "n", "eta": "1/sqrt(T)"},
)

_ABOUT = About(
    alias="some_erm_fails",
    summary="nonsmooth: some ERM fails, in a dimension linear in n",
    formulas={
        "loss": "f(w, V) = max(1/2, max_{u in V} ⟨u, w⟩) on the unit ball, with d = 8·bits",
        "sample": "V holds each of 2^bits unit vectors u with probability p; they are the words of "
        "a binary linear code, with inner products below 1/2",
        "ties": "the subgradient is 0 unless the inner maximum exceeds 1/2, and then the first u "
        "that attains it",
        "start": "w_1 = 0, which GD and SGD never leave",
        "minimiser": "w* = 0, with risk 1/2; realizable",
        "ERM": "the first u that no sample holds, or 0 if there is none",
        "Lipschitz": "1",
        "source": "Feldman (2016), known only as Livni (2024) restates it, in Appendix A.1; the "
        "code is scolab's own variant",
    },
    provenance=lambda p: "restated_variant",
    algorithms=("erm",),
    method=lambda points: (
        "feldman has many empirical minimisers. Its start, 0, has no excess risk."
    ),
    roundoff=lambda p: 1e-15,
)

_SHORTCUTS = Shortcuts(
    size=lambda p: Size(dimension=8 * p.bits, sample=2 ** min(p.bits, 200)),
    reduced_form=ReducedForm(obstacle=_obstacle, cost=lambda run: Cost(100, 64)),
)

PROBLEM = adopt(CONSTRUCTION, _ABOUT, _SHORTCUTS)
