"""Take any Python value apart, into the values on which its behaviour depends."""

import copyreg
import functools
import hashlib
import re
import sys
import types
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...loaded_code import UNIQUE_TO_THIS_PROCESS
from .importing import source_digest
from .ownership import is_users, is_users_module, locations_of, release_of

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which the types that are written in C often lack


@dataclass(frozen=True)
class Member:
    """An attribute of the user's module or class. Code can use it only by naming it."""

    name: str
    value: object


@dataclass(frozen=True)
class FromLibrary:
    """A library's module, class or function, which is known by its name and its release."""

    name: str
    release: str


def unknown(reason: str) -> str:
    """Warn that some code cannot be identified, and return a stand-in that no other process has."""
    warnings.warn(f"{reason}, so no later run will use the trials of your code.", stacklevel=1)
    return UNIQUE_TO_THIS_PROCESS.hex()


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def _from_library(module: types.ModuleType, name: str = "") -> FromLibrary:
    package = sys.modules.get(module.__name__.partition(".")[0])
    locations = locations_of(module) or locations_of(package)
    return FromLibrary(f"{module.__name__}.{name}", "".join(map(release_of, locations)))


def _exported(value: Any) -> FromLibrary | None:
    """Find a callable in its library. A library's wrapper around the user's function is in none."""
    if isinstance(value, np.ufunc):
        name, homes = value.__name__, ["numpy", "scipy.special", *sorted(sys.modules)]
    else:
        name, homes = getattr(value, "__qualname__", ""), [str(getattr(value, "__module__", ""))]
    first, *rest = str(name).split(".")
    for module in map(sys.modules.get, homes):
        with suppress(AttributeError, KeyError, TypeError):
            found = functools.reduce(getattr, rest, vars(module)[first])
            if module and found is value and not is_users_module(module):
                return _from_library(module, name)
    return None


def _members(namespace: Mapping[str, Any]) -> list[Member]:
    """List a namespace, without what Python keeps there for itself."""
    return [
        Member(name, value)
        for name, value in list(namespace.items())
        if callable(value) or not name.startswith(("__", "_abc_"))
    ]


def _class(kind: type) -> Iterable[object]:
    if not kind.__flags__ & _MADE_AT_RUN_TIME:
        return [kind.__module__, kind.__qualname__]
    members = _members(vars(kind))
    # A library's base class calls methods that the user's code never names.
    bases = filter(None, map(_exported, kind.__mro__))
    if any(not base.name.startswith(("builtins.", "abc.", "typing.")) for base in bases):
        return [kind.__bases__, [(each.name, each.value) for each in members]]
    return [kind.__bases__, members]


def _overloads(function: types.FunctionType) -> list[object]:
    """Return the implementations from `numba.extending.overload`, which has no public list."""
    if "numba" not in sys.modules:
        return []
    try:
        registered = sys.modules["numba.core.typing.templates"].builtin_registry.globals
        kinds = [kind for target, kind in registered if target is function]
        return [each._overload_func for kind in kinds for each in kind.templates]
    except (AttributeError, KeyError):
        return [unknown("Numba no longer lists the implementations from `overload`")]


def _function(function: types.FunctionType) -> Iterator[object]:
    file = function.__code__.co_filename
    if is_users(file):
        for code in codes_in(function.__code__):
            constants = [each for each in code.co_consts if not isinstance(each, types.CodeType)]
            # As one text, these names are not mistaken for files or environment variables.
            names = repr((code.co_names, code.co_varnames))
            yield code.co_code, names, code.co_exceptiontable, constants
            yield [function.__globals__.get(name) for name in code.co_names]
            if "globals" in code.co_names:
                yield [(each.name, each.value) for each in _members(function.__globals__)]
        yield _overloads(function)
    else:
        yield FromLibrary(function.__code__.co_qualname, release_of(file))
    yield function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function)


def _of_numba(value: Any) -> Iterable[object]:
    """Return the parts of a Numba object, whose pickle would hold a random name."""
    import numba

    if isinstance(value, numba.types.Type):
        return [re.sub(r"#[0-9a-f]+|0x[0-9a-f]+", "", str(value))]
    if isinstance(value, Mapping | Sequence):
        return list(value.items() if isinstance(value, Mapping) else value)
    if function := getattr(value, "__wrapped__", None):
        return [function, getattr(value, "targetoptions", None), getattr(value, "locals", None)]
    return _object(value)


def _object(value: Any) -> Iterable[object]:
    """Return what a pickle of the value would hold, or else its attributes."""
    inner = [getattr(value, name, None) for name in ("__wrapped__", "fget", "fset")]
    attributes = getattr(value, "__dict__", None)
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # locks, open files and machine code cannot be pickled
        reduced = ""
    if isinstance(reduced, str):
        return [type(value), reduced, inner, attributes]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def contents_of(value: Any) -> Iterable[object]:
    """Return the parts of a value that is not plain. Their order is fixed, except for a set."""
    if type(value) in (list, tuple, set, frozenset):
        return list(value)
    if type(value) in (dict, types.MappingProxyType):
        # A namespace from exec or runpy holds all of Python's built-in functions.
        return [item for item in value.items() if item[0] != "__builtins__"]
    if isinstance(value, Member | FromLibrary):
        return list(vars(value).values())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        mask = getattr(value, "mask", None)
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest(), mask]
    if isinstance(value, types.CellType):
        with suppress(ValueError):  # the variable may not have been assigned yet
            return [value.cell_contents]
        return []
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, types.ModuleType):
        if is_users_module(value):
            return [source_digest(value), _members(vars(value))]
        return [_from_library(value)]
    if callable(value) and (exported := _exported(value)):
        return [exported]
    if isinstance(value, type):
        return _class(value)
    if isinstance(value, types.FunctionType):
        return _function(value)
    if isinstance(value, np.random.RandomState):  # SciPy's distributions hold NumPy's global one
        return []
    return _of_numba(value) if str(type(value).__module__).startswith("numba.") else _object(value)
