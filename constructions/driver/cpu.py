"""The driver on the CPU. One thread steps one block, a few lanes at a time."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.definition import Pause, Vector
from ..core.layouts import Lanes
from ..core.sparse import SparseForm
from ..cpu.batches import Batches, Picker
from ..cpu.compiler import Compiled, bound, inlined
from ..cpu.pipelines import SHORT_LOOPS
from ..cpu.simd import WIDTH
from .denormals import denormals_flushed
from .method import Method
from .runs import Block, Runs, Setup, field_of, group_of, interleaved, separated
from .steps import Group, Steps, advance_of
from .views import STRAYED
from .wide import widened

advance: Any = None
viewed: Any = None

# Lanes with cheap steps take turns, which hides the latency of each one's chain of steps.
_MOST_SIDE_BY_SIDE, _WORK_SIDE_BY_SIDE = 8, 128
_NO_SIZES, _NO_PICKS = np.zeros(0, dtype=np.int64), np.zeros((0, 0), dtype=np.uint32)


def _run(group: Group, steps: Steps, side_by_side: int) -> None:
    lanes = viewed(group)
    for first in range(0, len(group.trials), side_by_side):
        advance(lanes, first, min(first + side_by_side, len(group.trials)), steps)


@inlined
def _as_it_is(group: Group) -> Group:
    return group


def _is_wide(form: SparseForm, method: Method) -> bool:
    return method.full_batch and form.vectorises


@cache
def kernel_of(form: SparseForm, method: Method) -> Compiled:
    steps, view = advance_of(form, method), widened if _is_wide(form, method) else _as_it_is
    kernel = bound(_run, steps.__qualname__, advance=steps, viewed=view)
    short = not form.long_loops or _is_wide(form, method)
    pipeline = SHORT_LOOPS if short else None
    return Compiled(
        kernel, kernel.__qualname__, form.cacheable, _nrt=False, pipeline_class=pipeline
    )


class CpuRuns(Runs):
    def __init__(self, setup: Setup, blocks: Iterable[Block], sizes: list[int]) -> None:
        [block] = blocks
        self._setup, self._lanes = setup, block.lanes
        self._picker = Picker(setup.sampling, block.keys, block.avoided)
        self._group, self._wide = group_of(block, setup), _is_wide(setup.form, setup.method)
        lanes = max(1, min(_MOST_SIDE_BY_SIDE, int(_WORK_SIDE_BY_SIDE // setup.step_work)))
        if self._wide:
            self._group, lanes = Group(*map(self._widened, self._group)), 2
        self._side_by_side = setup.copies * max(1, lanes // setup.copies)

    def _widened(self, array: NDArray[Any]) -> NDArray[Any]:
        """Interleave an array. The lanes of a vector share each integer, so take their largest."""
        found = interleaved(array, self._setup.copies, WIDTH)
        return found if found.dtype.kind == "f" else found.max(axis=-1)

    def advance(self, table: Vector, batches: Batches | None, pause: Pause) -> None:
        setup, sizes, picks = self._setup, _NO_SIZES, _NO_PICKS
        if batches:
            sizes, picks = batches.sizes, self._picker.picks(batches)
        steps = Steps(table, sizes, picks, setup.constants, setup.radius, setup.copies)
        kernel = kernel_of(setup.form, setup.method)
        if not kernel.is_loaded:  # LLVM must not fold constants in that mode
            kernel(self._group, steps._replace(table=table[:0]), self._side_by_side)
        with denormals_flushed():
            kernel(self._group, steps, self._side_by_side)
        pause(1.0)

    def field(self, block: int, field: int) -> Vector:
        values = field_of(self._group.state, self._setup, field)
        if self._wide:
            return separated(values, self._setup.copies, len(self._lanes.samples))
        return values

    def strayed(self, block: int) -> bool:
        return bool(self._group.norms[:, STRAYED].any())

    def lanes(self, block: int) -> Lanes:
        return self._lanes
