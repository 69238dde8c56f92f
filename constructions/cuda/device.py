"""Every call to the device: memory, launches, and sums in a fixed order."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from ...errors import InputError
from ..core.definition import NOW, TOTAL, Pause, Point, Trials
from ..cpu import compiler  # noqa: F401  (it lets kernels call the shared mathematics)
from . import BLOCK, GROUP, Footprint
from .card import H100, Card, simulated

Array: TypeAlias = Any  # on the device

# The card's `launch_updates` keeps a wide launch short, and this a narrow one.
_STEPS_PER_LAUNCH = 2**15


class Job(NamedTuple):
    """A request to simulate some trials at one point on the GPU."""

    point: Point
    algorithm: str
    last: bool
    key: np.uint64
    picks_key: np.uint64
    trials: Trials
    pause: Pause

    @property
    def output(self) -> tuple[int, float]:
        """The column of the state that is reported, and the factor that makes it the iterate."""
        return (NOW, 1.0) if self.last else (TOTAL, 1.0 / self.point.steps)

    def share(self, done: float, size: float) -> "Job":
        """Return this job with its progress mapped to the range from `done` to `done + size`."""
        return self._replace(pause=lambda part: self.pause(done + size * part))


def empty(*shape: int, dtype: Any = np.float64, order: str = "C") -> Array:
    return cuda.device_array(shape, dtype, order=order)


def write(array: Array, first: int, values: NDArray[Any]) -> None:
    """Copy these rows into an array on the device, from row `first` on."""
    array[first : first + len(values)].copy_to_device(values)


def upload(values: NDArray[Any]) -> Array:
    return cuda.to_device(np.ascontiguousarray(values))


def download(array: Array) -> NDArray[Any]:
    return np.asarray(array.copy_to_host())


def free_bytes() -> float:
    context = cuda.current_context()
    if not simulated():
        context.memory_manager.deallocations.clear()  # Numba frees lazily
    return float(context.get_memory_info().free)


def card() -> Card:
    """Describe the card in use, with the memory that is free at this moment."""
    if simulated():
        return Card(H100.threads, free_bytes())
    found = cuda.get_current_device()
    # numba-cuda spells this as the driver does. Numba's own target has MULTI_PROCESSOR.
    return Card(found.MULTIPROCESSOR_COUNT * found.MAX_THREADS_PER_MULTIPROCESSOR, free_bytes())


def launch(kernel: Callable[..., None], threads: int, *args: Any) -> None:
    """Run a kernel on at least `threads` threads, and wait, so that progress reports are true."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*GPU under-utilization")
        kernel[math.ceil(threads / BLOCK), BLOCK](*args)  # type: ignore[index]
    cuda.synchronize()


@cuda.jit
def _fill(flat: Array, value: int) -> None:
    index = cuda.grid(1)
    if index < len(flat):
        flat[index] = value


def full(value: int, *shape: int, dtype: Any = np.float64) -> Array:
    flat = empty(math.prod(shape), dtype=dtype)
    launch(_fill, len(flat), flat, value)
    return flat.reshape(shape)


def try_out() -> str:
    """Compile and run a test kernel, and return the GPU's name and free memory."""
    if download(full(1, 1))[0] != 1:
        raise RuntimeError("it gave a wrong answer")
    return f"{cuda.get_current_device().name}, {free_bytes() / 2**30:.1f} GiB free"


def require(least_bytes: int) -> None:
    """Raise InputError unless the GPU has this many bytes free, with a tenth to spare."""
    if least_bytes > 0.9 * (free := free_bytes()):
        raise InputError(
            f"a cell needs about {least_bytes / 2**30:.3g} GiB on the card, which has "
            f"{free / 2**30:.3g} GiB free. Lower n, free the card, or use --backend cpu."
        )


def lanes_that_fit(footprint: Footprint) -> int:
    """Return how many lanes may run together, or raise InputError if the card is too full."""
    require(footprint.least_bytes)
    return card().lanes_that_fit(footprint)


def batches(job: Job, size: int) -> Iterator[Job]:
    """Split the job into jobs of at most `size` trials."""
    count = len(job.trials)
    for first in range(0, count, size):
        trials = job.trials[first : first + size]
        yield job.share(first / count, len(trials) / count)._replace(trials=trials)


def launch_length(threads: int, width: float) -> int:
    """Return the most steps in one launch, if a thread's step costs `width` updates."""
    return max(1, int(min(card().launch_updates // threads, _STEPS_PER_LAUNCH) // width))


def spans(job: Job, lanes: int, width: int = 1) -> Iterator[tuple[int, int]]:
    """Yield each launch's steps (t₀, t₁), reporting progress. A step costs `width` updates."""
    steps, length = job.point.steps, launch_length(lanes, width)
    for start in range(0, steps, length):
        stop = min(start + length, steps)
        yield start, stop
        job.pause(stop / steps)


def groups(count: int) -> int:
    return -(-count // GROUP)


@cuda.jit
def _sum_groups(values: Array, sums: Array) -> None:
    outer, count, inner = values.shape
    thread, group_count = cuda.grid(1), (count + GROUP - 1) // GROUP
    if thread < outer * group_count * inner:
        row, group = thread // (group_count * inner), thread // inner % group_count
        column, result = thread % inner, 0.0
        for index in range(group * GROUP, min((group + 1) * GROUP, count)):
            result += values[row, index, column]
        sums[row, group, column] = result


def total(values: Array) -> Array:
    """Sum over the middle of three axes, in a tree order that depends only on its length."""
    outer, count, inner = values.shape
    while count > 1:
        count = groups(count)
        sums = empty(outer, count, inner)
        launch(_sum_groups, outer * count * inner, values, sums)
        values = sums
    return values
