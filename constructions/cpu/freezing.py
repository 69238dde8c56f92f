"""Make plain Python functions, and the helpers that they call, into functions for a kernel.

Numba freezes every global at compilation, and its cache notices no change to one. So all that
the functions reach is copied here and hashed, and the hash names the kernel. That sees an edit to
a file, a helper module or a notebook's variable alike.
"""

import hashlib
import sys
import types
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from ..user_code.contents import codes_in
from ..user_code.fingerprint import digest_of
from ..user_code.generators import without_generators
from ..user_code.ownership import is_users_module
from . import more_numpy
from .pipelines import CALLEE_OPTIONS, users_code
from .reductions import STAND_INS

# Numba has its own versions of these packages' functions, or cannot compile them at all.
_LIBRARIES = {"numpy", "scipy", "numba", *sys.stdlib_module_names}
_MORE = more_numpy.FUNCTIONS, more_numpy.METHODS
_USERS_OPTIONS = {"boundscheck": True, "pipeline_class": users_code(STAND_INS, _MORE)}
_GRADIENT_OPTIONS = {"pipeline_class": users_code(STAND_INS, _MORE, may_return_formula=True)}


def _library(module: types.ModuleType) -> str | None:
    """Return a module's library, or None. A user's statistics.py only shares a library's name."""
    package = module.__name__.partition(".")[0]
    return package if package in _LIBRARIES and not is_users_module(module) else None


def _array_or_tuple(entries: list[Any]) -> Any:
    """Return a global list in a form that Numba can hold."""
    with suppress(ValueError):  # its rows may differ in length
        if (array := np.array(entries)).dtype.kind in "bif":
            return array
    return tuple(entries)


