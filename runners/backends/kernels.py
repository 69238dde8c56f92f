"""Find the kernels that were written for one built-in. Numba is imported only when they are."""

import importlib
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ... import constructions
from ...constructions.core.definition import Pause
from ..cells import Cell

if TYPE_CHECKING:
    from ...constructions.cpu.kernel import Kernel, TrialKernel


@cache
def kernels_of(name: str, folder: str = "cpu") -> ModuleType:
    return importlib.import_module(f".{folder}.{name}", constructions.__name__)


def kernel_for(cell: Cell) -> "Kernel | TrialKernel":
    kernel: Kernel | TrialKernel = kernels_of(cell.problem.name).kernel(
        cell.point, cell.algorithm.name
    )
    return kernel


def moving_trials(
    cell: Cell, trials: range, pause: Pause, folder: str = "cpu"
) -> NDArray[np.bool_]:
    """Tell which of these trials leave the minimiser at all. The others need no steps."""
    form = cell.problem.shortcuts.sparse_form
    if not (form and form.moves_or_stays(cell.point)):
        return np.ones(len(trials), dtype=np.bool_)
    numbers = np.arange(trials.start, trials.stop, dtype=np.int64)
    moving = kernels_of(cell.problem.name, folder).moving
    return np.asarray(moving(cell.point, cell.data_key, numbers, pause))


def takes_one_path(cell: Cell) -> bool:
    """Tell whether all the trials that move take the same steps, so that one can stand for them."""
    form = cell.problem.shortcuts.sparse_form
    return bool(form and form.moves_or_stays(cell.point)) and not cell.algorithm.rule.stochastic
