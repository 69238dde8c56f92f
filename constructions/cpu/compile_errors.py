"""Say why Numba cannot compile a user's function, in one message with the user's own line."""

import os
import re
import warnings
from contextlib import AbstractContextManager

import numba

from ...errors import InputError, NotCompiled
from ..user_code.ownership import is_users
from ..user_code.tracebacks import first_line, quoted

UNCOMPILED = "or run it uncompiled, and far slower, with --backend reference"


def quietly() -> AbstractContextManager[object]:
    return warnings.catch_warnings(action="ignore", category=numba.NumbaWarning)


def is_compile_error(error: Exception) -> bool:
    return type(error).__module__.startswith("numba.")


def not_compiled(
    owner: str,
    what: str,
    function: object,
    cause: Exception | str,
    allowed: str = "arithmetic, loops and basic NumPy",
) -> InputError:
    reason, where = (cause, "") if isinstance(cause, str) else (_reason(cause), _line(cause))
    return NotCompiled(
        f"{owner}: Numba cannot compile {what}: {reason}. Rewrite that with {allowed}, "
        f"{UNCOMPILED}.{where or first_line(function)}"
    )


def _lines(error: Exception) -> list[str]:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    return [line.strip() for line in plain.splitlines() if line.strip()]


def _line(error: Exception) -> str:
    for line in _lines(error):
        found = re.match(r'File "(.+)", line (\d+)', line) or re.search(
            r" (?:at|Raised from) (.+) \((\d+)\)$", line
        )
        if found and is_users(found[1]):
            return quoted(os.path.abspath(found[1]), int(found[2]))
    return ""


def _reason(error: Exception) -> str:
    lines = [line for line in _lines(error) if not line.startswith("Failed in nopython")]
    first = lines[0] if lines else type(error).__name__
    if name := re.search(r"(?:Untyped global name|assigned to variable) '(\w+)'", first):
        return f"{name[1]} is not a number, an array, a tuple or a function that it supports"
    if any("np.dot()" in line or "'@'" in line for line in lines):
        return "`@` and np.dot need two arrays of at most two axes, of which one holds floats"
    if any("NRT" in line or "returning of array" in line for line in lines):
        return "it makes an array, where it may only work on numbers and read its sample's arrays"
    if any(line.startswith(">>> packed(") for line in lines):
        return "a result is not an array of real numbers"
    if first.startswith("No implementation of function"):
        call = next((line for line in lines if line.startswith(">>>")), "")
        called = call[3:].strip().partition("(")[0]
        if called.endswith(("getitem", "setitem")):
            return "it does not support an index of this kind"
        return f"it has no {called} for such arguments"
    if attribute := re.match(
        r"(?:Unknown attribute|Use of unsupported NumPy function) '([\w.]+)'", first
    ):
        return f"it does not support {attribute[1]} here"
    if first.startswith(("Cannot unify", "Can't unify")):
        return "a variable or the result has different types on different paths"
    if first.startswith("Type of variable"):
        return "it cannot tell the type of a value, as happens with := in a condition"
    return "it does not support this use of Python or NumPy"
