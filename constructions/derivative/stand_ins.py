"""Copy a user's function so that it, and its helpers, see stand-ins for the libraries.

NumPy's dispatch alone would miss `math.exp`, Python's `max`, `np.array([w[0], 1])`, an assignment
to `np.zeros(d)`, and a global array that is indexed by the sample.
"""

import builtins
import types
from functools import partial
from typing import Any

import numpy as np

from ..user_code.contents import codes_in
from ..user_code.ownership import is_users
from .symbols import StandIn, Symbol, mapped, wrapped

_OF_PYTHON = {
    name: StandIn(getattr(builtins, name)) for name in ("max", "min", "sum", "float", "int")
}


def _is_instance(value: Any, kinds: Any) -> bool:
    example = value.node.example if isinstance(value, Symbol) else value
    return isinstance(example, mapped(lambda k: k.original if isinstance(k, StandIn) else k, kinds))


_BUILTINS = vars(builtins) | _OF_PYTHON | {"isinstance": _is_instance}


class _Module:
    def __init__(self, module: types.ModuleType, copier: "Copier") -> None:
        self.__module, self.__copier = module, copier

    def __getattr__(self, name: str) -> Any:
        return self.__copier.stand_in(getattr(self.__module, name))


class Copier:
    """It makes the copies for one run of the loss, which may change their arrays."""

    def __init__(self) -> None:
        self._copies: dict[types.FunctionType, types.FunctionType] = {}

    def stand_in(self, value: Any) -> Any:
        return mapped(self._of_one, value)

    def _of_one(self, value: Any) -> Any:
        value = getattr(value, "py_func", value) if callable(value) else value  # as Numba's have
        if isinstance(value, types.ModuleType):
            return _Module(value, self)
        if isinstance(value, partial):
            return partial(
                *self.stand_in((value.func, *value.args)), **self.stand_in(value.keywords)
            )
        if isinstance(value, types.FunctionType) and is_users(value.__code__.co_filename):
            return self._copies.get(value) or self._copy(value)
        is_a_number_type = value is np.float64 or value is np.int64
        if is_a_number_type or (
            callable(value) and not isinstance(value, type) and _is_from_a_library(value)
        ):
            return StandIn(value)
        return wrapped(value)

    def _copy(self, function: types.FunctionType) -> types.FunctionType:
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        namespace: dict[str, Any] = {"__builtins__": _BUILTINS}
        copy = types.FunctionType(function.__code__, namespace, closure=cells)
        self._copies[function] = copy  # before its helpers, which may call it back
        copy.__defaults__ = self.stand_in(function.__defaults__)
        copy.__kwdefaults__ = self.stand_in(function.__kwdefaults__)
        names = {name for code in codes_in(function.__code__) for name in code.co_names}
        own = function.__globals__
        namespace |= {name: self.stand_in(own[name]) for name in names & own.keys()}
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.stand_in(original.cell_contents)
        return copy


def _is_from_a_library(function: Any) -> bool:
    module = getattr(function, "__module__", None) or ""
    return isinstance(function, np.ufunc) or module.partition(".")[0] in ("numpy", "scipy", "math")
