"""Note the files that a user's functions read as they run, by watching Python open them."""

import hashlib
import os
import sys
import types
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from .ownership import is_users

_LARGEST_HASHED = 2**30  # bytes; a larger file is known by its size and its times of change
# For each watched function, by its file and line, the state of each file when it last opened it.
_opened: dict[tuple[str, int], dict[str, str]] = {}
_modules: set[str] = set()  # the names of those functions' modules


@lru_cache(maxsize=2**16)  # a file may be opened for every trial
def _digest(file: str, size: int, *times: int) -> str:
    if size > _LARGEST_HASHED:
        return repr((size, *times))
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def state_of(file: str) -> str:
    """Return text that changes with a file's content, or nothing if there is no such file."""
    with suppress(OSError):
        if os.path.isfile(file):
            about = os.stat(file)
            times = about.st_mtime_ns, about.st_ctime_ns
            return _digest(os.path.abspath(file), about.st_size, *times)
    return ""


def _place(code: types.CodeType) -> tuple[str, int]:
    return code.co_filename, code.co_firstlineno


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    """Receive Python's audit events, and note each file that a watched function opens to read."""
    if event != "sqlite3.connect" and (
        event != "open" or arguments[2] & (os.O_WRONLY | os.O_CREAT)
    ):
        return
    # Every file that the process opens comes here, so the frames are first sifted by their modules.
    frame: types.FrameType | None = sys._getframe(1)
    while frame:
        module = str(frame.f_globals.get("__name__"))
        # Numba reads its cache and the sources when a function first calls a compiled helper.
        if module == __name__ or module.startswith("numba."):
            return
        if module in _modules and (files := _opened.get(_place(frame.f_code))) is not None:
            name = "" if isinstance(arguments[0], int) else os.fsdecode(arguments[0])
            if not name.endswith(".pyc") and (state := state_of(name)):
                files[os.path.abspath(name)] = state
            return
        frame = frame.f_back


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def watch(functions: Iterable[types.FunctionType]) -> None:
    """Begin to note the files that these functions open, themselves or through a library."""
    _listen()
    for function in functions:
        _modules.add(str(function.__globals__.get("__name__")))
        _opened.setdefault(_place(function.__code__), {})


def _from_here(file: str) -> str:
    """Return a relative path, so that a copy of a project is checked against its own files."""
    with suppress(ValueError):  # it is on another drive
        return os.path.relpath(file)
    return file


def files_read_by(functions: Iterable[types.FunctionType]) -> dict[str, str]:
    """Return the user's files that these functions have read, each with its state at the time."""
    noted = (_opened.get(_place(function.__code__), {}).copy() for function in functions)
    return {_from_here(k): state for files in noted for k, state in files.items() if is_users(k)}
