"""The CPU back end: serial kernels that release the GIL, for a thread pool to run.

Numba's own threading layers abort after a fork or when two threads enter them; a pool does not.
"""

from collections.abc import Sequence

from ..cells import Cell
from . import dense, driver, reduced, spectral, tuned
from .executor import Backend


def _prepare(cells: Sequence[Cell]) -> None:
    dense.prepare([c for c in cells if BACKEND.executor_for(c) in (dense.SPHERE, dense.GENERAL)])
    driven = [cell for cell in cells if BACKEND.executor_for(cell) is driver.OUTPUTS]
    driver.prepare(driven, driver.cpu_runs)


def _faster(cell: Cell) -> str:
    return "The spectral back end runs GD at any T." if spectral.REDUCED.accepts(cell) else ""


BACKEND = Backend(
    name="cpu",
    executors=(
        reduced.EXECUTOR,
        tuned.EXECUTOR,
        driver.RISKS,
        driver.OUTPUTS,
        dense.SPHERE,
        dense.GENERAL,
    ),
    largest_work=1e14,
    parallel=True,
    otherwise="Leave that out, or try --backend reference.",
    faster=_faster,
    prepare=_prepare,
)
