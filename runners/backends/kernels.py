"""Find the kernels that were written for one built-in. Numba is imported only when they are."""

import importlib
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from ... import constructions
from ..cells import Cell

if TYPE_CHECKING:
    from ...constructions.cpu.kernel import Kernel, TrialKernel


@cache
def kernels_of(name: str) -> ModuleType:
    return importlib.import_module(f".cpu.{name}", constructions.__name__)


def kernel_for(cell: Cell) -> "Kernel | TrialKernel":
    kernel: Kernel | TrialKernel = kernels_of(cell.problem.name).kernel(
        cell.point, cell.algorithm.name
    )
    return kernel
