"""The workloads, and the timing that every benchmark shares."""

import argparse
import platform
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from scolab.constructions import BUILT_IN
from scolab.constructions.core.definition import Value, Vector
from scolab.constructions.core.streams import DATA, PICKS, trial_key
from scolab.constructions.cpu import patterns
from scolab.errors import InputError
from scolab.runners.backends import BACKENDS
from scolab.runners.cells import Cell
from scolab.runners.core.rule import find_rule
from scolab.runners.core.variant import Variant
from scolab.runners.engine.threads import Watch, available_cores, stream_cells, thread_count
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

# One side of a comparison: it runs a workload whole, and gives each trial's excess risk.
Side: TypeAlias = Callable[[], Vector]


def cell(name: str, algorithm: str, steps: int, n: int, trials: int, **params: Value) -> Cell:
    problem = BUILT_IN[name]
    return Cell(
        problem, problem.point(0.5, steps, n, **params), Variant(find_rule(algorithm)), trials
    )


def planned(construction: object, coupled: bool = False, **options: Any) -> Cell | None:
    """Return the one cell of a sweep with these options, or None if it is refused."""
    try:
        [found] = make_plan(request_from({"construction": construction, **options}, coupled)).cells
    except InputError:
        return None
    return found


WORKLOADS = {
    "lemma12 SGD": cell("lemma12", "sgd", 2**15, 1024, 1024),
    "lemma19 SGD": cell("lemma19", "sgd", 2**15, 1024, 1024),
    "lemma14 SGD": cell("lemma14", "sgd", 2**13, 256, 64, start="spread", copies=64),
    "lemma14 GD": cell("lemma14", "gd", 2**13, 256, 64, start="spread", copies=64),
    "lattice SGD": cell("lattice", "sgd", 2**11, 16, 16),
}


def scolab_side(job: Cell, threads: int | None = None, backend: str = "cpu") -> Side:
    """Through the same path as a sweep, with its thread pool and bookkeeping."""

    def run() -> Vector:
        # Lattice's tuned GD remembers each pattern's result, which a sweep would have to work out.
        patterns._place_for.cache_clear()
        count = thread_count([job], BACKENDS[backend], threads)
        return dict(stream_cells([(job, 0.0)], BACKENDS[backend], count, count, Watch()))[job][:, 0]

    return run


def stream_keys(job: Cell) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Each trial's keys for its data and its picks."""
    trials = np.arange(job.trials, dtype=np.uint64)
    return trial_key(job.data_key, trials, DATA), trial_key(job.data_key, trials, PICKS)


def check_answers(sides: Mapping[str, Side]) -> None:
    """Run each side once, which also compiles it, and hold its trials against the first side's."""
    first, *others = sides
    expected = sides[first]()
    for name in others:
        np.testing.assert_allclose(
            sides[name](), expected, rtol=1e-8, atol=1e-12 * expected.max(), err_msg=name
        )


def median_seconds(sides: Mapping[str, Side], rounds: int) -> dict[str, float]:
    """The sides take turns, so that a slow spell of the machine falls on all of them."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            began = time.perf_counter()
            side()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times) for name, times in seconds.items()}


def against(seconds: Mapping[str, float], ours: str, peers: Sequence[str]) -> list[str]:
    """Our time, then each peer's with its ratio to ours."""
    timed = {
        name: f"{each * 1e3:.0f} ms, {each / seconds[ours]:.1f}×" for name, each in seconds.items()
    }
    return [f"{seconds[ours] * 1e3:.1f} ms", *(timed.get(peer, "-") for peer in peers)]


def rounds_wanted(description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=9, help="runs of each side (default 9)")
    return max(1, int(parser.parse_args().rounds))


def print_row(*entries: object, header: bool = False) -> None:
    print("| " + " | ".join(map(str, entries)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(entries))


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(
        f"{names[0] if names else platform.machine()}, {available_cores()} cores, "
        f"Python {platform.python_version()}, Numba {numba.__version__}, NumPy {np.__version__}\n"
    )
