"""Note the files that a user's functions read as they run, by watching Python open them."""

import hashlib
import inspect
import os
import sys
import traceback
import types
from collections.abc import Iterable
from functools import cache
from typing import Any

from .ownership import is_users

# For each watched function, by its file and line, the state of each file when it last opened it.
_opened: dict[tuple[str, int], dict[str, tuple[int, ...]]] = {}


def _place(code: types.CodeType) -> tuple[str, int]:
    return code.co_filename, code.co_firstlineno


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open":
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_CREAT):
        return
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        # Numba reads its cache and the sources when a function first calls a compiled helper.
        if str(frame.f_globals.get("__name__")).startswith("numba."):
            return
        if (files := _opened.get(_place(frame.f_code))) is not None and os.path.isfile(file):
            # The content is not hashed, as a large file may be opened for every trial.
            state = os.stat(file)
            files[os.fsdecode(os.path.abspath(file))] = (
                state.st_size,
                state.st_mtime_ns,
                state.st_ctime_ns,
            )
            return


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def watch(functions: Iterable[types.FunctionType]) -> None:
    """Begin to note the files that these functions open, themselves or through a library."""
    _listen()
    for function in functions:
        _opened.setdefault(_place(function.__code__), {})


def state_of_files_read_by(functions: Iterable[types.FunctionType]) -> str:
    """Return text that changes with any of the user's files that these functions have read."""
    noted = (_opened.get(_place(function.__code__), {}).copy() for function in functions)
    states = {
        (file, state)
        for files in noted
        for file, state in files.items()
        if is_users(file) and not file.endswith(".pyc")
    }
    return hashlib.sha256(ascii(sorted(states)).encode()).hexdigest() if states else ""
