"""The driver on a GPU. A thread steps one lane, or all the lanes that are projected together.

The host prepares the lanes a block at a time, and scores them likewise, so the card may hold many
more than the host could.
"""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ..core.definition import Pause, Vector
from ..core.layouts import Lanes
from ..core.sparse import SparseForm
from ..cpu.batches import Batches
from ..cpu.compiler import bound
from ..driver.method import Method
from ..driver.runs import Block, Runs, Setup, field_of, group_of, interleaved, separated
from ..driver.steps import Group, Steps, advance_of
from ..driver.views import STRAYED
from . import PICKS_PER_LAUNCH, WARP, device
from .device import Array
from .picks import DevicePicker

advance: Any = None


def _step(
    state: Array,
    norms: Array,
    samples: Array,
    weights: Array,
    multiplicities: Array,
    reciprocals: Array,
    slots: Array,
    weighted: Array,
    trials: Array,
    touched: Array,
    table: Array,
    sizes: Array,
    picks: Array,
    constants: Any,
    radius: float,
    copies: int,
    t0: int,
    t1: int,
) -> None:
    """Take the steps in rows t₀ to t₁ of the table. The first ten arrays are a `Group`'s."""
    thread, width = cuda.grid(1), trials.shape[1]
    first, column = thread // width * copies, thread % width
    if first >= len(trials):
        return
    group = Group(
        state[..., column],
        norms[..., column],
        samples[..., column],
        weights[..., column],
        multiplicities[..., column],
        reciprocals[..., column],
        slots[..., column],
        weighted[..., column],
        trials[..., column],
        touched[..., column],
    )
    steps = Steps(table[t0:t1], sizes[t0:t1], picks, constants, radius, copies)
    advance(group, first, first + copies, steps)


@cache
def _kernel_of(form: SparseForm, method: Method) -> Any:
    steps = advance_of(form, method)
    return cuda.jit(bound(_step, steps.__qualname__, advance=steps))


class CudaRuns(Runs):
    def __init__(self, setup: Setup, blocks: Iterable[Block], sizes: list[int]) -> None:
        self._setup, self._sizes, copies = setup, sizes, setup.copies
        width = min(WARP, max(sizes) // copies)
        rows = (copies * -(-size // (copies * width)) for size in sizes)
        self._firsts = list(accumulate(rows, initial=0))  # each block's first row, then the end
        self._threads = self._firsts[-1] // copies * width
        arrays: list[Array] = []
        keys, avoided, trials_before = [], [], 0
        for block, first in zip(blocks, self._firsts, strict=False):
            group = group_of(block, setup)
            group = group._replace(trials=group.trials + np.uint32(trials_before))
            on_the_host = [interleaved(array, copies, width) for array in group]
            arrays = arrays or [self._room_for(array) for array in on_the_host]
            for array, values in zip(arrays, on_the_host, strict=True):
                device.write(array, first, values)
            keys.append(block.keys)
            avoided += [] if block.avoided is None else [block.avoided]
            trials_before += len(block.keys)
        self._group = Group(*arrays)
        self._length = device.launch_length(self._threads, copies * setup.step_work)
        sampling, most = setup.sampling, 1
        if not setup.method.full_batch:
            self._length = max(1, min(self._length, PICKS_PER_LAUNCH // sampling.batch))
            most = min(self._length, sampling.steps) * sampling.batch
        all_avoided = np.concatenate(avoided) if avoided else None
        self._picker = DevicePicker(sampling, np.concatenate(keys), all_avoided, most)

    def _room_for(self, block_array: NDArray[Any]) -> Array:
        return device.empty(self._firsts[-1], *block_array.shape[1:], dtype=block_array.dtype)

    def advance(self, table: Vector, batches: Batches | None, pause: Pause) -> None:
        setup, kernel = self._setup, _kernel_of(self._setup.form, self._setup.method)
        rows = device.upload(table)
        sizes = device.upload(batches.sizes if batches else np.ones(len(table), dtype=np.int64))
        for t0 in range(0, len(table), self._length):
            t1, picks = min(t0 + self._length, len(table)), self._picker.latest
            if batches:
                picks = self._picker.picks(setup.sampling.batches(batches.steps[t0:t1]))
            steps = Steps(rows, sizes, picks, setup.constants, setup.radius, setup.copies)
            device.launch(kernel, self._threads, *self._group, *steps, t0, t1)
            pause(t1 / len(table))

    def _read(self, array: Array, block: int) -> NDArray[Any]:
        rows = device.download(array[self._firsts[block] : self._firsts[block + 1]])
        return separated(rows, self._setup.copies, self._sizes[block])

    def field(self, block: int, field: int) -> Vector:
        return field_of(self._read(self._group.state, block), self._setup, field)

    def strayed(self, block: int) -> bool:
        return bool(self._read(self._group.norms, block)[:, STRAYED].any())

    def lanes(self, block: int) -> Lanes:
        group = self._group
        arrays = group.samples, group.weights, group.multiplicities
        return Lanes(*(self._read(array, block) for array in arrays))
