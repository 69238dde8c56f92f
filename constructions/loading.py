"""Read a user's construction from a Python file."""

import hashlib
import os
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..spreadsheets import file_content
from .adoption import adopt
from .blame import blamed, is_users
from .interface import Construction
from .problem import Problem

_MODULE = "_scolab_construction"
_KEPT = ("scolab", "__main__")


def users_modules() -> set[str]:
    files = {
        name: getattr(m, "__dict__", {}).get("__file__") or ""
        for name, m in list(sys.modules.items())
    }
    return {
        name
        for name, file in files.items()
        if file.endswith(".py") and name.partition(".")[0] not in _KEPT and is_users(file)
    }


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let the file import its neighbours, as they are now, whatever was imported before.

    They are neither kept nor cached as bytecode, which Python would take for current after an
    edit within the same second.
    """
    before, cached = users_modules(), sys.dont_write_bytecode
    beside = {path.name.removesuffix(".py") for path in folder.glob("*")}
    aside = {name: sys.modules.pop(name) for name in before if name.partition(".")[0] in beside}
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = cached
        sys.path.remove(str(folder))
        for name in users_modules() - before:
            del sys.modules[name]
        sys.modules.update(aside)


def _execute(path: Path, source: bytes) -> types.ModuleType:
    if b"\0" in source:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.")
    module = types.ModuleType(_MODULE)
    module.__file__ = str(path)
    # Standard output is for the results.
    with _importing_from(path.resolve().parent), redirect_stdout(sys.stderr):
        sys.modules[_MODULE] = module  # where a dataclass looks for its own module
        try:
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise blamed(error, f"cannot load {path}") from error
        finally:
            sys.modules.pop(_MODULE, None)
    return module


def load(path: Path) -> Problem:
    if not os.path.lexists(path):
        raise InputError(f"there is no file {path}. `scolab new {path}` writes one.")
    source = file_content(path)
    names = vars(_execute(path, source))
    found = {name: value for name, value in names.items() if isinstance(value, Construction)}
    if not found:
        raise InputError(
            f"{path} defines no construction. End it with construction = scolab.Construction(...); "
            "`scolab new FILE.py` writes an example."
        )
    if len(set(found.values())) > 1 and "construction" not in found:
        raise InputError(
            f"{path} defines several constructions ({', '.join(found)}). Call the one to run "
            "`construction`."
        )
    problem = adopt(found.get("construction") or next(iter(found.values())), file=path.stem)
    return replace(problem, source=hashlib.sha256(source).hexdigest())
