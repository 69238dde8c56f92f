"""Find the source files that a kernel can reach, so that only an edit to those recompiles it."""

import dis
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from numba.extending import is_jitted

from ...loaded_code import ROOT, SOURCES, code_digest

_ROOT = __name__.rsplit(".", 2)[0]
_FOLDER = ROOT / "constructions"


class _Source(NamedTuple):
    file: Path
    package: str


def _modules() -> Iterator[tuple[str, _Source]]:
    for file in (file for file in SOURCES if file.is_relative_to(_FOLDER)):
        package = ".".join((_ROOT, *file.parent.relative_to(_FOLDER).parts))
        module = package if file.stem == "__init__" else f"{package}.{file.stem}"
        yield module, _Source(file, package)


_SOURCES = dict(_modules())


def _imports(code: types.CodeType) -> Iterator[tuple[types.CodeType, str, tuple[str, ...]]]:
    """Yield each import's enclosing code, its module with any leading dots, and its names."""
    if dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
        steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield code, "." * level.argval + step.argval, names.argval or ()
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _imports(inner)


@cache
def _imported_by(module: str) -> set[str]:
    if module == _ROOT:  # it imports the built-ins by listing its folder
        return set(_SOURCES)
    found: set[str] = set()
    source = _SOURCES[module]
    try:
        # This runs in threads, where Python 3.11's `ast.parse` can fail (CPython issue 106905).
        whole = compile(SOURCES[source.file], source.file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):  # a file in mid-edit, which has not been imported either
        return found
    for code, written, names in _imports(whole):
        base = resolve_name(written, source.package)
        inner = (f"{base}.{name}" for name in names)
        modules = {name if name in _SOURCES else base for name in inner} or {base}
        # A function that looks up a built-in by name as it runs gives a kernel no code.
        found |= modules if code is whole else modules - {_ROOT}
    return found & _SOURCES.keys()


def import_closure(modules: Iterable[str]) -> list[str]:
    """Return those of these modules that are in `constructions`, and all that they import there."""
    reached, waiting = set(), _SOURCES.keys() & modules
    while waiting:
        reached.add(module := waiting.pop())
        waiting |= _imported_by(module) - reached
    return sorted(reached)


def source_digest(modules: Iterable[str]) -> str:
    """Hash the code of these modules' import closure."""
    return code_digest(_SOURCES[module].file for module in import_closure(modules))


def _given_to(function: types.FunctionType) -> Iterator[object]:
    """Yield what a function can use besides its module's globals: its closure and bound callees."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the cell is empty
            yield cell.cell_contents
    own = getattr(sys.modules.get(function.__globals__.get("__name__", "")), "__dict__", {})
    if function.__globals__ is not own:
        yield from (v for name, v in function.__globals__.items() if own.get(name) is not v)


class Reach(NamedTuple):
    modules: set[str]
    files: set[str]  # in which the functions were written, a user's included


def reach_of(function: Callable[..., Any], arguments: tuple[object, ...] = ()) -> Reach:
    """Find where a function, the callees given to it and its arguments' classes are defined.

    The classes count because compiled code finds a named tuple's fields by their positions.
    """
    reach, seen = Reach(set(), set()), set()
    waiting: list[Any] = [function, arguments]
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, tuple):
            reach.modules.add(type(value).__module__)
            waiting += value
        elif isinstance(value, type):
            reach.modules.add(value.__module__)
        elif isinstance(value, types.ModuleType):
            reach.modules.add(value.__name__)
            if value is not sys.modules.get(value.__name__):  # the frozen copy of a user's module
                waiting += vars(value).values()
        elif isinstance(value, types.FunctionType):
            reach.modules.add(value.__module__)
            reach.files.add(value.__code__.co_filename)
            waiting += _given_to(value)
        elif is_jitted(value):
            waiting.append(value.py_func)
    return reach


def files_of(modules: Iterable[str]) -> set[str]:
    """Return the paths of the files in these modules' import closure."""
    return {str(_SOURCES[module].file) for module in import_closure(modules)}
