"""Mark a plain function as one that kernels also call, without importing Numba to do so."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

SHARED: list[Callable[..., Any]] = []  # cpu/compiler.py registers these with Numba


def shared_with_kernels(function: _Function) -> _Function:
    SHARED.append(function)
    return function
