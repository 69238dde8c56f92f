"""Draw SGD's sample indices on the device. They are those that cpu/batches.py draws."""

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ..core.streams import below, block, word_of
from ..cpu.batches import ONE_PASS, REPLACEMENT, RESHUFFLE, Batches, Sampling
from ..cpu.compiler import inlined
from . import device
from .device import Array


@inlined
def _draw(out: Array, key: np.uint64, first: int, count: int, n: int, avoided: int) -> None:
    """Draw with replacement from all the samples but the avoided one. If that is n, from all."""
    choices = np.uint64(n - 1 if avoided < n else n)
    for number in range(first // 4, (first + count + 3) // 4):
        words = block(key, np.uint64(0), np.uint64(number))
        for position in range(max(4 * number, first), min(4 * number + 4, first + count)):
            index = np.int64(below(word_of(words, position), choices))
            out[position - first] = index + 1 if index >= avoided else index


@inlined
def _shuffle(order: Array, key: np.uint64, epoch: int) -> None:
    """Write `Stream.epoch_order` into `order`."""
    for number in range((len(order) + 3) // 4):
        words = block(key, np.uint64(epoch + 1), np.uint64(number))
        for new in range(4 * number, min(4 * number + 4, len(order))):
            swap = np.int64(below(word_of(words, new), np.uint64(new + 1)))
            order[new] = order[swap]
            order[swap] = new


@cuda.jit
def _pick(
    keys: Array,
    avoided: Array,
    avoiding: bool,
    orders: Array,
    scheme: int,
    n: int,
    first: int,
    count: int,
    picks: Array,
) -> None:
    trial = cuda.grid(1)
    if trial >= len(keys):
        return
    if scheme == REPLACEMENT:
        _draw(picks[trial], keys[trial], first, count, n, avoided[trial] if avoiding else n)
        return
    epoch, position = first // n, first % n
    for index in range(count):
        if position == 0 and scheme != ONE_PASS and (scheme == RESHUFFLE or epoch == 0):
            _shuffle(orders[trial], keys[trial], epoch)
        picks[trial, index] = position if scheme == ONE_PASS else orders[trial, position]
        position += 1
        if position == n:
            epoch, position = epoch + 1, 0


class DevicePicker:
    """Does what `Picker` does, with a thread for each trial, for up to `most` indices at a time."""

    def __init__(
        self,
        sampling: Sampling,
        keys: NDArray[np.uint64],
        avoided: NDArray[np.int64] | None,
        most: int,
    ) -> None:
        self._sampling, self._trials, self._avoids = sampling, len(keys), avoided is not None
        self._keys = device.upload(keys)
        self._avoided = device.upload(np.zeros(1, dtype=np.int64) if avoided is None else avoided)
        kept = sampling.n if sampling.order_length else 1
        # In Fortran's order the trials are neighbours in memory, as their threads are in a warp.
        self._orders = device.empty(len(keys), kept, dtype=np.uint32, order="F")
        self.latest = device.empty(len(keys), most, dtype=np.uint32, order="F")

    def picks(self, batches: Batches) -> Array:
        """Return each trial's indices, in an array that the next call overwrites."""
        scheme, n, _, _, t0 = self._sampling
        avoiding = self._avoids and batches.steps.start < t0
        state = self._keys, self._avoided, avoiding, self._orders
        device.launch(
            _pick, self._trials, *state, scheme, n, batches.first, batches.total, self.latest
        )
        return self.latest
