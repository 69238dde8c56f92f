"""Find what a user's plug-in can call as it runs."""

import dis
import importlib
import os
import sys
import types
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import PurePath

import numpy as np

from ...errors import InputError
from . import importing
from .contents import PLAIN, Member, codes_in, contents_of
from .ownership import is_users, is_users_module, locations_of, release_of

_ANY_ATTRIBUTE = {"getattr", "vars", "__dict__", "attrgetter", "methodcaller", "getmembers"}


def _imports_in(code: types.CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each imported module, with the dots of a relative import, and the names taken."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield "." * level.argval + step.argval, names.argval or ()


def _require_own_neighbour(package: str, code: types.CodeType) -> None:
    """Refuse a late import that would get another folder's module of the same name."""
    folder = os.path.dirname(os.path.realpath(code.co_filename))
    beside = PathFinder.find_spec(package, [folder]) if folder in importing.folders else None
    found = locations_of(sys.modules.get(package))
    if beside and beside.origin and found and not os.path.samefile(beside.origin, found[0]):
        raise InputError(
            f"{code.co_name} in {code.co_filename} imports {package} as it runs, and would get "
            f"{found[0]} in place of {beside.origin}. Move the import to the top of the file."
        )


class Reach:
    """Follows a value through its functions, and through the attributes that these name.

    The user's modules that a function imports as it runs are imported here.
    """

    def __init__(self, root: object) -> None:
        self.values: dict[int, object] = {}  # by id, which each keeps while it is held here
        self.modules: dict[str, types.ModuleType] = {}  # the user's, imported inside functions
        self.releases: set[str] = set()  # of the libraries that are imported inside functions
        self.functions: list[types.FunctionType] = []  # the user's own
        self.strings: set[str] = set()  # those that they can use, paths included
        self._names: set[str] = set()  # every name and string in those functions
        self._pending = [root]
        waiting: list[Member] = []
        while self._pending:
            value = self._pending.pop()
            if isinstance(value, Member):
                waiting.append(value)
            else:
                self._visit(value)
            if not self._pending:
                self._pending = [each.value for each in waiting if self._is_named(each)]
                waiting = [each for each in waiting if not self._is_named(each)]

    def _is_named(self, member: Member) -> bool:
        by_python = member.name.startswith("__")
        return by_python or member.name in self._names or bool(_ANY_ATTRIBUTE & self._names)

    def _visit(self, value: object) -> None:
        if isinstance(value, str | PurePath):
            self.strings.add(str(value))
        is_numbers = isinstance(value, np.ndarray) and not value.dtype.hasobject
        if type(value) in PLAIN or is_numbers or id(value) in self.values:
            return
        self.values[id(value)] = value
        if isinstance(value, types.FunctionType) and is_users(value.__code__.co_filename):
            self._read(value)
        with suppress(Exception):  # the digest of such an object fails too, and says so
            self._pending += contents_of(value)

    def _read(self, function: types.FunctionType) -> None:
        self.functions.append(function)
        for code in codes_in(function.__code__):
            self._names.update(code.co_names, (c for c in code.co_consts if isinstance(c, str)))
            for name, taken in _imports_in(code):
                # A failing import may be on a path that is never taken, and else fails later.
                with suppress(ImportError, ValueError):
                    absolute = resolve_name(name, function.__globals__.get("__package__"))
                    self._import(absolute, taken)
                if name[0] != "." and name.partition(".")[0] in self.modules:
                    _require_own_neighbour(name.partition(".")[0], code)

    def _import(self, name: str, taken: tuple[str, ...]) -> None:
        parts = name.split(".")
        packages = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
        for each in (*packages, *(f"{name}.{attribute}" for attribute in taken)):
            if not is_users_module(sys.modules.get(each)):
                spec = find_spec(each)
                if spec is None:
                    continue
                if not importing.is_users_spec(spec):
                    locations = (
                        [spec.origin] if spec.has_location else spec.submodule_search_locations
                    )
                    self.releases.update(release_of(str(location)) for location in locations or ())
                    return
            with suppress(Exception, SystemExit), redirect_stdout(sys.stderr):
                self.modules[each] = importlib.import_module(each)
                self._pending.append(self.modules[each])
            if each not in self.modules:
                return
