"""Turn an exception in a user's code into one message that shows the user's own line."""

import linecache
import traceback

from ...errors import InputError
from .ownership import is_users


def quoted(file: str, line: int) -> str:
    """Return a source line with its file and number, to append to an error message."""
    linecache.checkcache(file)
    source = linecache.getline(file, line).strip()
    return f"\n  {file}, line {line}" + (f":\n    {source}" if source else "")


def first_line(function: object) -> str:
    """Quote the line that defines a function, if it is the user's own."""
    code = getattr(function, "__code__", None)
    return (
        quoted(code.co_filename, code.co_firstlineno) if code and is_users(code.co_filename) else ""
    )


def users_line(error: BaseException) -> str:
    """Quote the last line of the user's own that ran before an error, if there is one."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(f.filename)]
    return quoted(frames[-1].filename, frames[-1].lineno or 0) if frames else ""


def with_users_line(error: BaseException, doing: str) -> InputError:
    """Wrap a user's exception. `doing` says what failed, such as "gradient failed at n = 4"."""
    where = users_line(error)
    cause = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(".: ")
    if isinstance(error, SyntaxError) and error.filename:
        cause, where = error.msg, quoted(error.filename, error.lineno or 0)
    elif "read-only" in cause:
        cause = "it changes one of its arguments. Work on a copy, as in g = w.copy()"
    return InputError(f"{doing}: {cause}.{where}")
