"""Minimise a function on the unit cube: scan it, and then refine its lowest valleys.

A search is a generator. It yields the questions that it needs answered next, and is sent their
answers. So many searches, and searches within searches, can share each round of a lab's work.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice, product
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

_T = TypeVar("_T")
Search: TypeAlias = Generator[list[Any], list[Any], _T]
Position: TypeAlias = tuple[float, ...]

SCANNED = {1: 25, 2: 11, 3: 7}  # the points along each side, by the cube's dimension
_MOST_VALLEYS, _MOST_MOVES = 3, 64


class Valued(Protocol):
    @property
    def value(self) -> float: ...


_V = TypeVar("_V", bound=Valued)


class Effort(NamedTuple):
    halvings: int  # of the scan's spacing
    # A valley is refined if its scanned value is within this share of the lowest one's.
    tolerance: float


def together(searches: Iterable[Search[_T]]) -> Search[list[_T]]:
    """Run searches side by side, and return their results in order."""
    running, results = dict(enumerate(searches)), dict[int, _T]()
    answers: dict[int, Any] = dict.fromkeys(running)
    while True:
        questions = {}
        for index, answer in answers.items():
            try:
                questions[index] = running[index].send(answer)
            except StopIteration as stop:
                results[index] = stop.value
        if not questions:
            return [results[index] for index in running]
        replies = iter((yield [each for asked in questions.values() for each in asked]))
        answers = {index: list(islice(replies, len(asked))) for index, asked in questions.items()}


def _neighbours(centre: Position, step: float, last: int) -> Iterator[Position]:
    sides = ([x, *(y for y in (max(x - step, 0), min(x + step, last)) if y != x)] for x in centre)
    return product(*sides)  # the centre comes first, and so wins a tie


def _valleys(scanned: dict[Position, float], last: int, tolerance: float) -> list[Position]:
    lowest = min(scanned.values())
    highest = lowest + tolerance * abs(lowest) if 0 < abs(lowest) < math.inf else lowest
    found: list[Position] = []
    for position in sorted(scanned, key=scanned.__getitem__):
        around = list(_neighbours(position, 1, last))
        is_bottom = all(scanned[position] <= scanned[other] for other in around)
        if is_bottom and scanned[position] <= highest and not set(around) & set(found):
            found.append(position)
    return found[: _MOST_VALLEYS if lowest < math.inf else 1]


def minimise(
    evaluate: Callable[[Position, bool], Search[_V]], dimension: int, sign: int, effort: Effort
) -> Search[list[tuple[Position, _V]]]:
    """Minimise `sign` times the value. Return the refined positions with their values, best first.

    `evaluate(position, roughly)` may spend less on the scan, where `roughly` is true.
    """
    last = SCANNED[dimension] - 1
    refined: dict[Position, _V] = {}  # positions count the scan's spacings, and so are exact

    def at(positions: list[Position], roughly: bool) -> Search[list[_V]]:
        return together(evaluate(tuple(x / last for x in each), roughly) for each in positions)

    def descend(centre: Position) -> Search[Position]:
        step = 1.0
        for _ in range(effort.halvings + _MOST_MOVES):
            around = list(_neighbours(centre, step, last))
            new = [each for each in around if each not in refined]
            refined.update(zip(new, (yield from at(new, False)), strict=True))
            lowest = min(around, key=lambda each: sign * refined[each].value)
            centre, step = lowest, step / 2 if lowest == centre else step
            if step < 2.0**-effort.halvings:
                break
        return centre

    grid: list[Position] = list(product(map(float, range(last + 1)), repeat=dimension))
    scanned = zip(grid, (yield from at(grid, True)), strict=True)
    valleys = _valleys({key: sign * each.value for key, each in scanned}, last, effort.tolerance)
    bottoms = yield from together(map(descend, valleys))
    order = sorted(refined, key=lambda each: (sign * refined[each].value, each not in bottoms))
    return [(tuple(x / last for x in each), refined[each]) for each in order]
