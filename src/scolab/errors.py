"""Bad input, and the matching of names that users type."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input that the user can fix. The message names the cause and the fix."""

    # If a setting's value is at fault: its name, and the message without the flag that gave it.
    _setting = ""
    _fault = ""


class NotCompiled(InputError):
    """A user's function runs in Python, but cannot be compiled."""


@contextmanager
def errors_prefixed(flag: str, setting: str = "") -> Iterator[None]:
    """Put the flag before the message of any error within, and record the `setting` at fault."""
    try:
        yield
    except InputError as error:
        prefixed = InputError(f"{flag}: {error}")
        prefixed._setting, prefixed._fault = setting, str(error)
        raise prefixed from error.__cause__


@contextmanager
def errors_attributed(flags: Mapping[str, str]) -> Iterator[None]:
    """Blame an error in one of these settings on the flag that really gave its value."""
    try:
        yield
    except InputError as error:
        if error._setting not in flags:
            raise
        raise InputError(f"{flags[error._setting]}: {error._fault}") from error.__cause__


def _as_key(flag: re.Match[str]) -> str:
    key, value = flag[1].replace("-", "_"), flag[2]
    bare = value and value.strip("'\"")
    return f'{key}="{bare}"' if value else key


_VALUE = r"'[^']*'|\"[^\"]*\"|[\d:.*/]*\d|(?:reference|cpu|lemma14|sgd|suffix|lower|n)\b"
_FLAG = re.compile(rf"(?<![\w-])--([a-z][a-z-]*)(?: ({_VALUE}))?")


def with_keys(text: str) -> str:
    """Rewrite the flags in a message as the keys that Python and TOML use."""
    message, newline, quoted = text.partition("\n")
    return _FLAG.sub(_as_key, message.replace("--set ", "params: ")) + newline + quoted


@contextmanager
def flags_as_keys() -> Iterator[None]:
    """Apply `with_keys` to the message of any InputError raised in this block."""
    try:
        yield
    except InputError as error:
        raise InputError(with_keys(str(error))) from error.__cause__


def shell_word(text: str) -> str:
    """Quote an argument of a suggested command, so that cmd.exe and POSIX shells read it alike."""
    if re.fullmatch(r"[\w@+=:,./-]+", text):
        return text
    # Between double quotes a POSIX shell still acts on these, and no quoting suits both shells.
    if os.name != "nt" and re.search(r'[$`"\\!]', text):
        return shlex.quote(text)
    return f'"{text}"'


def normalise_name(name: str) -> str:
    """Return the form in which names are compared: case is ignored, and `-` is `_`."""
    return name.strip().lower().replace("-", "_")


def is_file_name(typed: str) -> bool:
    """Tell a user's Python file from the name of a built-in."""
    return typed.strip().lower().endswith(".py")


def match_name(typed: str, names: Iterable[str], what: str, advice: str = "") -> str:
    """Return the one of `names` that the user typed, or raise an error that offers the nearest.

    The error ends with `advice`, or else lists all the names.
    """
    names = list(names)
    if typed.strip() in names:  # a user may have both D and d
        return typed.strip()
    known = {normalise_name(name): name for name in names}
    wanted = normalise_name(typed)
    if wanted in known:
        return known[wanted]
    if not known:
        raise InputError(f"unknown {what} {typed!r}: there are none, so leave it out.")
    near = [name for name in known if wanted and name.startswith(wanted)]
    if len(near) != 1:
        near = get_close_matches(wanted, known, n=1, cutoff=0.5)
    hint = f" Did you mean {known[near[0]]!r}?" if near else ""
    advice = advice or f"Choose from: {', '.join(names)}."
    raise InputError(f"unknown {what} {typed!r}.{hint} {advice}")
