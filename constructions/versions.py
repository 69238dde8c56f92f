"""A digest of a user's construction, which changes with anything that its functions can reach."""

import hashlib
import pickle
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

from .blame import is_users


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def _is_users_module(module: object) -> bool:
    """One that has no file is a notebook's, or was loaded from a construction's."""
    if module is None or getattr(module, "__name__", "") == "__main__":
        return True
    file, name = getattr(module, "__file__", None), getattr(module, "__name__", "")
    return bool(file) and name.partition(".")[0] != "scolab" and is_users(str(file))


class _Describer(pickle.Pickler):
    """Pickles a user's functions, classes and modules by what they hold, and not by their names."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        super().__init__(types.SimpleNamespace(write=self.digest.update), protocol=4)
        self.fast = True  # with no memo, which objects are the same one changes nothing
        self._seen: dict[int, Any] = {}

    def _function(self, function: types.FunctionType) -> list[object]:
        codes = list(codes_in(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        constants = [
            sorted(map(repr, c)) if isinstance(c, frozenset) else repr(c)
            for code in codes
            for c in code.co_consts
            if not isinstance(c, types.CodeType)
        ]
        reached = [function.__globals__[name] for name in names if name in function.__globals__]
        reached += [cell.cell_contents for cell in function.__closure__ or ()]
        for module in reached:  # the list grows by the attributes read from the user's modules
            if isinstance(module, types.ModuleType) and _is_users_module(module):
                found = (vars(module)[name] for name in names if name in vars(module))
                reached += [each for each in found if not any(each is old for old in reached)]
        defaults = function.__defaults__, function.__kwdefaults__
        return [[(code.co_code, code.co_names) for code in codes], constants, reached, defaults]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return str, (value.__name__,)
        if isinstance(value, staticmethod | classmethod | property):
            return list, ([getattr(value, "fget", None) or value.__wrapped__],)  # type: ignore[union-attr]
        if callable(value) and not isinstance(value, type | types.FunctionType):
            # What a cache or Numba has wrapped would be pickled by its name, or with a random one.
            wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
            return (list, ([wrapped],)) if wrapped else NotImplemented
        if not isinstance(value, type | types.FunctionType):
            return NotImplemented
        local = "<" in value.__qualname__
        if not (local or _is_users_module(sys.modules.get(value.__module__))):
            return NotImplemented
        if id(value) in self._seen:
            return str, (value.__qualname__,)
        self._seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            return list, (self._function(value),)
        own = [(k, v) for k, v in vars(value).items() if callable(v) or not k.startswith("_")]
        return list, ([value.__bases__, own],)


def digest_of(value: object) -> str:
    """What cannot be described gets a new digest each time, so that nothing stale is reused."""
    describer = _Describer()
    try:
        describer.dump(value)
    except Exception:
        return f"unknown-{uuid.uuid4().hex}"
    return describer.digest.hexdigest()
