"""A digest of a user's construction, which changes with anything that its functions can reach.

It is the same in every process. Libraries are known by their names alone.
"""

import dis
import hashlib
import sys
import types
import uuid
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from .blame import is_users

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def _is_users(name: str, file: str | None) -> bool:
    return bool(file) and name.partition(".")[0] != "scolab" and is_users(str(file))


def _defined_by_the_user(value: type | types.FunctionType) -> bool:
    """A construction's file and its neighbours are no longer among the modules."""
    name = str(value.__module__)
    module = sys.modules.get(name)
    loose = module is None or name == "__main__" or "<" in value.__qualname__
    return loose or _is_users(name, getattr(module, "__file__", None))


def _imported_within(codes: list[types.CodeType]) -> Iterator[bytes]:
    """The sources of the user's modules that a function imports as it runs."""
    for code in codes:
        for step in dis.get_instructions(code):
            name = step.argval.partition(".")[0] if step.opname == "IMPORT_NAME" else ""
            spec = find_spec(name) if name not in ("", "__main__") else None
            if spec and spec.has_location and _is_users(name, spec.origin):
                yield Path(str(spec.origin)).read_bytes()


def _own(namespace: Mapping[str, Any]) -> list[object]:
    """Without what Python keeps there for itself."""
    return [
        (name, value)
        for name, value in namespace.items()
        if isinstance(value, types.FunctionType) or not name.startswith(("__", "_abc_"))
    ]


def _function(function: types.FunctionType) -> Iterator[object]:
    codes = list(codes_in(function.__code__))
    for code in codes:
        constants = [each for each in code.co_consts if not isinstance(each, types.CodeType)]
        yield code.co_code, code.co_names, constants
        yield [function.__globals__.get(name) for name in code.co_names]
    yield from _imported_within(codes)
    yield function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function)


def _object(value: Any) -> Iterable[object]:
    """What a pickle would hold, or else its attributes. A lock or an open file is only its type."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        reduced = ""
    if not isinstance(reduced, str):
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    inner = [getattr(value, name, None) for name in ("__wrapped__", "fget")]
    return [type(value), reduced, inner, getattr(value, "__dict__", None)]


def _parts(value: Any) -> Iterable[object]:
    if type(value) in (list, tuple):
        return list(value)
    if type(value) in (dict, types.MappingProxyType):
        return list(value.items())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
    if isinstance(value, types.CellType):
        return [value.cell_contents]
    if isinstance(value, types.ModuleType):
        users = _is_users(value.__name__, vars(value).get("__file__"))
        return _own(vars(value)) if users else [value.__name__]
    if isinstance(value, type | types.FunctionType):
        if not _defined_by_the_user(value):
            return [value.__module__, value.__qualname__]
        return [value.__bases__, _own(vars(value))] if isinstance(value, type) else _function(value)
    # SciPy's distributions hold NumPy's global generator, and Numba's functions a random name.
    if isinstance(value, np.random.RandomState) or type(value).__module__.startswith("numba."):
        return [getattr(value, "py_func", None)]
    return _object(value)


def digest_of(whole: object) -> str:
    known: dict[int, tuple[object, bytes]] = {}  # which keeps each alive, and so its id its own

    def digest(value: Any) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(ascii(value).encode()).digest()
        if id(value) not in known:
            known[id(value)] = value, b"within itself"
            unordered = type(value) in (set, frozenset)
            parts = sorted(map(digest, value)) if unordered else map(digest, _parts(value))
            known[id(value)] = value, hashlib.sha256(b"".join([b"(", *parts])).digest()
        return known[id(value)][1]

    try:
        return digest(whole).hex()
    except (RecursionError, ValueError, OSError):  # then nothing stale can be reused
        return uuid.uuid4().hex
