"""The inequalities that every problem of a class obeys, in inner products and values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

from .decomposition import GRADIENT, NORMAL, POSITION, Name, Whole
from .question import MINIMISER, START, Question

# The vector g/L − w at a point, with which an interpolation inequality has one cross term.
PULL = "pull"
OFFSET = "offset"  # an iterate less the start
MEAN_AT_MINIMISER = "mean gradient", MINIMISER


class Product(NamedTuple):
    left: Name
    right: Name
    overlap: int


class Inequality(NamedTuple):
    """The weighted inner products and values, plus the constant, are at least 0."""

    name: str
    products: tuple[tuple[float, Product], ...]
    values: Mapping[str, float] = MappingProxyType({})
    constant: float = 0.0
    is_likely: bool = True  # whether it is tried first, as those that bound the program must be


def _square(vector: Name, rest: int) -> Product:
    return Product(vector, vector, rest)


def _is_likely(steps_apart: int, overlap: int, overlaps: Sequence[int]) -> bool:
    """Most proofs compare only neighbouring steps, of runs that share no samples or nearly all."""
    return abs(steps_apart) <= 1 and overlap in (0, *overlaps[-2:])


def _of_the_losses(question: Question, kept: Whole) -> Iterator[Inequality]:
    (smoothness, lipschitz, noise), rests = question.losses, question.rests
    squares = {point: _square((GRADIENT, point), rest) for point, rest in rests.items()}
    order = {point: index for index, point in enumerate(rests)}
    for here, there in product(rests, repeat=2):
        # This is f − f′ − ⟨g′, w − w′⟩ ≥ ‖g − g′‖²/(2L), where a prime marks the second point.
        slope = GRADIENT, there
        fixed = (
            (-1.0, Product(slope, (PULL, there), rests[there])),
            (0.5 / smoothness, squares[there]),
            (-0.5 / smoothness, squares[here]),
        )
        overlaps = kept.overlaps(rests[here], rests[there], question.n)
        for overlap in overlaps[:-1] if here == there else overlaps:
            yield Inequality(
                f"convexity {here} {there} {overlap}",
                ((1.0, Product(slope, (PULL, here), overlap)), *fixed),
                {} if here == there else {here: 1.0, there: -1.0},
                is_likely=_is_likely(order[here] - order[there], overlap, overlaps)
                or MINIMISER in (here, there),
            )
    for point in (each for each in rests if each != MINIMISER or noise > 0):
        if lipschitz < math.inf:
            yield Inequality(f"lipschitz {point}", ((-1.0, squares[point]),), {}, lipschitz**2)
    if 0 < noise < lipschitz:
        yield Inequality("noise", ((-1.0, squares[MINIMISER]),), {}, noise**2)


def _of_the_domain(question: Question, kept: Whole) -> Iterator[Inequality]:
    rest = question.n - kept.iterates_have_the_loss
    iterates = question.method.iterate_names
    rests = dict.fromkeys(iterates, rest) | {START: 0, MINIMISER: 0}
    order = {point: index for index, point in enumerate(rests)}
    for here in iterates:
        yield Inequality(f"radius {here}", ((-1.0, _square((OFFSET, here), rest)),), {}, 1.0)
        normal = NORMAL, here
        own = 1.0, Product(normal, (POSITION, here), rest)
        for there in rests:
            overlaps = kept.overlaps(rest, rests[there], question.n)
            for overlap in overlaps[:-1] if here == there else overlaps:
                is_likely = len(overlaps) == 1 or _is_likely(
                    order[here] - order[there], overlap, overlaps
                )
                other = -1.0, Product(normal, (POSITION, there), overlap)
                yield Inequality(
                    f"normal {here} {there} {overlap}", (own, other), is_likely=is_likely
                )
    for there in (*iterates, START) if iterates and question.losses.noise > 0 else ():
        rising = 1.0, Product(MEAN_AT_MINIMISER, (POSITION, there), 0)
        yield Inequality(f"optimality {there}", (rising,))


def inequalities(question: Question, kept: Whole) -> list[Inequality]:
    start = Inequality("start", ((-1.0, _square((POSITION, START), 0)),), {}, 1.0)
    return [start, *_of_the_losses(question, kept), *_of_the_domain(question, kept)]
