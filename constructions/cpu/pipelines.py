"""How users' code and the functions around it are compiled.

scolab's own passes need Numba's private interface. Where that has changed, a pipeline is None, for
which Numba runs its usual passes. The results are then the same to round-off, and come slowly.
"""

import importlib
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import overload, register_jitable

from .checks import MoreNumpy, StandIns

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _private_passes() -> Any:
    try:
        return importlib.import_module(".private_passes", __package__)
    except (AttributeError, ImportError, TypeError) as error:
        warnings.warn(
            f"Numba {numba.__version__} lacks a part that scolab's compiler uses ({error}), so "
            "your own code will run slowly. Upgrade scolab, or install an earlier Numba.",
            stacklevel=1,
        )
        return None


_PASSES = _private_passes()
WITH_ARENA = _PASSES and _PASSES.WithArena
SHORT_LOOPS = _PASSES and _PASSES.ShortLoops

# For a function that only kernels call, which needs no wrapper for Python or C.
CALLEE_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # With no multiply-adds of LLVM's choosing, every kernel gets the same bits from a callee.
    "fastmath": False,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _PASSES and _PASSES.Callee,
}


def callee(function: _Function) -> _Function:
    """Let a kernel with an arena inline a plain function."""
    register_jitable(**CALLEE_OPTIONS)(function)
    return function


def by_type(choose: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels, which runs whatever `choose` returns for the argument types."""

    def stub(*args: Any) -> Any:
        raise NotImplementedError("Only kernels can call this, through its overload.")

    stub.__name__ = stub.__qualname__ = choose.__name__
    overload(stub, strict=False, jit_options=CALLEE_OPTIONS)(choose)
    return stub


def users_code(stand_ins: StandIns, more_numpy: MoreNumpy, may_return_formula: bool = False) -> Any:
    """Return the pipeline that compiles these stand-ins in place of their originals."""
    return _PASSES and _PASSES.users_code(stand_ins, more_numpy, may_return_formula)
