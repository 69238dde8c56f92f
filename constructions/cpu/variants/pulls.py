"""The form that lemma14 and lemma19 share: each sample pulls one coordinate toward a target.

A sample's loss is (target − y(i))²/2, summed over independent copies. The target falls by α times
each move of a y. So target + α·Σy never changes, and the target's output need not be kept.

A *column* is one copy of one trial. A state steps several side by side: the copies of one trial if
it has many, and otherwise different trials.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, jitable
from ..draws import fill, index_buffer
from .loop import named


class Pulls(NamedTuple):
    """One instance of the form."""

    n: int
    coordinates: int  # of one copy
    copies: int
    target: float  # at the start
    start: float  # of every y
    alpha: float
    unit: float  # the factor of the loss
    drawn: bool = True  # otherwise sample i holds coordinate i


class Tally(NamedTuple):
    """A column's training set, with the coordinates in it numbered from 0 as their slots."""

    slots: NDArray[np.uint32]  # by sample
    counts: NDArray[np.uint32]  # by slot: the samples that hold it
    held: NDArray[np.uint32]  # by slot plus 1: its coordinate
    slot_after: NDArray[np.uint32]  # a hash table, by a coordinate's low bits: its slot plus 1


def most_slots(form: Pulls) -> int:
    return min(form.n, form.coordinates)


def allocate_tally(form: Pulls) -> Tally:
    hashed = min(form.coordinates, 4 * form.n) if form.coordinates > form.n else 1
    lengths = most_slots(form), most_slots(form) + 1, 1 << (hashed - 1).bit_length()
    return Tally(index_buffer(form.n), *(np.zeros(each, dtype=np.uint32) for each in lengths))


@jitable
def draw(tally: Tally, form: Pulls, key: np.uint64, copy: int) -> int:
    """Draw one copy's training set into the tally, and return how many slots it takes."""
    slots, counts, held, slot_after = tally
    if not form.drawn:
        for sample in range(form.n):
            slots[sample], counts[sample] = sample, 1
        return form.n
    fill(slots, key, copy, 0, form.n, form.coordinates)
    counts[:], used = 0, len(counts)
    if form.coordinates > form.n:  # most may be in no sample, and those need no slot
        slot_after[:], used, mask = 0, 0, len(slot_after) - 1
        for sample in range(form.n):
            coordinate = slots[sample]
            entry = np.uint64(coordinate & mask)
            while (slot_after[entry] != 0) & (held[slot_after[entry]] != coordinate):
                entry = np.uint64((np.int64(entry) + 1) & mask)
            known = np.int64(slot_after[entry])
            used += known == 0
            slot_after[entry] = after = known if known else used
            held[np.uint64(after)], slots[sample] = coordinate, after - 1
    for sample in range(form.n):
        counts[slots[sample]] += 1
    return used


@inlined
def risks(
    form: Pulls, target: float, unmoved: float, population: float, training: float
) -> tuple[float, float]:
    """Return a column's excess risk and gap, from its squared residuals.

    They are summed over the coordinates that are held, and over the samples.
    """
    excess = (population + unmoved * np.square(target - form.start)) / form.coordinates
    return form.unit / 2 * excess, form.unit / 2 * (excess - training / form.n)


def by_columns(
    name: str,
    columns: int,
    of_one_trial: bool,
    begin_column: Callable[[Any, int, np.uint64, int], None],
    finish_column: Callable[[Any, int], tuple[float, float]],
    clear: Callable[[Any], None],
) -> dict[str, Any]:
    """Return the fields of a `VariantKernel` that share its trials and copies among its columns."""

    @jitable
    @named(name)
    def begin(state: Any, keys: NDArray[np.uint64], part: int) -> None:
        clear(state)
        copies = min(columns, state.form.copies - part * columns)
        state.live[0] = copies if of_one_trial else len(keys)
        for column in range(state.live[0]):
            key, copy = (keys[0], part * columns + column) if of_one_trial else (keys[column], 0)
            begin_column(state, column, key, copy)

    @jitable
    @named(name)
    def finish(state: Any, lane: int) -> tuple[float, float]:
        excess, gap = 0.0, 0.0
        for column in range(lane, state.live[0] if of_one_trial else lane + 1):
            own = finish_column(state, column)
            excess, gap = excess + own[0], gap + own[1]
        return excess, gap

    fields = {
        "name": name,
        "begin": begin,
        "finish": finish,
        "lanes": 1 if of_one_trial else columns,
    }
    return fields | ({"parts": lambda p: -(-p.copies // columns)} if of_one_trial else {})
