"""The sizes beyond which a job is refused, before anything is allocated."""

from ..errors import InputError
from .backends.preflight import LARGEST_MEMORY
from .backends.task import Backend
from .cells import AnyCell, Cell

SMALLEST_ETA = 1e-30
LARGEST_ETA = 1e30
LARGEST_STEPS = 2**40
LARGEST_N = 2**26
LARGEST_TRIALS = 10**7
LARGEST_SAVED_TRIALS = 10**7
LARGEST_GRID = 20_000
LARGEST_THREADS = 1024
LARGEST_TEST_SAMPLES = 2**24


def check_cell(cell: AnyCell, backend: Backend) -> None:
    cell.algorithm.check_at(cell.point)
    for piece in cell.pieces:
        _check_cost(piece, backend)


def _check_cost(cell: Cell, backend: Backend) -> None:
    cost = backend.cost(cell)
    other = " or use --backend cpu" if backend.name == "reference" else ""
    if cost.memory > LARGEST_MEMORY:
        raise InputError(
            f"{cell} needs about {cost.memory / 2**30:.3g} GiB of memory, and the limit is "
            f"{LARGEST_MEMORY / 2**30:g} GiB. Lower n{other}."
        )
    if cost.updates * cell.trials > backend.largest_work:
        raise InputError(
            f"{cell} needs about {cost.updates * cell.trials:.1e} updates for {cell.trials} "
            f"trials, and the {backend.name} back end's limit is {backend.largest_work:.0e} a "
            f"cell. Lower --trials, T or the instance's size{other}."
        )
