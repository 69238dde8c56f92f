"""Choose the samples that each step of minibatch SGD uses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.streams import below
from .compiler import Compiled, inlined, jitable
from .draws import SPARE, fill
from .simd import BLOCKS, borrowed, counting, store_blocks, unrolled_block

REPLACEMENT, RESHUFFLE, SHUFFLE_ONCE, ONE_PASS = range(4)
SCHEMES = {
    "replacement": REPLACEMENT,
    "reshuffle": RESHUFFLE,
    "shuffle_once": SHUFFLE_ONCE,
    "one_pass": ONE_PASS,
}
_WORDS = 4 * BLOCKS  # the draws in one vector of blocks
_SHORT_EPOCH = 96  # up to this n, one epoch would waste much of such a vector


@inlined
def _insert(order: NDArray[np.uint32], first: int, new: int, swap: int) -> None:
    """Take a step of inside-out Fisher–Yates, on the permutation that begins at `first`."""
    there = np.uint64(first + swap)
    order[np.uint64(first + new)] = order[there]
    order[there] = new


@jitable
def _shuffle(
    order: NDArray[np.uint32], key: np.uint64, epoch: int, swaps: NDArray[np.uint32]
) -> None:
    """Write `Stream.epoch_order` into `order`. `swaps` has room for one vector of blocks."""
    for first in range(0, len(order), _WORDS):
        a, b, c, d = unrolled_block(key, counting(epoch + 1, 0), counting(first // 4, 1))
        a, b = below(a, counting(first + 1, 4)), below(b, counting(first + 2, 4))
        c, d = below(c, counting(first + 3, 4)), below(d, counting(first + 4, 4))
        store_blocks(swaps, 0, a, b, c, d)
        for each in range(min(_WORDS, len(order) - first)):
            _insert(order, 0, first + each, swaps[each])


@jitable
def _shuffle_several(
    order: NDArray[np.uint32],
    key: np.uint64,
    n: int,
    epoch: int,
    stride: int,
    words: NDArray[np.uint32],
) -> None:
    """Fill `order` with the orders of epochs `epoch`, `epoch + stride` and so on, side by side."""
    epochs = len(order) // n
    for first in range(0, n, 4):
        a, b, c, d = unrolled_block(key, counting(epoch + 1, stride), counting(first // 4, 0))
        store_blocks(words, 0, a, b, c, d)
        for new in range(first, min(first + 4, n)):
            for each in range(epochs):
                word = np.uint64(words[np.uint64(4 * each + new - first)])
                _insert(order, each * n, new, int(np.int64(below(word, np.uint64(new + 1)))))


def _size_batches(
    sizes: NDArray[np.int64], scheme: int, n: int, batch: int, first_step: int
) -> tuple[int, int]:
    """Write the batch size of each step from `first_step` on.

    Return how many samples the earlier steps read, and how many these do. An epoch's last batch
    is short if the batch does not divide n.
    """
    sizes[:] = batch
    first, count, missing = first_step * batch, len(sizes) * batch, -n % batch
    if scheme == REPLACEMENT or not missing:
        return first, count
    per_epoch = (n + missing) // batch
    for step in range(per_epoch - 1 - first_step % per_epoch, len(sizes), per_epoch):
        sizes[step] -= missing
        count -= missing
    return first - first_step // per_epoch * missing, count


@jitable
def pick(
    out: NDArray[np.uint32],
    key: np.uint64,
    order: NDArray[np.uint32],
    scheme: int,
    n: int,
    first: int,
    count: int,
) -> None:
    """Write the `count` sample indices that a trial reads after its `first` ones.

    `out` needs `SPARE` more entries. `order` carries the permutations from call to call.
    """
    if scheme == REPLACEMENT:
        fill(out, key, 0, first, count, n)
        return
    if scheme == ONE_PASS:
        for each in range(count):
            out[each] = first + each
        return
    done, (lap, position) = 0, divmod(first, len(order))
    while done < count:
        rest = out[done:]
        if position == 0 and (scheme == RESHUFFLE or lap == 0):
            if len(order) == n:
                _shuffle(order, key, lap, rest)
            else:
                stride = 1 if scheme == RESHUFFLE else 0
                _shuffle_several(order, key, n, lap * (len(order) // n), stride, rest)
        taken = order[position : position + count - done]
        for each in range(len(taken)):
            rest[each] = taken[each]
        done, lap, position = done + len(taken), lap + 1, 0


@Compiled
def _pick_for_each(
    keys: NDArray[np.uint64],
    orders: NDArray[np.uint32],
    scheme: int,
    n: int,
    first: int,
    count: int,
    picks: NDArray[np.uint32],
) -> None:
    orders, picks = borrowed((orders, picks))
    for trial in range(len(keys)):
        pick(picks[trial], keys[trial], orders[trial], scheme, n, first, count)


_compiled_sizes = Compiled(_size_batches)


class Batches(NamedTuple):
    """The minibatches of some consecutive steps."""

    steps: range
    sizes: NDArray[np.int64]
    first: int  # how many sample indices the earlier steps read
    total: int  # how many these do


class Sampling(NamedTuple):
    """How a run of SGD chooses its samples."""

    scheme: int
    n: int
    batch: int
    steps: int
    t0: int = 0  # the steps in which a conditional run avoids one sample

    @property
    def order_length(self) -> int:
        """How many indices of its permutations a trial keeps: those of some whole epochs."""
        if self.scheme not in (RESHUFFLE, SHUFFLE_ONCE):
            return 0
        epochs = -(-self.steps // -(-self.n // self.batch))
        return self.n * (min(BLOCKS, epochs) if self.n <= _SHORT_EPOCH else 1)

    def batches(self, steps: range) -> Batches:
        sizes = np.empty(len(steps), dtype=np.int64)
        read = _compiled_sizes(sizes, self.scheme, self.n, self.batch, steps.start)
        return Batches(steps, sizes, *read)


class Picker:
    """Draws the sample indices of some trials, which have these RNG keys, in the order of the run.

    In its first t₀ steps each trial draws from all samples but its `avoided` one, if given.
    """

    def __init__(
        self, sampling: Sampling, keys: NDArray[np.uint64], avoided: NDArray[np.int64] | None = None
    ) -> None:
        self._sampling, self._keys, self._avoided = sampling, keys, avoided
        self._orders = np.zeros((len(keys), sampling.order_length), dtype=np.uint32)

    def picks(self, batches: Batches) -> NDArray[np.uint32]:
        """Return each trial's indices, batch after batch. The steps must not straddle t₀."""
        scheme, n, _, _, t0 = self._sampling
        picks = np.empty((len(self._keys), batches.total + SPARE), dtype=np.uint32)
        avoided = self._avoided if batches.steps.start < t0 else None
        choices = n if avoided is None else n - 1
        _pick_for_each(
            self._keys, self._orders, scheme, choices, batches.first, batches.total, picks
        )
        if avoided is not None:
            picks += picks >= avoided[:, None]
        return picks
