"""The law of lemma14's witness: a copy whose n indices are a permutation (Lemma 17)."""

import math

import numpy as np

from ..core.definition import Point, Value
from ..core.sharing import shared_with_kernels
from ..core.streams import Words

# Beyond this the default number of copies is too large to be worth writing out, and the
# chance of a witness is 1 − 1/e to twelve digits.
LARGEST_COUNTED_N = 30
LARGEST_DEFAULT_SEARCH = 2**15
# A search keeps the indices that a copy has shown as bits of one word, under a top bit that is
# always set. The word is 0 once an index has come twice.
LARGEST_SEARCHED_N = 63
NONE_SEEN = np.uint64(1 << 63)
REPEATED = np.uint64(0)


@shared_with_kernels
def mark(seen: Words, index: Words) -> Words:
    """Add `index` to the bit set `seen`, or return REPEATED if any index has occurred twice."""
    bit = np.uint64(1) << index
    return seen | bit if (seen != REPEATED) & (seen & bit == REPEATED) else REPEATED


def default_copies(n: int) -> Value:
    """Return ⌈n^n/n!⌉, the number of copies that contains one witness on average."""
    return "auto" if n > LARGEST_COUNTED_N else int(-(-(n**n) // math.factorial(n)))


def searchable(p: Point) -> bool:
    return p.copies != "auto" and p.n <= LARGEST_SEARCHED_N


def default_method(p: Point) -> str:
    return "search" if searchable(p) and p.copies <= LARGEST_DEFAULT_SEARCH else "law"


def probability(p: Point) -> float:
    """Return the probability that some copy is a witness."""
    if p.copies == "auto":
        return -math.expm1(-1)
    if p.n == 1:
        return 1.0
    if p.n > 800:
        return 0.0  # n!/n^n has underflowed
    return -math.expm1(p.copies * math.log1p(-math.factorial(p.n) / p.n**p.n))
