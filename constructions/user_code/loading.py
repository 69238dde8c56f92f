"""Read a user's plug-in, such as a construction, from a Python file."""

import hashlib
import os
import sys
import types
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ...errors import InputError
from ...spreadsheets import file_content
from ..core.construction import Construction
from ..core.problem import Problem
from ..core.validation import adopt
from .importing import CONSTRUCTION_MODULE, empty_numba_cache, importing_from, source_digest
from .ownership import loaded_files
from .tracebacks import with_users_line

_T = TypeVar("_T")


def run_file(path: Path) -> tuple[dict[str, Any], str]:
    """Return the names that a file defines, and a digest of it and the modules that it imports."""
    loaded_files.add(os.path.abspath(path))
    source = file_content(path)
    if b"\0" in source:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.")
    module = types.ModuleType(CONSTRUCTION_MODULE)
    module.__file__ = str(path)
    with (
        empty_numba_cache(),  # first, so that the file's neighbours hide nothing that Numba imports
        importing_from(path.resolve().parent) as imported,
        redirect_stdout(sys.stderr),  # standard output is for the results
    ):
        sys.modules[CONSTRUCTION_MODULE] = module  # where a dataclass looks for its own module
        try:
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise with_users_line(error, f"cannot load {path}") from error
        finally:
            sys.modules.pop(CONSTRUCTION_MODULE, None)
    helpers = "".join(map(source_digest, imported.values()))
    return vars(module), hashlib.sha256(source + helpers.encode()).hexdigest()


def defined_in(path: Path, kind: type[_T]) -> tuple[_T, str]:
    """Run a file, and return the plug-in of this kind that it defines, with the file's digest."""
    word = kind.__name__.lower()
    option = "" if kind is Construction else f" --kind {word}"
    if not os.path.lexists(path):
        raise InputError(f"there is no file {path}. `scolab new {path}{option}` writes one.")
    names, digest = run_file(path)
    found = {name: value for name, value in names.items() if isinstance(value, kind)}
    if not found:
        raise InputError(
            f"{path} defines no {word}. End it with {word} = scolab.{kind.__name__}(...); "
            f"`scolab new FILE.py{option}` writes an example."
        )
    if len(set(found.values())) > 1 and word not in found:
        raise InputError(
            f"{path} defines several {word}s ({', '.join(found)}). Call the one to run `{word}`."
        )
    return found.get(word) or next(iter(found.values())), digest


def load(path: Path) -> Problem:
    construction, digest = defined_in(path, Construction)
    return replace(adopt(construction, file=path.stem), source=digest)