class Frozen:
    """A snapshot of functions. `functions` holds them jitted, with bounds and operators checked."""

    # scolab's functions that the user's may call, each with its compiled form.
    stand_ins: tuple[tuple[object, object], ...] = ()

    def __init__(self, functions: dict[str, Callable[..., Any]], checked: bool = True) -> None:
        self.names: set[str] = set()  # every global and attribute name that they read
        self.cacheable = True
        self.checks = _USERS_OPTIONS if checked else {}
        self._digest = hashlib.sha256(repr(checked).encode())
        self._copies: dict[types.FunctionType, Any] = {}
        self._open_modules: set[str] = set()
        self._open_functions: set[types.FunctionType] = set()
        self.functions = {name: self._freeze(value, set()) for name, value in functions.items()}
        if checked and numba.extending.is_jitted(self.functions.get("gradient")):
            self.functions["gradient"] = self._for_kernels_alone(self.functions["gradient"].py_func)
        self.fingerprint = self._digest.hexdigest()[:24]

    def rename(self, suffix: str) -> None:
        """Give the copies unique names, or cached kernels would call each other's `gradient`."""
        for number, copy in enumerate(self._copies.values()):
            function = getattr(copy, "py_func", copy)
            function.__qualname__ = f"{function.__name__}_{number}_{suffix}"

    def jitted(self, copy: types.FunctionType) -> Any:
        """Return what other compiled code calls in place of this copy of a function."""
        return numba.njit(**CALLEE_OPTIONS | self.checks)(copy)

    def _for_kernels_alone(self, gradient: types.FunctionType) -> Any:
        """Copy the gradient again to let it return a formula, which users' code cannot read."""
        copy = types.FunctionType(
            gradient.__code__,
            gradient.__globals__,
            None,
            gradient.__defaults__,
            gradient.__closure__,
        )
        copy.__kwdefaults__ = gradient.__kwdefaults__
        self._copies[copy] = numba.njit(**CALLEE_OPTIONS | self.checks | _GRADIENT_OPTIONS)(copy)
        return self._copies[copy]

    def _note(self, *facts: object) -> None:
        self._digest.update(repr(facts).encode())

    def _freeze(self, value: Any, attributes: set[str]) -> Any:
        if numba.extending.is_jitted(value):
            value = value.py_func
        for number, (original, stand_in) in enumerate(self.stand_ins):
            if value is original:
                self._note("stand-in", number)
                return stand_in
        if isinstance(value, types.ModuleType):
            return self._module(value, attributes)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._note(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
            return value.copy()
        if type(value) is list:
            return self._freeze(_array_or_tuple(value), attributes)
        if type(value) is dict:
            self._note("dict")
            return dict(self._freeze(tuple(value.items()), attributes))
        if isinstance(value, tuple):
            self._note("tuple", len(value), getattr(value, "_fields", ()))
            items = [self._freeze(item, attributes) for item in value]
            return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
        if isinstance(value, bool | int | float | complex | str | np.generic | None):
            self._note(type(value), value.tobytes() if isinstance(value, np.generic) else value)
        elif callable(value) and (package := self._package_of(value)):
            self._note(package, getattr(value, "__name__", ""), self._version(package))
        elif isinstance(value, types.FunctionType):
            return self._function(value)
        else:  # it may hold machine code or an address, so the kernel serves this object alone
            self.cacheable = False
            try:
                self._note(id(value), digest_of(value))
            except Exception:  # an object of the user's can fail in any way when it is examined
                self._note(uuid.uuid4())
        return value

    @staticmethod
    def _package_of(value: Any) -> str | None:
        if isinstance(value, np.ufunc):
            offers = (k for k in ("numpy", "scipy.special") if k in sys.modules)
            owners = (k for k in offers if getattr(sys.modules[k], value.__name__, None) is value)
            return next(owners, "").partition(".")[0] or None
        module = sys.modules.get(getattr(value, "__module__", None) or "")
        # A library's wrapper around the user's own function does not belong to the library.
        own = getattr(module, getattr(value, "__name__", ""), None) is value
        return _library(module) if module and own else None

    @staticmethod
    def _version(package: str) -> str:
        return str(getattr(sys.modules.get(package), "__version__", ""))

    def _module(self, module: types.ModuleType, attributes: set[str]) -> types.ModuleType:
        self._note("module", module.__name__)
        if package := _library(module):
            self._note(self._version(package))
            return module
        for name in attributes.intersection(getattr(module, "__all__", ())):
            getattr(module, name, None)  # scolab imports each of its names at its first use
        copy = types.ModuleType(module.__name__)
        if module.__name__ not in self._open_modules:  # modules may import one another
            self._open_modules.add(module.__name__)
            vars(copy).update(self._read(vars(module), attributes))
            self._open_modules.remove(module.__name__)
        return copy

    def _read(self, namespace: dict[str, Any], names: set[str]) -> dict[str, Any]:
        found = sorted(names & namespace.keys())
        self._note(found)
        return {name: self._freeze(namespace[name], names) for name in found}

    def _function(self, function: types.FunctionType) -> Any:
        if function in self._open_functions:  # read from Numba's cache, a recursive call can crash
            self.cacheable = False
        if function in self._copies:
            self._note("again", list(self._copies).index(function))
            return self._copies[function]
        names: set[str] = set()
        for code in codes_in(function.__code__):
            constants = [c for c in code.co_consts if not isinstance(c, types.CodeType)]
            self._note(code.co_code, constants, code.co_names, code.co_varnames, code.co_argcount)
            names.update(code.co_names)
        self.names |= names
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        namespace: dict[str, Any] = {"__name__": __name__, "__builtins__": __builtins__}
        copy = types.FunctionType(without_generators(function.__code__), namespace, closure=cells)
        copy.__defaults__ = self._freeze(function.__defaults__, names)
        copy.__kwdefaults__ = self._read(
            function.__kwdefaults__ or {}, {*function.__code__.co_varnames}
        )
        self._copies[function] = self.jitted(copy)  # before its helpers, which may call it back
        self._open_functions.add(function)
        namespace.update(self._read(function.__globals__, names))
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._freeze(original.cell_contents, names)
        self._open_functions.remove(function)
        return self._copies[function]
